//! Sorts incoming steps into tracks and fields.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use super::backlog::{Backlog, Move};
use super::bounds::frame_for_motion;
use super::draft::DraftArchive;
use super::job::Job;
use super::open_track::OpenTrack;
use super::options::{Event, Options};
use super::pending::OpenRun;
use super::trails::{prepare, trail};
use crate::codec::field::Frame;
use crate::disk::Scratch;
use crate::error::{Error, Result, ensure, error};
use crate::fit::guides::{self, Plan};
use crate::fit::original::total_bytes;
use crate::format::{FieldId, Manifest, StepRecord, TrackRecord};
use crate::geometry::Body;
use crate::layouts::{Origin, load_faces};
use crate::series::{Face, Step};

/// The most finished tracks that wait at once.
const MOST_PENDING_TRACKS: usize = 64;

/// How a step relates to those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    NewSeries,
    SameTrack,
    /// Its series starts another track, so what waits must be taken first.
    NewMesh,
}

pub struct Intake<'a> {
    options: &'a Options,
    /// By series.
    open: BTreeMap<String, OpenTrack>,
    pending_bytes: usize,
    /// Where the bounded runs that wait are, once they have outgrown memory.
    scratch: Option<Arc<Scratch>>,
    /// Why the faces did not fit the tracks so far.
    unfitted_faces: Option<Error>,
}

fn describe(step: &Step) -> String {
    let names: Vec<_> = step.arrays.iter().map(|(key, _)| &*key.name).collect();
    let arrays = if names.is_empty() {
        "no arrays".into()
    } else {
        names.join(", ")
    };
    let points = step.mesh.points().count();
    let cells = step.mesh.topology().cell_count();
    format!(
        "{}: {points} points and {cells} cells from step {}, with {arrays}",
        step.series, step.number
    )
}

