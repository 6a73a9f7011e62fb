//! Codes one unit, and checks every value of it.

use super::pieces::{self, PieceExtremes};
use super::targets::{Aim, targets};
use crate::codec::field::{Exceptions, Unit, UnitCoder};
use crate::codec::range_coder::Encoder;
use crate::codec::squeeze::squeeze;
use crate::codec::{Errors, Tolerance};
use crate::error::{Result, ensure};
use crate::fit::exact;
use crate::fit::original::{Original, gather};
use crate::format::{Version, record};
use crate::series::{Array, hash_arrays};

#[derive(Default)]
pub struct EncodedUnit {
    pub payload: Vec<u8>,
    /// At each step of the window.
    pub errors: Vec<Errors>,
}

/// The values that the walk missed, and that are stored exactly instead.
#[derive(Default)]
struct Misses {
    indices: Vec<u32>,
    bytes: Vec<u8>,
}

impl Misses {
    /// Puts right the outliers and the values that are not within `tolerance`, at step `t`.
    /// Returns the errors that are left.
    fn mend(
        &mut self,
        t: usize,
        original: &Array,
        decoded: &mut Array,
        tolerance: Tolerance,
        aim: &Aim,
    ) -> Errors {
        // A floating-point difference that rounds to the bound may really be just over it.
        let edge_is_inside = !original.scalar().is_float();
        // Clamping puts an outlier outside any bound but a pointwise one.
        let is_pointwise = matches!(tolerance, Tolerance::Relative(_));
        let components = original.components();
        let size = original.scalar().size();
        let mut errors = Errors::default();
        for at in 0..original.len() {
            let value = original.value(at);
            let error = (value - decoded.value(at)).abs();
            let bound = tolerance.around(value);
            let is_outlier = is_pointwise && aim.is_outlier(value, at % components);
            let is_within = error < bound || (edge_is_inside && error == bound);
            let is_kept = error == 0.0 || (is_within && !is_outlier);
            if !is_kept {
                let bytes = &original.bytes()[at * size..][..size];
                decoded.bytes_mut()[at * size..][..size].copy_from_slice(bytes);
                self.indices.push((t * original.len() + at) as u32);
                self.bytes.extend(bytes);
            }
            if value.is_finite() {
                errors.record(value, if is_kept { error } else { 0.0 });
            }
        }
        errors
    }

    fn into_exceptions(self, like: &Array) -> Result<Option<Exceptions>> {
        if self.indices.is_empty() {
            return Ok(None);
        }
        let indices = Array::new(1, &self.indices)?;
        let values = Array::from_bytes(like.scalar(), 1, self.bytes)?;
        Ok(Some(Exceptions {
            indices: exact::chunk(&[indices]),
            values: exact::chunk(&[values]),
        }))
    }
}

fn signs_of(steps: &[Array]) -> Vec<u8> {
    let code = |value: f64| {
        if value == 0.0 {
            2
        } else {
            u8::from(value < 0.0)
        }
    };
    steps.iter().flat_map(Array::to_f64).map(code).collect()
}

/// Codes the window of `originals`, which are the whole segment's steps. The payload is decoded
/// again, and must give the values that were checked.
pub fn encode(
    coder: &UnitCoder,
    originals: &[Original],
    extremes: &[PieceExtremes],
) -> Result<EncodedUnit> {
    let originals = gather(&originals[coder.steps.clone()], coder.nodes)?;
    let aims = Aim::all(coder.frames(), coder.scales());
    let mut values = targets(&originals, &aims, coder.nodes, coder.layout);
    if let Some(baseline) = &coder.baseline {
        values.add(baseline, -1.0);
    }
    let signs = if coder.segment.header.is_relative {
        signs_of(&originals)
    } else {
        Vec::new()
    };
    let mut latents = Encoder::default();
    let mut steps = coder.walk(&mut latents, values, &signs);
    pieces::limit(coder, &mut latents, extremes, &mut steps);

    let mut misses = Misses::default();
    let mut errors = Vec::new();
    for (t, (step, frame)) in steps.iter_mut().zip(coder.frames()).enumerate() {
        errors.push(misses.mend(t, &originals[t], step, frame.tolerance, &aims[t]));
    }
    let are_positive = signs.iter().all(|&sign| sign == 0);
    let payload = record::to_bytes(&Unit {
        hash: hash_arrays(&steps),
        latents: latents.finish(),
        signs: if are_positive {
            Vec::new()
        } else {
            squeeze(&signs)
        },
        exceptions: misses.into_exceptions(&originals[0])?,
    });
    let decoded = coder.decode(&record::from_bytes(&payload, Version::CURRENT)?)?;
    ensure!(
        decoded == steps,
        Archive,
        "the self-check decoded other values than were checked"
    );
    Ok(EncodedUnit { payload, errors })
}
