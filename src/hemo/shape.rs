//! Weights and gradients at a point of a linear cell or a polyhedron.

use glamx::{DMat3 as Matrix, DVec3 as Vector};

use crate::geometry::{Element, Station, Volume, corner_weights};
use crate::series::{CellKind, vtk_type};

/// How far outside a cell, as a share of its size, a point still counts as on it. Single-precision
/// coordinates put a point of the boundary that far off.
pub const SLACK: f64 = 1e-5;

/// A cell's nodes, wherever they may be.
pub enum Cell {
    Linear {
        vtk_type: u8,
        nodes: Vec<u32>,
    },
    /// It is taken as tetrahedra between its middle, the middle of a face, and an edge. A middle
    /// has the mean of the values around it.
    Polyhedron {
        nodes: Vec<u32>,
        faces: Vec<Vec<u32>>,
    },
}

pub fn middle(nodes: &[u32], position: &impl Fn(u32) -> Vector) -> Vector {
    nodes.iter().map(|&node| position(node)).sum::<Vector>() / nodes.len() as f64
}

/// Each node with the one after it.
pub fn edges(polygon: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    let next = polygon.iter().cycle().skip(1);
    polygon.iter().copied().zip(next.copied())
}

/// `total` in equal parts among the `nodes`.
fn spread<T>(total: T, nodes: &[u32]) -> impl Iterator<Item = (u32, T)>
where
    T: Copy + std::ops::Div<f64, Output = T>,
{
    let part = total / nodes.len() as f64;
    nodes.iter().map(move |&node| (node, part))
}

/// Adds up the parts of each node.
fn by_node<T: Copy + std::iter::Sum>(mut parts: Vec<(u32, T)>) -> Vec<(u32, T)> {
    parts.sort_by_key(|&(node, _)| node);
    let sum = |own: &[(u32, T)]| (own[0].0, own.iter().map(|&(_, part)| part).sum());
    parts.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
}

/// The same with none below zero, if none is far below.
fn clamped<const N: usize>(weights: [f64; N]) -> Option<[f64; N]> {
    let total: f64 = weights.iter().map(|weight| weight.max(0.0)).sum();
    let is_inside = weights.iter().all(|&weight| weight >= -SLACK);
    is_inside.then(|| weights.map(|weight| weight.max(0.0) / total))
}

/// A surface takes its normal, as long as the cell is wide, for a third direction.
fn jacobian(element: &Element, station: &Station) -> Matrix {
    let [by_r, by_s, mut by_t] = element.tangents(station);
    if !element.is_solid() {
        by_t *= by_r.cross(by_s).length().sqrt();
    }
    Matrix::from_cols(by_r, by_s, by_t)
}

/// The reference coordinates of the point at `offset` from the first corner, by Newton's method.
fn invert(element: &Element, offset: Vector) -> Option<Vector> {
    let is_solid = element.is_solid();
    let mut at = Vector::new(0.3, 0.3, if is_solid { 0.3 } else { 0.0 });
    for _ in 0..30 {
        let station = Station::new(element.kind, at);
        let miss = offset - element.offset_of(&station);
        let mut step = jacobian(element, &station).inverse() * miss;
        let height = if is_solid {
            0.0
        } else {
            std::mem::take(&mut step.z)
        };
        at += step;
        // A pyramid's apex has no unique coordinates, so stop just short of it.
        if element.kind == CellKind::Pyramid && (at.z - 1.0).abs() < 1e-10 {
            at.z = 1.0 - 1e-10;
        }
        if step.length() < 1e-9 {
            return (height.abs() < SLACK).then_some(at);
        }
    }
    None
}

