//! Keeps each piece's values within that piece's own extremes, as its file had them.
//!
//! This is frozen. See "Limits of pieces" in `spec/field.md`.

use std::ops::Range;

use super::unit::UnitCoder;
use crate::codec::range_coder::{Coder, NumberModel};
use crate::series::Array;

/// From this level on, a limit is given in full.
pub const LITERAL_LEVEL: u32 = 32;

/// How a piece's lowest or highest value is moved inward.
#[derive(Clone, Copy)]
pub enum Pull {
    None,
    /// By `notches + 1` of the `2^(level + 1)` parts of the bound. The level is at least 1.
    By {
        level: u32,
        notches: u64,
    },
    To(f64),
}

/// The lowest or highest value that the walk gave a piece's nodes within the block.
pub struct End {
    /// Within the window.
    pub step: usize,
    /// Among the header's pieces.
    pub piece: usize,
    pub component: usize,
    /// 1 for the lowest and −1 for the highest.
    pub inward: f64,
    pub value: f64,
    pub bound: f64,
}

impl End {
    pub fn notch(&self, level: u32) -> f64 {
        self.bound / (2u64 << level) as f64
    }

    pub fn limit(&self, pull: Pull) -> Option<f64> {
        match pull {
            Pull::None => None,
            Pull::By { level, notches } => {
                let distance = self.notch(level) * (notches + 1) as f64;
                Some(self.value + self.inward * distance)
            }
            Pull::To(limit) => Some(limit),
        }
    }
}

fn code_pull(coder: &mut impl Coder, model: &mut NumberModel, pull: Pull) -> Pull {
    let (level, bits) = match pull {
        Pull::None => (0, 0),
        Pull::By { level, notches } => (level, notches),
        Pull::To(limit) => (LITERAL_LEVEL, limit.to_bits()),
    };
    match coder.number(model, level.into()).min(LITERAL_LEVEL.into()) as u32 {
        0 => Pull::None,
        LITERAL_LEVEL => Pull::To(f64::from_bits(coder.even_bits(u64::BITS, bits))),
        level => Pull::By {
            level,
            notches: coder.even_bits(level + 1, bits),
        },
    }
}

/// A piece that has nodes in a block.
pub struct BlockPiece {
    /// Among the header's pieces.
    pub index: usize,
    places: Vec<Range<usize>>,
}

impl BlockPiece {
    /// The places of its nodes in the block.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.places.iter().cloned().flatten()
    }
}

impl UnitCoder<'_> {
    /// None where there is no bound, and so no stream for their limits.
    pub fn pieces(&self) -> Vec<BlockPiece> {
        let header = &self.segment.header;
        let place = |node: usize| self.nodes.partition_point(|&other| (other as usize) < node);
        let mut pieces = Vec::new();
        for (index, nodes) in header.pieces.iter().enumerate() {
            let places = nodes.iter().map(|run| place(run.start)..place(run.end));
            let places: Vec<_> = places.filter(|run| !run.is_empty()).collect();
            if !places.is_empty() && self.segment.has_latents() {
                pieces.push(BlockPiece { index, places });
            }
        }
        pieces
    }

    /// Codes the limits of the `pieces`, and applies them. Only an encoder has to `choose` them.
    pub fn limit_pieces(
        &self,
        pieces: &[BlockPiece],
        coder: &mut impl Coder,
        steps: &mut [Array],
        choose: impl Fn(&End) -> Pull,
    ) {
        if pieces.is_empty() {
            return;
        }
        let mut model = NumberModel::default();
        let mut limit_of = |end: End| end.limit(code_pull(coder, &mut model, choose(&end)));
        for (step, array) in steps.iter_mut().enumerate() {
            let components = array.components();
            for component in 0..components {
                let mut values = array.column(component);
                self.limit_column(pieces, step, component, &mut values, &mut limit_of);
                array.set_column(component, &values);
            }
        }
    }

    fn limit_column(
        &self,
        pieces: &[BlockPiece],
        step: usize,
        component: usize,
        values: &mut [f64],
        limit_of: &mut impl FnMut(End) -> Option<f64>,
    ) {
        let tolerance = self.frames()[step].tolerance;
        let ranks = &self.layout.ranks;
        // By rank, so that twins move together.
        let mut moved = vec![None; self.layout.nodes.len()];
        for own in pieces {
            for inward in [1.0, -1.0] {
                let is_beyond = |value: f64, limit: f64| inward * value < inward * limit;
                let outer = |a: f64, b: f64| if is_beyond(b, a) { b } else { a };
                let own_values = own.places().map(|place| values[place]);
                let value = own_values.reduce(outer).unwrap_or_default();
                let bound = tolerance.around(value);
                let end = End {
                    step,
                    piece: own.index,
                    component,
                    inward,
                    value,
                    bound,
                };
                let Some(limit) = limit_of(end) else { continue };
                for place in own.places() {
                    let Some(rank) = ranks[place] else { continue };
                    let moved = &mut moved[rank as usize];
                    if is_beyond(moved.unwrap_or(values[place]), limit) {
                        *moved = Some(limit);
                    }
                }
            }
        }
        for (value, rank) in values.iter_mut().zip(ranks) {
            *value = rank.and_then(|rank| moved[rank as usize]).unwrap_or(*value);
        }
    }
}
