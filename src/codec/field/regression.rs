//! Recursive least squares, with which each node learns how its stencil errs as its window goes on.
//!
//! The constants are frozen. See "At the start of a node" and "For each component" in
//! `spec/field.md`.

use super::Tuning;
use crate::numeric::Lanes;

/// The weight of a stencil starts with this many times the tuning's prior for its variance.
const PRIOR_GAIN: f32 = 4.0;
/// That of a neighbour starts with the same, divided by its place plus this.
const PLACE_OFFSET: usize = 4;
const LARGEST_PREDICTION: f32 = 1e7;
const LARGEST_DOUBT: f32 = 1e14;
/// Never quite certain, so that rounding cannot make the covariance negative.
const DOUBT_MARGIN: f32 = 1.001;

pub struct Regression {
    priors: Vec<f32>,
    pub weights: Vec<Lanes>,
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
        // A hint and other stencils are likelier to help than single neighbours, and near ones than far ones.
        let prior = tuning.prior * PRIOR_GAIN;
        let stencils = std::iter::repeat_n(prior, tuning.regressors() - tuning.tracked);
        let neighbours = (0..tuning.tracked).map(|place| prior / (place + PLACE_OFFSET) as f32);
        let priors: Vec<_> = stencils.chain(neighbours).collect();
        let size = priors.len();
        let zeros = |count: usize| vec![Lanes::ZERO; count];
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
            let diagonal = row * (row + 3) / 2;
            self.covariance[diagonal] = prior.into();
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
        let mut prediction = Lanes::ZERO;
        let mut doubt = Lanes::ZERO;
        for ((&input, &weight), &gain) in inputs.iter().zip(&self.weights).zip(&self.gains) {
            prediction = prediction.plus_product(input, weight);
            doubt = doubt.plus_product(input, gain);
        }
        self.prediction = prediction.within(LARGEST_PREDICTION);
        self.doubt = doubt.abs().at_most(LARGEST_DOUBT);
    }

    /// Learns that the latest prediction should have been `target`, give or take `noise` in variance.
    #[inline(always)]
    pub fn learn(&mut self, target: Lanes, noise: Lanes) {
        let error = target - self.prediction;
        let rate = Lanes::ONE / noise.plus_product(self.doubt, DOUBT_MARGIN);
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
