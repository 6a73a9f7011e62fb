//! Finds an FSI run's solid, in which there is no pressure.

use std::collections::HashSet;

use super::activity::{Activity, Sizes};
use crate::geometry::{Volume, place_of};
use crate::series::Place;

/// Pressures that fall straight to none from this share of the highest do so at a solid.
const LEAST_DROP: f64 = 0.2;
/// The same where the solid has no cell to itself.
const LEAST_THIN_DROP: f64 = 0.6;
/// Such a solid lines the wall, so it is in one cell of this many. A few nodes without a value are not.
const THIN_SOLID_ONE_IN: usize = 20;
/// A solid is nowhere this many times as fast as where the pressure is high.
const SPEED_MARGIN: f64 = 1.5;

struct Pressures<'a> {
    sizes: &'a Sizes,
    volume: &'a Volume,
}

impl Pressures<'_> {
    fn tuples(&self, cell: usize) -> impl Iterator<Item = usize> {
        self.sizes.tuples(cell, self.volume.get(cell).1)
    }

    fn has_none(&self, tuple: usize) -> bool {
        self.sizes.means[tuple] == 0.0
    }

    fn reaches(&self, cell: usize, high: f64) -> bool {
        self.tuples(cell).any(|own| self.sizes.means[own] >= high)
    }

    fn cells(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<usize> {
        let all = self.volume.iter().map(|(cell, ..)| cell);
        all.filter(|&cell| is_chosen(cell)).collect()
    }

    /// Whether any of the `empty` cells touches one with a pressure of at least `high`.
    fn touch(&self, empty: &[usize], high: f64, positions: &[[f64; 3]]) -> bool {
        let places = |&cell: &usize| {
            let nodes = self.volume.get(cell).1.iter();
            nodes.map(|&node| place_of(&positions[node as usize]))
        };
        let of_empty = HashSet::<_>::from_iter(empty.iter().flat_map(places));
        let pressed = self.cells(|cell| self.reaches(cell, high));
        pressed
            .iter()
            .flat_map(places)
            .any(|own| of_empty.contains(&own))
    }

    /// Of the cells `lacking` a pressure somewhere, those that do not merely lie at an outlet which
    /// is held at zero. There the fluid is faster than the solid is beside a `high` pressure.
    fn apart_from_outlets(&self, lacking: Vec<usize>, high: f64, speeds: &[f64]) -> Vec<usize> {
        let without = |&cell: &usize| self.tuples(cell).filter(|&own| self.has_none(own));
        let pressed = lacking.iter().filter(|&&cell| self.reaches(cell, high));
        let solid_speeds = pressed.flat_map(without).map(|node| speeds[node]);
        let fastest_solid = SPEED_MARGIN * solid_speeds.fold(0.0, f64::max);
        let is_at_outlet = |cell: &&usize| without(cell).any(|node| speeds[node] > fastest_solid);
        let at_outlets = lacking.iter().filter(is_at_outlet);
        let of_outlets = HashSet::<_>::from_iter(at_outlets.flat_map(without));
        let mut solid = lacking;
        solid.retain(|cell| without(cell).any(|node| !of_outlets.contains(&node)));
        solid
    }
}

/// Ascending. At an outlet that is held at zero the pressure falls gradually, and not beside a solid.
pub fn solid_cells(volume: &Volume, activity: &Activity, positions: &[[f64; 3]]) -> Vec<usize> {
    let sizes = &activity.pressure;
    let pressures = Pressures { sizes, volume };
    let of_fluid = || sizes.means.iter().copied().filter(|&own| own > 0.0);
    let Some(highest) = of_fluid().reduce(f64::max) else {
        return Vec::new();
    };
    let lacking = pressures.cells(|cell| pressures.tuples(cell).any(|own| pressures.has_none(own)));
    let mut empty = lacking.clone();
    empty.retain(|&cell| {
        pressures.tuples(cell).all(|own| pressures.has_none(own)) && volume.is_solid(cell)
    });
    let lowest_share = of_fluid().fold(highest, f64::min) / highest;
    if empty.is_empty() {
        let is_thin_solid = lowest_share > LEAST_THIN_DROP
            && THIN_SOLID_ONE_IN * lacking.len() > volume.iter().count();
        return if is_thin_solid { lacking } else { Vec::new() };
    }
    if lowest_share > LEAST_DROP {
        return lacking;
    }
    let high = LEAST_DROP * highest;
    if !pressures.touch(&empty, high, positions) {
        return Vec::new();
    }
    match (sizes.place, activity.velocity.place) {
        (Place::Point, Place::Point) => {
            pressures.apart_from_outlets(lacking, high, &activity.velocity.means)
        }
        _ => lacking,
    }
}
