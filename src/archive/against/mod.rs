//! Answers whether the files that an archive was made from may be deleted.

mod status;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
pub use status::FileStatus;
use values::Measurer;
pub use values::WorstValue;

use super::Archive;
use super::manifest::{Attachment, FileRecord};
use crate::disk::{Found, Input};
use crate::error::{Context, Result, ensure};
use crate::numeric::in_default_mode;
use crate::series::StepRange;
use crate::vtk::{Catalog, Document, Entry, SeriesReader};

#[derive(Clone, Default)]
pub struct CompareOptions {
    /// Patterns, as in [`Options::exclude`](crate::Options::exclude).
    pub exclude: Vec<String>,
    /// Results at other steps count as excluded.
    pub steps: StepRange,
    /// Told the number of files checked so far, and the number in all.
    pub observer: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    pub files: BTreeMap<String, FileStatus>,
    /// The worst first.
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

impl Archive {
    /// Compares every file in `inputs` with what the archive has of it.
    pub fn compare(&self, inputs: &[PathBuf]) -> Result<Comparison> {
        self.compare_with(inputs, &CompareOptions::default())
    }

    pub fn compare_with(&self, inputs: &[PathBuf], options: &CompareOptions) -> Result<Comparison> {
        in_default_mode(|| {
            let steps = || self.manifest.tracks.iter().flat_map(|track| &track.steps);
            let has_range =
                steps().next().is_none() || steps().any(|step| options.steps.contains(step.number));
            ensure!(
                has_range,
                Usage,
                "none of the archive's steps is in the range asked for"
            );
            let discover = || Catalog::discover(inputs, &options.exclude);
            let catalog = discover()?;
            ensure!(
                !catalog.inventory.found.is_empty(),
                Input,
                "{}: it holds no files",
                inputs[0].display()
            );
            let mut comparison = Comparer::new(self, &catalog, options)?.compare()?;
            comparison.hazards = self.hazards(&catalog, &discover()?);
            Ok(comparison)
        })
    }

    /// `before` and `after` are the inputs at the start and at the end of the comparison.
    fn hazards(&self, before: &Catalog, after: &Catalog) -> Vec<String> {
        let mut hazards = Vec::new();
        if before.inventory.holds(&self.path) {
            hazards.push(format!(
                "the archive {} is itself among these files; move it out",
                self.path.display()
            ));
        }
        for mesh in self
            .mesh_files()
            .iter()
            .filter(|mesh| before.inventory.holds(mesh))
        {
            hazards.push(format!(
                "the archive needs the mesh in {}, which is among these files; compress again without --mesh",
                mesh.display()
            ));
        }
        if let Some(path) = before.inventory.first_change(&after.inventory) {
            hazards.push(format!(
                "{} was written during the check; wait for its writer to finish",
                path.display()
            ));
        }
        hazards
    }
}

/// The folder that the archive's names start from. It need not be the one that is given now: a
/// user may check one of its folders, or one that holds it.
fn stored_root<'a>(catalog: &'a Catalog, stored: &HashSet<&Path>) -> &'a Path {
    let mut matches = BTreeMap::<&Path, usize>::new();
    for path in catalog.inventory.files() {
        for root in path.ancestors().skip(1) {
            if path
                .strip_prefix(root)
                .is_ok_and(|name| stored.contains(name))
            {
                *matches.entry(root).or_default() += 1;
            }
        }
    }
    let best = matches
        .into_iter()
        .max_by_key(|&(root, count)| (count, root == catalog.root));
    best.map_or(&catalog.root, |(root, _)| root)
}

struct Comparer<'a> {
    archive: &'a Archive,
    catalog: &'a Catalog,
    options: &'a CompareOptions,
    /// For each stored name that one of the inputs has, that file's name in the catalog.
    names: HashMap<PathBuf, String>,
    measurer: Measurer<'a>,
    statuses: BTreeMap<String, FileStatus>,
}

impl<'a> Comparer<'a> {
    fn new(
        archive: &'a Archive,
        catalog: &'a Catalog,
        options: &'a CompareOptions,
    ) -> Result<Self> {
        let (manifest, inventory) = (&archive.manifest, &catalog.inventory);
        let results = manifest.files.iter().map(|file| Path::new(&file.name));
        let stored = results
            .chain(
                manifest
                    .attachments
                    .iter()
                    .map(|file| Path::new(&file.name)),
            )
            .collect();
        let root = stored_root(catalog, &stored);
        let mut names = HashMap::new();
        for path in inventory.files() {
            match path.strip_prefix(root) {
                Ok(name) => drop(names.insert(name.into(), catalog.name_of(path))),
                // A file that was attached from elsewhere has only its own name.
                Err(_) if inventory.named.contains(path) => {
                    names
                        .entry(path.file_name().unwrap_or_default().into())
                        .or_insert(catalog.name_of(path));
                }
                Err(_) => {}
            }
        }
        Ok(Self {
            archive,
            catalog,
            options,
            names,
            measurer: Measurer::new(archive)?,
            statuses: BTreeMap::new(),
        })
    }

