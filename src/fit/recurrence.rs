//! Fits the weights with which each array follows from those before it.
//!
//! A mesh mostly moves in a few modes, so one set of weights predicts all its points nearly to
//! their rounding.

use crate::codec::exact::MOST_RECURRENCE_WEIGHTS;
use crate::series::Array;

/// The weights are fitted to about this many values.
const SAMPLED_VALUES: usize = 2000;
/// A column with less than this share of its length left adds only noise.
const LEAST_NEW_SHARE: f64 = 1e-13;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn subtract(from: &mut [f64], factor: f64, other: &[f64]) {
    for (value, other) in from.iter_mut().zip(other) {
        *value -= factor * other;
    }
}

/// By Gram and Schmidt, since the columns are nearly alike.
fn least_squares(mut target: Vec<f64>, columns: Vec<Vec<f64>>) -> Vec<f64> {
    let count = columns.len();
    let mut weights = vec![0.0; count];
    // Orthogonal columns, each with its square and the weights that make it of the given ones.
    let mut basis: Vec<(Vec<f64>, f64, Vec<f64>)> = Vec::new();
    for (index, mut column) in columns.into_iter().enumerate() {
        let whole = dot(&column, &column);
        let mut recipe = vec![0.0; count];
        recipe[index] = 1.0;
        for (earlier, square, earlier_recipe) in &basis {
            let share = dot(&column, earlier) / square;
            subtract(&mut column, share, earlier);
            subtract(&mut recipe, share, earlier_recipe);
        }
        let square = dot(&column, &column);
        if square.is_normal() && square > whole * LEAST_NEW_SHARE.powi(2) {
            let share = dot(&target, &column) / square;
            subtract(&mut target, share, &column);
            subtract(&mut weights, -share, &recipe);
            basis.push((column, square, recipe));
        }
    }
    weights
}

/// For each of `arrays`, which are equally long: how much of each earlier one's difference from the
/// latest to add to that, going back.
pub fn weights(arrays: &[&Array]) -> Vec<Vec<f64>> {
    let length = arrays[0].len();
    // An odd stride that is no multiple of three meets every component of a point.
    let stride = length / SAMPLED_VALUES / 6 * 6 + 1;
    let sample = |array: &&Array| {
        let values = (0..length).step_by(stride).map(|at| array.value(at));
        Vec::from_iter(values.map(|value| if value.is_finite() { value } else { 0.0 }))
    };
    let samples: Vec<_> = arrays.iter().map(sample).collect();
    let fit = |step: usize| {
        let Some((latest, earlier)) = samples[..step].split_last() else {
            return Vec::new();
        };
        let from_latest = |values: &Vec<f64>| {
            let mut difference = values.clone();
            subtract(&mut difference, 1.0, latest);
            difference
        };
        let columns = earlier
            .iter()
            .rev()
            .take(MOST_RECURRENCE_WEIGHTS)
            .map(from_latest);
        least_squares(from_latest(&samples[step]), columns.collect())
    };
    (0..arrays.len()).map(fit).collect()
}
