//! Rehearses each field of the tracks that are held, under every row's bounds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::costs::{Run, Work};
use super::flow::Gauges;
use super::sample::{Kept, TrackSample};
use super::sums::{FieldSums, Sums, scaled};
use crate::archive::Options;
use crate::codec::Errors;
use crate::codec::field::formula::FormulaGuide;
use crate::codec::field::{Frame, Warp};
use crate::error::Result;
use crate::fit::field::{Draft, Guiding, Rehearsal, Troupe, windows};
use crate::fit::guides::{Plan, Recipe, Snapshot, StandIn, Subject};
use crate::fit::{Effort, exact, warp};
use crate::format::FieldId;
use crate::series::Place;

/// Even noise of up to this share of the bound is as strong as the errors of decoding.
const NOISE: f64 = 0.85;
/// An exact window's hash, its section and its place in the manifest.
const EXACT_WINDOW_BYTES: f64 = 12.0;

/// All that is rehearsed together.
pub struct Cast<'a> {
    pub tracks: &'a [&'a TrackSample],
    pub plans: BTreeMap<FieldId, Plan>,
    pub rows: &'a [Options],
    /// What the velocity may be called.
    pub velocity: &'a [&'a str],
}

/// Every field under one row's bounds.
type Subjects<'a> = HashMap<FieldId, Subject<'a>>;

/// One field, with what it keeps from one run and row to the next.
struct Player<'a> {
    track: &'a TrackSample,
    field: usize,
    plan: Option<&'a Plan>,
    troupe: Troupe,
    /// The number of nodes that each has, and the region that it is.
    regions: Vec<(usize, usize)>,
    coordinates: Arc<Vec<[f64; 3]>>,
    warp: Option<Warp>,
    /// If it is the velocity.
    gauges: Option<Gauges>,
    /// What the arrays at some steps take exactly, which no bound changes.
    exact: HashMap<Vec<i64>, f64>,
}

fn largest_error(frame: &Frame) -> f64 {
    frame.tolerance.around(frame.largest())
}

fn errors_of(rehearsal: &Rehearsal) -> Errors {
    let mut errors = Errors::default();
    for patch in &rehearsal.patches {
        for (original, decoded) in patch.originals.iter().zip(&patch.decoded) {
            let original = original.as_f64();
            for (&value, decoded) in original.iter().zip(decoded) {
                if value.is_finite() {
                    errors.record(value, (decoded - value).abs());
                }
            }
        }
    }
    errors
}

/// The values that stand in for a recipe's inputs. A field predicts itself only from `earlier` steps.
fn stand_in<'a>(
    recipe: &Recipe,
    own: FieldId,
    subjects: &'a Subjects,
    numbers: &'a [i64],
    earlier: usize,
) -> StandIn<'a> {
    let is_an_echo = recipe.inputs.iter().any(|(id, _)| *id == own);
    StandIn {
        inputs: recipe.inputs.iter().map(|(id, _)| &subjects[id]).collect(),
        numbers: if is_an_echo {
            &numbers[..earlier]
        } else {
            numbers
        },
        noise: NOISE,
    }
}

impl<'a> Player<'a> {
    fn new(cast: &'a Cast, track: &'a TrackSample, field: usize) -> Result<Self> {
        let place = track.fields[field].key.place;
        let regions = track.excerpt.at(place).regions.iter().cloned().enumerate();
        let regions = Vec::from_iter(regions.filter(|(_, nodes)| !nodes.is_empty()));
        let subject = track.subject(field, None);
        let is_velocity = cast.velocity_of(track) == Some(field);
        let gauges = subject.as_ref().filter(|_| is_velocity);
        Ok(Self {
            track,
            field,
            plan: subject.as_ref().and_then(|own| cast.plans.get(&own.id)),
            troupe: Troupe::new(
                regions
                    .iter()
                    .map(|(_, own)| own.clone().collect())
                    .collect(),
                track.excerpt.at(place).is_whole(),
            ),
            regions: regions
                .iter()
                .map(|(index, own)| (own.len(), *index))
                .collect(),
            gauges: gauges
                .map(|own| Gauges::new(&track.excerpt, own))
                .transpose()?
                .flatten(),
            coordinates: Arc::new(
                subject
                    .map(|own| own.site.coordinates())
                    .unwrap_or_default(),
            ),
            warp: warp::evening(&track.mesh),
            exact: HashMap::new(),
        })
    }

