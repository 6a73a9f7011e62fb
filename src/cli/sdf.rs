//! `nrf sdf`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::mesh::CellGroup;
use crate::options::{DeviceChoice, Model};
use crate::sdf::{Anatomy, AnatomySummary, FitOptions, Repairs, Sampling, SurfaceError};
use crate::{Array, Mesh, Place, Result, Step, table};

use super::choices::one_of;
use super::print::{self, count, number};
use super::settings::NetworkArguments;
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
    #[arg(long, default_value = "siren", value_parser = one_of::<Model>())]
    model: Model,
    /// Train on, and grow the network, until no point is farther off than this, in the file's units
    #[arg(long, value_name = "D")]
    tolerance: Option<f64>,
    /// The mix of training points
    #[arg(long, default_value = "adaptive", value_parser = one_of::<Sampling>())]
    sampling: Sampling,
    /// Cells along the longest side of the grid that the error is measured on
    #[arg(long, value_name = "N")]
    grid: Option<usize>,
    /// Where to train
    #[arg(long, default_value = "auto", value_parser = one_of::<DeviceChoice>())]
    device: DeviceChoice,
    /// Seed for sampling and training
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: NetworkArguments,
}

enum SurfaceFormat {
    Vtp,
    Stl,
}

impl SurfaceFormat {
    fn of(output: &Destination) -> Result<Self> {
        match output.kind(&["vtp", "stl"])? {
            "stl" => Ok(Self::Stl),
            _ => Ok(Self::Vtp),
        }
    }
}

enum PointsFormat {
    Csv,
    Vtp,
}

impl PointsFormat {
    fn of(output: &Destination) -> Result<Self> {
        match output.kind(&["csv", "vtp"])? {
            "csv" => Ok(Self::Csv),
            _ => Ok(Self::Vtp),
        }
    }
}

pub(super) fn run(command: Command) -> Result<()> {
    match command {
        Command::Fit(arguments) => fit(*arguments),
        Command::Mesh {
            archive,
            output,
            grid,
            salvage,
        } => mesh(&archive, &output, grid, salvage),
        Command::Query {
            archive,
            points,
            output,
        } => query(&archive, &points, &output),
    }
}

fn mesh(archive: &Path, output: &Destination, grid: Option<usize>, salvage: bool) -> Result<()> {
    let format = SurfaceFormat::of(output)?;
    let surface = Anatomy::open(archive, salvage)?.surface(grid)?;
    let bytes = match format {
        SurfaceFormat::Vtp => surface.to_vtp()?,
        SurfaceFormat::Stl => surface.to_stl()?,
    };
    output.write(&bytes, &[archive])?;
    print::line(format_args!(
        "Wrote {} triangles to {}",
        count(surface.triangles.len() as u64),
        output.path.display()
    ))
}

fn query(archive: &Path, points_file: &Path, output: &Destination) -> Result<()> {
    let format = PointsFormat::of(output)?;
    let points = table::read_points(points_file)?;
    let distances = Anatomy::open(archive, false)?.distances(&points);
    let bytes = match format {
        PointsFormat::Csv => distances_csv(&points, &distances)?,
        PointsFormat::Vtp => distances_vtp(&points, &distances)?,
    };
    output.write(&bytes, &[archive, points_file])
}

fn distances_csv(points: &[[f64; 3]], distances: &[f64]) -> Result<Vec<u8>> {
    let rows = points
        .iter()
        .zip(distances)
        .map(|(&[x, y, z], &distance)| [x, y, z, distance].map(Some));
    table::to_csv(&["x", "y", "z", "distance"], rows)
}

fn distances_vtp(points: &[[f64; 3]], distances: &[f64]) -> Result<Vec<u8>> {
    let vertices: Vec<_> = (0..points.len() as u32).map(|point| [point]).collect();
    let mesh = Mesh::polydata(points, CellGroup::Verts, &vertices)?;
    let distances = Array::new(1, distances)?;
    let step = Step::new(0, None, Arc::new(mesh)).with("distance", Place::Point, distances);
    crate::encode_step(&step)
}

fn fit(arguments: Fit) -> Result<()> {
    super::require_training()?;
    let output = &arguments.output;
    let fitted = progress::while_training(|observer| {
        let options = FitOptions {
            cancel: Default::default(),
            model: arguments.model,
            settings: arguments.settings.into(),
            sampling: arguments.sampling,
            tolerance: arguments.tolerance,
            grid: arguments.grid,
            device: arguments.device,
            seed: arguments.seed,
            overwrite: output.force,
            observer: Some(observer),
        };
        crate::sdf::fit(&arguments.surface, &output.path, &options)
    })?;
    note_repairs(fitted.repairs);
    if arguments.json {
        return print::json(&fitted);
    }
    show(&fitted.summary)?;
    print::line(format_args!("Trained on the {}.", fitted.device))
}

fn note_repairs(repairs: Repairs) {
    let closed = repairs.closed_openings;
    if closed > 0 {
        print::note(format_args!("Closed {closed} open end(s) with flat caps."));
    }
    let flipped = repairs.flipped_triangles;
    if flipped > 0 {
        print::note(format_args!(
            "Turned {flipped} triangle(s) to face outward."
        ));
    }
}

pub fn show_error(error: &SurfaceError) -> Result<()> {
    let mean = number(error.mean);
    let maximum = number(error.maximum);
    let lost = number(error.from_original);
    let stray = number(error.from_extracted);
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
