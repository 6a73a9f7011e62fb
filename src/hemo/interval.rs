//! The steps that a report averages over.

use std::str::FromStr;

use crate::archive::StepRecord;
use crate::error::{Error, Result, ensure, error};
use crate::series::StepRange;

/// A heartbeat, counted from 1 at time zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cycle {
    /// One period back from the last step.
    Last,
    Number(u32),
}

impl FromStr for Cycle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "last" {
            Ok(Self::Last)
        } else {
            text.parse()
                .ok()
                .filter(|&number| number > 0)
                .map(Self::Number)
                .ok_or_else(|| error!(Usage, "a cycle is `last` or a number from 1"))
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interval {
    Steps(StepRange),
    Cycle { period: f64, cycle: Cycle },
}

impl Default for Interval {
    fn default() -> Self {
        Self::Steps(StepRange::ALL)
    }
}

impl Interval {
    pub(super) fn select(self, steps: &[StepRecord]) -> Result<Vec<StepRecord>> {
        let chosen: Vec<_> = match self {
            Self::Steps(range) => steps
                .iter()
                .filter(|step| range.contains(step.number))
                .copied()
                .collect(),
            Self::Cycle { period, cycle } => {
                let times: Vec<f64> = steps
                    .iter()
                    .map(|step| step.time)
                    .collect::<Option<_>>()
                    .ok_or_else(|| {
                        error!(
                            Usage,
                            "the steps have no times, which a period needs; give --dt"
                        )
                    })?;
                ensure!(
                    period > 0.0 && times.len() > 1,
                    Usage,
                    "a cycle needs a period above zero, and more than one step"
                );
                let (first, last) = (times[0], times[times.len() - 1]);
                let end = if let Cycle::Number(number) = cycle {
                    f64::from(number) * period
                } else {
                    last
                };
                let stride = (last - first) / (times.len() - 1) as f64;
                let (start, slack) = (end - period, 0.01 * stride);
                ensure!(
                    first <= start + stride + slack && end - stride + slack < last,
                    Usage,
                    "the cycle from {start:.6} to {end:.6} is not within the run, which goes from {first} to {last}"
                );
                // A cycle's start repeats its end, so only the end is counted.
                steps
                    .iter()
                    .zip(times)
                    .filter(|(_, time)| *time > start + slack && *time <= end + slack)
                    .map(|(step, _)| *step)
                    .collect()
            }
        };
        ensure!(
            !chosen.is_empty(),
            Usage,
            "none of the archive's steps is in the interval asked for"
        );
        Ok(chosen)
    }
}

/// Each step's share of a time average. It stands for the time since the step before it.
pub(super) fn weights(steps: &[StepRecord]) -> Vec<f64> {
    let has_times = steps.is_sorted_by(|a, b| a.time.zip(b.time).is_some_and(|(a, b)| a < b));
    let clock = |step: &StepRecord| {
        step.time
            .filter(|_| has_times)
            .unwrap_or(step.number as f64)
    };
    let mut spans: Vec<_> = steps
        .windows(2)
        .map(|pair| clock(&pair[1]) - clock(&pair[0]))
        .collect();
    spans.insert(0, spans.first().copied().unwrap_or(1.0));
    // Times written with few digits are meant to be even.
    if spans
        .iter()
        .all(|span| (span / spans[0] - 1.0).abs() < 0.01)
    {
        spans.fill(1.0);
    }
    let total: f64 = spans.iter().sum();
    spans.into_iter().map(|span| span / total).collect()
}
