//! A typed array of tuples.

use std::borrow::Borrow;

use bincode::{Decode, Encode};
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Result, ensure};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "arrays are kept as little-endian bytes"
);

/// The type of an array's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode, Serialize)]
pub enum Scalar {
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Float32,
    Float64,
    /// One byte per value, 0 or 1.
    Bit,
    /// The bytes of strings, each followed by a zero.
    String,
}

/// Runs `$body` with `$T` standing for the Rust type behind a [`Scalar`].
macro_rules! with_element {
    ($scalar:expr, $T:ident => $body:expr) => {
        with_element!($scalar, $T => $body; Int8 i8, UInt8 u8, Int16 i16, UInt16 u16, Int32 i32, UInt32 u32,
            Int64 i64, UInt64 u64, Float32 f32, Float64 f64, Bit u8, String u8)
    };
    ($scalar:expr, $T:ident => $body:expr; $($name:ident $type:ty),+) => {
        match $scalar {
            $(Scalar::$name => {
                type $T = $type;
                $body
            })+
        }
    };
}

impl Scalar {
    pub const ALL: [Self; 12] = [
        Self::Int8,
        Self::UInt8,
        Self::Int16,
        Self::UInt16,
        Self::Int32,
        Self::UInt32,
        Self::Int64,
        Self::UInt64,
        Self::Float32,
        Self::Float64,
        Self::Bit,
        Self::String,
    ];

    /// Bytes per value.
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// A Rust number that an [`Array`] can hold.
pub trait Element: bytemuck::Pod {
    const SCALAR: Scalar;
}

macro_rules! elements {
    ($($type:ty => $name:ident),+) => {
        $(impl Element for $type {
            const SCALAR: Scalar = Scalar::$name;
        })+
    };
}
elements!(i8 => Int8, u8 => UInt8, i16 => Int16, u16 => UInt16, i32 => Int32, u32 => UInt32, i64 => Int64, u64 => UInt64, f32 => Float32, f64 => Float64);

/// Tuples of `components` values each, one after another.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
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
        let array = Self {
            scalar,
            components,
            bytes,
        };
        array.validate()?;
        Ok(array)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let whole = self.scalar == Scalar::String
            || self
                .bytes
                .len()
                .is_multiple_of(self.scalar.size().saturating_mul(self.components));
        ensure!(
            (1..=1 << 31).contains(&self.components) && whole,
            Input,
            "{} bytes are not whole tuples of {} {} values",
            self.bytes.len(),
            self.components,
            self.scalar
        );
        Ok(())
    }

    /// Casts each value to `scalar`.
    pub(crate) fn from_f64(scalar: Scalar, components: usize, values: &[f64]) -> Self {
        let mut array = Self::zeros(scalar, components, values.len() / components);
        array.set_every(0, 1, values);
        array
    }

    /// Casts `values` into every `stride`th place from `first` on.
    #[inline(always)]
    pub(crate) fn set_every(&mut self, first: usize, stride: usize, values: &[f64]) {
        with_element!(self.scalar, T => for (bytes, &value) in self.bytes.as_chunks_mut().0[first..].iter_mut().step_by(stride).zip(values) {
            *bytes = (value as T).to_le_bytes();
        });
    }

    pub(crate) fn from_i64(scalar: Scalar, components: usize, values: &[i64]) -> Self {
        let bytes = with_element!(scalar, T => values.iter().flat_map(|&value| (value as T).to_le_bytes()).collect());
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

    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    pub fn components(&self) -> usize {
        self.components
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.scalar.size()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn tuples(&self) -> usize {
        self.len() / self.components
    }

    /// The values, little-endian.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// The bytes of one tuple.
    #[inline(always)]
    pub fn tuple(&self, index: usize) -> &[u8] {
        let size = self.components * self.scalar.size();
        &self.bytes[index * size..][..size]
    }

    /// The value at `index`, counted through all tuples.
    #[inline(always)]
    pub fn value(&self, index: usize) -> f64 {
        with_element!(self.scalar, T => T::from_le_bytes(self.bytes.as_chunks().0[index]) as f64)
    }

    pub fn to_f64(&self) -> Vec<f64> {
        with_element!(self.scalar, T => self.bytes.as_chunks().0.iter().map(|&bytes| T::from_le_bytes(bytes) as f64).collect())
    }

    pub fn to_i64(&self) -> Vec<i64> {
        with_element!(self.scalar, T => self.bytes.as_chunks().0.iter().map(|&bytes| T::from_le_bytes(bytes) as i64).collect())
    }

    /// The tuples at `indices`.
    pub fn gather(&self, indices: &[u32]) -> Self {
        let mut gathered = Self::zeros(self.scalar, self.components, indices.len());
        with_element!(self.scalar, T => {
            let (from, to) = (self.bytes.as_chunks::<{ size_of::<T>() }>().0, gathered.bytes.as_chunks_mut().0);
            for component in 0..self.components {
                for (at, &index) in indices.iter().enumerate() {
                    to[at * self.components + component] = from[index as usize * self.components + component];
                }
            }
        });
        gathered
    }

    /// Puts the tuples of `part` at `indices`.
    pub(crate) fn scatter(&mut self, indices: &[u32], part: &Self) {
        with_element!(self.scalar, T => {
            let (from, to) = (part.bytes.as_chunks::<{ size_of::<T>() }>().0, self.bytes.as_chunks_mut().0);
            for component in 0..self.components {
                for (at, &index) in indices.iter().enumerate() {
                    to[index as usize * self.components + component] = from[at * self.components + component];
                }
            }
        });
    }

    /// Turns big-endian values into little-endian ones, or back.
    pub(crate) fn swap_bytes(&mut self) {
        with_element!(self.scalar, T => self.bytes.as_chunks_mut::<{ size_of::<T>() }>().0.iter_mut().for_each(|value| value.reverse()));
    }

    /// The shortest text that reads back as the value at `index`.
    pub fn text(&self, index: usize) -> String {
        with_element!(self.scalar, T => format!("{:?}", T::from_le_bytes(self.bytes.as_chunks().0[index])))
    }
}

pub fn hash_arrays(arrays: &[impl Borrow<Array>]) -> u64 {
    let mut hash = Xxh3::new();
    arrays
        .iter()
        .for_each(|array| hash.update(array.borrow().bytes()));
    hash.digest()
}
