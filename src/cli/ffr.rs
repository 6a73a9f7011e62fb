//! `nrf ffr`.

use std::path::PathBuf;

use nrf::ffr::{Agreement, Centreline, DISCLAIMER, FfrModel, FfrSummary, TrainOptions};
use nrf::{Array, DeviceChoice, Error, Place, Result, table};

use super::print::{self, count};
use super::{Destination, progress};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Length {
    Cm,
    Mm,
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Train the network on synthetic coronary trees
    #[command(after_help = DISCLAIMER)]
    Train {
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
        #[arg(long, default_value = "auto")]
        device: DeviceChoice,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Estimate FFR along VMTK or SimVascular centrelines, as .vtp or .csv
    #[command(after_help = DISCLAIMER)]
    Predict(Predict),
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
        Command::Train {
            output,
            trees,
            iterations,
            seed,
            device,
            json,
        } => {
            super::require_training()?;
            let (model, device) = progress::while_training(|observer| {
                nrf::ffr::train(
                    &output.path,
                    &TrainOptions {
                        trees,
                        iterations,
                        seed,
                        device,
                        overwrite: output.force,
                        observer: Some(observer),
                    },
                )
            })?;
            print::note(format_args!("Trained on the {device}."));
            print::either(json, &model.summary(), show)
        }
    }
}

fn predict(arguments: &Predict) -> Result<()> {
    let kind = arguments.output.kind(&["vtp", "csv"])?;
    let model = FfrModel::open(&arguments.model)?;
    let centreline = Centreline::read(
        &arguments.centerlines,
        if matches!(arguments.units, Length::Cm) {
            1.0
        } else {
            0.1
        },
    )?;
    let predicted = model.predict(&centreline.tree).map_err(|cause| {
        Error::new(
            cause.kind(),
            format_args!("{}: {cause}", arguments.centerlines.display()),
        )
    })?;
    let mut arrays = vec![("FFR", centreline.at_points(&predicted))];
    arrays.extend(arguments.physics.then(|| {
        (
            "FFR_physics",
            centreline.at_points(&centreline.tree.physics_ffr()),
        )
    }));
    let mut step = centreline.step;
    let bytes = if kind == "csv" {
        let columns: Vec<_> = ["x", "y", "z"]
            .into_iter()
            .chain(arrays.iter().map(|(name, _)| *name))
            .collect();
        let row = |(point, position): (usize, [f64; 3])| {
            position
                .into_iter()
                .chain(arrays.iter().map(move |(_, values)| values[point]))
                .map(|value| Some(value).filter(|value| !value.is_nan()))
        };
        table::to_csv(
            &columns,
            step.mesh
                .points()
                .positions()
                .into_iter()
                .enumerate()
                .map(row),
        )?
    } else {
        step.arrays
            .retain(|(key, _)| !matches!(key.name.as_str(), "FFR" | "FFR_physics" | "Disclaimer"));
        step = step.with(
            "Disclaimer",
            Place::Field,
            Array::from_bytes(nrf::Scalar::String, 1, format!("{DISCLAIMER}\0").into())?,
        );
        for (name, values) in &arrays {
            step = step.with(name, Place::Point, Array::new(1, values)?);
        }
        nrf::encode_step(&step)?
    };
    arguments
        .output
        .write(&bytes, &[&arguments.centerlines, &arguments.model])?;
    print::line(format_args!(
        "Lowest FFR: {:.3}. {DISCLAIMER}",
        predicted.into_iter().fold(1.0, f64::min)
    ))
}

pub fn show(summary: &FfrSummary) -> Result<()> {
    print::line(format_args!(
        "An FFR model from {} synthetic trees, {} bytes. Against the physics model, on the trees held out:",
        count(summary.trees as u64),
        count(summary.bytes.total)
    ))?;
    let row = |(name, it): (&str, Agreement)| {
        [
            name.into(),
            count(it.points as u64),
            format!("{:.5}", it.correlation),
            format!("{:+.5}", it.bias),
            format!("{:.5}", it.standard_deviation),
        ]
    };
    print::table(
        ["FFR", "points", "correlation", "bias", "standard deviation"],
        [
            ("all", summary.all_points),
            ("0.7 to 0.9", summary.grey_zone),
        ]
        .map(row),
    )?;
    print::table(
        ["trained on", "from", "to"],
        summary
            .ranges
            .iter()
            .map(|(name, [low, high])| [(*name).into(), print::number(*low), print::number(*high)]),
    )?;
    print::line(DISCLAIMER)
}
