//! Codes some regions of a draft with no networks, to forecast its size and its errors.

use std::ops::Range;
use std::time::Instant;

use rayon::prelude::*;

use super::budget::Sampling;
use super::draft::{Draft, Steering};
use super::guiding::{DOUBTFUL_SHARE, WORTH_A_GUIDE, WORTH_NO_WALK};
use super::moves::{self, Start};
use super::patch::{Guiding, Patch};
use super::stage::Stage;
use super::steering::tuned;
use crate::codec::field::Tuning;
use crate::error::Result;
use crate::fit::choices::Effort;
use crate::format::record;
use crate::series::Array;

/// The ways to code a draft are compared on one region in this many.
const TRIED_ONE_IN: usize = 4;
/// Where there are several regions, each codes one window in this many.
const WINDOW_STRIDE: usize = 3;
/// The walk is tuned on so little, and only for a draft that has so many values to gain on.
const TUNING: Sampling = Sampling {
    patches: 2,
    nodes: 600,
    one_in: 1,
};
const LEAST_TUNED_VALUES: usize = 1 << 13;

/// Where corrections take no more for each value, no walk is tried.
const NEGLIGIBLE_BYTES: f64 = 0.002;

/// One way to code a draft: with which of the guides, and with what walk.
struct Way {
    guide: Option<usize>,
    tuning: Option<Tuning>,
}

/// One region during one window.
pub struct Rehearsed {
    /// The region's place among the troupe's.
    pub stage: usize,
    /// Among the draft's.
    pub steps: Range<usize>,
    /// The region's tuples at each of those.
    pub originals: Vec<Array>,
    pub decoded: Vec<Vec<f64>>,
    /// Of latents.
    pub bytes: usize,
    /// Those that are not always zero, or repeats.
    pub coded_values: usize,
    /// That coding them took, on one thread.
    pub seconds: f64,
}

pub struct Rehearsal {
    pub patches: Vec<Rehearsed>,
    /// The neighbours of its walk, if it has one.
    pub neighbours: Option<usize>,
    /// How many times as much regions take once they are cut in two. Their rims cost that.
    pub cost_of_halving: f64,
    pub header_bytes: usize,
}

fn total_bytes(patches: &[Rehearsed]) -> f64 {
    patches.iter().map(|patch| patch.bytes as f64).sum()
}

/// The stages that are played on.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Tried,
    /// Those, each cut in two.
    Halved,
    Rest,
}

struct Director<'a> {
    draft: &'a Draft,
    guides: &'a [Guiding<'a>],
    stages: &'a mut [Stage],
}

/// A way, its bytes on the tried stages as far as they count against it, and the patches there.
struct Attempt {
    way: Way,
    bytes: f64,
    patches: Vec<Rehearsed>,
}

fn smaller(a: Attempt, b: Attempt) -> Attempt {
    if b.bytes < a.bytes { b } else { a }
}

