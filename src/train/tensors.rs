//! The networks' operations on burn tensors.
//!
//! A matrix is held transposed, with a column per output. Its gradient then has the same layout,
//! and the optimiser runs along memory.

use burn::tensor::{Device, Int, Tensor, TensorData};

use super::activation::activate;
use super::lookup::Lookup;
use crate::error::{Error, Result, error};
use crate::net::{Activation, HashGrid, Matrix, Operations, Start};

/// An error of a device. burn's run to many lines, of which the last cause says the most.
pub fn failure(cause: impl std::fmt::Display) -> Error {
    let message = cause.to_string();
    let last_cause = message.rsplit("Caused by:").next().unwrap_or_default();
    error!(
        Device,
        "{}",
        last_cause.trim().lines().next().unwrap_or_default()
    )
}

pub fn upload(values: Vec<f32>, rows: usize, device: &Device) -> Tensor<2> {
    let columns = values.len() / rows;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

pub fn upload_matrix(matrix: &Matrix, device: &Device) -> Tensor<2> {
    let column = |index: usize| {
        matrix
            .values
            .iter()
            .skip(index)
            .step_by(matrix.columns)
            .copied()
    };
    upload(
        (0..matrix.columns).flat_map(column).collect(),
        matrix.columns,
        device,
    )
}

pub fn download_matrix(tensor: Tensor<2>) -> Result<Matrix> {
    let [columns, rows] = tensor.dims();
    Ok(Matrix {
        rows,
        columns,
        values: tensor.transpose().try_into_vec_as().map_err(failure)?,
    })
}

pub struct TensorOperations<'a> {
    pub matrices: std::slice::Iter<'a, Tensor<2>>,
    pub constants: &'a mut Constants,
    pub is_cpu: bool,
    /// What a GPU took from the hash table, which then gets its gradient from this.
    pub lookup: Option<Lookup>,
}

/// Tables that every pass needs in the same order, uploaded during the first.
#[derive(Default)]
pub struct Constants {
    tensors: Vec<Tensor<2>>,
    next: usize,
}

impl Constants {
    pub fn rewound(&mut self) -> &mut Self {
        self.next = 0;
        self
    }

    fn get(
        &mut self,
        like: &Tensor<2>,
        rows: usize,
        values: impl Iterator<Item = f32>,
    ) -> Tensor<2> {
        if self.next == self.tensors.len() {
            self.tensors
                .push(upload(values.collect(), rows, &like.device()));
        }
        self.next += 1;
        self.tensors[self.next - 1].clone()
    }
}

impl TensorOperations<'_> {
    fn take(&mut self) -> Tensor<2> {
        self.matrices
            .next()
            .expect("the matrices were made for this architecture")
            .clone()
    }

    fn take_row(&mut self) -> Tensor<2> {
        self.take().reshape([1, -1])
    }

    /// The corners of the cell around each row of `x`, at every level of `grid`.
    fn corners(&mut self, x: Tensor<2>, grid: &HashGrid) -> Corners {
        let [rows, inputs] = x.dims();
        let levels = grid.levels(inputs);
        let count = levels.len();
        let mut per_level = |value: &dyn Fn(usize) -> u32| {
            let values = (0..count).map(|level| value(level) as f32);
            self.constants.get(&x, count, values).unsqueeze::<3>()
        };
        let resolution = per_level(&|level| levels[level].resolution);
        let mut corners = None;
        #[expect(
            clippy::needless_range_loop,
            reason = "it indexes every level's strides"
        )]
        for axis in 0..inputs {
            let stride = per_level(&|level| levels[level].strides[axis]).int();
            let shifted = x.clone().narrow(1, axis, 1).clamp(-1.0, 1.0) + 1.0;
            let scaled = shifted.reshape([1, 1, rows]) * (resolution.clone() * 0.5);
            let last_cell = (resolution.clone() - 1.0).expand([1, count, rows]);
            let cell = scaled.clone().floor().min_pair(last_cell);
            let fraction = scaled - cell.clone();
            let first_index = cell.int() * stride.clone();
            let near = Corners {
                weights: 1.0 - fraction.clone(),
                indices: first_index.clone(),
            };
            let far = Corners {
                weights: fraction,
                indices: first_index + stride,
            };
            let near = near.combined(corners.as_ref());
            let far = far.combined(corners.as_ref());
            corners = Some(Corners {
                weights: Tensor::cat(vec![near.weights, far.weights], 0),
                indices: Tensor::cat(vec![near.indices, far.indices], 0),
            });
        }
        let Corners { weights, indices } = corners.expect("a network has inputs");
        // Sizes, unlike their sums, are exact in `f32`.
        let size_before = |level: usize| {
            level
                .checked_sub(1)
                .map_or(0, |before| levels[before].entries)
        };
        let first = per_level(&size_before).int().cumsum(1);
        let indices = indices.bitwise_and_scalar(levels[0].mask as i32) + first;
        Corners { weights, indices }
    }
}

