//! Chooses the limits that keep each piece within its own extremes.

use crate::codec::field::{BlockPiece, End, LITERAL_LEVEL, Pull, UnitCoder};
use crate::codec::range_coder::Encoder;
use crate::series::pieces::Runs;
use crate::series::{Array, Scalar};

/// At one step: by piece and component, the lowest and highest finite value.
pub struct PieceExtremes(Vec<Vec<[f64; 2]>>);

impl PieceExtremes {
    pub fn of(original: &Array, pieces: &[Runs]) -> Self {
        Self(
            pieces
                .iter()
                .map(|piece| extremes(original, piece))
                .collect(),
        )
    }
}

fn extremes(original: &Array, piece: &Runs) -> Vec<[f64; 2]> {
    let components = original.components();
    let mut extremes = vec![[f64::INFINITY, f64::NEG_INFINITY]; components];
    for node in piece.iter().cloned().flatten() {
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
    extremes: &PieceExtremes,
    step: &mut Array,
) {
    let ranks = &coder.layout.ranks;
    let components = step.components();
    #[expect(
        clippy::needless_range_loop,
        reason = "it indexes every piece's extremes"
    )]
    for component in 0..components {
        let mut values = step.column(component);
        let mut strays = Vec::new();
        for piece in pieces {
            let [low, high] = extremes.0[piece.index][component];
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
        step.set_column(component, &values);
    }
}

/// `steps` are what the walk gave the block. `extremes` has those of the segment's steps, if it has pieces.
pub fn limit(
    coder: &UnitCoder,
    stream: &mut Encoder,
    extremes: &[PieceExtremes],
    steps: &mut [Array],
) {
    let pieces = coder.pieces();
    if pieces.is_empty() {
        return;
    }
    let extremes = &extremes[coder.steps.clone()];
    let scalar = coder.segment.header.scalar;
    let choose = |end: &End| pull_into(end, extremes[end.step].0[end.piece][end.component], scalar);
    coder.limit_pieces(&pieces, stream, steps, choose);
    for (step, extremes) in steps.iter_mut().zip(extremes) {
        mark_strays(coder, &pieces, extremes, step);
    }
}
