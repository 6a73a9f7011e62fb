//! Writes an archive's files again.

mod options;
mod selection;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use options::{Layout, RestoreOptions};
use selection::Selection;

use super::read::{Archive, Stored};
use super::verify::{Damage, verify};
use crate::disk::OutputTree;
use crate::error::{Result, ensure};
use crate::format::Attachment;
use crate::layouts::{MadeFile, Narrowing, Plan, Source, plan_fresh_files};
use crate::numeric::in_default_mode;

/// What a restore did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The files written.
    pub files: Vec<PathBuf>,
    /// Indexes that were there already, and were not replaced by ones that list fewer files.
    pub kept: Vec<PathBuf>,
    /// What a salvage found.
    pub damage: Vec<Damage>,
}

/// Writes the files into `folder`. None takes its name before all are whole, and indexes come last.
pub fn restore(archive: &Archive, folder: &Path, options: &RestoreOptions) -> Result<Restored> {
    in_default_mode(|| restore_into(archive, folder, options))
}

fn restore_into(archive: &Archive, folder: &Path, options: &RestoreOptions) -> Result<Restored> {
    let stored = archive.stored();
    let damage = if options.salvage {
        verify(archive)?
    } else {
        Vec::new()
    };
    let selection = Selection::new(archive, options, &damage)?;
    let plans = plan(stored, &selection)?;
    let results = || plans.iter().flat_map(|plan| &plan.results);
    let has_step = results().any(|file| options.steps.contains(file.number));
    ensure!(
        has_step || selection.request().is_whole || !damage.is_empty(),
        Usage,
        "none of the archive's steps is in the range asked for"
    );

    let tree = OutputTree::create(folder, options.overwrite)?;
    let attachments = plain_attachments(stored, &selection, &plans);
    let stays =
        |index: &&MadeFile| index.narrowing == Narrowing::Files && exists(&tree, &index.name);
    let (kept, indexes): (Vec<_>, Vec<_>) =
        plans.iter().flat_map(|plan| &plan.indexes).partition(stays);
    for file in results() {
        check_destination(stored, &tree, &file.name, file.lacks_arrays)?;
    }
    for file in &attachments {
        check_destination(stored, &tree, &file.name, false)?;
    }
    for index in &indexes {
        check_destination(
            stored,
            &tree,
            &index.name,
            index.narrowing == Narrowing::Arrays,
        )?;
    }

    write_results(&plans, &tree, options)?;
    for file in attachments {
        tree.write(&file.name, |out| {
            stored.copy_attachment(file, out).map(drop)
        })?;
    }
    for index in indexes {
        tree.write(&index.name, |out| Ok(out.write_all(&index.bytes)?))?;
    }
    stored.cancel.check()?;
    let kept = kept.iter().map(|index| tree.path_of(&index.name)).collect();
    Ok(Restored {
        files: tree.commit()?,
        kept,
        damage,
    })
}

/// One for each layout, and one for the tracks that never had files.
fn plan<'a>(stored: &'a Stored, selection: &'a Selection) -> Result<Vec<Plan<'a>>> {
    let mut plans = Vec::new();
    for files in &stored.layouts {
        plans.push(files.plan(selection)?);
    }
    let tracks = 0..stored.manifest.tracks.len();
    let unfiled: Vec<_> = tracks
        .filter(|&track| stored.files_of(track).is_none())
        .collect();
    plans.push(plan_fresh_files(&unfiled, selection)?);
    Ok(plans)
}

/// Those that no layout takes over. They come back only with the whole archive.
fn plain_attachments<'a>(
    stored: &'a Stored,
    selection: &Selection,
    plans: &[Plan],
) -> Vec<&'a Attachment> {
    let mut plain = Vec::new();
    for (attachment, file) in stored
        .manifest
        .attachments
        .iter()
        .zip(selection.stored_files())
    {
        let is_taken_over = plans.iter().any(|plan| plan.taken_over.contains(file.name));
        if selection.request().is_whole && file.is_intact && !is_taken_over {
            plain.push(attachment);
        }
    }
    plain
}

fn exists(tree: &OutputTree, name: &str) -> bool {
    tree.path_of(name).symlink_metadata().is_ok()
}

fn check_destination(
    stored: &Stored,
    tree: &OutputTree,
    name: &str,
    lacks_arrays: bool,
) -> Result<()> {
    let path = tree.path_of(name);
    ensure!(
        !(lacks_arrays && exists(tree, name)),
        Exists,
        "{}: it already exists, and is never replaced by a file with only some of its arrays; restore to another folder",
        path.display()
    );
    tree.check(name)?;
    let is_own = |path: PathBuf| stored.path.canonicalize().is_ok_and(|own| own == path);
    ensure!(
        !path.canonicalize().is_ok_and(is_own),
        Usage,
        "{name}: it would replace the archive itself"
    );
    Ok(())
}

fn write_results(plans: &[Plan], tree: &OutputTree, options: &RestoreOptions) -> Result<()> {
    let total = plans.iter().map(|plan| plan.results.len()).sum();
    let mut done = 0;
    let mut progress = |files: usize| {
        done += files;
        if let Some(observer) = &options.observer {
            observer(done, total);
        }
    };
    plans
        .iter()
        .try_for_each(|plan| (plan.write_results)(tree, &mut progress))
}
