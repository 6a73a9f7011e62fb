//! Predicts one value for each node of a batch, and says how far off it expects to be.
//!
//! A node's *residual* is its value less the stencil's prediction. A *surprise* is its value less
//! the final prediction. The context network sees only logarithms of sizes, and weighs signed
//! candidates, so it works alike at every scale and for either sign.
//!
//! Every constant here is frozen, and so is the order of the arithmetic: a change to either makes
//! archives unreadable. See "The walk" in `spec/field.md`, whose sections the comments name.

use std::ops::Range;

use super::Tuning;
use super::features::{CANDIDATES, Candidates, Features, NodeFeatures, Sizes, level};

use super::neighbourhood::Neighbourhood;
use super::regression::Regression;
use super::schedule::Visit;
use super::stencils::Stencil;
use super::zigzag::zigzag;
use crate::net::{Evaluator, Network};
use crate::numeric::elementary::exp2;
use crate::numeric::{LANES, Lanes};

// Frozen: "At the start of a node".

/// What both sides of a [`Ratio`] start at.
const RATIO_PRIOR: f32 = 0.5;
/// The evidence that a [`Slope`] starts with, all of it for zero.
const SLOPE_PRIOR: f32 = 4.0;

// Frozen: the plain forecast, in "For each component".

/// The regressors whose innovations measure how rough the field is here.
const SPREAD_REGRESSORS: usize = 8;
const SPREAD_GAIN: f32 = 0.4;
/// Added to both sides of a [`Ratio`].
const RATIO_FLOOR: f32 = 0.01;
/// The expected surprise is this much of the neighbours' in this component and step, and this much
/// each of theirs over all components and at the peer steps.
const EXPECTED_FROM_HERE: f32 = 0.4;
const EXPECTED_FROM_AROUND: f32 = 0.3;
const SMALLEST_SCALE: f32 = 0.05;
const SCALE_FROM_SPREAD: f32 = 0.05;
/// Holds the spread and the scale, so that their squares stay finite.
const LARGEST_SIZE: f32 = 1e7;
/// The share of the regression's prediction that is believed without a network.
const FIT_SHARE: f32 = 0.75;

// Frozen: the candidates, inputs and outputs of the network, in "For each component".

const RIPPLE_LIMIT: f32 = 0.5;
const SMOOTH_WOBBLE_LIMIT: f32 = 1.0;
/// In scales.
const CANDIDATE_LIMIT: f32 = 8.0;
/// These bring features into the range that a network likes.
const BENEFIT_GAIN: f32 = 0.2;
const BENEFIT_LIMIT: f32 = 2.0;
const INFLUENCE_GAIN: f32 = 0.7;
const VARIANCE_GAIN: f32 = 30.0;
const ANCHORAGE_GAIN: f32 = 2.0;
const ANCHORAGE_LIMIT: f32 = 4.0;
/// How far the network may move the deviation from the scale.
const MOST_OCTAVES: f32 = 8.0;

// Frozen: what is learnt from a latent, in "For each component".

/// Even a latent of zero counts as this share of the deviation, or of half a bin if that is less.
const LEAST_SURPRISE: f32 = 0.15;
/// A step's weight as evidence is one over this plus its scale.
const WEIGHT_FLOOR: f32 = 0.3;
/// How much of its past a [`Ratio`] keeps at each update: the node's, and a component's.
const NODE_MEMORY: f32 = 0.97;
const COMPONENT_MEMORY: f32 = 0.9;
/// The variance that quantising adds, in squares of half a bin.
const QUANTISATION_NOISE: f32 = 0.7;
/// A step's weight in a [`Slope`] is this over its noise.
const SLOPE_TRUST: f32 = 0.5;
/// Added to the deviation where a surprise is measured in deviations.
const DEVIATION_FLOOR: f32 = 0.1;

#[derive(Default)]
pub struct Forecast {
    pub features: Features,
    pub candidates: Candidates,
    /// The prediction and its expected error without the network.
    pub plain: Lanes,
    pub scale: Lanes,
    /// The same with it.
    pub mean: Lanes,
    pub deviation: Lanes,
    /// Whether so little is expected of the whole batch that the network is not asked.
    pub is_lull: bool,
    /// The main filter's prediction of the residual.
    carried: Lanes,
    /// The surprise that the neighbours had around here.
    expected: Lanes,
}

impl Forecast {
    /// Takes in the network's `outputs`.
    #[inline(always)]
    fn refine(&mut self, outputs: &[Lanes]) {
        for (&candidate, &weight) in self.candidates.in_order().iter().zip(outputs) {
            self.mean = self.mean.plus_product(candidate, weight);
        }
        let octaves = outputs[CANDIDATES].within(MOST_OCTAVES);
        self.deviation = self.scale * octaves.map(exp2);
    }
}

