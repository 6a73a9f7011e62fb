//! Meshes as they are stored, with the order of points and cells kept (`spec/exact.md`).

pub mod connectivity;
mod joined;
pub mod stretches;

use std::ops::Range;
use std::sync::Arc;

pub use joined::Joined;
use rayon::prelude::*;
pub use stretches::Stretch;

use crate::error::{Result, ensure, error};
use crate::numeric::Cube;
use crate::series::{
    Array, CellArray, CellGroup, Indices, Lattice, Mesh, Points, Scalar, Topology,
};

pub enum StoredPoints {
    Listed(Joined),
    Lattice(Arc<Lattice>),
}

impl StoredPoints {
    pub fn decode(&self) -> Result<Points> {
        match self {
            Self::Listed(chunks) => {
                let array = chunks.decode()?;
                ensure!(
                    array.scalar() != Scalar::String,
                    Archive,
                    "the points are not numbers"
                );
                Ok(Points::Listed(Arc::new(array)))
            }
            Self::Lattice(lattice) => Ok(Points::Lattice(lattice.clone())),
        }
    }

    /// Whether it decodes to `points`. Only a chunk for each thread is held.
    pub fn matches(&self, points: &Points) -> bool {
        let (Self::Listed(chunks), Points::Listed(whole)) = (self, points) else {
            return self.decode().is_ok_and(|own| own.hash() == points.hash());
        };
        let size = whole.scalar().size();
        let is_right = |place: Range<usize>, part: &Array| {
            (part.scalar(), part.components()) == (whole.scalar(), whole.components())
                && *part.bytes() == whole.bytes()[place.start * size..place.end * size]
        };
        whole.scalar() != Scalar::String && chunks.matches(whole.len(), is_right)
    }
}

pub enum StoredList {
    /// Its tuples are cells, where those are all of one size.
    Plain(Joined),
    /// Connectivity, coded with the help of the points and of its group's offsets.
    Geometric(Vec<u8>),
    /// The same, in parts that decode side by side.
    Stretches(Vec<Stretch>),
}

/// What the list `name` is coded with the help of: the points, and its group with its offsets.
fn geometry_for<'a>(
    name: &str,
    points: &'a Points,
    topology: &'a Topology,
) -> Result<(&'a Array, &'a CellArray)> {
    match (points, CellGroup::of_connectivity(name)) {
        (Points::Listed(points), Some(group)) => Ok((points, topology.group(group))),
        _ => Err(error!(Archive, "the list {name} is no connectivity")),
    }
}

impl StoredList {
    /// Unless it is plain, `topology` must have its offsets.
    fn decode(&self, name: &str, points: &Points, topology: &Topology) -> Result<Indices> {
        match self {
            Self::Plain(chunks) => chunks.decode_list(),
            Self::Geometric(stream) => {
                let (_, cells) = geometry_for(name, points, topology)?;
                let positions = Cube::fit(&points.positions());
                let nodes = connectivity::decode(stream, &cells.ends.to_vec(), &positions)?;
                Ok(nodes.into_iter().map(i64::from).collect())
            }
            Self::Stretches(stretches) => {
                let (points, cells) = geometry_for(name, points, topology)?;
                stretches::decode(stretches, points, cells)
            }
        }
    }

    /// Whether it decodes to `list`, which `mesh` has under `name`.
    fn matches(&self, name: &str, list: &Indices, mesh: &Mesh) -> bool {
        let (points, topology) = (mesh.points(), mesh.topology());
        match self {
            Self::Plain(chunks) => chunks.matches(list.len(), |place, part| {
                Indices::from_array(part).iter().eq(list.within(place))
            }),
            Self::Geometric(_) => self
                .decode(name, points, topology)
                .is_ok_and(|decoded| decoded == *list),
            Self::Stretches(stretches) => geometry_for(name, points, topology)
                .is_ok_and(|(points, cells)| stretches::matches(stretches, points, cells)),
        }
    }
}

pub struct StoredCells {
    /// Each under its name in [`Topology::named_lists`].
    pub lists: Vec<(String, StoredList)>,
}

impl StoredCells {
    pub fn decode(&self, points: Points) -> Result<Mesh> {
        let mut topology = Topology::default();
        let (plain, geometric): (Vec<_>, Vec<_>) = self
            .lists
            .iter()
            .partition(|(_, list)| matches!(list, StoredList::Plain(_)));
        // The geometric lists need the offsets, which are among the plain ones.
        for (name, list) in plain.into_iter().chain(geometric) {
            let list = list.decode(name, &points, &topology)?;
            topology.set_named_list(name, list);
        }
        Mesh::new(points, topology).map_err(|cause| error!(Archive, "{cause}"))
    }

    /// Whether it decodes to the cells of `mesh`. Only a chunk for each thread is held.
    pub fn matches(&self, mesh: &Mesh) -> bool {
        let lists = Vec::from_iter(mesh.topology().named_lists());
        let pairs = self.lists.par_iter().zip(&lists);
        self.lists.len() == lists.len()
            && pairs.all(|((own_name, stored), (name, list))| {
                own_name == name && stored.matches(name, list, mesh)
            })
    }
}
