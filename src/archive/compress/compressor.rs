//! Takes steps, and codes them whenever enough have gathered.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::backlog::Move;
use super::bounds::frames_for;
use super::draft::DraftArchive;
use super::intake::{Arrival, Intake};
use super::job::{Job, Outcome};
use super::options::{Event, Options};
use super::outcome::Compressed;
use super::sources::{Shelf, Written, with_options};
use crate::archive::packer::Packer;
use crate::archive::read::{Archive, Decoded};
use crate::archive::runs::map_runs;
use crate::codec::field::Frame;
use crate::disk::Input;
use crate::error::{Result, ensure};
use crate::fit::field::Guiding;
use crate::fit::{Effort, Fitter};
use crate::layouts::{Origin, StepSink};
use crate::net::Model;
use crate::series::Step;
use crate::train::Trainer;

/// Reading counts for this share of the progress, and coding for the rest.
const READING_SHARE: f64 = 0.2;

pub struct Compressor<'a> {
    options: &'a Options,
    trainer: Trainer,
    scratch_folder: PathBuf,
    intake: Intake<'a>,
    pub draft: DraftArchive,
    pub total_steps: usize,
}

impl StepSink for Compressor<'_> {
    fn push(&mut self, steps: Vec<(Origin, Step)>, saved_steps: usize) -> Result<Vec<usize>> {
        let frames: Vec<_> = steps
            .par_iter()
            .map(|(origin, step)| frames_for(self.options, *origin, step))
            .collect();
        self.push_framed(steps, frames, saved_steps)
    }

    fn has_series(&self, name: &str) -> bool {
        let mut tracks = self.draft.manifest.tracks.iter();
        tracks.any(|track| track.series == name)
    }

    fn keep(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let draft = &mut self.draft;
        if draft.ledger.has_attachment(name) {
            return Ok(());
        }
        let Options { cancel, memory, .. } = self.options;
        let mut packer = Packer::new(&mut draft.store, &mut draft.manifest, cancel, *memory);
        let hash = packer.add(name, false, &Input::from_bytes(bytes))?;
        draft.ledger.note_attachment(name.into(), hash);
        packer.finish()
    }

    /// Small tracks wait, to be coded side by side.
    fn end_series(&mut self) -> Result<()> {
        if self
            .intake
            .is_worth_closing(self.draft.meshes.pending_bytes())
        {
            self.flush(true)?;
            self.intake.close_tracks();
        }
        Ok(())
    }
}

impl<'a> Compressor<'a> {
    pub fn create(
        output: &Path,
        options: &'a Options,
        mut inputs: Vec<PathBuf>,
        total_steps: usize,
    ) -> Result<Self> {
        options.validate()?;
        inputs.extend(options.mesh.iter().chain(&options.attach).cloned());
        let draft = DraftArchive::create(output, options, inputs)?;
        let scratch_folder = options.scratch_folder(output)?;
        let is_big = options.model != Model::Field || options.effort == Effort::Max;
        Ok(Self {
            options,
            trainer: Trainer::new(options.device, is_big)?,
            intake: Intake::new(options),
            scratch_folder,
            draft,
            total_steps,
        })
    }

    /// As [`StepSink::push`], with the `frames` of each step's arrays.
    pub fn push_framed(
        &mut self,
        steps: Vec<(Origin, Step)>,
        frames: Vec<Vec<Option<Frame>>>,
        saved_steps: usize,
    ) -> Result<Vec<usize>> {
        self.options.cancel.check()?;
        let mut tracks = Vec::new();
        let mut next_move = Move::Wait;
        for ((origin, step), frames) in steps.into_iter().zip(frames) {
            let arrival = self.intake.arrival(&step);
            if arrival == Arrival::NewMesh {
                self.flush(false)?;
            }
            let series = step.series.clone();
            let draft = &mut self.draft;
            tracks.push(self.intake.add(draft, origin, step, arrival, frames)?);
            next_move = self.intake.next_move(&series);
            if next_move == Move::Code {
                self.flush(false)?;
            }
        }
        // These steps were all in memory anyway.
        if next_move == Move::Stage {
            self.stage()?;
        }
        self.advance(READING_SHARE * saved_steps as f64);
        Ok(tracks)
    }

