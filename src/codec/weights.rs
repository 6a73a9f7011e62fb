//! A network's weights as they are stored (`spec/networks.md`).

use half::f16;

use super::squeeze::{squeeze, unsqueeze};
use crate::error::{Error, Result, error};
use crate::net::{Architecture, Network};
use crate::numeric::{fold_sign, unfold_sign};

/// A network in half precision or coarser.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredNetwork {
    pub architecture: Architecture,
    /// Per matrix: none if its codes are `f16`, or else the spacing that they are multiples of.
    pub spacings: Vec<Option<f32>>,
    /// A zstd frame with a byte per row of every matrix: whether it is stored, or is all zero.
    pub stored_rows: Vec<u8>,
    /// Two zstd frames: the low and the high bytes of the codes in the stored rows.
    pub planes: [Vec<u8>; 2],
}

fn code_of(weight: f32, spacing: Option<f32>) -> u16 {
    match spacing {
        _ if weight.is_nan() => 0,
        Some(spacing) => fold_sign(((weight / spacing).round() as i16).into()) as u16,
        None => f16::from_f32(weight.clamp(f16::MIN.into(), f16::MAX.into())).to_bits(),
    }
}

fn weight_of(code: u16, spacing: Option<f32>) -> f32 {
    match spacing {
        Some(spacing) => unfold_sign(code.into()) as f32 * spacing,
        None => f16::from_bits(code).into(),
    }
}

fn mismatch() -> Error {
    error!(Archive, "a network's weights do not match its architecture")
}

impl StoredNetwork {
    /// Rounds to `f16`, or to `bits` bits. A weight too large for that saturates.
    pub fn new(network: &Network, bits: Option<u8>) -> Self {
        let mut spacings = Vec::new();
        let mut stored_rows = Vec::new();
        let mut codes = Vec::new();
        for matrix in &network.matrices {
            let spacing = matrix.spacing(bits);
            spacings.push(spacing);
            for row in matrix.values.chunks(matrix.columns) {
                let row_codes = row.iter().map(|&weight| code_of(weight, spacing));
                let is_stored = row_codes.clone().any(|code| code != 0);
                stored_rows.push(is_stored.into());
                if is_stored {
                    codes.extend(row_codes);
                }
            }
        }
        let plane = |byte: usize| {
            let bytes: Vec<_> = codes.iter().map(|code| code.to_le_bytes()[byte]).collect();
            squeeze(&bytes)
        };
        Self {
            architecture: network.architecture.clone(),
            spacings,
            stored_rows: squeeze(&stored_rows),
            planes: [plane(0), plane(1)],
        }
    }

    pub fn load(&self) -> Result<Network> {
        let count = self
            .architecture
            .weight_count()
            .map_err(|cause| error!(Archive, "{cause}"))?;
        let mut network = Network::zeros(self.architecture.clone());
        let rows = network.matrices.iter().map(|matrix| matrix.rows).sum();
        let stored_rows = unsqueeze(&self.stored_rows, rows)?;
        if stored_rows.len() != rows || self.spacings.len() != network.matrices.len() {
            return Err(mismatch());
        }
        let low = unsqueeze(&self.planes[0], count)?;
        let high = unsqueeze(&self.planes[1], count)?;
        let mut codes = low
            .iter()
            .zip(&high)
            .map(|(&low, &high)| u16::from_le_bytes([low, high]));
        let mut stored_rows = stored_rows.into_iter();
        for (matrix, &spacing) in network.matrices.iter_mut().zip(&self.spacings) {
            for row in matrix.values.chunks_mut(matrix.columns) {
                if stored_rows.next() == Some(0) {
                    continue;
                }
                for weight in row {
                    *weight = weight_of(codes.next().ok_or_else(mismatch)?, spacing);
                }
            }
        }
        if network.is_finite() && codes.next().is_none() {
            Ok(network)
        } else {
            Err(mismatch())
        }
    }
}
