//! Chooses the regions of a mesh that stand for all of it.

use rayon::prelude::*;

use crate::codec::field::blocks;
use crate::fit::cube::placement;
use crate::fit::warp::evening;
use crate::series::Mesh;

/// The mesh is halved this many times, and each part gives one region.
const STRATA_SPLITS: u32 = 4;
/// A region has no more than this share of its part's points, within the sizes that follow.
const ONE_IN: usize = 8;
const LEAST_POINTS: usize = 300;
const MOST_POINTS: usize = 1500;

/// Each is compact, and its points ascend. A small mesh is one region.
pub fn regions(mesh: &Mesh) -> Vec<Vec<u32>> {
    let count = mesh.points().count();
    let points = Vec::from_iter(0..count as u32);
    let most = ((count >> STRATA_SPLITS) / ONE_IN + 1).clamp(LEAST_POINTS, MOST_POINTS);
    if count <= most << STRATA_SPLITS {
        return vec![points];
    }
    let coordinates = mesh.points().positions();
    let positions = placement(evening(mesh), &coordinates).positions(&coordinates);
    let narrow = |(index, mut region): (usize, Vec<u32>)| {
        // Neighbouring parts take different halves, so that no side of the mesh is favoured.
        let mut turns =
            xxhash_rust::xxh3::xxh3_64(&[index as u8 / 2]) ^ (index as u64 % 2 * u64::MAX);
        while region.len() > most {
            region = blocks::split(&positions, region, 1).swap_remove(turns as usize % 2);
            turns /= 2;
        }
        region
    };
    let strata = blocks::split(&positions, points, STRATA_SPLITS);
    strata.into_par_iter().enumerate().map(narrow).collect()
}
