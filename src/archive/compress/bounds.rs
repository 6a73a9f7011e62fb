//! Which bound each array gets.

use std::cell::OnceCell;
use std::sync::Arc;

use rayon::prelude::*;

use super::options::{ExactSteps, Options};
use crate::codec::field::Frame;
use crate::codec::{Bound, Tolerance};
use crate::fit::{Extent, field};
use crate::geometry::{Body, leeway};
use crate::layouts::Origin;
use crate::limits::MAX_COMPONENTS;
use crate::net::Model;
use crate::series::{Array, FieldKey, Place, Step};

/// The bound that the options set for a field.
pub fn bound_for(options: &Options, key: &FieldKey, origin: Origin) -> Bound {
    let is_measured = matches!(key.place, Place::Point | Place::Cell)
        && (key.scalar.is_float() || origin.is_image)
        && key.components <= MAX_COMPONENTS;
    let named = options.named_bound(&key.name);
    if key.place == Place::Motion {
        let is_distance = |bound: &Bound| matches!(bound, Bound::Absolute(_) | Bound::Range(_));
        let can_be_bounded = key.scalar.is_float() && options.model == Model::Field;
        let bound = named.filter(|bound| can_be_bounded && is_distance(bound));
        return bound.unwrap_or(Bound::EXACT);
    }
    match named.unwrap_or(options.bound) {
        _ if !is_measured => Bound::EXACT,
        bound if options.model == Model::Field && !origin.is_image => bound,
        bound => bound.plain(),
    }
}

fn is_kept_exact(options: &Options, origin: Origin, step: &Step) -> bool {
    match options.exact_steps {
        Some(ExactSteps::Last) => origin.last == Some(step.number),
        Some(ExactSteps::Range(range)) => range.contains(step.number),
        None => false,
    }
}

/// For the step's moved `points`. Their bound is tightened until it can turn no cell inside out.
pub fn frame_for_motion(
    options: &Options,
    origin: Origin,
    step: &Step,
    (key, points): &(FieldKey, Arc<Array>),
) -> Option<Frame> {
    let bound = bound_for(options, key, origin);
    if bound == Bound::EXACT || is_kept_exact(options, origin, step) {
        return None;
    }
    let extent = Extent::under(bound, points);
    let asked = extent.tolerance(bound).around(1.0);
    let safe = asked.min(leeway(&Body::new(step.mesh.clone())));
    let tolerance = before_printing(Tolerance::Absolute(safe), &extent, origin)?;
    field::frame(tolerance, &extent, key.scalar)
}

/// What is left of a `tolerance` once printing has had its share. Nothing if that is the most of it.
pub fn before_printing(tolerance: Tolerance, extent: &Extent, origin: Origin) -> Option<Tolerance> {
    /// Half of the last digit, and a little for a reader that parses to single precision.
    const ROUNDING: f64 = 0.625;
    let Some(digits) = origin.digits else {
        return Some(tolerance);
    };
    let rounding = ROUNDING * 10f64.powi(1 - digits as i32);
    let less = |bound: f64, margin: f64| (bound >= 2.0 * margin).then_some(bound - margin);
    match tolerance {
        Tolerance::Absolute(bound) => {
            let ends = extent.components.as_flattened().iter();
            let largest = ends.fold(0.0, |largest, end| end.abs().max(largest));
            let decade = 10f64.powf(largest.log10().floor());
            less(bound, rounding * decade).map(Tolerance::Absolute)
        }
        Tolerance::Relative(share) => {
            less(share, rounding * (1.0 + share)).map(Tolerance::Relative)
        }
    }
}

/// How each of the step's arrays will be bounded, or nothing if it must be exact.
pub fn frames_for(options: &Options, origin: Origin, step: &Step) -> Vec<Option<Frame>> {
    step.arrays
        .par_iter()
        .map(|(key, array)| Framer::new(origin, step, key, array).frame(options))
        .collect()
}

/// Bounds one array under any options, and looks through its values no more than it must.
pub struct Framer<'a> {
    origin: Origin,
    step: &'a Step,
    key: &'a FieldKey,
    array: &'a Array,
    /// With its outliers, and without.
    extents: [OnceCell<Extent>; 2],
}

impl<'a> Framer<'a> {
    pub fn new(origin: Origin, step: &'a Step, key: &'a FieldKey, array: &'a Array) -> Self {
        Self {
            origin,
            step,
            key,
            array,
            extents: Default::default(),
        }
    }

    pub fn frame(&self, options: &Options) -> Option<Frame> {
        let Self {
            origin,
            step,
            key,
            array,
            ..
        } = *self;
        let bound = bound_for(options, key, origin);
        let nodes = match key.place {
            Place::Point => step.mesh.points().count(),
            _ => step.mesh.topology().cell_count(),
        };
        if bound == Bound::EXACT || array.tuples() != nodes || is_kept_exact(options, origin, step)
        {
            return None;
        }
        let extent = &self.extents[usize::from(bound.is_percentage())];
        let extent = extent.get_or_init(|| Extent::under(bound, array));
        let is_ids =
            extent.is_whole_numbers && !origin.is_image && options.named_bound(&key.name).is_none();
        if is_ids {
            return None;
        }
        let tolerance = before_printing(extent.tolerance(bound), extent, origin)?;
        field::frame(tolerance, extent, key.scalar)
    }
}
