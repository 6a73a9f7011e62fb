//! Draws training data for the context network from a walk. Only an encoder does, so none of this
//! is frozen.

use super::features::{CANDIDATES, CONTEXT_INPUTS};
use super::predictor::Forecast;
use crate::numeric::Lanes;

/// A row of training data: the features, the candidates, a zero, the value, and its floor.
pub const SAMPLE_WIDTH: usize = CONTEXT_INPUTS + CANDIDATES + 3;

/// The linear congruential generator of Numerical Recipes.
const MULTIPLIER: u32 = 1_664_525;
const INCREMENT: u32 = 1_013_904_223;
/// In scales.
const LARGEST_ERROR: f32 = 1e3;
/// Errors under this share of half a bin cost nothing, and should not draw the network.
const HARMLESS_ERROR: f32 = 0.1;

/// Collects what the context network saw, and what it should have said, for a share of the values.
pub struct Sampler {
    pub rows: Vec<f32>,
    /// In 2³².
    chance: u32,
    random: u32,
}

impl Sampler {
    pub fn new(share: f64, seed: u32) -> Self {
        Self {
            rows: Vec::new(),
            chance: (share * f64::from(u32::MAX)) as u32,
            random: seed,
        }
    }

    /// Whether to record the next forecast.
    #[inline(always)]
    pub(super) fn draws(&mut self) -> bool {
        self.random = self.random.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        self.random <= self.chance
    }

    /// Adds a row for each of the first `count` lanes that has a target.
    pub(super) fn record(
        &mut self,
        forecast: &Forecast,
        target: Lanes,
        half_width: Lanes,
        count: usize,
    ) {
        for lane in (0..count).filter(|&lane| !target[lane].is_nan()) {
            let scale = forecast.scale[lane];
            let features = forecast.features.in_order().iter();
            self.rows.extend(features.map(|feature| feature[lane]));
            let candidates = forecast.candidates.in_order().iter();
            self.rows
                .extend(candidates.map(|candidate| candidate[lane] / scale));
            let error = (target[lane] - forecast.plain[lane]) / scale;
            let error = error.clamp(-LARGEST_ERROR, LARGEST_ERROR);
            let floor = (HARMLESS_ERROR * half_width[lane] / scale).powi(2);
            self.rows.extend([0.0, error, floor]);
        }
    }
}
