//! What the context network sees, and what it weighs.
//!
//! The order of the fields is frozen, and so is every constant: stored networks were trained on
//! them. See "For each component" in `spec/field.md`.

use bytemuck::{Pod, Zeroable};

use crate::numeric::Lanes;
use crate::numeric::elementary::rough_log2;

pub const CONTEXT_INPUTS: usize = 24;
pub const CANDIDATES: usize = 11;
/// A weight for each candidate, then log₂ of the factor on the scale.
pub const CONTEXT_OUTPUTS: usize = CANDIDATES + 1;

/// Sizes well under this look alike.
const LEVEL_FLOOR: f32 = 0.03;
const LEVEL_PER_OCTAVE: f32 = 0.35;

/// The logarithm of a size, in the range that a network likes.
#[inline(always)]
pub fn level(size: Lanes) -> Lanes {
    (size + LEVEL_FLOOR).map(rough_log2) * LEVEL_PER_OCTAVE
}

/// Signed corrections to the plain forecast, for each of which the network gives a weight.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Candidates {
    /// The regression's prediction.
    pub fit: Lanes,
    /// What a rougher and a smoother filter would add to `carried`.
    pub rougher: Lanes,
    pub smoother: Lanes,
    /// The main filter's prediction of the residual.
    pub carried: Lanes,
    /// What the surprises of the two components before this one suggest.
    pub across_components: Lanes,
    /// The innovation of the zigzag in the stencil's prediction.
    pub ripple: Lanes,
    /// The innovation of the stencil's prediction, under the main filter and the smoother one.
    pub wobble: Lanes,
    pub smooth_wobble: Lanes,
    /// The innovations of the first three regressors.
    pub first_regressor: Lanes,
    pub second_regressor: Lanes,
    pub third_regressor: Lanes,
}

impl Candidates {
    /// In the order of the network's outputs.
    #[inline(always)]
    pub fn in_order(&self) -> &[Lanes; CANDIDATES] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn hold_within(&mut self, limit: Lanes) {
        let candidates: &mut [Lanes; CANDIDATES] = bytemuck::cast_mut(self);
        for candidate in candidates {
            *candidate = candidate.within(limit);
        }
    }
}

/// The first fourteen features: sizes that compare with the forecast's scale.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sizes {
    /// The neighbours' surprise at this step: in this component, and over all components.
    pub neighbours_now: Lanes,
    pub neighbours_overall: Lanes,
    /// The same at the steps on either side at this level, at the adjacent steps, and at the two
    /// nearest taps.
    pub neighbours_at_peers: Lanes,
    pub neighbours_adjacent: Lanes,
    pub neighbours_at_taps: Lanes,
    /// The node's own surprise at those taps: in this component, and over all components.
    pub own_at_taps: Lanes,
    pub own_overall: Lanes,
    /// How much the regressors' innovations disagree.
    pub spread: Lanes,
    /// The deviation of the regression's prediction.
    pub doubt: Lanes,
    /// The magnitudes of the candidates with these names.
    pub fit: Lanes,
    pub rougher: Lanes,
    pub smoother: Lanes,
    pub smooth_wobble: Lanes,
    /// The sum of the magnitudes of the first two regressors' candidates.
    pub leading_regressors: Lanes,
}

impl Sizes {
    /// Turns each size into its [`level`], less `base`.
    #[inline(always)]
    pub fn take_levels_above(&mut self, base: Lanes) {
        let sizes: &mut [Lanes] = bytemuck::cast_slice_mut(std::slice::from_mut(self));
        for size in sizes {
            *size = level(*size) - base;
        }
    }
}

/// The three features that hold for a whole node.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct NodeFeatures {
    /// How strongly its errors carry into later nodes.
    pub influence: Lanes,
    /// Its stencil's estimate of its own error.
    pub variance: Lanes,
    /// How much of its stencil rests on anchors.
    pub anchorage: Lanes,
}

/// The network's inputs.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Features {
    pub sizes: Sizes,
    /// The level of the forecast's scale.
    pub scale: Lanes,
    /// The level of the node's surprises over its neighbours': in all components, and in this one.
    pub ratio: Lanes,
    pub component_ratio: Lanes,
    /// The level of the surprises of this step's earlier components, in deviations.
    pub earlier_components: Lanes,
    /// How much the regression has helped so far.
    pub benefit: Lanes,
    pub node: NodeFeatures,
    /// How far the taps are, and how far the window has got.
    pub gap: Lanes,
    pub progress: Lanes,
}

impl Features {
    /// In the order of the network's inputs.
    #[inline(always)]
    pub fn in_order(&self) -> &[Lanes; CONTEXT_INPUTS] {
        bytemuck::cast_ref(self)
    }
}

const _: () = assert!(size_of::<Features>() == size_of::<[Lanes; CONTEXT_INPUTS]>());
const _: () = assert!(size_of::<Candidates>() == size_of::<[Lanes; CANDIDATES]>());
