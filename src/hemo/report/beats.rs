//! How far each heartbeat is from the one before, which shows whether a run has settled.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::inexact::Inexact;
use super::results::BeatReport;
use super::scrutiny::TrueCap;
use super::tally::Passage;
use crate::format::StepRecord;

/// Times that are this share of a stride apart are the same.
const ROUNDING: f64 = 0.01;
/// A beat is listed if this much of it can be compared.
const LEAST_SHARE: f64 = 0.25;

/// A step, and the steps that give the moment a period before it, each with its weight.
struct Pair {
    step: usize,
    earlier: Vec<(usize, f64)>,
}

impl Pair {
    fn change(&self, value: impl Fn(usize) -> Inexact) -> Inexact {
        let parts = self
            .earlier
            .iter()
            .map(|&(step, weight)| value(step) * weight);
        (value(self.step) - parts.sum()).abs()
    }
}

/// Lagrange's weights for the moment `wanted`, which is just after the step `before`.
fn cubic(times: &[f64], before: usize, wanted: f64) -> Vec<(usize, f64)> {
    let near = before.saturating_sub(1)..(before + 3).min(times.len());
    let weight = |step: usize| {
        let others = near.clone().filter(|&other| times[other] != times[step]);
        let factors = others.map(|other| (wanted - times[other]) / (times[step] - times[other]));
        (step, factors.product())
    };
    near.clone()
        .dedup_by(|&a, &b| times[a] == times[b])
        .map(weight)
        .collect()
}

/// By the number of the step's beat. `times` ascend.
fn pairs(times: &[f64], period: f64, stride: f64) -> BTreeMap<i64, Vec<Pair>> {
    let slack = ROUNDING * stride;
    let mut beats = BTreeMap::<_, Vec<_>>::new();
    for (step, &time) in times.iter().enumerate() {
        let wanted = time - period;
        let reached = times.partition_point(|&other| other <= wanted + slack);
        let Some(earlier) = reached.checked_sub(1).filter(|&earlier| earlier < step) else {
            continue;
        };
        let earlier = if wanted - times[earlier] <= slack {
            vec![(earlier, 1.0)]
        } else {
            cubic(times, earlier, wanted)
        };
        let beat = ((time - slack) / period).ceil() as i64;
        beats.entry(beat).or_default().push(Pair { step, earlier });
    }
    beats
}

/// `history` has the openings at each of the `steps`.
pub fn beats(
    steps: &[StepRecord],
    history: &[Vec<Passage>],
    caps: &[TrueCap],
    period: f64,
) -> Vec<BeatReport> {
    let times: Option<Vec<_>> = steps.iter().map(|step| step.time).collect();
    let Some(times) = times.filter(|times| times.len() > 1 && !caps.is_empty()) else {
        return Vec::new();
    };
    let stride = (times[times.len() - 1] - times[0]) / (times.len() - 1) as f64;
    let mut reports = Vec::new();
    for (number, pairs) in pairs(&times, period, stride) {
        if (pairs.len() as f64) * stride < LEAST_SHARE * period {
            continue;
        }
        let largest = |value: &dyn Fn(&Pair, usize) -> Inexact| {
            let of_cap =
                |cap: &TrueCap| Inexact::largest(pairs.iter().map(|own| value(own, cap.opening)));
            Inexact::largest(caps.iter().map(of_cap))
        };
        let peak_flow = largest(&|pair, cap| history[pair.step][cap].flow.abs());
        let flow = largest(&|pair, cap| pair.change(|step| history[step][cap].flow));
        let pressure = largest(&|pair, cap| pair.change(|step| history[step][cap].pressure));
        reports.push(BeatReport {
            number,
            first_time: times[pairs[0].step],
            last_time: times[pairs[pairs.len() - 1].step],
            is_interpolated: pairs.iter().any(|pair| pair.earlier.len() > 1),
            flow_change: (flow / peak_flow).into(),
            pressure_change: pressure.into(),
        });
    }
    reports
}
