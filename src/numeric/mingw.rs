//! Takes the place of MinGW's `fmaf`, which rounds more than once and so decodes to other bits.
//!
//! `f32::mul_add` calls that function wherever it is not compiled for a processor with FMA.

/// `a × b + c`, rounded once.
#[cfg_attr(all(windows, target_env = "gnu"), unsafe(no_mangle))]
#[allow(
    unsafe_code,
    reason = "the linker must find this under the C library's name"
)]
extern "C" fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    // Exact, since it has at most 48 bits.
    let product = f64::from(a) * f64::from(b);
    sum_rounded_to_odd(product, f64::from(c)) as f32
}

/// An inexact sum gets an odd last bit, so that rounding it again cannot take it for a tie.
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    // Knuth's two-sum.
    let sum = a + b;
    let b_part = sum - a;
    let a_part = sum - b_part;
    let error = (a - a_part) + (b - b_part);

    let is_odd = sum.to_bits() & 1 == 1;
    if is_odd || error == 0.0 || !sum.is_finite() {
        sum
    } else if error > 0.0 {
        sum.next_up()
    } else {
        sum.next_down()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_library_even_beside_a_tie() {
        let step = f32::EPSILON;
        let least = f32::from_bits(1);
        let half_step = step / 2.0;
        let sizes = [
            0.0,
            least,
            f32::MIN_POSITIVE - least,
            // Their product is just under half of `least`.
            (1.0 + step) / (1u128 << 75) as f32,
            (1.0 - step) / (1u128 << 75) as f32,
            half_step * (1.0 - step),
            0.1,
            1.0,
            1.0 + step,
            1.5,
            f32::MAX,
            f32::INFINITY,
        ];
        let values = sizes.map(|size| [size, -size]).concat();
        for (&a, &b, &c) in itertools::iproduct!(&values, &values, &values) {
            let (found, expected) = (fmaf(a, b, c), a.mul_add(b, c));
            let are_both_nan = found.is_nan() && expected.is_nan();
            assert!(
                are_both_nan || found.to_bits() == expected.to_bits(),
                "{a:e} × {b:e} + {c:e}"
            );
        }
    }
}
