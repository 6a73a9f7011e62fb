//! `nrf report`.

use std::path::PathBuf;

use nrf::hemo::{
    CapReport, Cycle, Figure, Interval, Report, ReportOptions, ShownUnits, Units, report,
};
use nrf::{Output, Result, StepRange, table};

use super::print::{self, number};
use super::{Destination, Source};

#[derive(clap::Args)]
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
    #[arg(long)]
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
}

fn waveforms(report: &Report, wave: impl Fn(&CapReport) -> &[Figure]) -> Result<Vec<u8>> {
    let columns: Vec<_> = ["step".into(), "time".into()]
        .into_iter()
        .chain(
            report
                .caps
                .iter()
                .flat_map(|cap| [cap.name.clone(), format!("{} worst case", cap.name)]),
        )
        .collect();
    let row = |(at, &step): (usize, &i64)| {
        [
            Some(step as f64),
            report.times.as_ref().map(|times| times[at]),
        ]
        .into_iter()
        .chain(
            report
                .caps
                .iter()
                .flat_map(|cap| [wave(cap)[at].value, wave(cap)[at].worst_case].map(Some)),
        )
        .collect::<Vec<_>>()
    };
    table::to_csv(&columns, report.steps.iter().enumerate().map(row))
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        source,
        output,
        faces,
        against,
        units,
        density,
        steps,
        period,
        cycle,
        dt,
        inlet,
        viscosity,
        velocity,
        pressure,
        wss,
        track,
        json,
        csv,
        wall,
    } = arguments;
    let interval = period.map_or(Interval::Steps(steps.unwrap_or_default()), |period| {
        Interval::Cycle {
            period,
            cycle: cycle.unwrap_or(Cycle::Last),
        }
    });
    let options = ReportOptions {
        track,
        faces,
        against,
        units,
        density,
        interval,
        dt,
        inlet,
        viscosity,
        velocity,
        pressure,
        wss,
    };
    let archive = source.open(false)?;
    let report = report(&archive, &options)?;

    let mut files = vec![(output.path, report.to_html()?.into_bytes())];
    if let Some(path) = wall {
        let no_wall = || match report.mean_imbalance {
            Some(_) => super::usage("--wall needs a stored wall shear stress, or --viscosity"),
            None => super::usage(format_args!(
                "--wall cannot be written. {}",
                report.notes[1..].join(" ")
            )),
        };
        let wall = report.wall.as_ref().ok_or_else(no_wall)?;
        files.push((path, nrf::encode_step(&wall.surface)?));
    }
    if let Some(folder) = csv {
        std::fs::create_dir_all(&folder).map_err(|cause| {
            nrf::Error::new(
                nrf::ErrorKind::Io(cause.kind()),
                format_args!("{}: {cause}", folder.display()),
            )
        })?;
        files.extend([
            (
                folder.join("flow.csv"),
                waveforms(&report, |cap| &cap.flow)?,
            ),
            (
                folder.join("pressure.csv"),
                waveforms(&report, |cap| &cap.pressure)?,
            ),
        ]);
    }
    let stage = |(path, bytes): &(PathBuf, Vec<u8>)| {
        let mut file = Output::create(
            path,
            output.force,
            super::files_of(&archive).iter().chain(&options.against),
        )?;
        file.write(bytes).map(|()| file)
    };
    files
        .iter()
        .map(stage)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .try_for_each(Output::commit)?;
    print::either(json, &report, show)
}

fn show(report: &Report) -> Result<()> {
    let ShownUnits {
        flow,
        pressure,
        shear,
        ..
    } = ShownUnits::of(report.units);
    let cell = |figure: Option<Figure>, factor: f64| {
        figure.map_or(String::new(), |figure| {
            format!(
                "{} \u{b1} {}",
                number(figure.value * factor),
                table::significant(figure.worst_case * factor, 2)
            )
        })
    };
    print::line(report.interval())?;
    let row = |cap: &CapReport| {
        let (mean_flow, mean_pressure) = (
            cell(Some(cap.mean_flow), flow.factor),
            cell(Some(cap.mean_pressure), pressure.factor),
        );
        [
            cap.name.clone(),
            mean_flow,
            mean_pressure,
            cell(cap.ffr, 1.0),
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
        let (tawss, osi) = (
            cell(Some(wall.mean_tawss), shear.factor),
            cell(Some(wall.mean_osi), 1.0),
        );
        print::line(format_args!(
            "Mean TAWSS {tawss} {}, mean OSI {osi}",
            shear.label
        ))?;
    }
    report.notes.iter().try_for_each(print::line)
}
