//! The order in which a window's steps are visited, and how earlier ones predict each.
//!
//! Every eighth step comes first, then those halfway between, and so on. Interpolating like this
//! takes a fifth fewer bytes than going forward in time.

use super::Tuning;
use crate::numeric::Lanes;
use crate::numeric::elementary::{exp, rough_log2};

pub const TAPS: usize = 4;
const COARSEST_STRIDE: usize = 8;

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
    /// The steps on either side at this level, then the adjacent ones, mirrored at the ends.
    pub around: [usize; 4],
    /// How much more an error matters here than at a step that nothing is predicted from.
    pub importance: f32,
    /// For the context network: how far the taps are, and how far the window has got.
    pub gap: f32,
    pub progress: f32,
}

impl Visit {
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
    let stride = |step: usize| 1 << (step | COARSEST_STRIDE).trailing_zeros();
    let mut order: Vec<usize> = (0..units.len()).collect();
    order.sort_by_key(|&step| std::cmp::Reverse::<usize>(stride(step)));
    let visit = |(done, &step): (usize, &usize)| {
        let mut earlier = order[..done].to_vec();
        earlier.sort_by_key(|&other| (other.abs_diff(step), other));
        earlier.truncate(TAPS);
        let taps: [usize; TAPS] =
            std::array::from_fn(|k| *earlier.get(k).or(earlier.first()).unwrap_or(&step));
        let stride: usize = stride(step);
        let length = tuning.time_length * (stride as f32).sqrt();
        let main = kriging_filter(step, &earlier, length, tuning.time_nugget);
        let converted = |filter: Filter, less: Filter| {
            std::array::from_fn(|k| {
                (filter[k] - less[k]) * (units[taps[k]] / units[step]).clamp(0.125, 8.0) as f32
            })
        };
        let beside = |distance: isize| {
            [distance, -distance]
                .into_iter()
                .filter_map(|distance| step.checked_add_signed(distance))
                .find(|&other| other < units.len())
                .unwrap_or(step)
        };
        let peers = COARSEST_STRIDE.min(2 * stride) as isize;
        let is_one_sided = earlier.iter().all(|&other| other < step);
        Visit {
            step,
            taps,
            main: converted(main, [0.0; TAPS]),
            rougher: converted(kriging_filter(step, &earlier, length * 0.5, 0.1), main),
            smoother: converted(kriging_filter(step, &earlier, length * 3.0, 1e-5), main),
            around: [-peers, peers, -1, 1].map(beside),
            importance: (stride.min(units.len()) - 1) as f32 * tuning.step_gain + 1.0,
            gap: if done == 0 {
                3.0
            } else {
                (2 * stride.ilog2() + u32::from(is_one_sided)) as f32 * 0.25 - 0.5
            },
            progress: rough_log2(done as f32 + 1.0) * 0.375 - 1.5,
        }
    };
    order.iter().enumerate().map(visit).collect()
}

/// Simple kriging in time, by Gauss–Jordan elimination.
fn kriging_filter(step: usize, taps: &[usize], length: f32, nugget: f32) -> Filter {
    let covariance = |a: usize, b: usize| {
        let r = a.abs_diff(b) as f32 / length;
        f64::from((1.0 + r + r * r / 3.0) * exp(-r)) + if a == b { f64::from(nugget) } else { 0.0 }
    };
    let mut rows: Vec<Vec<f64>> = taps
        .iter()
        .map(|&a| {
            taps.iter()
                .chain([&step])
                .map(|&b| covariance(a, b))
                .collect()
        })
        .collect();
    for i in 0..taps.len() {
        let pivot = rows[i].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|(j, _)| *j != i) {
            let factor = row[i] / pivot[i];
            row.iter_mut()
                .zip(&pivot)
                .for_each(|(entry, above)| *entry -= factor * above);
        }
    }
    std::array::from_fn(|i| {
        rows.get(i)
            .map_or(0.0, |row| (row[taps.len()] / row[i]) as f32)
    })
}