/// What the plain forecast works out that the features need too.
struct Workings {
    spread: Lanes,
    /// The neighbours' surprise at the peer steps.
    peers: Lanes,
    ratio: Lanes,
}

/// A fading ratio of the node's surprises to its neighbours'.
#[derive(Clone, Copy)]
struct Ratio {
    own: Lanes,
    neighbours: Lanes,
}

impl Ratio {
    const EVEN: Self = Self {
        own: Lanes([RATIO_PRIOR; LANES]),
        neighbours: Lanes([RATIO_PRIOR; LANES]),
    };

    #[inline(always)]
    fn value(&self) -> Lanes {
        (self.own + RATIO_FLOOR) / (self.neighbours + RATIO_FLOOR)
    }

    #[inline(always)]
    fn update(&mut self, memory: f32, own: Lanes, neighbours: Lanes) {
        self.own = own.plus_product(self.own, memory);
        self.neighbours = neighbours.plus_product(self.neighbours, memory);
    }
}

/// A weighted regression on one input, through the origin.
#[derive(Clone, Copy)]
struct Slope {
    products: Lanes,
    squares: Lanes,
}

impl Slope {
    const FLAT: Self = Self {
        products: Lanes::ZERO,
        squares: Lanes([SLOPE_PRIOR; LANES]),
    };

    #[inline(always)]
    fn value(&self) -> Lanes {
        self.products / self.squares
    }

    #[inline(always)]
    fn update(&mut self, input: Lanes, target: Lanes, weight: Lanes) {
        let weighted = input * weight;
        self.products = self.products.plus_product(target, weighted);
        self.squares = self.squares.plus_product(input, weighted);
    }
}

/// What a node has learnt about one of its components.
#[derive(Clone, Copy)]
struct Component {
    ratio: Ratio,
    /// Of its surprise on those of the two components before it.
    slopes: [Slope; 2],
}

impl Component {
    const FRESH: Self = Self {
        ratio: Ratio::EVEN,
        slopes: [Slope::FLAT; 2],
    };
}

/// What the components of one step share.
#[derive(Default)]
struct Step {
    /// Over all components: the neighbours' surprise, and the node's at its two nearest taps.
    neighbours_overall: Lanes,
    own_overall: Lanes,
    /// The signed surprises of the last two components, latest first, and their sizes in deviations.
    recent: [Lanes; 2],
    recent_sizes: [Lanes; 2],
}

impl Step {
    /// How many deviations off the components before `component` were.
    #[inline(always)]
    fn earlier_size(&self, component: usize) -> Lanes {
        match component {
            0 => Lanes::ONE,
            1 => self.recent_sizes[0],
            _ => mean_at(&self.recent_sizes, [0, 1]),
        }
    }
}

pub struct Predictor<'a> {
    network: Option<Evaluator<'a>>,
    pub regression: Regression,
    steps: usize,
    lull: f32,
    /// 1 in the lanes that have a node, and 0 in the rest.
    is_used: Lanes,
    /// Signals, as `[component][step]`.
    pub residuals: Vec<Lanes>,
    pub surprises: Vec<Lanes>,
    /// The part of the stencil's prediction that is too rough in time to be real.
    ripple: Vec<Lanes>,
    /// One per regressor.
    innovations: Vec<Lanes>,
    ratio: Ratio,
    components: Vec<Component>,
    /// How much the regression has helped so far.
    benefit: Lanes,
    node: NodeFeatures,
    step: Step,
    pub forecast: Forecast,
}

#[inline(always)]
fn mean_at(history: &[Lanes], [a, b]: [usize; 2]) -> Lanes {
    (history[a] + history[b]) * 0.5
}

impl<'a> Predictor<'a> {
    pub fn new(
        tuning: &Tuning,
        network: Option<&'a Network>,
        components: usize,
        steps: usize,
    ) -> Self {
        let signal = vec![Lanes::ZERO; components * steps];
        Self {
            network: network.map(Evaluator::new),
            regression: Regression::new(tuning),
            steps,
            lull: tuning.lull,
            is_used: Lanes::ZERO,
            residuals: signal.clone(),
            surprises: signal.clone(),
            ripple: signal,
            innovations: vec![Lanes::ZERO; tuning.regressors()],
            ratio: Ratio::EVEN,
            components: vec![Component::FRESH; components],
            benefit: Lanes::ZERO,
            node: NodeFeatures::default(),
            step: Step::default(),
            forecast: Forecast::default(),
        }
    }

    /// Where a component's history lies in a signal.
    #[inline(always)]
    fn span(&self, component: usize) -> Range<usize> {
        component * self.steps..(component + 1) * self.steps
    }

