//! The walk's parameters, which the encoder chooses per segment and stores.

use super::MAX_NEIGHBOURS;
use super::kriging::Kernel;
use crate::error::{Result, ensure};

const MAX_KERNELS: usize = 6;
/// The context network is offered this many regressors directly.
pub const LEAST_REGRESSORS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Tuning {
    /// Whether nodes that are always zero serve as neighbours.
    pub anchored: bool,
    pub neighbours: usize,
    /// The first makes the prediction. How the others differ from it are regressors.
    pub kernels: Vec<Kernel>,
    /// How the nearest this many neighbours differ from the prediction are regressors too.
    pub tracked: usize,
    /// The prior variance of a regressor's weight.
    pub prior: f32,
    /// How much finer to quantise nodes, and steps, that many others are predicted from.
    pub node_gain: f32,
    pub step_gain: f32,
    /// The correlation length in steps, and the noise, of a node's residual.
    pub time_length: f32,
    pub time_nugget: f32,
    /// A batch whose errors are all expected to be under this is in a lull, and takes a cheaper path.
    pub lull: f32,
    /// Whether a guide's own detail is the first regressor, so that each node learns how far to
    /// believe it.
    pub is_hinted: bool,
    /// The share of its neighbours' weights on the stencils that a node's regression starts with.
    pub inheritance: f32,
}

/// Only the first kernel of a vector may couple its components.
fn is_sound_kernel(kernel: &Kernel, may_couple: bool) -> bool {
    (0.0..=1.5).contains(&kernel.anisotropy)
        && (0.1..=16.0).contains(&kernel.length)
        && (1e-7..=1.0).contains(&kernel.nugget)
        && (0.0..=f32::from(may_couple)).contains(&kernel.solenoidal)
}

impl Tuning {
    pub fn regressors(&self) -> usize {
        usize::from(self.is_hinted) + self.kernels.len() - 1 + self.tracked
    }

    /// The ranges are those of `spec/field.md`, "The segment".
    pub fn validate(&self, components: usize) -> Result<()> {
        let mut kernels = self.kernels.iter().enumerate();
        let has_kernels = (1..=MAX_KERNELS).contains(&self.kernels.len())
            && kernels.all(|(at, kernel)| is_sound_kernel(kernel, at == 0 && components == 3));
        let gains = [self.prior, self.node_gain, self.step_gain];
        let is_sound = has_kernels
            && (2..=MAX_NEIGHBOURS).contains(&self.neighbours)
            && self.tracked <= self.neighbours
            && self.regressors() >= LEAST_REGRESSORS
            && gains.iter().all(|gain| (1e-3..=4.0).contains(gain))
            && (0.25..=32.0).contains(&self.time_length)
            && (1e-5..=4.0).contains(&self.time_nugget)
            && (0.0..=1.0).contains(&self.lull)
            && (0.0..=1.0).contains(&self.inheritance);
        ensure!(is_sound, Archive, "a segment's parameters are out of range");
        Ok(())
    }
}
