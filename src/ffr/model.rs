//! A trained FFR network, with the range that it may be used in.

use std::path::Path;

use serde::Serialize;

use super::features::{FEATURES, MEASURES};
use super::tree::Tree;
use crate::archive::{ArchiveKind, Bytes, ModelFile};
use crate::disk::Input;
use crate::error::{Context, Result, ensure};
use crate::format::record::record;
use crate::net::Network;
use crate::numeric::in_default_mode;

/// What must be shown with every estimate.
pub const DISCLAIMER: &str = "For research only. It has not been validated on patients.";

/// How the network agrees with the physics model.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Agreement {
    /// How many nodes were compared.
    pub points: usize,
    /// Pearson's coefficient.
    pub correlation: f64,
    /// The mean of the network's answer less the physics model's.
    pub bias: f64,
    /// That of the same difference.
    pub standard_deviation: f64,
}

impl Agreement {
    /// Of (network, physics) pairs.
    pub(super) fn of(pairs: &[(f64, f64)]) -> Self {
        let mean = |value: &dyn Fn(f64, f64) -> f64| {
            pairs.iter().map(|&(x, y)| value(x, y)).sum::<f64>() / pairs.len() as f64
        };
        let mean_x = mean(&|x, _| x);
        let mean_y = mean(&|_, y| y);
        let xx = mean(&|x, _| (x - mean_x).powi(2));
        let yy = mean(&|_, y| (y - mean_y).powi(2));
        let xy = mean(&|x, y| (x - mean_x) * (y - mean_y));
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

#[derive(Clone, Debug)]
pub(super) struct Details {
    pub moments: Moments,
    /// The lowest and highest of each measure among the training trees.
    pub ranges: [[f64; 2]; MEASURES.len()],
    pub trees: usize,
    /// On trees that were not trained on: all their points, and those with FFR from 0.7 to 0.9.
    pub agreement: [Agreement; 2],
}

record!(Details {
    moments,
    ranges,
    trees,
    agreement
});
record!(Agreement {
    points,
    correlation,
    bias,
    standard_deviation
});

/// A trained network that estimates FFR from the geometry of a [`Tree`].
pub struct FfrModel {
    pub(super) network: Network,
    pub(super) details: Details,
    pub(super) bytes: Bytes,
    pub(super) format_version: u32,
}

/// What an archive of an FFR model holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FfrSummary {
    /// The version of the format that the file is in.
    pub format_version: u32,
    /// The archive's size.
    pub bytes: Bytes,
    /// How many synthetic trees were made, including those held out.
    pub trees: usize,
    /// On unseen synthetic trees, with the stored weights.
    pub all_points: Agreement,
    /// The same where the physics model gives 0.7 to 0.9.
    pub grey_zone: Agreement,
    /// The name of each measure that a tree is checked on, with its lowest and highest value.
    pub ranges: Vec<(&'static str, [f64; 2])>,
    /// Always [`DISCLAIMER`].
    pub disclaimer: &'static str,
}

pub(super) fn standardised(row: &[f32], moments: &Moments) -> impl Iterator<Item = f32> {
    row.iter()
        .zip(moments)
        .map(|(value, [mean, deviation])| (value - mean) / deviation)
}

impl FfrModel {
    /// Reads a model that [`train`](super::train) wrote.
    pub fn open(path: &Path) -> Result<Self> {
        in_default_mode(|| Input::open(path).and_then(Self::parse).in_file(path))
    }

    pub(crate) fn parse(input: Input) -> Result<Self> {
        let stored = ModelFile::read(input, ArchiveKind::Ffr, false)?;
        let architecture = &stored.network.architecture;
        ensure!(
            architecture.inputs == FEATURES && architecture.outputs == 1,
            Archive,
            "the network has the wrong shape"
        );
        Ok(Self {
            network: stored.network.load()?,
            bytes: stored.bytes(),
            format_version: stored.format_version,
            details: stored.details,
        })
    }

    /// FFR at every node. Fails for a tree unlike those that the network was trained on.
    pub fn predict(&self, tree: &Tree) -> Result<Vec<f64>> {
        for (at, value) in tree.measures().into_iter().enumerate() {
            let name = MEASURES[at];
            let [low, high] = self.details.ranges[at];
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

    /// Its size, its accuracy, and the trees that it may be used on.
    pub fn summary(&self) -> FfrSummary {
        let Details {
            trees,
            agreement: [all_points, grey_zone],
            ranges,
            ..
        } = self.details;
        FfrSummary {
            format_version: self.format_version,
            bytes: self.bytes,
            trees,
            all_points,
            grey_zone,
            ranges: MEASURES.into_iter().zip(ranges).collect(),
            disclaimer: DISCLAIMER,
        }
    }
}
