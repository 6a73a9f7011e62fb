//! Answers whether the files that an archive was made from may be deleted.

mod matching;
mod status;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
pub use status::FileStatus;
use values::Measurer;
pub use values::WorstValue;

use super::read::{Archive, Track};
use super::restore::{RestoreOptions, Selection, restored_indexes};
use crate::disk::{Found, Input, Inventory, with_slashes};
use crate::error::{Context, Result, ensure};
use crate::format::{Attachment, Version};
use crate::layouts::{Claim, Inputs, Judge, Original, Sample};
use crate::numeric::in_default_mode;
use crate::series::{Step, StepRange};

/// What to compare. Start from the default, which is everything, and set what you need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// Patterns, as in [`Options::exclude`](crate::Options::exclude).
    pub exclude: Vec<String>,
    /// Results at other steps count as excluded.
    pub steps: StepRange,
    /// Told the number of files checked so far, and the number in all.
    pub observer: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

/// What an archive has of some files.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Every file, link and empty folder among the inputs, by its name there. A folder's ends in `/`.
    pub files: BTreeMap<String, FileStatus>,
    /// Each field's worst value, the worst first.
    pub fields: Vec<WorstValue>,
    /// Other reasons not to delete the inputs, such as that the archive is among them.
    pub hazards: Vec<String>,
}

impl Comparison {
    /// Whether deleting the inputs loses nothing beyond the bounds and what was excluded.
    pub fn passed(&self) -> bool {
        self.hazards.is_empty() && self.files.values().all(FileStatus::is_safe)
    }
}

/// Compares every file in `inputs` with what the archive has of it. An archive that was made from
/// steps in memory has no files, so none is found in it.
pub fn compare(
    archive: &Archive,
    inputs: &[PathBuf],
    options: &CompareOptions,
) -> Result<Comparison> {
    in_default_mode(|| compare_paths(archive, inputs, options))
}

fn compare_paths(
    archive: &Archive,
    paths: &[PathBuf],
    options: &CompareOptions,
) -> Result<Comparison> {
    ensure!(!paths.is_empty(), Usage, "there are no files to compare");
    let mut steps = archive.tracks().flat_map(Track::steps);
    let has_range =
        archive.tracks().len() == 0 || steps.any(|step| options.steps.contains(step.number));
    ensure!(
        has_range,
        Usage,
        "none of the archive's steps is in the range asked for"
    );
    let mut inputs = Inputs::discover(paths, &options.exclude)?;
    ensure!(
        !inputs.inventory.found.is_empty(),
        Input,
        "{}: it holds no files",
        paths[0].display()
    );

    let stored = archive.stored();
    let before = inputs.inventory.clone();
    let root = matching::stored_root(stored, &inputs);
    matching::follow_links_as_stored(stored, &root, &mut inputs.inventory)?;
    let mut comparer = Comparer {
        archive,
        inputs: &inputs,
        options,
        originals: matching::originals(&root, &inputs),
        root,
        measurer: Measurer::new(archive)?,
        statuses: BTreeMap::new(),
    };
    let everything = Selection::new(archive, &RestoreOptions::default(), &[])?;
    for files in &stored.layouts {
        files.compare(options.steps, &everything, &mut comparer)?;
    }
    for attachment in stored.manifest.attached_files() {
        comparer.compare_attachment(attachment)?;
    }
    comparer.note_the_rest();
    comparer.note_empty_folders();
    comparer.accept_restored_indexes()?;
    let afterwards = Inputs::discover(paths, &options.exclude)?;
    Ok(Comparison {
        files: comparer.statuses,
        fields: comparer.measurer.into_fields(),
        hazards: hazards(archive, &before, &afterwards.inventory),
    })
}

/// `before` and `after` are the inputs at the start and at the end of the comparison.
fn hazards(archive: &Archive, before: &Inventory, after: &Inventory) -> Vec<String> {
    let mut hazards = Vec::new();
    if before.holds(archive.path()) {
        hazards.push(format!(
            "the archive {} is itself among these files; move it out",
            archive.path().display()
        ));
    }
    for mesh in archive.mesh_files() {
        if before.holds(&mesh) {
            hazards.push(format!(
                "the archive needs the mesh in {}, which is among these files; compress again without --mesh",
                mesh.display()
            ));
        }
    }
    if let Some(path) = before.first_change(after) {
        hazards.push(format!(
            "{} was written during the check; wait for its writer to finish",
            path.display()
        ));
    }
    hazards
}

fn has_bytes(path: &Path, bytes: &[u8]) -> Result<bool> {
    let file = Input::open(path)?;
    Ok(file.length() == bytes.len() as u64 && file.read_all()? == bytes)
}

struct Comparer<'a> {
    archive: &'a Archive,
    inputs: &'a Inputs,
    options: &'a CompareOptions,
    /// The folder that the archive's names start from.
    root: PathBuf,
    /// By their stored names.
    originals: HashMap<PathBuf, PathBuf>,
    measurer: Measurer<'a>,
    /// By the files' names among the inputs.
    statuses: BTreeMap<String, FileStatus>,
}

