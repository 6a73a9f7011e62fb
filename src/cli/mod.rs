//! Parsing and printing, with a file for each command.

mod annotate;
mod budget;
mod choices;
mod compress;
mod decompress;
mod description;
mod estimate;
mod ffr;
mod info;
#[cfg(unix)]
mod interrupt;
mod merge;
mod print;
mod probe;
mod progress;
mod report;
mod screen;
mod sdf;
mod settings;
mod summary;
mod verify;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::options::OpenOptions;
use crate::{Archive, Error, ErrorKind, Result};
use clap::{CommandFactory, Parser, Subcommand};

/// Error-bounded neural compression of simulation results.
#[derive(Parser)]
#[command(
    name = "nrf",
    version,
    after_help = "Exit status: 0 good, 1 failed, 2 wrong usage."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Global options")]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Compress results into a verified archive
    Compress(Box<compress::Arguments>),
    /// Show what each bound would cost and change, from a sample. Nothing is written
    Estimate(estimate::Arguments),
    /// Write an archive's files again
    Decompress(decompress::Arguments),
    /// Decode everything and check it, against the originals if they are given
    Verify(verify::Arguments),
    /// Show what an archive holds
    Info(info::Arguments),
    /// Change what an archive says of its run: units, density, viscosity, period and notes
    Annotate(annotate::Arguments),
    /// Join archives of different steps of one run
    Merge(merge::Arguments),
    /// Write histories and profiles as CSV
    Probe(probe::Arguments),
    /// Work out flows, pressures, FFR and wall shear stress, and write them as an HTML page
    Report(Box<report::Arguments>),
    /// Anatomies as neural signed distance fields
    #[command(subcommand)]
    Sdf(sdf::Command),
    /// Estimate FFR from centrelines. For research only; not validated on patients
    #[command(subcommand)]
    Ffr(ffr::Command),
    /// Print where the ParaView plugin is. It comes with the Python package
    ParaviewPlugin,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The archive that a reading command works on.
#[derive(clap::Args)]
struct Source {
    /// The .nrf file
    archive: PathBuf,
    /// Where the mesh is now, if the archive only refers to it
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
}

impl Source {
    fn open(&self, options: OpenOptions) -> Result<Archive> {
        let mesh = self.mesh.clone();
        Archive::open_with(&self.archive, &OpenOptions { mesh, ..options })
    }
}

/// The one file that a command writes.
#[derive(clap::Args)]
struct Destination {
    /// The file to write
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    path: PathBuf,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// Which of `kinds` the file's extension is.
    fn kind(&self, kinds: &[&'static str]) -> Result<&'static str> {
        let extension = crate::disk::extension(&self.path);
        let kind = kinds.iter().find(|kind| **kind == extension);
        kind.copied().ok_or_else(|| {
            usage(format_args!(
                "{}: the output must end in .{}",
                self.path.display(),
                kinds.join(" or .")
            ))
        })
    }

    fn write(&self, bytes: &[u8], inputs: &[impl AsRef<Path>]) -> Result<()> {
        crate::disk::write_file(&self.path, bytes, self.force, inputs)
    }
}

fn usage(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Usage, message)
}

fn failure(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Archive, message)
}

/// The library stores untrained networks in a build without burn. A user would not want that.
fn require_training() -> Result<()> {
    if cfg!(feature = "train") {
        Ok(())
    } else {
        Err(usage(
            "this build only decodes; build with the feature `train` to use this command",
        ))
    }
}

fn run(arguments: Arguments, plugin: Option<&Path>) -> Result<()> {
    #[cfg(unix)]
    interrupt::clean_up_on_signals()?;
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .build_global()
        .map_err(std::io::Error::other)?;
    match arguments.command {
        Command::Compress(arguments) => compress::run(*arguments),
        Command::Estimate(arguments) => estimate::run(arguments),
        Command::Decompress(arguments) => decompress::run(arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Annotate(arguments) => annotate::run(arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Probe(arguments) => probe::run(&arguments),
        Command::Report(arguments) => report::run(*arguments),
        Command::Sdf(command) => sdf::run(command),
        Command::Ffr(command) => ffr::run(command),
        Command::ParaviewPlugin => match plugin {
            Some(path) => print::line(path.display()),
            None => Err(usage(
                "the plugin needs nrf's Python package; install that, and ask its own nrf command",
            )),
        },
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "nrf", &mut script);
            print::text(String::from_utf8_lossy(&script))
        }
    }
}

/// Runs the command that `words` spell, from the program's name on, and returns its exit status. It
/// takes over the process's signals and threads. Only the Python package has a ParaView `plugin`.
pub fn main(words: impl IntoIterator<Item = OsString>, plugin: Option<&Path>) -> u8 {
    let Err(error) = run(Arguments::parse_from(words), plugin) else {
        return 0;
    };
    print::note(format_args!("nrf: {error}"));
    match error.kind() {
        ErrorKind::Usage => 2,
        _ => 1,
    }
}
