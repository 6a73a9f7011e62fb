//! Interpolates between an input's steps.

use std::ops::Range;

use super::terms::Term;

/// The most steps that count on either side.
const REACH: usize = 3;

/// Places among an input's steps, each with its weight.
pub type Taps = Vec<(usize, f32)>;

impl Term {
    /// For some `arrays` of a run whose arrays are at the steps `own`, from an input with the step
    /// `numbers`.
    pub fn taps(&self, own: &[i64], arrays: Range<usize>, numbers: &[i64]) -> Vec<Taps> {
        let lag = |array: usize| *self.lags.get(array).or(self.lags.last()).unwrap_or(&0.0);
        let moments = arrays.map(|array| own[array] as f64 - lag(array));
        moments.map(|at| taps(numbers, at)).collect()
    }
}

/// Those that give the value `at` some moment by Lagrange's polynomial. The step `numbers` ascend.
pub fn taps(numbers: &[i64], at: f64) -> Taps {
    let moment = |place: usize| numbers[place] as f64;
    let before = numbers.partition_point(|&number| (number as f64) < at);
    let after = numbers.len() - before;
    if after > 0 && moment(before) == at {
        return vec![(before, 1.0)];
    }
    let places = match REACH.min(before).min(after) {
        0 => before.saturating_sub(REACH)..numbers.len().min(before + REACH),
        reach => before - reach..before + reach,
    };
    let weight = |place: usize| {
        let others = places.clone().filter(|&other| other != place);
        let factor = |other: usize| (at - moment(other)) / (moment(place) - moment(other));
        others.map(factor).product::<f64>() as f32
    };
    places.clone().map(|place| (place, weight(place))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parabola_is_met_between_and_beyond_uneven_steps() {
        let numbers = [0, 10, 20, 35, 40, 50, 70];
        let parabola = |at: f64| at * at - 3.0 * at;
        assert_eq!(taps(&numbers, 35.0), [(3, 1.0)]);
        for at in [-4.0, 12.5, 31.0, 44.0, 75.0] {
            let part =
                |(place, weight): (usize, f32)| parabola(numbers[place] as f64) * f64::from(weight);
            let value: f64 = taps(&numbers, at).into_iter().map(part).sum();
            assert!((value - parabola(at)).abs() < 1e-2, "{at}");
        }
    }
}
