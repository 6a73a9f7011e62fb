//! Quantises the error of a forecast, and range codes the resulting latent.
//!
//! The constants are frozen. See "Latents" in `spec/field.md`, and for the bins "At the start of a
//! visit" and "For each component".

use crate::codec::range_coder::{BitModel, Coder, NumberModel};
use crate::numeric::elementary::{exp2, nearest_integer, rough_log2};
use crate::numeric::{LANES, Lanes};

/// Classes of expected error per octave.
const PER_OCTAVE: usize = 5;
/// The class of an expected error as large as the zero bin.
const UNIT_CLASS: usize = 30;
/// From this class on, a magnitude's low bits are left unmodelled, one more per octave.
pub const FIRST_SHIFTED: usize = UNIT_CLASS + 3 * PER_OCTAVE;
/// Those classes all share the models of one more octave.
const MODELLED_CLASSES: usize = FIRST_SHIFTED + PER_OCTAVE;
const LARGEST_CLASS: f32 = 160.0;
/// Magnitudes are coded in unary up to this, and the rest as a number.
const UNARY_LIMIT: usize = 16;
const LARGEST_LATENT: u64 = 1 << 26;
/// How much wider than the others the zero bin is, where the bound leaves room.
const ZERO_BIN_GAIN: f32 = 1.6;

/// How many bits of evidence the starting odds are worth: those of a magnitude above zero, and those
/// of each further bin.
const FIRST_EVIDENCE: u32 = 48;
const LATER_EVIDENCE: u32 = 12;
/// Real errors have heavier tails than the logistic, so its odds have floors.
const FIRST_FLOOR_GAIN: f32 = 0.125;
const LATER_FLOOR_PER_BIN: f32 = 0.03;
const LATER_CEILING: f32 = 0.9;

/// Latent 0 stands for errors up to `zero`. Each further one covers twice `half_width` more.
#[derive(Clone, Copy)]
pub struct Bins {
    pub zero: Lanes,
    pub half_width: Lanes,
}

/// The error that a latent stands for.
pub struct Restored {
    /// The middle of its bin, which is within the bound wherever the value lies.
    pub middle: Lanes,
    /// A point nearer zero where the value most likely lies, which is better to predict from.
    pub likely: Lanes,
}

impl Bins {
    #[inline(always)]
    pub fn new(half_width: Lanes) -> Self {
        Self {
            zero: (half_width * ZERO_BIN_GAIN).at_most(1.0),
            half_width,
        }
    }

    /// Which models suit errors that are expected to be about `deviation`.
    #[inline(always)]
    pub fn classes(self, deviation: Lanes) -> [u32; LANES] {
        let octaves = (deviation / self.zero).map(rough_log2);
        let exact = Lanes::from(UNIT_CLASS as f32)
            .plus_product(octaves, PER_OCTAVE as f32)
            .at_least(0.0)
            .at_most(LARGEST_CLASS);
        let mut classes = [0; LANES];
        for (class, exact) in classes.iter_mut().zip(exact.0) {
            *class = nearest_integer(exact) as u32;
        }
        classes
    }

    /// The latent for each `error`; zero for NaN.
    #[inline(always)]
    pub fn quantise(self, error: Lanes) -> Lanes {
        let bins_beyond_zero = (error.abs() - self.zero) / (self.half_width * 2.0);
        let magnitude = bins_beyond_zero
            .map(f32::ceil)
            .at_least(0.0)
            .at_most(LARGEST_LATENT as f32);
        magnitude.zip(error, f32::copysign)
    }

    #[inline(always)]
    pub fn restore(self, latents: Lanes, deviation: Lanes) -> Restored {
        let half_widths = latents.abs() * 2.0 - 1.0;
        let middle = self.zero.plus_product(half_widths, self.half_width);
        let pull = self.half_width * self.half_width / self.half_width.plus_product(deviation, 2.0);
        Restored {
            middle: with_sign_of(latents, middle),
            likely: with_sign_of(latents, middle - pull),
        }
    }
}

/// Zero where the latent is.
#[inline(always)]
fn with_sign_of(latents: Lanes, size: Lanes) -> Lanes {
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
}

