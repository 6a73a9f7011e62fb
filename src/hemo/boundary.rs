//! A volume's boundary, divided into caps and wall.

use std::collections::{BTreeMap, HashSet};

use parry3d_f64::math::Vector;

use crate::error::{Result, ensure};
use crate::geometry::{BoundaryFace, boundary, fan};
use crate::series::{CellList, Face};

/// A triangle of the boundary.
#[derive(Clone, Copy)]
pub struct Facet {
    pub nodes: [u32; 3],
    /// Outward, and as long as the triangle's area.
    pub area: Vector,
    pub centre: Vector,
    pub cell: usize,
}

impl Facet {
    /// The triangle, wound so that it faces away from `inside`.
    fn outward(nodes: [u32; 3], cell: usize, inside: Vector, positions: &[[f64; 3]]) -> Self {
        let [a, b, c] = nodes.map(|node| Vector::from_array(positions[node as usize]));
        let area = (b - a).cross(c - a) * 0.5;
        let centre = (a + b + c) / 3.0;
        let mut facet = Self {
            nodes,
            area,
            centre,
            cell,
        };
        let faces_outward = area.dot(centre - inside) >= 0.0;
        if !faces_outward {
            facet.nodes.swap(1, 2);
            facet.area = -area;
        }
        facet
    }
}

/// A node's share of a cap.
pub struct Weight {
    pub node: u32,
    pub area: f64,
    /// Its share of the outward area vector.
    pub outward: Vector,
}

/// What may be an inlet or outlet, as weights that integrate a linear field over it.
pub struct Cap {
    /// That of its face file, if it has one.
    pub name: Option<String>,
    pub area: f64,
    pub weights: Vec<Weight>,
}

impl Cap {
    fn new(name: Option<String>, facets: &[Facet]) -> Self {
        let mut weights = BTreeMap::new();
        for facet in facets {
            for node in facet.nodes {
                let weight = weights.entry(node).or_insert(Weight {
                    node,
                    area: 0.0,
                    outward: Vector::ZERO,
                });
                weight.area += facet.area.length() / 3.0;
                weight.outward += facet.area / 3.0;
            }
        }
        Self {
            name,
            area: facets.iter().map(|facet| facet.area.length()).sum(),
            weights: weights.into_values().collect(),
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = u32> {
        self.weights.iter().map(|weight| weight.node)
    }

    /// How far the flow through it can be off, per unit of the bound on velocity.
    pub fn exposure(&self) -> f64 {
        self.weights
            .iter()
            .map(|weight| weight.outward.abs().element_sum())
            .sum()
    }
}

/// A face of a cell, with its triangles.
struct Polygon {
    nodes: Vec<u32>,
    facets: Vec<Facet>,
}

fn boundary_polygons(cells: &CellList, positions: &[[f64; 3]]) -> Result<Vec<Polygon>> {
    let position = |&node: &u32| Vector::from_array(positions[node as usize]);
    let mut polygons = Vec::new();
    for BoundaryFace { nodes, cell } in boundary(cells)? {
        let (_, corners) = cells.get(cell);
        let inside = corners.iter().map(position).sum::<Vector>() / corners.len() as f64;
        let facets = fan(&nodes)
            .map(|triangle| Facet::outward(triangle, cell, inside, positions))
            .collect();
        polygons.push(Polygon { nodes, facets });
    }
    ensure!(
        !polygons.is_empty(),
        Input,
        "a report needs a mesh of volume cells"
    );
    Ok(polygons)
}

/// Removes the chosen polygons from `rest`, and returns their triangles.
fn take(rest: &mut Vec<Polygon>, is_chosen: impl Fn(&[u32]) -> bool) -> Vec<Facet> {
    rest.extract_if(.., |polygon| is_chosen(&polygon.nodes))
        .flat_map(|polygon| polygon.facets)
        .collect()
}

/// Takes the polygons on the nodes of `face`, except those that only another of `faces` claims.
fn take_face(rest: &mut Vec<Polygon>, face: &Face, faces: &[Face]) -> Vec<Facet> {
    let nodes: HashSet<_> = face.nodes.iter().collect();
    let claims = |face: &Face, polygon: &[u32]| {
        face.contested
            .iter()
            .any(|own| own.iter().all(|node| polygon.contains(node)))
    };
    let is_claimed = |polygon: &[u32]| faces.iter().any(|other| claims(other, polygon));
    take(rest, |polygon| {
        let is_on_face = polygon.iter().all(|node| nodes.contains(node));
        is_on_face && (claims(face, polygon) || !is_claimed(polygon))
    })
}

/// Groups polygons into patches that share moving nodes, the largest first.
fn patches(mut rest: Vec<Polygon>, is_still: &[bool]) -> Vec<Cap> {
    let mut patches = Vec::new();
    while let Some(seed) = rest.pop() {
        let mut reached = HashSet::new();
        let mut facets = Vec::new();
        let mut joined = vec![seed];
        while !joined.is_empty() {
            for polygon in joined {
                let moving = polygon
                    .nodes
                    .into_iter()
                    .filter(|&node| !is_still[node as usize]);
                reached.extend(moving);
                facets.extend(polygon.facets);
            }
            let touches =
                |polygon: &mut Polygon| polygon.nodes.iter().any(|node| reached.contains(node));
            joined = rest.extract_if(.., touches).collect();
        }
        patches.push(Cap::new(None, &facets));
    }
    patches.sort_by(|a, b| b.area.total_cmp(&a.area));
    patches
}

pub struct Boundary {
    pub caps: Vec<Cap>,
    pub wall: Vec<Facet>,
}

impl Boundary {
    /// `is_still` says which nodes never move. Named `faces` outrank it.
    pub fn new(
        cells: &CellList,
        positions: &[[f64; 3]],
        faces: &[Face],
        is_still: &[bool],
    ) -> Result<Self> {
        let mut rest = boundary_polygons(cells, positions)?;
        let all_still = |nodes: &[u32]| nodes.iter().all(|&node| is_still[node as usize]);
        let is_wall =
            |face: &&Face| face.name.to_lowercase().contains("wall") || all_still(&face.nodes);
        let (wall_faces, cap_faces): (Vec<_>, Vec<_>) = faces.iter().partition(is_wall);

        let mut caps = Vec::new();
        for face in cap_faces {
            let facets = take_face(&mut rest, face, faces);
            if !facets.is_empty() {
                caps.push(Cap::new(Some(face.name.clone()), &facets));
            }
        }

        let mut wall = Vec::new();
        for face in wall_faces {
            wall.extend(take_face(&mut rest, face, faces));
        }
        wall.extend(take(&mut rest, all_still));
        ensure!(
            !wall.is_empty(),
            Input,
            "no part of the boundary is always at rest, so the wall cannot be found; where it moves or slips, as in an FSI run, give --faces"
        );

        caps.extend(patches(rest, is_still));
        ensure!(
            !caps.is_empty(),
            Input,
            "the whole boundary is at rest, so there is no inlet or outlet"
        );
        Ok(Self { caps, wall })
    }
}
