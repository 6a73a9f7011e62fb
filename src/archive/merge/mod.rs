//! Joins archives of different steps of one run, copying their sections as they are.

mod descriptions;
mod merger;
mod names;
mod part;
mod repeats;
mod times;
mod tracks;
mod trees;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use merger::Merger;
use part::{Part, Reopener};

use super::read::{Archive, OpenOptions};
use super::store::Store;
use super::summary::Summary;
use crate::cancel::Cancel;
use crate::error::{Context, Result, ensure};
use crate::numeric::in_default_mode;

/// How to merge. Start from the default, and set what you need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct MergeOptions {
    /// Replace the output if it exists.
    pub overwrite: bool,
    /// Stops the merge.
    pub cancel: Cancel,
    /// Told the number of parts copied and the number in all.
    pub observer: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

/// Joins `parts`, which `compress` made from different steps of the same input.
pub fn merge(parts: &[PathBuf], output: &Path, options: &MergeOptions) -> Result<Summary> {
    in_default_mode(|| merge_files(parts, output, options))
}

fn merge_files(paths: &[PathBuf], output: &Path, options: &MergeOptions) -> Result<Summary> {
    ensure!(!paths.is_empty(), Usage, "there are no parts to merge");
    let mut parts = paths
        .iter()
        .map(|path| Part::load(path))
        .collect::<Result<Vec<_>>>()?;
    // Every part has the static tracks, so the earliest step alone does not order them.
    parts.sort_by_cached_key(|part| {
        let tracks = part.manifest.tracks.iter();
        BTreeSet::from_iter(tracks.map(|track| track.steps[0].number))
    });
    times::ensure_one_clock(&parts)?;
    let store = Store::create(output, options.overwrite, paths)?;
    join(&parts, store, options)?;
    Ok(Summary::of(&Archive::open(output)?))
}

/// Writes an `archive` and then a `batch` of what it lacks to the `store`. The archive's `outgrown`
/// attachments are dropped.
pub(super) fn extend(
    archive: &Path,
    batch: &Path,
    outgrown: BTreeSet<String>,
    store: Store,
    cancel: &Cancel,
) -> Result<()> {
    let earlier = Part {
        outgrown,
        ..Part::load(archive)?
    };
    let later = Part {
        is_batch: true,
        ..Part::load(batch)?
    };
    let options = MergeOptions {
        cancel: cancel.clone(),
        ..MergeOptions::default()
    };
    join(&[earlier, later], store, &options)
}

fn join(parts: &[Part], store: Store, options: &MergeOptions) -> Result<()> {
    let mut merger = Merger::new(store, Reopener::new(parts))?;
    let open_options = OpenOptions {
        cancel: options.cancel.clone(),
        ..OpenOptions::default()
    };
    for (index, part) in parts.iter().enumerate() {
        // One at a time, since there may be more parts than a process may have files open.
        let archive = Archive::open_with(&part.path, &open_options)?;
        let added = merger.add(&archive, index);
        if part.is_batch {
            added.within(|| "what is to be appended")?;
        } else {
            added.in_file(&part.path)?;
        }
        if let Some(observer) = &options.observer {
            observer(index + 1, parts.len());
        }
    }
    merger.finish(&options.cancel)
}
