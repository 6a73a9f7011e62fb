//! Tells a field's own values from outliers, such as a fill value or the zeros inside a solid.
//!
//! The **body** of a step starts as the densest half of its distinct values, and takes in whatever
//! lies near until only wide gaps surround it. Counting distinct values lets a fill value be an
//! outlier even where most nodes hold it. If what is left is itself a field, the body may have been
//! only the round-off in a quiet region, so a second one is grown from there, and the wider wins.
//! Two that vary on like scales, such as the shear on a wall and on its caps, are one field.

/// An outlier lies beyond a gap of more than this many times the range of the body.
const GAP_RANGES: f64 = 5.0;
/// The values of a component that are looked at to find where its body starts.
const SAMPLE_VALUES: usize = 251;
/// A sample with fewer distinct values than this may have missed a small body.
const ENOUGH_DISTINCT: usize = 32;
/// Up to this many distinct values have no meaningful densest half.
const FEW_DISTINCT: usize = 4;

/// Outliers are a field of their own if they have more distinct values than both of these.
const STRAY_VALUES: usize = 16;
const STRAY_SHARE: f64 = 0.01;
/// Beyond this size, values that stand apart are taken for rubbish, however many they are.
const RUBBISH: f64 = 1e15;
/// Two bodies are one field if the narrower has this share of the wider's range, and both together
/// span no more than so many of the wider.
const LIKE_SHARE: f64 = 0.01;
const MOST_JOINT_RANGES: f64 = 200.0;

/// The lowest and the highest value.
pub type Ends = [f64; 2];

/// The ends of each component's body. `whole` has the ends of all its finite values.
pub fn body(values: &[f64], whole: &[Ends]) -> Vec<Ends> {
    let column = |component: usize| values.iter().skip(component).step_by(whole.len()).copied();
    let samples: Vec<_> = (0..whole.len())
        .map(|component| distinct_sample(values.get(component..).unwrap_or_default(), whole.len()))
        .collect();
    let seeds = samples.iter().map(|sample| densest_half(sample)).collect();
    // Most fields are settled by the sample, with no pass over their values.
    let sampled_body = grown(seeds, whole, |component| samples[component].iter().copied());
    let mut body = grown(sampled_body, whole, column);
    while body != whole {
        let rival_seeds =
            (0..whole.len()).map(|component| rival_seed(column(component), body[component]));
        let rival_seeds: Vec<_> = rival_seeds.collect();
        if rival_seeds == body {
            break;
        }
        let rival = grown(rival_seeds, whole, column);
        if let Some(both) = as_one_field(&body, &rival) {
            body = grown(both, whole, column);
        } else if widest(&rival) > widest(&body) {
            body = rival;
        } else {
            break;
        }
    }
    body
}

/// The ends of two bodies together, unless one is only noise beside the other, or they would swamp each other.
fn as_one_field(first: &[Ends], second: &[Ends]) -> Option<Vec<Ends>> {
    let join = |(a, b): (&Ends, &Ends)| [a[0].min(b[0]), a[1].max(b[1])];
    let both: Vec<_> = first.iter().zip(second).map(join).collect();
    let wider = widest(first).max(widest(second));
    let narrower = widest(first).min(widest(second));
    let are_alike = narrower >= LIKE_SHARE * wider && widest(&both) <= MOST_JOINT_RANGES * wider;
    (are_alike && both != first).then_some(both)
}

fn widest(body: &[Ends]) -> f64 {
    body.iter()
        .map(|[low, high]| high - low)
        .fold(0.0, f64::max)
}

/// Where the `values` outside `body` are densest, if they are a field of their own. Else `body`.
fn rival_seed(values: impl ExactSizeIterator<Item = f64>, body: Ends) -> Ends {
    let most_strays = STRAY_VALUES.max((STRAY_SHARE * values.len() as f64) as usize);
    let is_outside = |value: &f64| (*value < body[0] || *value > body[1]) && value.abs() < RUBBISH;
    let outside = sorted_distinct(values.filter(is_outside).collect());
    if outside.len() > most_strays {
        densest_half(&outside)
    } else {
        body
    }
}

/// The lowest and highest of the `values` that are within `window`.
pub fn ends_within(values: impl Iterator<Item = f64>, window: Ends) -> Option<Ends> {
    let mut ends = [f64::INFINITY, f64::NEG_INFINITY];
    // Few values widen the ends, so this test comes first and is nearly always foreseen.
    values.for_each(|value| {
        if (value < ends[0] || value > ends[1]) && window[0] <= value && value <= window[1] {
            ends[0] = if value < ends[0] { value } else { ends[0] };
            ends[1] = if value > ends[1] { value } else { ends[1] };
        }
    });
    (ends[0] <= ends[1]).then_some(ends)
}

