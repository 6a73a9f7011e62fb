//! Predicts one value for each node of a batch, and says how far off it expects to be.
//!
//! A node's *residual* is its value less the stencil's prediction. A *surprise* is its value less
//! the final prediction. The context network sees only logarithms of sizes, and weighs signed
//! candidates, so it works alike at every scale and for either sign.

use super::Tuning;
use super::neighbourhood::Neighbourhood;
use super::regression::Regression;
use super::schedule::Visit;
use super::stencils::Stencil;
use crate::net::{Evaluator, Network};
use crate::numeric::Lanes;
use crate::numeric::elementary::{exp2, rough_log2};

pub const CONTEXT_INPUTS: usize = 24;
pub const CANDIDATES: usize = 11;
/// A weight for each candidate, then log₂ of the factor on the scale.
pub const CONTEXT_OUTPUTS: usize = CANDIDATES + 1;
/// The regressors whose innovations measure how rough the field is here.
const SPREAD_REGRESSORS: usize = 8;

#[derive(Default)]
pub struct Forecast {
    pub features: [Lanes; CONTEXT_INPUTS],
    pub candidates: [Lanes; CANDIDATES],
    /// The prediction and its expected error without the network.
    pub plain: Lanes,
    pub scale: Lanes,
    /// The same with it.
    pub mean: Lanes,
    pub deviation: Lanes,
    /// The main filter's prediction of the residual.
    carried: Lanes,
    /// The surprise that the neighbours had around here.
    expected: Lanes,
}

/// A fading ratio of the node's surprises to its neighbours'.
#[derive(Clone, Copy)]
struct Ratio {
    own: Lanes,
    neighbours: Lanes,
}

impl Ratio {
    const EVEN: Self = Self {
        own: Lanes([0.5; 16]),
        neighbours: Lanes([0.5; 16]),
    };

    #[inline(always)]
    fn value(&self) -> Lanes {
        (self.own + 0.01) / (self.neighbours + 0.01)
    }

    #[inline(always)]
    fn update(&mut self, memory: f32, own: Lanes, neighbours: Lanes) {
        *self = Self {
            own: own.plus_product(self.own, memory),
            neighbours: neighbours.plus_product(self.neighbours, memory),
        };
    }
}

/// What a node has learnt about one of its components.
#[derive(Clone, Copy)]
struct Component {
    ratio: Ratio,
    /// Regressions of its surprise on those of the two components before it.
    products: [Lanes; 2],
    squares: [Lanes; 2],
}

impl Component {
    const FRESH: Self = Self {
        ratio: Ratio::EVEN,
        products: [Lanes::ZERO; 2],
        squares: [Lanes([4.0; 16]); 2],
    };
}

pub struct Predictor<'a> {
    network: Option<Evaluator<'a>>,
    regression: Regression,
    steps: usize,
    /// Signals, as `[component][step]`.
    pub residuals: Vec<Lanes>,
    pub surprises: Vec<Lanes>,
    /// The part of the stencil's prediction that is too rough in time to be real.
    ripple: Vec<Lanes>,
    innovations: Vec<Lanes>,
    ratio: Ratio,
    components: Vec<Component>,
    /// How much the regression has helped so far.
    benefit: Lanes,
    /// At this step: the signed surprises of the last two components, and their sizes in deviations.
    recent: [Lanes; 2],
    recent_sizes: [Lanes; 2],
    /// At this step, over all components: the neighbours' surprise, and the node's at its taps.
    around: Lanes,
    own_before: Lanes,
    /// Features that hold for the whole node.
    constants: [Lanes; 3],
    pub forecast: Forecast,
}

#[inline(always)]
fn level(size: Lanes) -> Lanes {
    (size + 0.03).map(rough_log2) * 0.35
}

