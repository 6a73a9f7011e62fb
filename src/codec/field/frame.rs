//! One step's bound and extremes, and the scale in which its bound is 1 (`spec/field.md`).

use crate::codec::Tolerance;
use crate::numeric::elementary::{at_least, at_most, exp2_f64};
use crate::series::Scalar;

/// The rounding of the walk's single-precision sums, relative to the largest value in them.
const WALK_ROUNDING: f64 = 1.0 / (1 << 22) as f64;
/// One rounding to single precision.
const SINGLE_ROUNDING: f64 = 1.0 / (1 << 24) as f64;
/// How many octaves from 1 a logarithm may lie before its rounding costs exceptions.
const OCTAVES: f64 = 32.0;
/// An integer is still within its bound after an error of this much more: just under a half.
const INTEGER_SLACK: f64 = 0.484375;
/// Decoded values lie on a grid at least this much finer than the bound.
const GRID_STEPS: f64 = 256.0;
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

/// `x` with only its leading `bits` mantissa bits.
pub fn truncated(x: f64, bits: u32) -> f64 {
    f64::from_bits(x.to_bits() & !((1 << (52 - bits)) - 1))
}

impl Frame {
    pub fn largest(&self) -> f64 {
        let ends = self.extremes.as_flattened().iter();
        ends.fold(0.0, |largest, end| end.abs().max(largest))
    }

    pub fn is_relative(&self) -> bool {
        matches!(self.tolerance, Tolerance::Relative(_))
    }
}

#[derive(Clone, Copy, Debug)]
struct Span {
    offset: f64,
    low: f64,
    high: f64,
}

/// Maps a step's values to the walk's, in which an error of 1 is still within the bound.
#[derive(Clone, Debug)]
pub struct Scale {
    pub unit: f64,
    /// Decoded values are multiples of this power of two, so that the files we write deflate well.
    grid: f64,
    pub is_logarithmic: bool,
    components: Vec<Span>,
}

/// The unit and the grid of a scale whose values lie within `reach` of their offsets.
fn unit_and_grid(frame: &Frame, scalar: Scalar, reach: f64) -> (f64, f64) {
    // One rounding to single precision, or the few that double precision sees.
    let (cast, underflow) = match scalar {
        Scalar::Float32 => (SINGLE_ROUNDING, f64::from(f32::from_bits(1))),
        _ => (f64::EPSILON * 2.0, 0.0),
    };
    match frame.tolerance {
        Tolerance::Relative(r) => {
            // 2r / (2 + r) is just under ln(1 + r).
            let octaves = (r + r) / (2.0 + r) * std::f64::consts::LOG2_E;
            (octaves - OCTAVES * WALK_ROUNDING - 2.0 * cast, 0.0)
        }
        Tolerance::Absolute(bound) if bound.is_infinite() => {
            (1.0, if scalar.is_float() { 0.0 } else { 1.0 })
        }
        Tolerance::Absolute(bound) if !scalar.is_float() => (bound + INTEGER_SLACK, 1.0),
        Tolerance::Absolute(bound) => {
            let grid = truncated(bound / GRID_STEPS, 0);
            let unit =
                bound - grid * 0.5 - reach * WALK_ROUNDING - frame.largest() * cast - underflow;
            (unit, grid)
        }
    }
}

impl Scale {
    /// `centred` subtracts the middle of each component's range, which zero anchors forbid.
    pub fn new(frame: &Frame, scalar: Scalar, centred: bool) -> Self {
        let is_logarithmic = frame.is_relative();
        let span = |&[low, high]: &[f64; 2]| {
            let has_offset = centred && !is_logarithmic;
            let offset = if has_offset {
                low * 0.5 + high * 0.5
            } else {
                0.0
            };
            Span { offset, low, high }
        };
        let components: Vec<_> = frame.extremes.iter().map(span).collect();
        let reach = components.iter().fold(0.0, |reach: f64, span| {
            reach
                .max(span.high - span.offset)
                .max(span.offset - span.low)
        });
        let (unit, grid) = unit_and_grid(frame, scalar, reach);
        Self {
            unit,
            grid,
            is_logarithmic,
            components,
        }
    }

    #[inline(always)]
    pub fn scaled(&self, value: f64, component: usize) -> f32 {
        ((value - self.components[component].offset) / self.unit) as f32
    }

    pub(super) fn offset(&self, component: usize) -> f64 {
        self.components[component].offset
    }

    /// What a prediction of `component` is clamped to.
    pub fn limits(&self, component: usize) -> [f32; 2] {
        if self.is_logarithmic {
            return [-SCALED_LIMIT, SCALED_LIMIT];
        }
        let Span { low, high, .. } = self.components[component];
        [low, high].map(|end| {
            at_most(
                at_least(self.scaled(end, component), -SCALED_LIMIT),
                SCALED_LIMIT,
            )
        })
    }

    #[inline(always)]
    pub fn clamp(&self, value: f64, component: usize) -> f64 {
        let Span { low, high, .. } = self.components[component];
        let value = if value > low { value } else { low };
        if value < high { value } else { high }
    }

    /// Snaps `value` to the grid and clamps it.
    #[inline(always)]
    pub fn settle(&self, value: f64, component: usize) -> f64 {
        let snapped = if self.grid > 0.0 {
            (value * (1.0 / self.grid)).round_ties_even() * self.grid
        } else {
            value
        };
        self.clamp(snapped, component)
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
        if self.is_logarithmic {
            for (index, (value, &scaled)) in values.iter_mut().zip(scaled).enumerate() {
                let sign = sign(index);
                let magnitude = exp2_f64(f64::from(scaled) * self.unit);
                *value = if sign == 0.0 {
                    0.0
                } else {
                    self.clamp(magnitude * sign, component)
                };
            }
            return;
        }
        let offset = self.components[component].offset;
        for (value, &scaled) in values.iter_mut().zip(scaled) {
            *value = self.settle(f64::from(scaled) * self.unit + offset, component);
        }
    }
}
