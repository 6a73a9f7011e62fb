//! A typed array of tuples.

use std::borrow::{Borrow, Cow};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use super::scalar::{Element, Scalar, with_element};
use crate::error::{Result, ensure};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "arrays are kept as little-endian bytes"
);

const MOST_COMPONENTS: usize = 1 << 31;

/// Tuples of `components` values each, one after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    scalar: Scalar,
    components: usize,
    bytes: Vec<u8>,
}

#[allow(
    clippy::unnecessary_cast,
    reason = "the casts are needed for the other element types"
)]
impl Array {
    /// Fails unless `values` is a whole number of tuples.
    pub fn new<T: Element>(components: usize, values: &[T]) -> Result<Self> {
        Self::from_bytes(T::SCALAR, components, bytemuck::cast_slice(values).to_vec())
    }

    /// From little-endian bytes.
    pub fn from_bytes(scalar: Scalar, components: usize, bytes: Vec<u8>) -> Result<Self> {
        let tuple_bytes = scalar.size().saturating_mul(components);
        let is_whole = scalar == Scalar::String || bytes.len().is_multiple_of(tuple_bytes);
        ensure!(
            (1..=MOST_COMPONENTS).contains(&components) && is_whole,
            Input,
            "{} bytes are not whole tuples of {components} {scalar} values",
            bytes.len()
        );
        Ok(Self {
            scalar,
            components,
            bytes,
        })
    }

    /// Casts each value to `scalar`.
    pub(crate) fn from_f64(scalar: Scalar, components: usize, values: &[f64]) -> Self {
        let mut array = Self::zeros(scalar, components, values.len() / components);
        array.set_from(0, values);
        array
    }

    /// Casts each value to `scalar`.
    pub(crate) fn from_integers(
        scalar: Scalar,
        components: usize,
        values: &[impl Copy + Into<i64>],
    ) -> Self {
        let bytes = with_element!(scalar, T => {
            let cast = values.iter().map(|&value| value.into() as T);
            cast.flat_map(T::to_le_bytes).collect()
        });
        Self {
            scalar,
            components,
            bytes,
        }
    }

    pub(crate) fn zeros(scalar: Scalar, components: usize, tuples: usize) -> Self {
        Self {
            scalar,
            components,
            bytes: vec![0; tuples * components * scalar.size()],
        }
    }

    /// Casts `values` into the places from `first` on.
    #[inline(always)]
    pub(crate) fn set_from(&mut self, first: usize, values: &[f64]) {
        with_element!(self.scalar, T => {
            for (place, &value) in self.bytes.as_chunks_mut().0[first..].iter_mut().zip(values) {
                *place = (value as T).to_le_bytes();
            }
        });
    }

    /// Casts `values` into one component of each tuple.
    pub(crate) fn set_column(&mut self, component: usize, values: &[f64]) {
        with_element!(self.scalar, T => {
            let places = self.bytes.as_chunks_mut().0[component..].iter_mut().step_by(self.components);
            for (place, &value) in places.zip(values) {
                *place = (value as T).to_le_bytes();
            }
        });
    }

    /// The type of its values.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// The values in each tuple.
    pub fn components(&self) -> usize {
        self.components
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.scalar.size()
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The number of tuples.
    pub fn tuples(&self) -> usize {
        self.len() / self.components
    }

    /// The values, little-endian.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same, without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// The bytes of one tuple. Panics if there is no such tuple.
    #[inline(always)]
    pub fn tuple(&self, index: usize) -> &[u8] {
        let size = self.components * self.scalar.size();
        &self.bytes[index * size..][..size]
    }

    /// The value at `index`, counted through all tuples. Panics if there is no such value.
    #[inline(always)]
    pub fn value(&self, index: usize) -> f64 {
        with_element!(self.scalar, T => T::from_le_bytes(self.bytes.as_chunks().0[index]) as f64)
    }

    /// Every value, cast.
    pub fn to_f64(&self) -> Vec<f64> {
        with_element!(self.scalar, T => {
            let values = self.bytes.as_chunks().0.iter();
            values.map(|&bytes| T::from_le_bytes(bytes) as f64).collect()
        })
    }

    /// Every value, cast by way of a double.
    pub(crate) fn to_f32(&self) -> Vec<f32> {
        with_element!(self.scalar, T => {
            let values = self.bytes.as_chunks().0.iter();
            values.map(|&bytes| T::from_le_bytes(bytes) as f64 as f32).collect()
        })
    }

    /// Every value as a double, with no copy where they are such already.
    pub(crate) fn as_f64(&self) -> Cow<'_, [f64]> {
        match bytemuck::try_cast_slice(&self.bytes) {
            Ok(values) if self.scalar == Scalar::Float64 && cfg!(target_endian = "little") => {
                Cow::Borrowed(values)
            }
            _ => Cow::Owned(self.to_f64()),
        }
    }

