//! `nrf decompress`.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::options::{Encoding, Layout, OpenOptions, RestoreOptions};
use crate::{Archive, Result, StepRange};

use super::budget::Budget;
use super::choices::one_of;
use super::{Source, print, progress, screen, verify};

// `--only` takes every word that follows it, so the archive must come first.
#[derive(clap::Args)]
#[command(override_usage = "nrf decompress <ARCHIVE> --output <DIR> [OPTIONS]")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Only these steps, by the solver's numbers, both ends included
    #[arg(long, value_name = "A:B[:STRIDE]")]
    steps: Option<StepRange>,
    /// Only these point and cell arrays
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Vec<String>,
    /// Only the files of this track
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    /// Only these files and folders, as `nrf info --files` lists them. An index brings its files
    #[arg(long, value_name = "PATH", num_args = 1..)]
    only: Vec<String>,
    /// How to lay the steps out in files
    #[arg(long, default_value = "original", value_parser = one_of::<Layout>())]
    layout: Layout,
    /// How to write the arrays of XML files
    #[arg(long, default_value = "original", value_parser = one_of::<Encoding>())]
    encoding: Encoding,
    /// Restore what is intact of a damaged archive
    #[arg(long)]
    salvage: bool,
    /// Replace files that exist, except by ones that hold less than the originals did
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    budget: Budget,
}

/// `nrf info --files` prints a mark in place of a control character, and that must do for the name.
fn stored_spellings(archive: &Archive, mut given: Vec<String>) -> Vec<String> {
    let has_mark = |path: &String| path.contains(char::REPLACEMENT_CHARACTER);
    if !given.iter().any(has_mark) {
        return given;
    }
    let stored = archive.paths().into_iter();
    let by_look: HashMap<_, _> = stored.map(|path| (print::path(&path), path)).collect();
    for path in given.iter_mut().filter(|path| has_mark(path)) {
        if let Some(stored) = by_look.get(&print::path(path)) {
            path.clone_from(stored);
        }
    }
    given
}

pub fn run(arguments: Arguments) -> Result<()> {
    let archive = arguments.source.open(OpenOptions {
        salvage: arguments.salvage,
        ..arguments.budget.options(&arguments.output)?
    })?;
    let bar = progress::bar("restoring");
    let options = RestoreOptions {
        steps: arguments.steps.unwrap_or_default(),
        fields: arguments.fields,
        track: arguments.track,
        only: stored_spellings(&archive, arguments.only),
        layout: arguments.layout,
        encoding: arguments.encoding,
        salvage: arguments.salvage,
        overwrite: arguments.force,
        observer: Some(progress::of_decoding_and_files(&bar, &archive)),
    };
    let restored = crate::restore(&archive, &arguments.output, &options);
    bar.finish_and_clear();
    let restored = restored?;
    let kept: Vec<_> = restored.kept.iter().map(|path| path.display()).collect();
    print::line(format_args!(
        "Wrote {} file(s) to {}",
        restored.files.len(),
        arguments.output.display()
    ))?;
    if let [first, others @ ..] = &restored.converted[..] {
        let more = if others.is_empty() { "" } else { " and others" };
        print::line(format_args!(
            "They are VTK files in place of {first}{more}, which can come back only whole"
        ))?;
    }
    let damage = verify::damage_lines(&restored.damage, "mended");
    // The lines above, and one for an error, are spoken for.
    let free_lines = screen::LINES - 2 - usize::from(!restored.converted.is_empty());
    let wanted = [screen::list_lines(&kept), damage.len()];
    let [for_kept, for_damage] = screen::share(free_lines, wanted);
    let heading = "Kept as they were, in place of indexes that are new or list fewer files";
    screen::list(heading, &kept, for_kept, "`nrf info --files`")?;
    screen::lines(&damage, for_damage, "`nrf verify --json`")?;
    if restored.damage.iter().any(|damage| !damage.is_mended) {
        return Err(super::failure(format_args!(
            "{}: some of it could not be restored",
            archive.path().display()
        )));
    }
    Ok(())
}
