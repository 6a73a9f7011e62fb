//! Finds a track's period, and says which earlier beat each later one is predicted from.

use std::ops::Range;

use super::pulse::Pulse;

const SHORTEST_PERIOD: usize = 4;
/// A period is judged on this many of the latest steps, and on no fewer than the second.
const JUDGED_STEPS: usize = 64;
const LEAST_JUDGED_STEPS: usize = 8;
/// Of those, this many are sampled in the first look at every lag.
const COARSE_SAMPLES: usize = 12;
/// At its period a field differs from itself by this many bits less than at shorter lags.
const DIP_BITS: f64 = 2.0;
/// So many dips are looked at closely. The first that is within this many bits of the best wins.
const MOST_DIPS: usize = 4;
const NEARLY_AS_GOOD_BITS: f64 = 1.0;
/// A lag that is no whole number must save this many bits, since it reads more windows.
const WORTH_A_FRACTION_BITS: f64 = 0.15;
/// Lags are multiples of one step halved this many times.
const HALVINGS: i32 = 9;
/// Short beats are taken several at a time, so that windows have at least this many steps.
const LEAST_CYCLE: f64 = 12.0;
/// Reading a step decodes no more earlier beats than this.
const MOST_HOPS: u8 = 2;

/// The best lag near `guess`, and its bits.
fn refined(guess: f64, bits: impl Fn(f64) -> Option<f64>) -> (f64, f64) {
    let with_bits = |lag: f64| (lag, bits(lag).unwrap_or(f64::INFINITY));
    let better = |a: (f64, f64), b: (f64, f64)| if b.1 < a.1 { b } else { a };
    let descend = |best: (f64, f64), stride: f64| {
        let sides = [best.0 - stride, best.0 + stride].map(with_bits);
        sides.into_iter().fold(best, better)
    };
    let whole = descend(with_bits(guess.round()), 1.0);
    let strides = (1..=HALVINGS).map(|halvings| 0.5f64.powi(halvings));
    let fraction = strides.fold(whole, descend);
    if fraction.1 < whole.1 - WORTH_A_FRACTION_BITS {
        fraction
    } else {
        whole
    }
}

/// In saved steps, for a track that has so many `steps`.
pub fn period(pulse: &Pulse, steps: usize) -> Option<f64> {
    let judged = steps.saturating_sub(JUDGED_STEPS)..steps;
    // A lag must leave a quarter of its own length to compare.
    let longest = (pulse.reach() * 4 / 5).min(pulse.reach().saturating_sub(LEAST_JUDGED_STEPS));
    let at_lag = |lag: usize| pulse.bits(judged.clone(), lag as f64, COARSE_SAMPLES);
    let curve: Vec<_> = (1..=longest + 1).map_while(at_lag).collect();
    let mut dips = Vec::new();
    let mut highest = f64::MIN;
    for (lag, &[before, bits, after]) in (2..).zip(curve.array_windows()) {
        highest = highest.max(before);
        let is_dip = bits < before && bits <= after && bits < highest - DIP_BITS;
        if is_dip && lag >= SHORTEST_PERIOD {
            dips.push((lag, bits));
        }
    }
    // A wave has shallow dips of its own within a beat.
    let lowest = dips.iter().map(|&(_, bits)| bits).fold(f64::MAX, f64::min);
    let mut by_depth = dips.clone();
    by_depth.sort_by(|a, b| a.1.total_cmp(&b.1));
    let first_deep = dips.iter().find(|&&(_, bits)| bits < lowest + DIP_BITS);
    let closely = |&(lag, _): &(usize, f64)| {
        refined(lag as f64, |lag| {
            pulse.bits(judged.clone(), lag, JUDGED_STEPS / 2)
        })
    };
    let chosen = by_depth.iter().take(MOST_DIPS).chain(first_deep);
    let fits: Vec<_> = chosen.map(closely).collect();
    let best = fits.iter().map(|&(_, bits)| bits).fold(f64::MAX, f64::min);
    let good = fits
        .iter()
        .filter(|(_, bits)| *bits < best + NEARLY_AS_GOOD_BITS);
    good.map(|&(lag, _)| lag).reduce(f64::min)
}

/// A track's steps in cycles of one beat, or of a few short ones.
#[derive(Clone, Copy)]
pub struct Cycles {
    /// In saved steps.
    length: f64,
}