    #[inline(always)]
    pub fn start_batch(&mut self, near: &Neighbourhood, stencil: &Stencil, nodes: usize) {
        self.is_used = Lanes::from_fn(|lane| f32::from(lane < nodes));
        self.regression.reset();
        self.residuals.fill(Lanes::ZERO);
        self.surprises.fill(Lanes::ZERO);
        self.components.fill(Component::FRESH);
        self.ratio = Ratio::EVEN;
        self.benefit = Lanes::ZERO;
        let predictions = near.prediction.chunks_exact(self.steps);
        let ripples = self.ripple.chunks_exact_mut(self.steps);
        for (prediction, ripple) in predictions.zip(ripples) {
            zigzag(prediction, ripple);
        }
        self.node = NodeFeatures {
            influence: level(stencil.influence) * INFLUENCE_GAIN,
            variance: level(stencil.variance * VARIANCE_GAIN),
            anchorage: (near.anchorage * ANCHORAGE_GAIN).at_most(ANCHORAGE_LIMIT),
        };
    }

    #[inline(always)]
    pub fn start_step(&mut self, near: &Neighbourhood, visit: &Visit) {
        let [nearest, second] = visit.nearest_taps();
        let mut neighbours = Lanes::ZERO;
        let mut own = Lanes::ZERO;
        let theirs = near.surprise.chunks_exact(self.steps);
        let ours = self.surprises.chunks_exact(self.steps);
        for (theirs, ours) in theirs.zip(ours) {
            neighbours += theirs[visit.step];
            own += ours[nearest] + ours[second];
        }
        let share = 1.0 / self.components.len() as f32;
        self.step = Step {
            neighbours_overall: neighbours * share,
            own_overall: own * (share * 0.5),
            recent: [Lanes::ZERO; 2],
            recent_sizes: [Lanes::ZERO; 2],
        };
    }

    /// Fills in [`Self::forecast`]. `wants_features` asks for them even without a network.
    #[inline(always)]
    pub fn predict(
        &mut self,
        near: &Neighbourhood,
        visit: &Visit,
        component: usize,
        wants_features: bool,
    ) {
        let workings = self.predict_plainly(near, visit, component);
        self.forecast.is_lull = (self.forecast.scale * self.is_used).are_all_under(self.lull);
        if self.forecast.is_lull || (self.network.is_none() && !wants_features) {
            return;
        }
        self.find_candidates(near, visit, component);
        self.find_features(near, visit, component, &workings);
        if let Some(network) = &mut self.network {
            let outputs = network.run(self.forecast.features.in_order());
            self.forecast.refine(outputs);
        }
    }

    /// Fills in the regressors' innovations, and returns their spread.
    #[inline(always)]
    fn find_innovations(&mut self, near: &Neighbourhood, visit: &Visit, component: usize) -> Lanes {
        let span = self.span(component);
        let regressors = near.regressors.chunks_exact(near.prediction.len());
        let mut squares = Lanes::ZERO;
        for (index, (innovation, signal)) in self.innovations.iter_mut().zip(regressors).enumerate()
        {
            *innovation = visit.innovation(&signal[span.clone()]);
            if index < SPREAD_REGRESSORS {
                squares = squares.plus_product(*innovation, *innovation);
            }
        }
        (squares.sqrt() * SPREAD_GAIN).at_most(LARGEST_SIZE)
    }

    /// Makes the forecast that needs no network.
    #[inline(always)]
    fn predict_plainly(
        &mut self,
        near: &Neighbourhood,
        visit: &Visit,
        component: usize,
    ) -> Workings {
        let spread = self.find_innovations(near, visit, component);
        self.regression.predict(&self.innovations);

        let predicted = &near.prediction[self.span(component)];
        let theirs = &near.surprise[self.span(component)];
        let residuals = &self.residuals[self.span(component)];
        let peers = mean_at(theirs, visit.peers);
        let ratio = self.ratio.value();
        let here = theirs[visit.step] * EXPECTED_FROM_HERE;
        let around = self.step.neighbours_overall + peers;

        let forecast = &mut self.forecast;
        forecast.expected = here.plus_product(around, EXPECTED_FROM_AROUND);
        forecast.scale = Lanes::from(SMALLEST_SCALE)
            .plus_product(spread, SCALE_FROM_SPREAD)
            .plus_product(forecast.expected, ratio)
            .at_most(LARGEST_SIZE);
        forecast.carried = visit.apply(&visit.main, residuals);
        let unfitted = predicted[visit.step] + forecast.carried;
        forecast.plain = unfitted.plus_product(self.regression.prediction, FIT_SHARE);
        forecast.mean = forecast.plain;
        forecast.deviation = forecast.scale;
        Workings {
            spread,
            peers,
            ratio,
        }
    }

