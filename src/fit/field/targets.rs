//! The values that the encoder's walk aims at.

use super::frames::fences;
use crate::codec::field::{Frame, Histories, Layout, SCALED_LIMIT, Scale, TILE};
use crate::series::Array;

/// One step's scale, and which of its values are outliers.
pub struct Aim<'a> {
    scale: &'a Scale,
    fences: Vec<[f64; 2]>,
}

impl<'a> Aim<'a> {
    pub fn new(frame: &Frame, scale: &'a Scale) -> Self {
        Self {
            scale,
            fences: fences(frame),
        }
    }

    pub fn all(frames: &[Frame], scales: &'a [Scale]) -> Vec<Self> {
        frames
            .iter()
            .zip(scales)
            .map(|(frame, scale)| Self::new(frame, scale))
            .collect()
    }

    #[inline(always)]
    pub fn is_outlier(&self, value: f64, component: usize) -> bool {
        let [low, high] = self.fences[component];
        value < low || value > high
    }

    /// NaN where the walk has nothing to aim at.
    #[inline(always)]
    pub fn target(&self, value: f64, component: usize) -> f32 {
        let coded = if self.scale.is_logarithmic {
            value.abs().log2()
        } else {
            value
        };
        let scaled = self.scale.scaled(coded, component);
        let is_in_reach = scaled.abs() <= SCALED_LIMIT && !self.is_outlier(value, component);
        if is_in_reach { scaled } else { f32::NAN }
    }
}

/// The targets of the `layout`'s ranks. `steps` have a tuple for each of the ascending `nodes`.
pub fn targets(steps: &[Array], aims: &[Aim], nodes: &[u32], layout: &Layout) -> Histories {
    let components = steps[0].components();
    let mut targets = Histories::zeros(layout.nodes.len(), components, steps.len());
    let mut ascending: Vec<_> = layout.nodes.iter().copied().zip(0..).collect();
    ascending.sort_unstable();
    let mut places = nodes.iter().enumerate();
    let with_place = |(node, rank)| Some((places.find(|(_, other)| **other == node)?.0, rank));
    let placed: Vec<_> = ascending.into_iter().filter_map(with_place).collect();
    for tile in placed.chunks(TILE) {
        for (t, (step, aim)) in steps.iter().zip(aims).enumerate() {
            for &(place, rank) in tile {
                for component in 0..components {
                    let value = step.value(place * components + component);
                    targets.history_mut(rank, component)[t] = aim.target(value, component);
                }
            }
        }
    }
    targets
}