impl Judge for Comparer<'_> {
    fn original_of(&self, name: &str) -> Option<PathBuf> {
        self.originals.get(Path::new(name)).cloned()
    }

    fn expect(&mut self, steps: &BTreeSet<(usize, i64)>) {
        self.measurer.expect(steps);
    }

    fn measure(
        &mut self,
        track: usize,
        originals: &[Original],
        joined: Option<&Step>,
    ) -> Result<()> {
        let stored = self.archive.stored();
        stored.cancel.check()?;
        let statuses = self.measurer.step(stored.track(track), originals, joined)?;
        for (original, status) in originals.iter().zip(statuses) {
            self.note(original.name, status);
        }
        Ok(())
    }

    fn measure_samples(&mut self, samples: &[Sample]) -> Result<()> {
        self.archive.stored().cancel.check()?;
        for (name, status) in self.measurer.samples(samples)? {
            self.note(name, status);
        }
        Ok(())
    }

    fn note_likeness(&mut self, name: &str) {
        self.note(name, FileStatus::Exact);
    }

    fn note_missing_steps(&mut self, name: &str) {
        self.note(name, FileStatus::NotInArchive);
    }

    fn note_difference(&mut self, name: &str, difference: String) {
        self.note(name, FileStatus::Differs(difference));
    }

    fn note_unread_steps(&mut self, name: &str) {
        self.note(name, FileStatus::Excluded);
    }
}

impl Comparer<'_> {
    /// A file keeps the worst status that any part of it gets.
    fn note(&mut self, stored_name: &str, status: FileStatus) {
        let name = self.inputs.name_of(&self.originals[Path::new(stored_name)]);
        let known = self.statuses.entry(name).or_insert(FileStatus::Exact);
        *known = status.max(known.clone());
        if let Some(observer) = &self.options.observer {
            observer(self.statuses.len(), self.originals.len());
        }
    }

    fn compare_attachment(&mut self, attachment: &Attachment) -> Result<()> {
        let Some(path) = self.original_of(&attachment.name) else {
            return Ok(());
        };
        let stored = self.archive.stored();
        let original = Input::open(&path).in_file(&path)?;
        let hash = original.hash(Attachment::CHUNK_BYTES, |_| stored.cancel.check());
        if hash.in_file(&path)? == stored.check_attachment(attachment)? {
            self.note(&attachment.name, FileStatus::Exact);
        } else {
            self.note_difference(&attachment.name, "its bytes are not the stored ones".into());
        }
        Ok(())
    }

    /// A restore adds some indexes and respells others. One that it would write again is not lost.
    fn accept_restored_indexes(&mut self) -> Result<()> {
        if self.statuses.values().all(FileStatus::is_safe) {
            return Ok(());
        }
        for index in restored_indexes(self.archive)? {
            let Some(path) = self.original_of(&index.name) else {
                continue;
            };
            let status = self.statuses.get_mut(&self.inputs.name_of(&path));
            if let Some(status) = status.filter(|status| !status.is_safe())
                && has_bytes(&path, &index.bytes).in_file(&path)?
            {
                *status = FileStatus::Exact;
            }
        }
        Ok(())
    }

    fn stored_name(&self, path: &Path) -> Option<String> {
        path.strip_prefix(&self.root).ok().map(with_slashes)
    }

    fn status_of_link(&self, path: &Path, text: &str) -> FileStatus {
        let links = &self.archive.stored().manifest.tree.links;
        match self.stored_name(path).and_then(|name| links.get(&name)) {
            Some(link) if link.text == text => FileStatus::Exact,
            Some(link) => FileStatus::Differs(format!(
                "it leads to {text}, but the stored link to {}",
                link.text
            )),
            None => FileStatus::LeftOut,
        }
    }

    fn note_empty_folders(&mut self) {
        let stored = self.archive.stored();
        let folders = &stored.manifest.tree.folders;
        // Version 1 could hold none, and its archives pass as they always did.
        if stored.reader.version() == Version::One {
            return;
        }
        for path in self.inputs.inventory.empty_folders() {
            let status = match self.stored_name(path) {
                Some(name) if folders.contains(&name) => FileStatus::Exact,
                _ => FileStatus::LeftOut,
            };
            self.statuses
                .insert(self.inputs.name_of(path) + "/", status);
        }
    }

    /// Gives a status to every link, and to every file that the archive has nothing of.
    fn note_the_rest(&mut self) {
        let inputs = self.inputs;
        let mut absent: BTreeSet<_> = inputs.claims().into_keys().collect();
        absent.retain(|name| !self.statuses.contains_key(name));
        let findings = inputs.findings.iter();
        let out_of_range: BTreeSet<_> = findings
            .flat_map(|finding| finding.outside(self.options.steps, &absent))
            .collect();
        let own_path = self.archive.path().canonicalize().ok();
        for (path, found) in &inputs.inventory.found {
            let name = inputs.name_of(path);
            let status = match found {
                Found::Excluded => FileStatus::Excluded,
                Found::Unstorable(_) => FileStatus::LeftOut,
                Found::Link { text, .. } => self.status_of_link(path, text),
                Found::File(_) if !absent.contains(&name) => continue,
                Found::File(_) if out_of_range.contains(&name) => FileStatus::Excluded,
                // That is a hazard, which says more.
                Found::File(_) if own_path.is_some() && path.canonicalize().ok() == own_path => {
                    continue;
                }
                Found::File(_) => match inputs.claim(&name) {
                    None | Some(Claim::Unsupported(_)) => FileStatus::LeftOut,
                    Some(_) => FileStatus::NotInArchive,
                },
            };
            self.statuses.insert(name, status);
        }
    }
}
