//! Chooses each step's frame, in numbers that are cheap to store.

use crate::codec::Tolerance;
use crate::codec::field::{Frame, Scale, truncated};
use crate::fit::extent::Extent;
use crate::series::Scalar;

/// The mantissa bits that are kept of a bound, and of a worst error.
const BOUND_BITS: u32 = 10;
const WORST_BITS: u32 = 6;
/// Beyond these, the scale's arithmetic could overflow or underflow.
const LARGEST_VALUE: f64 = 1e290;
const SMALLEST_BOUND: f64 = 1e-290;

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
    let mut candidates = (0..=52).map(|bits| truncated(far, bits));
    candidates.find(|x| x.abs() >= near.abs()).unwrap_or(far)
}

fn rounded_down(tolerance: Tolerance, extent: &Extent, scalar: Scalar) -> Tolerance {
    match tolerance {
        Tolerance::Absolute(bound) if bound.is_infinite() => tolerance,
        Tolerance::Absolute(bound) if scalar.is_float() => {
            // A bound far beyond the range gains nothing more, and could overflow.
            let useful = bound.min(extent.half_range() * 4.0);
            Tolerance::Absolute(truncated(useful, BOUND_BITS))
        }
        Tolerance::Absolute(bound) => Tolerance::Absolute(bound.floor()),
        Tolerance::Relative(share) => Tolerance::Relative(truncated(share, BOUND_BITS)),
    }
}

/// Ends may move inward by a small part of the bound, as long as they stay values of the type.
fn rounded_inward(
    [low, high]: [f64; 2],
    tolerance: Tolerance,
    extent: &Extent,
    scalar: Scalar,
) -> [f64; 2] {
    let slack = |end: f64| {
        if scalar.is_float() {
            (tolerance.around(end) / 4.0).min(extent.half_range() / 256.0)
        } else {
            0.0
        }
    };
    let moved = |end: f64, towards: f64| {
        let round = roundest(end, towards);
        let is_lost = scalar == Scalar::Float32 && f64::from(round as f32) != round;
        if is_lost { end } else { round }
    };
    let low = moved(low, (low + slack(low)).min(high));
    let high = moved(high, (high - slack(high)).max(low));
    [low, high]
}

/// None where the step must be stored exactly: it is constant, or its bound is lost in rounding.
pub fn frame(tolerance: Tolerance, extent: &Extent, scalar: Scalar) -> Option<Frame> {
    let tolerance = rounded_down(tolerance, extent, scalar);
    let inward = |&ends: &[f64; 2]| rounded_inward(ends, tolerance, extent, scalar);
    let frame = Frame {
        tolerance,
        worst: 0.0,
        extremes: extent.components.iter().map(inward).collect(),
    };
    let (Tolerance::Absolute(bound) | Tolerance::Relative(bound)) = tolerance;
    let has_room = match tolerance {
        Tolerance::Relative(_) if !scalar.is_float() => false,
        _ if bound.is_infinite() => true,
        _ => bound > SMALLEST_BOUND && Scale::new(&frame, scalar, true).unit >= bound / 2.0,
    };
    (has_room && frame.largest() < LARGEST_VALUE && extent.half_range() > 0.0).then_some(frame)
}

/// Per component: the range beyond which a value is an outlier, and is stored exactly. The
/// extremes may have moved inward a little, but any outlier is far outside them.
pub fn fences(frame: &Frame) -> Vec<[f64; 2]> {
    let extremes = || frame.extremes.iter();
    let widest = extremes().map(|[low, high]| high - low).fold(0.0, f64::max);
    extremes()
        .map(|[low, high]| [low - widest, high + widest])
        .collect()
}

/// Whether nodes that are always zero can serve as neighbours at this step.
pub fn allows_anchors(frame: &Frame, scalar: Scalar) -> bool {
    // Zeros that are outliers say nothing about their neighbours.
    let spans_zero = frame
        .extremes
        .iter()
        .all(|&[low, high]| low <= 0.0 && 0.0 <= high);
    // Anchors forbid an offset, without which rounding takes more of the bound.
    let unit = |centred: bool| Scale::new(frame, scalar, centred).unit;
    !frame.is_relative() && spans_zero && unit(false) >= 0.75 * unit(true)
}

/// Records `worst`, rounded up but never past the bound.
pub fn set_worst(frame: &mut Frame, worst: f64) {
    let mut rounded = truncated(worst, WORST_BITS);
    if rounded < worst {
        rounded = f64::from_bits(rounded.to_bits() + (1 << (52 - WORST_BITS)));
    }
    frame.worst = match frame.tolerance {
        Tolerance::Absolute(bound) => rounded.min(bound),
        Tolerance::Relative(_) => rounded,
    };
}
