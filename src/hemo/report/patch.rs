//! A part of the boundary, and the weights that integrate a field over it.

use std::sync::Arc;

use glamx::DVec3 as Vector;
use itertools::Itertools;

use super::inexact::Inexact;
use crate::error::Result;
use crate::geometry::BoundaryFace;
use crate::hemo::motion::Pose;
use crate::hemo::shape::edges;
use crate::series::{Array, CellWriter, Mesh, Place, Points, vtk_type};

/// Along a polygon's normal, and as long as it is large.
pub fn area_vector(nodes: &[u32], pose: &Pose) -> Vector {
    let hub = pose.middle(nodes);
    let triangle = |(from, to)| (pose.position(from) - hub).cross(pose.position(to) - hub);
    edges(nodes).map(triangle).sum::<Vector>() / 2.0
}

/// A node's or a face's part of a patch.
#[derive(Clone, Copy, Default)]
pub struct Share {
    /// Its slack holds for `outward` too.
    pub area: Inexact,
    pub outward: Vector,
}

impl Share {
    fn of_triangle([a, b, c]: [Vector; 3], slack: f64) -> Self {
        let outward = (b - a).cross(c - a) / 2.0;
        let perimeter = a.distance(b) + b.distance(c) + c.distance(a);
        // Each corner that moves sweeps a strip along the far side.
        let swept = slack * perimeter / 2.0 + 2.0 * slack * slack;
        Self {
            area: Inexact::new(outward.length(), swept),
            outward,
        }
    }

    fn add(&mut self, other: Self, factor: f64) {
        self.area += other.area * factor;
        self.outward += other.outward * factor;
    }
}

/// The weights of a patch in one pose.
pub struct Shares {
    of_nodes: Vec<Share>,
    of_faces: Vec<Share>,
}

impl Shares {
    /// Those for values on points, or on cells.
    pub fn at(&self, place: Place) -> &[Share] {
        match place {
            Place::Point => &self.of_nodes,
            _ => &self.of_faces,
        }
    }

    pub fn area(&self) -> Inexact {
        self.of_faces.iter().map(|share| share.area).sum()
    }

    /// The length of the summed area vectors, as a share of the area. It is 1 for a plane.
    pub fn flatness(&self) -> f64 {
        let facing: Vector = self.of_faces.iter().map(|share| share.outward).sum();
        facing.length() / self.area().value
    }
}

#[derive(Default)]
pub struct Patch {
    /// That of its face file or its track, if it has one.
    pub name: Option<String>,
    /// Wound to face outward.
    pub faces: Vec<BoundaryFace>,
    /// Ascending.
    pub nodes: Vec<u32>,
}

impl Patch {
    pub fn new(name: Option<String>, faces: Vec<BoundaryFace>) -> Self {
        let nodes = faces.iter().flat_map(|face| &face.nodes);
        let nodes = nodes.copied().sorted_unstable().dedup().collect();
        Self { name, faces, nodes }
    }

    /// The place of one of its nodes among them.
    pub fn index_of(&self, node: u32) -> usize {
        self.nodes.partition_point(|&other| other < node)
    }

    /// A face is taken as triangles around its middle, which has the mean of its nodes' values.
    pub fn shares(&self, pose: &Pose) -> Shares {
        let mut of_nodes = vec![Share::default(); self.nodes.len()];
        let mut of_faces = Vec::new();
        for BoundaryFace { nodes, .. } in &self.faces {
            let hub = pose.middle(nodes);
            let mut whole = Share::default();
            for (from, to) in edges(nodes) {
                let corners = [hub, pose.position(from), pose.position(to)];
                let triangle = Share::of_triangle(corners, pose.slack);
                whole.add(triangle, 1.0);
                for node in [from, to] {
                    of_nodes[self.index_of(node)].add(triangle, 1.0 / 3.0);
                }
            }
            for &node in nodes {
                of_nodes[self.index_of(node)].add(whole, 1.0 / (3 * nodes.len()) as f64);
            }
            of_faces.push(whole);
        }
        Shares { of_nodes, of_faces }
    }

    /// As polygons, on its own nodes among the volume's `positions`.
    pub fn to_mesh(&self, positions: &[[f64; 3]]) -> Result<Arc<Mesh>> {
        let mut cells = CellWriter::default();
        for face in &self.faces {
            let corners = face.nodes.iter().map(|&node| self.index_of(node) as i64);
            cells.push(vtk_type::POLYGON, corners);
        }
        let points = self.nodes.iter().flat_map(|&node| positions[node as usize]);
        let points = Array::new(3, &points.collect_vec())?;
        Mesh::new(Points::Listed(Arc::new(points)), cells.into_polygons()).map(Arc::new)
    }
}
