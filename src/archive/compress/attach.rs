//! Chooses the files to store byte for byte, and stores them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::compressor::Compressor;
use crate::archive::manifest::{Attachment, FileRecord};
use crate::container::Kind;
use crate::disk::{Input, Stamp, absolute};
use crate::error::{Context, Error, Result, ensure};
use crate::record;
use crate::vtk::Catalog;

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

pub struct Attachments<'a> {
    catalog: &'a Catalog,
    /// By the names that they will have.
    files: BTreeMap<String, (PathBuf, Reason)>,
    warnings: Vec<String>,
}

impl<'a> Attachments<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            files: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    fn add(&mut self, name: &str, reason: Reason, cause: Option<&Error>) {
        self.files
            .entry(name.into())
            .or_insert((self.catalog.path_of(name), reason));
        self.warnings
            .extend(cause.map(|cause| format!("{cause}; it is stored byte for byte")));
    }

    pub fn add_indexes_and(&mut self, unreadable: &BTreeMap<String, Error>) {
        for (name, &is_tidy) in &self.catalog.indexes {
            self.add(
                name,
                if is_tidy {
                    Reason::Index
                } else {
                    Reason::Needed
                },
                None,
            );
        }
        for (name, cause) in unreadable {
            self.add(name, Reason::Needed, Some(cause));
        }
    }

    /// A file from outside the inputs' folder keeps only its own name.
    pub fn add_named(&mut self, paths: &[PathBuf], results: &[FileRecord]) -> Result<()> {
        for given in paths {
            let path = absolute(given)?;
            let is_inside = path.starts_with(&self.catalog.root);
            let name = self.catalog.name_of(if is_inside {
                &path
            } else {
                Path::new(path.file_name().unwrap_or_default())
            });
            let namesake = self
                .files
                .get(&name)
                .map_or(self.catalog.path_of(&name), |(other, _)| other.clone());
            let is_known = self.files.contains_key(&name)
                || self.catalog.inventory.found.contains_key(&namesake);
            let is_taken =
                (is_known && namesake != path) || results.iter().any(|file| file.name == name);
            ensure!(
                !is_taken,
                Usage,
                "{}: the inputs already have a file named {name}",
                given.display()
            );
            self.files.entry(name).or_insert((path, Reason::Needed));
        }
        Ok(())
    }

    pub fn add_rest(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        for (name, cause) in &self.catalog.others {
            if is_wanted(&self.catalog.path_of(name)) {
                self.add(name, Reason::Rest, cause.as_ref());
            }
        }
    }

    /// Adds a stamp for each file that must not change, and returns the warnings.
    pub fn store(
        mut self,
        compressor: &mut Compressor,
        stamps: &mut Vec<Stamp>,
    ) -> Result<Vec<String>> {
        let mut packer = Packer {
            compressor,
            waiting: Vec::new(),
            waiting_bytes: 0,
        };
        for (name, (path, reason)) in self.files {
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

/// Gathers chunks, of one file or many, and packs them side by side.
struct Packer<'a, 'b> {
    compressor: &'a mut Compressor<'b>,
    /// Each with the index of its attachment.
    waiting: Vec<(usize, Vec<u8>)>,
    waiting_bytes: usize,
}

impl Packer<'_, '_> {
    fn add(&mut self, name: String, input: &Input, is_index: bool) -> Result<()> {
        let manifest = &mut self.compressor.manifest;
        let index = manifest.attachments.len();
        manifest.input_bytes += input.length();
        manifest.attachments.push(Attachment {
            name,
            is_index,
            bytes: input.length(),
            hash: 0,
            chunks: Vec::new(),
        });
        let hash = input.hash(Attachment::CHUNK_BYTES, |chunk| {
            self.waiting_bytes += chunk.len();
            self.waiting.push((index, chunk));
            let room = (rayon::current_num_threads() * Attachment::CHUNK_BYTES)
                .min(self.compressor.options.memory);
            if self.waiting_bytes >= room {
                self.flush()
            } else {
                Ok(())
            }
        })?;
        self.compressor.manifest.attachments[index].hash = hash;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let pack = |(index, chunk): (usize, Vec<u8>)| {
            (
                index,
                if chunk.len() <= SMALL_BYTES {
                    record::squeeze(&chunk)
                } else {
                    record::squeeze_quickly(&chunk)
                },
            )
        };
        let packed: Vec<_> = self
            .waiting
            .par_drain(..)
            .with_max_len(1)
            .map(pack)
            .collect();
        self.waiting_bytes = 0;
        for (index, frame) in packed {
            let blob = self.compressor.store.put(Kind::Attachment, frame)?;
            self.compressor.manifest.attachments[index]
                .chunks
                .push(blob);
        }
        Ok(())
    }
}
