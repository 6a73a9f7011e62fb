//! `nrf report`.

use std::path::PathBuf;

use crate::hemo::{
    CapReport, Cycle, Figure, Interval, Report, ReportFiles, ReportOptions, Shown, ShownUnits, Up,
    report,
};
use crate::{Archive, Result, StepRange, table};

use super::budget::Budget;
use super::choices::one_of;
use super::description::Facts;
use super::print::{self, number};
use super::{Source, progress};

#[derive(clap::Args)]
#[command(override_usage = "nrf report <ARCHIVE> [--output <FILE>] [OPTIONS]")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The page to write [default: only print the figures]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the outputs if they exist
    #[arg(long)]
    force: bool,
    /// SimVascular's face files [default: those stored, or patches, or caps found from the boundary]
    #[arg(long, value_name = "DIR")]
    faces: Option<PathBuf>,
    /// The original files, to show the error actually made
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Average over these steps; `:` for all [default: the last heartbeat, or all without a period]
    #[arg(long, value_name = "A:B", conflicts_with = "cycle")]
    steps: Option<StepRange>,
    /// The heartbeat to average over
    #[arg(long, value_name = "last|N")]
    cycle: Option<Cycle>,
    /// Seconds per solver step, if the archive has no times
    #[arg(long, value_name = "S")]
    dt: Option<f64>,
    /// The cap that is the inlet [default: the one that most flows in through]
    #[arg(long, value_name = "NAME")]
    inlet: Option<String>,
    /// The TAWSS under which shear is low, in the file's units [default: 4 dyn/cm²]
    #[arg(long, value_name = "TAU")]
    low_shear: Option<f64>,
    /// What is up in the pictures [default: z, or else the longest axis]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, value_parser = one_of::<Up>())]
    up: Option<Up>,
    /// The velocity field, if it has an unusual name
    #[arg(long, value_name = "NAME")]
    velocity: Option<String>,
    /// The pressure field, likewise
    #[arg(long, value_name = "NAME")]
    pressure: Option<String>,
    /// The wall shear stress field, likewise
    #[arg(long, value_name = "NAME")]
    wss: Option<String>,
    /// The field that moves the mesh, likewise, or `none`
    #[arg(long, value_name = "NAME")]
    displacement: Option<String>,
    /// The track, if several volumes have a velocity
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    /// Print every figure as JSON, in the file's units
    #[arg(long)]
    json: bool,
    /// Write flow.csv and pressure.csv here, in the file's units
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
    /// Write the wall with TAWSS, OSI and RRT as a .vtp
    #[arg(long, value_name = "FILE")]
    wall: Option<PathBuf>,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    facts: Facts,
}

impl Arguments {
    fn options(&self, archive: &Archive) -> Result<ReportOptions> {
        let facts = self.facts.description();
        let mut options = ReportOptions {
            track: self.track.clone(),
            faces: self.faces.clone(),
            against: self.against.clone(),
            low_shear: self.low_shear,
            up: self.up,
            interval: Interval::asked(self.steps, self.cycle, facts.period, archive)?,
            dt: self.dt,
            inlet: self.inlet.clone(),
            velocity: self.velocity.clone(),
            pressure: self.pressure.clone(),
            wss: self.wss.clone(),
            displacement: self.displacement.clone(),
            ..ReportOptions::default()
        };
        options.describe(facts);
        Ok(options)
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let beside = arguments.output.as_ref();
    let budget = arguments
        .budget
        .options(beside.unwrap_or(&arguments.source.archive))?;
    let archive = arguments.source.open(budget)?;
    let options = arguments.options(&archive)?;
    let report = progress::while_decoding("reading", &archive, || report(&archive, &options))?;

    let files = ReportFiles {
        page: arguments.output,
        wall: arguments.wall,
        csv: arguments.csv,
        overwrite: arguments.force,
    };
    files.write(&report, &[archive.files(), arguments.against].concat())?;
    print::either(arguments.json, &report, show)
}

fn with_worst_case(figure: Figure, factor: f64) -> String {
    let value = number(figure.value * factor);
    let worst_case = table::significant(figure.worst_case * factor, 2);
    format!("{value} \u{b1} {worst_case}")
}

fn with_unit(figure: Figure, unit: Shown) -> String {
    format!("{} {}", with_worst_case(figure, unit.factor), unit.label)
}

fn show_caps(caps: &[CapReport], ShownUnits { flow, pressure, .. }: ShownUnits) -> Result<()> {
    let if_known = |figure: Option<Figure>, factor| {
        figure.map_or(String::new(), |own| with_worst_case(own, factor))
    };
    let flows = |cap: &CapReport| {
        [
            cap.name.clone(),
            with_worst_case(cap.mean_flow, flow.factor),
            if_known(cap.flow_split, 100.0),
            if_known(cap.ffr, 1.0),
        ]
    };
    let outflow = format!("outflow ({})", flow.label);
    print::table(
        ["cap", &outflow, "split (%)", "FFR"],
        caps.iter().map(flows),
    )?;
    let pressures = |cap: &CapReport| {
        [
            cap.name.clone(),
            with_worst_case(cap.mean_pressure, pressure.factor),
            with_worst_case(cap.peak_pressure, pressure.factor),
            with_worst_case(cap.trough_pressure, pressure.factor),
            if_known(cap.pressure_drop, pressure.factor),
            if_known(cap.peak_drop, pressure.factor),
        ]
    };
    let mean = format!("pressure ({})", pressure.label);
    let heading = ["cap", &mean, "peak", "trough", "mean drop", "peak drop"];
    print::table(heading, caps.iter().map(pressures))
}

fn show(report: &Report) -> Result<()> {
    let units = ShownUnits::of(report.units);
    print::line(report.interval())?;
    print::line(report.conditions())?;
    if !report.caps.is_empty() {
        show_caps(&report.caps, units)?;
    }
    let speed = with_unit(report.peak_speed, units.speed);
    print::line(format_args!("Peak speed {speed}"))?;
    if let Some(wall) = &report.wall {
        let tawss = with_unit(wall.mean_tawss, units.shear);
        let osi = with_worst_case(wall.mean_osi, 1.0);
        print::line(format_args!("Mean TAWSS {tawss}, mean OSI {osi}"))?;
        let rrt = with_unit(wall.median_rrt, units.residence);
        let low = wall.low_shear_area.map(|area| with_unit(area, units.area));
        let low = low.map_or(String::new(), |area| format!(", low shear on {area}"));
        print::line(format_args!("Median RRT {rrt}{low}"))?;
    }
    if let Some(beat) = report.beats.last() {
        print::line(format_args!(
            "Beat {} differs from the one before by {} % in flow, and {}",
            beat.number,
            with_worst_case(beat.flow_change, 100.0),
            with_unit(beat.pressure_change, units.pressure)
        ))?;
    }
    report.notes.iter().try_for_each(print::line)
}
