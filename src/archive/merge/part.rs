//! What is known of a part while its file is closed.

use std::path::{Path, PathBuf};

use crate::archive::read::{OpenOptions, Stored};
use crate::error::Result;
use crate::format::Manifest;
use crate::layouts::TimeSource;

pub struct Part {
    pub path: PathBuf,
    pub manifest: Manifest,
    /// For each track.
    pub time_sources: Vec<TimeSource>,
}

impl Part {
    pub fn load(path: &Path) -> Result<Self> {
        let stored = Stored::open(path, &OpenOptions::default())?;
        let attached: Vec<_> = stored.attachment_names().collect();
        let time_source = |track: usize| match stored.files_of(track) {
            Some(files) => files.time_source(track, &attached),
            // Whoever gave the steps may have given times too.
            None => TimeSource::Elsewhere,
        };
        let time_sources = (0..stored.manifest.tracks.len()).map(time_source).collect();
        Ok(Self {
            path: stored.path,
            manifest: stored.manifest,
            time_sources,
        })
    }
}
