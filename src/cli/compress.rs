//! `nrf compress`.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::builder::BoolishValueParser;
use nrf::{
    DeviceChoice, Effort, Event, ExactSteps, Model, Options, Output, Result, Settings,
    SteeringNetwork, StepRange,
};

use super::{Destination, info, print, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, VTK files, indexes (.pvd, .series, .pvtu, .vtm) or a grey PNG
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    output: Destination,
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
    #[arg(long, default_value = "field")]
    model: Model,
    /// How much time to trade for size
    #[arg(long, default_value = "default")]
    effort: Effort,
    /// Do without these networks of the field model
    #[arg(long, value_name = "NETWORK", value_delimiter = ',')]
    disable: Vec<SteeringNetwork>,
    /// Where to train
    #[arg(long, default_value = "auto")]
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
    /// Store every file among the inputs that is not a VTK result
    #[arg(long, value_name = "yes|no", num_args = 0..=1, require_equals = true, hide_possible_values = true)]
    #[arg(default_value = "yes", default_missing_value = "yes", value_parser = BoolishValueParser::new())]
    #[arg(action = clap::ArgAction::Set)]
    attach_rest: bool,
    /// Leave out files and folders that match, such as '*.log' or 'restart/stFile_*'. May be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// About how much input to hold at once. Very large meshes compress better with more
    #[arg(long, value_name = "MB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
    /// Write the training loss as CSV
    #[arg(long, value_name = "FILE")]
    loss_log: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    super::require_training()?;
    if arguments.loss_log.is_some()
        && (arguments.model == Model::Field
            || arguments.loss_log.as_ref() == Some(&arguments.output.path))
    {
        return Err(super::usage(
            "--loss-log needs a file of its own, and a --model other than field",
        ));
    }
    let log = arguments
        .loss_log
        .map(|path| Output::create(&path, arguments.output.force, &arguments.inputs))
        .transpose()?;
    let (bar, curve) = (
        progress::bar("compressing"),
        Arc::new(Mutex::new((String::from("iteration,loss\n"), 0.0))),
    );
    let observer = {
        let (bar, curve) = (bar.clone(), curve.clone());
        move |event: Event| {
            let (curve, done) = &mut *curve.lock().unwrap_or_else(PoisonError::into_inner);
            match event {
                Event::Found(line) => bar.suspend(|| print::note(line)),
                Event::Advanced { steps, total } => {
                    *done += steps;
                    bar.set_length(total as u64 * 100);
                    bar.set_position((*done * 100.0) as u64);
                }
                Event::Loss {
                    iteration,
                    iterations,
                    loss,
                } => {
                    progress::show_loss(&bar, iteration, iterations, loss);
                    let _ = writeln!(curve, "{iteration},{loss}");
                }
            }
        }
    };
    let options = Options {
        exact_steps: arguments.exact_steps,
        steps: arguments.steps.unwrap_or_default(),
        dt: arguments.dt,
        model: arguments.model,
        effort: arguments.effort,
        settings: arguments.settings,
        disabled: arguments.disable,
        device: arguments.device,
        seed: arguments.seed,
        mesh: arguments.mesh,
        faces: arguments.faces,
        attach: arguments.attach,
        attach_rest: arguments.attach_rest,
        exclude: arguments.exclude,
        memory: (arguments.memory as usize) << 20,
        overwrite: arguments.output.force,
        observer: Some(Arc::new(observer)),
        ..Options::default()
    };
    let options = arguments
        .bound
        .iter()
        .try_fold(options, |options, bound| options.with_bound(bound))?;
    let compressed = nrf::compress_files(&arguments.inputs, &arguments.output.path, &options);
    bar.finish_and_clear();
    let compressed = compressed?;
    if let Some(mut log) = log {
        log.write(
            curve
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .0
                .as_bytes(),
        )?;
        log.commit()?;
    }
    print::warnings(&compressed.warnings);
    if arguments.json {
        return print::json(&compressed);
    }
    info::show(&compressed.summary)?;
    print::line(format_args!(
        "Trained on the {}. Every value was decoded again and checked.",
        compressed.device
    ))?;
    print::list("Left out, and NOT in the archive", &compressed.left_out)
}
