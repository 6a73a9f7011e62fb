//! What one step of a field spans, and what a bound comes to there.

use rayon::prelude::*;

use super::outliers::{self, Ends};
use crate::codec::{Bound, Tolerance};
use crate::series::Array;

/// A hair under 1%, so that a bound holds however someone else rounds the same product.
const PERCENT: f64 = 0.009_999_999_999_99;
/// By default, a positive step whose ends are this far apart is bounded pointwise.
const TWO_DECADES: f64 = 100.0;
const FINITE: Ends = [f64::MIN, f64::MAX];
const TUPLES_PER_JOB: usize = 1 << 15;

#[derive(Clone, Debug)]
pub struct Extent {
    /// The lowest and highest finite value of each component; zeros where it has none.
    pub components: Vec<Ends>,
    pub is_whole_numbers: bool,
}

impl Extent {
    pub fn of(array: &Array) -> Self {
        Self::of_values(&array.as_f64(), array.components())
    }

    /// What `bound` is measured against. A percentage leaves outliers out, to be kept exactly.
    pub fn under(bound: Bound, array: &Array) -> Self {
        let values = array.as_f64();
        let mut extent = Self::of_values(&values, array.components());
        if bound.is_percentage() && array.scalar().is_float() {
            extent.components = outliers::body(&values, &extent.components);
        }
        extent
    }

    fn of_values(values: &[f64], components: usize) -> Self {
        let ends = |component: usize| {
            let parts = values.par_chunks(TUPLES_PER_JOB * components);
            let ends_of_parts = parts.filter_map(|part| {
                let column = part.iter().skip(component).step_by(components).copied();
                outliers::ends_within(column, FINITE)
            });
            let ends_of_parts: Vec<_> = ends_of_parts.collect();
            outliers::ends_within(ends_of_parts.into_iter().flatten(), FINITE).unwrap_or_default()
        };
        let is_whole = |value: &f64| !value.is_finite() || value.fract() == 0.0;
        Self {
            components: (0..components).map(ends).collect(),
            is_whole_numbers: values.iter().all(is_whole),
        }
    }

    /// Half the range of the widest component. The whole might overflow.
    pub fn half_range(&self) -> f64 {
        let halves = self
            .components
            .iter()
            .map(|[low, high]| high * 0.5 - low * 0.5);
        halves.fold(0.0, f64::max)
    }

    /// What `bound` means for a step with this extent.
    pub fn tolerance(&self, bound: Bound) -> Tolerance {
        let ends = || self.components.iter();
        let low = ends().map(|[low, _]| *low).fold(f64::INFINITY, f64::min);
        let high = ends().map(|[_, high]| *high).fold(0.0, f64::max);
        match bound {
            Bound::Absolute(bound) => Tolerance::Absolute(bound),
            Bound::Pointwise(percent) => Tolerance::Relative(percent * PERCENT),
            Bound::None => Tolerance::Absolute(f64::INFINITY),
            Bound::Default if low > 0.0 && high > TWO_DECADES * low => {
                // At the largest value it then allows what the plain default would.
                let range_share = self.half_range() / high * 2.0;
                Tolerance::Relative(Bound::DEFAULT_PERCENT * PERCENT * range_share)
            }
            Bound::Default => self.tolerance(bound.plain()),
            Bound::Range(percent) => {
                let bound = percent * PERCENT * 2.0 * self.half_range();
                Tolerance::Absolute(bound.min(f64::MAX))
            }
        }
    }
}
