//! Brings a formula's values into the scale of the walk.

use crate::codec::field::frame::{Frame, Scale};
use crate::codec::field::histories::Histories;
use crate::numeric::elementary::log2;
use crate::numeric::{LANES, Lanes, vectorised};

/// Under a pointwise bound, no magnitude counts as less than this share of the step's largest.
const LEAST_SHARE: f64 = 1.0 / (1u64 << 40) as f64;

/// What the values of one component undergo, at sixteen steps.
#[derive(Clone, Copy, Default)]
struct Mapping {
    /// The offset, or for logarithms the least magnitude.
    base: Lanes,
    unit: Lanes,
    low: Lanes,
    high: Lanes,
}

fn mappings(frames: &[Frame], scales: &[Scale], components: usize) -> Vec<Mapping> {
    let chunks = scales.len().div_ceil(LANES);
    let mut mappings = vec![Mapping::default(); components * chunks];
    for component in 0..components {
        for (step, (frame, scale)) in frames.iter().zip(scales).enumerate() {
            let mapping = &mut mappings[component * chunks + step / LANES];
            let lane = step % LANES;
            let base = if scale.is_logarithmic {
                frame.extremes[component][0].max(frame.largest() * LEAST_SHARE)
            } else {
                scale.offset(component)
            };
            mapping.base[lane] = base as f32;
            mapping.unit[lane] = scale.unit as f32;
            [mapping.low[lane], mapping.high[lane]] = scale.limits(component);
        }
    }
    mappings
}

/// There is a frame and a scale for each step of `values`. They are also multiplied by `trust`.
pub fn to_walk_scale(values: &mut Histories, trust: f32, frames: &[Frame], scales: &[Scale]) {
    let mappings = mappings(frames, scales, values.components);
    let is_logarithmic = scales[0].is_logarithmic;
    vectorised(
        #[inline(always)]
        || {
            for node in 0..values.nodes() {
                for (value, mapping) in values.node_mut(node).iter_mut().zip(&mappings) {
                    let coded = if is_logarithmic {
                        value.abs().at_least(mapping.base).map(log2)
                    } else {
                        *value - mapping.base
                    };
                    *value = (coded / mapping.unit)
                        .at_least(mapping.low)
                        .at_most(mapping.high)
                        * trust;
                }
            }
        },
    );
}
