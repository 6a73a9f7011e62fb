//! Finds the part of a history that alternates from step to step, which is mostly noise.
//!
//! The constants are frozen. See "A window's schedule" and "At the end of a node" in
//! `spec/field.md`.

use super::frame::SCALED_LIMIT;
use crate::numeric::Lanes;

/// The fourth difference has the weights 1, −4, 6, −4, 1, whose magnitudes sum to 16.
const INNER_WEIGHT: f32 = -4.0;
const CENTRE_WEIGHT: f32 = 6.0;
const NORMALISER: f32 = 1.0 / 16.0;

/// The fourth difference in time, scaled to leave a zigzag as it is. Zero near the ends.
#[inline(always)]
pub fn zigzag(history: &[Lanes], out: &mut [Lanes]) {
    out.fill(Lanes::ZERO);
    for (five, out) in history.windows(5).zip(out.iter_mut().skip(2)) {
        let difference = (five[0] + five[4])
            .plus_product(five[1] + five[3], INNER_WEIGHT)
            .plus_product(five[2], CENTRE_WEIGHT);
        *out = difference * NORMALISER;
    }
}

/// Takes out zigzags small enough to be quantisation noise, which is about `blur` at each step.
/// `ripple` is scratch space.
#[inline(always)]
pub fn smooth(history: &mut [Lanes], blur: &[Lanes], ripple: &mut [Lanes]) {
    zigzag(history, ripple);
    for ((value, &blur), &ripple) in history.iter_mut().zip(blur).zip(&*ripple) {
        let variance = blur * blur;
        let noise = ripple * variance / variance.plus_product(ripple, ripple);
        *value = (*value - noise).within(SCALED_LIMIT);
    }
}
