//! A list of integers that takes 32 bits for each wherever they all fit.

use std::ops::Range;

use rayon::iter::Either;
use rayon::prelude::*;

use super::array::Array;
use super::scalar::{Scalar, with_element};

/// Fewer integers than this are not worth a thread.
const VALUES_PER_JOB: usize = 1 << 18;

/// The integers of one of a mesh's lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indices(Width);

/// A list is wide only if it must be, so equal lists have equal widths.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Width {
    Narrow(Vec<i32>),
    Wide(Vec<i64>),
}

impl Default for Indices {
    fn default() -> Self {
        Self(Width::Narrow(Vec::new()))
    }
}

impl From<Vec<i64>> for Indices {
    fn from(values: Vec<i64>) -> Self {
        if values.iter().all(|&value| i32::try_from(value).is_ok()) {
            Self(Width::Narrow(
                values.iter().map(|&value| value as i32).collect(),
            ))
        } else {
            Self(Width::Wide(values))
        }
    }
}

impl FromIterator<i64> for Indices {
    fn from_iter<I: IntoIterator<Item = i64>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl Indices {
    pub(crate) fn narrow(values: Vec<i32>) -> Self {
        Self(Width::Narrow(values))
    }

    pub(crate) fn from_array(array: &Array) -> Self {
        let mut list = Self::default();
        list.append(array);
        list
    }

    /// Adds the values of `array`, cast.
    #[allow(
        clippy::unnecessary_cast,
        reason = "the cast is needed for the other element types"
    )]
    pub(crate) fn append(&mut self, array: &Array) {
        with_element!(array.scalar(), T => {
            let values = array.bytes().as_chunks().0.iter();
            self.extend(values.map(|&bytes| T::from_le_bytes(bytes) as i64));
        });
    }

    fn extend(&mut self, values: impl Iterator<Item = i64> + Clone) {
        let fits = |value: i64| i32::try_from(value).is_ok();
        match &mut self.0 {
            Width::Narrow(list) if values.clone().all(fits) => {
                list.extend(values.map(|value| value as i32));
            }
            Width::Narrow(_) => self.0 = Width::Wide(self.iter().chain(values).collect()),
            Width::Wide(list) => list.extend(values),
        }
    }

    /// Those in `range` in the type `scalar`, as whole tuples of `components`.
    pub(crate) fn to_array(&self, range: Range<usize>, scalar: Scalar, components: usize) -> Array {
        match &self.0 {
            Width::Narrow(values) => Array::from_integers(scalar, components, &values[range]),
            Width::Wide(values) => Array::from_integers(scalar, components, &values[range]),
        }
    }

    /// Whether `holds` for each of some stretches that together make up the list, on all cores.
    fn holds_throughout(&self, holds: impl Fn(Range<usize>) -> bool + Sync) -> bool {
        let starts = (0..self.len()).into_par_iter().step_by(VALUES_PER_JOB);
        starts.all(|start| holds(start..self.len().min(start + VALUES_PER_JOB)))
    }

    /// Whether every integer passes `test`.
    pub(crate) fn all(&self, test: impl Fn(i64) -> bool + Sync) -> bool {
        self.holds_throughout(|range| self.within(range).all(&test))
    }

    pub(crate) fn is_sorted(&self) -> bool {
        self.holds_throughout(|range| {
            self.within(range.start.saturating_sub(1)..range.end)
                .is_sorted()
        })
    }

    /// The type in which the list is held.
    pub(crate) fn scalar(&self) -> Scalar {
        match self.0 {
            Width::Narrow(_) => Scalar::Int32,
            Width::Wide(_) => Scalar::Int64,
        }
    }

    /// The number of integers.
    pub fn len(&self) -> usize {
        match &self.0 {
            Width::Narrow(values) => values.len(),
            Width::Wide(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The integer at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<i64> {
        match &self.0 {
            Width::Narrow(values) => values.get(index).map(|&value| value.into()),
            Width::Wide(values) => values.get(index).copied(),
        }
    }

    /// Every integer in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = i64> + Clone {
        self.within(0..self.len())
    }

    /// Those in `range`, which must lie within the list.
    #[inline]
    pub(crate) fn within(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = i64> + Clone {
        match &self.0 {
            Width::Narrow(values) => Either::Left(values[range].iter().map(|&value| value.into())),
            Width::Wide(values) => Either::Right(values[range].iter().copied()),
        }
    }

    /// All of them, in 64 bits each.
    pub fn to_vec(&self) -> Vec<i64> {
        match &self.0 {
            Width::Narrow(values) => values.iter().map(|&value| value.into()).collect(),
            Width::Wide(values) => values.clone(),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len() * self.scalar().size()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_widens_only_when_it_must() {
        let mut list = Indices::from_array(&Array::new(1, &[3i64, -1]).unwrap());
        assert_eq!(list, Indices::narrow(vec![3, -1]));
        list.append(&Array::new(1, &[u32::MAX]).unwrap());
        list.append(&Array::new(1, &[7u8]).unwrap());
        assert_eq!(list, vec![3, -1, u32::MAX.into(), 7].into());
    }

    #[test]
    fn a_fall_between_two_jobs_is_noticed() {
        let mut values = Vec::from_iter(0..2 * VALUES_PER_JOB as i32);
        assert!(Indices::narrow(values.clone()).is_sorted());
        values[VALUES_PER_JOB] -= 2;
        assert!(!Indices::narrow(values).is_sorted());
    }
}
