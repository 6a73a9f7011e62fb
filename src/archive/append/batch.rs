//! Compresses the files that an archive lacks, while a solver goes on writing beside them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::holdings::Holdings;
use super::plan::{Plan, Planner};
use super::settings::ensure_names_exist;
use super::unfinished::{Activity, Watch, ends_short};
use crate::archive::compress::{
    Compressor, Options, OwnArchives, Results, discover, input_warnings, left_out, read_results,
    tree_of, usual_attachments,
};
use crate::archive::read::{Archive, Track};
use crate::codec::Bound;
use crate::disk::{Input, Stamp};
use crate::error::{Context, Result};
use crate::format::Manifest;
use crate::layouts::{Claim, Inputs};
use crate::series::StepRange;

/// A batch that has been written.
pub struct Batch {
    pub device: String,
    pub outcome: Outcome,
    /// The archive's attachments of which the batch has all, and more.
    pub outgrown: BTreeSet<String>,
    /// Whether it has anything that the archive lacks.
    pub has_news: bool,
    pub left_out: Vec<String>,
    pub warnings: Vec<String>,
}

/// What became of the files.
pub struct Outcome {
    pub added: usize,
    pub unfinished: Vec<String>,
    /// All among the inputs but what must stay, by their names.
    passing: BTreeMap<String, PathBuf>,
}

impl Outcome {
    /// `archive` has the batch by now.
    pub fn deletable(&self, archive: &Archive) -> Vec<PathBuf> {
        let mut fields = archive.tracks().flat_map(Track::fields);
        if fields.any(|field| field.record().bound == Bound::None) {
            return Vec::new();
        }
        let layouts = archive.stored().layouts.iter();
        let single: HashSet<_> = layouts
            .flat_map(|own| own.names_of_single_steps())
            .collect();
        let held = self
            .passing
            .iter()
            .filter(|(name, _)| single.contains(name.as_str()));
        held.map(|(_, path)| path.clone()).collect()
    }
}

pub struct Attempt<'a> {
    pub paths: &'a [PathBuf],
    pub output: &'a Path,
    pub batch_path: &'a Path,
    pub holdings: &'a Holdings<'a>,
    pub options: &'a Options,
    pub watch: Watch,
}

/// Why an attempt ended with no batch.
enum Setback {
    /// These files have turned out to be unfinished.
    Unfinished(BTreeSet<String>),
    /// A layout has given up on some files, and must read the rest again.
    StartAgain,
}

