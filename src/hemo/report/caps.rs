//! The figures of the inlets and outlets.

use super::inexact::Inexact;
use super::results::CapReport;
use super::scrutiny::{TrueCap, Verdict};
use super::tally::{Moment, Tallies, Tally};
use super::units::ShownUnits;
use crate::error::{Result, error};
use crate::series::Units;
use crate::table::significant;

/// The mean pressures, in mmHg, that an artery's inlet can have.
const ARTERIAL_MMHG: std::ops::RangeInclusive<f64> = 20.0..=400.0;
/// A cap with a smaller share of the inlet's pressure is where the pressure is measured from.
const LEAST_FFR: f64 = 0.1;
/// Flow that only sloshes has no inlet. At least this share of what passes one must come in.
const LEAST_INFLOW: f64 = 0.01;

pub struct Caps<'a> {
    tallies: &'a Tallies<'a>,
    verdict: &'a Verdict,
    units: Option<Units>,
    /// There may be none: where caps are left out, the inlet may be among them.
    pub inlet: Option<&'a TrueCap>,
}

fn clear_inlet<'a>(caps: &'a [TrueCap], tally: &Tally) -> Option<&'a TrueCap> {
    let outflow = |cap: &TrueCap| tally.mean_flow(cap.opening).value;
    let most_inflow = caps.iter().min_by(|a, b| outflow(a).total_cmp(&outflow(b)));
    most_inflow.filter(|cap| -outflow(cap) > LEAST_INFLOW * tally.traffic(cap.opening))
}

fn named<'a>(caps: &'a [TrueCap], name: &str) -> Result<&'a TrueCap> {
    caps.iter().find(|cap| cap.name == name).ok_or_else(|| {
        let names: Vec<_> = caps.iter().map(|cap| cap.name.as_str()).collect();
        error!(
            Usage,
            "there is no cap {name:?}; the caps are: {}",
            names.join(", ")
        )
    })
}

impl<'a> Caps<'a> {
    pub fn new(
        tallies: &'a Tallies,
        verdict: &'a Verdict,
        units: Option<Units>,
        inlet: Option<&str>,
    ) -> Result<Self> {
        let inlet = match inlet {
            Some(name) => Some(named(&verdict.caps, name)?),
            None => clear_inlet(&verdict.caps, &tallies.decoded),
        };
        Ok(Self {
            tallies,
            verdict,
            units,
            inlet,
        })
    }

    /// A ratio of pressures means nothing unless they are measured from the atmosphere's.
    fn why_no_ffr(&self) -> Option<String> {
        let pressure = |cap: &TrueCap| self.tallies.decoded.mean_pressure(cap.opening).value;
        let at_inlet = pressure(self.inlet?);
        let millimetres = at_inlet * ShownUnits::of(self.units).pressure.factor;
        if self.units.is_some() && !ARTERIAL_MMHG.contains(&millimetres) {
            let shown = significant(millimetres, 3);
            return Some(format!("the inlet is at {shown} mmHg"));
        }
        let is_clear_of_zero = |cap: &TrueCap| pressure(cap) > LEAST_FFR * at_inlet.abs();
        let low = self
            .verdict
            .caps
            .iter()
            .find(|cap| !is_clear_of_zero(cap))?;
        Some(format!(
            "the mean pressure on {} is near or below zero",
            low.name
        ))
    }

    pub fn note(&self) -> Option<String> {
        if let Some(cause) = self.why_no_ffr() {
            Some(format!(
                "FFR is left out: {cause}, so these are gauge pressures, or not an artery's."
            ))
        } else if self.inlet.is_none() {
            Some("No cap has a clear mean inflow, so pressure drops and FFR need --inlet.".into())
        } else if self.units.is_none() {
            Some("FFR takes the pressures to be measured from the atmosphere's; --units checks that.".into())
        } else {
            None
        }
    }

    /// An opening's share of all the mean flow that goes the same way, out or in.
    fn split(&self, tally: &Tally, opening: usize) -> Inexact {
        let way = self.tallies.decoded.mean_flow(opening).value.signum();
        let flow = |opening: usize| (tally.mean_flow(opening) * way).at_least_zero();
        let others = self.verdict.caps.iter().map(|cap| cap.opening);
        let rest: Inexact = others.filter(|&own| own != opening).map(flow).sum();
        let own = flow(opening);
        // The share rises with its own flow, and falls with the rest.
        let share = |own: f64, rest: f64| match own {
            ..=0.0 => 0.0,
            _ => own / (own + rest.max(0.0)),
        };
        Inexact::between(
            share(own.low(), rest.high()),
            share(own.value, rest.value),
            share(own.high(), rest.low()),
        )
    }

    fn report(&self, cap: &TrueCap, has_ffr: bool) -> CapReport {
        let tallies = self.tallies;
        let own = cap.opening;
        let inlet = self.inlet.map(|inlet| inlet.opening);
        let upstream = inlet.filter(|&inlet| inlet != own);
        let pressure = |moment: &Moment| moment.openings[own].pressure;
        let drop_from = |inlet: usize| {
            move |moment: &Moment| moment.openings[inlet].pressure - pressure(moment)
        };
        let ffr =
            |inlet| tallies.figure(|tally| tally.mean_pressure(own) / tally.mean_pressure(inlet));
        let has_split = inlet.is_some() && self.verdict.is_complete;
        CapReport {
            name: cap.name.clone(),
            area: tallies
                .decoded
                .plain_average(|moment| moment.openings[own].area),
            mean_flow: tallies.figure(|tally| tally.mean_flow(own)),
            flow_split: has_split.then(|| tallies.figure(|tally| self.split(tally, own))),
            mean_pressure: tallies.figure(|tally| tally.mean_pressure(own)),
            peak_pressure: tallies.figure(|tally| tally.peak(pressure)),
            trough_pressure: tallies.figure(|tally| -tally.peak(|moment| -pressure(moment))),
            pressure_drop: upstream
                .map(|inlet| tallies.figure(|tally| tally.average(drop_from(inlet)))),
            peak_drop: upstream.map(|inlet| tallies.figure(|tally| tally.peak(drop_from(inlet)))),
            ffr: upstream.filter(|_| has_ffr).map(ffr),
            flow: tallies.wave(|moment| moment.openings[own].flow),
            pressure: tallies.wave(pressure),
        }
    }

    pub fn reports(&self) -> Vec<CapReport> {
        let has_ffr = self.why_no_ffr().is_none();
        let caps = self.verdict.caps.iter();
        caps.map(|cap| self.report(cap, has_ffr)).collect()
    }
}
