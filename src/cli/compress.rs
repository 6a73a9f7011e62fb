//! `nrf compress`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::cache::lock;
use crate::choice::choice;
use crate::disk::Output;
use crate::options::{DeviceChoice, Effort, Event, ExactSteps, Model, SteeringNetwork};
use crate::results::Compressed;
use crate::{Options, Result, StepRange};
use clap::builder::BoolishValueParser;
use indicatif::ProgressBar;

use super::budget::Budget;
use super::choices::one_of;
use super::description::FactsAndNotes;
use super::screen::{self, Warnings};
use super::settings::NetworkArguments;
use super::summary::{Digest, TOTALS_LINES};
use super::{Destination, print, progress};

choice! {
    /// What the field model can do without.
    pub enum Part {
        /// The network that finds the directions along which a field is smooth.
        Coordinate = "coordinate",
        /// The network that refines each prediction.
        Context = "context",
        /// Predicting fields from earlier heartbeats and from each other.
        Guides = "guides",
    }
}

impl Part {
    fn network(self) -> Option<SteeringNetwork> {
        match self {
            Self::Coordinate => Some(SteeringNetwork::Coordinate),
            Self::Context => Some(SteeringNetwork::Context),
            Self::Guides => None,
        }
    }
}

#[derive(clap::Args)]
#[command(override_usage = "nrf compress <INPUT>... --output <FILE> [OPTIONS]")]
pub struct Arguments {
    /// Folders, result files, indexes (.pvd, .xdmf, .case and others) or a grey PNG; or one archive, to make it smaller
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    output: Destination,
    /// Add to the output the files that it lacks, and leave for next time any that are still being written
    #[arg(long, conflicts_with = "force")]
    append: bool,
    /// [NAME=]0.5 in the file's units, 1% of each step's range, pointwise:1% of each value, 0 for
    /// exact, or none. May be repeated [default: 0.1%]
    #[arg(long, value_name = "B")]
    bound: Vec<String>,
    /// Keep these steps exact
    #[arg(long, value_name = "last|A:B")]
    exact_steps: Option<ExactSteps>,
    /// Take only these steps, to make a part for `nrf merge`
    #[arg(long, value_name = "A:B[:STRIDE]")]
    steps: Option<StepRange>,
    /// Seconds per solver step, for files that have no time
    #[arg(long, value_name = "S")]
    dt: Option<f64>,
    /// What represents the fields
    #[arg(long, default_value = "field", value_parser = one_of::<Model>())]
    model: Model,
    /// How much time to trade for size
    #[arg(long, default_value = "default", value_parser = one_of::<Effort>())]
    effort: Effort,
    /// Do without these parts of the field model
    #[arg(long, value_name = "PART", value_delimiter = ',', value_parser = one_of::<Part>())]
    disable: Vec<Part>,
    /// Where to train
    #[arg(long, default_value = "auto", value_parser = one_of::<DeviceChoice>())]
    device: DeviceChoice,
    /// Seed for training
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Refer to the mesh in this VTK file or archive instead of storing it
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
    /// Store the names and nodes of SimVascular's face files, for `nrf report`
    #[arg(long, value_name = "DIR")]
    faces: Option<PathBuf>,
    /// Store these files byte for byte
    #[arg(long, value_name = "FILE", num_args = 1..)]
    attach: Vec<PathBuf>,
    /// Store every file among the inputs that is not a result
    #[arg(long, value_name = "yes|no", num_args = 0..=1, require_equals = true, hide_possible_values = true)]
    #[arg(default_value = "yes", default_missing_value = "yes", value_parser = BoolishValueParser::new())]
    #[arg(action = clap::ArgAction::Set)]
    attach_rest: bool,
    /// Leave out files and folders that match, such as '*.log' or 'restart/stFile_*'. May be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    #[command(flatten)]
    budget: Budget,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    facts: FactsAndNotes,
    #[command(flatten)]
    settings: NetworkArguments,
    /// Write the training loss as CSV
    #[arg(long, value_name = "FILE")]
    loss_log: Option<PathBuf>,
}

impl Arguments {
    fn options(&self) -> Result<Options> {
        let options = Options {
            exact_steps: self.exact_steps,
            steps: self.steps.unwrap_or_default(),
            dt: self.dt,
            model: self.model,
            effort: self.effort,
            settings: self.settings.clone().into(),
            disabled: self
                .disable
                .iter()
                .filter_map(|part| part.network())
                .collect(),
            guides: !self.disable.contains(&Part::Guides),
            description: self.facts.description()?,
            device: self.device,
            seed: self.seed,
            mesh: self.mesh.clone(),
            faces: self.faces.clone(),
            attach: self.attach.clone(),
            attach_rest: self.attach_rest,
            exclude: self.exclude.clone(),
            memory: self.budget.bytes(),
            scratch: self.budget.scratch.clone(),
            overwrite: self.output.force,
            append: self.append,
            ..Options::default()
        };
        self.bound
            .iter()
            .try_fold(options, |options, bound| options.with_bound(bound))
    }

