//! What to train on, and how.

use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};

/// At a constant rate, the last of this many equal parts of a run is averaged.
const AVERAGED_PART: usize = 20;
/// A decaying rate warms up over about the first of this many equal parts of a run.
const WARM_UP_PART: f64 = 50.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// A target for each output.
    MeanSquared,
    /// One output. The targets are its value and a weight, and the error counts linearly beyond
    /// this distance.
    WeightedHuber(f32),
    /// All outputs but the last mix candidates into a prediction, and the last is log₂ of its
    /// scale. The targets are the candidates, a zero, the value, and a floor under its squared error.
    StudentT,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optimiser {
    Adam,
    /// Stochastic gradient descent with this momentum.
    Momentum(f64),
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub loss: Loss,
    pub optimiser: Optimiser,
    pub iterations: usize,
    pub batch: usize,
    pub learning_rate: f64,
    /// Whether the rate warms up and then falls to zero, or stays as it is. Weights decay only if so.
    pub decays: bool,
    /// Whether a SIREN's later layers get the rate over ω. They then move as the paper's do, which have no ω.
    pub discounts_omega: bool,
    /// Train as if weights were already rounded to this many bits.
    pub weight_bits: Option<u8>,
}

impl Plan {
    pub fn new(loss: Loss, iterations: usize, batch: usize, learning_rate: f64) -> Self {
        Self {
            loss,
            optimiser: Optimiser::Adam,
            iterations,
            batch,
            learning_rate,
            decays: true,
            discounts_omega: false,
            weight_bits: None,
        }
    }

    pub fn rate_at(&self, iteration: usize) -> f64 {
        if !self.decays {
            return self.learning_rate;
        }
        let progress = (iteration as f64 + 0.5) / self.iterations as f64;
        let rising = progress * WARM_UP_PART;
        let falling = 1.0 - progress;
        self.learning_rate * rising.min(falling)
    }

    /// A constant rate leaves the weights jittering, so the mean of the last iterations is kept. This
    /// counts those that are in it once `iteration` is done.
    pub fn averaged_at(&self, iteration: usize) -> usize {
        let last = if self.decays {
            0
        } else {
            self.iterations / AVERAGED_PART
        };
        (iteration + 1 + last).saturating_sub(self.iterations)
    }
}

/// Rows of inputs, each followed by its targets.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Samples {
    pub fn rows(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    /// Training takes consecutive rows as a batch, so they must be in no order.
    #[must_use]
    pub fn shuffled(self, seed: u64) -> Self {
        let mut order: Vec<_> = (0..self.rows() as u32).collect();
        order.shuffle(&mut StdRng::seed_from_u64(seed));
        let mut values = Vec::with_capacity(self.values.len());
        for row in order {
            values.extend_from_slice(&self.values[row as usize * self.width..][..self.width]);
        }
        Self { values, ..self }
    }
}