    fn exact_bytes(&mut self, arrays: &[&Kept]) -> Result<f64> {
        let numbers = Vec::from_iter(arrays.iter().map(|kept| kept.number));
        if let Some(&bytes) = self.exact.get(&numbers) {
            return Ok(bytes);
        }
        let samples = Vec::from_iter(arrays.iter().filter_map(|kept| kept.stretches.clone()));
        let windows = exact::windows(&samples, self.track.fields[self.field].key.place)?;
        let bytes: usize = windows.iter().map(|window| window.payload.len()).sum();
        let sampled: usize = samples
            .iter()
            .map(|own| own.tuples() * own.components())
            .sum();
        let whole: usize = arrays.iter().map(|kept| kept.whole_values).sum();
        let scale = whole as f64 / sampled.max(1) as f64;
        let bytes = scale * bytes as f64 + EXACT_WINDOW_BYTES * windows.len() as f64;
        self.exact.insert(numbers, bytes);
        Ok(bytes)
    }

    /// The `run` has arrays of the `subject` that are all bounded.
    fn play_run(
        &mut self,
        subject: &Subject,
        run: &[&Snapshot],
        subjects: &Subjects,
    ) -> Result<Sums> {
        let numbers = Vec::from_iter(run.iter().map(|own| own.number));
        let frames = Vec::from_iter(run.iter().filter_map(|own| own.frame.clone()));
        let worst = frames.iter().map(largest_error).fold(0.0, f64::max);
        let breaks = self.plan.map_or(&[][..], |plan| &plan.breaks);
        let windows = windows(&numbers, breaks, Effort::Default);
        let recipes = self
            .plan
            .map(|plan| plan.recipes(subject.id, &numbers, windows.len()));
        let recipes = recipes.unwrap_or_default();
        let all = &self.track.numbers;
        let earlier = all.partition_point(|&own| own < numbers[0]);
        let stand_ins = recipes
            .iter()
            .map(|own| stand_in(own, subject.id, subjects, all, earlier));
        let stand_ins = Vec::from_iter(stand_ins);
        let mut guides = Vec::new();
        for (recipe, supply) in recipes.into_iter().zip(&stand_ins) {
            let inputs = supply.inputs.iter().map(|own| own.operand(supply.numbers));
            let guide =
                FormulaGuide::new(recipe.formula, subject.operand(&numbers), inputs.collect())?;
            guides.push(Guiding { guide, supply });
        }
        let window_count = windows.len();
        let originals = run.iter().map(|own| own.values.clone()).collect();
        let coordinates = self.coordinates.clone();
        let draft = Draft::new(
            originals,
            frames,
            coordinates,
            self.warp,
            windows,
            Effort::Default,
        )?;
        let rehearsal = self.troupe.rehearse(&draft, &guides)?;

        let choice = self.track.excerpt.at(subject.key.place);
        let patches = rehearsal.patches.iter();
        let sampled: usize = patches
            .map(|own| self.regions[own.stage].0 * own.steps.len())
            .sum();
        let whole = Run {
            nodes: choice.whole,
            windows: window_count,
            scale: (choice.whole * run.len()) as f64 / sampled.max(1) as f64,
            region_nodes: choice.inner() as f64 / self.regions.len() as f64,
            guides: guides.len(),
        };
        let (bytes, work) = whole.cost(&rehearsal);
        let errors = Errors {
            worst,
            ..scaled(errors_of(&rehearsal), whole.scale)
        };
        let mut sums = self.sums(bytes, errors, work);
        if let Some(gauges) = &self.gauges {
            let region_of = |stage: usize| self.regions[stage].1;
            sums.flow = Some(gauges.measure(&rehearsal.patches, region_of, whole.scale));
        }
        Ok(sums)
    }

