//! The training loop. Samples are uploaded once, and the host waits only to report the loss.

use burn::optim::momentum::MomentumConfig;
use burn::optim::{AdamConfig, Optimizer, SgdConfig};
use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use super::batches::{Batch, Batches};
use super::gradient::Backpropagation;
use super::parameter::Parameter;
use super::tensors::{Constants, failure};
use super::{LossObserver, Optimiser, Plan, Samples};
use crate::error::{Error, Result, ensure, error};
use crate::net::{Architecture, Network};

const REPORT_EVERY: usize = 50;
/// burn runs most operations on one core, so the CPU takes a batch in parts of this many rows, side
/// by side. Their number does not follow the threads, or the weights would.
const PART_ROWS: usize = 512;
/// Each part holds a gradient as large as the network.
const MOST_PARTS: usize = 8;
const ADAM_BETA_2: f32 = 0.99;
const ADAM_EPSILON: f32 = 1e-12;
/// Training has diverged if the loss is this many times the first: on the way, and at the end.
const PASSING_GROWTH: f32 = 1e6;
const FINAL_GROWTH: f32 = 10.0;

pub struct Descent<'a> {
    pub device: &'a Device,
    pub is_cpu: bool,
    pub plan: &'a Plan,
    pub observer: LossObserver<'a>,
}

/// `work` on each of `items`, in their order.
fn map_each<T: Send, R: Send>(
    items: Vec<T>,
    side_by_side: bool,
    work: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    if side_by_side {
        items.into_par_iter().with_max_len(1).map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

impl Descent<'_> {
    pub fn fit(&self, network: &Network, samples: &Samples) -> Result<Network> {
        match self.plan.optimiser {
            Optimiser::Adam => {
                let adam = AdamConfig::new()
                    .with_beta_2(ADAM_BETA_2)
                    .with_epsilon(ADAM_EPSILON);
                self.descend(&adam.build(), network, samples)
            }
            Optimiser::Momentum(momentum) => {
                let momentum = MomentumConfig::new()
                    .with_momentum(momentum)
                    .with_dampening(0.0);
                let sgd = SgdConfig::new().with_momentum(Some(momentum));
                self.descend(&sgd.build(), network, samples)
            }
        }
    }

    fn descend<O: Optimizer>(
        &self,
        optimiser: &O,
        network: &Network,
        samples: &Samples,
    ) -> Result<Network> {
        let plan = self.plan;
        let architecture = &network.architecture;
        let tracked_device = self.device.clone().autodiff();
        let mut batches = Batches::new(samples, architecture.inputs, &tracked_device);
        let paced = network.matrices.iter().zip(architecture.paces());
        let mut parameters: Vec<Parameter<O>> = paced
            .map(|(matrix, pace)| Parameter::new(matrix, pace, plan.weight_bits, self.device))
            .collect();
        let mut workers = self.workers(architecture, samples);
        let parts = workers.len();
        let mut losses = Vec::new();
        let mut first_loss = None;
        for iteration in 0..plan.iterations {
            let batch = batches.next(plan.batch);
            let gradients = backpropagate(&mut workers, &parameters, &batch, &mut losses);
            let steps: Vec<_> = parameters.iter_mut().zip(gradients).collect();
            map_each(steps, parts > 1, |(parameter, of_parts)| {
                let gradient = of_parts.into_iter().reduce(Tensor::add);
                let gradient = gradient.expect("a batch has a part");
                parameter.step(optimiser, gradient, plan, iteration);
            });

            let done = iteration + 1;
            if done == 1 || done % REPORT_EVERY == 0 || done == plan.iterations {
                let mean = Tensor::cat(std::mem::take(&mut losses), 0).mean();
                let loss = mean.try_into_scalar::<f32>().map_err(failure)? * parts as f32;
                self.report(done, loss, *first_loss.get_or_insert(loss))?;
            }
        }
        let matrices = parameters.into_iter().map(Parameter::into_matrix);
        let trained = Network {
            architecture: architecture.clone(),
            matrices: matrices.collect::<Result<_>>()?,
        };
        ensure!(
            trained.is_finite(),
            Training,
            "{}",
            self.diverged(plan.iterations)
        );
        Ok(trained)
    }

    /// One for each part of a batch.
    fn workers<'n>(
        &self,
        architecture: &'n Architecture,
        samples: &Samples,
    ) -> Vec<Backpropagation<'n>> {
        let rows = self.plan.batch.min(samples.rows());
        let parts = if self.is_cpu {
            (rows / PART_ROWS).clamp(1, MOST_PARTS)
        } else {
            1
        };
        let worker = |_| Backpropagation {
            architecture,
            loss: self.plan.loss,
            is_cpu: self.is_cpu,
            constants: Constants::default(),
        };
        (0..parts).map(worker).collect()
    }

    /// Tells the observer the loss after `done` iterations, unless it shows that training has diverged.
    fn report(&self, done: usize, loss: f32, first_loss: f32) -> Result<()> {
        let growth = if done == self.plan.iterations {
            FINAL_GROWTH
        } else {
            PASSING_GROWTH
        };
        let allowed = first_loss.abs().max(1.0) * growth;
        if loss.is_nan() || loss > allowed {
            return Err(self.diverged(done));
        }
        (self.observer)(done, loss)?;
        Ok(())
    }

    fn diverged(&self, done: usize) -> Error {
        error!(
            Training,
            "training diverged within {done} iterations; lower the learning rate from {}",
            self.plan.learning_rate
        )
    }
}

