//! The faces of polyhedral cells, from any of the three ways in which files spell them.

use super::cell_kind::vtk_type::POLYHEDRON;
use super::mesh::Mesh;
use super::topology::{CellArray, CellGroup, FaceLists, Topology};
use crate::error::{Context, Error, Result, ensure, error};

/// The faces of a mesh's polyhedra.
#[derive(Clone, Debug, PartialEq)]
pub struct Polyhedra {
    /// Cell `i` has the faces `cell_starts[i]..cell_starts[i + 1]`: none unless it is a polyhedron.
    pub cell_starts: Vec<i64>,
    /// Face `f` has the points `nodes[face_starts[f]..face_starts[f + 1]]`.
    pub face_starts: Vec<i64>,
    /// The points of one face after another.
    pub nodes: Vec<i64>,
}

fn malformed() -> Error {
    error!(Input, "its faces do not fit their lists")
}

/// Item `index` of a list whose ends have not been checked.
fn item(items: &CellArray, index: usize) -> Result<impl Iterator<Item = i64>> {
    let end = items.ends.get(index).ok_or_else(malformed)? as usize;
    let start = index
        .checked_sub(1)
        .and_then(|before| items.ends.get(before));
    let start = start.unwrap_or(0) as usize;
    if start > end || end > items.nodes.len() {
        return Err(malformed());
    }
    Ok(items.nodes.within(start..end))
}

impl Polyhedra {
    /// Nothing if the mesh has no polyhedron.
    pub fn of(mesh: &Mesh) -> Result<Option<Self>> {
        let topology = mesh.topology();
        let is_polyhedron = |cell_type: i64| cell_type == i64::from(POLYHEDRON);
        if !topology.types.iter().any(is_polyhedron) {
            return Ok(None);
        }
        let mut polyhedra = Self {
            cell_starts: vec![0],
            face_starts: vec![0],
            nodes: Vec::new(),
        };
        let mut streams = topology.polyhedra.streams.iter();
        for (cell, cell_type) in topology.types.iter().enumerate() {
            if is_polyhedron(cell_type) {
                polyhedra
                    .add_cell(topology, cell, &mut streams)
                    .within(|| format!("cell {cell}"))?;
            }
            polyhedra
                .cell_starts
                .push(polyhedra.face_starts.len() as i64 - 1);
        }
        let points = 0..mesh.points().count() as i64;
        ensure!(
            polyhedra.nodes.iter().all(|node| points.contains(node)),
            Input,
            "a face uses a point that does not exist"
        );
        Ok(Some(polyhedra))
    }

    /// `streams` is what is left of the topology's streams.
    fn add_cell(
        &mut self,
        topology: &Topology,
        cell: usize,
        streams: &mut impl Iterator<Item = i64>,
    ) -> Result<()> {
        let lists = &topology.polyhedra;
        if !lists.faces.ends.is_empty() {
            for face in item(&lists.faces_of_cells, cell)? {
                self.add_face(item(&lists.faces, face as usize)?);
            }
            Ok(())
        } else if !lists.streams.is_empty() {
            self.add_stream(streams)
        } else {
            self.add_stream(&mut item(topology.group(CellGroup::Cells), cell)?)
        }
    }

    /// Takes a count of faces off `stream`, and then each face's size and points.
    fn add_stream(&mut self, stream: &mut impl Iterator<Item = i64>) -> Result<()> {
        let faces = stream.next().ok_or_else(malformed)?;
        for _ in 0..faces {
            let size = stream.next().ok_or_else(malformed)? as usize;
            let before = self.nodes.len();
            self.add_face(stream.by_ref().take(size));
            if self.nodes.len() - before != size {
                return Err(malformed());
            }
        }
        Ok(())
    }

    fn add_face(&mut self, nodes: impl Iterator<Item = i64>) {
        self.nodes.extend(nodes);
        self.face_starts.push(self.nodes.len() as i64);
    }

    /// The points of each face of a cell of an unstructured grid.
    pub(crate) fn faces_of(&self, cell: usize) -> impl Iterator<Item = &[i64]> {
        let faces = self.cell_starts[cell] as usize..=self.cell_starts[cell + 1] as usize;
        let ends = self.face_starts[faces].array_windows();
        ends.map(|&[start, end]| &self.nodes[start as usize..end as usize])
    }

    /// Calls `visit` with each of those.
    pub(crate) fn for_each_face(&self, cell: usize, mut visit: impl FnMut(&[u32])) {
        for face in self.faces_of(cell) {
            visit(&Vec::from_iter(face.iter().map(|&node| node as u32)));
        }
    }

    /// As streams, which every version of VTK reads.
    pub(crate) fn to_streams(&self) -> FaceLists {
        let mut streams = Vec::new();
        let mut ends = Vec::new();
        for &[first, after_last] in self.cell_starts.array_windows() {
            if first == after_last {
                ends.push(-1);
                continue;
            }
            streams.push(after_last - first);
            for &[start, end] in
                self.face_starts[first as usize..=after_last as usize].array_windows()
            {
                streams.push(end - start);
                streams.extend(&self.nodes[start as usize..end as usize]);
            }
            ends.push(streams.len() as i64);
        }
        FaceLists {
            streams: streams.into(),
            stream_ends: ends.into(),
            ..FaceLists::default()
        }
    }
}
