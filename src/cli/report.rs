//! `nrf report`.

use std::path::{Path, PathBuf};

use crate::disk::Output;
use crate::hemo::{
    CapReport, Cycle, Figure, Interval, Report, ReportOptions, ShownUnits, Units, report,
};
use crate::{Error, ErrorKind, Result, StepRange, table};

use super::budget::Budget;
use super::choices::one_of;
use super::print::{self, number};
use super::{Destination, Source, progress};

#[derive(clap::Args)]
#[command(override_usage = "nrf report <ARCHIVE> --output <FILE> [OPTIONS]")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Destination,
    /// SimVascular's face files [default: those stored, or else caps found from the boundary]
    #[arg(long, value_name = "DIR")]
    faces: Option<PathBuf>,
    /// The original files, to show the error actually made
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    against: Vec<PathBuf>,
    /// The simulation's units, to show mL/s, mmHg and dyn/cm² [default: show the file's own numbers]
    #[arg(long, value_parser = one_of::<Units>())]
    units: Option<Units>,
    /// Density in the file's units, to multiply OpenFOAM's p and wallShearStress by; 1 if they are true stresses
    #[arg(long, value_name = "RHO")]
    density: Option<f64>,
    /// Average over these steps [default: all]
    #[arg(long, value_name = "A:B", conflicts_with = "period")]
    steps: Option<StepRange>,
    /// The length of a heartbeat, in seconds
    #[arg(long, value_name = "S")]
    period: Option<f64>,
    /// The heartbeat to average over [default: last]
    #[arg(long, value_name = "last|N", requires = "period")]
    cycle: Option<Cycle>,
    /// Seconds per solver step, if the archive has no times
    #[arg(long, value_name = "S")]
    dt: Option<f64>,
    /// The cap that is the inlet [default: the one that most flows in through]
    #[arg(long, value_name = "NAME")]
    inlet: Option<String>,
    /// Dynamic viscosity in the file's units, for shear where none is stored
    #[arg(long, value_name = "MU")]
    viscosity: Option<f64>,
    /// The velocity field, if it has an unusual name
    #[arg(long, value_name = "NAME")]
    velocity: Option<String>,
    /// The pressure field, likewise
    #[arg(long, value_name = "NAME")]
    pressure: Option<String>,
    /// The wall shear stress field, likewise
    #[arg(long, value_name = "NAME")]
    wss: Option<String>,
    /// The track, if several have a velocity
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    /// Print every figure as JSON, in the file's units
    #[arg(long)]
    json: bool,
    /// Write flow.csv and pressure.csv here, in the file's units
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
    /// Write the wall with TAWSS and OSI as a .vtp
    #[arg(long, value_name = "FILE")]
    wall: Option<PathBuf>,
    #[command(flatten)]
    budget: Budget,
}

impl Arguments {
    fn options(&self) -> ReportOptions {
        let interval = match self.period {
            Some(period) => Interval::Cycle {
                period,
                cycle: self.cycle.unwrap_or(Cycle::Last),
            },
            None => Interval::Steps(self.steps.unwrap_or_default()),
        };
        ReportOptions {
            track: self.track.clone(),
            faces: self.faces.clone(),
            against: self.against.clone(),
            units: self.units,
            density: self.density,
            interval,
            dt: self.dt,
            inlet: self.inlet.clone(),
            viscosity: self.viscosity,
            velocity: self.velocity.clone(),
            pressure: self.pressure.clone(),
            wss: self.wss.clone(),
        }
    }
}

/// A file that is yet to be written.
struct File {
    path: PathBuf,
    bytes: Vec<u8>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let archive = arguments
        .source
        .open(arguments.budget.options(&arguments.output.path)?)?;
    let work = || report(&archive, &arguments.options());
    let report = progress::while_decoding("reading", &archive, work)?;