/// The fourth difference in time, scaled to leave a zigzag as it is. Zero near the ends.
#[inline(always)]
pub fn zigzag(history: &[Lanes], out: &mut [Lanes]) {
    out.fill(Lanes::ZERO);
    for (five, out) in history.windows(5).zip(out.iter_mut().skip(2)) {
        *out = (five[0] + five[4])
            .plus_product(five[1] + five[3], -4.0)
            .plus_product(five[2], 6.0)
            * 0.0625;
    }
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
            residuals: signal.clone(),
            surprises: signal.clone(),
            ripple: signal,
            innovations: vec![Lanes::ZERO; tuning.regressors()],
            ratio: Ratio::EVEN,
            components: vec![Component::FRESH; components],
            benefit: Lanes::ZERO,
            recent: [Lanes::ZERO; 2],
            recent_sizes: [Lanes::ZERO; 2],
            around: Lanes::ZERO,
            own_before: Lanes::ZERO,
            constants: [Lanes::ZERO; 3],
            forecast: Forecast::default(),
        }
    }

    #[inline(always)]
    pub fn start_batch(&mut self, near: &Neighbourhood, stencil: &Stencil) {
        self.regression.reset();
        self.residuals.fill(Lanes::ZERO);
        self.surprises.fill(Lanes::ZERO);
        self.components.fill(Component::FRESH);
        (self.ratio, self.benefit) = (Ratio::EVEN, Lanes::ZERO);
        for (history, ripple) in near
            .prediction
            .chunks_exact(self.steps)
            .zip(self.ripple.chunks_exact_mut(self.steps))
        {
            zigzag(history, ripple);
        }
        self.constants = [
            level(stencil.influence) * 0.7,
            level(stencil.variance * 30.0),
            (near.anchorage * 2.0).at_most(4.0),
        ];
    }

    #[inline(always)]
    pub fn start_step(&mut self, near: &Neighbourhood, visit: &Visit) {
        let (mut around, mut own) = (Lanes::ZERO, Lanes::ZERO);
        for (theirs, ours) in near
            .surprise
            .chunks_exact(self.steps)
            .zip(self.surprises.chunks_exact(self.steps))
        {
            around += theirs[visit.step];
            own += ours[visit.taps[0]] + ours[visit.taps[1]];
        }
        let share = 1.0 / self.components.len() as f32;
        (self.around, self.own_before) = (around * share, own * (share * 0.5));
        (self.recent, self.recent_sizes) = ([Lanes::ZERO; 2], [Lanes::ZERO; 2]);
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
        let (t, steps) = (
            visit.step,
            component * self.steps..(component + 1) * self.steps,
        );
        let (predicted, theirs) = (
            &near.prediction[steps.clone()],
            &near.surprise[steps.clone()],
        );
        let (residuals, ours) = (
            &self.residuals[steps.clone()],
            &self.surprises[steps.clone()],
        );
        let mut spread = Lanes::ZERO;
        for (index, (innovation, signal)) in self
            .innovations
            .iter_mut()
            .zip(near.regressors.chunks_exact(near.prediction.len()))
            .enumerate()
        {
            *innovation = visit.innovation(&signal[steps.clone()]);
            if index < SPREAD_REGRESSORS {
                spread = spread.plus_product(*innovation, *innovation);
            }
        }
        let spread = (spread.sqrt() * 0.4).at_most(1e7);
        self.regression.predict(&self.innovations);

        let mean_at = |signal: &[Lanes], a: usize, b: usize| (signal[a] + signal[b]) * 0.5;
        let peers = mean_at(theirs, visit.around[0], visit.around[1]);
        let ratio = self.ratio.value();
        let forecast = &mut self.forecast;
        forecast.expected = (theirs[t] * 0.4).plus_product(self.around + peers, 0.3);
        forecast.scale = Lanes::from(0.05)
            .plus_product(spread, 0.05)
            .plus_product(forecast.expected, ratio)
            .at_most(1e7);
        forecast.carried = visit.apply(&visit.main, residuals);
        forecast.plain =
            (predicted[t] + forecast.carried).plus_product(self.regression.prediction, 0.75);
        (forecast.mean, forecast.deviation) = (forecast.plain, forecast.scale);
        if self.network.is_none() && !wants_features {
            return;
        }

        let learnt = &self.components[component];
        let cross = (self.recent[0] * (learnt.products[0] / learnt.squares[0]))
            .plus_product(self.recent[1], learnt.products[1] / learnt.squares[1]);
        let wobble = visit.innovation(predicted);
        forecast.candidates = [
            self.regression.prediction,
            visit.apply(&visit.rougher, residuals),
            visit.apply(&visit.smoother, residuals),
            forecast.carried,
            cross,
            visit.innovation(&self.ripple[steps]).within(0.5),
            wobble.within(forecast.scale),
            (wobble - visit.apply(&visit.smoother, predicted)).within(1.0),
            self.innovations[0],
            self.innovations[1],
            self.innovations[2],
        ];
        let limit = forecast.scale * 8.0;
        for candidate in &mut forecast.candidates {
            *candidate = candidate.within(limit);
        }
        let (candidates, base) = (&forecast.candidates, level(forecast.scale));
        let sizes = [
            theirs[t],
            self.around,
            peers,
            mean_at(theirs, visit.around[2], visit.around[3]),
            mean_at(theirs, visit.taps[0], visit.taps[1]),
            mean_at(ours, visit.taps[0], visit.taps[1]),
            self.own_before,
            spread,
            self.regression.doubt.sqrt(),
            candidates[0].abs(),
            candidates[1].abs(),
            candidates[2].abs(),
            candidates[7].abs(),
            candidates[8].abs() + candidates[9].abs(),
        ];
        for (feature, size) in forecast.features.iter_mut().zip(sizes) {
            *feature = level(size) - base;
        }
        let [influence, variance, anchorage] = self.constants;
        let earlier = if component == 0 {
            Lanes::ONE
        } else if component == 1 {
            self.recent_sizes[0]
        } else {
            mean_at(&self.recent_sizes, 0, 1)
        };
        let rest = [
            base,
            level(ratio),
            level(learnt.ratio.value()),
            level(earlier),
            (self.benefit * 0.2).within(2.0),
            influence,
            variance,
            anchorage,
            visit.gap.into(),
            visit.progress.into(),
        ];
        forecast.features[sizes.len()..].copy_from_slice(&rest);
        if let Some(network) = &mut self.network {
            let outputs = network.run(&forecast.features);
            for (&candidate, &weight) in forecast.candidates.iter().zip(outputs) {
                forecast.mean = forecast.mean.plus_product(candidate, weight);
            }
            forecast.deviation = forecast.scale * outputs[CANDIDATES].within(8.0).map(exp2);
        }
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
        let (at, forecast) = (component * self.steps + visit.step, &self.forecast);
        let residual = forecast.mean + surprise - near.prediction[at];
        let size = surprise
            .abs()
            .at_least(forecast.deviation.at_most(half_width) * 0.15);
        (self.residuals[at], self.surprises[at]) = (residual, size);

        let weight = Lanes::ONE / (forecast.scale + 0.3);
        let learnt = &mut self.components[component];
        self.ratio
            .update(0.97, size * weight, forecast.expected * weight);
        learnt
            .ratio
            .update(0.9, size * weight, forecast.expected * weight);
        let noise =
            (half_width * half_width * 0.7).plus_product(forecast.deviation, forecast.deviation);
        let innovation = residual - forecast.carried;
        let unexplained = innovation - self.regression.prediction;
        if component > 0 {
            let precision = Lanes::from(0.5) / noise;
            for (earlier, &recent) in self.recent.iter().enumerate() {
                learnt.products[earlier] =
                    learnt.products[earlier].plus_product(unexplained, recent * precision);
                learnt.squares[earlier] =
                    learnt.squares[earlier].plus_product(recent, recent * precision);
            }
        }
        (self.recent, self.recent_sizes) = (
            [surprise, self.recent[0]],
            [size / (forecast.deviation + 0.1), self.recent_sizes[0]],
        );
        self.benefit = self
            .benefit
            .plus_product(innovation.abs() - unexplained.abs(), weight);
        self.regression.learn(innovation, noise);
    }
}
