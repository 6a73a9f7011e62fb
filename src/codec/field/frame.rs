//! One step's bound and extremes, and the scale in which its bound is 1.

use crate::codec::{Extent, Tolerance};
use crate::numeric::elementary::{at_least, at_most, exp2_f64};
use crate::series::Scalar;

/// The rounding of the walk's single-precision sums, relative to the largest value in them.
const WALK_ROUNDING: f64 = 1.0 / (1 << 22) as f64;
/// How many octaves from 1 a logarithm may lie before its rounding costs exceptions.
const OCTAVES: f64 = 32.0;
/// No scaled value or prediction is larger than this.
pub const SCALED_LIMIT: f32 = (1 << 23) as f32;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Never looser than was asked for.
    pub tolerance: Tolerance,
    /// No error at this step is larger.
    pub worst: f64,
    /// Per component: the range that decoded values are clamped to, within the original's.
    pub extremes: Vec<[f64; 2]>,
}

/// `x` with only its leading `bits` mantissa bits, so that it is cheap to store.
fn truncated(x: f64, bits: u32) -> f64 {
    f64::from_bits(x.to_bits() & !((1 << (52 - bits)) - 1))
}

/// The number from `from` to `towards` that has the fewest mantissa bits.
fn roundest(from: f64, towards: f64) -> f64 {
    let (near, far) = if from.abs() < towards.abs() {
        (from, towards)
    } else {
        (towards, from)
    };
    if near == 0.0 || (near < 0.0) != (far < 0.0) {
        return 0.0;
    }
    (0..=52)
        .map(|bits| truncated(far, bits))
        .find(|x| x.abs() >= near.abs())
        .unwrap_or(far)
}

impl Frame {
    /// None where the step must be stored exactly: it is constant, or its bound is lost in rounding.
    pub fn new(tolerance: Tolerance, extent: &Extent, scalar: Scalar) -> Option<Self> {
        let tolerance = match tolerance {
            Tolerance::Absolute(bound) if bound.is_infinite() => tolerance,
            // A bound far beyond the range gains nothing more, and could overflow.
            Tolerance::Absolute(bound) if scalar.is_float() => {
                Tolerance::Absolute(truncated(bound.min(extent.half_range() * 4.0), 10))
            }
            Tolerance::Absolute(bound) => Tolerance::Absolute(bound.floor()),
            Tolerance::Relative(share) => Tolerance::Relative(truncated(share, 10)),
        };
        // Ends may move inward, and so stay values of the type, by a small part of the bound.
        let slack = |x: f64| {
            if scalar.is_float() {
                (tolerance.around(x) / 4.0).min(extent.half_range() / 256.0)
            } else {
                0.0
            }
        };
        let inward = |&[low, high]: &[f64; 2]| {
            let representable = |x: f64, original: f64| {
                if scalar == Scalar::Float32 && f64::from(x as f32) != x {
                    original
                } else {
                    x
                }
            };
            let low = representable(roundest(low, (low + slack(low)).min(high)), low);
            [
                low,
                representable(roundest(high, (high - slack(high)).max(low)), high),
            ]
        };
        let frame = Self {
            tolerance,
            worst: 0.0,
            extremes: extent.components.iter().map(inward).collect(),
        };
        let (Tolerance::Absolute(bound) | Tolerance::Relative(bound)) = tolerance;
        let is_usable = match tolerance {
            Tolerance::Relative(_) if !scalar.is_float() => false,
            _ if bound.is_infinite() => frame.largest() < 1e290,
            _ => {
                bound > 1e-290
                    && frame.largest() < 1e290
                    && Scale::new(&frame, scalar, true).unit >= bound / 2.0
            }
        };
        (is_usable && extent.half_range() > 0.0).then_some(frame)
    }

    pub fn largest(&self) -> f64 {
        self.extremes
            .as_flattened()
            .iter()
            .fold(0.0, |largest, end| end.abs().max(largest))
    }

    /// Per component: the range beyond which a value is an outlier, and is stored exactly. The
    /// extremes may have moved inward a little, but any outlier is far outside them.
    pub fn fences(&self) -> Vec<[f64; 2]> {
        let widest = self
            .extremes
            .iter()
            .map(|[low, high]| high - low)
            .fold(0.0, f64::max);
        self.extremes
            .iter()
            .map(|[low, high]| [low - widest, high + widest])
            .collect()
    }

    pub fn spans_zero(&self) -> bool {
        self.extremes
            .iter()
            .all(|&[low, high]| low <= 0.0 && 0.0 <= high)
    }

    /// Whether there is still room under the bound when no offset is subtracted.
    pub fn can_stay_uncentred(&self, scalar: Scalar) -> bool {
        Scale::new(self, scalar, false).unit >= 0.75 * Scale::new(self, scalar, true).unit
    }

    pub fn is_relative(&self) -> bool {
        matches!(self.tolerance, Tolerance::Relative(_))
    }

    /// Records `worst`, rounded up but never past the bound.
    pub fn set_worst(&mut self, worst: f64) {
        let coarse = truncated(worst, 6);
        let rounded = if coarse < worst {
            f64::from_bits(coarse.to_bits() + (1 << 46))
        } else {
            coarse
        };
        self.worst = if let Tolerance::Absolute(bound) = self.tolerance {
            rounded.min(bound)
        } else {
            rounded
        };
    }
}

