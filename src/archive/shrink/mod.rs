//! Codes an archive again to looser bounds, which hold against the originals that it was made from.
//!
//! The fields that gain are decoded and compressed into a part, within what their errors leave of
//! the new bounds. The new archive has that part's runs, and all else of the old one as it is.

mod allowance;
mod assembly;
mod choice;
mod recoding;

use std::path::Path;

use itertools::Itertools;

use super::compress::{Compressed, Compressor, Options};
use super::read::{Archive, OpenOptions, Track};
use super::store::Store;
use crate::disk::Workspace;
use crate::error::{Context, Result, ensure};
use crate::net::Model;
use crate::series::{MOTION_NAME, StepRange};

fn ensure_options_apply(options: &Options) -> Result<()> {
    let for_files = [
        ("--append", options.append),
        ("--steps", options.steps != StepRange::ALL),
        ("--dt", options.dt.is_some()),
        ("--model", options.model != Model::Field),
        ("--faces", options.faces.is_some()),
        ("--attach", !options.attach.is_empty()),
        ("--attach-rest", !options.attach_rest),
        ("--exclude", !options.exclude.is_empty()),
        ("--exact-steps", options.exact_steps.is_some()),
        (
            "a bound on Points",
            options.named_bound(MOTION_NAME).is_some(),
        ),
    ];
    let given = for_files.iter().filter(|(_, is_given)| *is_given);
    let given = given.map(|(name, _)| name).join(", ");
    ensure!(
        given.is_empty(),
        Usage,
        "it is an archive, whose contents {given} cannot change"
    );
    ensure!(
        options.has_bounds(),
        Usage,
        "it is an archive already; give a looser --bound to make it smaller"
    );
    Ok(())
}

pub fn shrink(input: &Path, output: &Path, options: &Options) -> Result<Compressed> {
    ensure_options_apply(options).in_file(input)?;
    options.validate()?;
    let scratch_folder = options.scratch_folder(output)?;
    let open_options = OpenOptions {
        mesh: options.mesh.clone(),
        cache_bytes: options.memory / 2,
        scratch: Some(scratch_folder.clone()),
        cancel: options.cancel.clone(),
        ..OpenOptions::default()
    };
    let old = Archive::open_with(input, &open_options)?;
    let fields = old.tracks().flat_map(Track::fields);
    options.check_names(&fields.map(|field| field.key().name.clone()).collect())?;
    let choice = choice::choose(&old, options).in_file(input)?;
    let store = Store::create(output, options.overwrite, old.files())?;

    let workspace = Workspace::create(&scratch_folder)?;
    let part_path = workspace.path_of("part.nrf");
    let part_options = Options {
        mesh: None,
        ..options.clone()
    };
    let mut compressor = Compressor::create(&part_path, &part_options, Vec::new(), 0)?;
    compressor.draft.meshes.borrow_from(&old.stored().manifest);
    let stretches = recoding::recode(&old, &choice, &mut compressor, options)?;
    let device = compressor.close(|| Ok(()))?;

    let part = Archive::open_with(&part_path, &open_options)?;
    assembly::assemble(&old, &part, &stretches, &choice, store, options)?;
    let mut compressed = Compressed::of(&Archive::open(output)?, device, options);
    compressed.warnings.splice(..0, choice.warnings);
    Ok(compressed)
}