/// Vertices of a hash grid, as `[corner, level, row]`, so that every operation runs along whole rows.
struct Corners {
    weights: Tensor<3>,
    indices: Tensor<3, Int>,
}

impl Corners {
    /// One side along an axis, with each of the corners along the `earlier` axes.
    fn combined(self, earlier: Option<&Self>) -> Self {
        match earlier {
            Some(earlier) => Self {
                weights: earlier.weights.clone() * self.weights,
                indices: earlier.indices.clone() + self.indices,
            },
            None => self,
        }
    }
}

impl Operations for TensorOperations<'_> {
    type Rows = Tensor<2>;

    fn layer(&mut self, x: &Tensor<2>, _: usize, activation: Activation, _: Start) -> Tensor<2> {
        let weighted = x.clone().matmul(self.take());
        let bias = self.take_row();
        activate(weighted, bias, activation)
    }

    /// Expands the square, so that the work on the whole batch is one matrix product.
    fn envelope(&mut self, x: &Tensor<2>, _: usize) -> Tensor<2> {
        let centres = self.take();
        let sharpness = self.take_row().abs();
        let lifted = Tensor::cat(vec![x.clone(), x.clone().square().sum_dim(1)], 1);
        let weights = Tensor::cat(
            vec![
                centres.clone() * sharpness.clone(),
                sharpness.clone() * -0.5,
            ],
            0,
        );
        let weighted = lifted.matmul(weights);
        let bias = centres.square().sum_dim(0) * sharpness * -0.5;
        activate(weighted, bias, Activation::Exp)
    }

    fn hash_features(&mut self, x: &Tensor<2>, grid: &HashGrid) -> Tensor<2> {
        let [rows, inputs] = x.dims();
        let count = grid.resolutions.len();
        let Corners { weights, indices } = self.corners(x.clone().inner(), grid);
        let indices = indices.flatten(0, 2);
        let weights = Tensor::from_inner(weights.reshape([1, 1 << inputs, count * rows]));
        let table = self.take();
        let entries = if self.is_cpu {
            table.select(1, indices)
        } else {
            self.lookup
                .insert(Lookup::new(table, indices, [1 << inputs, count, rows]))
                .entries
                .clone()
        };
        let entries = entries.reshape([grid.features, 1 << inputs, count * rows]);
        let features = (entries * weights)
            .sum_dim(1)
            .reshape([grid.features, count, rows]);
        features
            .swap_dims(0, 1)
            .reshape([count * grid.features, rows])
            .transpose()
    }

    fn waves(&mut self, x: &Tensor<2>, frequencies: &[f32], phase: f32, gain: f32) -> Tensor<2> {
        let phases = self.constants.get(x, 1, frequencies.iter().map(|_| phase));
        let frequencies = self.constants.get(x, 1, frequencies.iter().copied());
        let angles = x.clone().matmul(frequencies);
        activate(angles, phases, Activation::Sine(1.0)) * gain
    }

    fn multiply(&mut self, a: &Tensor<2>, b: &Tensor<2>) -> Tensor<2> {
        a.clone() * b.clone()
    }

    fn column(&mut self, x: &Tensor<2>, index: usize) -> Tensor<2> {
        x.clone().narrow(1, index, 1)
    }

    fn concatenate(&mut self, parts: &[Tensor<2>]) -> Tensor<2> {
        Tensor::cat(parts.to_vec(), 1)
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::fit::Shape;
    use crate::net::Network;
    use crate::options::{Choice, Model, Settings};

    #[test]
    fn every_exact_forward_pass_agrees_with_burns() {
        let device = Device::flex().autodiff();
        let inputs: Vec<f32> = (0..37 * 4).map(|i| (i as f32 * 1.3).sin()).collect();
        let settings = Settings {
            width: Some(22),
            layers: Some(3),
            table_bits: Some(10),
            ..Settings::default()
        };
        let shape = Shape {
            space: 3,
            has_time: true,
            outputs: 2,
            values: 1000,
        };
        for model in Model::ALL.iter().filter(|&&model| model != Model::Field) {
            let mut network = Network::random(settings.architecture(*model, shape, 1), 1).unwrap();
            network
                .matrices
                .iter_mut()
                .flat_map(|matrix| &mut matrix.values)
                .zip(0..)
                .for_each(|(value, i)| *value += 0.01 * (i as f32).sin());
            let matrices: Vec<_> = network
                .matrices
                .iter()
                .map(|matrix| upload_matrix(matrix, &device))
                .collect();
            let mut operations = TensorOperations {
                matrices: matrices.iter(),
                constants: &mut Constants::default(),
                is_cpu: true,
                lookup: None,
            };
            let theirs = network
                .architecture
                .forward(&mut operations, &upload(inputs.clone(), 37, &device))
                .into_data();
            for (ours, theirs) in network.predict(&inputs).iter().zip(theirs.iter::<f32>()) {
                assert!(
                    (ours - theirs).abs() < 2e-4,
                    "{model}: {ours} against {theirs}"
                );
            }
        }
    }
}
