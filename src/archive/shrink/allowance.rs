//! What is left of a new bound, once the error that a step has already is taken off.

use std::collections::HashMap;

use crate::archive::compress::before_printing;
use crate::archive::read::{Field, StepError};
use crate::codec::field::Frame;
use crate::codec::{Bound, Tolerance};
use crate::error::{Error, Result, error};
use crate::fit::{Extent, field};
use crate::layouts::Origin;
use crate::series::Array;

/// Recorded extremes lie a little within the originals', so a percentage of their range falls short
/// by up to this much.
const RANGE_SLACK: f64 = 1.02;

/// What an archive knows of one field at one step that is not exact.
pub struct Earlier {
    pub error: StepError,
    bound: Bound,
    /// None if the step holds exactly what an archive before that gave.
    frame: Option<Frame>,
    has_carried: bool,
}

/// By number.
pub fn lossy_steps(field: Field) -> Result<HashMap<i64, Earlier>> {
    let stored = field.track().stored();
    let errors = field.errors()?.into_iter();
    let errors: HashMap<_, _> = errors.map(|own| (own.number, own)).collect();
    let mut steps = HashMap::new();
    for id in stored.manifest.run_ids_of(field.id) {
        let run = stored.manifest.run(id);
        let frames = stored.frames(id)?;
        for (place, (number, array)) in run.arrays().enumerate() {
            let earlier = Earlier {
                error: errors[&number],
                bound: field.record().bound,
                frame: frames.get(array).cloned(),
                has_carried: run.carried_error(place) > 0.0,
            };
            if earlier.frame.is_some() || earlier.has_carried {
                steps.insert(number, earlier);
            }
        }
    }
    Ok(steps)
}

/// Whether `new` is no tighter than `old`, where their numbers alone can say.
pub fn is_no_tighter(new: Bound, old: Bound) -> Option<bool> {
    match (new, old.plain()) {
        (Bound::Absolute(new), Bound::Absolute(old))
        | (Bound::Range(new), Bound::Range(old))
        | (Bound::Pointwise(new), Bound::Pointwise(old)) => Some(new >= old),
        _ => None,
    }
}

impl Earlier {
    /// What the step spans, as far as that is known without decoding it.
    fn recorded_extent(&self) -> Option<Extent> {
        Some(Extent {
            components: self.frame.as_ref()?.extremes.clone(),
            is_whole_numbers: false,
        })
    }

    /// The most that its error is as a share of the original value, given values in this `extent`.
    fn share(&self, extent: &Extent) -> f64 {
        let tolerance = self.frame.as_ref().map(|frame| frame.tolerance);
        match (tolerance, self.bound) {
            (Some(Tolerance::Relative(share)), _) if !self.has_carried => share,
            (_, Bound::Pointwise(percent)) => percent / 100.0,
            _ => {
                let from_zero = |&[low, high]: &[f64; 2]| low.max(-high);
                let nearest = extent
                    .components
                    .iter()
                    .map(from_zero)
                    .fold(f64::INFINITY, f64::min);
                self.error.worst / (nearest - self.error.worst).max(0.0)
            }
        }
    }

    fn refusal(&self, new: Bound) -> Error {
        error!(
            Usage,
            "the bound {new} is tighter than its own, {}, at step {}; what an archive has lost cannot be brought back",
            self.bound,
            self.error.number
        )
    }

    /// Fails if the step's error may be beyond the `new` bound, for values in this `extent`.
    fn ensure_within(&self, new: Bound, extent: &Extent) -> Result<()> {
        let holds = || match extent.tolerance(new) {
            Tolerance::Absolute(allowed) => self.error.worst <= allowed,
            Tolerance::Relative(allowed) => self.share(extent) <= allowed,
        };
        match is_no_tighter(new, self.bound).unwrap_or_else(holds) {
            true => Ok(()),
            false => Err(self.refusal(new)),
        }
    }

    /// What coding the step again may add to its error, if it is to stay within `allowed`.
    fn left_of(&self, allowed: Tolerance, extent: &Extent) -> Tolerance {
        match allowed {
            Tolerance::Absolute(allowed) => {
                Tolerance::Absolute((allowed - self.error.worst).next_down().max(0.0))
            }
            Tolerance::Relative(allowed) => {
                let share = self.share(extent);
                Tolerance::Relative(((allowed - share) / (1.0 + share)).max(0.0))
            }
        }
    }

    /// How many times its present tolerance the `new` bound would leave it. Fails if that is tighter
    /// than the old one. Nothing is decoded.
    pub fn loosening(&self, new: Bound, origin: Origin) -> Result<f64> {
        let (Some(extent), Some(frame)) = (self.recorded_extent(), &self.frame) else {
            return Ok(1.0);
        };
        self.ensure_within(new, &extent)?;
        let allowed = extent.tolerance(new);
        let at_largest = |tolerance: Tolerance| tolerance.around(frame.largest());
        let is_tighter = at_largest(allowed) * RANGE_SLACK < self.error.bound;
        if is_tighter && is_no_tighter(new, self.bound).is_none() {
            return Err(self.refusal(new));
        }
        let printable = before_printing(allowed, &extent, origin);
        let left = printable.map_or(0.0, |own| at_largest(self.left_of(own, &extent)));
        Ok(left / (self.error.bound + f64::MIN_POSITIVE))
    }

    /// How to code the step's `decoded` values within the `new` bound. None if they must stay as they are.
    pub fn frame(&self, new: Bound, decoded: &Array, origin: Origin) -> Result<Option<Frame>> {
        let extent = Extent::under(new, decoded);
        self.ensure_within(new, &extent)?;
        // Errors can blur the gap that made outliers of some values, and a percentage left those out.
        let recorded = self
            .recorded_extent()
            .filter(|_| self.bound.is_percentage());
        let narrower = recorded.filter(|own| own.half_range() < extent.half_range());
        let allowed = narrower.as_ref().unwrap_or(&extent).tolerance(new);
        let printable = before_printing(allowed, &extent, origin);
        let left = printable.map(|own| self.left_of(own, &extent));
        Ok(left.and_then(|left| field::frame(left, &extent, decoded.scalar())))
    }
}