/// Maps a step's values to the walk's, in which an error of 1 is still within the bound.
#[derive(Clone, Debug)]
pub struct Scale {
    pub unit: f64,
    /// Decoded values are multiples of this power of two, so that the files we write deflate well.
    grid: f64,
    is_logarithmic: bool,
    /// Per component: offset, lowest and highest value.
    components: Vec<[f64; 3]>,
    fences: Vec<[f64; 2]>,
}

impl Scale {
    /// `centred` subtracts the middle of each component's range, which zero anchors forbid.
    pub fn new(frame: &Frame, scalar: Scalar, centred: bool) -> Self {
        let is_logarithmic = frame.is_relative();
        let components: Vec<_> = frame
            .extremes
            .iter()
            .map(|&[low, high]| {
                [
                    if centred && !is_logarithmic {
                        low * 0.5 + high * 0.5
                    } else {
                        0.0
                    },
                    low,
                    high,
                ]
            })
            .collect();
        let reach = components
            .iter()
            .fold(0.0, |reach: f64, [offset, low, high]| {
                reach.max(high - offset).max(offset - low)
            });
        // One rounding to single precision, or the few that double precision sees.
        let (cast, underflow) = if scalar == Scalar::Float32 {
            (1.0 / (1 << 24) as f64, f64::from(f32::from_bits(1)))
        } else {
            (f64::EPSILON * 2.0, 0.0)
        };
        let (unit, grid) = match frame.tolerance {
            // 2r / (2 + r) is just under ln(1 + r).
            Tolerance::Relative(r) => (
                (r + r) / (2.0 + r) * std::f64::consts::LOG2_E
                    - OCTAVES * WALK_ROUNDING
                    - 2.0 * cast,
                0.0,
            ),
            Tolerance::Absolute(bound) if bound.is_infinite() => {
                (1.0, if scalar.is_float() { 0.0 } else { 1.0 })
            }
            Tolerance::Absolute(bound) if !scalar.is_float() => (bound + 0.484375, 1.0),
            Tolerance::Absolute(bound) => {
                let grid = truncated(bound / 256.0, 0);
                (
                    bound - grid * 0.5 - reach * WALK_ROUNDING - frame.largest() * cast - underflow,
                    grid,
                )
            }
        };
        Self {
            unit,
            grid,
            is_logarithmic,
            components,
            fences: frame.fences(),
        }
    }

    #[inline(always)]
    pub fn scaled(&self, value: f64, component: usize) -> f32 {
        ((value - self.components[component][0]) / self.unit) as f32
    }

    /// For the encoder only. NaN where the walk has nothing to aim at.
    #[inline(always)]
    pub fn target(&self, value: f64, component: usize) -> f32 {
        let scaled = self.scaled(
            if self.is_logarithmic {
                value.abs().log2()
            } else {
                value
            },
            component,
        );
        if scaled.abs() <= SCALED_LIMIT && !self.is_outlier(value, component) {
            scaled
        } else {
            f32::NAN
        }
    }

    /// For the encoder only.
    #[inline(always)]
    pub fn is_outlier(&self, value: f64, component: usize) -> bool {
        let [low, high] = self.fences[component];
        value < low || value > high
    }

    /// What a prediction of `component` is clamped to.
    pub fn limits(&self, component: usize) -> [f32; 2] {
        let [_, low, high] = self.components[component];
        let scaled = |end: f64| {
            at_most(
                at_least(self.scaled(end, component), -SCALED_LIMIT),
                SCALED_LIMIT,
            )
        };
        if self.is_logarithmic {
            [-SCALED_LIMIT, SCALED_LIMIT]
        } else {
            [scaled(low), scaled(high)]
        }
    }

    #[inline(always)]
    pub fn clamp(&self, value: f64, component: usize) -> f64 {
        let [_, low, high] = self.components[component];
        let value = if value > low { value } else { low };
        if value < high { value } else { high }
    }

    /// Snaps `value` to the grid and clamps it.
    #[inline(always)]
    pub fn settle(&self, value: f64, component: usize) -> f64 {
        self.clamp(
            if self.grid > 0.0 {
                (value * (1.0 / self.grid)).round_ties_even() * self.grid
            } else {
                value
            },
            component,
        )
    }

    /// The values that the walk's `scaled` stand for. Only logarithms need their `sign`.
    #[inline(always)]
    pub fn restore(
        &self,
        scaled: &[f32],
        component: usize,
        sign: impl Fn(usize) -> f64,
        values: &mut [f64],
    ) {
        let offset = self.components[component][0];
        if self.is_logarithmic {
            for (index, (value, &scaled)) in values.iter_mut().zip(scaled).enumerate() {
                *value = if sign(index) == 0.0 {
                    0.0
                } else {
                    self.clamp(
                        exp2_f64(f64::from(scaled) * self.unit) * sign(index),
                        component,
                    )
                };
            }
            return;
        }
        for (value, &scaled) in values.iter_mut().zip(scaled) {
            *value = self.settle(f64::from(scaled) * self.unit + offset, component);
        }
    }
}
