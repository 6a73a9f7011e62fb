//! The layout of a multi-resolution hash encoding over the cube [−1, 1]ᵈ.

use crate::error::{Result, ensure};

/// Space and time.
pub(super) const MOST_AXES: usize = 4;
const MOST_LEVELS: usize = 32;
const MOST_FEATURES: usize = 8;
const MOST_TABLE_BITS: u8 = 20;
const FINEST_RESOLUTION: u32 = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct HashGrid {
    /// Cells along each axis, per level.
    pub resolutions: Vec<u32>,
    pub features: usize,
    /// A level has at most 2 to this power entries.
    pub table_bits: u8,
}

/// A grid vertex has the entry `first + (Σ coordinate × stride & mask)`.
pub struct Level {
    pub resolution: u32,
    pub strides: [u32; MOST_AXES],
    pub mask: u32,
    pub first: u32,
    pub entries: u32,
}

/// Multipliers for the levels too large to store whole. They are cut to the table's size, so that
/// no sum overflows the signed integers of a GPU. Frozen: see "Operations" in `spec/networks.md`.
const MULTIPLIERS: [u32; MOST_AXES] = [1, 2_654_435_761, 805_459_861, 3_674_653_429];

impl HashGrid {
    /// `levels` resolutions in geometric progression.
    pub fn spanning(
        levels: usize,
        coarsest: u32,
        finest: u32,
        features: usize,
        table_bits: u8,
    ) -> Self {
        let span = f64::from(finest) / f64::from(coarsest);
        let growth = span.powf(1.0 / (levels.max(2) - 1) as f64);
        let resolution =
            |level: usize| (f64::from(coarsest) * growth.powi(level as i32)).round() as u32;
        Self {
            resolutions: (0..levels).map(resolution).collect(),
            features,
            table_bits,
        }
    }

    pub(super) fn validate(&self, inputs: usize) -> Result<()> {
        let is_sound = inputs <= MOST_AXES
            && (1..=MOST_LEVELS).contains(&self.resolutions.len())
            && (1..=MOST_FEATURES).contains(&self.features)
            && (1..=MOST_TABLE_BITS).contains(&self.table_bits)
            && self
                .resolutions
                .iter()
                .all(|resolution| (1..=FINEST_RESOLUTION).contains(resolution));
        ensure!(
            is_sound,
            Usage,
            "a hash encoding may have up to {MOST_LEVELS} levels, {MOST_FEATURES} features, \
             {MOST_TABLE_BITS} table bits and a resolution of {FINEST_RESOLUTION}"
        );
        Ok(())
    }

    pub fn levels(&self, inputs: usize) -> Vec<Level> {
        let table = 1u32 << self.table_bits;
        let mut first = 0;
        let level = |&resolution: &u32| {
            let whole = (resolution + 1)
                .checked_pow(inputs as u32)
                .filter(|&vertices| vertices <= table);
            let strides = std::array::from_fn(|axis| {
                if whole.is_some() {
                    (resolution + 1).pow(axis as u32)
                } else {
                    MULTIPLIERS[axis] % table
                }
            });
            let level = Level {
                resolution,
                strides,
                mask: table - 1,
                first,
                entries: whole.unwrap_or(table),
            };
            first += level.entries;
            level
        };
        self.resolutions.iter().map(level).collect()
    }
}
