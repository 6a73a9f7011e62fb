//! Numbers that are known to within a worst case, and what follows from them.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

/// The original's is no farther from the `value` than the `slack`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inexact {
    pub value: f64,
    pub slack: f64,
}

impl Inexact {
    pub fn new(value: f64, slack: f64) -> Self {
        Self { value, slack }
    }

    /// A `value` whose original lies from `low` to `high`.
    pub fn between(low: f64, value: f64, high: f64) -> Self {
        Self::new(value, (high - value).max(value - low))
    }

    pub fn low(self) -> f64 {
        self.value - self.slack
    }

    pub fn high(self) -> f64 {
        self.value + self.slack
    }

    pub fn abs(self) -> Self {
        Self::new(self.value.abs(), self.slack)
    }

    pub fn at_least_zero(self) -> Self {
        Self::largest([self, Self::default()])
    }

    pub fn largest(numbers: impl IntoIterator<Item = Self>) -> Self {
        let [mut low, mut value, mut high] = [f64::NEG_INFINITY; 3];
        for number in numbers {
            low = low.max(number.low());
            value = value.max(number.value);
            high = high.max(number.high());
        }
        Self::between(low, value, high)
    }

    pub fn least(numbers: impl IntoIterator<Item = Self>) -> Self {
        -Self::largest(numbers.into_iter().map(Neg::neg))
    }

    /// The mean of `(value, weight)` pairs. A weight that is off moves it only as far as that
    /// value is from the mean.
    pub fn mean(pairs: impl Iterator<Item = (Self, Self)> + Clone) -> Self {
        let total: Self = pairs.clone().map(|(_, weight)| weight).sum();
        let weighted = pairs.clone().map(|(own, weight)| own.value * weight.value);
        let mean = weighted.sum::<f64>() / total.value;
        let error = |(own, weight): (Self, Self)| {
            own.slack * weight.high() + (own.value - mean).abs() * weight.slack
        };
        // Other weights round differently, even where all the values are equal.
        let rounding = if total.slack > 0.0 {
            1e-12 * mean.abs()
        } else {
            0.0
        };
        Self::new(mean, over(pairs.map(error).sum(), total.low()) + rounding)
    }
}

/// An error over the least that a divisor can be.
fn over(error: f64, least: f64) -> f64 {
    if least > 0.0 {
        error / least
    } else {
        f64::INFINITY
    }
}

impl Add for Inexact {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.value + other.value, self.slack + other.slack)
    }
}

impl AddAssign for Inexact {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Inexact {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.value, self.slack)
    }
}

impl Sub for Inexact {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul<f64> for Inexact {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::new(self.value * factor, self.slack * factor.abs())
    }
}

impl Div for Inexact {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        let ratio = self.value / divisor.value;
        let error = self.slack + ratio.abs() * divisor.slack;
        Self::new(ratio, over(error, divisor.abs().low()))
    }
}

impl Sum for Inexact {
    fn sum<I: Iterator<Item = Self>>(numbers: I) -> Self {
        numbers.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_corner_of_the_inputs_leaves_the_worst_case() {
        let inputs = [(3.0, 0.5), (-2.0, 0.25), (4.0, 1.0), (2.8, 0.75)];
        let formulas: [fn([Inexact; 4]) -> Inexact; 5] = [
            |[a, b, ..]| a / b,
            |[a, b, c, _]| (a - b * -2.0).abs() + c,
            |[a, b, _, d]| Inexact::largest([a, b, d]),
            |[a, _, c, d]| Inexact::least([a, c, d]).at_least_zero(),
            |[a, b, c, d]| Inexact::mean([(a, c), (b, d)].into_iter()),
        ];
        for formula in formulas {
            let stated = formula(inputs.map(|(value, slack)| Inexact::new(value, slack)));
            for corner in 0..16 {
                let exact = std::array::from_fn(|at| {
                    let sign = if corner >> at & 1 == 0 { 1.0 } else { -1.0 };
                    Inexact::new(inputs[at].0 + sign * inputs[at].1, 0.0)
                });
                assert!((formula(exact).value - stated.value).abs() <= stated.slack + 1e-12);
            }
        }
    }
}
