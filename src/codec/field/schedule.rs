//! The order in which a window's steps are visited, and how earlier ones predict each.
//!
//! Every eighth step comes first, then those halfway between, and so on. Interpolating like this
//! takes a fifth fewer bytes than going forward in time.
//!
//! The constants are frozen. See "A window's schedule" in `spec/field.md`.

use super::Tuning;
use crate::numeric::Lanes;
use crate::numeric::elementary::{exp, rough_log2};

pub const TAPS: usize = 4;
const COARSEST_STRIDE: usize = 8;
/// The rougher and the smoother filter: each one's length in main lengths, and its nugget.
const ROUGHER_LENGTH: f32 = 0.5;
const ROUGHER_NUGGET: f32 = 0.1;
const SMOOTHER_LENGTH: f32 = 3.0;
const SMOOTHER_NUGGET: f32 = 1e-5;
/// The most that a tap is scaled, up or down, to the unit of the step that it predicts.
const LARGEST_CONVERSION: f64 = 8.0;
/// The gap of the first visit, which has no taps.
const FIRST_GAP: f32 = 3.0;
/// These bring the gap and the progress into the range that a network likes.
const GAP_GAIN: f32 = 0.25;
const GAP_OFFSET: f32 = 0.5;
const PROGRESS_GAIN: f32 = 0.375;
const PROGRESS_OFFSET: f32 = 1.5;

pub type Filter = [f32; TAPS];

pub struct Visit {
    pub step: usize,
    /// The nearest steps already visited, nearest first.
    pub taps: [usize; TAPS],
    /// Weights on the taps that predict this step.
    pub main: Filter,
    /// How a rougher and a smoother filter differ from the main one.
    pub rougher: Filter,
    pub smoother: Filter,
    /// The steps on either side at this level, and the adjacent ones. Both are mirrored at the ends.
    pub peers: [usize; 2],
    pub adjacent: [usize; 2],
    /// How much more an error matters here than at a step that nothing is predicted from.
    pub importance: f32,
    /// For the context network: how far the taps are, and how far the window has got.
    pub gap: f32,
    pub progress: f32,
}

impl Visit {
    #[inline(always)]
    pub fn nearest_taps(&self) -> [usize; 2] {
        [self.taps[0], self.taps[1]]
    }

    #[inline(always)]
    pub fn apply(&self, filter: &Filter, history: &[Lanes]) -> Lanes {
        let mut sum = Lanes::ZERO;
        for (&tap, &weight) in self.taps.iter().zip(filter) {
            sum = sum.plus_product(history[tap], weight);
        }
        sum
    }

    /// What the main filter fails to predict of `history` at this step.
    #[inline(always)]
    pub fn innovation(&self, history: &[Lanes]) -> Lanes {
        history[self.step] - self.apply(&self.main, history)
    }
}

/// `units` holds each step's scale, which the filters convert between.
pub fn plan(units: &[f64], tuning: &Tuning) -> Vec<Visit> {
    let mut order: Vec<usize> = (0..units.len()).collect();
    order.sort_by_key(|&step| std::cmp::Reverse(stride_of(step)));
    (0..order.len())
        .map(|done| plan_visit(order[done], &order[..done], units, tuning))
        .collect()
}

/// The largest power of two that divides `step`, up to [`COARSEST_STRIDE`].
fn stride_of(step: usize) -> usize {
    1 << (step | COARSEST_STRIDE).trailing_zeros()
}

fn plan_visit(step: usize, visited: &[usize], units: &[f64], tuning: &Tuning) -> Visit {
    let mut nearest = visited.to_vec();
    nearest.sort_by_key(|&other| (other.abs_diff(step), other));
    nearest.truncate(TAPS);
    let filler = nearest.first().copied().unwrap_or(step);
    let mut taps = [filler; TAPS];
    taps[..nearest.len()].copy_from_slice(&nearest);

    let stride = stride_of(step);
    let length = tuning.time_length * (stride as f32).sqrt();
    let main = kriging_filter(step, &nearest, length, tuning.time_nugget);
    let rougher = kriging_filter(step, &nearest, length * ROUGHER_LENGTH, ROUGHER_NUGGET);
    let smoother = kriging_filter(step, &nearest, length * SMOOTHER_LENGTH, SMOOTHER_NUGGET);
    let conversions = taps.map(|tap| {
        let ratio = units[tap] / units[step];
        ratio.clamp(1.0 / LARGEST_CONVERSION, LARGEST_CONVERSION) as f32
    });
    let converted = |filter: Filter, less: Filter| {
        std::array::from_fn(|k| (filter[k] - less[k]) * conversions[k])
    };

    let steps = units.len();
    let done = visited.len();
    Visit {
        step,
        taps,
        main: converted(main, [0.0; TAPS]),
        rougher: converted(rougher, main),
        smoother: converted(smoother, main),
        peers: either_side(step, COARSEST_STRIDE.min(2 * stride), steps),
        adjacent: either_side(step, 1, steps),
        importance: (stride.min(steps) - 1) as f32 * tuning.step_gain + 1.0,
        gap: gap(step, &nearest),
        progress: rough_log2(done as f32 + 1.0) * PROGRESS_GAIN - PROGRESS_OFFSET,
    }
}

/// The steps `distance` before and after `step`. One that is outside the window gives way to the
/// other, or else to `step`.
fn either_side(step: usize, distance: usize, steps: usize) -> [usize; 2] {
    let before = step.checked_sub(distance);
    let after = Some(step + distance).filter(|&after| after < steps);
    [before.or(after), after.or(before)].map(|side| side.unwrap_or(step))
}

fn gap(step: usize, taps: &[usize]) -> f32 {
    if taps.is_empty() {
        return FIRST_GAP;
    }
    let is_one_sided = taps.iter().all(|&tap| tap < step);
    let half_octaves = 2 * stride_of(step).ilog2() + u32::from(is_one_sided);
    half_octaves as f32 * GAP_GAIN - GAP_OFFSET
}

/// Simple kriging in time, by Gauss–Jordan elimination.
fn kriging_filter(step: usize, taps: &[usize], length: f32, nugget: f32) -> Filter {
    let covariance = |a: usize, b: usize| {
        let r = a.abs_diff(b) as f32 / length;
        let matern = (1.0 + r + r * r / 3.0) * exp(-r);
        let noise = if a == b { nugget } else { 0.0 };
        f64::from(matern) + f64::from(noise)
    };
    let equation = |&tap: &usize| {
        let columns = taps.iter().chain([&step]);
        columns.map(|&other| covariance(tap, other)).collect()
    };
    let mut rows: Vec<Vec<f64>> = taps.iter().map(equation).collect();
    for i in 0..taps.len() {
        let pivot = rows[i].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|(j, _)| *j != i) {
            let factor = row[i] / pivot[i];
            for (entry, above) in row.iter_mut().zip(&pivot) {
                *entry -= factor * above;
            }
        }
    }
    let mut filter = [0.0; TAPS];
    for (i, row) in rows.iter().enumerate() {
        filter[i] = (row[taps.len()] / row[i]) as f32;
    }
    filter
}
