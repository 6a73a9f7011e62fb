//! Closes the cuts between pieces, so that they are not taken for boundary.

use super::activity::{Activity, Sizes};
use crate::geometry::{Volume, originals};
use crate::series::{Face, Place};

/// Two nodes at one position are one if their averages differ by under this share of the range.
/// Those of a fluid and its solid do not.
const AGREEMENT: f64 = 0.01;

pub struct Seams {
    /// For each node, the one that stands for it.
    pub originals: Vec<u32>,
}

fn tolerance(values: &[f64]) -> f64 {
    let highest = values.iter().copied().fold(0.0, f64::max);
    let positive = values.iter().copied().filter(|&value| value > 0.0);
    AGREEMENT * (highest - positive.fold(highest, f64::min))
}

impl Seams {
    /// Values on cells do not tell two nodes apart.
    pub fn find(volume: &Volume, positions: &[[f64; 3]], activity: &Activity) -> Self {
        let mut compared = Vec::new();
        for Sizes { place, means, .. } in [&activity.velocity, &activity.pressure] {
            if *place == Place::Point {
                compared.push((means, tolerance(means)));
            }
        }
        let agree = |a: u32, b: u32| {
            let is_close = |&(values, tolerance): &(&Vec<f64>, f64)| {
                (values[a as usize] - values[b as usize]).abs() <= tolerance
            };
            compared.iter().all(is_close)
        };
        let moves = |node: u32| !activity.is_still(node);
        let mut originals = originals(positions, |a, b| moves(a) == moves(b) && agree(a, b));

        // Nodes at rest are on a cut only beside flow that crosses it. Others are the two sides of
        // a thin wall.
        let mut is_crossed = vec![false; positions.len()];
        for (node, &original) in (0..).zip(&originals) {
            is_crossed[original as usize] |= original != node && moves(node);
        }
        let mut is_on_cut = vec![false; positions.len()];
        for (_, _, nodes) in volume.iter() {
            let own = || nodes.iter().map(|&node| originals[node as usize] as usize);
            if own().any(|node| is_crossed[node]) {
                own().for_each(|node| is_on_cut[node] = true);
            }
        }
        for (node, original) in (0..).zip(&mut originals) {
            if !is_on_cut[*original as usize] {
                *original = node;
            }
        }
        Self { originals }
    }

    /// Puts a face on the nodes that the closed cells use.
    pub fn move_face(&self, face: &mut Face) {
        for nodes in face.contested.iter_mut().chain([&mut face.nodes]) {
            for node in nodes.iter_mut() {
                *node = self.originals[*node as usize];
            }
        }
    }
}
