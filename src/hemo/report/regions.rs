//! Groups faces of the boundary that have no name.

use std::collections::HashMap;
use std::hash::Hash;

use super::patch::area_vector;
use crate::geometry::BoundaryFace;
use crate::hemo::motion::Pose;
use crate::hemo::shape::edges;

/// Two faces are in one group if they have a key in common and `can_join`.
fn groups<K: Hash + Eq>(
    faces: Vec<BoundaryFace>,
    keys_of: impl Fn(&BoundaryFace) -> Vec<K>,
    can_join: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<BoundaryFace>> {
    let mut holders = HashMap::<K, Vec<usize>>::new();
    for (index, face) in faces.iter().enumerate() {
        for key in keys_of(face) {
            holders.entry(key).or_default().push(index);
        }
    }
    let mut waiting = Vec::from_iter(faces.into_iter().map(Some));
    let mut groups = Vec::new();
    for seed in (0..waiting.len()).rev() {
        let mut group = Vec::new();
        let mut reached = vec![seed];
        while let Some(index) = reached.pop() {
            let Some(face) = waiting[index].take() else {
                continue;
            };
            for key in keys_of(&face) {
                let neighbours = holders[&key].iter();
                reached.extend(neighbours.filter(|&&other| can_join(index, other)));
            }
            group.push((index, face));
        }
        if !group.is_empty() {
            group.sort_by_key(|&(index, _)| index);
            groups.push(group.into_iter().map(|(_, face)| face).collect());
        }
    }
    groups
}

/// Faces that share a node which moves.
pub fn between_still_nodes(
    faces: Vec<BoundaryFace>,
    is_still: impl Fn(u32) -> bool,
) -> Vec<Vec<BoundaryFace>> {
    let moving_nodes = |face: &BoundaryFace| {
        let nodes = face.nodes.iter().copied();
        nodes.filter(|&node| !is_still(node)).collect()
    };
    groups(faces, moving_nodes, |_, _| true)
}

/// Faces that meet along an edge, at less than so many `degrees`.
pub fn between_rims(faces: Vec<BoundaryFace>, pose: &Pose, degrees: f64) -> Vec<Vec<BoundaryFace>> {
    let normal = |face: &BoundaryFace| area_vector(&face.nodes, pose).normalize_or_zero();
    let normals = Vec::from_iter(faces.iter().map(normal));
    let edges_of = |face: &BoundaryFace| {
        let unordered = |(from, to): (u32, u32)| (from.min(to), from.max(to));
        edges(&face.nodes).map(unordered).collect()
    };
    let is_smooth = |a: usize, b: usize| normals[a].dot(normals[b]) > degrees.to_radians().cos();
    groups(faces, edges_of, is_smooth)
}
