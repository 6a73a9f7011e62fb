//! Meshes as they are stored, with the order of points and cells kept (`spec/exact.md`).

pub mod connectivity;

use std::sync::Arc;

use super::exact::Chunk;
use crate::error::{Result, ensure, error};
use crate::numeric::Cube;
use crate::series::{CellGroup, Indices, Lattice, Mesh, Points, Scalar, Topology};

pub enum StoredPoints {
    Listed(Chunk),
    Lattice(Arc<Lattice>),
}

impl StoredPoints {
    pub fn decode(&self) -> Result<Points> {
        match self {
            Self::Listed(chunk) => {
                ensure!(
                    chunk.scalar != Scalar::String,
                    Archive,
                    "the points are not numbers"
                );
                Ok(Points::Listed(Arc::new(chunk.decode_one()?)))
            }
            Self::Lattice(lattice) => Ok(Points::Lattice(lattice.clone())),
        }
    }
}

pub enum StoredList {
    /// Its tuples are cells, where those are all of one size.
    Plain(Chunk),
    /// Connectivity, coded with the help of the points and of its group's offsets.
    Geometric(Vec<u8>),
}

pub struct StoredCells {
    /// Each under its name in [`Topology::named_lists`].
    pub lists: Vec<(String, StoredList)>,
}

impl StoredCells {
    pub fn decode(&self, points: Points) -> Result<Mesh> {
        let mut topology = Topology::default();
        for (name, list) in &self.lists {
            if let StoredList::Plain(chunk) = list {
                topology.set_named_list(name, Indices::from_array(&chunk.decode_one()?));
            }
        }
        // These need the offsets, which are among the plain lists.
        for (name, list) in &self.lists {
            let StoredList::Geometric(stream) = list else {
                continue;
            };
            let group =
                CellGroup::of_connectivity(name).filter(|_| matches!(points, Points::Listed(_)));
            let group =
                group.ok_or_else(|| error!(Archive, "the list {name} is no connectivity"))?;
            let ends = topology.group(group).ends.to_vec();
            let nodes = connectivity::decode(stream, &ends, &Cube::fit(&points.positions()))?;
            topology.set_named_list(name, nodes.into());
        }
        Mesh::new(points, topology).map_err(|cause| error!(Archive, "{cause}"))
    }
}
