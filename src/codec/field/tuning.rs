//! The walk's parameters, which the encoder chooses per segment and stores.

use bincode::{Decode, Encode};

use super::MAX_NEIGHBOURS;
use super::kriging::Kernel;
use crate::error::{Result, ensure};

const MAX_KERNELS: usize = 6;
/// The context network is offered this many regressors directly.
pub const LEAST_REGRESSORS: usize = 3;

/// How much time to trade for size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Effort {
    Fast,
    #[default]
    Default,
    Max,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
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
}

/// A change to try. It is applied again and again for as long as that pays.
pub type Move = fn(&mut Tuning);

impl Effort {
    /// The most steps in a window.
    pub fn window(self) -> usize {
        if self == Self::Max { 80 } else { 32 }
    }

    /// The changes worth trying at this effort, as groups of alternatives.
    pub fn moves(self) -> &'static [&'static [Move]] {
        const MOVES: &[&[Move]] = &[
            &[|tuning| tuning.anchored = !tuning.anchored],
            &[
                |tuning| tuning.kernels[0].nugget *= 0.03,
                |tuning| tuning.kernels[0].nugget *= 30.0,
            ],
            &[|tuning| {
                tuning.kernels[0].solenoidal = if tuning.kernels[0].solenoidal > 0.0 {
                    0.0
                } else {
                    0.98
                }
            }],
            &[
                |tuning| tuning.time_nugget *= 0.1,
                |tuning| tuning.time_nugget *= 4.0,
            ],
            &[
                |tuning| tuning.node_gain *= 3.0,
                |tuning| tuning.node_gain *= 0.3,
            ],
            &[
                |tuning| tuning.kernels[0].anisotropy += 0.2,
                |tuning| tuning.kernels[0].anisotropy -= 0.2,
            ],
            &[
                |tuning| tuning.kernels[0].length *= 1.5,
                |tuning| tuning.kernels[0].length *= 0.6,
            ],
            &[
                |tuning| tuning.time_length *= 1.6,
                |tuning| tuning.time_length *= 0.6,
            ],
            &[|tuning| tuning.prior *= 3.0, |tuning| tuning.prior *= 0.3],
            &[
                |tuning| tuning.step_gain *= 2.5,
                |tuning| tuning.step_gain *= 0.4,
            ],
            &[
                |tuning| tuning.kernels[0].nugget *= 0.3,
                |tuning| tuning.kernels[0].nugget *= 3.0,
            ],
            &[
                |tuning| tuning.kernels[0].solenoidal = tuning.kernels[0].solenoidal.sqrt().sqrt(),
                |tuning| tuning.kernels[0].solenoidal *= 0.9,
            ],
        ];
        match self {
            Self::Fast => &MOVES[..2],
            Self::Default => &MOVES[..5],
            Self::Max => MOVES,
        }
    }
}

impl Tuning {
    /// Where the search starts.
    pub fn new(effort: Effort, components: usize) -> Self {
        let kernel = |anisotropy, length, nugget| Kernel {
            anisotropy,
            length,
            nugget,
            solenoidal: 0.0,
        };
        let solenoidal = if components == 3 && effort != Effort::Fast {
            0.98
        } else {
            0.0
        };
        let kernels = [
            Kernel {
                solenoidal,
                ..kernel(0.6, 2.0, 1e-4)
            },
            kernel(0.5, 0.7, 0.03),
            kernel(0.9, 2.0, 1e-4),
            kernel(0.2, 3.0, 1e-5),
            kernel(1.2, 1.0, 1e-3),
        ];
        let (neighbours, count, tracked) = match effort {
            Effort::Fast => (16, 2, 3),
            Effort::Default => (24, 2, 4),
            Effort::Max => (32, 5, 20),
        };
        Self {
            anchored: true,
            neighbours,
            kernels: kernels[..count].into(),
            tracked,
            prior: 0.04,
            node_gain: 0.1,
            step_gain: 0.1,
            time_length: 2.0,
            time_nugget: 0.03,
        }
    }

    pub fn regressors(&self) -> usize {
        self.kernels.len() - 1 + self.tracked
    }

    pub fn validate(&self, components: usize) -> Result<()> {
        let within = |x: f32, low: f32, high: f32| (low..=high).contains(&x);
        let is_sound = |(at, kernel): (usize, &Kernel)| {
            let may_couple = at == 0 && components == 3;
            within(kernel.anisotropy, 0.0, 1.5)
                && within(kernel.length, 0.1, 16.0)
                && within(kernel.nugget, 1e-7, 1.0)
                && within(kernel.solenoidal, 0.0, f32::from(may_couple))
        };
        let is_sound = (2..=MAX_NEIGHBOURS).contains(&self.neighbours)
            && (1..=MAX_KERNELS).contains(&self.kernels.len())
            && self.kernels.iter().enumerate().all(is_sound)
            && self.tracked <= self.neighbours
            && self.regressors() >= LEAST_REGRESSORS
            && [self.prior, self.node_gain, self.step_gain]
                .into_iter()
                .all(|x| within(x, 1e-3, 4.0))
            && within(self.time_length, 0.25, 32.0)
            && within(self.time_nugget, 1e-5, 4.0);
        ensure!(is_sound, Archive, "a segment's parameters are out of range");
        Ok(())
    }
}
