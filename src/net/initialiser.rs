//! Walks a network to learn the shapes of its matrices, their starting values and their paces.

use std::f32::consts::PI;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Activation, Architecture, HashGrid, Matrix, Operations, Start};

/// How training moves one matrix.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "train"), allow(dead_code))]
pub struct Pace {
    /// A multiple of the learning rate.
    pub rate: f32,
    /// The share of itself that it loses per unit of that rate.
    pub decay: f32,
    /// In a SIREN's later layers, the factor that magnifies every step. Elsewhere 1.
    pub omega: f32,
}

impl Pace {
    const PLAIN: Self = Self {
        rate: 1.0,
        decay: 0.0,
        omega: 1.0,
    };
    // Adam moves every number equally far, but those of a filter network differ a hundredfold in
    // size. At one rate for all, either the filters stand still or the output is noise.
    const FREQUENCY: Self = Self {
        rate: 100.0,
        ..Self::PLAIN
    };
    const PHASE: Self = Self {
        rate: 30.0,
        ..Self::PLAIN
    };
    const MIXING: Self = Self {
        rate: 10.0,
        decay: 0.1,
        ..Self::PLAIN
    };
    /// A centre that drifts out of the cube would get no gradient to bring it back.
    const CENTRE: Self = Self {
        rate: 5.0,
        decay: 0.05,
        ..Self::PLAIN
    };
}

pub struct Initialiser {
    pub matrices: Vec<Matrix>,
    pub paces: Vec<Pace>,
    /// Without one, only shapes are recorded.
    random: Option<StdRng>,
}

/// The matrices are random for a seed, or else empty ones of the right shapes.
pub fn walk(architecture: &Architecture, seed: Option<u64>) -> Initialiser {
    let random = seed.map(StdRng::seed_from_u64);
    let mut initialiser = Initialiser {
        matrices: Vec::new(),
        paces: Vec::new(),
        random,
    };
    architecture.forward(&mut initialiser, &architecture.inputs);
    initialiser
}

impl Initialiser {
    fn draw(
        &mut self,
        rows: usize,
        columns: usize,
        pace: Pace,
        mut value: impl FnMut(&mut StdRng) -> f32,
    ) {
        let values = self.random.as_mut().map_or(Vec::new(), |random| {
            (0..rows * columns).map(|_| value(random)).collect()
        });
        self.matrices.push(Matrix {
            rows,
            columns,
            values,
        });
        self.paces.push(pace);
    }

    fn uniform(&mut self, rows: usize, columns: usize, limit: f32, pace: Pace) {
        self.draw(rows, columns, pace, |random| {
            if limit > 0.0 {
                random.random_range(-limit..limit)
            } else {
                0.0
            }
        });
    }
}

impl Operations for Initialiser {
    /// The number of columns.
    type Rows = usize;

    fn layer(
        &mut self,
        &inputs: &usize,
        outputs: usize,
        activation: Activation,
        start: Start,
    ) -> usize {
        let n = inputs as f32;
        let (weight_limit, bias_limit) = match start {
            Start::Zero => (0.0, 0.0),
            Start::Xavier => ((6.0 / (n + outputs as f32)).sqrt(), 0.0),
            Start::FirstSine => (1.0 / n, 1.0 / n),
            Start::Sine(omega) => ((6.0 / n).sqrt() / omega, (6.0 / n).sqrt() / omega),
            Start::Linear | Start::Mixing => (1.0 / n.sqrt(), 1.0 / n.sqrt()),
            Start::Filter(scale) => (scale / n.sqrt(), PI),
        };
        let [weight_pace, bias_pace] = match start {
            Start::Filter(_) => [Pace::FREQUENCY, Pace::PHASE],
            Start::Mixing => [Pace::MIXING; 2],
            Start::Sine(omega) if activation != Activation::Linear => {
                let pace = Pace {
                    omega: omega.abs(),
                    ..Pace::PLAIN
                };
                [pace; 2]
            }
            _ => [Pace::PLAIN; 2],
        };
        self.uniform(outputs, inputs, weight_limit, weight_pace);
        self.uniform(1, outputs, bias_limit, bias_pace);
        outputs
    }

    fn envelope(&mut self, &inputs: &usize, outputs: usize) -> usize {
        self.uniform(outputs, inputs, 1.0, Pace::CENTRE);
        // Gamma(6, 1) is the sum of six exponential draws.
        self.draw(1, outputs, Pace::FREQUENCY, |random| {
            (0..6).map(|_| -(1.0 - random.random::<f32>()).ln()).sum()
        });
        outputs
    }

    /// The table starts at zero, so that entries which no sample touches stay so, and are not stored.
    fn hash_features(&mut self, &inputs: &usize, grid: &HashGrid) -> usize {
        let entries = grid
            .levels(inputs)
            .iter()
            .map(|level| level.entries as usize)
            .sum();
        self.uniform(entries, grid.features, 0.0, Pace::PLAIN);
        grid.resolutions.len() * grid.features
    }

    fn waves(&mut self, _: &usize, frequencies: &[f32], _: f32, _: f32) -> usize {
        frequencies.len()
    }

    fn multiply(&mut self, a: &usize, _: &usize) -> usize {
        *a
    }

    fn column(&mut self, _: &usize, _: usize) -> usize {
        1
    }

    fn concatenate(&mut self, parts: &[usize]) -> usize {
        parts.iter().sum()
    }
}
