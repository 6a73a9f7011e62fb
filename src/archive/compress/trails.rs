//! Shows the search for guides what waits, and turns its plans into runs and offers.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::job::{Job, Offer};
use super::open_track::{OpenTrack, site};
use super::options::Options;
use super::pending::PendingField;
use crate::fit::field::windows;
use crate::fit::guides::{Plan, Recipe, Snapshot, Subject, Trail};
use crate::format::{FieldId, Manifest, TrackRecord};
use crate::series::Place;

/// A field that lacks most steps is searched if it has this many.
const LEAST_SPARSE_STEPS: usize = 4;

/// A period in seconds as a number of saved steps, by the usual time between the latest ones.
fn in_saved_steps(period: f64, track: &TrackRecord) -> Option<f64> {
    let times: Vec<_> = track.steps.iter().filter_map(|step| step.time).collect();
    let mut gaps: Vec<_> = times.array_windows().map(|[a, b]| b - a).collect();
    gaps.sort_by(f64::total_cmp);
    let steps = period / gaps.get(gaps.len() / 2)?;
    // Times are often rounded.
    let whole = steps.round();
    let steps = if (steps / whole - 1.0).abs() < 1e-3 {
        whole
    } else {
        steps
    };
    (2.0..times.len() as f64).contains(&steps).then_some(steps)
}

/// None if no step of it waits.
pub fn trail<'a>(
    open: &'a OpenTrack,
    manifest: &'a Manifest,
    options: &Options,
) -> Option<Trail<'a>> {
    let track = &manifest.tracks[open.index];
    let steps = &track.steps[track.steps.len() - open.pending_steps..];
    let first_number = steps.first()?.number;
    let subject = |(id, pending): (FieldId, &'a PendingField)| {
        let record = manifest.field(id);
        let key = &record.key;
        let site = site(&open.body, key.place);
        let snapshots = pending.snapshots();
        let covers_mesh = |own: &Snapshot| own.values.tuples() == site.nodes();
        let waits = |number: &&i64| **number >= first_number;
        let runs = record.runs.iter();
        let waiting = runs.flat_map(|run| run.steps.iter().rev().take_while(waits));
        let numbers: Vec<_> = waiting.copied().sorted().collect();
        let is_sparse = 2 * numbers.len() <= steps.len();
        let is_usable = key.scalar.is_float()
            && key.place != Place::Field
            && (!is_sparse || numbers.len() >= LEAST_SPARSE_STEPS)
            && snapshots.iter().all(covers_mesh);
        is_usable.then_some(Subject {
            id,
            key,
            whole_nodes: site.nodes(),
            site,
            numbers,
            is_sparse,
            snapshots,
            pulse: &pending.pulse,
            hops: &pending.hops,
        })
    };
    let fields = manifest.field_ids(open.index).zip(&open.fields);
    Some(Trail {
        body: open.body.clone(),
        numbers: open.timeline.numbers(),
        waiting: steps.iter().map(|step| step.number).collect(),
        period: options
            .description
            .period
            .and_then(|period| in_saved_steps(period, track)),
        subjects: fields.filter_map(subject).collect(),
    })
}

/// None if an input has no run at the steps that it is wanted for.
fn offer(recipe: Recipe, job: &Job, manifest: &Manifest) -> Option<Offer> {
    let mut formula = recipe.formula;
    let mut sources = Vec::new();
    let inputs = formula.terms.iter_mut().flat_map(|term| &mut term.inputs);
    for (input, (field, steps)) in inputs.zip(recipe.inputs) {
        let own_steps = |id| &manifest.run(id).steps;
        let is_read = |&id: &_| id != job.id && own_steps(id).iter().any(|at| steps.contains(at));
        let runs: Vec<_> = manifest.run_ids_of(field).filter(is_read).collect();
        input.runs = runs.len();
        input.last_step = *runs.iter().filter_map(|&id| own_steps(id).last()).max()?;
        sources.extend(runs);
    }
    Some(Offer { formula, sources })
}

/// Gives a `job` its windows, and the offers that its field's plan has for it.
pub fn prepare(
    job: &mut Job,
    plans: &BTreeMap<FieldId, Plan>,
    manifest: &Manifest,
    options: &Options,
) {
    let plan = plans.get(&job.id.field).filter(|_| !job.is_exact());
    let numbers = &job.open.numbers;
    job.windows = windows(
        numbers,
        plan.map_or(&[], |plan| &plan.breaks),
        options.effort,
    );
    if let Some(plan) = plan {
        let recipes = plan.recipes(job.id.field, numbers, job.windows.len());
        let offers = recipes
            .into_iter()
            .filter_map(|own| offer(own, job, manifest));
        job.offers = offers.collect();
    }
}
