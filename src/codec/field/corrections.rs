//! Codes what a formula leaves without a walk. That suits one which seldom misses, and is far sooner
//! done.
//!
//! This is frozen. See "Corrections" in `spec/formulas.md`.

use super::histories::Histories;
use crate::codec::range_coder::{BitModel, Coder, NumberModel};

const LARGEST_LATENT: f32 = (1 << 24) as f32;
/// A latent this large is expected to last until the next step.
const LASTING_LATENT: f32 = 2.0;
/// Counts and sizes beyond these share their models.
const MOST_RECENT: usize = 3;
const MOST_SIZE: usize = 2;

#[derive(Default)]
struct Models {
    /// Whether a node has any latent, by whether the one before it had.
    any: [BitModel; 2],
    /// Whether a latent differs from what was expected: by the size of the last such difference, by
    /// whether the component before differed at this step, and by how many the node has had.
    differs: [[[BitModel; MOST_RECENT + 1]; 2]; MOST_SIZE + 1],
    /// By the sign of the last difference.
    is_negative: [BitModel; 3],
    /// By its size.
    excess: [NumberModel; MOST_SIZE + 1],
}

/// The latent that brings a value within 1 of `target`; zero for NaN.
fn quantise(target: f32) -> f32 {
    let magnitude = ((target.abs() - 1.0) / 2.0).ceil();
    if magnitude > 0.0 {
        magnitude.min(LARGEST_LATENT).copysign(target)
    } else {
        0.0
    }
}

impl Models {
    /// `differed` says at which steps the component before did, and `count` how many have so far.
    fn code_history(
        &mut self,
        coder: &mut impl Coder,
        history: &mut [f32],
        differed: &mut [bool],
        count: &mut usize,
    ) {
        let mut latent = 0.0f32;
        let mut last = 0.0f32;
        for (value, differed) in history.iter_mut().zip(differed) {
            let expected = if latent.abs() >= LASTING_LATENT {
                latent
            } else {
                0.0
            };
            let wanted = quantise(*value) - expected;
            let size = (last.abs() as usize).min(MOST_SIZE);
            let model = &mut self.differs[size][usize::from(*differed)][MOST_RECENT.min(*count)];
            *differed = coder.gate(model, wanted != 0.0);
            let mut difference = 0.0;
            if *differed {
                let sign = usize::from(last > 0.0) + 2 * usize::from(last < 0.0);
                let is_negative = coder.bit(&mut self.is_negative[sign], wanted < 0.0);
                let excess = coder.number(&mut self.excess[size], (wanted.abs() - 1.0) as u64);
                let magnitude = excess as f32 + 1.0;
                difference = if is_negative { -magnitude } else { magnitude };
                *count += 1;
            }
            last = difference;
            latent = (expected + difference).clamp(-LARGEST_LATENT, LARGEST_LATENT);
            *value = latent * 2.0;
        }
    }
}

/// The encoder passes the targets in `values`, and a decoder zeros. Both get back what the decoder
/// will see.
pub fn code<C: Coder>(coder: &mut C, values: &mut Histories) {
    let mut models = Models::default();
    let mut has_any = false;
    let mut differed = vec![false; values.steps];
    for node in 0..values.nodes() {
        let mut components = 0..values.components;
        let misses = |component| {
            values
                .history_mut(node, component)
                .iter()
                .any(|x| x.abs() > 1.0)
        };
        let wants_any = C::ENCODES && components.any(misses);
        has_any = coder.gate(&mut models.any[usize::from(has_any)], wants_any);
        if !has_any {
            values.node_mut(node).fill(0.0.into());
            continue;
        }
        differed.fill(false);
        let mut count = 0;
        for component in 0..values.components {
            let history = values.history_mut(node, component);
            models.code_history(coder, history, &mut differed, &mut count);
        }
    }
}
