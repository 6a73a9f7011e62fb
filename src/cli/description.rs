//! The options that describe a run, and how a description is shown.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::choices::{offer, one_of};
use super::print;
use crate::options::{Choice, LengthUnit, Units};
use crate::{Description, Result};

fn units() -> impl TypedValueParser<Value = Units> {
    let with_alias = |units: &Units| match units {
        Units::Mm => offer(units).alias("mm"),
        _ => offer(units),
    };
    let names = PossibleValuesParser::new(Units::ALL.iter().map(with_alias));
    // Only the alias is no name.
    names.map(|name| Units::from_name(&name).unwrap_or(Units::Mm))
}

#[derive(clap::Args)]
#[command(next_help_heading = "The run")]
pub struct Facts {
    /// What a report calls the run [default: the archive's name]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// The units of the fields
    #[arg(long, value_parser = units())]
    units: Option<Units>,
    /// The unit of the mesh's points, if it is not that of the fields
    #[arg(long, alias = "mesh-units", value_name = "UNIT", value_parser = one_of::<LengthUnit>())]
    mesh_unit: Option<LengthUnit>,
    /// The fluid's density, in those units
    #[arg(long, value_name = "RHO", allow_negative_numbers = true)]
    density: Option<f64>,
    /// Its dynamic viscosity, in those units
    #[arg(long, value_name = "MU", allow_negative_numbers = true)]
    viscosity: Option<f64>,
    /// The length of a heartbeat, in seconds
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    period: Option<f64>,
}

impl Facts {
    pub fn description(&self) -> Description {
        Description {
            name: self.name.clone(),
            units: self.units,
            mesh_unit: self.mesh_unit,
            density: self.density,
            viscosity: self.viscosity,
            period: self.period,
            ..Description::default()
        }
    }
}

#[derive(clap::Args)]
pub struct FactsAndNotes {
    #[command(flatten)]
    facts: Facts,
    /// Any text to keep with the run, such as solver=svSolver. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    note: Vec<String>,
}

impl FactsAndNotes {
    pub fn description(&self) -> Result<Description> {
        let mut notes = self.note.iter();
        notes.try_fold(self.facts.description(), |all, note| all.with_note(note))
    }
}

pub fn show(description: &Description) -> Result<()> {
    if let Some(name) = &description.name {
        print::line(format_args!("  name: {name}"))?;
    }
    for (fact, value) in description.facts() {
        print::line(format_args!("  {fact}: {value}"))?;
    }
    for (key, value) in &description.notes {
        let mut lines = value.lines();
        let first = lines.next().unwrap_or_default();
        print::line(format_args!("  note {key}: {first}"))?;
        lines.try_for_each(|line| print::line(format_args!("    {line}")))?;
    }
    Ok(())
}
