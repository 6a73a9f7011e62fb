//! How a reader shares out its memory.

use crate::net::Model;

/// In bytes. Together they are no more than the total.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Decoded values.
    pub values: usize,
    pub layouts: usize,
    pub network_outputs: usize,
    pub meshes: usize,
    pub segments: usize,
    pub coordinates: usize,
    /// Unpacked attachments.
    pub packs: usize,
}

impl Budget {
    pub fn new(total: usize, model: Model) -> Self {
        let part = total / 32;
        let (values, layouts, network_outputs) = match model {
            Model::Field => (16, 8, 0),
            _ => (12, 4, 8),
        };
        Self {
            values: values * part,
            layouts: layouts * part,
            network_outputs: network_outputs * part,
            meshes: 4 * part,
            segments: 2 * part,
            coordinates: part,
            packs: part,
        }
    }

    /// Of the values, those that a scan hands out at once.
    pub fn batch(self) -> usize {
        self.values / 4
    }

    /// Of the values, those that a scan keeps for later.
    pub fn ahead(self) -> usize {
        self.values - self.batch()
    }
}
