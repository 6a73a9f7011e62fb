//! Which bound each array gets.

use rayon::prelude::*;

use super::options::{ExactSteps, Options};
use crate::codec::Bound;
use crate::codec::field::Frame;
use crate::fit::{Extent, field};
use crate::layouts::Origin;
use crate::limits::MAX_COMPONENTS;
use crate::net::Model;
use crate::series::{Array, FieldKey, Place, Step};

/// The bound that the options set for a field.
pub fn bound_for(options: &Options, key: &FieldKey, origin: Origin) -> Bound {
    let is_measured = matches!(key.place, Place::Point | Place::Cell)
        && (key.scalar.is_float() || origin.is_image)
        && key.components <= MAX_COMPONENTS;
    match options.named_bound(&key.name).unwrap_or(options.bound) {
        _ if !is_measured => Bound::EXACT,
        bound if options.model == Model::Field && !origin.is_image => bound,
        bound => bound.plain(),
    }
}

/// How each of the step's arrays will be bounded, or nothing if it must be exact.
pub fn frames_for(options: &Options, origin: Origin, step: &Step) -> Vec<Option<Frame>> {
    let is_kept_exact = match options.exact_steps {
        Some(ExactSteps::Last) => origin.last == Some(step.number),
        Some(ExactSteps::Range(range)) => range.contains(step.number),
        None => false,
    };
    if is_kept_exact {
        return vec![None; step.arrays.len()];
    }
    step.arrays
        .par_iter()
        .map(|(key, array)| frame_for(options, origin, step, key, array))
        .collect()
}

fn frame_for(
    options: &Options,
    origin: Origin,
    step: &Step,
    key: &FieldKey,
    array: &Array,
) -> Option<Frame> {
    let bound = bound_for(options, key, origin);
    let nodes = match key.place {
        Place::Point => step.mesh.points().count(),
        _ => step.mesh.topology().cell_count(),
    };
    if bound == Bound::EXACT || array.tuples() != nodes {
        return None;
    }
    let extent = Extent::under(bound, array);
    let is_ids =
        extent.is_whole_numbers && !origin.is_image && options.named_bound(&key.name).is_none();
    if is_ids {
        return None;
    }
    field::frame(extent.tolerance(bound), &extent, key.scalar)
}
