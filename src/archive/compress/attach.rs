//! Chooses the files to store byte for byte, and stores them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::draft::DraftArchive;
use super::options::Options;
use crate::archive::packer::{Packer, likeness};
use crate::disk::{Input, Stamp, absolute};
use crate::error::{Context, Error, Result, ensure, error};
use crate::layouts::{Claim, Inputs};

#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// An index all of whose files are there.
    Index,
    /// A result, an untidy index, or a file that was asked for.
    Needed,
    /// It merely lies among the inputs, so it must not stop the work: a log may grow meanwhile.
    Rest,
}

struct Chosen {
    path: PathBuf,
    reason: Reason,
    /// Why it is not read as a result, if it looks like one.
    cause: Option<Error>,
}

pub struct Attachments<'a> {
    inputs: &'a Inputs,
    /// By the names that they will have.
    files: BTreeMap<String, Chosen>,
}

/// The files that are attached by default, with those that are alike together.
pub fn attached_paths(inputs: &Inputs, unreadable: &BTreeMap<String, Error>) -> Vec<PathBuf> {
    let mut attachments = Attachments::new(inputs);
    attachments.add_indexes_and(unreadable);
    attachments.add_rest(|_| true);
    let mut files = Vec::from_iter(attachments.files);
    files.sort_by_cached_key(|(name, _)| likeness(name));
    files.into_iter().map(|(_, own)| own.path).collect()
}

impl<'a> Attachments<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            files: BTreeMap::new(),
        }
    }

    fn add(&mut self, name: &str, reason: Reason, cause: Option<&Error>) {
        let path = self.inputs.root.path_of(name);
        let chosen = self.files.entry(name.into()).or_insert(Chosen {
            path,
            reason,
            cause: None,
        });
        chosen.cause = cause.cloned().or(chosen.cause.take());
    }

    pub fn add_indexes_and(&mut self, unreadable: &BTreeMap<String, Error>) {
        for (name, claim) in self.inputs.claims() {
            match claim {
                Some(Claim::Index { is_tidy: true }) => self.add(&name, Reason::Index, None),
                Some(Claim::Index { is_tidy: false }) => self.add(&name, Reason::Needed, None),
                _ => {}
            }
        }
        for (name, cause) in unreadable {
            self.add(name, Reason::Needed, Some(cause));
        }
    }

    /// A file from outside the inputs' folder keeps only its own name.
    pub fn add_named(&mut self, paths: &[PathBuf], results: &BTreeSet<String>) -> Result<()> {
        let root = &self.inputs.root;
        for given in paths {
            let path = self.inputs.inventory.past_links(&absolute(given)?);
            let name = if path.starts_with(root.path()) {
                root.name_of(&path)
            } else {
                path.file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into()
            };
            let among_inputs = root.path_of(&name);
            let namesake = match self.files.get(&name) {
                Some(chosen) => Some(&chosen.path),
                None => self
                    .inputs
                    .inventory
                    .found
                    .contains_key(&among_inputs)
                    .then_some(&among_inputs),
            };
            let is_taken = namesake.is_some_and(|other| *other != path)
                || results.contains(&name)
                || (among_inputs != path
                    && self.inputs.inventory.searched.contains_key(&among_inputs));
            ensure!(
                !is_taken,
                Usage,
                "{}: the inputs already have a file named {name}",
                given.display()
            );
            self.files.entry(name).or_insert(Chosen {
                path,
                reason: Reason::Needed,
                cause: None,
            });
        }
        Ok(())
    }

    pub fn add_rest(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        for (name, claim) in self.inputs.claims() {
            let cause = match claim {
                None => None,
                Some(Claim::Unsupported(cause)) => Some(cause),
                Some(_) => continue,
            };
            if is_wanted(&self.inputs.root.path_of(&name)) {
                self.add(&name, Reason::Rest, cause);
            }
        }
    }

    /// Adds results that no track can take.
    pub fn add_strays(&mut self, names: &[String]) {
        for name in names {
            let path = self.inputs.root.path_of(name);
            let cause = error!(Input, "the archive has its step from other files");
            self.add(name, Reason::Needed, Some(&cause.in_file(&path)));
        }
    }

    /// Keeps the files that are wanted, by their names and paths.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(&str, &Path) -> bool) {
        self.files.retain(|name, own| is_wanted(name, &own.path));
    }

    /// Adds a stamp for each file that must not change, and a path for each that is stored. Returns the warnings.
    pub fn store(
        self,
        draft: &mut DraftArchive,
        options: &Options,
        stamps: &mut Vec<Stamp>,
        paths: &mut BTreeMap<String, PathBuf>,
    ) -> Result<Vec<String>> {
        let causes = self.files.values().flat_map(|own| &own.cause);
        let warning = |cause| format!("{cause}; it is stored byte for byte");
        let mut warnings: Vec<_> = causes.map(warning).collect();
        let mut files = Vec::from_iter(self.files);
        files.sort_by_cached_key(|(name, _)| likeness(name));
        let (store, manifest) = (&mut draft.store, &mut draft.manifest);
        let mut packer = Packer::new(store, manifest, &options.cancel, options.memory);
        let mut input_bytes = 0;
        for (name, Chosen { path, reason, .. }) in files {
            let input = match Input::open(&path).in_file(&path) {
                Err(cause) if reason == Reason::Rest => {
                    warnings.push(format!("{cause}; it is left out"));
                    continue;
                }
                input => input?,
            };
            let hash = packer.add(&name, reason == Reason::Index, &input);
            draft
                .ledger
                .note_attachment(name.clone(), hash.in_file(&path)?);
            paths.insert(name, path.clone());
            input_bytes += input.length();
            if reason != Reason::Rest {
                stamps.push(input.stamp().clone());
            } else if input.stamp().ensure_unchanged().is_err() {
                warnings.push(format!(
                    "{}: it is still being written, and is stored as far as it went",
                    path.display()
                ));
            }
        }
        packer.finish()?;
        draft.manifest.input_bytes += input_bytes;
        Ok(warnings)
    }
}
