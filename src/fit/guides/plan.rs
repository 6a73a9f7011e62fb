//! Decides, for each field that waits, where its runs and windows start and what guides they try.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::beats::{self, Cycles, Echo};
use super::derivations::Derivation;
use super::families::{Family, families};
use super::subject::{NOISE_SHARE, StandIn, Subject, Trail};
use crate::codec::field::Frame;
use crate::codec::field::formula::{Formula, FormulaGuide, Input, Operator, Term};
use crate::error::Result;
use crate::fit::Effort;
use crate::fit::field::{self, Draft, Guiding};
use crate::format::FieldId;
use crate::series::Place;

/// Where a formula misses fewer of the values than this, a chain of earlier beats is not worth it.
const WELL_DERIVED_SHARE: f64 = 0.03;
/// The period is looked for in this many of the largest fields.
const MOST_PERIODIC_FIELDS: usize = 3;
/// Beats must save this many bytes for each run that they add, and this many for each value of a
/// step: a run has its own header, roles and networks.
const RUN_BYTES: f64 = 400.0;
const RUN_BYTES_PER_VALUE: f64 = 0.1;
/// A term with a lag reads no farther than this many saved steps from its run.
const NEARBY_STEPS: usize = 3;

/// A formula whose inputs are not yet runs.
#[derive(Clone, Default)]
pub struct Recipe {
    pub formula: Formula,
    /// For each input, its field. It takes the runs that have any of these steps.
    pub inputs: Vec<(FieldId, RangeInclusive<i64>)>,
}

/// What to do with the arrays of one field that wait. Steps go by their numbers.
#[derive(Default)]
pub struct Plan {
    /// A run starts at each of these.
    pub cuts: Vec<i64>,
    /// A window starts at each of these. If there are none, windows are as even as can be.
    pub breaks: Vec<i64>,
    /// For each of the track's steps, the earlier beats that reading it will take.
    pub hops: Vec<u8>,
    /// With no windows, and its inputs for no steps.
    derived: Option<Recipe>,
    echoes: Vec<Echo>,
    /// Of all the track's steps.
    numbers: Arc<[i64]>,
}

fn recipe_of(derivation: &Derivation) -> Recipe {
    let mut terms = Vec::new();
    let mut inputs = Vec::new();
    for (candidate, gain) in &derivation.terms {
        for term in candidate.terms(*gain) {
            terms.push(term);
            inputs.extend(candidate.inputs.iter().map(|input| (input.id, 0..=0)));
        }
    }
    Recipe {
        formula: Formula {
            terms,
            trusts: Vec::new(),
        },
        inputs,
    }
}

/// The solver steps between the saved step `number`, and the moment `lag` saved steps before it.
fn solver_lag(numbers: &[i64], number: i64, lag: f64) -> f64 {
    let place = numbers.partition_point(|&other| other < number);
    let moment = place as f64 - lag;
    let before = (moment.max(0.0) as usize).min(numbers.len() - 2);
    let stride = numbers[before + 1] as f64 - numbers[before] as f64;
    numbers[place] as f64 - numbers[before] as f64 - stride * (moment - before as f64)
}

fn echo_formula(windows: usize, mut lags: Vec<f64>) -> Formula {
    // The last one holds for the rest.
    while let [.., before, last] = lags[..]
        && before == last
    {
        lags.pop();
    }
    let term = Term {
        operator: Operator::Same,
        inputs: vec![Input::default()],
        reductions: Vec::new(),
        gain: 1.0,
        lags,
    };
    Formula {
        terms: vec![term],
        trusts: vec![1.0; windows],
    }
}

impl Plan {
    fn place_of(&self, number: i64) -> usize {
        self.numbers.partition_point(|&other| other < number)
    }