impl Director<'_> {
    fn play(&mut self, way: &Way, part: Part) -> Result<Vec<Rehearsed>> {
        let draft = self.draft;
        let guiding = way.guide.map(|guide| &self.guides[guide]);
        let stride = WINDOW_STRIDE
            .min(self.stages.len())
            .min(draft.windows.len());
        let play_on = |index: usize, stage: &mut Stage| -> Result<Vec<_>> {
            let rows = guiding.map(|guiding| stage.rows(guiding));
            let layout = stage.layout(draft, way.tuning.as_ref());
            let play = |window: usize| {
                let patch = Patch::new(draft, &stage.nodes, window, guiding.zip(rows.as_deref()))?;
                let start = Instant::now();
                let coded = match &way.tuning {
                    Some(tuning) => patch.walk(draft, &layout, tuning, None, None),
                    None => patch.correct(draft),
                };
                Ok(Rehearsed {
                    seconds: start.elapsed().as_secs_f64(),
                    stage: index,
                    bytes: coded.bytes,
                    coded_values: patch.coded_values(draft),
                    decoded: patch.decoded(draft, &layout, coded),
                    steps: patch.steps,
                    originals: patch.values,
                })
            };
            // The tried stages do not all start with one window.
            let first = (index + index / TRIED_ONE_IN) % stride;
            (first..draft.windows.len())
                .step_by(stride)
                .map(play)
                .collect()
        };
        let mut chosen = Vec::new();
        for (index, stage) in self.stages.iter_mut().enumerate() {
            match (part, index.is_multiple_of(TRIED_ONE_IN)) {
                (Part::Tried, true) | (Part::Rest, false) => chosen.push((index, stage)),
                (Part::Halved, true) => {
                    chosen.extend(stage.halves(draft).iter_mut().map(|half| (index, half)));
                }
                _ => {}
            }
        }
        let chosen = chosen.into_par_iter().with_max_len(1);
        let played = chosen.map(|(index, stage)| play_on(index, stage));
        let played: Vec<_> = played.collect::<Result<_>>()?;
        Ok(played.into_iter().flatten().collect())
    }

    fn attempt(&mut self, guide: Option<usize>, tuning: Option<Tuning>) -> Result<Attempt> {
        let way = Way { guide, tuning };
        let patches = self.play(&way, Part::Tried)?;
        Ok(Attempt {
            way,
            bytes: total_bytes(&patches),
            patches,
        })
    }

    /// Much as `choose_guide` does.
    fn choose(&mut self, tuning: &Tuning) -> Result<Attempt> {
        let mut corrected = Vec::new();
        for guide in 0..self.guides.len() {
            let own = self.attempt(Some(guide), None)?;
            let values: usize = own.patches.iter().map(|patch| patch.coded_values).sum();
            if own.bytes <= NEGLIGIBLE_BYTES * values as f64 {
                return Ok(own);
            }
            corrected.push(own);
        }
        let mut best = self.attempt(None, Some(tuning.clone()))?;
        let alone = best.bytes;
        best.bytes *= WORTH_A_GUIDE;
        for mut own in corrected {
            let guide = own.way.guide;
            own.bytes -= WORTH_NO_WALK * alone;
            for (start, good_enough) in [(Start::Light, 0.0), (Start::Hinted, DOUBTFUL_SHARE)] {
                if own.bytes > good_enough * alone {
                    let tuning = start.applied_to(tuning.clone());
                    own = smaller(own, self.attempt(guide, Some(tuning))?);
                }
            }
            best = smaller(best, own);
        }
        Ok(best)
    }
}

/// The regions of one field. It rehearses one draft after another.
pub struct Troupe {
    stages: Vec<Stage>,
    /// Whether the regions are all of the mesh.
    is_whole: bool,
    /// As tuned on the first draft that takes no guide.
    tuning: Option<Tuning>,
}

impl Troupe {
    /// Each region's nodes ascend.
    pub fn new(regions: Vec<Vec<u32>>, is_whole: bool) -> Self {
        Self {
            stages: regions.into_iter().map(Stage::new).collect(),
            is_whole,
            tuning: None,
        }
    }

    pub fn rehearse(&mut self, draft: &Draft, guides: &[Guiding]) -> Result<Rehearsal> {
        let mut director = Director {
            draft,
            guides,
            stages: &mut self.stages,
        };
        let untuned = || moves::start(Effort::Default, draft.components(), true);
        let suited = |mut tuning: Tuning| {
            tuning.anchored &= draft.can_anchor();
            tuning
        };
        let mut best = None;
        if !guides.is_empty() {
            best = Some(director.choose(&suited(self.tuning.clone().unwrap_or_else(untuned)))?);
        }
        let is_unguided = best.as_ref().is_none_or(|own| own.way.guide.is_none());
        if is_unguided && self.tuning.is_none() && draft.values() >= LEAST_TUNED_VALUES {
            self.tuning = Some(tuned(draft, TUNING)?);
            best = None;
        }
        let Attempt {
            way, mut patches, ..
        } = match best {
            Some(best) => best,
            None => director.attempt(
                None,
                Some(suited(self.tuning.clone().unwrap_or_else(untuned))),
            )?,
        };
        let mut cost_of_halving = 1.0;
        if !self.is_whole && way.tuning.is_some() {
            let halved = director.play(&way, Part::Halved)?;
            cost_of_halving = total_bytes(&halved) / total_bytes(&patches).max(1.0);
        }
        patches.extend(director.play(&way, Part::Rest)?);
        let neighbours = way.tuning.as_ref().map(|tuning| tuning.neighbours);
        let header = draft.header(Steering {
            tuning: way.tuning,
            ..Steering::default()
        });
        Ok(Rehearsal {
            patches,
            neighbours,
            cost_of_halving,
            header_bytes: record::pack(&header).len(),
        })
    }
}