    fn sums(&self, bytes: f64, errors: Errors, work: Work) -> Sums {
        let key = &self.track.fields[self.field].key;
        let mut sums = Sums {
            work,
            ..Sums::default()
        };
        let own = FieldSums {
            bytes,
            errors,
            is_float: key.scalar.is_float() && key.place != Place::Field,
        };
        sums.add_field(&key.name, own);
        sums
    }

    fn play(&mut self, row: usize, subjects: &Subjects) -> Result<Sums> {
        let TrackSample {
            index,
            first_new,
            fields,
            ..
        } = self.track;
        let kept = fields[self.field].kept.iter();
        let exact = kept.filter(|own| own.number >= *first_new && own.frames[row].is_none());
        let exact = Vec::from_iter(exact);
        let work = Work::of_exact(exact.iter().map(|kept| kept.whole_values).sum());
        let bytes = self.exact_bytes(&exact)?;
        let mut sums = self.sums(bytes, Errors::default(), work);
        let id = FieldId {
            track: *index,
            field: self.field,
        };
        let Some(subject) = subjects.get(&id) else {
            return Ok(sums);
        };
        if subject.bounded().next().is_none() {
            sums.flow = self.gauges.as_ref().map(Gauges::exact);
        }
        let cuts = self.plan.map_or(&[][..], |plan| &plan.cuts);
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        for own in subject.bounded().filter(|own| own.number >= *first_new) {
            let is_relative = own.frame.as_ref().is_some_and(Frame::is_relative);
            let stretch = cuts.partition_point(|&cut| cut <= own.number);
            runs.entry((stretch, is_relative)).or_default().push(own);
        }
        for run in runs.values() {
            sums.add(self.play_run(subject, run, subjects)?);
        }
        Ok(sums)
    }
}

impl Cast<'_> {
    /// On points if it is there, as a report takes it.
    fn velocity_of(&self, track: &TrackSample) -> Option<usize> {
        let mut wanted = itertools::iproduct!([Place::Point, Place::Cell], self.velocity);
        wanted.find_map(|(place, name)| {
            track.fields.iter().position(|field| {
                let key = &field.key;
                key.place == place && key.components == 3 && key.name.eq_ignore_ascii_case(name)
            })
        })
    }

    fn fields(&self) -> impl Iterator<Item = (&TrackSample, usize)> {
        let tracks = self.tracks.iter();
        tracks.flat_map(|&track| (0..track.fields.len()).map(move |field| (track, field)))
    }

    /// For each row.
    pub fn rehearse(&self) -> Result<Vec<Sums>> {
        let subjects_under = |row: usize| {
            let all = self
                .fields()
                .filter_map(|(track, field)| track.subject(field, Some(row)));
            Subjects::from_iter(all.map(|subject| (subject.id, subject)))
        };
        let subjects = Vec::from_iter((0..self.rows.len()).map(subjects_under));
        let play_all_rows = |(track, field)| {
            self.rows[0].cancel.check()?;
            let mut player = Player::new(self, track, field)?;
            // The walk is tuned on the first row that is played.
            let middle = subjects.len() / 2;
            let order = (middle..subjects.len()).chain(0..middle);
            let played = order.map(|row| player.play(row, &subjects[row]));
            let mut played: Vec<_> = played.collect::<Result<_>>()?;
            played.rotate_right(middle);
            Ok(played)
        };
        let fields = Vec::from_iter(self.fields())
            .into_par_iter()
            .with_max_len(1);
        let played: Vec<Vec<_>> = fields.map(play_all_rows).collect::<Result<_>>()?;
        let mut totals = vec![Sums::default(); self.rows.len()];
        for rows in played {
            totals
                .iter_mut()
                .zip(rows)
                .for_each(|(total, own)| total.add(own));
        }
        Ok(totals)
    }
}
