//! Codes the latents of a batch in a lull. They are mostly all zero, which one bit can say.
//!
//! The constants are frozen. See "Lulls" in `spec/field.md`.

use super::latents::{FIRST_SHIFTED, LatentModels, code_sign, deviation_of};
use crate::codec::range_coder::{BitModel, Coder};
use crate::numeric::{LANES, Lanes};

/// Classes this far below the batch's highest, and farther, share a model.
const DEPTHS: usize = 12;
/// How many bits of evidence the starting odds are worth.
const EVIDENCE: u32 = 8;
const LARGEST_CHANCE: f32 = 0.75;

pub struct LullModels {
    /// By the batch's highest class: whether any latent is not zero.
    any: [BitModel; FIRST_SHIFTED],
    /// By how far its class is below that: whether this latent is the first such.
    first: [BitModel; DEPTHS],
    others: LatentModels,
}

impl Default for LullModels {
    fn default() -> Self {
        let any = |class: usize| {
            let deviation = deviation_of(class);
            BitModel::expecting((deviation * deviation).min(LARGEST_CHANCE), EVIDENCE)
        };
        let first = |depth: usize| BitModel::expecting(1.0 / (depth + 2) as f32, EVIDENCE);
        Self {
            any: std::array::from_fn(any),
            first: std::array::from_fn(first),
            others: LatentModels::default(),
        }
    }
}

impl LullModels {
    /// Codes the first `count` of `latents`.
    #[inline(always)]
    pub fn code<C: Coder>(
        &mut self,
        coder: &mut C,
        classes: &[u32; LANES],
        count: usize,
        latents: Lanes,
    ) -> Lanes {
        let mut highest = 0;
        for (lane, &class) in classes.iter().enumerate() {
            highest = highest.max(if lane < count { class } else { 0 });
        }
        let mut coded = Lanes::ZERO;
        let has_any = C::ENCODES && latents.0[..count].iter().any(|&latent| latent != 0.0);
        if !coder.gate(&mut self.any[highest as usize], has_any) {
            return coded;
        }
        let mut is_found = false;
        for (lane, &class) in classes[..count].iter().enumerate() {
            let latent = latents[lane];
            let mut least = 0;
            if !is_found {
                let depth = ((highest - class) as usize).min(DEPTHS - 1);
                is_found = coder.gate(&mut self.first[depth], latent != 0.0);
                if !is_found {
                    continue;
                }
                least = 1;
            }
            let magnitude = self.others.code_magnitude(coder, class, least, latent);
            if magnitude > 0 {
                coded[lane] = code_sign(coder, magnitude, latent);
            }
        }
        coded
    }
}
