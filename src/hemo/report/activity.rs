//! What each node or cell does over the interval, which tells the wall from the fluid, and that
//! from a solid.

use glamx::DVec3 as Vector;
use rayon::prelude::*;

use super::fields::Fields;
use super::gaps::Gaps;
use super::interval::{Schedule, numbers};
use super::readings::ensure_covers;
use crate::archive::{Archive, Field};
use crate::error::Result;
use crate::geometry::{BoundaryFace, Volume};
use crate::series::{Array, Place};

/// A pressure under this share of the largest is rounding noise around zero.
const NOISE: f64 = 1e-9;

/// The time average of a field's size, on points or on cells.
pub struct Sizes {
    pub place: Place,
    pub means: Vec<f64>,
    /// Whether it has a fill value, or no number, in place of a result.
    has_gap: Vec<bool>,
}

impl Sizes {
    /// Those of its tuples that a cell, or a face of that cell, has with these `nodes`.
    pub fn tuples(&self, cell: usize, nodes: &[u32]) -> impl Iterator<Item = usize> {
        let (own, nodes) = match self.place {
            Place::Cell => (Some(cell), &[][..]),
            _ => (None, nodes),
        };
        nodes.iter().map(|&node| node as usize).chain(own)
    }

    fn has_gap_in(&self, cell: usize, nodes: &[u32]) -> bool {
        self.tuples(cell, nodes).any(|tuple| self.has_gap[tuple])
    }
}

/// Sums up one field, a step at a time.
struct Watch {
    sizes: Sizes,
    gaps: Gaps,
}

impl Watch {
    fn new(field: Field) -> Self {
        let tuples = field.tuples();
        let gaps = match field.key().components {
            1 => Gaps::of_pressure(tuples),
            _ => Gaps::of_vector(tuples),
        };
        let sizes = Sizes {
            place: field.key().place,
            means: vec![0.0; tuples],
            has_gap: Vec::new(),
        };
        Self { sizes, gaps }
    }

    fn add(&mut self, array: &Array, weight: f64) {
        self.gaps.add(array, weight);
        let values = array.as_f64();
        let tuples = values.chunks(array.components());
        for (mean, tuple) in self.sizes.means.iter_mut().zip(tuples) {
            *mean += weight * tuple.iter().map(|x| x * x).sum::<f64>().sqrt();
        }
    }

    fn finish(self) -> Sizes {
        let tuples = 0..self.sizes.means.len();
        Sizes {
            has_gap: tuples.map(|tuple| self.gaps.is_at(tuple)).collect(),
            ..self.sizes
        }
    }
}

/// The products of a vector's components with each other: the squares, then xy, yz and zx.
fn products(Vector { x, y, z }: Vector) -> [f64; 6] {
    [x * x, y * y, z * z, x * y, y * z, z * x]
}

fn add_moments(moments: &mut [[f32; 6]], velocity: &Array, weight: f64) {
    let values = velocity.as_f64();
    for (sums, &tuple) in moments.iter_mut().zip(values.as_chunks().0) {
        for (sum, product) in sums.iter_mut().zip(products(Vector::from_array(tuple))) {
            *sum += (weight * product) as f32;
        }
    }
}

pub struct Activity {
    pub velocity: Sizes,
    /// Zero where there is none: only noise, or a fill value.
    pub pressure: Sizes,
    shear: Option<Sizes>,
    /// The time average of the velocity's [`products`], which gives its size along any direction.
    moments: Vec<[f32; 6]>,
}

impl Activity {
    pub fn measure(archive: &Archive, fields: &Fields, schedule: &Schedule) -> Result<Self> {
        let mut watched = vec![fields.velocity, fields.pressure];
        watched.extend(fields.shear);
        let mut watches = Vec::from_iter(watched.iter().map(|&field| Watch::new(field)));
        let mut moments = vec![[0.0; 6]; fields.velocity.tuples()];
        archive.for_each_step(&watched, &numbers(&schedule.averaged), |number, arrays| {
            for (&field, array) in watched.iter().zip(arrays) {
                ensure_covers(field, array)?;
            }
            let weight = schedule.weight_of(number).unwrap_or_default();
            let pairs = watches.par_iter_mut().zip(arrays);
            rayon::join(
                || pairs.for_each(|(watch, array)| watch.add(array, weight)),
                || add_moments(&mut moments, &arrays[0], weight),
            );
            Ok(())
        })?;
        let mut sizes = watches.into_iter().map(Watch::finish);
        let mut activity = Self {
            velocity: sizes.next().expect("it was watched"),
            pressure: sizes.next().expect("it was watched"),
            shear: sizes.next(),
            moments,
        };
        activity.clear_false_pressures();
        Ok(activity)
    }

    fn clear_false_pressures(&mut self) {
        let Sizes { means, has_gap, .. } = &mut self.pressure;
        for (pressure, &has_gap) in means.iter_mut().zip(&*has_gap) {
            if has_gap {
                *pressure = 0.0;
            }
        }
        let noise = NOISE * means.iter().copied().fold(0.0, f64::max);
        for pressure in means {
            if *pressure < noise {
                *pressure = 0.0;
            }
        }
    }

    /// Whether a node is known never to move.
    pub fn is_still(&self, node: u32) -> bool {
        self.velocity.place == Place::Point && self.velocity.means[node as usize] == 0.0
    }

    /// Whether any field has a gap in a cell, or on a face of it, with these `nodes`.
    pub fn has_gap_in(&self, cell: usize, nodes: &[u32]) -> bool {
        let mut all = [&self.velocity, &self.pressure]
            .into_iter()
            .chain(&self.shear);
        all.any(|sizes| sizes.has_gap_in(cell, nodes))
    }

    /// For each of the velocity's tuples, whether it is a result in one of the `volume`'s cells.
    pub fn counted_velocities(&self, volume: &Volume) -> Vec<bool> {
        let mut is_counted = vec![false; self.velocity.means.len()];
        for (cell, _, nodes) in volume.iter() {
            for tuple in self.velocity.tuples(cell, nodes) {
                is_counted[tuple] = !self.velocity.has_gap[tuple];
            }
        }
        is_counted
    }

    /// The root mean square, over a face and over time, of what `square` makes of the moments.
    fn root_mean(&self, face: &BoundaryFace, square: impl Fn([f64; 6]) -> f64) -> f64 {
        let tuples = || self.velocity.tuples(face.cell, &face.nodes);
        let squares = tuples().map(|tuple| square(self.moments[tuple].map(f64::from)));
        (squares.sum::<f64>() / tuples().count() as f64)
            .abs()
            .sqrt()
    }

    /// The fluid's usual speed at a face.
    pub fn speed_on(&self, face: &BoundaryFace) -> f64 {
        self.root_mean(face, |[xx, yy, zz, ..]| xx + yy + zz)
    }

    /// The same either way along a `direction`, times that one's length.
    pub fn speed_along(&self, face: &BoundaryFace, direction: Vector) -> f64 {
        let [xx, yy, zz, xy, yz, zx] = products(direction);
        let factors = [xx, yy, zz, 2.0 * xy, 2.0 * yz, 2.0 * zx];
        self.root_mean(face, |moments| {
            moments.iter().zip(factors).map(|(a, b)| a * b).sum()
        })
    }
}
