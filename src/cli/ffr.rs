//! `nrf ffr`.

use std::path::PathBuf;

use crate::ffr::{Agreement, Centreline, DISCLAIMER, FfrModel, FfrSummary, TrainOptions};
use crate::options::DeviceChoice;
use crate::{Array, Error, Place, Result, Scalar, Step, table};

use super::choices::one_of;
use super::print::{self, count};
use super::{Destination, progress};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Length {
    Cm,
    Mm,
}

impl Length {
    fn centimetres(self) -> f64 {
        match self {
            Self::Cm => 1.0,
            Self::Mm => 0.1,
        }
    }
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Train the network on synthetic coronary trees
    #[command(after_help = DISCLAIMER)]
    Train(Train),
    /// Estimate FFR along VMTK or SimVascular centrelines, as .vtp or .csv
    #[command(after_help = DISCLAIMER)]
    Predict(Predict),
}

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    output: Destination,
    /// Synthetic trees; a sixth are held out
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().trees)]
    trees: usize,
    /// Training steps
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().iterations)]
    iterations: usize,
    /// Seed for the trees and for training
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Where to train
    #[arg(long, default_value = "auto", value_parser = one_of::<DeviceChoice>())]
    device: DeviceChoice,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Predict {
    /// Lines with the point array MaximumInscribedSphereRadius
    centerlines: PathBuf,
    /// Made by `nrf ffr train`
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// The centrelines' unit of length
    #[arg(long)]
    units: Length,
    #[command(flatten)]
    output: Destination,
    /// Add the reduced-order model's answer as FFR_physics
    #[arg(long)]
    physics: bool,
}

pub(super) fn run(command: Command) -> Result<()> {
    match command {
        Command::Predict(arguments) => predict(&arguments),
        Command::Train(arguments) => train(&arguments),
    }
}

fn train(arguments: &Train) -> Result<()> {
    super::require_training()?;
    let (model, device) = progress::while_training(|observer| {
        let options = TrainOptions {
            cancel: Default::default(),
            trees: arguments.trees,
            iterations: arguments.iterations,
            seed: arguments.seed,
            device: arguments.device,
            overwrite: arguments.output.force,
            observer: Some(observer),
        };
        crate::ffr::train(&arguments.output.path, &options)
    })?;
    print::note(format_args!("Trained on the {device}."));
    print::either(arguments.json, &model.summary(), show)
}

enum Format {
    Vtp,
    Csv,
}

impl Format {
    fn of(output: &Destination) -> Result<Self> {
        match output.kind(&["vtp", "csv"])? {
            "csv" => Ok(Self::Csv),
            _ => Ok(Self::Vtp),
        }
    }
}

/// FFR at each point of the file. NaN for a point on no line.
struct Estimate {
    name: &'static str,
    values: Vec<f64>,
}

fn predict(arguments: &Predict) -> Result<()> {
    let format = Format::of(&arguments.output)?;
    let model = FfrModel::open(&arguments.model)?;
    let path = &arguments.centerlines;
    let centreline = Centreline::read(path, arguments.units.centimetres())?;
    let predicted = model
        .predict(&centreline.tree)
        .map_err(|cause| Error::new(cause.kind(), format_args!("{}: {cause}", path.display())))?;
    let mut estimates = vec![Estimate {
        name: "FFR",
        values: centreline.at_points(&predicted),
    }];
    if arguments.physics {
        estimates.push(Estimate {
            name: "FFR_physics",
            values: centreline.at_points(&centreline.tree.physics_ffr()),
        });
    }
    let bytes = match format {
        Format::Csv => to_csv(&centreline.step, &estimates)?,
        Format::Vtp => to_vtp(centreline.step, &estimates)?,
    };
    arguments.output.write(&bytes, &[path, &arguments.model])?;
    let lowest = predicted.into_iter().fold(1.0, f64::min);
    print::line(format_args!("Lowest FFR: {lowest:.3}. {DISCLAIMER}"))
}

fn to_csv(step: &Step, estimates: &[Estimate]) -> Result<Vec<u8>> {
    let mut columns = vec!["x", "y", "z"];
    columns.extend(estimates.iter().map(|estimate| estimate.name));
    let row = |(point, position): (usize, [f64; 3])| {
        let values = estimates.iter().map(move |estimate| estimate.values[point]);
        let cells = position.into_iter().chain(values);
        cells.map(|value| (!value.is_nan()).then_some(value))
    };
    let positions = step.mesh.points().positions();
    table::to_csv(&columns, positions.into_iter().enumerate().map(row))
}

fn to_vtp(mut step: Step, estimates: &[Estimate]) -> Result<Vec<u8>> {
    // The input may be an earlier output.
    step.arrays
        .retain(|(key, _)| !matches!(key.name.as_str(), "FFR" | "FFR_physics" | "Disclaimer"));
    let disclaimer = Array::from_bytes(Scalar::String, 1, format!("{DISCLAIMER}\0").into())?;
    step = step.with("Disclaimer", Place::Field, disclaimer);
    for Estimate { name, values } in estimates {
        step = step.with(name, Place::Point, Array::new(1, values)?);
    }
    crate::encode_step(&step)
}

pub fn show(summary: &FfrSummary) -> Result<()> {
    print::line(format_args!(
        "An FFR model from {} synthetic trees, {} bytes. Against the physics model, on the trees held out:",
        count(summary.trees as u64),
        count(summary.bytes.total)
    ))?;
    let row = |name: &str, agreement: Agreement| {
        [
            name.into(),
            count(agreement.points as u64),
            format!("{:.5}", agreement.correlation),
            format!("{:+.5}", agreement.bias),
            format!("{:.5}", agreement.standard_deviation),
        ]
    };
    let heading = ["FFR", "points", "correlation", "bias", "standard deviation"];
    let rows = [
        row("all", summary.all_points),
        row("0.7 to 0.9", summary.grey_zone),
    ];
    print::table(heading, rows)?;
    let ranges = summary
        .ranges
        .iter()
        .map(|&(name, [low, high])| [name.into(), print::number(low), print::number(high)]);
    print::table(["trained on", "from", "to"], ranges)?;
    print::line(DISCLAIMER)
}
