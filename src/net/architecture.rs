//! The networks themselves.
//!
//! The operations of each family, and their order, are frozen. See "Forward passes" in
//! `spec/networks.md`.

use std::f32::consts::{FRAC_PI_2, SQRT_2};

use super::hash_grid::MOST_AXES;
use super::{Activation, HashGrid, Operations, Start};
use crate::error::{Result, ensure};
use crate::limits::{MAX_NETWORK_LAYERS, MAX_NETWORK_WIDTH, MAX_WEIGHTS};

const MOST_FREQUENCIES: usize = 255;
const MOST_OCTAVES: u8 = 20;

/// How one coordinate is spread into features in front of a perceptron.
#[derive(Clone, Debug, PartialEq)]
pub enum Encoding {
    /// √2 cos(f x) for each of these frequencies.
    Cosines(Vec<f32>),
    /// sin(2ᵏx), then cos(2ᵏx), for k below this count.
    Octaves(u8),
    /// The coordinate, this many times.
    Repeated(u8),
    /// This many trained linear functions of the coordinate.
    Linear(u8),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Family {
    /// With a sine for the activation, this is a SIREN.
    Perceptron(Activation),
    /// A tanh perceptron behind one encoding per input.
    Encoded(Vec<Encoding>),
    /// A multiplicative filter network. `scale` only shapes the starting weights.
    Filters { gabor: bool, scale: f32 },
    /// A SiLU perceptron behind a multi-resolution hash encoding.
    Hashed(HashGrid),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    pub family: Family,
    pub inputs: usize,
    /// The width of each hidden layer.
    pub hidden: Vec<usize>,
    pub outputs: usize,
}

impl Architecture {
    pub fn perceptron(
        activation: Activation,
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
    ) -> Self {
        Self {
            family: Family::Perceptron(activation),
            inputs,
            hidden: hidden.into(),
            outputs,
        }
    }

    /// Fails if the architecture is beyond the limits.
    pub fn weight_count(&self) -> Result<usize> {
        self.validate()?;
        let shapes = super::initialiser::walk(self, None).matrices;
        let count = shapes.iter().map(|shape| shape.rows * shape.columns).sum();
        ensure!(
            count <= MAX_WEIGHTS,
            Usage,
            "a network may have at most {MAX_WEIGHTS} weights"
        );
        Ok(count)
    }

    /// How training moves each matrix.
    #[cfg(feature = "train")]
    pub fn paces(&self) -> Vec<super::Pace> {
        super::initialiser::walk(self, None).paces
    }

