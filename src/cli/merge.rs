//! `nrf merge`.

use std::path::PathBuf;

use nrf::Result;

use super::{info, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// Archives made by `nrf compress --steps`, in any order
    #[arg(required = true, value_name = "PART")]
    parts: Vec<PathBuf>,
    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let summary = nrf::merge(&arguments.parts, &arguments.output, arguments.force)?;
    summary.tracks.iter().filter_map(|track| track.gap.as_ref()).for_each(|gap| print::note(format_args!("warning: {gap}")));
    if arguments.json { print::json(&summary) } else { info::show(&summary) }
}
