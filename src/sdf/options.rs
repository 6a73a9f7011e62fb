//! What a caller can choose about a fit.

use std::sync::Arc;

use super::extract::check_grid;
use super::sampling::Sampling;
use crate::archive::Event;
use crate::cancel::Cancel;
use crate::error::{Result, ensure};
use crate::fit::Settings;
use crate::net::Model;
use crate::train::DeviceChoice;

/// What a caller can choose about a fit.
#[derive(Clone)]
#[non_exhaustive]
pub struct FitOptions {
    /// Any but [`Model::Field`].
    pub model: Model,
    /// The network's size, and how it is trained.
    pub settings: Settings,
    /// The mix of training points.
    pub sampling: Sampling,
    /// The largest two-way distance to accept, in the file's units.
    pub tolerance: Option<f64>,
    /// Cells along the longest side of the grid on which the surface is extracted and measured.
    pub grid: Option<usize>,
    /// Where to train.
    pub device: DeviceChoice,
    /// For sampling and training.
    pub seed: u64,
    /// Whether to replace an output that exists.
    pub overwrite: bool,
    /// Is told how training goes.
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    /// Stops the training.
    pub cancel: Cancel,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            model: Model::Siren,
            settings: Settings::default(),
            sampling: Sampling::Adaptive,
            tolerance: None,
            grid: None,
            device: DeviceChoice::Auto,
            seed: 0,
            overwrite: false,
            observer: None,
            cancel: Cancel::default(),
        }
    }
}

impl FitOptions {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.model != Model::Field,
            Usage,
            "a distance field needs a coordinate network, such as siren"
        );
        ensure!(
            self.tolerance.is_none_or(|tolerance| tolerance > 0.0),
            Usage,
            "the tolerance must be above zero"
        );
        self.grid.map_or(Ok(()), check_grid)
    }

    pub(super) fn tell(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }
}
