//! Tries a run's guides on patches of it, and trusts each in a window only as far as that pays.

use super::budget::Sampling;
use super::draft::Draft;
use super::moves::{self, Start};
use super::patch::Guiding;
use super::patches::Patches;
use crate::codec::field::Tuning;
use crate::error::Result;
use crate::fit::choices::Effort;

/// Every window gets one patch at least.
const SAMPLING: Sampling = Sampling {
    patches: 8,
    nodes: 500,
    one_in: 1,
};
/// A guide must leave less than this share of the bytes, since it costs a reader time.
pub(super) const WORTH_A_GUIDE: f64 = 0.93;
/// A reader of a patch must decode the volume that predicts it. That is charged this many bytes at
/// each step, for each point that the volume has more.
const BYTES_PER_FOREIGN_POINT: f64 = 0.004;
/// About what a formula takes in the manifest.
const FORMULA_BYTES: f64 = 60.0;
/// A guide that leaves more than this share is noisy, or only alike. It may do better as a hint,
/// in some windows, or in part.
pub(super) const DOUBTFUL_SHARE: f64 = 0.4;
const DOUBTFUL_ATTEMPTS: [(Start, &[f32]); 2] = [
    (Start::LightAndHinted, &[1.0, 0.0]),
    (Start::Hinted, &[1.0, 0.6, 0.0]),
];
const WORTH_A_HINT: f64 = 0.98;
/// A light walk forgoes what tuning and networks earn, so it must leave less than this share.
const WORTH_A_LIGHT_WALK: f64 = 0.85;
/// Doing without a walk may cost this share of what the draft takes with no guide.
pub(super) const WORTH_NO_WALK: f64 = 0.025;

/// A guide, and how to code what it leaves.
pub struct Chosen<'a> {
    /// Among the options.
    pub index: usize,
    pub guiding: Guiding<'a>,
    pub(super) start: Start,
    /// About how many bytes it leaves.
    bytes: f64,
    /// If corrections will do, the most that they may turn out to take.
    pub corrections: Option<f64>,
}

fn plain_tuning(draft: &Draft) -> Tuning {
    moves::start(Effort::Fast, draft.components(), draft.can_anchor())
}

/// About what the draft takes with no guide and no networks.
pub fn estimate(draft: &Draft) -> Result<f64> {
    let mut patches = Patches::in_every_window(draft, SAMPLING, None)?;
    Ok(patches.estimate_windows(&plain_tuning(draft)).iter().sum())
}

/// One way to walk over what a guide leaves.
struct Attempt {
    start: Start,
    trusts: Vec<f32>,
    bytes: f64,
}

/// Takes the best of the `trusts` in each window.
fn attempt(patches: &mut Patches, draft: &Draft, start: Start, trusts: &[f32]) -> Attempt {
    let tuning = start.applied_to(plain_tuning(draft));
    let mut best = vec![(f64::INFINITY, 0.0); draft.windows.len()];
    for &trust in trusts {
        patches.set_trust(trust);
        for (best, bytes) in best.iter_mut().zip(patches.estimate_windows(&tuning)) {
            if bytes < best.0 {
                *best = (bytes, trust);
            }
        }
    }
    Attempt {
        start,
        trusts: best.iter().map(|&(_, trust)| trust).collect(),
        bytes: best.iter().map(|&(bytes, _)| bytes).sum(),
    }
}

/// Sets the guide's trust in each window. The draft takes `alone` bytes without it.
fn try_guide<'a>(
    draft: &Draft,
    alone: f64,
    index: usize,
    mut guiding: Guiding<'a>,
) -> Result<Chosen<'a>> {
    let slack = WORTH_NO_WALK * alone;
    let mut patches = Patches::in_every_window(draft, SAMPLING, Some(&guiding))?;
    let corrections = patches.estimate_corrections();
    let mut best = Attempt {
        start: Start::Light,
        trusts: guiding.guide.formula.trusts.clone(),
        bytes: corrections,
    };
    if corrections > slack {
        best = attempt(&mut patches, draft, Start::Light, &[1.0]);
    }
    if best.bytes > DOUBTFUL_SHARE * alone {
        for (start, trusts) in DOUBTFUL_ATTEMPTS {
            let other = attempt(&mut patches, draft, start, trusts);
            let is_marginal = best.bytes > WORTH_A_LIGHT_WALK * alone;
            if is_marginal || other.bytes < WORTH_A_HINT * best.bytes {
                best = other;
            }
        }
    }
    let needs_no_walk = corrections <= best.bytes + slack;
    if !needs_no_walk {
        guiding.guide.formula.trusts = best.trusts;
    }
    Ok(Chosen {
        index,
        guiding,
        start: best.start,
        bytes: if needs_no_walk {
            corrections
        } else {
            best.bytes
        },
        corrections: needs_no_walk.then_some(2.0 * (corrections + slack)),
    })
}

/// The best of the `options` if any pays, and about how many bytes it saves.
pub fn choose_guide<'a>(
    draft: &Draft,
    options: Vec<Guiding<'a>>,
) -> Result<Option<(Chosen<'a>, f64)>> {
    if options.is_empty() {
        return Ok(None);
    }
    let alone = estimate(draft)?;
    let tried = options.into_iter().enumerate();
    let tried = tried.map(|(index, option)| try_guide(draft, alone, index, option));
    let tried = tried.collect::<Result<Vec<_>>>()?.into_iter();
    let best = tried.min_by(|a, b| a.bytes.total_cmp(&b.bytes));
    let pays = |best: &Chosen| {
        let foreign_points = best.guiding.guide.foreign_points() * draft.steps.len();
        let charge = FORMULA_BYTES + BYTES_PER_FOREIGN_POINT * foreign_points as f64;
        best.bytes + charge < WORTH_A_GUIDE * alone
    };
    Ok(best.filter(pays).map(|best| {
        let saved = alone - best.bytes;
        (best, saved)
    }))
}