    /// The first three values of a tuple, with zero for any that it lacks.
    pub(crate) fn position(&self, tuple: usize) -> [f64; 3] {
        let mut position = [0.0; 3];
        for (axis, coordinate) in position.iter_mut().enumerate().take(self.components) {
            *coordinate = self.value(tuple * self.components + axis);
        }
        position
    }

    /// One component of every tuple, cast.
    pub(crate) fn column(&self, component: usize) -> Vec<f64> {
        with_element!(self.scalar, T => {
            let values = self.bytes.as_chunks().0.iter().skip(component).step_by(self.components);
            values.map(|&bytes| T::from_le_bytes(bytes) as f64).collect()
        })
    }

    /// Every value, cast.
    pub fn to_i64(&self) -> Vec<i64> {
        with_element!(self.scalar, T => {
            let values = self.bytes.as_chunks().0.iter();
            values.map(|&bytes| T::from_le_bytes(bytes) as i64).collect()
        })
    }

    /// The values in `range`, which are whole tuples.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        let size = self.scalar.size();
        Self {
            bytes: self.bytes[range.start * size..range.end * size].to_vec(),
            ..*self
        }
    }

    /// The tuples at `indices`.
    pub(crate) fn gather(&self, indices: &[u32]) -> Self {
        let components = self.components;
        let mut gathered = Self::zeros(self.scalar, components, indices.len());
        with_element!(self.scalar, T => {
            let from = self.bytes.as_chunks::<{ size_of::<T>() }>().0;
            let to = gathered.bytes.as_chunks_mut().0;
            for component in 0..components {
                for (at, &index) in indices.iter().enumerate() {
                    to[at * components + component] = from[index as usize * components + component];
                }
            }
        });
        gathered
    }

    /// Puts the tuples of `part` at `indices`.
    pub(crate) fn scatter(&mut self, indices: &[u32], part: &Self) {
        let components = self.components;
        with_element!(self.scalar, T => {
            let from = part.bytes.as_chunks::<{ size_of::<T>() }>().0;
            let to = self.bytes.as_chunks_mut().0;
            for component in 0..components {
                for (at, &index) in indices.iter().enumerate() {
                    to[index as usize * components + component] = from[at * components + component];
                }
            }
        });
    }

    /// Turns big-endian values into little-endian ones, or back.
    pub(crate) fn swap_bytes(&mut self) {
        with_element!(self.scalar, T => {
            for value in self.bytes.as_chunks_mut::<{ size_of::<T>() }>().0 {
                value.reverse();
            }
        });
    }

    /// The shortest text that reads back as the value at `index`. Panics if there is no such value.
    pub fn text(&self, index: usize) -> String {
        with_element!(self.scalar, T => {
            format!("{:?}", T::from_le_bytes(self.bytes.as_chunks().0[index]))
        })
    }
}

pub fn hash_arrays(arrays: &[impl Borrow<Array>]) -> u64 {
    let mut hash = Xxh3::new();
    for array in arrays {
        hash.update(array.borrow().bytes());
    }
    hash.digest()
}

pub fn total_bytes(arrays: &[impl Borrow<Array>]) -> usize {
    arrays
        .iter()
        .map(|array| array.borrow().bytes().len())
        .sum()
}
