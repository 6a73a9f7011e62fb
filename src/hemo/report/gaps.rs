//! Finds the nodes at which a field has a fill value, or no number, in place of a result.

use crate::codec::Bound;
use crate::fit::Extent;
use crate::series::Array;

/// A value this many times the field's usual size is no result.
const GIANT: f64 = 100.0;

/// Watches one field over the steps.
pub struct Gaps {
    /// Whether a node that is an outlier most of the time counts, however small its values are. A
    /// wall's zero velocity may be an outlier and is a result; a zero among arterial pressures is not.
    counts_any_outlier: bool,
    /// The largest size of any value that is no outlier.
    usual_size: f64,
    /// At each node: the largest size, which is infinite for NaN, and the share of time as an outlier.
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
        let usual = Extent::under(Bound::Default, step).components;
        let ends = usual.as_flattened().iter();
        self.usual_size = ends.fold(self.usual_size, |size, end| size.max(end.abs()));
        let nodes = self.largest.iter_mut().zip(&mut self.outlying);
        for ((largest, outlying), tuple) in nodes.zip(step.to_f64().chunks(step.components())) {
            for (&value, [low, high]) in tuple.iter().zip(&usual) {
                let size = if value.is_nan() {
                    f64::INFINITY
                } else {
                    value.abs()
                };
                *largest = largest.max(size);
                if !(low..=high).contains(&&value) {
                    *outlying += weight;
                }
            }
        }
    }

    pub fn is_at(&self, node: usize) -> bool {
        let largest = self.largest[node];
        let is_giant = self.usual_size > 0.0 && largest > GIANT * self.usual_size;
        largest.is_infinite() || is_giant || (self.counts_any_outlier && self.outlying[node] > 0.5)
    }
}
