//! What a caller can choose about compression.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use crate::cancel::Cancel;
use crate::codec::Bound;
use crate::disk::Scratch;
use crate::error::{Error, Result, bail, ensure};
use crate::fit::{Effort, Settings, SteeringNetwork};
use crate::net::Model;
use crate::series::{Description, MOTION_NAME, StepRange};
use crate::train::DeviceChoice;

/// Steps to keep exact whatever the bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ExactSteps {
    /// The last of each series.
    Last,
    /// Those in a range.
    Range(StepRange),
}

impl FromStr for ExactSteps {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "last" {
            Ok(Self::Last)
        } else {
            text.parse().map(Self::Range)
        }
    }
}

/// News from a long job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A line that describes a track, as it is first met.
    Found(String),
    /// More of the work is done.
    Advanced {
        /// How many steps' worth.
        steps: f64,
        /// The steps in all.
        total: usize,
    },
    /// A network is this far through its training.
    Loss {
        /// The iterations done.
        iteration: usize,
        /// The iterations in all.
        iterations: usize,
        /// The mean loss since the last report.
        loss: f32,
    },
}

/// How to compress. Start from the default, and set what you need.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// For every floating-point field that is not named.
    pub bound: Bound,
    /// For the fields with these names.
    pub named_bounds: Vec<(String, Bound)>,
    /// Steps to keep exact whatever the bounds.
    pub exact_steps: Option<ExactSteps>,
    /// The steps to take from the input.
    pub steps: StepRange,
    /// Seconds per solver step, for steps that have no time.
    pub dt: Option<f64>,
    /// What represents the fields.
    pub model: Model,
    /// How much time to trade for size.
    pub effort: Effort,
    /// For models other than `field`.
    pub settings: Settings,
    /// Networks of the `field` model to do without.
    pub disabled: Vec<SteeringNetwork>,
    /// Predict fields from earlier heartbeats and from each other, where that makes them smaller.
    pub guides: bool,
    /// Is recorded, over what the files say. Without its period, guides find one from the values.
    pub description: Description,
    /// Where to train.
    pub device: DeviceChoice,
    /// On the CPU, the same input and seed give the same archive.
    pub seed: u64,
    /// A VTK file or another archive that has the mesh, which is then not stored.
    pub mesh: Option<PathBuf>,
    /// A folder of SimVascular face files.
    pub faces: Option<PathBuf>,
    /// Further files to store byte for byte, beside input files.
    pub attach: Vec<PathBuf>,
    /// Attach every file among the inputs that is no result.
    pub attach_rest: bool,
    /// Patterns for files and folders to leave out, such as `*.log` or `restart/stFile_*`.
    pub exclude: Vec<String>,
    /// About how many bytes of input to hold at once. The rest waits in a scratch file.
    pub memory: usize,
    /// The folder for that file, instead of the output's.
    pub scratch: Option<PathBuf>,
    /// Replace the output if it exists.
    pub overwrite: bool,
    /// Add to the output what it lacks, or else start it. Unless they are given, the bounds and
    /// `dt` are those that it was made with.
    pub append: bool,
    /// Hears how the work goes, from any thread.
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    /// Stops the work.
    pub cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            bound: Bound::Default,
            named_bounds: Vec::new(),
            exact_steps: None,
            steps: StepRange::ALL,
            dt: None,
            model: Model::Field,
            effort: Effort::Default,
            settings: Settings::default(),
            disabled: Vec::new(),
            guides: true,
            description: Description::default(),
            device: DeviceChoice::Auto,
            seed: 0,
            mesh: None,
            faces: None,
            attach: Vec::new(),
            attach_rest: true,
            exclude: Vec::new(),
            memory: 512 << 20,
            scratch: None,
            overwrite: false,
            append: false,
            observer: None,
            cancel: Cancel::default(),
        }
    }
}

impl Options {
    /// Adds a bound as the command line spells it: `0.1%`, `Velocity=0.5` or `k=pointwise:1%`.
    pub fn with_bound(mut self, text: &str) -> Result<Self> {
        match text.rsplit_once('=') {
            Some((name, bound)) => self.named_bounds.push((name.into(), bound.parse()?)),
            None => self.bound = text.parse()?,
        }
        Ok(self)
    }

    /// The one that was named, or else the `output`'s.
    pub(in crate::archive) fn scratch_folder(&self, output: &Path) -> Result<PathBuf> {
        let beside_output = std::path::absolute(output)?.with_file_name("");
        Ok(self.scratch.clone().unwrap_or(beside_output))
    }

    pub(in crate::archive) fn has_bounds(&self) -> bool {
        self.bound != Bound::Default || !self.named_bounds.is_empty()
    }

    /// The last word on `name` counts.
    pub(in crate::archive) fn named_bound(&self, name: &str) -> Option<Bound> {
        let found = self.named_bounds.iter().rfind(|(named, _)| named == name);
        found.map(|(_, bound)| *bound)
    }

    /// Those that must be among the arrays. Any mesh has points, whether or not they move.
    pub(super) fn bounded_names(&self) -> BTreeSet<String> {
        let names = self.named_bounds.iter().map(|(name, _)| name.clone());
        names.filter(|name| name != MOTION_NAME).collect()
    }

    /// Fails if a bound names none of `fields`.
    pub(in crate::archive) fn check_names(&self, fields: &BTreeSet<String>) -> Result<()> {
        if let Some(name) = self.bounded_names().difference(fields).next() {
            let fields = Vec::from_iter(fields.iter().cloned()).join(", ");
            bail!(
                Usage,
                "a bound names {name:?}, but the fields are: {fields}"
            );
        }
        Ok(())
    }

    fn validate_bound(&self, bound: Bound) -> Result<()> {
        let is_field = self.model == Model::Field;
        match bound {
            Bound::None if is_field => {
                bail!(
                    Usage,
                    "the field model always has a bound; `none` needs another --model"
                )
            }
            Bound::Pointwise(percent) if !(is_field && (0.0..100.0).contains(&percent)) => {
                bail!(
                    Usage,
                    "a pointwise bound needs the field model, and must be under 100%"
                )
            }
            Bound::Absolute(number) | Bound::Range(number)
                if !(0.0..=f64::MAX).contains(&number) =>
            {
                bail!(
                    Usage,
                    "a bound must be a number that is not negative, not {number}"
                )
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if let Some(folder) = &self.scratch {
            Scratch::try_folder(folder)?;
        }
        self.validate_bound(self.bound)?;
        for (_, bound) in &self.named_bounds {
            self.validate_bound(*bound)?;
        }
        ensure!(
            self.model != Model::Field || self.settings == Settings::default(),
            Usage,
            "the settings of coordinate networks need a --model other than field"
        );
        ensure!(
            self.dt.is_none_or(|dt| dt > 0.0 && dt.is_finite()),
            Usage,
            "the time per step must be above zero"
        );
        self.settings.validate()
    }

    /// A coordinate network is itself the guide of its fields.
    pub(super) fn uses_guides(&self) -> bool {
        self.guides && self.model == Model::Field
    }

    pub(crate) fn tell(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }
}
