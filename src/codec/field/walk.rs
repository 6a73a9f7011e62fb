//! The one pass over a window's nodes and steps, which encoder and decoder share.
//!
//! The constants are frozen. See "The walk" in `spec/field.md`, whose sections the comments name.

use super::frame::Scale;
use super::heritage::Heritage;
use super::histories::Histories;
use super::latents::{Bins, LatentModels};
use super::lulls::LullModels;
use super::neighbourhood::Neighbourhood;
use super::order::Batch;
use super::predictor::Predictor;
use super::sampler::Sampler;
use super::schedule::{self, Visit};
use super::stencils::Stencil;
use super::zigzag::smooth;
use super::{Layout, Tuning};
use crate::codec::range_coder::Coder;
use crate::net::Network;
use crate::numeric::{Lanes, vectorised};

/// Half the narrowest bin, as a share of the bound ("At the start of a visit").
const LEAST_HALF_WIDTH: f32 = 0.2;
/// A reference's blur is this share of the deviation, which counts up to this share of half a bin
/// ("For each component").
const BLUR_SHARE: f32 = 0.5;
const BLUR_LIMIT: f32 = 0.6;

pub struct Walk<'a> {
    pub layout: &'a Layout,
    pub tuning: &'a Tuning,
    pub context: Option<&'a Network>,
    /// One per step.
    pub scales: &'a [Scale],
    /// What a guide predicted, by rank. The values are then what it left over, and so may span twice
    /// the range.
    pub baseline: Option<&'a Histories>,
}

impl Walk<'_> {
    /// `values` is by rank. The encoder passes the targets in it, and both sides get back what the
    /// decoder will see.
    pub fn run<C: Coder>(
        &self,
        coder: &mut C,
        values: &mut Histories,
        sampler: Option<&mut Sampler>,
    ) {
        let units: Vec<_> = self.scales.iter().map(|scale| scale.unit).collect();
        let visits = schedule::plan(&units, self.tuning);
        let mut walker = Walker::new(self, values.components, values.steps, sampler);
        let batches = &self.layout.order.batches;
        vectorised(
            #[inline(always)]
            || {
                for (batch, stencil) in batches.iter().zip(&self.layout.stencils) {
                    walker.start_batch(batch, stencil);
                    if C::ENCODES {
                        values.load(&batch.lanes(), &mut walker.value);
                    }
                    walker.code_batch(coder, batch, stencil, &visits);
                    walker.finish_batch(batch, values);
                    if coder.exhausted() {
                        return;
                    }
                }
            },
        );
    }

    /// The least and greatest forecast, as `[component][step]`.
    fn limits(&self, components: usize) -> Vec<[f32; 2]> {
        let mut limits = Vec::with_capacity(components * self.scales.len());
        for component in 0..components {
            for scale in self.scales {
                let [low, high] = scale.limits(component);
                if self.baseline.is_some() {
                    limits.push([low - high, high - low]);
                } else {
                    limits.push([low, high]);
                }
            }
        }
        limits
    }
}

/// A walk under way.
struct Walker<'a> {
    components: usize,
    steps: usize,
    /// The number of coded nodes.
    coded: usize,
    node_gain: f32,
    limits: Vec<[f32; 2]>,
    /// Of the finished nodes, by rank. One more, all zero, stands for every anchor.
    references: Histories,
    surprises: Histories,
    /// The baseline likewise, if it gives hints.
    hints: Option<Histories>,
    heritage: Heritage,
    near: Neighbourhood,
    predictor: Predictor<'a>,
    models: LatentModels,
    lull_models: LullModels,
    sampler: Option<&'a mut Sampler>,
    /// The batch's signals, as `[component][step]`: what the decoder will see, what later nodes are
    /// predicted from, and how unsure that is. An encoder's `value` starts as the targets.
    value: Vec<Lanes>,
    reference: Vec<Lanes>,
    blur: Vec<Lanes>,
    /// Scratch space for one history.
    ripple: Vec<Lanes>,
}

impl<'a> Walker<'a> {
    fn new(
        walk: &Walk<'a>,
        components: usize,
        steps: usize,
        sampler: Option<&'a mut Sampler>,
    ) -> Self {
        let coded = walk.layout.order.nodes.len();
        let signal = vec![Lanes::ZERO; components * steps];
        let baseline = walk.baseline.filter(|_| walk.tuning.is_hinted);
        Self {
            components,
            steps,
            coded,
            node_gain: walk.tuning.node_gain,
            limits: walk.limits(components),
            references: Histories::zeros(coded + 1, components, steps),
            surprises: Histories::zeros(coded + 1, components, steps),
            hints: baseline.map(Histories::with_zero_node),
            heritage: Heritage::new(walk.tuning, coded),
            near: Neighbourhood::new(walk.tuning, components, steps),
            predictor: Predictor::new(walk.tuning, walk.context, components, steps),
            models: LatentModels::default(),
            lull_models: LullModels::default(),
            sampler,
            value: signal.clone(),
            reference: signal.clone(),
            blur: signal,
            ripple: vec![Lanes::ZERO; steps],
        }
    }

