//! Quantises the error of a forecast, and range codes the resulting latent.

use crate::codec::range_coder::{BitModel, Coder, NumberModel};
use crate::numeric::elementary::{exp2, nearest_integer, rough_log2};
use crate::numeric::{LANES, Lanes};

/// Classes of expected error per octave.
const PER_OCTAVE: usize = 5;
/// The class of an expected error as large as the zero bin.
const UNIT_CLASS: usize = 30;
/// From this class on, a magnitude's low bits are left unmodelled, one more per octave.
const FIRST_SHIFTED: usize = UNIT_CLASS + 3 * PER_OCTAVE;
const UNARY_LIMIT: usize = 16;
const LARGEST_LATENT: u64 = 1 << 26;

/// Latent 0 stands for errors up to `zero`. Each further one covers twice `half_width` more.
#[derive(Clone, Copy)]
pub struct Bins {
    pub zero: Lanes,
    pub half_width: Lanes,
}

impl Bins {
    /// The zero bin is wider than the others where the bound leaves room.
    #[inline(always)]
    pub fn new(half_width: Lanes) -> Self {
        Self {
            zero: (half_width * 1.6).at_most(1.0),
            half_width,
        }
    }

    /// The latent for each `error`; zero for NaN.
    #[inline(always)]
    pub fn quantise(self, error: Lanes) -> Lanes {
        let magnitude = ((error.abs() - self.zero) / (self.half_width * 2.0))
            .map(f32::ceil)
            .at_least(0.0)
            .at_most(LARGEST_LATENT as f32);
        magnitude.zip(error, f32::copysign)
    }

    /// The middle of each latent's bin, which is within the bound wherever the value lies; and a
    /// point nearer zero where it most likely lies, which is better to predict from.
    #[inline(always)]
    pub fn restore(self, latents: Lanes, deviation: Lanes) -> (Lanes, Lanes) {
        let middle = self
            .zero
            .plus_product(latents.abs() * 2.0 - 1.0, self.half_width);
        let likely = middle
            - self.half_width * self.half_width / self.half_width.plus_product(deviation, 2.0);
        let signed = |size: Lanes| {
            size.zip(
                latents,
                #[inline(always)]
                |size, latent| {
                    if latent == 0.0 {
                        0.0
                    } else {
                        size.copysign(latent)
                    }
                },
            )
        };
        (signed(middle), signed(likely))
    }
}

pub struct LatentModels {
    /// Per class: whether the magnitude is more than 0, more than 1, and so on.
    more: Vec<[BitModel; UNARY_LIMIT]>,
    overflow: NumberModel,
}

impl Default for LatentModels {
    /// Models start from a logistic distribution, so that short windows need not pay to learn them.
    fn default() -> Self {
        let class = |class: usize| {
            let deviation = exp2((class as f32 - UNIT_CLASS as f32) / PER_OCTAVE as f32);
            let (first, width) = if class < FIRST_SHIFTED {
                (1.0, 2.0)
            } else {
                (3.0, 4.0)
            };
            let beyond =
                |bins: usize| 2.0 / (1.0 + exp2(2.0 * (first + width * bins as f32) / deviation));
            std::array::from_fn(|bins| match bins {
                0 => BitModel::expecting(
                    beyond(0).max(deviation * deviation * 0.125 * beyond(0).sqrt().sqrt().sqrt()),
                    48,
                ),
                _ => BitModel::expecting(
                    (beyond(bins) / beyond(bins - 1)).clamp(0.03 * bins as f32, 0.9),
                    12,
                ),
            })
        };
        Self {
            more: (0..FIRST_SHIFTED + PER_OCTAVE).map(class).collect(),
            overflow: NumberModel::default(),
        }
    }
}

impl LatentModels {
    /// Codes the first `count` of `latents`, whose errors are expected to be about `deviation`.
    #[inline(always)]
    pub fn code<C: Coder>(
        &mut self,
        coder: &mut C,
        count: usize,
        bins: Bins,
        deviation: Lanes,
        latents: Lanes,
    ) -> Lanes {
        let classes = Lanes::from(UNIT_CLASS as f32)
            .plus_product((deviation / bins.zero).map(rough_log2), PER_OCTAVE as f32)
            .at_least(0.0)
            .at_most(160.0);
        let mut coded = Lanes::ZERO;
        for lane in 0..count.min(LANES) {
            let mut class = nearest_integer(classes[lane]) as usize;
            let mut shift = 0;
            if class >= FIRST_SHIFTED {
                shift = (class - FIRST_SHIFTED) / PER_OCTAVE + 1;
                class -= (shift - 1) * PER_OCTAVE;
            }
            let magnitude = if C::ENCODES {
                u64::from(latents[lane].abs() as u32)
            } else {
                0
            };
            let (models, wanted) = (&mut self.more[class], magnitude >> shift);
            let mut high = 0;
            while high < UNARY_LIMIT as u64 && coder.bit(&mut models[high as usize], wanted > high)
            {
                high += 1;
            }
            if high == 0 && shift == 0 {
                continue;
            }
            if high == UNARY_LIMIT as u64 {
                high += coder
                    .number(&mut self.overflow, wanted.wrapping_sub(high))
                    .min(LARGEST_LATENT);
            }
            let magnitude =
                (high << shift | coder.even_bits(shift as u32, magnitude)).min(LARGEST_LATENT);
            if magnitude > 0 {
                let sign = coder.even_bits(1, u64::from(latents[lane] < 0.0)) as u32;
                coded[lane] = f32::from_bits((magnitude as i32 as f32).to_bits() | sign << 31);
            }
        }
        coded
    }
}
