//! Where the walk takes a field's nodes to be. This is frozen: see "Blocks and roles" in
//! `spec/field.md`.

use std::borrow::Cow;

use crate::numeric::{Cube, Position};

/// A linear map, row after row, that makes flat or long cells about even.
pub type Warp = [[f32; 3]; 3];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    pub warp: Option<Warp>,
    /// Where it is not the one around all the warped nodes.
    pub cube: Option<Cube>,
}

pub fn warped(warp: Option<Warp>, coordinates: &[[f64; 3]]) -> Cow<'_, [[f64; 3]]> {
    let Some(warp) = warp else {
        return coordinates.into();
    };
    let rows = warp.map(|row| row.map(f64::from));
    let moved = |&[x, y, z]: &[f64; 3]| rows.map(|[a, b, c]| a * x + b * y + c * z);
    coordinates.iter().map(moved).collect()
}

impl Placement {
    pub fn positions(&self, coordinates: &[[f64; 3]]) -> Vec<Position> {
        Cube::fit_in(self.cube, &warped(self.warp, coordinates))
    }
}
