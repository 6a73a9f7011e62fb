//! A place in a file for some values of a track.

use std::sync::Arc;

use super::spelling::Spelling;
use crate::error::{Result, bail, ensure};
use crate::series::{Array, FieldKey, Mesh, Places, Points, Step};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Content {
    Field(FieldKey),
    /// As a flux is, seen from the other side of its face.
    NegatedField(FieldKey),
    Points,
    /// One of the mesh's named lists, with a number added to each entry.
    List {
        name: String,
        addend: i64,
    },
}

/// `List` is as in [`Places`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Slot<List = Arc<[u32]>> {
    /// Among those of its case.
    pub series: usize,
    pub content: Content,
    pub places: Places<List>,
    pub spelling: Spelling,
}

impl Content {
    pub fn list(name: &str, addend: i64) -> Self {
        Self::List {
            name: name.into(),
            addend,
        }
    }

    /// None for what the mesh has.
    pub fn key(&self) -> Option<&FieldKey> {
        match self {
            Self::Field(key) | Self::NegatedField(key) => Some(key),
            Self::Points | Self::List { .. } => None,
        }
    }

    /// Turns the values of the array into those of the file, or back.
    pub fn signed(&self, values: Array) -> Array {
        if !matches!(self, Self::NegatedField(_)) {
            return values;
        }
        // This leaves zero without a sign, as solvers do.
        let negated = Vec::from_iter(values.to_f64().into_iter().map(|value| 0.0 - value));
        Array::from_f64(values.scalar(), 1, &negated)
    }
}

impl<List> Slot<List> {
    pub fn with_list<Other>(
        &self,
        convert: impl FnOnce(&List) -> Result<Other>,
    ) -> Result<Slot<Other>> {
        Ok(Slot {
            series: self.series,
            content: self.content.clone(),
            places: self.places.with_list(convert)?,
            spelling: self.spelling.clone(),
        })
    }
}

pub fn listed_points(mesh: &Mesh) -> Result<&Arc<Array>> {
    match mesh.points() {
        Points::Listed(points) => Ok(points),
        Points::Lattice(_) => bail!(Archive, "a file needs points that its grid does not list"),
    }
}

impl Slot {
    /// Its values, from the `whole` field or points.
    pub fn of_array(&self, whole: &Array) -> Result<Array> {
        ensure!(
            whole.scalar() == self.spelling.scalar(),
            Archive,
            "a file needs values of another type than their array's"
        );
        Ok(self.content.signed(self.places.pick(whole)?))
    }

    pub fn of_mesh(&self, mesh: &Mesh) -> Result<Array> {
        let Content::List { name, addend } = &self.content else {
            return self.of_array(listed_points(mesh)?);
        };
        let lists = mesh.topology().named_lists();
        let (
            Some(list),
            &Places::Strided {
                first,
                length,
                runs: 1,
                ..
            },
        ) = (lists.get(&**name), &self.places)
        else {
            bail!(Archive, "a file needs a list that its mesh lacks");
        };
        self.places.ensure_within(list.len())?;
        let entries = list.within(first..first + length);
        let entries = Vec::from_iter(entries.map(|entry| entry.wrapping_add(*addend)));
        Ok(Array::from_integers(self.spelling.scalar(), 1, &entries))
    }

    /// Whether filling it from `step` gives the `original` values, bit for bit.
    pub fn gives(&self, step: &Step, original: &Array) -> bool {
        let values = match self.content.key() {
            None => self.of_mesh(&step.mesh),
            Some(key) => match step.arrays.iter().find(|(own, _)| own == key) {
                Some((_, whole)) => self.of_array(whole),
                None => return false,
            },
        };
        values.is_ok_and(|own| own.scalar() == original.scalar() && own.bytes() == original.bytes())
    }
}