/// The gradients on `batch`, as `[parameter][part]`. Adds the loss of each part to `losses`.
fn backpropagate<O: Optimizer>(
    workers: &mut [Backpropagation],
    parameters: &[Parameter<O>],
    batch: &Batch,
    losses: &mut Vec<Tensor<1>>,
) -> Vec<Vec<Tensor<2>>> {
    // These are gone again before the step, so that it can work in place.
    let matrices: Vec<_> = parameters.iter().map(Parameter::rounded).collect();
    let parts = workers.len();
    let workers: Vec<_> = workers.iter_mut().enumerate().collect();
    let results = map_each(workers, parts > 1, |(index, worker)| {
        let part = batch.part(index, parts);
        let share = part.rows() as f32 / batch.rows() as f32;
        worker.run(&matrices, part, share)
    });
    let mut by_parameter = vec![Vec::new(); parameters.len()];
    for (loss, gradients) in results {
        losses.push(loss);
        for (of_parts, gradient) in by_parameter.iter_mut().zip(gradients) {
            of_parts.push(gradient);
        }
    }
    by_parameter
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Activation;
    use crate::train::Loss;

    fn small_problem(rows: usize) -> (Network, Samples) {
        let samples = Samples {
            width: 3,
            values: (0..3 * rows).map(|i| (i as f32 * 0.37).sin()).collect(),
        };
        (
            Network::random(Architecture::perceptron(Activation::Tanh, 2, &[7], 1), 1).unwrap(),
            samples,
        )
    }

    #[test]
    fn a_constant_rate_keeps_the_mean_of_the_last_iterations() {
        let (network, samples) = small_problem(16);
        let fit = |network: &Network, iterations| {
            let plan = Plan::new(Loss::MeanSquared, iterations, 16, 0.05);
            // Without momentum, a run can be taken up where another ended.
            let plan = Plan {
                optimiser: Optimiser::Momentum(0.0),
                decays: false,
                ..plan
            };
            Descent {
                device: &Device::flex(),
                is_cpu: true,
                plan: &plan,
                observer: &|_, _| Ok(()),
            }
            .fit(network, &samples)
            .unwrap()
        };
        // Forty iterations are the fewest that average two.
        let last_but_one = fit(&network, 39);
        let [kept, last, last_but_one] = [fit(&network, 40), fit(&last_but_one, 1), last_but_one]
            .map(|network| {
                Vec::from_iter(
                    network
                        .matrices
                        .into_iter()
                        .flat_map(|matrix| matrix.values),
                )
            });
        assert!(
            kept.iter()
                .zip(&last)
                .any(|(kept, last)| (kept - last).abs() > 1e-5)
        );
        for ((kept, last), last_but_one) in kept.iter().zip(last).zip(last_but_one) {
            assert!((kept - (last + last_but_one) / 2.0).abs() < 1e-6);
        }
    }

    #[test]
    fn a_batch_in_unequal_parts_trains_as_a_whole_one_does() {
        let rows = 3 * PART_ROWS + 2;
        let (network, samples) = small_problem(rows);
        // Adam would hide a wrong scale.
        let plan = Plan {
            optimiser: Optimiser::Momentum(0.5),
            ..Plan::new(Loss::MeanSquared, 5, rows, 0.1)
        };
        let [in_parts, whole] = [true, false].map(|is_cpu| {
            let losses = std::sync::Mutex::new(Vec::new());
            let observer = |_, loss| {
                losses.lock().unwrap().push(loss);
                Ok(())
            };
            let trained = Descent {
                device: &Device::flex(),
                is_cpu,
                plan: &plan,
                observer: &observer,
            }
            .fit(&network, &samples)
            .unwrap();
            assert_ne!(trained, network);
            let weights = trained
                .matrices
                .into_iter()
                .flat_map(|matrix| matrix.values);
            weights
                .chain(losses.into_inner().unwrap())
                .collect::<Vec<_>>()
        });
        assert!(
            in_parts
                .iter()
                .zip(&whole)
                .all(|(a, b)| (a - b).abs() < 1e-5),
            "{in_parts:?} against {whole:?}"
        );
    }
}