    fn derived_recipe(&self, own: &[i64], windows: usize) -> Option<Recipe> {
        let mut recipe = self.derived.clone()?;
        recipe.formula.trusts = vec![1.0; windows];
        let terms = &recipe.formula.terms;
        let has_lags = terms.iter().any(|term| !term.lags.is_empty());
        let reach = if has_lags { NEARBY_STEPS } else { 0 };
        let first = self.place_of(own[0]).saturating_sub(reach);
        let last = (self.place_of(own[own.len() - 1]) + reach).min(self.numbers.len() - 1);
        for (_, steps) in &mut recipe.inputs {
            *steps = self.numbers[first]..=self.numbers[last];
        }
        Some(recipe)
    }

    fn echo_recipe(&self, field: FieldId, own: &[i64], windows: usize) -> Option<Recipe> {
        let echo_at = |place: usize| self.echoes.iter().find(|echo| echo.window.contains(&place));
        let source = &echo_at(self.place_of(own[0]))?.source;
        let lag = |&number: &i64| {
            let echo = echo_at(self.place_of(number))?;
            Some(solver_lag(&self.numbers, number, echo.lag))
        };
        let steps = self.numbers[source.start]..=self.numbers[source.end - 1];
        Some(Recipe {
            formula: echo_formula(windows, own.iter().map(lag).collect::<Option<_>>()?),
            inputs: vec![(field, steps)],
        })
    }

    /// For a run of the `field` that has arrays at the steps `own`, in so many `windows`.
    pub fn recipes(&self, field: FieldId, own: &[i64], windows: usize) -> Vec<Recipe> {
        let derived = self.derived_recipe(own, windows);
        derived
            .into_iter()
            .chain(self.echo_recipe(field, own, windows))
            .collect()
    }

    fn take_echoes(&mut self, echoes: Vec<Echo>) {
        let sources = echoes.chunk_by(|a, b| a.source == b.source);
        self.cuts = sources
            .map(|own| self.numbers[own[0].window.start])
            .collect();
        self.echoes = echoes;
    }
}

/// Whether an earlier beat would make a window smaller. None if no window's source still waits.
fn echo_pays(
    subject: &Subject,
    trail: &Trail,
    echoes: &[Echo],
    effort: Effort,
) -> Result<Option<bool>> {
    let is_at_hand =
        |echo: &&Echo| echo.window.start as f64 - echo.lag >= trail.first_waiting() as f64;
    let at_hand = echoes.iter().filter(is_at_hand);
    let Some(echo) = at_hand.max_by_key(|echo| echo.window.len()) else {
        return Ok(None);
    };
    let [first, last] = [echo.window.start, echo.window.end - 1].map(|at| trail.numbers[at]);
    let start = subject.numbers.partition_point(|&own| own < first);
    let (earlier, rest) = subject.numbers.split_at(start);
    let numbers = &rest[..rest.partition_point(|&own| own <= last)];
    if earlier.is_empty() || numbers.is_empty() {
        return Ok(None);
    }
    let snapshots = numbers.iter().map(|&number| subject.at(number));
    let frames = snapshots.clone().map(|own| own.frame.clone());
    let frames = frames.collect::<Option<Vec<_>>>();
    let is_one_run = |frames: &Vec<_>| frames.iter().map(Frame::is_relative).all_equal();
    let Some(frames) = frames.filter(is_one_run) else {
        return Ok(None);
    };
    let lags = numbers
        .iter()
        .map(|&number| solver_lag(trail.numbers, number, echo.lag));
    let formula = echo_formula(1, lags.collect());
    let guiding = Guiding {
        guide: FormulaGuide::new(
            formula,
            subject.operand(numbers),
            vec![subject.operand(earlier)],
        )?,
        supply: &StandIn {
            inputs: vec![subject],
            numbers: earlier,
            noise: NOISE_SHARE,
        },
    };
    let originals = snapshots.map(|own| own.values.clone()).collect();
    let coordinates = Arc::new(subject.site.coordinates());
    let draft = Draft::new(
        originals,
        frames,
        coordinates,
        None,
        vec![numbers.len()],
        effort,
    )?;
    let saved = field::choose_guide(&draft, vec![guiding])?.map_or(0.0, |(_, saved)| saved);
    let echoed_steps: usize = echoes.iter().map(|echo| echo.window.len()).sum();
    let runs = echoes.chunk_by(|a, b| a.source == b.source).count();
    let step_values = subject.site.nodes() * subject.key.components;
    let cost = runs as f64 * (RUN_BYTES + RUN_BYTES_PER_VALUE * step_values as f64);
    Ok(Some(
        saved * echoed_steps as f64 / echo.window.len() as f64 > cost,
    ))
}