    /// Claims the log's path before the long work starts.
    fn create_loss_log(&self) -> Result<Option<Output>> {
        let Some(path) = &self.loss_log else {
            return Ok(None);
        };
        if self.model == Model::Field || *path == self.output.path {
            return Err(super::usage(
                "--loss-log needs a file of its own, and a --model other than field",
            ));
        }
        Output::create(path, self.output.force, &self.inputs).map(Some)
    }
}

/// Shows how the work goes, and keeps the losses.
struct Monitor {
    bar: ProgressBar,
    steps_done: f64,
    /// The series and meshes that it has heard of.
    finds: usize,
    losses: String,
}

impl Monitor {
    /// Ticks of the bar for each step.
    const TICKS: f64 = 100.0;

    /// The finds to name. A series makes two.
    const MOST_FINDS: usize = 4;

    fn show_find(&mut self, find: &str) {
        self.finds += 1;
        if self.finds <= Self::MOST_FINDS {
            self.bar.suspend(|| print::note(find));
        }
    }

    /// Counts those that it did not name. Returns the lines that the finds took in all.
    fn finish_finds(&self) -> usize {
        if self.finds <= Self::MOST_FINDS {
            return self.finds;
        }
        let more = self.finds - Self::MOST_FINDS;
        print::note(format_args!("and {more} more series and meshes"));
        Self::MOST_FINDS + 1
    }

    fn hear(&mut self, event: Event) {
        match event {
            Event::Found(line) => self.show_find(&line),
            Event::Advanced { steps, total } => {
                self.steps_done += steps;
                self.bar.set_length((total as f64 * Self::TICKS) as u64);
                self.bar
                    .set_position((self.steps_done * Self::TICKS) as u64);
            }
            Event::Loss {
                iteration,
                iterations,
                loss,
            } => {
                progress::show_loss(&self.bar, iteration, iterations, loss);
                self.losses += &format!("{iteration},{loss}\n");
            }
        }
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    super::require_training()?;
    let log = arguments.create_loss_log()?;
    let mut options = arguments.options()?;
    let monitor = Arc::new(Mutex::new(Monitor {
        bar: progress::bar("compressing"),
        steps_done: 0.0,
        finds: 0,
        losses: "iteration,loss\n".into(),
    }));
    let listener = monitor.clone();
    options.observer = Some(Arc::new(move |event| lock(&listener).hear(event)));
    let compressed = crate::compress_files(&arguments.inputs, &arguments.output.path, &options);
    lock(&monitor).bar.finish_and_clear();
    let compressed = compressed?;
    if let Some(mut log) = log {
        log.write(lock(&monitor).losses.as_bytes())?;
        log.commit()?;
    }
    let room = screen::LINES - lock(&monitor).finish_finds();
    if arguments.json {
        Warnings::new(&compressed.warnings).show(room);
        return print::json(&compressed);
    }
    show(&compressed, room)
}

fn show(compressed: &Compressed, room: usize) -> Result<()> {
    let warnings = Warnings::new(&compressed.warnings);
    let digest = Digest::new(&compressed.summary);
    let left_out = &compressed.left_out;
    let appended = compressed.append.as_ref();
    let unfinished = appended.map_or(&[][..], |own| &own.unfinished);
    let wanted = [
        warnings.wanted_lines(),
        digest.wanted_lines(),
        screen::list_lines(left_out),
        screen::list_lines(unfinished),
    ];
    let [for_warnings, for_digest, for_left_out, for_unfinished] =
        screen::share(room - TOTALS_LINES - 1, wanted);
    warnings.show(for_warnings);
    digest.show(for_digest)?;
    let device = &compressed.device;
    print::line(match appended.map(|own| own.added) {
        None => format!("Trained on the {device}. Every value was decoded again and checked."),
        Some(0) => "There was no file to add.".into(),
        Some(added) => {
            format!("Added {added} file(s). Every new value was decoded again and checked.")
        }
    })?;
    let heading = "Still being written, and left for next time";
    screen::list(heading, unfinished, for_unfinished, "--json")?;
    screen::list(
        "Left out, and NOT in the archive",
        left_out,
        for_left_out,
        "--json",
    )
}