    fn advance(&self, steps: f64) {
        self.options.tell(Event::Advanced {
            steps,
            total: self.total_steps,
        });
    }

    /// Frees the memory of all that is pending.
    fn stage(&mut self) -> Result<()> {
        self.intake
            .stage(&self.draft.manifest, &self.scratch_folder)?;

        let jobs = if self.intake.exact_bytes() >= self.options.memory / 4 {
            self.intake.take_exact_jobs(&self.draft.manifest)
        } else {
            Vec::new()
        };
        self.code(jobs, None)
    }

    /// Codes all that is pending, and writes it. `is_the_end` says that the open tracks will have no
    /// more steps.
    fn flush(&mut self, is_the_end: bool) -> Result<()> {
        let is_staged = self.intake.is_staged();
        let mut jobs = self
            .intake
            .take_jobs(&mut self.draft.manifest, is_the_end)?;
        if is_staged || jobs.is_empty() {
            self.code(Vec::new(), None)?;
        }
        let scratch = self.scratch_folder.clone();
        let mut shelf = Shelf {
            arrays: Decoded::new(),
            room: self.options.memory / 2,
            scratch: &scratch,
            cancel: &self.options.cancel,
        };
        while !jobs.is_empty() {
            let waiting: HashSet<_> = jobs.iter().map(|job| job.id).collect();
            let is_ready = |job: &mut Job| job.sources().all(|run| !waiting.contains(&run));
            // A staged one has blocks enough for every thread, and tables as large as the mesh.
            let most = if is_staged { 1 } else { usize::MAX };
            let wave: Vec<_> = jobs.extract_if(.., is_ready).take(most).collect();
            assert!(!wave.is_empty(), "plans form no loops");
            self.code_wave(wave, &mut shelf)?;
            shelf.keep_for(&jobs, &self.draft.manifest);
        }
        Ok(())
    }

    /// Codes `jobs` whose sources are all written.
    fn code_wave(&mut self, jobs: Vec<Job>, shelf: &mut Shelf) -> Result<()> {
        if jobs.iter().all(|job| job.offers.is_empty()) {
            return self.code(jobs, None);
        }
        let bodies = self.intake.bodies(&self.draft.manifest);
        let archive = shelf.fill(&self.draft, bodies, &jobs)?;
        self.code(jobs, Some((&archive, &shelf.arrays)))
    }

    /// Codes the `jobs` and any new meshes side by side, and writes them.
    fn code(&mut self, mut jobs: Vec<Job>, written: Option<Written>) -> Result<()> {
        let options = self.options;
        let fitter = Fitter {
            effort: options.effort,
            disabled: &options.disabled,
            seed: options.seed,
            trainer: &self.trainer,
            cancel: &options.cancel,
        };
        if options.model != Model::Field {
            self.draft.add_networks(&mut jobs, options, fitter)?;
        }
        let (outcomes, meshes) = rayon::join(
            || self.encode(&jobs, fitter, written),
            || self.draft.meshes.encode_pending(),
        );
        self.draft.store_meshes(meshes?)?;
        for (job, outcome) in jobs.into_iter().zip(outcomes) {
            self.draft.store_run(job, outcome?)?;
        }
        Ok(())
    }

