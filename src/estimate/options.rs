//! What a caller can choose about an estimate.

use std::sync::Arc;

use itertools::Itertools;

use crate::archive::{Event, Options};
use crate::cancel::Cancel;
use crate::error::{Result, ensure};
use crate::series::StepRange;

const USUAL_BOUNDS: [&str; 3] = ["1%", "0.1%", "0.01%"];
const MOST_ROWS: usize = 32;

/// What to estimate. Start from the default, and set what you need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct EstimateOptions {
    /// As `--bound` spells them; by default 1%, 0.1% and 0.01%. Bounds for different names hold
    /// together, and each further one for the same name, or for none, makes further rows.
    pub bounds: Vec<String>,
    /// The steps to take from the input.
    pub steps: StepRange,
    /// Patterns for files and folders to leave out.
    pub exclude: Vec<String>,
    /// The velocity field's name, if it is not a usual one.
    pub velocity: Option<String>,
    /// Hears how the work goes.
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    /// Stops the work.
    pub cancel: Cancel,
}

impl EstimateOptions {
    /// For each row: its bounds in words, and the options to compress with.
    pub(super) fn rows(&self) -> Result<Vec<(String, Options)>> {
        let mut bounds = Vec::from_iter(self.bounds.iter().map(String::as_str));
        if bounds.is_empty() {
            bounds.extend(USUAL_BOUNDS);
        }
        let name_of = |bound: &str| bound.rsplit_once('=').map(|(name, _)| name.to_owned());
        let named = |name| Vec::from_iter(bounds.iter().filter(|own| name_of(own) == name));
        let choices = bounds.iter().map(|own| name_of(own)).unique().map(named);
        let mut rows = Vec::new();
        for chosen in choices.multi_cartesian_product() {
            ensure!(
                rows.len() < MOST_ROWS,
                Usage,
                "those bounds make more than {MOST_ROWS} rows"
            );
            let plain = Options {
                steps: self.steps,
                observer: self.observer.clone(),
                cancel: self.cancel.clone(),
                ..Options::default()
            };
            let options = chosen
                .iter()
                .try_fold(plain, |all, own| all.with_bound(own))?;
            let has_a_bound = |own: &&&str| !own.trim().ends_with("none");
            ensure!(
                chosen.iter().all(has_a_bound),
                Usage,
                "an estimate is for the field model, which always has a bound"
            );
            options.validate()?;
            rows.push((chosen.iter().join(" "), options));
        }
        Ok(rows)
    }
}
