//! How a reader shares out its memory.

use crate::format::Manifest;
use crate::net::Model;

/// In bytes. Together they are no more than the total.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Decoded values.
    pub values: usize,
    /// Decoded values that only guides read.
    pub sources: usize,
    pub layouts: usize,
    pub network_outputs: usize,
    pub meshes: usize,
    pub segments: usize,
    pub coordinates: usize,
    /// Unpacked attachments.
    pub packs: usize,
}

impl Budget {
    pub fn new(total: usize, manifest: &Manifest) -> Self {
        let part = total / 32;
        let has_sources = |id| !manifest.run(id).sources().is_empty();
        let (values, sources, layouts, network_outputs) = match manifest.model {
            Model::Field if manifest.run_ids().any(has_sources) => (12, 5, 7, 0),
            Model::Field => (16, 0, 8, 0),
            _ => (12, 0, 4, 8),
        };
        Self {
            values: values * part,
            sources: sources * part,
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
