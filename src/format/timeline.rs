//! The steps that a reader goes through when it follows time, and not step numbers.

use super::manifest::StepRecord;

/// Puts steps that come in the order of their writing in order of time. Where a restart goes over
/// times again, its steps take the place of the earlier ones.
pub fn in_time_order<T>(steps: impl DoubleEndedIterator<Item = (f64, T)>) -> Vec<(f64, T)> {
    let mut kept = Vec::new();
    let mut earliest = f64::INFINITY;
    let mut latest = f64::NEG_INFINITY;
    for (time, step) in steps.rev() {
        if !(earliest..=latest).contains(&time) {
            kept.push((time, step));
        }
        earliest = earliest.min(time);
        latest = latest.max(time);
    }
    kept.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    kept
}

/// Those that have a time, [in its order](in_time_order), or all if none has one.
pub fn timeline(steps: &[StepRecord]) -> Vec<StepRecord> {
    let timed = in_time_order(steps.iter().filter_map(|step| Some((step.time?, *step))));
    if timed.is_empty() {
        return steps.to_vec();
    }
    timed.into_iter().map(|(_, step)| step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(times: &[Option<f64>]) -> Vec<i64> {
        let step = |(number, &time)| StepRecord {
            number,
            time,
            mesh: 0,
        };
        let steps: Vec<_> = (0..).zip(times).map(step).collect();
        timeline(&steps).iter().map(|step| step.number).collect()
    }

    #[test]
    fn a_restart_replaces_only_the_times_that_it_covers() {
        assert_eq!(
            numbers(&[1.0, 2.0, 3.0, 2.0, 3.0, 4.0].map(Some)),
            [0, 3, 4, 5]
        );
        assert_eq!(numbers(&[1.0, 2.0, 3.0, 1.5, 2.5].map(Some)), [0, 3, 4, 2]);
        assert_eq!(numbers(&[3.0, 2.0, 1.0].map(Some)), [2, 1, 0]);
    }

    #[test]
    fn steps_without_times_count_only_if_all_are_so() {
        assert_eq!(numbers(&[None, Some(0.5)]), [1]);
        assert_eq!(numbers(&[None, None]), [0, 1]);
    }
}
