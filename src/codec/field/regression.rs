//! Recursive least squares, with which each node learns how its stencil errs as its window goes on.

use super::Tuning;
use crate::numeric::Lanes;

pub struct Regression {
    priors: Vec<f32>,
    weights: Vec<Lanes>,
    /// The weights' covariance: the lower triangle, row after row.
    covariance: Vec<Lanes>,
    /// The covariance times the latest inputs.
    gains: Vec<Lanes>,
    /// The variance of the latest prediction.
    pub doubt: Lanes,
    pub prediction: Lanes,
}

impl Regression {
    pub fn new(tuning: &Tuning) -> Self {
        // Other stencils are likelier to help than single neighbours, and near ones than far ones.
        let stencils = std::iter::repeat_n(tuning.prior * 4.0, tuning.kernels.len() - 1);
        let priors: Vec<_> = stencils
            .chain((0..tuning.tracked).map(|place| tuning.prior * 4.0 / (place + 4) as f32))
            .collect();
        let (size, zeros) = (priors.len(), |count: usize| vec![Lanes::ZERO; count]);
        Self {
            priors,
            weights: zeros(size),
            covariance: zeros(size * (size + 1) / 2),
            gains: zeros(size),
            doubt: Lanes::ZERO,
            prediction: Lanes::ZERO,
        }
    }

    #[inline(always)]
    pub fn reset(&mut self) {
        self.weights.fill(Lanes::ZERO);
        self.covariance.fill(Lanes::ZERO);
        for (row, &prior) in self.priors.iter().enumerate() {
            self.covariance[row * (row + 3) / 2] = prior.into();
        }
    }

    #[inline(always)]
    pub fn predict(&mut self, inputs: &[Lanes]) {
        let mut rest = &self.covariance[..];
        for (i, &input) in inputs.iter().enumerate() {
            let row;
            (row, rest) = rest.split_at(i + 1);
            let mut gain = row[i] * input;
            for ((&entry, &earlier), earlier_gain) in
                row[..i].iter().zip(inputs).zip(&mut self.gains)
            {
                gain = gain.plus_product(entry, earlier);
                *earlier_gain = earlier_gain.plus_product(entry, input);
            }
            self.gains[i] = gain;
        }
        let (mut prediction, mut doubt) = (Lanes::ZERO, Lanes::ZERO);
        for ((&input, &weight), &gain) in inputs.iter().zip(&self.weights).zip(&self.gains) {
            prediction = prediction.plus_product(input, weight);
            doubt = doubt.plus_product(input, gain);
        }
        (self.prediction, self.doubt) = (prediction.within(1e7), doubt.abs().at_most(1e14));
    }

    /// Learns that the latest prediction should have been `target`, give or take `noise` in variance.
    #[inline(always)]
    pub fn learn(&mut self, target: Lanes, noise: Lanes) {
        // Never quite certain, so that rounding cannot make the covariance negative.
        let (error, rate) = (
            target - self.prediction,
            Lanes::ONE / noise.plus_product(self.doubt, 1.001),
        );
        let mut rest = &mut self.covariance[..];
        for (i, (weight, &gain)) in self.weights.iter_mut().zip(&self.gains).enumerate() {
            let row;
            (row, rest) = rest.split_at_mut(i + 1);
            let step = gain * rate;
            *weight = weight.plus_product(step, error);
            for (entry, &other) in row.iter_mut().zip(&self.gains) {
                *entry = entry.plus_product(-step, other);
            }
        }
    }
}