fn period_of(trail: &Trail, is_derived: impl Fn(&Subject) -> bool) -> Option<f64> {
    let mut fields: Vec<_> = trail
        .subjects
        .iter()
        .filter(|own| !is_derived(own))
        .collect();
    fields.sort_by_key(|own| std::cmp::Reverse(own.values()));
    let mut largest = fields.iter().take(MOST_PERIODIC_FIELDS);
    let find = || largest.find_map(|own| beats::period(own.pulse, trail.numbers.len()));
    trail.period.or_else(find)
}

fn plan_family(family: &Family, effort: Effort, is_the_end: bool) -> Result<Vec<(FieldId, Plan)>> {
    let derivations = family.choose_derivations()?.0;
    let is_derived = |subject: &Subject| {
        let derivation = derivations.get(&subject.id);
        derivation.is_some_and(|own| own.miss_share < WELL_DERIVED_SHARE)
    };
    let cycles = period_of(family.head, is_derived).map(Cycles::of_period);
    let mut plans = Vec::new();
    for trail in family.trails() {
        let waiting = trail.first_waiting()..trail.numbers.len();
        let windows =
            |cycles: Cycles| cycles.windows(waiting.clone(), field::longest_window(effort));
        let windows = cycles.map(windows).unwrap_or_default();
        let starts = windows.iter().flat_map(|(_, own)| own);
        let breaks =
            Vec::from_iter(starts.map(|window: &Range<usize>| trail.numbers[window.start]));
        let numbers = Arc::<[_]>::from(trail.numbers);
        let plan_field = |subject: &Subject| {
            // A formula with no terms says that moved points are where they started.
            let at_rest = (subject.key.place == Place::Motion).then(Recipe::default);
            let mut plan = Plan {
                derived: derivations.get(&subject.id).map(recipe_of).or(at_rest),
                breaks: breaks.clone(),
                hops: subject.hops.into(),
                numbers: numbers.clone(),
                ..Plan::default()
            };
            plan.hops.resize(waiting.start, 0);
            if let Some(cycles) = cycles.filter(|_| !is_derived(subject) && subject.values() > 0) {
                let mut hops = plan.hops.clone();
                let echoes = cycles.echoes(subject.pulse, &windows, &mut hops, is_the_end);
                // Where that cannot be tried, each run still tries its own guide.
                if !echoes.is_empty() && echo_pays(subject, trail, &echoes, effort)? != Some(false)
                {
                    plan.hops = hops;
                    plan.take_echoes(echoes);
                }
            }
            Ok((subject.id, plan))
        };
        plans.extend(
            trail
                .subjects
                .par_iter()
                .map(plan_field)
                .collect::<Result<Vec<_>>>()?,
        );
    }
    // Windows are in step with the beats only where that spares a reader some.
    let has_echoes = plans.iter().any(|(_, plan)| !plan.echoes.is_empty());
    for (_, plan) in &mut plans {
        if !has_echoes || (plan.echoes.is_empty() && plan.derived.is_none()) {
            plan.breaks.clear();
        }
    }
    Ok(plans)
}

/// `is_the_end` says that the tracks will have no more steps.
pub fn plan(trails: &[Trail], effort: Effort, is_the_end: bool) -> Result<BTreeMap<FieldId, Plan>> {
    let families = families(trails);
    let plans = families
        .par_iter()
        .map(|family| plan_family(family, effort, is_the_end));
    Ok(plans
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}