    let mut files = vec![File {
        path: arguments.output.path,
        bytes: report.to_html()?.into_bytes(),
    }];
    if let Some(path) = arguments.wall {
        files.push(File {
            path,
            bytes: wall_vtp(&report)?,
        });
    }
    if let Some(folder) = &arguments.csv {
        files.extend(waveform_files(&report, folder)?);
    }
    let mut inputs = super::files_of(&archive);
    inputs.extend(arguments.against);
    write_together(&files, arguments.output.force, &inputs)?;
    print::either(arguments.json, &report, show)
}

/// No file appears until all have been written.
fn write_together(files: &[File], force: bool, inputs: &[PathBuf]) -> Result<()> {
    let mut outputs = Vec::new();
    for file in files {
        let mut output = Output::create(&file.path, force, inputs)?;
        output.write(&file.bytes)?;
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(Output::commit)
}

fn wall_vtp(report: &Report) -> Result<Vec<u8>> {
    if let Some(wall) = &report.wall {
        return crate::encode_step(&wall.surface);
    }
    let has_whole_boundary = report.mean_imbalance.is_some();
    if has_whole_boundary {
        return Err(super::usage(
            "--wall needs a stored wall shear stress, or --viscosity",
        ));
    }
    // The first note is about units.
    let causes = report.notes[1..].join(" ");
    Err(super::usage(format_args!(
        "--wall cannot be written. {causes}"
    )))
}

/// Makes `folder`, and gives the files that go in it.
fn waveform_files(report: &Report, folder: &Path) -> Result<[File; 2]> {
    std::fs::create_dir_all(folder).map_err(|cause| {
        let message = format!("{}: {cause}", folder.display());
        Error::new(ErrorKind::Io(cause.kind()), message)
    })?;
    let flow = File {
        path: folder.join("flow.csv"),
        bytes: waveform_csv(report, |cap| &cap.flow)?,
    };
    let pressure = File {
        path: folder.join("pressure.csv"),
        bytes: waveform_csv(report, |cap| &cap.pressure)?,
    };
    Ok([flow, pressure])
}

fn waveform_csv(report: &Report, wave: impl Fn(&CapReport) -> &[Figure]) -> Result<Vec<u8>> {
    let mut columns = vec!["step".to_owned(), "time".to_owned()];
    for cap in &report.caps {
        columns.push(cap.name.clone());
        columns.push(format!("{} worst case", cap.name));
    }
    let mut rows = Vec::new();
    for (at, &step) in report.steps.iter().enumerate() {
        let time = report.times.as_ref().map(|times| times[at]);
        let mut row = vec![Some(step as f64), time];
        for cap in &report.caps {
            let figure = wave(cap)[at];
            row.extend([Some(figure.value), Some(figure.worst_case)]);
        }
        rows.push(row);
    }
    table::to_csv(&columns, rows)
}

fn with_worst_case(figure: Figure, factor: f64) -> String {
    let value = number(figure.value * factor);
    let worst_case = table::significant(figure.worst_case * factor, 2);
    format!("{value} \u{b1} {worst_case}")
}

fn show(report: &Report) -> Result<()> {
    let ShownUnits {
        flow,
        pressure,
        shear,
        ..
    } = ShownUnits::of(report.units);
    print::line(report.interval())?;
    let row = |cap: &CapReport| {
        [
            cap.name.clone(),
            with_worst_case(cap.mean_flow, flow.factor),
            with_worst_case(cap.mean_pressure, pressure.factor),
            cap.ffr
                .map_or(String::new(), |ffr| with_worst_case(ffr, 1.0)),
        ]
    };
    if !report.caps.is_empty() {
        let heading = [
            "cap",
            &format!("outflow ({})", flow.label),
            &format!("pressure ({})", pressure.label),
            "FFR",
        ];
        print::table(heading, report.caps.iter().map(row))?;
    }
    if let Some(wall) = &report.wall {
        let tawss = with_worst_case(wall.mean_tawss, shear.factor);
        let osi = with_worst_case(wall.mean_osi, 1.0);
        print::line(format_args!(
            "Mean TAWSS {tawss} {}, mean OSI {osi}",
            shear.label
        ))?;
    }
    report.notes.iter().try_for_each(print::line)
}