impl<'a> Intake<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            open: BTreeMap::new(),
            pending_bytes: 0,
            scratch: None,
            unfitted_faces: None,
        }
    }

    /// Comparing meshes is costly, so this is asked once for each step.
    pub fn arrival(&self, step: &Step) -> Arrival {
        match self.open.get(&step.series) {
            None => Arrival::NewSeries,
            Some(open) if open.can_take(&step.mesh) => Arrival::SameTrack,
            Some(_) => Arrival::NewMesh,
        }
    }

    /// What to do with all that waits, now that `series` has had a step.
    pub fn next_move(&self, series: &str) -> Move {
        let open = &self.open[series];
        let backlog = Backlog {
            steps: open.pending_steps,
            bytes: self.pending_bytes,
            step_bytes: open.step_bytes,
            is_staged: self.is_staged(),
        };
        match backlog.next_move(self.options) {
            Move::Code if open.origin.is_patch => Move::Wait,
            next_move => next_move,
        }
    }

    pub fn is_staged(&self) -> bool {
        self.scratch.is_some()
    }

    /// Moves all bounded runs out of memory, to a scratch file in `folder`.
    pub fn stage(&mut self, manifest: &Manifest, folder: &Path) -> Result<()> {
        let scratch = match &self.scratch {
            Some(scratch) => scratch,
            None => self.scratch.insert(Arc::new(Scratch::create(folder)?)),
        };
        let mut tracks = self.open.values_mut();
        tracks.try_for_each(|track| track.stage(manifest, scratch))
    }

    pub fn exact_bytes(&self) -> usize {
        let fields = self.open.values().flat_map(|track| &track.fields);
        let exact = fields
            .flat_map(|field| &field.open)
            .filter(|open| open.is_exact());
        exact.map(|open| total_bytes(&open.arrays)).sum()
    }

    /// The exact runs that wait. Their windows are short anyway, so they need not wait for the rest.
    pub fn take_exact_jobs(&mut self, manifest: &Manifest) -> Vec<Job> {
        let tracks = self.open.values_mut();
        tracks
            .flat_map(|track| track.take_jobs(manifest, OpenRun::is_exact))
            .collect()
    }

    /// Whether enough finished tracks wait, beside meshes of `mesh_bytes`.
    pub fn is_worth_closing(&self, mesh_bytes: usize) -> bool {
        self.pending_bytes + mesh_bytes >= self.options.memory / 8
            || self.open.len() >= MOST_PENDING_TRACKS
    }

    pub fn close_tracks(&mut self) {
        self.open.clear();
    }

    fn faces_of(&mut self, step: &Step) -> Vec<Face> {
        let is_volume = step.mesh.topology().is_unstructured();
        let Some(folder) = self.options.faces.as_ref().filter(|_| is_volume) else {
            return step.faces.to_vec();
        };
        load_faces(folder, step).unwrap_or_else(|cause| {
            self.unfitted_faces.get_or_insert(cause);
            Vec::new()
        })
    }

    fn start_track(&mut self, manifest: &mut Manifest, origin: Origin, step: &Step) {
        let faces = self.faces_of(step);
        self.options.tell(Event::Found(describe(step)));
        let open = OpenTrack::new(manifest.tracks.len(), step.mesh.clone(), origin);
        self.open.insert(step.series.clone(), open);
        manifest.tracks.push(TrackRecord {
            series: step.series.clone(),
            steps: Vec::new(),
            fields: Vec::new(),
            faces,
        });
    }

    /// Takes a step, with a frame for each of its arrays. Returns its track.
    pub fn add(
        &mut self,
        draft: &mut DraftArchive,
        origin: Origin,
        step: Step,
        arrival: Arrival,
        frames: Vec<Option<Frame>>,
    ) -> Result<usize> {
        let number = step.number;
        let current = self.open.get(&step.series);
        if let Some(latest) =
            current.and_then(|open| draft.manifest.tracks[open.index].steps.last())
        {
            ensure!(
                latest.number < number,
                Input,
                "step {number} follows step {}; steps must ascend",
                latest.number
            );
        }
        if arrival != Arrival::SameTrack {
            self.start_track(&mut draft.manifest, origin, &step);
        }
        let open = self
            .open
            .get_mut(&step.series)
            .expect("the track was just started");
        let track = &mut draft.manifest.tracks[open.index];
        let mesh = match track.steps.first() {
            Some(first) => first.mesh,
            None => draft.meshes.add(&step.mesh),
        };
        let time = step.time.or(self.options.dt.map(|dt| dt * number as f64));
        track.steps.push(StepRecord { number, time, mesh });
        draft
            .ledger
            .note_step(open.index, number, draft.meshes.name(mesh));

        let place = open.timeline.push(number);
        open.step_bytes = 0;
        let with_frame = |points| {
            let frame = frame_for_motion(self.options, origin, &step, &points);
            (points, frame)
        };
        let motion = open.motion(&step.mesh).map(with_frame);
        for ((key, array), frame) in step.arrays.into_iter().zip(frames).chain(motion) {
            let has_key_type = key.scalar == array.scalar() && key.components == array.components();
            ensure!(
                has_key_type,
                Input,
                "array {} at step {number} is not of its key's type",
                key.name
            );
            draft.ledger.note_array(open.index, &key, number, &array);
            let index = open.field_index(track, key, self.options);
            let field = &mut track.fields[index];
            let is_twice = field
                .runs
                .iter()
                .any(|run| run.steps.last() == Some(&number));
            ensure!(
                !is_twice,
                Input,
                "step {number} has two arrays named {}",
                field.key.name
            );
            if let Some(frame) = frame.as_ref().filter(|_| self.options.uses_guides()) {
                open.fields[index].pulse.record(place, &array, frame);
            }
            open.step_bytes += open.fields[index].add(field, number, array, frame, &step.pieces);
        }
        self.pending_bytes += open.step_bytes;
        open.pending_steps += 1;
        Ok(open.index)
    }

    /// Looks for guides, and cuts runs where earlier beats call for it.
    fn plan(
        &mut self,
        manifest: &mut Manifest,
        is_the_end: bool,
    ) -> Result<BTreeMap<FieldId, Plan>> {
        if !self.options.uses_guides() {
            return Ok(BTreeMap::new());
        }
        let mut tracks: Vec<_> = self.open.values_mut().collect();
        tracks.sort_by_key(|open| open.index);
        let trails = tracks
            .iter()
            .filter_map(|open| trail(open, manifest, self.options));
        let plans = guides::plan(&Vec::from_iter(trails), self.options.effort, is_the_end)?;
        for open in tracks {
            for (id, pending) in manifest.field_ids(open.index).zip(&mut open.fields) {
                let Some(plan) = plans.get(&id) else { continue };
                pending.hops = plan.hops.clone();
                for &number in &plan.cuts {
                    pending.cut(&mut manifest.tracks[id.track].fields[id.field], number);
                }
            }
        }
        Ok(plans)
    }

    /// The mesh of each open track, by its index in the manifest.
    pub fn bodies(&self, manifest: &Manifest) -> HashMap<usize, Arc<Body>> {
        let mesh_of = |open: &OpenTrack| manifest.tracks[open.index].steps[0].mesh;
        let tracks = self.open.values();
        tracks
            .map(|open| (mesh_of(open), open.body.clone()))
            .collect()
    }

    /// All that waits. `is_the_end` says that the open tracks will have no more steps.
    pub fn take_jobs(&mut self, manifest: &mut Manifest, is_the_end: bool) -> Result<Vec<Job>> {
        let plans = self.plan(manifest, is_the_end)?;
        let mut steps = 0;
        for track in self.open.values_mut() {
            steps += std::mem::take(&mut track.pending_steps);
        }
        self.pending_bytes = 0;
        self.scratch = None;
        let tracks = self.open.values_mut();
        let mut jobs: Vec<_> = tracks
            .flat_map(|track| track.take_jobs(manifest, |_| true))
            .collect();
        let bytes: usize = jobs.iter().map(Job::bytes).sum();
        for job in &mut jobs {
            job.steps = steps as f64 * job.bytes() as f64 / bytes.max(1) as f64;
            prepare(job, &plans, manifest, self.options);
        }
        Ok(jobs)
    }

    pub fn ensure_faces_are_used(&self, manifest: &Manifest) -> Result<()> {
        let are_used = manifest.tracks.iter().any(|track| !track.faces.is_empty());
        if are_used || self.options.faces.is_none() {
            return Ok(());
        }
        let no_volume = || error!(Usage, "faces were given, but there is no volume mesh");
        Err(self.unfitted_faces.clone().unwrap_or_else(no_volume))
    }
}
