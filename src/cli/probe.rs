//! `nrf probe`.

use std::path::PathBuf;

use crate::hemo::{Probe, ProbedRow, main_track, probe};
use crate::{Error, ErrorKind, Result, table};

use super::budget::Budget;
use super::{Destination, Source, print, progress};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place").required(true))]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// A point in space
    #[arg(long, group = "place", value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    point: Option<[f64; 3]>,
    /// A point of the mesh, counted from 0
    #[arg(long, group = "place", value_name = "N")]
    node: Option<usize>,
    /// The points of a VTK file, or text with x, y and z on each line
    #[arg(long, group = "place", value_name = "FILE")]
    line: Option<PathBuf>,
    /// Find the points in the mesh as its files have it, without adding its Displacement
    #[arg(long, conflicts_with = "node")]
    undisplaced: bool,
    /// One time instead of every step; a step number where steps have no times
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    time: Option<f64>,
    /// Only these fields [default: all floating-point ones]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Vec<String>,
    /// The track [default: the only one, or the only volume]
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    #[command(flatten)]
    output: Destination,
    #[command(flatten)]
    budget: Budget,
}

fn parse_point(text: &str) -> Result<[f64; 3], &'static str> {
    let coordinates: Option<Vec<f64>> = text
        .split(',')
        .map(|part| part.trim().parse().ok().filter(|x: &f64| x.is_finite()))
        .collect();
    coordinates
        .and_then(|coordinates| coordinates.try_into().ok())
        .ok_or("write three numbers with commas between them")
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let archive = arguments
        .source
        .open(arguments.budget.options(&arguments.output.path)?)?;
    let track = match (&arguments.track, arguments.fields.first()) {
        (None, Some(name)) => match archive.field(None, name) {
            Ok(field) => field.track(),
            // Patches have their volume's fields too.
            Err(cause) => main_track(&archive).map_err(|_| cause)?,
        },
        (None, None) => main_track(&archive)?,
        (name, _) => archive.track(name.as_deref())?,
    };
    let fields = arguments
        .fields
        .iter()
        .map(|name| archive.field(Some(track), name))
        .collect::<Result<Vec<_>>>()?;
    let points = match &arguments.line {
        Some(path) => table::read_points(path)?,
        None => Vec::from_iter(arguments.point),
    };
    let count = points.len().max(1);
    let place = match arguments.node {
        Some(node) => Probe::Node(node),
        None if arguments.undisplaced => Probe::Undisplaced(points),
        None => Probe::Points(points),
    };
    let work = || probe(&archive, track, &place, &fields, arguments.time);
    let probed = progress::while_decoding("probing", &archive, work)?;
    if !probed.rows.iter().any(|row| row.is_inside) {
        let which = if count == 1 { "the" } else { "every" };
        return Err(Error::new(
            ErrorKind::Input,
            format_args!("{which} point is outside the mesh"),
        ));
    }
    if let Some(first) = probed.outside.first() {
        print::note(format_args!(
            "warning: {} of {count} point(s) are outside the mesh and have no values, the first being point {first}",
            probed.outside.len()
        ));
    }
    let mut inputs = archive.files();
    inputs.extend(arguments.line.clone());
    let csv = table::to_csv(&probed.columns, probed.rows.iter().map(ProbedRow::cells))?;
    arguments.output.write(&csv, &inputs)
}
