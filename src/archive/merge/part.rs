//! What is known of a part while its file is closed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::archive::read::{Archive, OpenOptions, Stored};
use crate::cache::Cache;
use crate::error::{Context, Result};
use crate::format::Manifest;
use crate::layouts::TimeSource;

pub struct Part {
    pub path: PathBuf,
    pub manifest: Manifest,
    /// For each track.
    pub time_sources: Vec<TimeSource>,
    /// For each attachment.
    pub hashes: Vec<u128>,
    /// The names of its result files.
    pub results: Vec<String>,
    /// Whether it holds what is appended to the part before.
    pub is_batch: bool,
    /// Its attachments of which a later part has all, and more.
    pub outgrown: BTreeSet<String>,
}

impl Part {
    pub fn load(path: &Path) -> Result<Self> {
        let stored = Stored::open(path, &OpenOptions::default())?;
        let attached: Vec<_> = stored.attachment_names().collect();
        // Whoever gave steps without files may have given times too.
        let mut time_sources = vec![TimeSource::Elsewhere; stored.manifest.tracks.len()];
        for files in &stored.layouts {
            for (track, source) in files.time_sources(&attached) {
                time_sources[track] = source;
            }
        }
        let attachments = stored.manifest.attachments.iter();
        let hashes = attachments.map(|file| stored.attachment_hash(file).within(|| &file.name));
        let hashes = hashes.collect::<Result<_>>().in_file(path)?;
        let results = stored.layouts.iter().flat_map(|files| files.names());
        Ok(Self {
            hashes,
            results: results.map(String::from).collect(),
            path: stored.path,
            manifest: stored.manifest,
            time_sources,
            is_batch: false,
            outgrown: BTreeSet::new(),
        })
    }
}

/// There may be more parts than a process may have files open.
const MOST_OPEN_PARTS: usize = 16;

/// Opens parts again, and keeps the latest few open.
pub struct Reopener<'a> {
    pub parts: &'a [Part],
    open: Cache<usize, Archive>,
}

impl<'a> Reopener<'a> {
    pub fn new(parts: &'a [Part]) -> Self {
        Self {
            parts,
            open: Cache::new(MOST_OPEN_PARTS),
        }
    }

    pub fn open(&self, index: usize) -> Result<Arc<Archive>> {
        let open = || Archive::open(&self.parts[index].path);
        self.open.get_or_make(index, open, |_| 0)
    }
}
