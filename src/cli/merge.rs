//! `nrf merge`.

use std::path::PathBuf;

use crate::Result;
use crate::options::MergeOptions;

use super::screen::{self, Warnings};
use super::summary::{Digest, TOTALS_LINES};
use super::{Destination, print, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Archives made by `nrf compress --steps`, in any order
    #[arg(required = true, value_name = "PART")]
    parts: Vec<PathBuf>,
    #[command(flatten)]
    output: Destination,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let bar = progress::bar("merging");
    let options = MergeOptions {
        observer: Some(progress::of_files(&bar)),
        overwrite: arguments.output.force,
        ..MergeOptions::default()
    };
    let summary = crate::merge(&arguments.parts, &arguments.output.path, &options)?;
    bar.finish_and_clear();
    let gaps = summary.tracks.iter().filter_map(|track| track.gap.as_ref());
    let warnings = Warnings::new(gaps);
    let digest = Digest::new(&summary);
    let wanted = [warnings.wanted_lines(), digest.wanted_lines()];
    let [for_warnings, for_digest] = screen::share(screen::LINES - TOTALS_LINES, wanted);
    warnings.show(for_warnings);
    print::either(arguments.json, &summary, |_| digest.show(for_digest))
}
