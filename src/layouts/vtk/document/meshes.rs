//! Decodes a file's meshes, but not what an earlier step had byte for byte.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::{Document, name_of};
use crate::cache::lock;
use crate::error::{Context, Result, ensure, error};
use crate::format::record::to_bytes;
use crate::layouts::vtk::piece::Payload;
use crate::layouts::vtk::{Role, Slot};
use crate::series::{Array, Indices, Lattice, Mesh, Points, Scalar, Topology};

/// Names a piece's geometry as it stands in the file, undecoded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    points: u128,
    cells: u128,
}

/// Each piece's last mesh, so that steps that repeat it, or just its cells, can share those.
#[derive(Default)]
pub struct MeshMemo(Mutex<BTreeMap<usize, (Fingerprint, Arc<Mesh>)>>);

impl Document {
    fn geometry(&self, piece: usize, number: i64) -> impl Iterator<Item = (&Slot, &Payload)> {
        self.arrays(piece, number)
            .filter(|(slot, _)| slot.key().is_none())
    }

    pub fn fingerprint(&self, piece: usize, number: i64) -> Result<Fingerprint> {
        let declared = &self.pieces[piece];
        let mut points = Xxh3::new();
        points.update(&to_bytes(&declared.lattice));
        let mut cells = Xxh3::new();
        cells.update(&to_bytes(&[declared.points, declared.cells]));
        cells.update(&to_bytes(&declared.extent));
        cells.update(&to_bytes(&declared.lists.hash()));
        for (slot, payload) in self.geometry(piece, number) {
            let hash = match slot.role {
                Role::Topology(..) => &mut cells,
                _ => &mut points,
            };
            hash.update(&to_bytes(&slot.role));
            hash.update(&match payload {
                Payload::Ready(array) => to_bytes(array),
                Payload::Encoded(encoded) => to_bytes(&encoded.fingerprint(&self.input)?),
            });
        }
        Ok(Fingerprint {
            points: points.digest128(),
            cells: cells.digest128(),
        })
    }

    /// As it is at the file's first step.
    pub fn mesh(&self, piece: usize, memo: &MeshMemo) -> Result<Arc<Mesh>> {
        self.mesh_at(piece, self.first_step(), memo)
    }

    pub(super) fn mesh_at(&self, piece: usize, number: i64, memo: &MeshMemo) -> Result<Arc<Mesh>> {
        let fingerprint = self.fingerprint(piece, number)?;
        let known = || lock(&memo.0);
        let last = known().get(&piece).cloned();
        let mesh = match last.filter(|(last, _)| last.cells == fingerprint.cells) {
            Some((last, mesh)) if last == fingerprint => return Ok(mesh),
            Some((_, mesh)) => self.moved_mesh(piece, number, &mesh)?,
            None => self.decode_mesh(piece, number)?,
        };
        let mesh = Arc::new(mesh);
        known().insert(piece, (fingerprint, mesh.clone()));
        Ok(mesh)
    }

    /// For a step that has the cells of `last`.
    fn moved_mesh(&self, piece: usize, number: i64, last: &Mesh) -> Result<Mesh> {
        let points = self.decode_points(piece, number)?;
        if points.count() == last.points().count() {
            last.moved(points)
        } else {
            Mesh::new(points, last.topology().clone())
        }
    }

    fn decode_mesh(&self, piece: usize, number: i64) -> Result<Mesh> {
        let (points, topology) = rayon::join(
            || self.decode_points(piece, number),
            || self.decode_topology(piece, number),
        );
        Mesh::new(points?, topology?)
    }

    fn decode_topology(&self, piece: usize, number: i64) -> Result<Topology> {
        let decode = |&(slot, payload): &(&Slot, &Payload)| {
            let Role::Topology(name, _) = &slot.role else {
                return None;
            };
            let list = match payload {
                Payload::Ready(array) => Ok(Indices::from_array(array)),
                Payload::Encoded(encoded) => encoded.decode_list(&self.input),
            };
            Some((name.clone(), list.within(|| name_of(slot))))
        };
        let geometry = Vec::from_iter(self.geometry(piece, number));
        let lists: Vec<_> = geometry.par_iter().filter_map(decode).collect();
        let declared = &self.pieces[piece];
        let mut topology = declared.lists.clone();
        topology.extent = declared.extent;
        for (name, list) in lists {
            topology.set_named_list(&name, list?);
        }
        ensure_holds(declared.cells, topology.cell_count(), "cells")?;
        Ok(topology)
    }

    fn decode_points(&self, piece: usize, number: i64) -> Result<Points> {
        let declared = &self.pieces[piece];
        let mut points = declared.lattice.clone().map(Arc::new).map(Points::Lattice);
        let mut axes = BTreeMap::new();
        for (slot, payload) in self.geometry(piece, number) {
            match &slot.role {
                Role::Axis(axis) => {
                    axes.insert(axis, Arc::unwrap_or_clone(self.decode(slot, payload)?));
                }
                Role::Points => points = Some(Points::Listed(self.decode(slot, payload)?)),
                Role::Topology(..) | Role::Data(_) => {}
            }
        }
        if !axes.is_empty() {
            ensure!(
                points.is_none(),
                Input,
                "it gives its points twice, once by the axes of a grid"
            );
            points = Some(rectilinear(axes.into_values().collect())?);
        }
        let no_points = || Points::Listed(Arc::new(Array::zeros(Scalar::Float32, 3, 0)));
        let points = points.unwrap_or_else(no_points);
        ensure_holds(declared.points, points.count(), "points")?;
        Ok(points)
    }
}

fn rectilinear(axes: Vec<Array>) -> Result<Points> {
    let axes = axes
        .try_into()
        .map_err(|_| error!(Input, "a rectilinear grid needs three axes"))?;
    Ok(Points::Lattice(Arc::new(Lattice {
        axes,
        frame: Lattice::UPRIGHT,
    })))
}

fn ensure_holds(declared: usize, held: usize, what: &str) -> Result<()> {
    ensure!(
        held >= declared,
        Input,
        "it declares {declared} {what} but holds {held}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::disk::Input;
    use crate::layouts::vtk::writer::encode_step;
    use crate::series::{CellKind, Step};

    #[test]
    fn steps_share_their_cells_for_as_long_as_those_stay_the_same() {
        let memo = MeshMemo::default();
        let reread = |height: f32, nodes: [i64; 2]| {
            let points = Array::new(3, &[0.0, 0.0, 0.0, 1.0, height, 0.0]).unwrap();
            let mesh = Arc::new(Mesh::uniform(points, CellKind::Line, nodes.into()).unwrap());
            let file = encode_step(&Step::new(0, None, mesh.clone())).unwrap();
            let document = Document::parse(Path::new("a.vtu"), Input::from_bytes(file)).unwrap();
            let read = document.mesh(0, &memo).unwrap();
            assert_eq!(read, mesh);
            read
        };
        let first = reread(0.0, [0, 1]);
        let moved = reread(1.0, [0, 1]);
        assert!(std::ptr::eq(first.topology(), moved.topology()));
        assert_ne!(reread(1.0, [1, 0]).topology(), moved.topology());
    }
}
