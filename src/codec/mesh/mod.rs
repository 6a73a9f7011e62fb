//! Exact coding of meshes, with the order of points and cells kept.

mod connectivity;

use std::sync::Arc;

use bincode::{Decode, Encode};
use rayon::prelude::*;

use super::{Cube, exact};
use crate::error::{Result, ensure, error};
use crate::record;
use crate::series::{Array, Lattice, Mesh, Points, Scalar, Topology};

#[derive(Encode, Decode)]
enum StoredPoints {
    /// An exact chunk.
    Listed(Vec<u8>),
    /// A packed [`Lattice`].
    Lattice(Vec<u8>),
}

#[derive(Encode, Decode)]
enum StoredList {
    /// An exact chunk. Its tuples are cells, where those are all of one size.
    Plain(Vec<u8>),
    /// Connectivity, coded with the help of the points and of its group's offsets.
    Geometric(Vec<u8>),
}

pub fn encode_points(points: &Points) -> Vec<u8> {
    record::to_bytes(&match points {
        Points::Listed(array) => StoredPoints::Listed(exact::encode(&[&**array])),
        Points::Lattice(lattice) => StoredPoints::Lattice(record::pack(lattice)),
    })
}

pub fn decode_points(payload: &[u8]) -> Result<Points> {
    match record::from_bytes(payload)? {
        StoredPoints::Listed(chunk) => {
            let array = exact::decode_one(&chunk)?;
            ensure!(
                array.scalar() != Scalar::String,
                Archive,
                "the points are not numbers"
            );
            Ok(Points::Listed(Arc::new(array)))
        }
        StoredPoints::Lattice(packed) => {
            let lattice: Lattice = record::unpack(&packed)?;
            lattice
                .axes
                .iter()
                .try_for_each(Array::validate)
                .map_err(|cause| error!(Archive, "{cause}"))?;
            Ok(Points::Lattice(Arc::new(lattice)))
        }
    }
}

fn encode_list(mesh: &Mesh, name: &str, list: &[i64]) -> StoredList {
    let offsets = name
        .strip_suffix("/connectivity")
        .map_or(&[][..], |group| mesh.topology().group(group).1);
    let is_uniform = !offsets.is_empty()
        && offsets
            .iter()
            .zip(1..)
            .all(|(&end, cells)| end == offsets[0].wrapping_mul(cells))
        && offsets.last() == Some(&(list.len() as i64));
    let scalar = if list.iter().all(|&value| i32::try_from(value).is_ok()) {
        Scalar::Int32
    } else {
        Scalar::Int64
    };
    let plain = exact::encode(&[Array::from_i64(
        scalar,
        if is_uniform { offsets[0] as usize } else { 1 },
        list,
    )]);
    // Under half a byte per cell is a regular numbering, which geometry would not beat.
    let is_worth_trying = plain.len() > offsets.len() / 2
        && matches!(mesh.points(), Points::Listed(_))
        && connectivity::can_code(list, offsets, mesh.points().count());
    let geometric = is_worth_trying
        .then(|| connectivity::encode(list, offsets, &Cube::fit(&mesh.points().positions())));
    geometric
        .filter(|geometric| geometric.len() < plain.len())
        .map_or(StoredList::Plain(plain), StoredList::Geometric)
}

pub fn encode_cells(mesh: &Mesh) -> Vec<u8> {
    let lists: Vec<_> = mesh.topology().lists().collect();
    record::to_bytes(
        &lists
            .into_par_iter()
            .map(|(name, list)| (name, encode_list(mesh, name, list)))
            .collect::<Vec<_>>(),
    )
}

pub fn decode_mesh(points: Points, payload: &[u8]) -> Result<Mesh> {
    let mut lists: Vec<(String, StoredList)> = record::from_bytes(payload)?;
    lists.sort_by_key(|(_, list)| matches!(list, StoredList::Geometric(_)));
    let mut topology = Topology::default();
    for (name, list) in lists {
        let list = match list {
            StoredList::Plain(chunk) => exact::decode_one(&chunk)?.to_i64(),
            StoredList::Geometric(stream) => {
                ensure!(
                    matches!(points, Points::Listed(_)),
                    Archive,
                    "a grid has no connectivity"
                );
                connectivity::decode(
                    &stream,
                    topology.group(name.trim_end_matches("/connectivity")).1,
                    &Cube::fit(&points.positions()),
                )?
            }
        };
        topology.insert(&name, list);
    }
    Mesh::new(points, topology).map_err(|cause| error!(Archive, "{cause}"))
}