    fn validate(&self) -> Result<()> {
        let fits = |width: &usize| (1..=MAX_NETWORK_WIDTH).contains(width);
        ensure!(
            self.hidden
                .iter()
                .chain([&self.inputs, &self.outputs])
                .all(fits),
            Usage,
            "a layer must have 1 to {MAX_NETWORK_WIDTH} units"
        );
        ensure!(
            (1..=MAX_NETWORK_LAYERS).contains(&self.hidden.len()),
            Usage,
            "a network must have 1 to {MAX_NETWORK_LAYERS} hidden layers"
        );
        match &self.family {
            Family::Perceptron(_) => {}
            Family::Encoded(encodings) => {
                let is_sound = |encoding: &Encoding| match encoding {
                    Encoding::Cosines(frequencies) => {
                        (1..=MOST_FREQUENCIES).contains(&frequencies.len())
                    }
                    Encoding::Octaves(count) => (1..=MOST_OCTAVES).contains(count),
                    Encoding::Repeated(count) | Encoding::Linear(count) => *count > 0,
                };
                ensure!(
                    self.inputs <= MOST_AXES
                        && encodings.len() == self.inputs
                        && encodings.iter().all(is_sound),
                    Usage,
                    "an encoding needs 1 to {MOST_FREQUENCIES} frequencies, or 1 to {MOST_OCTAVES} octaves"
                );
            }
            Family::Filters { .. } => {
                ensure!(
                    self.hidden.iter().all(|&width| width == self.hidden[0]),
                    Usage,
                    "the layers of a filter network must be equally wide"
                );
            }
            Family::Hashed(grid) => grid.validate(self.inputs)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn forward<O: Operations>(&self, ops: &mut O, x: &O::Rows) -> O::Rows {
        let (features, activation) = match &self.family {
            Family::Perceptron(activation) => (x.clone(), *activation),
            Family::Encoded(encodings) => (encode(ops, x, encodings), Activation::Tanh),
            Family::Hashed(grid) => (ops.hash_features(x, grid), Activation::Silu),
            Family::Filters { gabor, scale } => return self.filter_network(ops, x, *gabor, *scale),
        };
        let (first, later, last) = match activation {
            Activation::Sine(omega) => (Start::FirstSine, Start::Sine(omega), Start::Sine(omega)),
            // The context network starts by changing nothing.
            Activation::Relu => (Start::Xavier, Start::Xavier, Start::Zero),
            _ => (Start::Xavier, Start::Xavier, Start::Xavier),
        };
        let mut z = features;
        for (layer, &width) in self.hidden.iter().enumerate() {
            let start = if layer == 0 { first } else { later };
            z = ops.layer(&z, width, activation, start);
        }
        ops.layer(&z, self.outputs, Activation::Linear, last)
    }

    /// z₁ = g₁(x), zᵢ₊₁ = (W zᵢ + b) ⊙ gᵢ₊₁(x), and a linear layer on the last z.
    #[inline(always)]
    fn filter_network<O: Operations>(
        &self,
        ops: &mut O,
        x: &O::Rows,
        gabor: bool,
        scale: f32,
    ) -> O::Rows {
        let mut z = x.clone();
        for (layer, &width) in self.hidden.iter().enumerate() {
            let mut filter = ops.layer(x, width, Activation::Sine(1.0), Start::Filter(scale));
            if gabor {
                let envelope = ops.envelope(x, width);
                filter = ops.multiply(&filter, &envelope);
            }
            if layer > 0 {
                let mixed = ops.layer(&z, width, Activation::Linear, Start::Mixing);
                filter = ops.multiply(&mixed, &filter);
            }
            z = filter;
        }
        ops.layer(&z, self.outputs, Activation::Linear, Start::Linear)
    }
}

#[inline(always)]
fn encode<O: Operations>(ops: &mut O, x: &O::Rows, encodings: &[Encoding]) -> O::Rows {
    let mut parts = Vec::new();
    for (index, encoding) in encodings.iter().enumerate() {
        let coordinate = ops.column(x, index);
        match encoding {
            Encoding::Cosines(frequencies) => {
                parts.push(ops.waves(&coordinate, frequencies, FRAC_PI_2, SQRT_2))
            }
            Encoding::Octaves(count) => {
                let frequencies: Vec<_> = (0..*count).map(|k| (1 << k) as f32).collect();
                parts.push(ops.waves(&coordinate, &frequencies, 0.0, 1.0));
                parts.push(ops.waves(&coordinate, &frequencies, FRAC_PI_2, 1.0));
            }
            Encoding::Repeated(count) => {
                parts.extend(std::iter::repeat_n(coordinate, (*count).into()))
            }
            Encoding::Linear(count) => {
                let outputs = usize::from(*count);
                parts.push(ops.layer(&coordinate, outputs, Activation::Linear, Start::Linear));
            }
        }
    }
    ops.concatenate(&parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Network;

    const X: [f64; 2] = [0.3, -0.7];

    /// W x + b, from matrices `at` and `at + 1`.
    fn affine(network: &Network, at: usize, x: &[f64]) -> Vec<f64> {
        let rows = network.matrices[at]
            .values
            .chunks(x.len())
            .zip(&network.matrices[at + 1].values);
        rows.map(|(row, &bias)| {
            row.iter()
                .zip(x)
                .map(|(&weight, x)| f64::from(weight) * x)
                .sum::<f64>()
                + f64::from(bias)
        })
        .collect()
    }

    fn perceptron(network: &Network, at: usize, x: &[f64], activation: fn(f64) -> f64) -> Vec<f64> {
        let layer = |at: usize, x: &[f64]| {
            affine(network, at, x)
                .into_iter()
                .map(activation)
                .collect::<Vec<_>>()
        };
        affine(network, at + 4, &layer(at + 2, &layer(at, x)))
    }

    #[track_caller]
    fn check(family: Family, equations: impl Fn(&Network) -> Vec<f64>) {
        let mut network = Network::random(
            Architecture {
                family,
                inputs: 2,
                hidden: vec![5, 5],
                outputs: 2,
            },
            3,
        )
        .unwrap();
        network
            .matrices
            .iter_mut()
            .flat_map(|matrix| &mut matrix.values)
            .zip(0..)
            .for_each(|(value, i)| *value += 0.1 * (i as f32).cos());
        for (found, expected) in network
            .predict(&X.map(|x| x as f32))
            .into_iter()
            .zip(equations(&network))
        {
            assert!(
                (f64::from(found) - expected).abs() < 1e-4,
                "{found} against {expected}"
            );
        }
    }

    #[test]
    fn perceptrons_and_encodings_follow_their_equations() {
        let octaves = |x: f64| vec![x.sin(), (2.0 * x).sin(), x.cos(), (2.0 * x).cos()];
        check(Family::Perceptron(Activation::Tanh), |network| {
            perceptron(network, 0, &X, f64::tanh)
        });
        check(Family::Perceptron(Activation::Sine(30.0)), |network| {
            perceptron(network, 0, &X, |z| (30.0 * z).sin())
        });
        check(
            Family::Encoded(vec![Encoding::Cosines(vec![7.0]); 2]),
            |network| {
                perceptron(
                    network,
                    0,
                    &X.map(|x| 2f64.sqrt() * (7.0 * x).cos()),
                    f64::tanh,
                )
            },
        );
        check(Family::Encoded(vec![Encoding::Octaves(2); 2]), |network| {
            perceptron(network, 0, &X.map(octaves).concat(), f64::tanh)
        });
        check(
            Family::Encoded(vec![Encoding::Repeated(2), Encoding::Octaves(2)]),
            |network| {
                perceptron(
                    network,
                    0,
                    &[vec![X[0]; 2], octaves(X[1])].concat(),
                    f64::tanh,
                )
            },
        );
        check(
            Family::Encoded(vec![Encoding::Linear(3), Encoding::Octaves(2)]),
            |network| {
                perceptron(
                    network,
                    2,
                    &[affine(network, 0, &X[..1]), octaves(X[1])].concat(),
                    f64::tanh,
                )
            },
        );
    }

    #[test]
    fn filter_networks_follow_their_equations() {
        for gabor in [false, true] {
            check(Family::Filters { gabor, scale: 4.0 }, |network| {
                let envelope = |at: usize, j: usize| {
                    let squared: f64 = X
                        .iter()
                        .zip(&network.matrices[at].values[2 * j..])
                        .map(|(x, &mu)| (x - f64::from(mu)).powi(2))
                        .sum();
                    (-f64::from(network.matrices[at + 1].values[j]) / 2.0 * squared).exp()
                };
                let filter = |at: usize| {
                    affine(network, at, &X)
                        .iter()
                        .enumerate()
                        .map(|(j, z)| z.sin() * if gabor { envelope(at + 2, j) } else { 1.0 })
                        .collect::<Vec<_>>()
                };
                let size = if gabor { 4 } else { 2 };
                affine(
                    network,
                    2 * size + 2,
                    &affine(network, 2 * size, &filter(0))
                        .iter()
                        .zip(filter(size))
                        .map(|(a, b)| a * b)
                        .collect::<Vec<_>>(),
                )
            });
        }
    }

    #[test]
    fn hash_features_interpolate_the_vertices_around_a_point() {
        // On two cells a side, X lies 0.3 of the way through cell (1, 0) along both axes.
        check(
            Family::Hashed(HashGrid {
                resolutions: vec![2],
                features: 1,
                table_bits: 4,
            }),
            |network| {
                let feature = [(1, 0.49), (2, 0.21), (4, 0.21), (5, 0.09)]
                    .map(|(vertex, weight)| f64::from(network.matrices[0].values[vertex]) * weight)
                    .iter()
                    .sum();
                perceptron(network, 1, &[feature], |z| z / (1.0 + (-z).exp()))
            },
        );
    }
}
