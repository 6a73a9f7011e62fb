//! Lossless coding of a run of arrays of one type (`spec/exact.md`, "Chunks").

mod floats;

pub use floats::{MOST_RECURRENCE_WEIGHTS, Streams};

use floats::Extra;

use super::squeeze::{squeeze_quickly, unsqueeze};
use crate::error::{Result, ensure, error};
use crate::numeric::{from_planes, to_planes};
use crate::series::{Array, Scalar};

#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    /// zstd on the bytes. It finds whole values that repeat.
    Bytes,
    /// zstd on byte planes.
    Planes,
    /// zstd on byte planes of each value's difference from the tuple before. Ids cost nothing.
    Differences,
    /// Prediction from earlier tuples and steps, for floating-point values.
    Predicted,
    /// The same, and from values that mirrored each other at earlier steps.
    Matched,
    /// As `Predicted`, and from the steps before with these weights for each step.
    Recurrent(Vec<Vec<f64>>),
}

impl Method {
    fn extra(&self) -> Extra<'_> {
        match self {
            Self::Matched => Extra::Partners,
            Self::Recurrent(weights) => Extra::Recurrence(weights),
            _ => Extra::None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub scalar: Scalar,
    pub components: usize,
    /// Values in each array.
    pub lengths: Vec<usize>,
    pub method: Method,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// A zstd frame.
    Frame(Vec<u8>),
    /// For the methods that predict.
    Predicted(Streams),
}

#[derive(Clone, Copy)]
enum Direction {
    ToDifferences,
    FromDifferences,
}

/// Replaces each value by its difference from the one `lag` before it, or undoes that.
fn difference(bytes: &mut [u8], size: usize, lag: usize, direction: Direction) {
    macro_rules! as_integers {
        ($type:ty) => {{
            let values = bytes.as_chunks_mut().0;
            let places = lag..values.len();
            let mut update = |at: usize, combine: fn($type, $type) -> $type| {
                let value = <$type>::from_le_bytes(values[at]);
                let before = <$type>::from_le_bytes(values[at - lag]);
                values[at] = combine(value, before).to_le_bytes();
            };
            match direction {
                Direction::ToDifferences => places
                    .rev()
                    .for_each(|at| update(at, <$type>::wrapping_sub)),
                Direction::FromDifferences => {
                    places.for_each(|at| update(at, <$type>::wrapping_add))
                }
            }
        }};
    }
    match size {
        1 => as_integers!(u8),
        2 => as_integers!(u16),
        4 => as_integers!(u32),
        _ => as_integers!(u64),
    }
}

impl Chunk {
    /// Codes the bytes of at least one array.
    pub fn new(method: Method, arrays: &[&[u8]], scalar: Scalar, components: usize) -> Self {
        let size = scalar.size();
        let lengths: Vec<_> = arrays.iter().map(|bytes| bytes.len() / size).collect();
        let mut bytes = arrays.concat();
        if method == Method::Differences {
            difference(&mut bytes, size, components, Direction::ToDifferences);
        }
        let data = match method {
            Method::Bytes => Data::Frame(squeeze_quickly(&bytes)),
            Method::Planes | Method::Differences => {
                Data::Frame(squeeze_quickly(&to_planes(&bytes, size)))
            }
            Method::Predicted | Method::Matched | Method::Recurrent(_) => Data::Predicted(
                floats::encode(&bytes, scalar, components, lengths[0], method.extra()),
            ),
        };
        Self {
            scalar,
            components,
            lengths,
            method,
            data,
        }
    }

    /// The bytes of all the arrays, one after another.
    fn decode_bytes(&self) -> Result<Vec<u8>> {
        let Self {
            scalar,
            components,
            ref method,
            ..
        } = *self;
        let values = self.lengths.iter().copied().fold(0, usize::saturating_add);
        let expected_bytes = values.saturating_mul(scalar.size());
        let mut bytes = match &self.data {
            Data::Predicted(streams) => floats::decode(
                streams,
                scalar,
                components,
                self.lengths[0],
                values,
                method.extra(),
            )?,
            Data::Frame(frame) => unsqueeze(frame, expected_bytes)?,
        };
        ensure!(
            bytes.len() == expected_bytes,
            Archive,
            "a chunk of exact arrays holds less than it claims"
        );
        if matches!(method, Method::Planes | Method::Differences) {
            bytes = from_planes(&bytes, scalar.size());
        }
        if *method == Method::Differences {
            difference(
                &mut bytes,
                scalar.size(),
                components,
                Direction::FromDifferences,
            );
        }
        Ok(bytes)
    }

    pub fn decode(&self) -> Result<Vec<Array>> {
        ensure!(
            self.components > 0 && !self.lengths.is_empty(),
            Archive,
            "a chunk of exact arrays is empty"
        );
        let bytes = self.decode_bytes()?;
        let mut rest = &bytes[..];
        let next_array = |length: &usize| {
            let own = rest
                .split_off(..length * self.scalar.size())
                .unwrap_or_default();
            Array::from_bytes(self.scalar, self.components, own.to_vec())
                .map_err(|cause| error!(Archive, "{cause}"))
        };
        self.lengths.iter().map(next_array).collect()
    }

    /// For a chunk that holds one array.
    pub fn decode_one(&self) -> Result<Array> {
        Ok(self.decode()?.swap_remove(0))
    }
}
