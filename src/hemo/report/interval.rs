//! The steps that a report averages over.

use std::str::FromStr;

use crate::archive::Archive;
use crate::error::{Error, Result, ensure, error};
use crate::format::{StepRecord, timeline};
use crate::series::StepRange;

/// A heartbeat, counted from 1 at time zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cycle {
    /// One period back from the last step.
    Last,
    /// The one that ends at this many periods.
    Number(u32),
}

impl FromStr for Cycle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "last" {
            return Ok(Self::Last);
        }
        match text.parse() {
            Ok(number @ 1..) => Ok(Self::Number(number)),
            _ => Err(error!(Usage, "a cycle is `last` or a number from 1")),
        }
    }
}

/// The steps that a report averages over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Interval {
    /// The last heartbeat if the period is known and the run has a whole one, and else all steps.
    #[default]
    Usual,
    /// Steps by their numbers.
    Steps(StepRange),
    /// One heartbeat.
    Cycle {
        /// Its length, in seconds.
        period: f64,
        /// Which one it is.
        cycle: Cycle,
    },
}

impl Interval {
    /// The `steps` if there are any, and else a heartbeat if a `cycle` or a `period` asks for one.
    pub fn asked(
        steps: Option<StepRange>,
        cycle: Option<Cycle>,
        period: Option<f64>,
        archive: &Archive,
    ) -> Result<Self> {
        if let Some(steps) = steps {
            ensure!(cycle.is_none(), Usage, "give either steps or a cycle");
            return Ok(Self::Steps(steps));
        }
        if period.is_none() && cycle.is_none() {
            return Ok(Self::Usual);
        }
        let period = period.or(archive.description().period);
        Ok(Self::Cycle {
            period: period.ok_or_else(|| error!(Usage, "--cycle needs --period"))?,
            cycle: cycle.unwrap_or(Cycle::Last),
        })
    }
}

/// The steps that a report reads.
pub struct Schedule {
    /// Those that it averages over.
    pub averaged: Vec<StepRecord>,
    /// Each one's share of a time average.
    pub weights: Vec<f64>,
    /// Those and, where there are heartbeats to compare, the rest.
    pub all: Vec<StepRecord>,
    /// Why a period that is known was not used.
    pub note: Option<String>,
}

pub fn numbers(steps: &[StepRecord]) -> Vec<i64> {
    steps.iter().map(|step| step.number).collect()
}

impl Schedule {
    pub fn new(interval: Interval, steps: &[StepRecord], period: Option<f64>) -> Result<Self> {
        let mut all = steps.to_vec();
        if let Interval::Steps(range) = interval {
            all.retain(|step| range.contains(step.number));
        }
        let all = current(&all);
        let mut note = None;
        let beat = match (interval, period) {
            (Interval::Cycle { period, cycle }, _) => Some(steps_of_cycle(&all, period, cycle)?),
            (Interval::Usual, Some(period)) => steps_of_cycle(&all, period, Cycle::Last)
                .inspect_err(|cause| {
                    note = Some(format!("All steps are averaged, not one beat: {cause}."))
                })
                .ok(),
            _ => None,
        };
        let period = period.filter(|_| beat.is_some());
        let averaged = beat.unwrap_or_else(|| all.clone());
        ensure!(
            !averaged.is_empty(),
            Usage,
            "none of the archive's steps is in the interval asked for"
        );
        Ok(Self {
            weights: weights(&averaged, period),
            averaged,
            all,
            note,
        })
    }

    /// None for a step that is not averaged.
    pub fn weight_of(&self, number: i64) -> Option<f64> {
        let found = self
            .averaged
            .binary_search_by_key(&number, |own| own.number);
        found.ok().map(|at| self.weights[at])
    }
}

/// Without those that a restart replaced, which would count twice. Times that only repeat may be
/// rounded ones, of steps that all count.
fn current(steps: &[StepRecord]) -> Vec<StepRecord> {
    let times = steps.iter().filter_map(|step| step.time);
    if times.is_sorted() {
        return steps.to_vec();
    }
    let mut current = timeline(steps);
    current.sort_by_key(|step| step.number);
    current
}

fn steps_of_cycle(steps: &[StepRecord], period: f64, cycle: Cycle) -> Result<Vec<StepRecord>> {
    let times: Vec<f64> = steps.iter().filter_map(|step| step.time).collect();
    ensure!(
        !times.is_empty(),
        Usage,
        "the steps have no times, which a period needs; give --dt"
    );
    ensure!(
        period > 0.0 && times.len() > 1,
        Usage,
        "a cycle needs a period above zero, and more than one step"
    );
    let first = times[0];
    let last = times[times.len() - 1];
    let end = match cycle {
        Cycle::Number(number) => f64::from(number) * period,
        Cycle::Last => last,
    };
    let start = end - period;
    let stride = (last - first) / (times.len() - 1) as f64;
    let slack = 0.01 * stride;
    ensure!(
        first <= start + stride + slack && end - stride + slack < last,
        Usage,
        "the cycle from {start:.6} to {end:.6} is not within the run, which goes from {first} to {last}"
    );
    // A cycle's start repeats its end, so only the end is counted.
    let is_within = |time: f64| time > start + slack && time <= end + slack;
    let chosen = steps.iter().filter(|step| step.time.is_some_and(is_within));
    Ok(chosen.copied().collect())
}

/// Each step's share of a time average. It stands for the time since the step before it. In a beat
/// of a `period`, whose end leads back to its start, it stands for half the time to either neighbour.
fn weights(steps: &[StepRecord], period: Option<f64>) -> Vec<f64> {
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
    match period.filter(|_| has_times) {
        Some(period) => {
            let wrap = (period - spans.iter().sum::<f64>()).max(0.0);
            let around = [&[wrap], &spans[..], &[wrap]].concat();
            spans = around.array_windows().map(|[a, b]| (a + b) / 2.0).collect();
        }
        None => spans.insert(0, spans.first().copied().unwrap_or(1.0)),
    }
    // Times written with few digits are meant to be even.
    let is_even = spans
        .iter()
        .all(|span| (span / spans[0] - 1.0).abs() < 0.01);
    if is_even {
        spans.fill(1.0);
    }
    let total: f64 = spans.iter().sum();
    spans.into_iter().map(|span| span / total).collect()
}
