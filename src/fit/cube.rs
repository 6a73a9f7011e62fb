//! Chooses the cube in which a field's nodes get their single-precision positions.

use crate::codec::field::{Placement, Warp, warped};
use crate::numeric::Cube;

const SAMPLED_NODES: usize = 4096;
/// At each end of each axis, this share of the nodes may be strays.
const STRAY_SHARE: f64 = 0.01;
/// Strays that widen the cube this many times leave the rest too few digits, and too little of the
/// coordinate network.
const WIDENING: f64 = 64.0;

/// The box that has all but the outermost few nodes along each axis.
fn bulk(coordinates: &[[f64; 3]]) -> Option<Cube> {
    let stride = coordinates.len().div_ceil(SAMPLED_NODES).max(1);
    let mut corners = [[0.0; 3]; 2];
    for axis in 0..3 {
        let sample = coordinates
            .iter()
            .step_by(stride)
            .map(|position| position[axis]);
        let mut sample: Vec<_> = sample.filter(|x| x.is_finite()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        let strays = (sample.len() as f64 * STRAY_SHARE).ceil() as usize;
        let inner = sample.get(strays..sample.len().checked_sub(strays)?)?;
        corners[0][axis] = *inner.first()?;
        corners[1][axis] = *inner.last()?;
    }
    Some(Cube::around(&corners))
}

/// Nothing if the one around all the nodes will do.
fn without_strays(coordinates: &[[f64; 3]]) -> Option<Cube> {
    let whole = Cube::around(coordinates).radius();
    bulk(coordinates).filter(|bulk| bulk.radius() > 0.0 && whole > WIDENING * bulk.radius())
}

pub fn placement(warp: Option<Warp>, coordinates: &[[f64; 3]]) -> Placement {
    let cube = without_strays(&warped(warp, coordinates));
    Placement { warp, cube }
}