pub struct LatentModels {
    /// Per class: whether the magnitude is more than 0, more than 1, and so on.
    more: [[BitModel; UNARY_LIMIT]; MODELLED_CLASSES],
    overflow: NumberModel,
}

impl Default for LatentModels {
    fn default() -> Self {
        Self {
            more: std::array::from_fn(starting_models),
            overflow: NumberModel::default(),
        }
    }
}

pub fn deviation_of(class: usize) -> f32 {
    exp2((class as f32 - UNIT_CLASS as f32) / PER_OCTAVE as f32)
}

/// Models start from a logistic distribution, so that short windows need not pay to learn them.
fn starting_models(class: usize) -> [BitModel; UNARY_LIMIT] {
    let deviation = deviation_of(class);
    // With a low bit unmodelled, each bin here is two of the quantiser's.
    let is_shifted = class >= FIRST_SHIFTED;
    let first_edge = if is_shifted { 3.0 } else { 1.0 };
    let width = if is_shifted { 4.0 } else { 2.0 };
    let beyond = |bins: usize| {
        let edge = first_edge + width * bins as f32;
        2.0 / (1.0 + exp2(2.0 * edge / deviation))
    };
    std::array::from_fn(|bins| {
        if bins == 0 {
            let eighth_root = beyond(0).sqrt().sqrt().sqrt();
            let floor = deviation * deviation * FIRST_FLOOR_GAIN * eighth_root;
            BitModel::expecting(beyond(0).max(floor), FIRST_EVIDENCE)
        } else {
            let chance = beyond(bins) / beyond(bins - 1);
            let floor = LATER_FLOOR_PER_BIN * bins as f32;
            BitModel::expecting(chance.clamp(floor, LATER_CEILING), LATER_EVIDENCE)
        }
    })
}

/// A magnitude above zero, with the sign of `wanted`.
#[inline(always)]
pub fn code_sign(coder: &mut impl Coder, magnitude: u64, wanted: f32) -> f32 {
    let sign = coder.even_bits(1, u64::from(wanted < 0.0)) as u32;
    let unsigned = magnitude as i32 as f32;
    f32::from_bits(unsigned.to_bits() | sign << 31)
}

impl LatentModels {
    /// Codes one of `latents` for each of the `classes`.
    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, classes: &[u32], latents: Lanes) -> Lanes {
        let mut coded = Lanes::ZERO;
        coder.in_registers(
            #[inline(always)]
            |coder| {
                for ((coded, &class), &latent) in coded.0.iter_mut().zip(classes).zip(&latents.0) {
                    let magnitude = self.code_magnitude(coder, class, 0, latent);
                    if magnitude > 0 {
                        *coded = code_sign(coder, magnitude, latent);
                    }
                }
            },
        );
        coded
    }

    /// The magnitude of `latent`, which is known to be at least `least`. Only a class that has no
    /// unmodelled bits may know more than zero.
    #[inline(always)]
    pub fn code_magnitude<C: Coder>(
        &mut self,
        coder: &mut C,
        class: u32,
        least: u64,
        latent: f32,
    ) -> u64 {
        let magnitude = if C::ENCODES {
            u64::from(latent.abs() as u32)
        } else {
            0
        };
        let mut class = class as usize;
        let mut shift = 0;
        if class >= FIRST_SHIFTED {
            std::hint::cold_path();
            shift = (class - FIRST_SHIFTED) / PER_OCTAVE + 1;
            class -= (shift - 1) * PER_OCTAVE;
        }
        let models = &mut self.more[class];
        let wanted = magnitude >> shift;
        let mut high = least;
        while high < UNARY_LIMIT as u64 && coder.gate(&mut models[high as usize], wanted > high) {
            high += 1;
        }
        // By far the commonest case.
        if high == 0 && shift == 0 {
            return 0;
        }
        if high == UNARY_LIMIT as u64 {
            let excess = coder.number(&mut self.overflow, wanted.wrapping_sub(high));
            high += excess.min(LARGEST_LATENT);
        }
        let low = coder.even_bits(shift as u32, magnitude);
        (high << shift | low).min(LARGEST_LATENT)
    }
}
