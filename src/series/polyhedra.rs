//! The faces of polyhedral cells, from any of the three ways in which VTK's files spell them.

use super::cells::POLYHEDRON;
use super::{Mesh, Topology};
use crate::error::{Context, Result, ensure, error};

/// Cell `i` has the faces `cell_starts[i]..cell_starts[i + 1]`, which is none unless it is a
/// polyhedron. Face `f` has the points `nodes[face_starts[f]..face_starts[f + 1]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Polyhedra {
    pub cell_starts: Vec<i64>,
    pub face_starts: Vec<i64>,
    pub nodes: Vec<i64>,
}

fn malformed() -> crate::Error {
    error!(Input, "its faces do not fit their lists")
}

/// Item `index` of the `values` that `ends` cut into items.
fn item<'a>(values: &'a [i64], ends: &[i64], index: usize) -> Result<&'a [i64]> {
    let end = *ends.get(index).ok_or_else(malformed)?;
    let start = index.checked_sub(1).map_or(0, |before| ends[before]);
    values
        .get(start as usize..end as usize)
        .ok_or_else(malformed)
}

impl Polyhedra {
    /// Nothing if the mesh has no polyhedron.
    pub fn of(mesh: &Mesh) -> Result<Option<Self>> {
        let topology = mesh.topology();
        let types = topology.list("Cells/types");
        if !types.contains(&POLYHEDRON.into()) {
            return Ok(None);
        }
        let mut polyhedra = Self {
            cell_starts: vec![0],
            face_starts: vec![0],
            nodes: Vec::new(),
        };
        let mut streams = topology.list("Cells/faces");
        for (cell, &vtk_type) in types.iter().enumerate() {
            if vtk_type == i64::from(POLYHEDRON) {
                polyhedra
                    .add_cell(topology, cell, &mut streams)
                    .within(|| format!("cell {cell}"))?;
            }
            polyhedra
                .cell_starts
                .push(polyhedra.face_starts.len() as i64 - 1);
        }
        let points = mesh.points().count() as i64;
        ensure!(
            polyhedra
                .nodes
                .iter()
                .all(|node| (0..points).contains(node)),
            Input,
            "a face uses a point that does not exist"
        );
        Ok(Some(polyhedra))
    }

    /// `streams` is what is left of the list `faces`.
    fn add_cell(&mut self, topology: &Topology, cell: usize, streams: &mut &[i64]) -> Result<()> {
        let list = |name: &str| topology.list(&format!("Cells/{name}"));
        if !list("face_offsets").is_empty() {
            let (nodes, ends) = (list("face_connectivity"), list("face_offsets"));
            for &face in item(
                list("polyhedron_to_faces"),
                list("polyhedron_offsets"),
                cell,
            )? {
                self.add_face(item(nodes, ends, face as usize)?);
            }
            Ok(())
        } else if !list("faces").is_empty() {
            self.add_stream(streams)
        } else {
            self.add_stream(&mut item(list("connectivity"), list("offsets"), cell)?)
        }
    }

    /// Takes a count of faces off `stream`, and then each face's size and points.
    fn add_stream(&mut self, stream: &mut &[i64]) -> Result<()> {
        for _ in 0..*stream.split_off_first().ok_or_else(malformed)? {
            let size = *stream.split_off_first().ok_or_else(malformed)?;
            self.add_face(stream.split_off(..size as usize).ok_or_else(malformed)?);
        }
        Ok(())
    }

    fn add_face(&mut self, nodes: &[i64]) {
        self.nodes.extend(nodes);
        self.face_starts.push(self.nodes.len() as i64);
    }

    /// The lists `faces` and `faceoffsets`, which every version of VTK reads.
    pub(crate) fn to_streams(&self) -> (Vec<i64>, Vec<i64>) {
        let (mut streams, mut ends) = (Vec::new(), Vec::new());
        for faces in self.cell_starts.windows(2) {
            if faces[0] == faces[1] {
                ends.push(-1);
                continue;
            }
            streams.push(faces[1] - faces[0]);
            for face in self.face_starts[faces[0] as usize..=faces[1] as usize].windows(2) {
                streams.push(face[1] - face[0]);
                streams.extend(&self.nodes[face[0] as usize..face[1] as usize]);
            }
            ends.push(streams.len() as i64);
        }
        (streams, ends)
    }
}
