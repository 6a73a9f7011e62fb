//! A list of integers that takes 32 bits for each wherever they all fit.

use std::ops::Range;

use rayon::iter::Either;

use super::array::Array;
use super::scalar::Scalar;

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
    pub(crate) fn from_array(array: &Array) -> Self {
        match array.scalar() {
            Scalar::Int32 => Self(Width::Narrow(bytemuck::pod_collect_to_vec(array.bytes()))),
            _ => array.to_i64().into(),
        }
    }

    /// The list in the type `scalar`, as whole tuples of `components`.
    pub(crate) fn to_array(&self, scalar: Scalar, components: usize) -> Array {
        match &self.0 {
            Width::Narrow(values) => Array::from_integers(scalar, components, values),
            Width::Wide(values) => Array::from_integers(scalar, components, values),
        }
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
