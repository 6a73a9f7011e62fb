//! The box that a network covers, and the distances that it gives there.

use xxhash_rust::xxh3::xxh3_64;

use super::surface::Surface;
use crate::net::Network;
use crate::numeric::Cube;

/// The network's output is the distance in radii times this, which suits its starting weights.
pub const GAIN: f64 = 4.0;

/// The box in which the network was trained, with a margin around the surface.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub cube: Cube,
    pub low: [f64; 3],
    pub high: [f64; 3],
}

impl Frame {
    pub fn around(surface: &Surface) -> Self {
        let tight = Cube::around(&surface.vertices);
        let margin = 0.05 * tight.radius();
        let cube = Cube {
            reach: tight.reach.map(|reach| reach + margin),
            ..tight
        };
        Self {
            cube,
            low: [0, 1, 2].map(|axis| cube.centre[axis] - cube.reach[axis]),
            high: [0, 1, 2].map(|axis| cube.centre[axis] + cube.reach[axis]),
        }
    }

    fn nearest_inside(&self, point: &[f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| point[axis].max(self.low[axis]).min(self.high[axis]))
    }

    fn distance_to_box(&self, point: &[f64; 3]) -> f64 {
        let inside = self.nearest_inside(point);
        let squares = inside.iter().zip(point).map(|(a, b)| (a - b) * (a - b));
        squares.sum::<f64>().sqrt()
    }

    /// Outside the box, the distance at the nearest point of the box plus the way there.
    pub fn distances(&self, network: &Network, points: &[[f64; 3]]) -> Vec<f64> {
        let inputs: Vec<_> = points
            .iter()
            .flat_map(|point| self.cube.enter(self.nearest_inside(point)))
            .collect();
        let outputs = network.predict(&inputs);
        let scale = self.cube.radius() / GAIN;
        points
            .iter()
            .zip(outputs)
            .map(|(point, output)| f64::from(output) * scale + self.distance_to_box(point))
            .collect()
    }

    /// Names the network's values on a small lattice.
    pub fn fingerprint(&self, network: &Network) -> u64 {
        let point = |at: i32| {
            let index = [at % 8, at / 8 % 8, at / 64];
            self.cube.leave(index.map(|k| k as f32 * 0.25 - 0.875))
        };
        let points: Vec<_> = (0..512).map(point).collect();
        let distances = self.distances(network, &points);
        xxh3_64(bytemuck::cast_slice(&distances))
    }
}