    fn encode(
        &self,
        jobs: &[Job],
        fitter: Fitter,
        written: Option<Written>,
    ) -> Vec<Result<Outcome>> {
        // The largest first, so that the small ones fill the gaps.
        let mut order: Vec<_> = (0..jobs.len()).collect();
        order.sort_by_key(|&at| Reverse(jobs[at].bytes()));
        let encode = |&at: &usize| {
            let done = |share: f64| {
                self.advance((1.0 - READING_SHARE) * share * jobs[at].steps);
                fitter.cancel.check()
            };
            let encode = |options: Vec<Guiding>| jobs[at].encode(fitter, options, done);
            (at, with_options(&jobs[at], written, encode))
        };
        let mut outcomes = map_runs(&order, self.options.model, encode);
        outcomes.sort_by_key(|(at, _)| *at);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    fn ensure_options_were_used(&self) -> Result<()> {
        let manifest = &self.draft.manifest;
        if manifest.tracks.is_empty() {
            ensure!(
                !manifest.attachments.is_empty(),
                Usage,
                "there are no steps to compress"
            );
            return Ok(());
        }
        let fields = manifest.tracks.iter().flat_map(|track| &track.fields);
        let names: BTreeSet<_> = fields.map(|field| field.key.name.clone()).collect();
        self.options.check_names(&names)?;
        self.intake.ensure_faces_are_used(manifest)?;
        self.draft.meshes.ensure_reference_fits()
    }

    /// Codes what is left, and gives the file its name. Returns what trained the networks.
    pub fn close(mut self, before_rename: impl FnOnce() -> Result<()>) -> Result<String> {
        self.flush(true)?;
        self.draft
            .finish(|| self.options.cancel.check().and(before_rename()))?;
        Ok(self.trainer.device_name())
    }

    /// The same for an archive that is whole, so that every option must have had its use.
    pub fn finish(self, before_rename: impl FnOnce() -> Result<()>) -> Result<Compressed> {
        self.ensure_options_were_used()?;
        let path = self.draft.store.path().to_owned();
        let options = self.options;
        let device = self.close(before_rename)?;
        Ok(Compressed::of(&Archive::open(path)?, device, options))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::Effort;
    use crate::format::{Coding, TrackRecord};
    use crate::series::{Array, CellKind, Mesh, Place};
    use std::sync::Arc;

    /// Compresses two windows of two fields, with a slip in the bookkeeping after they were checked.
    fn compress_with(slip: impl FnOnce(&mut TrackRecord)) -> Result<Compressed> {
        let points: Vec<_> = (0..1500).map(|at| f64::from(at / 3)).collect();
        let mesh = Arc::new(Mesh::uniform(
            Array::new(3, &points)?,
            CellKind::Vertex,
            (0..500).collect(),
        )?);
        let wave = |phase: i64| {
            Array::new(
                1,
                &Vec::from_iter((0..500).map(|at| ((at + phase) as f64 / 40.0).sin())),
            )
        };
        let folder = tempfile::tempdir()?;
        let options = Options {
            effort: Effort::Fast,
            ..Options::default()
        };
        let mut compressor =
            Compressor::create(&folder.path().join("a.nrf"), &options, Vec::new(), 0)?;
        for number in 0..64 {
            let step = Step::new(number, None, mesh.clone());
            let step = step.with("p", Place::Point, wave(number)?).with(
                "q",
                Place::Point,
                wave(-3 * number)?,
            );
            compressor.push(vec![(Origin::default(), step)], 1)?;
        }
        compressor.flush(true)?;
        slip(&mut compressor.draft.manifest.tracks[0]);
        let result = compressor.finish(|| Ok(()));
        assert_eq!(
            folder.path().read_dir()?.count(),
            usize::from(result.is_ok())
        );
        result
    }

    #[test]
    fn an_archive_that_leads_to_other_units_than_were_checked_gets_no_name() {
        assert!(compress_with(|_| {}).is_ok());
        let slips: [fn(&mut TrackRecord); 5] = [
            |track| track.fields[0].runs[0].units.reverse(),
            |track| track.fields[0].runs[0].steps.swap(3, 4),
            |track| track.fields[0].runs = track.fields[1].runs.clone(),
            |track| drop(track.fields[1].runs.pop()),
            |track| {
                track.fields[0].runs[0].coding =
                    Coding::Exact(vec![0; track.fields[0].runs[0].windows.len()])
            },
        ];
        for slip in slips {
            let message = compress_with(slip).unwrap_err().to_string();
            assert!(
                message.contains("reading it back failed: field"),
                "{message}"
            );
        }
    }
}
