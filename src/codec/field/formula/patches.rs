//! The faces of surface meshes that lie on a volume's boundary.

use std::collections::HashMap;

use super::rows::Source;
use crate::geometry::{Body, FaceKey};

/// A cell of a patch, on the volume's points.
pub struct PatchFace {
    pub source: Source,
    pub nodes: Vec<u32>,
}

#[derive(Default)]
pub struct Patches {
    pub faces: Vec<PatchFace>,
    /// The first with each set of points.
    by_key: HashMap<FaceKey, Source>,
}

/// For each cell of a `patch`, its points among the `volume`'s, if all are there.
pub fn faces_in(patch: &Body, volume: &Body) -> Vec<Option<Vec<u32>>> {
    let in_volume = patch.points_in(volume);
    let moved = |nodes: &[u32]| nodes.iter().map(|&node| in_volume[node as usize]).collect();
    patch
        .cells_in(0..patch.cell_count())
        .iter()
        .map(|cell| moved(cell.nodes))
        .collect()
}

impl Patches {
    pub fn add(&mut self, input: u32, patch: &Body, volume: &Body) {
        for (node, nodes) in (0..).zip(faces_in(patch, volume)) {
            let Some(nodes) = nodes else { continue };
            let source = Source { input, node };
            self.by_key.entry(FaceKey::of(&nodes)).or_insert(source);
            self.faces.push(PatchFace { source, nodes });
        }
    }

    pub fn find(&self, face: FaceKey) -> Option<Source> {
        self.by_key.get(&face).copied()
    }
}