fn weights_in_polyhedron(
    nodes: &[u32],
    faces: &[Vec<u32>],
    point: Vector,
    position: impl Fn(u32) -> Vector,
) -> Option<Vec<(u32, f64)>> {
    let apex = middle(nodes, &position);
    for face in faces {
        let hub = middle(face, &position);
        for (from, to) in edges(face) {
            let spokes = Matrix::from_cols(hub - apex, position(from) - apex, position(to) - apex);
            let at = spokes.inverse() * (point - apex);
            let Some([of_apex, of_hub, of_from, of_to]) =
                clamped([1.0 - at.element_sum(), at.x, at.y, at.z])
            else {
                continue;
            };
            let middles = spread(of_apex, nodes).chain(spread(of_hub, face));
            let parts = middles.chain([(from, of_from), (to, of_to)]);
            return Some(by_node(parts.collect()));
        }
    }
    None
}

/// Of the whole cell, by Gauss's formula, which is exact for a linear field.
fn gradients_in_polyhedron(
    nodes: &[u32],
    faces: &[Vec<u32>],
    position: impl Fn(u32) -> Vector,
) -> Option<Vec<(u32, Vector)>> {
    let apex = middle(nodes, &position);
    let mut parts = Vec::new();
    let mut volume = 0.0;
    for face in faces {
        let hub = middle(face, &position);
        let area = |(from, to)| (position(from) - hub).cross(position(to) - hub) / 2.0;
        // Files wind faces either way.
        let whole: Vector = edges(face).map(area).sum();
        let outward = whole.dot(hub - apex).signum();
        volume += whole.dot(hub - apex).abs() / 3.0;
        parts.extend(spread(whole * outward / 3.0, face));
        for (from, to) in edges(face) {
            let third = area((from, to)) * outward / 3.0;
            parts.extend([(from, third), (to, third)]);
        }
    }
    let over_volume = |(node, sum): (u32, Vector)| (node, sum / volume);
    (volume > 0.0).then(|| by_node(parts).into_iter().map(over_volume).collect())
}

impl Cell {
    /// None unless the cell is a linear surface or solid, or a polyhedron.
    pub fn new(volume: &Volume, cell: usize) -> Option<Self> {
        let (vtk_type, nodes) = volume.get(cell);
        let nodes = nodes.to_vec();
        if vtk_type == vtk_type::POLYHEDRON {
            let mut faces = Vec::new();
            volume.for_each_face(cell, |face| faces.push(face.to_vec()));
            return Some(Self::Polyhedron { nodes, faces });
        }
        let is_linear = CellKind::of(vtk_type, &nodes).is_some() && nodes.len() > 2;
        is_linear.then_some(Self::Linear { vtk_type, nodes })
    }

    pub fn nodes(&self) -> &[u32] {
        match self {
            Self::Linear { nodes, .. } | Self::Polyhedron { nodes, .. } => nodes,
        }
    }

    /// Each node's weight at `point`, if the cell holds it. They are not negative, and sum to one.
    pub fn weights_at(
        &self,
        point: Vector,
        position: impl Fn(u32) -> Vector,
    ) -> Option<Vec<(u32, f64)>> {
        match self {
            Self::Linear { vtk_type, nodes } => {
                let element = Element::new(*vtk_type, nodes, &position)?;
                let at = invert(&element, point - position(element.nodes[0]))?;
                let weights = clamped(corner_weights(element.kind, at))?;
                Some(element.nodes.into_iter().zip(weights).collect())
            }
            Self::Polyhedron { nodes, faces } => {
                weights_in_polyhedron(nodes, faces, point, position)
            }
        }
    }

    /// The gradient in space of each node's weight at `point`. None if the cell is degenerate.
    pub fn gradients_at(
        &self,
        point: Vector,
        position: impl Fn(u32) -> Vector,
    ) -> Option<Vec<(u32, Vector)>> {
        match self {
            Self::Linear { vtk_type, nodes } => {
                let element = Element::new(*vtk_type, nodes, &position)?;
                let at = invert(&element, point - position(element.nodes[0]))?;
                let (_, gradients) = element.gradients(&Station::new(element.kind, at))?;
                Some(element.nodes.into_iter().zip(gradients).collect())
            }
            Self::Polyhedron { nodes, faces } => gradients_in_polyhedron(nodes, faces, position),
        }
    }
}