    #[inline(always)]
    fn find_candidates(&mut self, near: &Neighbourhood, visit: &Visit, component: usize) {
        let predicted = &near.prediction[self.span(component)];
        let residuals = &self.residuals[self.span(component)];
        let ripple = &self.ripple[self.span(component)];
        let slopes = &self.components[component].slopes;
        let from_latest = self.step.recent[0] * slopes[0].value();
        let wobble = visit.innovation(predicted);
        let smooth_wobble = wobble - visit.apply(&visit.smoother, predicted);

        let forecast = &mut self.forecast;
        forecast.candidates = Candidates {
            fit: self.regression.prediction,
            rougher: visit.apply(&visit.rougher, residuals),
            smoother: visit.apply(&visit.smoother, residuals),
            carried: forecast.carried,
            across_components: from_latest.plus_product(self.step.recent[1], slopes[1].value()),
            ripple: visit.innovation(ripple).within(RIPPLE_LIMIT),
            wobble: wobble.within(forecast.scale),
            smooth_wobble: smooth_wobble.within(SMOOTH_WOBBLE_LIMIT),
            first_regressor: self.innovations[0],
            second_regressor: self.innovations[1],
            third_regressor: self.innovations[2],
        };
        let limit = forecast.scale * CANDIDATE_LIMIT;
        forecast.candidates.hold_within(limit);
    }

    #[inline(always)]
    fn find_features(
        &mut self,
        near: &Neighbourhood,
        visit: &Visit,
        component: usize,
        workings: &Workings,
    ) {
        let theirs = &near.surprise[self.span(component)];
        let ours = &self.surprises[self.span(component)];
        let candidates = &self.forecast.candidates;
        let features = &mut self.forecast.features;
        features.scale = level(self.forecast.scale);
        features.sizes = Sizes {
            neighbours_now: theirs[visit.step],
            neighbours_overall: self.step.neighbours_overall,
            neighbours_at_peers: workings.peers,
            neighbours_adjacent: mean_at(theirs, visit.adjacent),
            neighbours_at_taps: mean_at(theirs, visit.nearest_taps()),
            own_at_taps: mean_at(ours, visit.nearest_taps()),
            own_overall: self.step.own_overall,
            spread: workings.spread,
            doubt: self.regression.doubt.sqrt(),
            fit: candidates.fit.abs(),
            rougher: candidates.rougher.abs(),
            smoother: candidates.smoother.abs(),
            smooth_wobble: candidates.smooth_wobble.abs(),
            leading_regressors: candidates.first_regressor.abs()
                + candidates.second_regressor.abs(),
        };
        features.sizes.take_levels_above(features.scale);
        features.ratio = level(workings.ratio);
        features.component_ratio = level(self.components[component].ratio.value());
        features.earlier_components = level(self.step.earlier_size(component));
        features.benefit = (self.benefit * BENEFIT_GAIN).within(BENEFIT_LIMIT);
        features.node = self.node;
        features.gap = visit.gap.into();
        features.progress = visit.progress.into();
    }

    /// Takes in the outcome: the value most likely lies `surprise` from the forecast's mean, and
    /// within `half_width` of that.
    #[inline(always)]
    pub fn learn(
        &mut self,
        near: &Neighbourhood,
        visit: &Visit,
        component: usize,
        surprise: Lanes,
        half_width: Lanes,
    ) {
        let at = component * self.steps + visit.step;
        let forecast = &self.forecast;
        let residual = forecast.mean + surprise - near.prediction[at];
        let least_size = forecast.deviation.at_most(half_width) * LEAST_SURPRISE;
        let size = surprise.abs().at_least(least_size);
        self.residuals[at] = residual;
        self.surprises[at] = size;

        let weight = Lanes::ONE / (forecast.scale + WEIGHT_FLOOR);
        let own = size * weight;
        let neighbours = forecast.expected * weight;
        let learnt = &mut self.components[component];
        self.ratio.update(NODE_MEMORY, own, neighbours);
        learnt.ratio.update(COMPONENT_MEMORY, own, neighbours);

        let quantisation = half_width * half_width * QUANTISATION_NOISE;
        let noise = quantisation.plus_product(forecast.deviation, forecast.deviation);
        let innovation = residual - forecast.carried;
        let unexplained = innovation - self.regression.prediction;
        if component > 0 {
            let precision = Lanes::from(SLOPE_TRUST) / noise;
            for (slope, &recent) in learnt.slopes.iter_mut().zip(&self.step.recent) {
                slope.update(recent, unexplained, precision);
            }
        }
        let deviations = size / (forecast.deviation + DEVIATION_FLOOR);
        self.step.recent = [surprise, self.step.recent[0]];
        self.step.recent_sizes = [deviations, self.step.recent_sizes[0]];

        let explained = innovation.abs() - unexplained.abs();
        self.benefit = self.benefit.plus_product(explained, weight);
        self.regression.learn(innovation, noise);
    }
}
