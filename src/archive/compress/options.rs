//! What a caller can choose about compression.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use crate::codec::Bound;
use crate::codec::field::Effort;
use crate::error::{Error, Result, bail, ensure};
use crate::series::StepRange;
use crate::train::{DeviceChoice, Model, Settings};

/// Steps to keep exact whatever the bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExactSteps {
    Last,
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

/// One of the two networks of the `field` model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum SteeringNetwork {
    /// Maps position to the directions along which the field is smooth.
    Coordinate,
    /// Refines each prediction, and says how far off it is likely to be.
    Context,
}

/// News from a long job.
#[derive(Clone, Debug)]
pub enum Event {
    /// A line that describes a track, as it is first met.
    Found(String),
    /// This many more steps' worth of the work are done, out of `total`.
    Advanced { steps: f64, total: usize },
    /// A coordinate network is this far through its training.
    Loss {
        iteration: usize,
        iterations: usize,
        loss: f32,
    },
}

#[derive(Clone)]
pub struct Options {
    /// For every floating-point field that is not named.
    pub bound: Bound,
    pub named_bounds: Vec<(String, Bound)>,
    pub exact_steps: Option<ExactSteps>,
    /// The steps to take from the input.
    pub steps: StepRange,
    /// Seconds per solver step, for steps that have no time.
    pub dt: Option<f64>,
    pub model: Model,
    pub effort: Effort,
    /// For models other than `field`.
    pub settings: Settings,
    pub disabled: Vec<SteeringNetwork>,
    pub device: DeviceChoice,
    pub seed: u64,
    /// A VTK file or another archive that has the mesh, which is then not stored.
    pub mesh: Option<PathBuf>,
    /// A folder of SimVascular face files.
    pub faces: Option<PathBuf>,
    pub attach: Vec<PathBuf>,
    /// Attach every file among the inputs that is not a VTK result.
    pub attach_rest: bool,
    /// Patterns for files and folders to leave out, such as `*.log` or `restart/stFile_*`.
    pub exclude: Vec<String>,
    /// About how many bytes of input to hold at once.
    pub memory: usize,
    pub overwrite: bool,
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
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
            device: DeviceChoice::Auto,
            seed: 0,
            mesh: None,
            faces: None,
            attach: Vec::new(),
            attach_rest: true,
            exclude: Vec::new(),
            memory: 512 << 20,
            overwrite: false,
            observer: None,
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

    /// The last word on `name` counts.
    pub(super) fn named_bound(&self, name: &str) -> Option<Bound> {
        self.named_bounds
            .iter()
            .rfind(|(named, _)| named == name)
            .map(|(_, bound)| *bound)
    }

    /// Fails if a bound names none of `fields`.
    pub(super) fn check_names(&self, fields: &std::collections::BTreeSet<String>) -> Result<()> {
        match self
            .named_bounds
            .iter()
            .find(|(name, _)| !fields.contains(name))
        {
            Some((name, _)) => bail!(
                Usage,
                "a bound names {name:?}, but the fields are: {}",
                Vec::from_iter(fields.iter().cloned()).join(", ")
            ),
            None => Ok(()),
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_field = self.model == Model::Field;
        for bound in self
            .named_bounds
            .iter()
            .map(|(_, bound)| bound)
            .chain([&self.bound])
        {
            match *bound {
                Bound::None => {
                    ensure!(
                        !is_field,
                        Usage,
                        "the field model always has a bound; `none` needs another --model"
                    );
                }
                Bound::Pointwise(percent) => {
                    ensure!(
                        is_field && (0.0..100.0).contains(&percent),
                        Usage,
                        "a pointwise bound needs the field model, and must be under 100%"
                    );
                }
                Bound::Absolute(number) | Bound::Range(number) => {
                    ensure!(
                        number.is_finite() && number >= 0.0,
                        Usage,
                        "a bound must be a number that is not negative, not {number}"
                    );
                }
                Bound::Default => {}
            }
        }
        ensure!(
            !is_field || self.settings == Settings::default(),
            Usage,
            "the settings of coordinate networks need a --model other than field"
        );
        ensure!(
            self.dt.is_none_or(|dt| dt > 0.0 && dt.is_finite()),
            Usage,
            "the time per step must be above zero"
        );
        Ok(())
    }

    pub(super) fn tell(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }
}
