//! `nrf sdf`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use nrf::sdf::{Anatomy, AnatomySummary, FitOptions, Sampling, SurfaceError};
use nrf::{Array, DeviceChoice, Mesh, Model, Place, Result, Settings, Step, table};

use super::print::{self, count, number};
use super::{Destination, progress};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Store a surface as a neural signed distance field
    Fit(Box<Fit>),
    /// Extract the surface as .vtp or .stl
    Mesh {
        archive: PathBuf,
        #[command(flatten)]
        output: Destination,
        /// Cells along the longest side [default: the grid that the error was measured on]
        #[arg(long, value_name = "N")]
        grid: Option<usize>,
        /// Mend a damaged archive from its parity
        #[arg(long)]
        salvage: bool,
    },
    /// Write the distance at each point as .csv or .vtp; negative inside
    Query {
        archive: PathBuf,
        /// A VTK file, or text with x, y and z on each line
        points: PathBuf,
        #[command(flatten)]
        output: Destination,
    },
}

#[derive(clap::Args)]
pub struct Fit {
    /// A .vtp, .stl or .vtk surface, or a volume mesh
    surface: PathBuf,
    #[command(flatten)]
    output: Destination,
    #[arg(long, default_value = "siren")]
    model: Model,
    /// Train on, and grow the network, until no point is farther off than this, in the file's units
    #[arg(long, value_name = "D")]
    tolerance: Option<f64>,
    /// The mix of training points
    #[arg(long, default_value = "adaptive")]
    sampling: Sampling,
    /// Cells along the longest side of the grid that the error is measured on
    #[arg(long, value_name = "N")]
    grid: Option<usize>,
    /// Where to train
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Seed for sampling and training
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

pub(super) fn run(command: Command) -> Result<()> {
    match command {
        Command::Fit(arguments) => fit(*arguments),
        Command::Mesh {
            archive,
            output,
            grid,
            salvage,
        } => {
            let is_stl = output.kind(&["vtp", "stl"])? == "stl";
            let surface = Anatomy::open(&archive, salvage)?.surface(grid)?;
            output.write(
                &if is_stl {
                    surface.to_stl()?
                } else {
                    surface.to_vtp()?
                },
                &[&archive],
            )?;
            print::line(format_args!(
                "Wrote {} triangles to {}",
                count(surface.triangles.len() as u64),
                output.path.display()
            ))
        }
        Command::Query {
            archive,
            points,
            output,
        } => output.write(
            &query(&archive, &points, output.kind(&["csv", "vtp"])?)?,
            &[&archive, &points],
        ),
    }
}

fn query(archive: &Path, points: &Path, kind: &str) -> Result<Vec<u8>> {
    let points = table::read_points(points)?;
    let distances = Anatomy::open(archive, false)?.distances(&points);
    if kind == "csv" {
        return table::to_csv(
            &["x", "y", "z", "distance"],
            points
                .iter()
                .zip(distances)
                .map(|(&[x, y, z], distance)| [x, y, z, distance].map(Some)),
        );
    }
    let mesh = Mesh::polydata(
        &points,
        "Verts",
        &(0..points.len() as u32)
            .map(|point| [point])
            .collect::<Vec<_>>(),
    )?;
    nrf::encode_step(&Step::new(0, None, Arc::new(mesh)).with(
        "distance",
        Place::Point,
        Array::new(1, &distances)?,
    ))
}

fn fit(arguments: Fit) -> Result<()> {
    super::require_training()?;
    let Fit {
        surface,
        output,
        model,
        tolerance,
        sampling,
        grid,
        device,
        seed,
        json,
        settings,
    } = arguments;
    let options = |observer| FitOptions {
        model,
        settings,
        sampling,
        tolerance,
        grid,
        device,
        seed,
        overwrite: output.force,
        observer: Some(observer),
    };
    let fitted = progress::while_training(|observer| {
        nrf::sdf::fit(&surface, &output.path, &options(observer))
    })?;
    if fitted.repairs.closed_openings > 0 {
        print::note(format_args!(
            "Closed {} open end(s) with flat caps.",
            fitted.repairs.closed_openings
        ));
    }
    if fitted.repairs.flipped_triangles > 0 {
        print::note(format_args!(
            "Turned {} triangle(s) to face outward.",
            fitted.repairs.flipped_triangles
        ));
    }
    if json {
        return print::json(&fitted);
    }
    show(&fitted.summary)?;
    print::line(format_args!("Trained on the {}.", fitted.device))
}

pub fn show_error(error: &SurfaceError) -> Result<()> {
    let [mean, maximum, lost, stray] = [
        error.mean,
        error.maximum,
        error.from_original,
        error.from_extracted,
    ]
    .map(number);
    print::line(format_args!(
        "Distance in the file's units: mean {mean}, maximum {maximum} (from the original {lost}, from the extracted surface {stray})"
    ))
}

pub fn show(summary: &AnatomySummary) -> Result<()> {
    print::line(format_args!(
        "An anatomy: {} with layers {:?}, {} bytes, measured on a grid of {}",
        summary.model,
        summary.hidden_layers,
        count(summary.bytes.total),
        summary.grid
    ))?;
    show_error(&summary.error)
}
