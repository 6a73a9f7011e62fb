//! Extends burn's CPU backend with one vectorised operation: add a bias and activate.
//!
//! burn calls the scalar `sin` and `exp` of the C library, which would take half of every step.

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Tensor, TensorData, activation as builtin};
use rayon::prelude::*;

use crate::net::Activation;
use crate::numeric::vectorised;

/// Values that are worth a task of their own.
const TASK_VALUES: usize = 1 << 15;
/// Narrow rows would not fill a vector, so they are taken at least this many values at once.
const RUN_VALUES: usize = 256;

#[derive(Debug)]
struct BiasedActivation;

/// A tensor's values, in place if nothing else shares them.
fn owned(tensor: FlexTensor) -> FlexTensor {
    if tensor.is_contiguous() && tensor.storage::<f32>().len() == tensor.layout().num_elements() {
        tensor
    } else {
        FlexTensor::from_data(tensor.into_data())
    }
}

fn task_size(columns: usize) -> usize {
    TASK_VALUES.next_multiple_of(columns)
}

/// Multiplies `gradient` by `slopes`, and returns the sum of each of its columns.
fn scale_and_sum(gradient: &mut [f32], slopes: &[f32], columns: usize) -> Vec<f32> {
    let mut sums = vec![0.0; columns];
    vectorised(
        #[inline(always)]
        || {
            let rows = gradient.chunks_exact_mut(columns);
            for (row, slopes) in rows.zip(slopes.chunks_exact(columns)) {
                for ((value, slope), sum) in row.iter_mut().zip(slopes).zip(&mut sums) {
                    *value *= slope;
                    *sum += *value;
                }
            }
        },
    );
    sums
}

/// Adds `bias` to each row of `values` and activates it. Returns the slope at every value.
fn activate_rows(values: &mut [f32], bias: &[f32], activation: Activation) -> Vec<f32> {
    let mut slopes = vec![0.0; values.len()];
    let size = task_size(bias.len());
    let tasks = values.par_chunks_mut(size).zip(slopes.par_chunks_mut(size));
    tasks.for_each(|(values, slopes)| {
        let biases = bias.repeat(RUN_VALUES.div_ceil(bias.len()));
        vectorised(
            #[inline(always)]
            || {
                let runs = values.chunks_mut(biases.len());
                for (rows, slopes) in runs.zip(slopes.chunks_mut(biases.len())) {
                    activation.apply_with_slopes(rows, &biases, slopes);
                }
            },
        );
    });
    slopes
}

impl Backward<Flex, 2> for BiasedActivation {
    /// The activation's slope at every value.
    type State = std::sync::Arc<Vec<f32>>;

    fn backward(self, ops: Ops<Self::State, 2>, grads: &mut Gradients, _: &mut Checkpointer) {
        let mut gradient = owned(grads.consume::<Flex>(&ops.node));
        let columns = gradient.layout().shape()[1];
        let tasks = gradient
            .storage_mut::<f32>()
            .par_chunks_mut(task_size(columns))
            .zip(ops.state.par_chunks(task_size(columns)));
        let sums: Vec<_> = tasks
            .map(|(values, slopes)| scale_and_sum(values, slopes, columns))
            .collect();
        let bias: Vec<f32> = (0..columns)
            .map(|column| sums.iter().map(|sums| sums[column]).sum())
            .collect();
        let of_bias = FlexTensor::from_data(TensorData::new(bias, [1, columns]));
        for (parent, gradient) in ops.parents.into_iter().zip([gradient, of_bias]) {
            if let Some(parent) = parent {
                grads.register::<Flex>(parent.id, gradient);
            }
        }
    }
}

/// activation(x + bias), where `bias` is one row.
pub fn activate(x: Tensor<2>, bias: Tensor<2>, activation: Activation) -> Tensor<2> {
    let Ok(bias_on_cpu) = bias.clone().try_into_primitive::<Autodiff<Flex>>() else {
        return with_builtins(x + bias, activation);
    };
    let x = x
        .try_into_primitive::<Autodiff<Flex>>()
        .expect("both are on one device");
    let preparation = BiasedActivation
        .prepare::<NoCheckpointing>([x.node(), bias_on_cpu.node()])
        .compute_bound()
        .stateful();
    let mut y = owned(x.into_primitive());
    let bias = owned(bias_on_cpu.into_primitive());
    let slopes = activate_rows(y.storage_mut::<f32>(), bias.storage::<f32>(), activation);
    Tensor::from_primitive::<Autodiff<Flex>>(match preparation {
        OpsKind::Tracked(tracked) => tracked.finish(slopes.into(), y),
        OpsKind::UnTracked(untracked) => untracked.finish(y),
    })
}

pub fn with_builtins(x: Tensor<2>, activation: Activation) -> Tensor<2> {
    match activation {
        Activation::Linear => x,
        Activation::Relu => builtin::relu(x),
        Activation::Tanh => x.tanh(),
        Activation::Sigmoid => builtin::sigmoid(x),
        Activation::Silu => builtin::silu(x),
        Activation::Exp => x.exp(),
        Activation::Sine(omega) => (x * omega).sin(),
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn values_and_gradients_agree_with_burns_own() {
        let device = Device::flex().autodiff();
        let leaf = |rows: usize| {
            Tensor::<2>::from_data(
                TensorData::new(
                    (0..rows * 5)
                        .map(|i| (i as f32 * 0.7 + 0.1).sin())
                        .collect(),
                    [rows, 5],
                ),
                &device,
            )
            .require_grad()
        };
        for activation in [
            Activation::Linear,
            Activation::Relu,
            Activation::Tanh,
            Activation::Sigmoid,
            Activation::Silu,
            Activation::Exp,
            Activation::Sine(3.0),
        ] {
            let [ours, theirs] = [true, false].map(|is_ours| {
                let (x, bias) = (leaf(70), leaf(1));
                let y = if is_ours {
                    activate(x.clone(), bias.clone(), activation)
                } else {
                    with_builtins(x.clone() + bias.clone(), activation)
                };
                let gradients = y.clone().square().mean().backward();
                Tensor::cat(
                    vec![
                        y.inner(),
                        x.grad(&gradients).unwrap() * 100.0,
                        bias.grad(&gradients).unwrap(),
                    ],
                    0,
                )
            });
            assert!(
                (ours - theirs).abs().max().into_scalar::<f32>() < 1e-4,
                "{activation:?}"
            );
        }
    }
}
