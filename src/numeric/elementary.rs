//! Our own `sin`, `exp` and `log`: the standard library's differ between platforms.
//!
//! The series and the limits are frozen. See "Elementary functions" in `spec/arithmetic.md`.

use std::f32::consts::{FRAC_1_PI, LN_2, LOG2_E, PI};

/// Adding and then subtracting this rounds to a whole number, which the sum's low bits also hold.
const ROUNDER: f32 = 12_582_912.0;
const ONE_BITS: i32 = 127 << 23;
const MANTISSA_STEPS: f32 = (1 << 23) as f32;

/// Under 2²², so that [`nearest_integer`] holds.
const MOST_HALF_TURNS: f32 = 4e6;
/// So that the product of two results of [`exp2`] stays normal.
const LARGEST_EXPONENT: f32 = 60.0;
const LARGEST_EXPONENT_F64: f64 = 1000.0;
/// sin(πx) / x as a polynomial in x², and 2ˣ as one in x, both for |x| ≤ ½.
const SINE_SERIES: [f32; 6] = [
    -0.007_370_431,
    0.082_145_885,
    -0.599_264_5,
    2.550_164,
    -5.167_712_7,
    PI,
];
const EXP2_SERIES: [f32; 7] = [
    0.000_154_035_3,
    0.001_333_355_8,
    0.009_618_129,
    0.055_504_11,
    0.240_226_5,
    LN_2,
    1.0,
];
/// artanh(x) / x as a polynomial in x², for x ≤ ⅓.
const ARTANH_SERIES: [f32; 5] = [1.0 / 9.0, 1.0 / 7.0, 1.0 / 5.0, 1.0 / 3.0, 1.0];
/// The last power in the Taylor series of [`exp2_f64`].
const TERMS_F64: i32 = 12;

#[inline(always)]
pub fn at_least(x: f32, floor: f32) -> f32 {
    if x > floor { x } else { floor }
}

#[inline(always)]
pub fn at_most(x: f32, ceiling: f32) -> f32 {
    if x < ceiling { x } else { ceiling }
}

/// The nearest whole number to `x`, ties to even, for |x| < 2²².
#[inline(always)]
pub fn nearest_integer(x: f32) -> i32 {
    ((x + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32)
}

/// Horner's rule, highest power first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// sin(π × `half_turns`), to 2 × 10⁻⁷.
#[inline(always)]
fn sin_pi(half_turns: f32) -> f32 {
    let half_turns = at_most(at_least(half_turns, -MOST_HALF_TURNS), MOST_HALF_TURNS);
    let whole = nearest_integer(half_turns);
    let x = half_turns - whole as f32;
    let sine = x * polynomial(x * x, SINE_SERIES);
    let sign_if_odd = (whole as u32) << 31;
    f32::from_bits(sine.to_bits() ^ sign_if_odd)
}

#[inline(always)]
pub fn sin(x: f32) -> f32 {
    sin_pi(x * FRAC_1_PI)
}

#[inline(always)]
pub fn cos(x: f32) -> f32 {
    sin_pi(x.mul_add(FRAC_1_PI, 0.5))
}

/// 2ˣ, with `x` held to ±60.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let x = at_most(at_least(x, -LARGEST_EXPONENT), LARGEST_EXPONENT);
    let whole = nearest_integer(x);
    let power = f32::from_bits(((whole << 23) + ONE_BITS) as u32);
    polynomial(x - whole as f32, EXP2_SERIES) * power
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    sigmoid(x + x).mul_add(2.0, -1.0)
}

/// log₂ of a positive number, linear between powers of two. Networks need no better.
#[inline(always)]
pub fn rough_log2(x: f32) -> f32 {
    (x.to_bits() as i32).wrapping_sub(ONE_BITS) as f32 * (1.0 / MANTISSA_STEPS)
}

/// log₂ of a positive, normal number, to 2 × 10⁻⁶ beside its rounding.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let bits = (x.to_bits() as i32).wrapping_sub(ONE_BITS);
    let mantissa = f32::from_bits((bits & ((1 << 23) - 1) | ONE_BITS) as u32);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    (z * polynomial(z * z, ARTANH_SERIES)).mul_add(2.0 * LOG2_E, (bits >> 23) as f32)
}

/// 2ˣ in double precision, for `x` in ±1000.
#[inline(always)]
pub fn exp2_f64(x: f64) -> f64 {
    let x = x.clamp(-LARGEST_EXPONENT_F64, LARGEST_EXPONENT_F64);
    let whole = x.round_ties_even();
    let y = (x - whole) * std::f64::consts::LN_2;
    let series = (1..=TERMS_F64)
        .rev()
        .fold(1.0, |sum, k| 1.0 + sum * y * (1.0 / f64::from(k)));
    let power = f64::from_bits(((whole as i64 + 1023) as u64) << 52);
    series * power
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agree_with_the_standard_library() {
        for i in -4000..4000 {
            let x = i as f32 / 200.0;
            assert!((sin(x) - x.sin()).abs() < 3e-6, "sin {x}");
            assert!((cos(x) - x.cos()).abs() < 3e-6, "cos {x}");
            assert!((exp(x) / x.exp() - 1.0).abs() < 3e-6, "exp {x}");
            assert!((tanh(x) - x.tanh()).abs() < 1e-6, "tanh {x}");
            assert!((rough_log2(x.exp2()) - x).abs() < 0.09, "log2 {x}");
            assert!((log2(x.exp2()) - x).abs() < 4e-6, "log2 {x}");
            let x = f64::from(x) * 40.1;
            assert!((exp2_f64(x) / x.exp2() - 1.0).abs() < 1e-15, "exp2 {x}");
        }
    }
}
