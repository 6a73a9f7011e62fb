//! Chooses the files to store byte for byte, and stores them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::draft::DraftArchive;
use super::options::Options;
use crate::codec::squeeze::{squeeze, squeeze_quickly};
use crate::disk::{Input, Stamp, absolute};
use crate::error::{Context, Error, Result, ensure};
use crate::format::{Attachment, Kind};
use crate::layouts::{Claim, Inputs};

/// Up to this size, zstd's slowest level takes no longer than opening the file.
const SMALL_BYTES: usize = 1 << 13;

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
}

pub struct Attachments<'a> {
    inputs: &'a Inputs,
    /// By the names that they will have.
    files: BTreeMap<String, Chosen>,
    warnings: Vec<String>,
}

impl<'a> Attachments<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            files: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    fn add(&mut self, name: &str, reason: Reason, cause: Option<&Error>) {
        let path = self.inputs.root.path_of(name);
        self.files
            .entry(name.into())
            .or_insert(Chosen { path, reason });
        if let Some(cause) = cause {
            self.warnings
                .push(format!("{cause}; it is stored byte for byte"));
        }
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
            let path = absolute(given)?;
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
            let is_taken = namesake.is_some_and(|other| *other != path) || results.contains(&name);
            ensure!(
                !is_taken,
                Usage,
                "{}: the inputs already have a file named {name}",
                given.display()
            );
            self.files.entry(name).or_insert(Chosen {
                path,
                reason: Reason::Needed,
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

    /// Adds a stamp for each file that must not change, and returns the warnings.
    pub fn store(
        mut self,
        draft: &mut DraftArchive,
        options: &Options,
        stamps: &mut Vec<Stamp>,
    ) -> Result<Vec<String>> {
        let mut packer = Packer {
            draft,
            options,
            waiting: Vec::new(),
            waiting_bytes: 0,
        };
        for (name, Chosen { path, reason }) in self.files {
            let input = match Input::open(&path).in_file(&path) {
                Err(cause) if reason == Reason::Rest => {
                    self.warnings.push(format!("{cause}; it is left out"));
                    continue;
                }
                input => input?,
            };
            packer
                .add(name, &input, reason == Reason::Index)
                .in_file(&path)?;
            if reason != Reason::Rest {
                stamps.push(input.stamp().clone());
            } else if input.stamp().ensure_unchanged().is_err() {
                self.warnings.push(format!(
                    "{}: it is still being written, and is stored as far as it went",
                    path.display()
                ));
            }
        }
        packer.flush()?;
        Ok(self.warnings)
    }
}

fn pack(chunk: &[u8]) -> Vec<u8> {
    if chunk.len() <= SMALL_BYTES {
        squeeze(chunk)
    } else {
        squeeze_quickly(chunk)
    }
}

/// Gathers chunks, of one file or many, and packs them side by side.
struct Packer<'a> {
    draft: &'a mut DraftArchive,
    options: &'a Options,
    /// Each with the index of its attachment.
    waiting: Vec<(usize, Vec<u8>)>,
    waiting_bytes: usize,
}

impl Packer<'_> {
    fn add(&mut self, name: String, input: &Input, is_index: bool) -> Result<()> {
        let manifest = &mut self.draft.manifest;
        let index = manifest.attachments.len();
        manifest.input_bytes += input.length();
        manifest.attachments.push(Attachment {
            name,
            is_index,
            bytes: input.length(),
            hash: 0,
            chunks: Vec::new(),
        });
        let hash = input.hash(Attachment::CHUNK_BYTES, |chunk| self.take(index, chunk))?;
        self.draft.manifest.attachments[index].hash = hash;
        Ok(())
    }

    fn take(&mut self, index: usize, chunk: Vec<u8>) -> Result<()> {
        self.options.cancel.check()?;
        self.waiting_bytes += chunk.len();
        self.waiting.push((index, chunk));
        let for_all_threads = rayon::current_num_threads() * Attachment::CHUNK_BYTES;
        if self.waiting_bytes >= for_all_threads.min(self.options.memory) {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let chunks = self.waiting.par_drain(..).with_max_len(1);
        let frames: Vec<_> = chunks.map(|(index, chunk)| (index, pack(&chunk))).collect();
        self.waiting_bytes = 0;
        for (index, frame) in frames {
            let blob = self.draft.store.put(Kind::Attachment, frame)?;
            self.draft.manifest.attachments[index].chunks.push(blob);
        }
        Ok(())
    }
}
