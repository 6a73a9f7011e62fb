//! A trained FFR network, with the range that it may be used in.

use std::path::Path;

use bincode::{Decode, Encode};
use serde::Serialize;

use super::Tree;
use super::features::{FEATURES, MEASURES};
use crate::archive::{ArchiveKind, ModelFile};
use crate::disk::Input;
use crate::error::{Context, Result, ensure};
use crate::net::Network;
use crate::numeric::in_default_mode;

/// How the network agrees with the physics model.
#[derive(Clone, Copy, Debug, Default, Encode, Decode, Serialize)]
pub struct Agreement {
    pub points: usize,
    pub correlation: f64,
    /// The mean of the network's answer less the physics model's.
    pub bias: f64,
    pub standard_deviation: f64,
}

impl Agreement {
    /// Of (network, physics) pairs.
    pub(super) fn of(pairs: &[(f64, f64)]) -> Self {
        let mean = |value: &dyn Fn(f64, f64) -> f64| {
            pairs.iter().map(|&(x, y)| value(x, y)).sum::<f64>() / pairs.len() as f64
        };
        let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
        let [xx, yy, xy] = [
            mean(&|x, _| (x - mean_x).powi(2)),
            mean(&|_, y| (y - mean_y).powi(2)),
            mean(&|x, y| (x - mean_x) * (y - mean_y)),
        ];
        Self {
            points: pairs.len(),
            correlation: xy / (xx * yy).sqrt(),
            bias: mean_x - mean_y,
            standard_deviation: (xx + yy - 2.0 * xy).max(0.0).sqrt(),
        }
    }
}

/// The mean and standard deviation of each feature, and last of FFR itself.
pub(super) type Moments = [[f32; 2]; FEATURES + 1];

#[derive(Clone, Debug, Encode, Decode)]
pub(super) struct Details {
    pub moments: Moments,
    /// The lowest and highest of each measure among the training trees.
    pub ranges: [[f64; 2]; MEASURES.len()],
    pub trees: usize,
    /// On trees that were not trained on: all their points, and those with FFR from 0.7 to 0.9.
    pub agreement: [Agreement; 2],
}

pub struct FfrModel {
    pub(super) network: Network,
    pub(super) details: Details,
    pub(super) bytes: crate::Bytes,
}

#[derive(Clone, Debug, Serialize)]
pub struct FfrSummary {
    pub bytes: crate::Bytes,
    pub trees: usize,
    /// On unseen synthetic trees, with the stored weights.
    pub all_points: Agreement,
    /// The same where the physics model gives 0.7 to 0.9.
    pub grey_zone: Agreement,
    pub ranges: Vec<(&'static str, [f64; 2])>,
    pub disclaimer: &'static str,
}

pub(super) fn standardised(row: &[f32], moments: &Moments) -> impl Iterator<Item = f32> {
    row.iter()
        .zip(moments)
        .map(|(value, [mean, deviation])| (value - mean) / deviation)
}

impl FfrModel {
    pub fn open(path: &Path) -> Result<Self> {
        in_default_mode(|| Input::open(path).and_then(Self::parse).in_file(path))
    }

    pub(crate) fn parse(input: Input) -> Result<Self> {
        let (stored, details, total) = ModelFile::read(input, ArchiveKind::Ffr, false)?;
        ensure!(
            (stored.architecture.inputs, stored.architecture.outputs) == (FEATURES, 1),
            Archive,
            "the network has the wrong shape"
        );
        Ok(Self {
            network: stored.load()?,
            details,
            bytes: crate::Bytes {
                total,
                fields: total,
                weights: stored.bytes() as u64,
                ..Default::default()
            },
        })
    }

    /// FFR at every node. Fails for a tree unlike those that the network was trained on.
    pub fn predict(&self, tree: &Tree) -> Result<Vec<f64>> {
        for ((name, value), [low, high]) in MEASURES
            .iter()
            .zip(tree.measures())
            .zip(self.details.ranges)
        {
            ensure!(
                (low..=high).contains(&value),
                Input,
                "its {name} is {value:.3}, outside the {low:.3} to {high:.3} that the model was trained on; are the units right?"
            );
        }
        Ok(in_default_mode(|| self.predict_anyway(tree)))
    }

    pub(super) fn predict_anyway(&self, tree: &Tree) -> Vec<f64> {
        let moments = &self.details.moments;
        let inputs: Vec<_> = tree
            .features()
            .iter()
            .flat_map(|row| standardised(row, moments))
            .collect();
        let [mean, deviation] = moments[FEATURES];
        self.network
            .predict(&inputs)
            .into_iter()
            .map(|output| f64::from(output * deviation + mean).clamp(0.0, 1.0))
            .collect()
    }

    pub fn summary(&self) -> FfrSummary {
        let Details {
            trees,
            agreement: [all_points, grey_zone],
            ranges,
            ..
        } = self.details;
        FfrSummary {
            bytes: self.bytes,
            trees,
            all_points,
            grey_zone,
            ranges: MEASURES.into_iter().zip(ranges).collect(),
            disclaimer: super::DISCLAIMER,
        }
    }
}
