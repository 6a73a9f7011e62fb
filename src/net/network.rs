//! A network's weights.

use rayon::prelude::*;

use super::{Architecture, Evaluator, initialiser};
use crate::error::Result;
use crate::numeric::{LANES, Lanes};

#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Row after row.
    pub values: Vec<f32>,
}

impl Matrix {
    /// The spacing at which `bits` signed bits span the values. Biases are few, and are left alone.
    pub fn spacing(&self, bits: Option<u8>) -> Option<f32> {
        let bits = bits.filter(|_| self.rows > 1)?;
        let largest = self
            .values
            .iter()
            .fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let spacing = largest / ((1 << (bits - 1)) - 1) as f32;
        spacing.is_normal().then_some(spacing)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub architecture: Architecture,
    pub matrices: Vec<Matrix>,
}

impl Network {
    pub fn random(architecture: Architecture, seed: u64) -> Result<Self> {
        architecture.weight_count()?;
        let matrices = initialiser::walk(&architecture, Some(seed)).matrices;
        Ok(Self {
            architecture,
            matrices,
        })
    }

    /// The architecture's weight count must have been checked.
    pub fn zeros(architecture: Architecture) -> Self {
        let mut matrices = initialiser::walk(&architecture, None).matrices;
        for matrix in &mut matrices {
            matrix.values = vec![0.0; matrix.rows * matrix.columns];
        }
        Self {
            architecture,
            matrices,
        }
    }

    pub fn is_finite(&self) -> bool {
        let mut weights = self.matrices.iter().flat_map(|matrix| &matrix.values);
        weights.all(|weight| weight.is_finite())
    }

    /// The outputs for each row of `inputs`, using all threads.
    pub fn predict(&self, inputs: &[f32]) -> Vec<f32> {
        let width = self.architecture.inputs;
        let outputs = self.architecture.outputs;
        let mut predictions = vec![0.0; inputs.len() / width * outputs];
        let batches = predictions
            .par_chunks_mut(LANES * outputs)
            .zip(inputs.par_chunks(LANES * width))
            .with_min_len(8);
        batches.for_each_init(
            || (Evaluator::new(self), vec![Lanes::ZERO; width]),
            |(evaluator, columns), (predictions, rows)| {
                for (lane, row) in rows.chunks(width).enumerate() {
                    for (column, &value) in columns.iter_mut().zip(row) {
                        column[lane] = value;
                    }
                }
                let columns = evaluator.run(columns);
                for (lane, row) in predictions.chunks_mut(outputs).enumerate() {
                    for (value, column) in row.iter_mut().zip(columns) {
                        *value = column[lane];
                    }
                }
            },
        );
        predictions
    }
}
