//! Writes an archive's files again.

mod contents;
mod options;
mod paths;
mod reading;
mod selection;

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use contents::Contents;
pub use options::{Layout, RestoreOptions};
pub(super) use selection::Selection;

use super::read::{Archive, Stored};
use super::verify::{Damage, verify};
use crate::disk::{FreeNames, OutputTree};
use crate::error::{Result, bail, ensure};
use crate::layouts::{Conversion, MadeFile, Narrowing, Plan, Source, plan_fresh_files};
use crate::numeric::in_default_mode;
use crate::series::StepRange;

/// What a restore did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The files and links written.
    pub files: Vec<PathBuf>,
    /// What was there already, and was not replaced by an index that is new or lists fewer files.
    pub kept: Vec<PathBuf>,
    /// The results that were written as VTK files, because their own files come back only whole.
    pub converted: Vec<String>,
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
    if !selection.request().is_whole && damage.is_empty() {
        ensure_worth_writing(archive, options, &contents)?;
    }

    let tree = OutputTree::create(folder, contents.folders.clone(), options.overwrite)?;
    let own_path = stored.path.canonicalize().ok();
    let (kept, indexes): (Vec<&MadeFile>, Vec<_>) = contents
        .indexes
        .iter()
        .partition(|index| gives_way(index, &tree));
    let kept_names: HashSet<_> = kept.iter().map(|index| index.name.as_str()).collect();
    for (name, narrowing) in contents.files() {
        if !kept_names.contains(name) {
            check_destination(&tree, name, narrowing, own_path.as_deref())?;
        }
    }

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
    let conversions = plans.iter().flat_map(|plan| &plan.conversions);
    let unasked = conversions.filter(|_| options.layout == Layout::Original);
    Ok(Restored {
        converted: unasked.map(|own| own.stored_name.into()).collect(),
        files: tree.commit(&contents.attributes)?,
        kept,
        damage,
    })
}

/// The indexes that restoring everything writes.
pub(super) fn restored_indexes(archive: &Archive) -> Result<Vec<MadeFile>> {
    let selection = Selection::new(archive, &RestoreOptions::default(), &[])?;
    let plans = plan(archive.stored(), &selection)?;
    Ok(plans.into_iter().flat_map(|plan| plan.indexes).collect())
}

/// One for each layout, and one for the tracks that get VTK files in place of none or of their own.
fn plan<'a>(stored: &'a Stored, selection: &'a Selection) -> Result<Vec<Plan<'a>>> {
    let tree = &stored.manifest.tree;
    let leaves = stored
        .file_names()
        .chain(tree.links.keys().map(String::as_str));
    let mut names = FreeNames::besides(leaves, tree.folders.iter().map(String::as_str));
    let mut plans = Vec::new();
    for files in &stored.layouts {
        plans.push(files.plan(selection, &mut names)?);
    }
    let tracks = 0..stored.manifest.tracks.len();
    let unfiled = tracks.filter(|&track| stored.files_of(track).is_none());
    let mut conversions = vec![Conversion {
        stored_name: "",
        tracks: unfiled.collect(),
    }];
    conversions.extend(plans.iter().flat_map(|plan| plan.conversions.clone()));
    plans.push(plan_fresh_files(&conversions, selection, &mut names)?);
    Ok(plans)
}

/// The number of result files that `options` would give without their range of steps.
fn results_at_any_step(archive: &Archive, options: &RestoreOptions) -> Result<usize> {
    let at_any_step = RestoreOptions {
        steps: StepRange::ALL,
        ..options.clone()
    };
    let selection = Selection::new(archive, &at_any_step, &[])?;
    let plans = plan(archive.stored(), &selection)?;
    Ok(plans.iter().map(|plan| plan.results.len()).sum())
}

/// Static parts alone do not make a range of steps worth restoring, unless the chosen paths have
/// no other results.
fn ensure_worth_writing(
    archive: &Archive,
    options: &RestoreOptions,
    contents: &Contents,
) -> Result<()> {
    let mut results = contents.results.iter();
    if results.any(|file| options.steps.contains(file.number)) {
        return Ok(());
    }
    ensure!(
        !options.only.is_empty(),
        Usage,
        "none of the archive's steps is in the range asked for"
    );
    ensure!(
        results_at_any_step(archive, options)? == contents.results.len(),
        Usage,
        "none of the chosen paths' steps is in the range asked for"
    );
    match &options.track {
        _ if !contents.is_empty() => Ok(()),
        Some(track) => bail!(Usage, "the chosen paths hold no file of the track {track}"),
        None => bail!(
            Usage,
            "the chosen paths hold no results; leave out --steps and --fields to restore their other files"
        ),
    }
}

/// Whether what has the index's name already is to stay.
fn gives_way(index: &MadeFile, tree: &OutputTree) -> bool {
    let is_dispensable = index.is_new && tree.check(&index.name).is_err();
    (index.narrowing == Narrowing::Files || is_dispensable) && exists(tree, &index.name)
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