    fn compare(mut self) -> Result<Comparison> {
        let manifest = &self.archive.manifest;
        for records in manifest.files.chunk_by(|a, b| a.tracks == b.tracks) {
            self.compare_results(records)?;
        }
        for attachment in &manifest.attachments {
            self.compare_attachment(attachment)?;
            self.tell_progress();
        }
        self.note_the_rest();
        Ok(Comparison {
            files: self.statuses,
            fields: self.measurer.into_fields(),
            hazards: Vec::new(),
        })
    }

    fn tell_progress(&self) {
        if let Some(observer) = &self.options.observer {
            observer(self.statuses.len(), self.names.len());
        }
    }

    /// A file keeps the worst status that any part of it gets.
    fn note(&mut self, name: &str, status: FileStatus) {
        let known = self
            .statuses
            .entry(name.into())
            .or_insert(FileStatus::Exact);
        *known = status.max(known.clone());
    }

    /// `records` share their tracks.
    fn compare_results(&mut self, records: &[FileRecord]) -> Result<()> {
        let present = records
            .iter()
            .filter_map(|record| Some((self.names.get(Path::new(&record.name))?.clone(), record)));
        let records: HashMap<_, _> = present.collect();
        let mut entries: Vec<_> = records
            .iter()
            .map(|(name, record)| Entry::new(name, record.number))
            .collect();
        entries.sort_by_key(|entry| entry.number);
        let outline = |entry: &Entry| &self.archive.manifest.outlines[records[&entry.name].outline];
        let (combined, single): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|entry| outline(entry).is_combined());
        let mut readers = vec![SeriesReader::of_entries(
            self.catalog,
            &single,
            None,
            StepRange::ALL,
        )];
        for entry in &combined {
            // One that does not open is reported by the reader.
            let mut document = Document::open(&self.catalog.path_of(&entry.name)).ok();
            document
                .iter_mut()
                .for_each(|document| document.split_like(outline(entry)));
            readers.push(SeriesReader::of_entries(
                self.catalog,
                std::slice::from_ref(entry),
                document,
                self.options.steps,
            ));
        }
        for (entry, reader) in combined.iter().zip(&readers[1..]) {
            self.note(
                &entry.name,
                if reader.reads_all() {
                    FileStatus::Exact
                } else {
                    FileStatus::Excluded
                },
            );
        }
        for reader in readers {
            let unreadable = reader.for_each_batch(|batch| {
                for loaded in batch {
                    let status = self.measurer.file(&loaded, records[&loaded.entry.name])?;
                    self.note(&loaded.entry.name, status);
                    self.tell_progress();
                }
                Ok(())
            })?;
            for file in unreadable {
                self.note(&file.name, FileStatus::Differs(file.cause.to_string()));
            }
        }
        Ok(())
    }

    fn compare_attachment(&mut self, attachment: &Attachment) -> Result<()> {
        let Some(name) = self.names.get(Path::new(&attachment.name)).cloned() else {
            return Ok(());
        };
        let path = self.catalog.path_of(&name);
        let hash =
            Input::open(&path).and_then(|input| input.hash(Attachment::CHUNK_BYTES, |_| Ok(())));
        if hash.in_file(&path)? == attachment.hash {
            self.archive
                .copy_attachment(attachment, &mut std::io::sink())?;
            self.note(&name, FileStatus::Exact);
        } else {
            self.note(
                &name,
                FileStatus::Differs("its bytes are not the stored ones".into()),
            );
        }
        Ok(())
    }

    /// Gives a status to every file that the archive has nothing of.
    fn note_the_rest(&mut self) {
        let catalog = self.catalog;
        for series in &catalog.series {
            let is_absent = |entry: &&Entry| !self.statuses.contains_key(&entry.name);
            let absent: Vec<_> = series.entries.iter().filter(is_absent).collect();
            if absent.is_empty() {
                continue;
            }
            let reader = SeriesReader::new(catalog, series, self.options.steps);
            let wanted: HashSet<_> = reader.entries().map(|entry| &entry.name).collect();
            for entry in absent {
                let status = if wanted.contains(&entry.name) {
                    FileStatus::NotInArchive
                } else {
                    FileStatus::Excluded
                };
                self.note(&entry.name, status);
            }
        }
        let own_path = self.archive.path.canonicalize().ok();
        for (path, found) in &catalog.inventory.found {
            let name = catalog.name_of(path);
            match found {
                Found::Excluded => self.note(&name, FileStatus::Excluded),
                Found::Unstorable(_) => self.note(&name, FileStatus::LeftOut),
                Found::File(_) if self.statuses.contains_key(&name) => {}
                // That is a hazard, which says more.
                Found::File(_) if own_path.is_some() && path.canonicalize().ok() == own_path => {}
                Found::File(_) if catalog.others.contains_key(&name) => {
                    self.note(&name, FileStatus::LeftOut)
                }
                Found::File(_) => self.note(&name, FileStatus::NotInArchive),
            }
        }
    }
}
