//! Chooses the limits that keep each piece within its own extremes.

use std::sync::Arc;

use crate::codec::field::{BlockPiece, End, LITERAL_LEVEL, Pull, UnitCoder};
use crate::codec::range_coder::Encoder;
use crate::series::{Array, Scalar};

/// Of the finite values of each component.
fn extremes(original: &Array, piece: &BlockPiece) -> Vec<[f64; 2]> {
    let components = original.components();
    let mut extremes = vec![[f64::INFINITY, f64::NEG_INFINITY]; components];
    for node in piece.nodes.iter().cloned().flatten() {
        for (component, [low, high]) in extremes.iter_mut().enumerate() {
            let value = original.value(node * components + component);
            if value.is_finite() {
                *low = low.min(value);
                *high = high.max(value);
            }
        }
    }
    extremes
}

/// The shortest pull that brings `end` just within `low..=high`.
fn pull_into(end: &End, [low, high]: [f64; 2], scalar: Scalar) -> Pull {
    let extreme = if end.inward > 0.0 { low } else { high };
    let overshoot = end.inward * (extreme - end.value);
    // Beyond the bound the value is a miss, and will be stored exactly.
    if !(overshoot > 0.0 && overshoot < end.bound) {
        return Pull::None;
    }
    let as_stored = |limit: f64| match scalar {
        Scalar::Float32 => f64::from(limit as f32),
        _ => limit,
    };
    let at_level = |level| Pull::By {
        level,
        notches: (overshoot / end.notch(level)) as u64,
    };
    let is_within = |&pull: &Pull| {
        end.limit(pull)
            .is_some_and(|limit| (low..=high).contains(&as_stored(limit)))
    };
    let found = (1..LITERAL_LEVEL).map(at_level).find(is_within);
    found.unwrap_or(Pull::To(extreme))
}

/// Turns the values that are still outside their piece into NaN, with their twins, so that they
/// count as misses.
fn mark_strays(
    coder: &UnitCoder,
    pieces: &[BlockPiece],
    extremes: &[Vec<[f64; 2]>],
    step: &mut Array,
) {
    let ranks = &coder.layout.ranks;
    let components = step.components();
    for component in 0..components {
        let mut values = step.column(component);
        let mut strays = Vec::new();
        for (piece, extremes) in pieces.iter().zip(extremes) {
            let [low, high] = extremes[component];
            let outside = piece
                .places()
                .filter(|&place| !(low..=high).contains(&values[place]));
            strays.extend(outside.filter_map(|place| ranks[place]));
        }
        if strays.is_empty() {
            continue;
        }
        strays.sort_unstable();
        for (value, rank) in values.iter_mut().zip(ranks) {
            if rank.is_some_and(|rank| strays.binary_search(&rank).is_ok()) {
                *value = f64::NAN;
            }
        }
        step.set_every(component, components, &values);
    }
}

/// `steps` are what the walk gave the block, and `originals` the whole mesh's at those steps.
pub fn limit(
    coder: &UnitCoder,
    stream: &mut Encoder,
    originals: &[Arc<Array>],
    steps: &mut [Array],
) {
    let pieces = coder.pieces();
    if pieces.is_empty() {
        return;
    }
    let of_pieces = |original: &Arc<Array>| -> Vec<_> {
        pieces
            .iter()
            .map(|piece| extremes(original, piece))
            .collect()
    };
    let extremes: Vec<_> = originals.iter().map(of_pieces).collect();
    let scalar = coder.segment.header.scalar;
    let choose = |end: &End| pull_into(end, extremes[end.step][end.piece][end.component], scalar);
    coder.limit_pieces(&pieces, stream, steps, choose);
    for (step, extremes) in steps.iter_mut().zip(&extremes) {
        mark_strays(coder, &pieces, extremes, step);
    }
}
