//! Adds to an archive what it lacks.
//!
//! The new files are compressed as a batch of their own. That and the archive are then joined, with
//! nothing coded again, into a file that takes the archive's place only once it is whole.

mod batch;
mod holdings;
mod plan;
mod settings;
mod unfinished;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use batch::{Attempt, Batch};
use holdings::Holdings;
use unfinished::Watch;

use super::compress::{Appended, Compressed, Compressor, Options, push_steps};
use super::merge::extend;
use super::read::{Archive, OpenOptions};
use super::store::Store;
use crate::disk::Workspace;
use crate::error::{Context, Result, ensure};
use crate::layouts::Inputs;
use crate::numeric::in_default_mode;
use crate::series::Step;

/// An archive that is to grow, which no other command can change meanwhile.
struct Growing {
    archive: Archive,
    store: Store,
    batch_path: PathBuf,
    _workspace: Workspace,
}

impl Growing {
    fn open(path: &Path, options: &Options) -> Result<Self> {
        let open_options = OpenOptions {
            mesh: options.mesh.clone(),
            cancel: options.cancel.clone(),
            ..OpenOptions::default()
        };
        let archive = Archive::open_with(path, &open_options)?;
        let store = Store::replacing(&archive.stored().reader)?;
        let workspace = Workspace::create(&options.scratch_folder(path)?)?;
        Ok(Self {
            archive,
            store,
            batch_path: workspace.path_of("batch.nrf"),
            _workspace: workspace,
        })
    }

    fn take_batch(self, outgrown: BTreeSet<String>, options: &Options) -> Result<()> {
        let path = self.archive.path();
        extend(
            path,
            &self.batch_path,
            outgrown,
            self.store,
            &options.cancel,
        )
    }
}

fn ensure_can_append(options: &Options) -> Result<()> {
    ensure!(
        !options.overwrite,
        Usage,
        "--append adds to the output, and --force replaces it; give one of them"
    );
    Ok(())
}

pub fn append_files(paths: &[PathBuf], output: &Path, options: &Options) -> Result<Compressed> {
    ensure_can_append(options)?;
    let growing = output.exists().then(|| Growing::open(output, options));
    let growing = growing.transpose()?;
    let earlier = growing.as_ref().map(|own| &own.archive);
    let holdings = Holdings::of(earlier);
    let mut attempt = Attempt {
        paths,
        output,
        batch_path: growing.as_ref().map_or(output, |own| &own.batch_path),
        holdings: &holdings,
        options: &settings::continuing(earlier, options)?,
        watch: Watch::start(Inputs::discover(paths, &options.exclude)?, &holdings),
    };
    let Batch {
        device,
        outcome,
        outgrown,
        has_news,
        left_out,
        warnings,
    } = attempt.until_done()?;
    match growing {
        Some(growing) if has_news => growing.take_batch(outgrown, options)?,
        // Files may be deleted on the word of an archive that was not read this time.
        Some(growing) => {
            let reader = &growing.archive.stored().reader;
            reader.ensure_intact().in_file(output)?;
        }
        None => {}
    }
    let archive = Archive::open(output)?;
    let mut compressed = Compressed::of(&archive, device, options);
    compressed.warnings.splice(..0, warnings);
    compressed.left_out = left_out;
    compressed.append = Some(Appended {
        added: outcome.added,
        deletable: outcome.deletable(&archive),
        unfinished: outcome.unfinished,
    });
    Ok(compressed)
}

pub fn append_steps(
    steps: impl Iterator<Item = Result<Step>>,
    output: &Path,
    options: &Options,
) -> Result<Compressed> {
    ensure_can_append(options)?;
    let growing = Growing::open(output, options)?;
    let options = &settings::continuing(Some(&growing.archive), options)?;
    let expected_steps = steps.size_hint().0;
    let create = || Compressor::create(&growing.batch_path, options, Vec::new(), expected_steps);
    let mut compressor = in_default_mode(create)?;
    let earlier = &growing.archive.stored().manifest;
    compressor.draft.meshes.borrow_from(earlier);
    let checked = steps.map(|step| settings::continuing_step(step?, &growing.archive, options));
    push_steps(checked, &mut compressor, options)?;
    settings::ensure_names_exist(Some(earlier), &compressor.draft.manifest, options)?;
    in_default_mode(|| {
        let device = compressor.close(|| Ok(()))?;
        growing.take_batch(BTreeSet::new(), options)?;
        Ok(Compressed::of(&Archive::open(output)?, device, options))
    })
}
