//! Writes an archive's files again.

mod contents;
mod options;
mod paths;
mod selection;

use std::io::Write;
use std::path::{Path, PathBuf};

use contents::Contents;
pub use options::{Layout, RestoreOptions};
use selection::Selection;

use super::read::{Archive, Stored};
use super::verify::{Damage, verify};
use crate::disk::OutputTree;
use crate::error::{Result, ensure};
use crate::layouts::{MadeFile, Narrowing, Plan, Source, plan_fresh_files};
use crate::numeric::in_default_mode;

/// What a restore did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The files and links written.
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
    let contents = Contents::new(stored, &selection, &plans);
    ensure!(
        is_worth_writing(&contents, options) || selection.request().is_whole || !damage.is_empty(),
        Usage,
        "none of the {} steps is in the range asked for",
        if options.only.is_empty() {
            "archive's"
        } else {
            "chosen paths'"
        }
    );

    let tree = OutputTree::create(folder, contents.folders.clone(), options.overwrite)?;
    let own_path = stored.path.canonicalize().ok();
    let stays = |name: &str, narrowing| narrowing == Narrowing::Files && exists(&tree, name);
    for (name, narrowing) in contents.files() {
        if !stays(name, narrowing) {
            check_destination(&tree, name, narrowing, own_path.as_deref())?;
        }
    }
    let (kept, indexes): (Vec<&MadeFile>, Vec<_>) = contents
        .indexes
        .iter()
        .partition(|index| stays(&index.name, index.narrowing));

    write_results(&plans, &tree, options)?;
    for file in &contents.attachments {
        tree.write(&file.name, |out| {
            stored.copy_attachment(file, out).map(drop)
        })?;
    }
    let is_folder = |name: &String| stored.manifest.tree.folders.contains(name);
    for (name, link) in &contents.links {
        tree.link(
            name,
            &link.text,
            link.target.as_ref().is_some_and(is_folder),
        )?;
    }
    for index in indexes {
        tree.write(&index.name, |out| Ok(out.write_all(&index.bytes)?))?;
    }
    stored.cancel.check()?;
    let kept = kept.iter().map(|index| tree.path_of(&index.name)).collect();
    Ok(Restored {
        files: tree.commit(&contents.attributes)?,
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

/// Static parts alone do not make a range of steps worth restoring, unless their paths are given.
fn is_worth_writing(contents: &Contents, options: &RestoreOptions) -> bool {
    if !options.only.is_empty() {
        return !contents.files().is_empty();
    }
    let mut results = contents.results.iter();
    results.any(|file| options.steps.contains(file.number))
}

fn exists(tree: &OutputTree, name: &str) -> bool {
    tree.path_of(name).symlink_metadata().is_ok()
}

fn check_destination(
    tree: &OutputTree,
    name: &str,
    narrowing: Narrowing,
    archive: Option<&Path>,
) -> Result<()> {
    let path = tree.path_of(name);
    ensure!(
        !(narrowing == Narrowing::Arrays && exists(tree, name)),
        Exists,
        "{}: it already exists, and is never replaced by a file with only some of its arrays; restore to another folder",
        path.display()
    );
    tree.check(name)?;
    ensure!(
        !path
            .canonicalize()
            .is_ok_and(|path| Some(&*path) == archive),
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
