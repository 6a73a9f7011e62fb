//! The one pass over a window's nodes and steps, which encoder and decoder share.

use super::frame::{SCALED_LIMIT, Scale};
use super::latents::{Bins, LatentModels};
use super::neighbourhood::{Histories, Neighbourhood};
use super::predictor::{CANDIDATES, CONTEXT_INPUTS, Forecast, Predictor, zigzag};
use super::{Layout, Tuning, schedule};
use crate::codec::range_coder::Coder;
use crate::net::Network;
use crate::numeric::{Lanes, vectorised};

/// A row of training data: the features, the candidates, a zero, the value, and its floor.
pub const SAMPLE_WIDTH: usize = CONTEXT_INPUTS + CANDIDATES + 3;

/// Collects what the context network saw, and what it should have said, for a share of the values.
pub struct Sampler {
    pub rows: Vec<f32>,
    /// In 2³².
    chance: u32,
    random: u32,
}

impl Sampler {
    pub fn new(share: f64, seed: u32) -> Self {
        Self {
            rows: Vec::new(),
            chance: (share * f64::from(u32::MAX)) as u32,
            random: seed,
        }
    }

    #[inline(always)]
    fn draws(&mut self) -> bool {
        self.random = self
            .random
            .wrapping_mul(1_664_525)
            .wrapping_add(1_013_904_223);
        self.random <= self.chance
    }

    fn record(&mut self, forecast: &Forecast, target: Lanes, half_width: Lanes, count: usize) {
        for lane in (0..count).filter(|&lane| !target[lane].is_nan()) {
            let scale = forecast.scale[lane];
            self.rows
                .extend(forecast.features.iter().map(|feature| feature[lane]));
            self.rows.extend(
                forecast
                    .candidates
                    .iter()
                    .map(|candidate| candidate[lane] / scale),
            );
            // Errors far inside the zero bin cost nothing, and should not draw the network.
            self.rows.extend([
                0.0,
                ((target[lane] - forecast.plain[lane]) / scale).clamp(-1e3, 1e3),
                (0.1 * half_width[lane] / scale).powi(2),
            ]);
        }
    }
}

pub struct Walk<'a> {
    pub layout: &'a Layout,
    pub tuning: &'a Tuning,
    pub context: Option<&'a Network>,
    /// One per step.
    pub scales: &'a [Scale],
    /// Whether values are what a coordinate network left over, and so may span twice the range.
    pub is_remainder: bool,
}

impl Walk<'_> {
    /// `values` is by rank. The encoder passes the targets in it, and both sides get back what the
    /// decoder will see.
    pub fn run<C: Coder>(
        &self,
        coder: &mut C,
        values: &mut Histories,
        mut sampler: Option<&mut Sampler>,
    ) {
        let (components, steps, coded) = (
            values.components,
            values.steps,
            self.layout.order.nodes.len(),
        );
        let visits = schedule::plan(
            &self
                .scales
                .iter()
                .map(|scale| scale.unit)
                .collect::<Vec<_>>(),
            self.tuning,
        );
        let limits = |(component, scale): (usize, &Scale)| match scale.limits(component) {
            [low, high] if self.is_remainder => [low - high, high - low],
            limits => limits,
        };
        let limits: Vec<_> = (0..components)
            .flat_map(|component| self.scales.iter().map(move |scale| (component, scale)))
            .map(limits)
            .collect();
        let (mut references, mut surprises) = (
            Histories::zeros(coded + 1, components, steps),
            Histories::zeros(coded + 1, components, steps),
        );
        let mut near = Neighbourhood::new(self.tuning, components, steps);
        let mut predictor = Predictor::new(self.tuning, self.context, components, steps);
        let mut models = LatentModels::default();
        let [mut signal, mut reference, mut doubt] =
            [(); 3].map(|()| vec![Lanes::ZERO; components * steps]);
        let mut ripple = vec![Lanes::ZERO; steps];
        vectorised(
            #[inline(always)]
            || {
                for (batch, stencil) in self.layout.order.batches.iter().zip(&self.layout.stencils)
                {
                    let (first, count) = (batch.ranks.start, batch.ranks.len());
                    near.gather(batch, stencil, &references, &surprises, coded);
                    predictor.start_batch(&near, stencil);
                    if C::ENCODES {
                        values.load(
                            &std::array::from_fn(|lane| first + lane.min(count - 1)),
                            &mut signal,
                        );
                    }
                    let (importance, calm) = (
                        Lanes::ONE.plus_product(stencil.influence, self.tuning.node_gain),
                        calm(&near),
                    );
                    for visit in &visits {
                        // Precision pays where many are predicted from this value and little else disturbs them.
                        let half_width = Lanes::ONE
                            / Lanes::ONE
                                .plus_product(importance * visit.importance - 1.0, calm)
                                .sqrt();
                        let bins = Bins::new(half_width.at_least(0.2));
                        predictor.start_step(&near, visit);
                        for component in 0..components {
                            let at = component * steps + visit.step;
                            let drawn = sampler.as_deref_mut().and_then(
                                #[inline(always)]
                                |sampler| sampler.draws().then_some(sampler),
                            );
                            predictor.predict(&near, visit, component, drawn.is_some());
                            let forecast = &mut predictor.forecast;
                            forecast.mean =
                                forecast.mean.at_least(limits[at][0]).at_most(limits[at][1]);
                            if let Some(sampler) = drawn {
                                sampler.record(forecast, signal[at], bins.half_width, count);
                            }
                            let latents = if C::ENCODES {
                                bins.quantise(signal[at] - forecast.mean)
                            } else {
                                Lanes::ZERO
                            };
                            let (middle, likely) = bins.restore(
                                models.code(coder, count, bins, forecast.deviation, latents),
                                forecast.deviation,
                            );
                            (signal[at], reference[at]) =
                                (forecast.mean + middle, forecast.mean + likely);
                            doubt[at] = forecast.deviation.at_most(bins.half_width * 0.6) * 0.5;
                            predictor.learn(&near, visit, component, likely, bins.half_width);
                        }
                    }
                    for (reference, doubt) in reference
                        .chunks_exact_mut(steps)
                        .zip(doubt.chunks_exact(steps))
                    {
                        smooth(reference, doubt, &mut ripple);
                    }
                    values.store(first, count, &signal);
                    references.store(first, count, &reference);
                    surprises.store(first, count, &predictor.surprises);
                    if coder.exhausted() {
                        return;
                    }
                }
            },
        );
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

/// Takes out zigzags small enough to be quantisation noise, before others are predicted from them.
#[inline(always)]
fn smooth(history: &mut [Lanes], doubt: &[Lanes], ripple: &mut [Lanes]) {
    zigzag(history, ripple);
    for ((value, &doubt), &ripple) in history.iter_mut().zip(doubt).zip(&*ripple) {
        let variance = doubt * doubt;
        *value = (*value - ripple * variance / variance.plus_product(ripple, ripple))
            .within(SCALED_LIMIT);
    }
}
