//! Walks a network to learn the shapes of its matrices, and draws their starting values.

use std::f32::consts::PI;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Activation, Architecture, HashGrid, Matrix, Operations, Start};

struct Initialiser {
    matrices: Vec<Matrix>,
    /// Without one, only shapes are recorded.
    random: Option<StdRng>,
}

/// The matrices of `architecture`: random ones for a seed, or else empty ones of the right shapes.
pub fn matrices(architecture: &Architecture, seed: Option<u64>) -> Vec<Matrix> {
    let mut initialiser = Initialiser { matrices: Vec::new(), random: seed.map(StdRng::seed_from_u64) };
    architecture.forward(&mut initialiser, &architecture.inputs);
    initialiser.matrices
}

impl Initialiser {
    fn draw(&mut self, rows: usize, columns: usize, mut value: impl FnMut(&mut StdRng) -> f32) {
        let values =
            self.random.as_mut().map_or(Vec::new(), |random| (0..rows * columns).map(|_| value(random)).collect());
        self.matrices.push(Matrix { rows, columns, values });
    }

    fn uniform(&mut self, rows: usize, columns: usize, limit: f32) {
        self.draw(rows, columns, |random| if limit > 0.0 { random.random_range(-limit..limit) } else { 0.0 });
    }
}

impl Operations for Initialiser {
    /// The number of columns.
    type Rows = usize;

    fn layer(&mut self, &inputs: &usize, outputs: usize, _: Activation, start: Start) -> usize {
        let n = inputs as f32;
        let (weight, bias) = match start {
            Start::Zero => (0.0, 0.0),
            Start::Xavier => ((6.0 / (n + outputs as f32)).sqrt(), 0.0),
            Start::FirstSine => (1.0 / n, 1.0 / n),
            Start::Sine(omega) => ((6.0 / n).sqrt() / omega, (6.0 / n).sqrt() / omega),
            Start::Linear => (1.0 / n.sqrt(), 1.0 / n.sqrt()),
            Start::Filter(scale) => (scale / n.sqrt(), PI),
        };
        self.uniform(outputs, inputs, weight);
        self.uniform(1, outputs, bias);
        outputs
    }

    fn envelope(&mut self, &inputs: &usize, outputs: usize) -> usize {
        self.uniform(outputs, inputs, 1.0);
        // Gamma(6, 1) is the sum of six exponential draws.
        self.draw(1, outputs, |random| (0..6).map(|_| -(1.0 - random.random::<f32>()).ln()).sum());
        outputs
    }

    /// The table starts at zero, so that entries which no sample touches stay so, and are not stored.
    fn hash_features(&mut self, &inputs: &usize, grid: &HashGrid) -> usize {
        self.uniform(grid.levels(inputs).iter().map(|level| level.entries as usize).sum(), grid.features, 0.0);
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
