//! Chooses how to code arrays exactly.

use std::borrow::Borrow;
use std::sync::Arc;

use rayon::prelude::*;

use super::original::{self, Original};
use super::recurrence;
use crate::codec::exact::{Chunk, Method};
use crate::error::{Result, ensure};
use crate::format::{Version, record};
use crate::series::{Array, Place, hash_arrays, total_bytes};

/// The method is chosen on this many tuples of this many arrays.
const SAMPLE_TUPLES: usize = 1 << 14;
const SAMPLE_ARRAYS: usize = 4;
/// An exact window is decoded whole, so it is kept this small.
const WINDOW_ARRAYS: usize = 32;
const WINDOW_BYTES: usize = 16 << 20;

fn stored_bytes(chunk: &Chunk) -> usize {
    record::to_bytes(chunk).len()
}

/// `arrays` share a type and a number of components, and there is at least one.
pub fn chunk(arrays: &[impl Borrow<Array>]) -> Chunk {
    let scalar = arrays[0].borrow().scalar();
    let components = arrays[0].borrow().components();
    let whole: Vec<_> = arrays.iter().map(|array| array.borrow().bytes()).collect();
    let sample_bytes = SAMPLE_TUPLES * components * scalar.size();
    let sample: Vec<_> = whole
        .iter()
        .take(SAMPLE_ARRAYS)
        .map(|bytes| &bytes[..bytes.len().min(sample_bytes)])
        .collect();

    let mut methods = vec![Method::Bytes, Method::Planes, Method::Differences];
    if scalar.is_float() && whole.iter().all(|bytes| bytes.len() == whole[0].len()) {
        methods.push(Method::Predicted);
        if whole.len() > 1 {
            methods.push(Method::Matched);
        }
    }
    let code = |method: Method, arrays: &[&[u8]]| Chunk::new(method, arrays, scalar, components);
    let trials: Vec<_> = methods
        .par_iter()
        .map(|method| code(method.clone(), &sample))
        .collect();
    let smallest = trials.into_iter().min_by_key(stored_bytes);
    let mut chunk = smallest.expect("there are methods");
    if sample != whole {
        chunk = code(chunk.method, &whole);
    }
    // The sample misled, if the whole has grown.
    if sample != whole && stored_bytes(&chunk) > total_bytes(arrays) {
        chunk = code(Method::Bytes, &whole);
    }
    chunk
}

/// The same for points that move, which a recurrence may predict far better.
fn chunk_of_motion(arrays: &[Arc<Array>]) -> Chunk {
    let first = &arrays[0];
    if !first.scalar().is_float() || arrays.iter().any(|array| array.len() != first.len()) {
        return chunk(arrays);
    }
    let recurrent = || {
        let weights = recurrence::weights(&Vec::from_iter(arrays.iter().map(|own| &**own)));
        let bytes = Vec::from_iter(arrays.iter().map(|array| array.bytes()));
        Chunk::new(
            Method::Recurrent(weights),
            &bytes,
            first.scalar(),
            first.components(),
        )
    };
    let (plain, recurrent) = rayon::join(|| chunk(arrays), recurrent);
    std::cmp::min_by_key(plain, recurrent, stored_bytes)
}

/// One window of an exact run.
pub struct ExactWindow {
    pub arrays: usize,
    pub hash: u64,
    pub payload: Vec<u8>,
}

/// Cuts `arrays` into windows, codes them, and decodes each again to check it.
pub fn windows(arrays: &[Original], place: Place) -> Result<Vec<ExactWindow>> {
    let fitting = WINDOW_BYTES * arrays.len() / original::total_bytes(arrays).max(1);
    let encode = |window: &[Original]| {
        let window = window.iter().map(Original::whole);
        let window = &window.collect::<Result<Vec<_>>>()?;
        let payload = record::to_bytes(&match place {
            Place::Motion => chunk_of_motion(window),
            _ => chunk(window),
        });
        let decoded = record::from_bytes::<Chunk>(&payload, Version::CURRENT)?.decode()?;
        let is_same = decoded.iter().eq(window.iter().map(|array| &**array));
        ensure!(
            is_same,
            Archive,
            "the self-check decoded other values than were given"
        );
        Ok(ExactWindow {
            arrays: window.len(),
            hash: hash_arrays(window),
            payload,
        })
    };
    arrays
        .par_chunks(fitting.clamp(1, WINDOW_ARRAYS))
        .map(encode)
        .collect()
}
