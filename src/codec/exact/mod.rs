//! Lossless coding of a run of arrays of one type.

mod floats;

use std::borrow::Borrow;

use bincode::{Decode, Encode};
use rayon::prelude::*;

use crate::error::{Result, ensure, error};
use crate::record;
use crate::series::{Array, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
enum Method {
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
}

#[derive(Encode, Decode)]
struct Chunk {
    scalar: Scalar,
    components: usize,
    /// Values in each array.
    lengths: Vec<usize>,
    method: Method,
    data: Vec<u8>,
}

/// Replaces each value by its difference from the one `lag` before it, or undoes that.
fn difference(bytes: &mut [u8], size: usize, lag: usize, undo: bool) {
    macro_rules! as_integers {
        ($type:ty) => {{
            let values = bytes.as_chunks_mut().0;
            for step in lag..values.len() {
                let at = if undo {
                    step
                } else {
                    values.len() - 1 + lag - step
                };
                let (value, before) = (
                    <$type>::from_le_bytes(values[at]),
                    <$type>::from_le_bytes(values[at - lag]),
                );
                values[at] = if undo {
                    value.wrapping_add(before)
                } else {
                    value.wrapping_sub(before)
                }
                .to_le_bytes();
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

fn encode_with(method: Method, arrays: &[&[u8]], scalar: Scalar, components: usize) -> Vec<u8> {
    let mut bytes = arrays.concat();
    match method {
        Method::Predicted | Method::Matched => {
            return floats::encode(
                &bytes,
                scalar,
                components,
                arrays[0].len() / scalar.size(),
                method == Method::Matched,
            );
        }
        Method::Bytes => return record::squeeze_quickly(&bytes),
        Method::Differences => difference(&mut bytes, scalar.size(), components, false),
        Method::Planes => {}
    }
    record::squeeze_quickly(&record::to_planes(&bytes, scalar.size()))
}

/// `arrays` share a type and a number of components, and there is at least one.
pub fn encode(arrays: &[impl Borrow<Array>]) -> Vec<u8> {
    /// The method is chosen on this many tuples of the first few arrays.
    const SAMPLE_TUPLES: usize = 1 << 14;
    let (scalar, components) = (arrays[0].borrow().scalar(), arrays[0].borrow().components());
    let whole: Vec<_> = arrays.iter().map(|array| array.borrow().bytes()).collect();
    let sample: Vec<_> = whole
        .iter()
        .take(4)
        .map(|bytes| &bytes[..bytes.len().min(SAMPLE_TUPLES * components * scalar.size())])
        .collect();
    let is_regular = scalar.is_float() && whole.iter().all(|bytes| bytes.len() == whole[0].len());
    let methods = &[
        Method::Bytes,
        Method::Planes,
        Method::Differences,
        Method::Predicted,
        Method::Matched,
    ][..if is_regular {
        3 + whole.len().min(2)
    } else {
        3
    }];
    let trials: Vec<_> = methods
        .par_iter()
        .map(|&method| (method, encode_with(method, &sample, scalar, components)))
        .collect();
    let (mut method, mut data) = trials
        .into_iter()
        .min_by_key(|(_, data)| data.len())
        .expect("there are methods");
    if sample != whole {
        data = encode_with(method, &whole, scalar, components);
    }
    if data.len() > whole.iter().map(|bytes| bytes.len()).sum() {
        (method, data) = (
            Method::Bytes,
            encode_with(Method::Bytes, &whole, scalar, components),
        );
    }
    record::to_bytes(&Chunk {
        scalar,
        components,
        lengths: whole
            .iter()
            .map(|bytes| bytes.len() / scalar.size())
            .collect(),
        method,
        data,
    })
}

pub fn decode(payload: &[u8]) -> Result<Vec<Array>> {
    let Chunk {
        scalar,
        components,
        lengths,
        method,
        data,
    } = record::from_bytes(payload)?;
    let total = lengths
        .iter()
        .fold(0, |total: usize, &length| total.saturating_add(length));
    let size = total.saturating_mul(scalar.size());
    ensure!(
        components > 0 && !lengths.is_empty(),
        Archive,
        "a chunk of exact arrays is empty"
    );
    let mut bytes = match method {
        Method::Predicted | Method::Matched => floats::decode(
            &data,
            scalar,
            components,
            lengths[0],
            total,
            method == Method::Matched,
        )?,
        _ => record::unsqueeze(&data, size)?,
    };
    ensure!(
        bytes.len() == size,
        Archive,
        "a chunk of exact arrays holds less than it claims"
    );
    if matches!(method, Method::Planes | Method::Differences) {
        bytes = record::from_planes(&bytes, scalar.size());
    }
    if method == Method::Differences {
        difference(&mut bytes, scalar.size(), components, true);
    }
    let mut rest = &bytes[..];
    let array = |length: &usize| {
        Array::from_bytes(
            scalar,
            components,
            rest.split_off(..length * scalar.size())
                .unwrap_or_default()
                .to_vec(),
        )
    };
    lengths
        .iter()
        .map(array)
        .collect::<Result<_>>()
        .map_err(|cause| error!(Archive, "{cause}"))
}

/// For a chunk that holds one array.
pub fn decode_one(payload: &[u8]) -> Result<Array> {
    Ok(decode(payload)?.swap_remove(0))
}
