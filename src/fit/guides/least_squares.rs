//! Fits the gains of one or two columns, whatever a minority of the rows says.

const ROUNDS: usize = 8;
/// Values are in units of their bound, and most may be all but zero.
const HARMLESS_MISS: f64 = 0.05;

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    if values.is_empty() {
        return 0.0;
    }
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// What the `columns` leave of the `target`, at these `gains`.
pub fn misses(target: &[f64], columns: &[&[f64]], gains: &[f64]) -> Vec<f64> {
    let mut misses = target.to_vec();
    for (column, gain) in columns.iter().zip(gains) {
        for (miss, value) in misses.iter_mut().zip(*column) {
            *miss -= gain * value;
        }
    }
    misses
}

fn weighted_gains(target: &[f64], columns: &[&[f64]], weights: &[f64]) -> Vec<f64> {
    let product = |a: &[f64], b: &[f64]| {
        let rows = a.iter().zip(b).zip(weights);
        rows.map(|((a, b), weight)| a * b * weight).sum::<f64>()
    };
    let [a, b] = *columns else {
        return vec![product(columns[0], target) / product(columns[0], columns[0])];
    };
    let [aa, ab, bb] = [product(a, a), product(a, b), product(b, b)];
    let [on_a, on_b] = [product(a, target), product(b, target)];
    let determinant = aa * bb - ab * ab;
    vec![
        (bb * on_a - ab * on_b) / determinant,
        (aa * on_b - ab * on_a) / determinant,
    ]
}

/// By least squares, weighted again and again after Cauchy. None if the columns do not settle them.
pub fn gains(target: &[f64], columns: &[&[f64]]) -> Option<Vec<f64>> {
    let mut gains = vec![0.0; columns.len()];
    for _ in 0..ROUNDS {
        let misses = misses(target, columns, &gains);
        let usual = median(misses.iter().map(|miss| miss.abs())).max(HARMLESS_MISS);
        let weights = Vec::from_iter(
            misses
                .iter()
                .map(|miss| 1.0 / (1.0 + (miss / usual).powi(2))),
        );
        gains = weighted_gains(target, columns, &weights);
    }
    let is_usable = |&gain: &f64| (gain as f32).is_normal();
    gains.iter().all(is_usable).then_some(gains)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fifth_of_the_rows_may_be_far_off() {
        let a = Vec::from_iter((0..100).map(|row| f64::from(row).sin() * 100.0));
        let b = Vec::from_iter((0..100).map(|row| f64::from(row * row).cos()));
        let mut target = misses(&[0.0; 100], &[&a, &b], &[-2.0, 0.04]);
        target
            .iter_mut()
            .step_by(5)
            .for_each(|value| *value += 500.0);
        let found = gains(&target, &[&a, &b]).unwrap();
        assert!((found[0] - 2.0).abs() < 1e-5 && (found[1] + 0.04).abs() < 1e-5);
        assert_eq!(gains(&target, &[&a, &[0.0; 100]]), None);
    }
}
