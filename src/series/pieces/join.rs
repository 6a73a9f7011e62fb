//! Makes one step of its pieces.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::cut::{Cut, OwnArray, Region};
use super::runs::{assemble, total};
use super::{grid, listed};
use crate::series::{Array, FieldKey, Mesh, Place, Scalar, Step};

pub struct Joined {
    pub step: Step,
    /// One for each piece.
    pub cuts: Vec<Cut>,
}

/// Whether `cut_out` is `piece`. Points that do not exist have no type to keep.
fn is_restored(piece: &Mesh, cut_out: &Mesh) -> bool {
    let is_empty = |mesh: &Mesh| mesh.points().count() == 0 && mesh.topology().extent().is_none();
    piece == cut_out || (is_empty(piece) && is_empty(cut_out) && piece.has_cells_of(cut_out))
}

impl Region {
    /// Whether this region of `whole` is `piece`.
    pub fn holds(&self, whole: &Mesh, piece: &Mesh) -> bool {
        self.mesh(whole).is_ok_and(|mesh| is_restored(piece, &mesh))
    }
}

/// Nothing unless each piece can be cut out again exactly as it was.
pub fn join_meshes(pieces: &[Arc<Mesh>]) -> Option<(Arc<Mesh>, Arc<[Region]>)> {
    let pieces: Vec<&Mesh> = pieces.iter().map(|piece| &**piece).collect();
    let (whole, regions): (_, Vec<_>) = match grid::join(&pieces) {
        Some((whole, regions)) => (whole, regions.into_iter().map(Region::Grid).collect()),
        None => {
            let (whole, regions) = listed::join(&pieces)?;
            (whole, regions.into_iter().map(Region::Listed).collect())
        }
    };
    let pairs = regions.par_iter().zip(&pieces);
    let is_exact = pairs.all(|(region, piece)| region.holds(&whole, piece));
    is_exact.then(|| (Arc::new(whole), regions.into()))
}

/// The arrays that share a key, each with the index of its piece.
type Namesakes<'a> = Vec<(usize, &'a Arc<Array>)>;

/// In the order in which they first appear.
fn arrays_by_key<'a>(pieces: &[&'a Step]) -> Vec<(&'a FieldKey, Namesakes<'a>)> {
    let mut places = HashMap::new();
    let mut found: Vec<(_, Namesakes)> = Vec::new();
    for (piece, step) in pieces.iter().enumerate() {
        for (key, array) in &step.arrays {
            let place = *places.entry(key).or_insert(found.len());
            if place == found.len() {
                found.push((key, Vec::new()));
            }
            found[place].1.push((piece, array));
        }
    }
    found
}

impl Joined {
    fn tuples(&self, place: Place) -> usize {
        match place {
            Place::Cell => self.step.mesh.topology().cell_count(),
            _ => self.step.mesh.points().count(),
        }
    }

    /// Whether every piece that has points or cells for the arrays has one of them.
    fn is_everywhere(&self, place: Place, arrays: &Namesakes) -> bool {
        let needs_one = |cut: &Cut| total(&cut.region.runs(place).unwrap_or_default()) > 0;
        let having = arrays
            .iter()
            .filter(|(piece, _)| needs_one(&self.cuts[*piece]));
        having.count() == self.cuts.iter().filter(|cut| needs_one(cut)).count()
    }

    /// The array from which the regions alone give every piece's, if there is one.
    fn shared_array(&self, key: &FieldKey, arrays: &Namesakes) -> Option<Arc<Array>> {
        if key.place == Place::Field {
            let (_, first) = arrays[0];
            let are_equal = arrays.iter().all(|(_, array)| *array == first);
            return are_equal.then(|| first.clone());
        }
        if key.scalar == Scalar::String || !self.is_everywhere(key.place, arrays) {
            return None;
        }
        let mut parts = Vec::new();
        for &(piece, array) in arrays {
            parts.push((&**array, self.cuts[piece].region.runs(key.place)?));
        }
        assemble(self.tuples(key.place), &parts).map(Arc::new)
    }

    /// The key for arrays that stand end to end. Only strings can still be on the mesh then.
    fn own_key(&self, key: &FieldKey, arrays: &Namesakes, taken: &[&FieldKey]) -> FieldKey {
        let is_listed = matches!(self.cuts[0].region, Region::Listed(_));
        let is_in_order = key.place == Place::Point || self.step.mesh.topology().is_unstructured();
        let follows_mesh = key.scalar == Scalar::String
            && is_listed
            && is_in_order
            && self.is_everywhere(key.place, arrays);
        let mut own = key.clone();
        if follows_mesh || key.place == Place::Field {
            return own;
        }
        own.place = Place::Field;
        while taken.contains(&&own) || self.step.arrays.iter().any(|(other, _)| *other == own) {
            own.copy += 1;
        }
        own
    }

    fn add_own(&mut self, key: &FieldKey, joined_key: FieldKey, arrays: &Namesakes) -> Option<()> {
        let mut bytes = Vec::new();
        for &(piece, array) in arrays {
            let start = bytes.len();
            bytes.extend_from_slice(array.bytes());
            self.cuts[piece].own.push(OwnArray {
                key: key.clone(),
                joined_key: joined_key.clone(),
                bytes: start..bytes.len(),
            });
        }
        let array = Array::from_bytes(key.scalar, key.components, bytes).ok()?;
        self.step.arrays.push((joined_key, Arc::new(array)));
        Some(())
    }

    /// Nothing if a field of floats would have to be kept off the mesh, where it takes no bound.
    fn add_arrays(&mut self, pieces: &[&Step]) -> Option<()> {
        let by_key = arrays_by_key(pieces);
        let keys: Vec<_> = by_key.iter().map(|(key, _)| *key).collect();
        for (key, arrays) in &by_key {
            if let Some(array) = self.shared_array(key, arrays) {
                self.step.arrays.push(((*key).clone(), array));
                continue;
            }
            let has_values = arrays.iter().any(|(_, array)| !array.is_empty());
            if key.place != Place::Field && key.scalar.is_float() && has_values {
                return None;
            }
            self.add_own(key, self.own_key(key, arrays, &keys), arrays)?;
        }
        Some(())
    }
}

/// Joins the steps of a series. Meshes that are those of the step before are not joined again.
#[derive(Default)]
pub struct Joiner {
    pieces: Vec<Arc<Mesh>>,
    whole: Option<(Arc<Mesh>, Arc<[Region]>)>,
}

impl Joiner {
    fn is_known(&self, pieces: &[&Step]) -> bool {
        let mut pairs = self.pieces.iter().zip(pieces);
        self.pieces.len() == pieces.len()
            && pairs.all(|(known, piece)| Arc::ptr_eq(known, &piece.mesh))
    }

    /// Nothing if there are not several pieces, or if they do not make one mesh with one set of
    /// fields.
    pub fn join(&mut self, pieces: &[&Step]) -> Option<Joined> {
        let [first, _, ..] = pieces else {
            return None;
        };
        if !self.is_known(pieces) {
            self.pieces = pieces.iter().map(|piece| piece.mesh.clone()).collect();
            self.whole = join_meshes(&self.pieces);
        }
        let (mesh, regions) = self.whole.clone()?;
        let cut = |region| Cut {
            region,
            own: Vec::new(),
        };
        let time = pieces.iter().find_map(|piece| piece.time);
        let mut joined = Joined {
            step: Step::new(first.number, time, mesh),
            cuts: regions.iter().cloned().map(cut).collect(),
        };
        joined.step.pieces = regions;
        joined.add_arrays(pieces)?;
        Some(joined)
    }
}