    #[inline(always)]
    fn start_batch(&mut self, batch: &Batch, stencil: &Stencil) {
        self.near.gather(
            batch,
            stencil,
            &self.references,
            &self.surprises,
            self.coded,
        );
        if let Some(hints) = &self.hints {
            self.near.gather_hint(batch, stencil, hints, self.coded);
        }
        self.predictor
            .start_batch(&self.near, stencil, batch.ranks.len());
        let weights = &mut self.predictor.regression.weights;
        self.heritage.hand_down(batch, &self.near.shares, weights);
    }

    #[inline(always)]
    fn code_batch<C: Coder>(
        &mut self,
        coder: &mut C,
        batch: &Batch,
        stencil: &Stencil,
        visits: &[Visit],
    ) {
        let count = batch.ranks.len();
        let node_importance = Lanes::ONE.plus_product(stencil.influence, self.node_gain);
        let calm = calm(&self.near);
        for visit in visits {
            let bins = choose_bins(node_importance * visit.importance, calm);
            self.predictor.start_step(&self.near, visit);
            for component in 0..self.components {
                self.code_value(coder, count, visit, component, bins);
            }
        }
    }

    /// Codes one component at one step, for the `count` nodes of the batch.
    #[inline(always)]
    fn code_value<C: Coder>(
        &mut self,
        coder: &mut C,
        count: usize,
        visit: &Visit,
        component: usize,
        bins: Bins,
    ) {
        let at = component * self.steps + visit.step;
        let is_drawn = match &mut self.sampler {
            Some(sampler) => sampler.draws(),
            None => false,
        };
        self.predictor
            .predict(&self.near, visit, component, is_drawn);
        let forecast = &mut self.predictor.forecast;
        let [low, high] = self.limits[at];
        forecast.mean = forecast.mean.at_least(low).at_most(high);
        if is_drawn
            && !forecast.is_lull
            && let Some(sampler) = &mut self.sampler
        {
            sampler.record(forecast, self.value[at], bins.half_width, count);
        }

        let wanted = if C::ENCODES {
            bins.quantise(self.value[at] - forecast.mean)
        } else {
            Lanes::ZERO
        };
        let classes = bins.classes(forecast.deviation);
        let latents = if forecast.is_lull {
            self.lull_models.code(coder, &classes, count, wanted)
        } else {
            self.models.code(coder, &classes[..count], wanted)
        };
        let error = bins.restore(latents, forecast.deviation);
        self.value[at] = forecast.mean + error.middle;
        self.reference[at] = forecast.mean + error.likely;
        self.blur[at] = forecast.deviation.at_most(bins.half_width * BLUR_LIMIT) * BLUR_SHARE;
        self.predictor
            .learn(&self.near, visit, component, error.likely, bins.half_width);
    }

    /// Smooths the batch's references before others are predicted from them, and stores its histories.
    #[inline(always)]
    fn finish_batch(&mut self, batch: &Batch, values: &mut Histories) {
        let references = self.reference.chunks_exact_mut(self.steps);
        let blurs = self.blur.chunks_exact(self.steps);
        for (reference, blur) in references.zip(blurs) {
            smooth(reference, blur, &mut self.ripple);
        }
        let first = batch.ranks.start;
        let count = batch.ranks.len();
        self.heritage
            .keep(batch, &self.predictor.regression.weights);
        values.store(first, count, &self.value);
        self.references.store(first, count, &self.reference);
        self.surprises
            .store(first, count, &self.predictor.surprises);
    }
}

/// Near 1 where the neighbours met few surprises, and near 0 where they met many.
#[inline(always)]
fn calm(near: &Neighbourhood) -> Lanes {
    let mut sum = Lanes::ZERO;
    for &surprise in &near.surprise {
        sum += surprise;
    }
    let activity = sum / near.surprise.len() as f32;
    Lanes::ONE / Lanes::ONE.plus_product(activity, activity)
}

/// Precision pays where many are predicted from a value and little else disturbs them.
#[inline(always)]
fn choose_bins(importance: Lanes, calm: Lanes) -> Bins {
    let precision = Lanes::ONE.plus_product(importance - 1.0, calm);
    let half_width = Lanes::ONE / precision.sqrt();
    Bins::new(half_width.at_least(LEAST_HALF_WIDTH))
}
