//! Finds the nodes at which a field has a fill value, or no number, in place of a result.

use crate::codec::Bound;
use crate::fit::Extent;
use crate::series::Array;

/// A value this many times the field's usual size is no result.
const GIANT: f64 = 100.0;
/// Nor is one this large, whatever the rest are.
const RUBBISH: f64 = 1e15;

/// Watches one field over the steps.
pub struct Gaps {
    /// Whether a node that is an outlier most of the time counts, however small its values are. A
    /// wall's zero velocity may be an outlier and is a result; a zero among arterial pressures is not.
    counts_any_outlier: bool,
    /// The largest size of any value that is no outlier.
    usual_size: f64,
    /// At each node: the largest size, and the share of time as an outlier.
    largest: Vec<f64>,
    outlying: Vec<f64>,
}

impl Gaps {
    pub fn of_vector(nodes: usize) -> Self {
        Self {
            counts_any_outlier: false,
            usual_size: 0.0,
            largest: vec![0.0; nodes],
            outlying: vec![0.0; nodes],
        }
    }

    pub fn of_pressure(nodes: usize) -> Self {
        Self {
            counts_any_outlier: true,
            ..Self::of_vector(nodes)
        }
    }

    /// `weight` is the step's share of the time.
    pub fn add(&mut self, step: &Array, weight: f64) {
        let usual = Extent::under(Bound::Default, step);
        // Among very few distinct values, nothing says which are the usual ones.
        let is_telling = usual.half_range() > 0.0;
        let ends = usual.components.as_flattened().iter();
        let size = ends.fold(0.0, |size: f64, end| size.max(end.abs()));
        if is_telling {
            self.usual_size = self.usual_size.max(size);
        }
        let margin = if is_telling {
            size / 2.0
        } else {
            f64::INFINITY
        };
        let nodes = self.largest.iter_mut().zip(&mut self.outlying);
        for ((largest, outlying), tuple) in nodes.zip(step.to_f64().chunks(step.components())) {
            for (&value, [low, high]) in tuple.iter().zip(&usual.components) {
                let size = if value.is_nan() { RUBBISH } else { value.abs() };
                *largest = largest.max(size);
                if value < low - margin || value > high + margin {
                    *outlying += weight;
                }
            }
        }
    }

    pub fn is_at(&self, node: usize) -> bool {
        let largest = self.largest[node];
        let is_giant = self.usual_size > 0.0 && largest > GIANT * self.usual_size;
        let is_mostly_outlying = self.counts_any_outlier && self.outlying[node] > 0.5;
        largest >= RUBBISH || is_giant || is_mostly_outlying
    }
}
