//! Feeds an archive's decoded steps to a compressor.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::choice::{Choice, origin_of};
use crate::archive::compress::{Compressor, Framer, Options};
use crate::archive::read::{Archive, Field, Scan, Track};
use crate::codec::field::Frame;
use crate::error::{Context, Result};
use crate::layouts::{Origin, StepSink};
use crate::series::Step;
use crate::series::pieces::Region;

/// The steps of a track that are on one stored mesh. Each stretch is a track of the part.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub track: usize,
    pub mesh: usize,
}

/// A track that is being fed.
struct Feed<'a> {
    track: Track<'a>,
    fields: Vec<Field<'a>>,
    origin: Origin,
    pieces: HashMap<i64, Arc<[Region]>>,
}

impl<'a> Feed<'a> {
    fn new(track: Track<'a>, choice: &Choice, is_patch: bool) -> Self {
        let files = track.stored().files_of(track.index);
        let fields = track.fields();
        Self {
            track,
            fields: fields
                .filter(|own| choice.recoded.contains_key(&own.id))
                .collect(),
            origin: Origin {
                is_patch,
                ..origin_of(track)
            },
            pieces: files.map(|own| own.pieces(track.index)).unwrap_or_default(),
        }
    }

    fn requests(&self, number: i64) -> Vec<(Field<'a>, i64)> {
        let present = self.fields.iter().filter(|own| own.has_step(number));
        present.map(|&field| (field, number)).collect()
    }

    fn frames(
        &self,
        step: &Step,
        choice: &Choice,
        options: &Options,
    ) -> Result<Vec<Option<Frame>>> {
        let mut frames = Vec::new();
        for ((field, number), (key, array)) in
            self.requests(step.number).into_iter().zip(&step.arrays)
        {
            let lossy = &choice.recoded[&field.id];
            frames.push(match lossy.get(&number) {
                Some(earlier) => earlier
                    .frame(choice.bounds[&field.id], array, self.origin)
                    .within(|| format!("field {}", field.label()))?,
                None if choice.keeps_exact_steps && !lossy.is_empty() => None,
                None => Framer::new(self.origin, step, key, array).frame(options),
            });
        }
        Ok(frames)
    }
}

/// The tracks that have fields to code again. Those that were predicted from each other stay
/// together, with the largest last.
fn parties<'a>(archive: &'a Archive, choice: &Choice) -> Vec<Vec<Track<'a>>> {
    let stored = archive.stored();
    let mut leaders = BTreeMap::from_iter(choice.recoded.keys().map(|id| (id.track, id.track)));
    for &id in choice.recoded.keys() {
        let runs = stored.manifest.field(id).runs.iter();
        for source in runs.flat_map(|run| run.sources()) {
            let own = leaders[&id.track];
            let theirs = leaders.get(&source.field.track).copied().unwrap_or(own);
            for leader in leaders.values_mut().filter(|leader| **leader == own) {
                *leader = theirs;
            }
        }
    }
    let mut parties = BTreeMap::<_, Vec<_>>::new();
    for (track, leader) in leaders {
        parties.entry(leader).or_default().push(stored.track(track));
    }
    let points = |track: &Track| stored.manifest.meshes[track.steps()[0].mesh].name.points;
    let in_order = |party: Vec<Track<'a>>| party.into_iter().sorted_by_key(points).collect();
    parties.into_values().map(in_order).collect()
}

fn numbers_of(party: &[Track]) -> Vec<i64> {
    let steps = party.iter().flat_map(|track| track.steps());
    Vec::from_iter(BTreeSet::from_iter(steps.map(|step| step.number)))
}

struct Feeder<'a, 'c> {
    archive: &'a Archive,
    choice: &'a Choice,
    options: &'a Options,
    compressor: &'a mut Compressor<'c>,
    stretches: Vec<Stretch>,
}

impl Feeder<'_, '_> {
    fn feed(&mut self, feeds: &[Feed], scan: &Scan, numbers: &[i64]) -> Result<()> {
        let wanted = numbers.iter().cartesian_product(feeds);
        let requests = wanted
            .clone()
            .flat_map(|(&number, feed)| feed.requests(number));
        let mut arrays = scan.read(&Vec::from_iter(requests))?.into_iter();
        let mut steps = Vec::new();
        for (&number, feed) in wanted {
            let Some(record) = feed.track.step(number) else {
                continue;
            };
            let stretch = Stretch {
                track: feed.track.index,
                mesh: record.mesh,
            };
            let series = match feed.track.name() {
                name if stretch.mesh == feed.track.steps()[0].mesh => name.into(),
                name => format!("{name} on mesh {}", stretch.mesh),
            };
            let mesh = scan.mesh_at_rest(feed.track, number)?;
            let mut step = Step::new(number, record.time, mesh).in_series(&series);
            let keys = feed
                .requests(number)
                .into_iter()
                .map(|(own, _)| own.key().clone());
            step.arrays = keys.zip(arrays.by_ref()).collect();
            step.pieces = feed.pieces.get(&number).cloned().unwrap_or_default();
            steps.push((feed, stretch, step));
        }
        let (choice, options) = (self.choice, self.options);
        let frames = steps
            .par_iter()
            .map(|(feed, _, step)| feed.frames(step, choice, options));
        let frames = frames.collect::<Result<_>>().in_file(self.archive.path())?;
        let with_origin = |(feed, stretch, step): (&Feed, _, _)| (stretch, (feed.origin, step));
        let (stretches, steps): (Vec<_>, _) = steps.into_iter().map(with_origin).unzip();
        let tracks = self.compressor.push_framed(steps, frames, numbers.len())?;
        for (track, stretch) in tracks.into_iter().zip(stretches) {
            // A new one takes the next index.
            if track == self.stretches.len() {
                self.stretches.push(stretch);
            }
        }
        Ok(())
    }

    fn feed_party(&mut self, party: &[Track]) -> Result<()> {
        let feed = |(place, &track)| Feed::new(track, self.choice, place + 1 < party.len());
        let feeds = Vec::from_iter(party.iter().enumerate().map(feed));
        let numbers = numbers_of(party);
        let wanted = numbers.iter().cartesian_product(&feeds);
        let scan = Scan::new(
            self.archive,
            wanted.flat_map(|(&number, feed)| feed.requests(number)),
        );
        for numbers in numbers.chunks(scan.batch_steps()) {
            self.feed(&feeds, &scan, numbers)?;
        }
        self.compressor.end_series()
    }
}

/// Returns the stretch that each of the compressor's tracks is.
pub fn recode(
    archive: &Archive,
    choice: &Choice,
    compressor: &mut Compressor,
    options: &Options,
) -> Result<Vec<Stretch>> {
    let parties = parties(archive, choice);
    compressor.total_steps = parties.iter().map(|own| numbers_of(own).len()).sum();
    let mut feeder = Feeder {
        archive,
        choice,
        options,
        compressor,
        stretches: Vec::new(),
    };
    parties
        .iter()
        .try_for_each(|party| feeder.feed_party(party))?;
    Ok(feeder.stretches)
}