impl Attempt<'_> {
    pub fn until_done(&mut self) -> Result<Batch> {
        loop {
            let (mut inputs, options) = discover(self.paths, self.options)?;
            self.holdings.ensure_results_are_unchanged(&inputs)?;
            let plan = self.plan(&mut inputs);
            // The plan has chosen the steps.
            let options = Options {
                steps: StepRange::ALL,
                ..options
            };
            let unfinished = loop {
                match self.write(&mut inputs, &plan, &options) {
                    Ok(Ok(batch)) => return Ok(batch),
                    Ok(Err(Setback::StartAgain)) => {}
                    Ok(Err(Setback::Unfinished(names))) => break names,
                    Err(error) => break self.changed(&inputs, &plan).ok_or(error)?,
                }
            };
            self.watch.unfinished.extend(unfinished);
        }
    }

    fn activity<'s>(&'s self, inputs: &'s Inputs) -> Activity<'s> {
        Activity {
            inputs,
            watch: &self.watch,
        }
    }

    /// Tells each layout what to read.
    fn plan(&self, inputs: &mut Inputs) -> Plan {
        let mut planner = Planner {
            holdings: self.holdings,
            activity: &self.activity(inputs),
            range: self.options.steps,
            plan: Plan::default(),
        };
        let saved = inputs.findings.iter().map(|own| own.saved());
        let resumptions: Vec<_> = saved.map(|own| planner.resumptions(&own)).collect();
        let plan = planner.plan;
        for (finding, resumptions) in inputs.findings.iter_mut().zip(resumptions) {
            finding.resume(resumptions);
        }
        plan
    }

    /// The chosen files that have changed since they were listed, if any have.
    fn changed(&self, inputs: &Inputs, plan: &Plan) -> Option<BTreeSet<String>> {
        let activity = self.activity(inputs);
        let changed = plan.chosen.iter().filter(|name| activity.has_changed(name));
        Some(BTreeSet::from_iter(changed.cloned())).filter(|names| !names.is_empty())
    }

    /// The fresh files that could not be read, or that end a track with too few arrays.
    fn cut_short(
        &self,
        inputs: &Inputs,
        plan: &Plan,
        results: &Results,
        batch: &Manifest,
    ) -> BTreeSet<String> {
        let mut suspects = &plan.chosen - &results.names;
        let tracks = batch.tracks.iter();
        for track in tracks.filter(|own| ends_short(own, self.holdings)) {
            let last_files = plan.last_files.get(&track.series).cloned();
            suspects.extend(last_files.unwrap_or_default());
        }
        let activity = self.activity(inputs);
        suspects.retain(|name| activity.is_fresh(name));
        suspects
    }

    fn write(
        &self,
        inputs: &mut Inputs,
        plan: &Plan,
        options: &Options,
    ) -> Result<Result<Batch, Setback>> {
        let mut compressor = Compressor::create(self.batch_path, options, Vec::new(), plan.steps)?;
        let earlier = self.holdings.archive.map(|own| &own.stored().manifest);
        if let Some(earlier) = earlier {
            compressor.draft.meshes.borrow_from(earlier);
        }
        let Some(results) = read_results(inputs, &mut compressor, options)? else {
            return Ok(Err(Setback::StartAgain));
        };
        let manifest = &compressor.draft.manifest;
        let cut_short = self.cut_short(inputs, plan, &results, manifest);
        if !cut_short.is_empty() {
            return Ok(Err(Setback::Unfinished(cut_short)));
        }
        ensure_names_exist(earlier, manifest, options)?;
        self.finish(compressor, inputs, plan, &results).map(Ok)
    }

    /// The files that are left for next time.
    fn unfinished(&self, inputs: &Inputs, plan: &Plan, results: &Results) -> BTreeSet<String> {
        let activity = self.activity(inputs);
        let unreadable = results.unreadable.keys().chain(&plan.strays);
        let mut unfinished = plan.unfinished.clone();
        unfinished.extend(unreadable.filter(|name| activity.is_fresh(name)).cloned());
        unfinished.retain(|name| !self.holdings.has_result(name));
        unfinished
    }

    /// The files that need not stay, by their names. A restart may be overwriting some by now.
    fn passing(&self, inputs: &Inputs, plan: &Plan) -> BTreeMap<String, PathBuf> {
        let activity = self.activity(inputs);
        let with_name = |path: &PathBuf| (inputs.name_of(path), path.clone());
        let mut files = BTreeMap::from_iter(inputs.inventory.files().map(with_name));
        files.retain(|name, _| {
            let is_busy = activity.is_being_written(name) || activity.has_changed(name);
            !is_busy && !plan.lasting.contains(name)
        });
        files
    }

    /// Stores all else that is new, and closes the batch.
    fn finish(
        &self,
        mut compressor: Compressor,
        inputs: &Inputs,
        plan: &Plan,
        results: &Results,
    ) -> Result<Batch> {
        let (holdings, options) = (self.holdings, self.options);
        let unfinished = self.unfinished(inputs, plan, results);
        let own = OwnArchives::new(self.output, options)?;
        let mut attachments = usual_attachments(inputs, &own, results, options)?;
        attachments.add_strays(&plan.strays);
        let mut held = plan.settled.clone();
        attachments.retain(|name, path| {
            if !held.contains(name) && holdings.has_attachment(name, path) {
                held.insert(name.to_owned());
            }
            !held.contains(name) && !holdings.has_result(name) && !unfinished.contains(name)
        });
        let with_path = |name: &String| (name.clone(), inputs.root.path_of(name));
        let mut stored = results.names.iter().map(with_path).collect();
        let draft = &mut compressor.draft;
        // An index that grows meanwhile is stored again next time.
        let mut warnings = attachments.store(draft, options, &mut Vec::new(), &mut stored)?;
        warnings.splice(..0, input_warnings(inputs, options));
        draft.manifest.tree = tree_of(inputs, &stored);

        let tree = &draft.manifest.tree;
        let left_out = left_out(inputs, &own, tree, |name| {
            let is_held = held.contains(name) || holdings.has_result(name);
            is_held || stored.contains_key(name) || unfinished.contains(name)
        });
        stored.retain(|name, _| !holdings.has_result(name));
        let has_news = !stored.is_empty() || !holdings.has_tree(tree);
        let mut outgrown = self.outgrown_by_results(inputs, results)?;
        let are_unchanged = || results.stamps.iter().try_for_each(Stamp::ensure_unchanged);
        let device = compressor.close(are_unchanged)?;
        outgrown.extend(self.outgrown_indexes(inputs)?);
        Ok(Batch {
            device,
            outcome: Outcome {
                added: stored.len(),
                unfinished: unfinished.into_iter().collect(),
                passing: self.passing(inputs, plan),
            },
            outgrown,
            has_news,
            left_out,
            warnings,
        })
    }

    /// The attachments that were results which had not been written to their ends.
    fn outgrown_by_results(&self, inputs: &Inputs, results: &Results) -> Result<BTreeSet<String>> {
        let mut outgrown = BTreeSet::new();
        for name in &results.names {
            let path = inputs.root.path_of(name);
            let read = || {
                Input::open(&path)
                    .and_then(|file| file.read_all())
                    .in_file(&path)
            };
            if self.holdings.is_outgrown(name, read, false)? {
                outgrown.insert(name.clone());
            }
        }
        Ok(outgrown)
    }

    /// They are judged by what the batch holds, since the solver may have written them again since.
    fn outgrown_indexes(&self, inputs: &Inputs) -> Result<BTreeSet<String>> {
        let batch = Archive::open(self.batch_path)?;
        let stored = batch.stored();
        let mut outgrown = BTreeSet::new();
        for file in stored.manifest.attached_files() {
            let read = || {
                let mut bytes = Vec::new();
                stored.copy_attachment(file, &mut bytes).map(|_| bytes)
            };
            let is_index = matches!(inputs.claim(&file.name), Some(Claim::Index { .. }));
            if is_index && self.holdings.is_outgrown(&file.name, read, true)? {
                outgrown.insert(file.name.clone());
            }
        }
        Ok(outgrown)
    }
}
