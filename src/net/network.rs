//! A network's weights, in memory and as stored.

use bincode::{Decode, Encode};
use half::f16;
use rayon::prelude::*;

use super::{Architecture, Evaluator, initialiser};
use crate::error::{Result, error};
use crate::numeric::{LANES, Lanes, fold_sign, unfold_sign};
use crate::record;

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
        let largest = self
            .values
            .iter()
            .fold(0.0, |largest: f32, value| largest.max(value.abs()));
        bits.filter(|_| self.rows > 1)
            .map(|bits| largest / ((1 << (bits - 1)) - 1) as f32)
            .filter(|spacing| spacing.is_normal())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub architecture: Architecture,
    pub matrices: Vec<Matrix>,
}

/// A network as it is stored, in half precision or coarser.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct StoredNetwork {
    pub architecture: Architecture,
    /// Per matrix: none if its codes are `f16`, or else the spacing that they are multiples of.
    spacings: Vec<Option<f32>>,
    /// A zstd frame with a byte per row of every matrix: whether it is stored, or is all zero.
    stored_rows: Vec<u8>,
    /// Two zstd frames: the low and the high bytes of the codes in the stored rows.
    planes: [Vec<u8>; 2],
}

impl Network {
    pub fn random(architecture: Architecture, seed: u64) -> Result<Self> {
        architecture.weight_count()?;
        Ok(Self {
            matrices: initialiser::walk(&architecture, Some(seed)).matrices,
            architecture,
        })
    }

    pub fn is_finite(&self) -> bool {
        self.matrices
            .iter()
            .flat_map(|matrix| &matrix.values)
            .all(|value| value.is_finite())
    }

    /// The outputs for each row of `inputs`, using all threads.
    pub fn predict(&self, inputs: &[f32]) -> Vec<f32> {
        let (width, outputs) = (self.architecture.inputs, self.architecture.outputs);
        let mut predictions = vec![0.0; inputs.len() / width * outputs];
        let batches = predictions
            .par_chunks_mut(LANES * outputs)
            .zip(inputs.par_chunks(LANES * width))
            .with_min_len(8);
        batches.for_each_init(
            || (Evaluator::new(self), vec![Lanes::ZERO; width]),
            |(evaluator, columns), (predictions, rows)| {
                for (lane, row) in rows.chunks(width).enumerate() {
                    columns
                        .iter_mut()
                        .zip(row)
                        .for_each(|(column, &value)| column[lane] = value);
                }
                let columns = evaluator.run(columns);
                for (lane, row) in predictions.chunks_mut(outputs).enumerate() {
                    row.iter_mut()
                        .zip(columns)
                        .for_each(|(value, column)| *value = column[lane]);
                }
            },
        );
        predictions
    }

    /// Rounds to `f16`, or to `bits` bits. A weight too large for that saturates.
    pub fn store(&self, bits: Option<u8>) -> StoredNetwork {
        let spacings: Vec<_> = self
            .matrices
            .iter()
            .map(|matrix| matrix.spacing(bits))
            .collect();
        let (mut stored_rows, mut codes) = (Vec::new(), Vec::<u16>::new());
        for (matrix, spacing) in self.matrices.iter().zip(&spacings) {
            let code = |&value: &f32| match spacing {
                _ if value.is_nan() => 0,
                Some(spacing) => fold_sign(((value / spacing).round() as i16).into()) as u16,
                None => f16::from_f32(value.clamp(f16::MIN.into(), f16::MAX.into())).to_bits(),
            };
            for row in matrix.values.chunks(matrix.columns) {
                let is_stored = row.iter().any(|value| code(value) != 0);
                stored_rows.push(is_stored.into());
                codes.extend(row.iter().map(code).filter(|_| is_stored));
            }
        }
        let planes = [0, 1].map(|byte| {
            record::squeeze(
                &codes
                    .iter()
                    .map(|code| code.to_le_bytes()[byte])
                    .collect::<Vec<_>>(),
            )
        });
        StoredNetwork {
            architecture: self.architecture.clone(),
            spacings,
            stored_rows: record::squeeze(&stored_rows),
            planes,
        }
    }
}

impl StoredNetwork {
    pub fn bytes(&self) -> usize {
        record::to_bytes(self).len()
    }

    pub fn load(&self) -> Result<Network> {
        let malformed = || error!(Archive, "a network's weights do not match its architecture");
        let count = self
            .architecture
            .weight_count()
            .map_err(|cause| error!(Archive, "{cause}"))?;
        let mut matrices = initialiser::walk(&self.architecture, None).matrices;
        let rows = matrices.iter().map(|matrix| matrix.rows).sum();
        let stored_rows = record::unsqueeze(&self.stored_rows, rows)?;
        if stored_rows.len() != rows || self.spacings.len() != matrices.len() {
            return Err(malformed());
        }
        let (low, high) = (
            record::unsqueeze(&self.planes[0], count)?,
            record::unsqueeze(&self.planes[1], count)?,
        );
        let mut codes = low
            .iter()
            .zip(&high)
            .map(|(&low, &high)| u16::from_le_bytes([low, high]));
        let mut stored_rows = stored_rows.into_iter();
        for (matrix, spacing) in matrices.iter_mut().zip(&self.spacings) {
            matrix.values = vec![0.0; matrix.rows * matrix.columns];
            for (row, _) in matrix
                .values
                .chunks_mut(matrix.columns)
                .zip(&mut stored_rows)
                .filter(|(_, is_stored)| *is_stored != 0)
            {
                for value in row {
                    let code = codes.next().ok_or_else(malformed)?;
                    *value = spacing.map_or(f16::from_bits(code).into(), |spacing| {
                        unfold_sign(code.into()) as f32 * spacing
                    });
                }
            }
        }
        let network = Network {
            architecture: self.architecture.clone(),
            matrices,
        };
        if network.is_finite() && codes.next().is_none() {
            Ok(network)
        } else {
            Err(malformed())
        }
    }
}
