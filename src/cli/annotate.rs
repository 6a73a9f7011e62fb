//! `nrf annotate`.

use std::path::PathBuf;

use super::choices::one_of;
use super::description::{self, FactsAndNotes};
use super::print;
use crate::options::{AnnotateOptions, Fact};
use crate::{Description, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The .nrf file, which is changed in place
    archive: PathBuf,
    /// Take these out. `--note KEY=` takes out a note
    #[arg(long, value_name = "FACT", value_delimiter = ',', value_parser = one_of::<Fact>())]
    unset: Vec<Fact>,
    /// Print the new description as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    facts: FactsAndNotes,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let options = AnnotateOptions {
        description: arguments.facts.description()?,
        unset: arguments.unset,
        ..AnnotateOptions::default()
    };
    if options.description == Description::default() && options.unset.is_empty() {
        return Err(super::usage(
            "there is nothing to change; give --units, --note or another of the options that `nrf annotate --help` lists",
        ));
    }
    let changed = crate::annotate(&arguments.archive, &options)?;
    print::either(arguments.json, &changed, description::show)
}
