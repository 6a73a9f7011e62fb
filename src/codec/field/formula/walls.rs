//! Stresses at the boundary's points, as finite-element solvers project them from the elements
//! behind it.

use std::collections::HashMap;

use glamx::DVec3 as Vector;

use super::rows::{RowOf, Source, Sums};
use crate::geometry::{Body, Element, FaceKey, Region, Rule, Sides, Stations, direction};

/// A face of the boundary.
struct Facet {
    /// Its cell's place in the region.
    cell: usize,
    nodes: Vec<u32>,
}

/// The faces that only one cell of the `region` has, by cell.
fn facets(body: &Body, region: &Region) -> Vec<Facet> {
    let mut unshared: Vec<_> = Sides::of(body, region).unshared().collect();
    unshared.sort_unstable_by_key(|&(_, cell)| cell);
    let mut facets = Vec::new();
    for own in unshared.chunk_by(|a, b| a.1 == b.1) {
        let cell = own[0].1;
        body.for_each_face(region.get(cell), |nodes| {
            if own.contains(&(FaceKey::of(nodes), cell)) {
                let nodes = nodes.into();
                facets.push(Facet { cell, nodes });
            }
        });
    }
    facets
}

/// The boundary at some points. A face at one of them has all its cells in the region around them.
struct Boundary {
    region: Region,
    facets: Vec<Facet>,
    /// The outward unit normal at each of the points that is on it.
    normals: HashMap<u32, Vector>,
}

impl Boundary {
    fn at(body: &Body, points: &[u32]) -> Self {
        let region = body.cells_around(points);
        let wanted = RowOf::new(points, body.point_count());
        let is_wanted = |node: &&u32| wanted.get(**node).is_some();
        let mut facets = facets(body, &region);
        facets.retain(|facet| facet.nodes.iter().any(|node| is_wanted(&node)));
        let mut normals = HashMap::<_, Vector>::new();
        for Facet { cell, nodes } in &facets {
            let inside = body.middle(region.get(*cell).nodes);
            let share = body.polygon(nodes).away_from(inside).area / nodes.len() as f64;
            for &node in nodes.iter().filter(is_wanted) {
                *normals.entry(node).or_default() += share;
            }
        }
        for normal in normals.values_mut() {
            *normal = direction(*normal);
        }
        Self {
            region,
            facets,
            normals,
        }
    }

    /// For each corner of the element behind a face. One that is not on the boundary takes the sum
    /// of the others', over the number of the face's points.
    fn corner_normals(&self, element: &Element, facet: &Facet) -> Vec<Vector> {
        let own = || element.nodes.iter().map(|node| self.normals.get(node));
        let sum = own()
            .flatten()
            .fold(Vector::ZERO, |sum, &normal| sum + normal);
        let inner = sum / facet.nodes.len() as f64;
        own().map(|normal| *normal.unwrap_or(&inner)).collect()
    }
}

/// What a corner's value has at a place in an element.
#[derive(Clone, Copy)]
pub struct Influence {
    weight: f64,
    gradient: Vector,
    /// Of the boundary. It is not quite a unit vector.
    normal: Vector,
}

pub fn pressure(at: Influence) -> [f64; 3] {
    (at.normal * at.weight).into()
}

/// The rows of the matrix that gives (∇u + ∇uᵀ) n, where ∇u is u times `gradient`.
pub fn strain_on(normal: Vector, gradient: Vector) -> [Vector; 3] {
    let along = gradient.dot(normal);
    [0, 1, 2].map(|row| Vector::AXES[row] * along + normal * gradient[row])
}

pub fn flattened(rows: [Vector; 3]) -> [f64; 9] {
    std::array::from_fn(|at| rows[at / 3][at % 3])
}

pub fn stress(at: Influence) -> [f64; 9] {
    flattened(strain_on(at.normal, at.gradient))
}

pub fn shear(at: Influence) -> [f64; 9] {
    let normal = at.normal;
    let rows = strain_on(normal, at.gradient);
    let pushing = rows[0] * normal.x + rows[1] * normal.y + rows[2] * normal.z;
    flattened([0, 1, 2].map(|row| rows[row] - pushing * normal[row]))
}

/// The lumped projection of a `quantity` over the elements behind the boundary's faces, each of
/// which counts once for each such face.
pub fn project<const N: usize>(
    body: &Body,
    points: &[u32],
    quantity: impl Fn(Influence) -> [f64; N],
) -> Sums<N> {
    let row_of = RowOf::new(points, body.point_count());
    // An element may touch a point that its face does not, and it needs the normals at all corners.
    let near = Boundary::at(body, points);
    let mut on_boundary = points.to_vec();
    on_boundary.retain(|point| near.normals.contains_key(point));
    drop(near);
    let boundary = Boundary::at(body, body.cells_around(&on_boundary).nodes());

    let stations = Stations::new(|_| Rule::Gauss);
    let mut sums = Sums::new(points.len());
    for facet in &boundary.facets {
        let Some(element) = body.element(boundary.region.get(facet.cell)) else {
            continue;
        };
        let row_at = |node: &u32| {
            row_of
                .get(*node)
                .filter(|_| boundary.normals.contains_key(node))
        };
        let rows: Vec<_> = element.nodes.iter().map(row_at).collect();
        if rows.iter().all(Option::is_none) {
            continue;
        }
        let normals = boundary.corner_normals(&element, facet);
        for station in stations.of(&element) {
            let Some((size, gradients)) = element.gradients(station) else {
                continue;
            };
            let parts = normals.iter().zip(station.weights);
            let normal = parts.fold(Vector::ZERO, |sum, (&normal, weight)| sum + normal * weight);
            let influence = |corner: usize| Influence {
                weight: station.weights[corner],
                gradient: gradients[corner],
                normal,
            };
            let values: Vec<_> = (0..rows.len()).map(influence).map(&quantity).collect();
            for (&row, weight) in rows.iter().zip(station.weights) {
                let Some(row) = row else { continue };
                let mass = size * weight;
                sums.totals[row] += mass;
                for (&node, value) in element.nodes.iter().zip(&values) {
                    sums.add(row, Source::main(node), value.map(|value| value * mass));
                }
            }
        }
    }
    sums
}