/// Widens `body` over the values of each `column` until a wide gap, or the end, stops it.
fn grown<I: Iterator<Item = f64>>(
    mut body: Vec<Ends>,
    whole: &[Ends],
    column: impl Fn(usize) -> I,
) -> Vec<Ends> {
    loop {
        let reach = GAP_RANGES * widest(&body);
        let widen = |(component, (ends, whole)): (usize, (&Ends, &Ends))| {
            let window = [whole[0].max(ends[0] - reach), whole[1].min(ends[1] + reach)];
            if window == *whole {
                window
            } else {
                ends_within(column(component), window).unwrap_or(*ends)
            }
        };
        let wider: Vec<_> = body.iter().zip(whole).enumerate().map(widen).collect();
        if wider == body {
            return body;
        }
        body = wider;
    }
}

/// Some of the distinct finite values that are a `stride` apart, ascending.
fn distinct_sample(values: &[f64], stride: usize) -> Vec<f64> {
    let mut sample = sorted_distinct(spread(values, stride).collect());
    if sample.len() < ENOUGH_DISTINCT {
        let is_new = |value: &f64| value.is_finite() && !sample.contains(value);
        let missed: Vec<_> = values
            .iter()
            .step_by(stride)
            .copied()
            .filter(is_new)
            .collect();
        sample.extend(spread(&missed, 1));
        sample = sorted_distinct(sample);
    }
    sample
}

/// One stride over the slice itself skips the values between, where nested ones would visit them.
fn spread(values: &[f64], stride: usize) -> impl Iterator<Item = f64> {
    let skipped = values.len().div_ceil(stride).div_ceil(SAMPLE_VALUES).max(1);
    values.iter().step_by(stride * skipped).copied()
}

fn sorted_distinct(mut values: Vec<f64>) -> Vec<f64> {
    values.retain(|value| value.is_finite());
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}

/// The narrowest range that holds half of `sorted`. Of very few values, the one nearest to zero.
fn densest_half(sorted: &[f64]) -> Ends {
    if sorted.len() <= FEW_DISTINCT {
        let smallest = sorted
            .iter()
            .copied()
            .min_by(|a, b| a.abs().total_cmp(&b.abs()));
        return [smallest.unwrap_or(0.0); 2];
    }
    let halves = sorted
        .windows(sorted.len().div_ceil(2))
        .map(|half| [half[0], half[half.len() - 1]]);
    halves
        .min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body_of(values: impl Iterator<Item = f64>) -> Ends {
        let values: Vec<_> = values.collect();
        body(
            &values,
            &[ends_within(values.iter().copied(), [f64::MIN, f64::MAX]).unwrap()],
        )[0]
    }

    fn ramp(from: f64, to: f64) -> impl Iterator<Item = f64> {
        (0..=1000).map(move |at| from + (to - from) * f64::from(at) / 1000.0)
    }

    #[test]
    fn values_beyond_a_wide_gap_are_left_out_however_many_they_are() {
        assert_eq!(
            body_of(ramp(0.0, 16.0).chain([-1e30, -9999.0, 3e4, 1e20, f64::NAN])),
            [0.0, 16.0]
        );
        assert_eq!(
            body_of(vec![0.0; 1_000_000].into_iter().chain(ramp(13e4, 14e4))),
            [13e4, 14e4]
        );
        assert_eq!(
            body_of(ramp(0.0, 1.0).chain([f64::MIN, f64::MAX])),
            [0.0, 1.0]
        );
    }

    #[test]
    fn round_off_in_a_quiet_region_is_not_the_body() {
        let noise = || ramp(-1e-12, 1e-12).chain(ramp(-1.1e-12, 1.3e-12));
        assert_eq!(
            body_of(noise().chain(ramp(0.01, 1.0)).chain([-9999.0])),
            [-1.1e-12, 1.0]
        );
        assert_eq!(body_of(noise().chain(ramp(13e4, 14e4))), [13e4, 14e4]);
        assert_eq!(
            body_of(noise().chain(ramp(1e20, 1e30))),
            [-1.1e-12, 1.3e-12]
        );
    }

    #[test]
    fn two_regions_that_vary_alike_are_one_field_unless_very_far_apart() {
        let caps = || ramp(0.0, 0.1).chain([-9999.0]);
        assert_eq!(body_of(caps().chain(ramp(50.0, 51.0))), [0.0, 51.0]);
        assert_eq!(
            body_of(caps().chain(ramp(5000.0, 5001.0))),
            [5000.0, 5001.0]
        );
    }

    #[test]
    fn tails_narrow_gaps_and_sparse_fields_have_no_outliers() {
        assert_eq!(body_of(ramp(0.0, 40.0).map(f64::exp2)), [1.0, 40f64.exp2()]);
        assert_eq!(body_of(ramp(0.0, 1.0).chain([5.9])), [0.0, 5.9]);
        assert_eq!(
            body_of(vec![0.0; 1_000_000].into_iter().chain(ramp(1.0, 50.0))),
            [0.0, 50.0]
        );
    }
}