/// One window that an earlier cycle predicts.
pub struct Echo {
    pub window: Range<usize>,
    /// The steps of that cycle, but for those at its ends, which the next estimate of the period
    /// may count to another.
    pub source: Range<usize>,
    pub lag: f64,
}

impl Cycles {
    pub fn of_period(period: f64) -> Self {
        Self {
            length: period * (LEAST_CYCLE / period).ceil(),
        }
    }

    fn steps_of(self, cycle: usize) -> Range<usize> {
        let start = |cycle: usize| (cycle as f64 * self.length - 0.5).ceil() as usize;
        start(cycle)..start(cycle + 1)
    }

    fn inner_steps_of(self, cycle: usize) -> Range<usize> {
        let steps = self.steps_of(cycle);
        steps.start + 1..steps.end - 1
    }

    /// Each cycle that has any of the `steps`, with its windows among them. Those of all cycles
    /// start at the same phases, so that one reads only one of each earlier cycle.
    pub fn windows(self, steps: Range<usize>, longest: usize) -> Vec<(usize, Vec<Range<usize>>)> {
        let count = (self.length.ceil() as usize).div_ceil(longest);
        let cycle_of = |step: usize| ((step as f64 + 0.5) / self.length) as usize;
        let windows_of = |cycle: usize| {
            let own = self.steps_of(cycle);
            let edge = |window: usize| own.start + window * own.len() / count;
            let edge = |window: usize| edge(window).clamp(steps.start, steps.end);
            let windows = (0..count).map(|window| edge(window)..edge(window + 1));
            (cycle, windows.filter(|window| !window.is_empty()).collect())
        };
        let cycles = cycle_of(steps.start).saturating_sub(1)..=cycle_of(steps.end);
        let cycles = cycles.map(windows_of);
        cycles
            .filter(|(_, own): &(_, Vec<_>)| !own.is_empty())
            .collect()
    }

    /// The latest cycle before this one that is reached in no more than `most` hops, with how many.
    fn latest(self, before: usize, most: u8, hops: &[u8]) -> Option<(usize, u8)> {
        let with_hops =
            |cycle: usize| Some((cycle, *hops.get(self.inner_steps_of(cycle))?.iter().max()?));
        let mut cycles = (0..before).rev().filter_map(with_hops);
        cycles.find(|&(_, hops)| hops <= most)
    }

    /// The cycle that should predict the `steps` of this one. That is the latest that is few hops
    /// away, unless the flow has drifted from it: then a fresh start pays for the beats to come.
    fn source(
        self,
        pulse: &Pulse,
        cycle: usize,
        steps: Range<usize>,
        hops: &[u8],
        has_a_future: bool,
    ) -> Option<(usize, u8)> {
        let near = self.latest(cycle, MOST_HOPS - 1, hops)?;
        let root = self.latest(cycle, 0, hops)?;
        let bits = |source: usize| {
            let lag = (cycle - source) as f64 * self.length;
            pulse.bits(steps.clone(), lag, JUDGED_STEPS)
        };
        let gain = bits(near.0)? - bits(cycle - 1)?;
        let loss = bits(root.0)? - bits(near.0)?;
        Some(if has_a_future && 2.0 * gain > loss {
            root
        } else {
            near
        })
    }

    /// `hops` has an entry for each step before the windows, and gets one for each of theirs.
    /// `is_the_end` says that the track will have no more.
    pub fn echoes(
        self,
        pulse: &Pulse,
        cycles: &[(usize, Vec<Range<usize>>)],
        hops: &mut Vec<u8>,
        is_the_end: bool,
    ) -> Vec<Echo> {
        let mut echoes = Vec::new();
        for (index, (cycle, windows)) in cycles.iter().enumerate() {
            let steps = windows[0].start..windows[windows.len() - 1].end;
            let has_a_future = !is_the_end || index + 2 < cycles.len();
            let source = self.source(pulse, *cycle, steps.clone(), hops, has_a_future);
            hops.resize(steps.end, source.map_or(0, |(_, hops)| hops + 1));
            let Some((source, _)) = source else {
                continue;
            };
            for window in windows {
                let guess = (cycle - source) as f64 * self.length;
                let (lag, _) = refined(guess, |lag| pulse.bits(window.clone(), lag, JUDGED_STEPS));
                echoes.push(Echo {
                    window: window.clone(),
                    source: self.inner_steps_of(source),
                    lag,
                });
            }
        }
        echoes
    }
}
