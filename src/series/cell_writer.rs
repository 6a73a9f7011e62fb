//! Builds a topology a cell at a time.

use super::cell_kind::vtk_type::POLYHEDRON;
use super::topology::{CellArray, Topology};

#[derive(Default)]
pub struct CellWriter {
    types: Vec<i64>,
    ends: Vec<i64>,
    nodes: Vec<i64>,
    streams: Vec<i64>,
    stream_ends: Vec<i64>,
}

impl CellWriter {
    pub fn push(&mut self, vtk_type: u8, nodes: impl IntoIterator<Item = i64>) {
        self.types.push(vtk_type.into());
        self.nodes.extend(nodes);
        self.ends.push(self.nodes.len() as i64);
    }

    pub fn push_polyhedron(&mut self, faces: &[Vec<i64>]) {
        self.streams.push(faces.len() as i64);
        for face in faces {
            self.streams.push(face.len() as i64);
            self.streams.extend(face);
        }
        self.stream_ends.resize(self.types.len(), -1);
        self.stream_ends.push(self.streams.len() as i64);
        let mut points = faces.concat();
        points.sort_unstable();
        points.dedup();
        self.push(POLYHEDRON, points);
    }

    /// The entries of the connectivity so far.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn into_unstructured(mut self) -> Topology {
        if !self.streams.is_empty() {
            self.stream_ends.resize(self.types.len(), -1);
        }
        let cells = CellArray {
            ends: self.ends.into(),
            nodes: self.nodes.into(),
        };
        let mut topology = Topology::unstructured(self.types.into(), cells);
        topology.polyhedra.streams = self.streams.into();
        topology.polyhedra.stream_ends = self.stream_ends.into();
        topology
    }

    /// As polydata, whatever their types.
    pub fn into_polygons(self) -> Topology {
        Topology::of_polygons(CellArray {
            ends: self.ends.into(),
            nodes: self.nodes.into(),
        })
    }
}
