//! Positions as single-precision coordinates in the cube [−1, 1]³. The arithmetic is frozen.

use super::Position;

/// No coordinate lies farther from the centre of a given cube, in its radii.
const FARTHEST: f32 = 1024.0;

/// A uniform scaling about the centre of a bounding box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cube {
    pub centre: [f64; 3],
    /// Half the box's extent along each axis.
    pub reach: [f64; 3],
}

impl Cube {
    /// The box around the finite coordinates.
    pub fn around(positions: &[[f64; 3]]) -> Self {
        let (mut low, mut high) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
        for position in positions {
            for axis in (0..3).filter(|&axis| position[axis].is_finite()) {
                // Halves cannot overflow when they are added.
                let half = position[axis] * 0.5;
                low[axis] = if half < low[axis] { half } else { low[axis] };
                high[axis] = if half > high[axis] { half } else { high[axis] };
            }
        }
        let finite = |x: f64| if x.is_finite() { x } else { 0.0 };
        Self {
            centre: [0, 1, 2].map(|axis| finite(high[axis] + low[axis])),
            reach: [0, 1, 2].map(|axis| finite(high[axis] - low[axis])),
        }
    }

    pub fn radius(&self) -> f64 {
        self.reach.into_iter().fold(0.0, f64::max)
    }

    /// A coordinate that is not finite goes to the centre.
    pub fn enter(&self, position: [f64; 3]) -> Position {
        let radius = self.radius();
        // Adding zero turns −0 into +0, so that equal positions have equal bits.
        [0, 1, 2]
            .map(|axis| ((position[axis] - self.centre[axis]) / radius) as f32)
            .map(|x| if x.is_finite() { x + 0.0 } else { 0.0 })
    }

    pub fn leave(&self, position: Position) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.centre[axis] + f64::from(position[axis]) * self.radius())
    }

    /// All of `positions`, in the cube `given`, or else in the one around them.
    pub fn fit_in(given: Option<Self>, positions: &[[f64; 3]]) -> Vec<Position> {
        let Some(cube) = given else {
            return Self::fit(positions);
        };
        let enter =
            |&position: &[f64; 3]| cube.enter(position).map(|x| x.clamp(-FARTHEST, FARTHEST));
        positions.iter().map(enter).collect()
    }

    /// All of `positions`, in the cube around them.
    pub fn fit(positions: &[[f64; 3]]) -> Vec<Position> {
        let cube = Self::around(positions);
        positions
            .iter()
            .map(|&position| cube.enter(position))
            .collect()
    }
}
