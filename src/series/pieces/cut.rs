//! How to take one piece out of a joined step.

use std::ops::Range;
use std::sync::Arc;

use super::grid::GridRegion;
use super::listed::ListedRegion;
use super::runs::{Runs, extract, outside};
use crate::error::Result;
use crate::series::{Array, FieldKey, Mesh, Place, Points};

/// Where a piece lies in the joined mesh.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Listed(ListedRegion),
    Grid(GridRegion),
}

impl Region {
    /// Where its tuples are in a field at `place`. Field data is not cut.
    pub fn runs(&self, place: Place) -> Option<Runs> {
        match (self, place) {
            (_, Place::Field) => None,
            (Self::Listed(region), Place::Cell) => Some(region.cells.clone()),
            (Self::Listed(region), _) => Some(vec![region.points.clone()]),
            (Self::Grid(region), _) => Some(region.runs(place)),
        }
    }

    pub fn points(&self, whole: &Mesh) -> Result<Points> {
        if let Self::Grid(region) = self {
            region.ensure_within(whole)?;
        }
        match (self, whole.points()) {
            (_, Points::Listed(points)) => {
                let runs = self.runs(Place::Point).unwrap_or_default();
                Ok(Points::Listed(Arc::new(extract(points, &runs)?)))
            }
            (Self::Grid(region), Points::Lattice(lattice)) => region.lattice(lattice),
            (Self::Listed(_), Points::Lattice(_)) => Err(outside()),
        }
    }

    pub fn mesh(&self, whole: &Mesh) -> Result<Mesh> {
        let topology = match self {
            Self::Listed(region) => region.topology(whole.topology())?,
            Self::Grid(region) => region.topology(),
        };
        Mesh::new(self.points(whole)?, topology)
    }
}

/// An array that does not follow the mesh, such as strings, or field data that differs from piece to
/// piece. The joined step has those of all pieces end to end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OwnArray {
    pub key: FieldKey,
    pub joined_key: FieldKey,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cut {
    pub region: Region,
    pub own: Vec<OwnArray>,
}

impl Cut {
    fn own(&self, key: &FieldKey) -> Option<&OwnArray> {
        self.own.iter().find(|own| own.key == *key)
    }

    /// The field of the joined step that has the piece's array `key`.
    pub fn joined_key<'a>(&'a self, key: &'a FieldKey) -> &'a FieldKey {
        self.own(key).map_or(key, |own| &own.joined_key)
    }

    /// The piece's array `key`, from the `joined` one.
    pub fn array(&self, key: &FieldKey, joined: &Arc<Array>) -> Result<Arc<Array>> {
        if let Some(own) = self.own(key) {
            let bytes = joined.bytes().get(own.bytes.clone()).ok_or_else(outside)?;
            return Array::from_bytes(key.scalar, key.components, bytes.to_vec()).map(Arc::new);
        }
        if let Region::Grid(region) = &self.region {
            region.ensure_covered_by(joined, key.place)?;
        }
        match self.region.runs(key.place) {
            Some(runs) => extract(joined, &runs).map(Arc::new),
            None => Ok(joined.clone()),
        }
    }

    /// The joined mesh's index for the piece's point or cell `index`.
    pub fn joined_index(&self, place: Place, index: usize) -> usize {
        let runs = self.region.runs(place).unwrap_or_default();
        runs.into_iter().flatten().nth(index).unwrap_or(index)
    }
}
