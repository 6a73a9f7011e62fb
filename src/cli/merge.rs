//! `nrf merge`.

use std::path::PathBuf;

use crate::Result;
use crate::options::MergeOptions;

use super::{Destination, info, print};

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
    let options = MergeOptions {
        overwrite: arguments.output.force,
        ..MergeOptions::default()
    };
    let summary = crate::merge(&arguments.parts, &arguments.output.path, &options)?;
    summary
        .tracks
        .iter()
        .filter_map(|track| track.gap.as_ref())
        .for_each(|gap| print::note(format_args!("warning: {gap}")));
    print::either(arguments.json, &summary, info::show)
}
