//! A volume's boundary, divided into caps and wall.

use std::collections::{BTreeMap, HashSet};

use parry3d_f64::math::Vector;

use crate::archive::Face;
use crate::error::{Result, ensure};
use crate::series::{CellList, fan};

/// A triangle of the boundary.
#[derive(Clone, Copy)]
pub struct Facet {
    pub nodes: [u32; 3],
    /// Outward, and as long as the triangle's area.
    pub area: Vector,
    pub centre: Vector,
    pub cell: usize,
}

/// What may be an inlet or outlet, as weights that integrate a linear field over it.
pub struct Cap {
    /// That of its face file, if it has one.
    pub name: Option<String>,
    pub area: f64,
    /// Per node: its share of the area, and of the outward area vector.
    pub weights: Vec<(u32, f64, Vector)>,
}

impl Cap {
    fn new(name: Option<String>, facets: &[Facet]) -> Self {
        let mut weights = BTreeMap::<u32, (f64, Vector)>::new();
        for facet in facets {
            for node in facet.nodes {
                let (area, vector) = weights.entry(node).or_default();
                (*area, *vector) = (
                    *area + facet.area.length() / 3.0,
                    *vector + facet.area / 3.0,
                );
            }
        }
        Self {
            name,
            area: facets.iter().map(|facet| facet.area.length()).sum(),
            weights: weights
                .into_iter()
                .map(|(node, (area, vector))| (node, area, vector))
                .collect(),
        }
    }
}

pub struct Boundary {
    pub caps: Vec<Cap>,
    pub wall: Vec<Facet>,
}

/// Each polygon of the boundary with its triangles.
fn polygons(cells: &CellList, positions: &[[f64; 3]]) -> Result<Vec<(Vec<u32>, Vec<Facet>)>> {
    let position = |node: u32| Vector::from_array(positions[node as usize]);
    let facets = |(polygon, cell): (Vec<u32>, usize)| {
        let corners = cells.get(cell).1;
        let inside =
            corners.iter().map(|&node| position(node)).sum::<Vector>() / corners.len() as f64;
        let facet = |nodes: [u32; 3]| {
            let [a, b, c] = nodes.map(position);
            let (area, centre) = ((b - a).cross(c - a) * 0.5, (a + b + c) / 3.0);
            if area.dot(centre - inside) >= 0.0 {
                Facet {
                    nodes,
                    area,
                    centre,
                    cell,
                }
            } else {
                Facet {
                    nodes: [nodes[0], nodes[2], nodes[1]],
                    area: -area,
                    centre,
                    cell,
                }
            }
        };
        let facets = fan(&polygon).map(facet).collect();
        (polygon, facets)
    };
    let polygons: Vec<_> = cells.boundary()?.into_iter().map(facets).collect();
    ensure!(
        !polygons.is_empty(),
        Input,
        "a report needs a mesh of volume cells"
    );
    Ok(polygons)
}

impl Boundary {
    /// `is_still` says which nodes never move. Named `faces` outrank it.
    pub fn new(
        cells: &CellList,
        positions: &[[f64; 3]],
        faces: &[Face],
        is_still: &[bool],
    ) -> Result<Self> {
        let mut rest = polygons(cells, positions)?;
        let all_still = |nodes: &[u32]| nodes.iter().all(|&node| is_still[node as usize]);
        let mut boundary = Self {
            caps: Vec::new(),
            wall: Vec::new(),
        };
        let (walls, caps): (Vec<_>, Vec<_>) = faces
            .iter()
            .partition(|face| face.name.to_lowercase().contains("wall") || all_still(&face.nodes));
        for (face, is_cap) in caps
            .into_iter()
            .map(|face| (face, true))
            .chain(walls.into_iter().map(|face| (face, false)))
        {
            let nodes: HashSet<_> = face.nodes.iter().collect();
            let claims = |face: &Face, polygon: &[u32]| {
                face.contested
                    .iter()
                    .any(|own| own.iter().all(|node| polygon.contains(node)))
            };
            let is_own = |polygon: &[u32]| {
                polygon.iter().all(|node| nodes.contains(node))
                    && (claims(face, polygon) || !faces.iter().any(|other| claims(other, polygon)))
            };
            let facets: Vec<_> = rest
                .extract_if(.., |(polygon, _)| is_own(polygon))
                .flat_map(|(_, facets)| facets)
                .collect();
            match is_cap {
                true if facets.is_empty() => {}
                true => boundary
                    .caps
                    .push(Cap::new(Some(face.name.clone()), &facets)),
                false => boundary.wall.extend(facets),
            }
        }
        boundary.wall.extend(
            rest.extract_if(.., |(polygon, _)| all_still(polygon))
                .flat_map(|(_, facets)| facets),
        );
        ensure!(
            !boundary.wall.is_empty(),
            Input,
            "no part of the boundary is always at rest, so the wall cannot be found; give --faces"
        );

        // What is left falls into patches that share moving nodes.
        let mut patches = Vec::new();
        while let Some((polygon, mut facets)) = rest.pop() {
            let mut reached: HashSet<_> = polygon
                .into_iter()
                .filter(|&node| !is_still[node as usize])
                .collect();
            while let joined @ [_, ..] = &rest
                .extract_if(.., |(polygon, _)| {
                    polygon.iter().any(|node| reached.contains(node))
                })
                .collect::<Vec<_>>()[..]
            {
                reached.extend(
                    joined
                        .iter()
                        .flat_map(|(polygon, _)| polygon)
                        .filter(|&&node| !is_still[node as usize]),
                );
                facets.extend(joined.iter().flat_map(|(_, facets)| facets));
            }
            patches.push(Cap::new(None, &facets));
        }
        patches.sort_by(|a, b| b.area.total_cmp(&a.area));
        boundary.caps.extend(patches);
        ensure!(
            !boundary.caps.is_empty(),
            Input,
            "the whole boundary is at rest, so there is no inlet or outlet"
        );
        Ok(boundary)
    }
}
