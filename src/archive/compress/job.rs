//! Codes one run.

use std::sync::Arc;

use super::pending::OpenRun;
use crate::archive::ledger::Fingerprint;
use crate::codec::Tolerance;
use crate::codec::field::{Guide, Warp};
use crate::error::{Context, Result};
use crate::fit::Fitter;
use crate::fit::exact::{self, ExactWindow};
use crate::fit::field::{self, Draft, Encoded, Steering};
use crate::fit::original::total_bytes;
use crate::format::{GuideRecord, RunId};
use crate::series::FieldKey;

/// Up to this size, a header's parity is a second copy of it.
const DOUBLED_HEADER_BYTES: usize = 512;
/// Runs smaller than this are always tried exact as well.
const SMALL_RUN_BYTES: usize = 1 << 18;

pub struct Job {
    pub id: RunId,
    pub key: FieldKey,
    pub open: OpenRun,
    /// The steps' worth of progress that it stands for.
    pub steps: f64,
    pub is_image: bool,
    /// Where the field's tuples are. Empty if the run is exact.
    pub coordinates: Arc<Vec<[f64; 3]>>,
    /// One that might help.
    pub warp: Option<Warp>,
    pub guide: Option<StoredGuide>,
}

/// A run's guide, and how the archive has it.
pub struct StoredGuide {
    pub guide: Guide,
    pub record: GuideRecord,
    pub fingerprint: Fingerprint,
}

pub enum Outcome {
    Exact(Vec<ExactWindow>),
    Bounded(Encoded),
}

impl Job {
    pub fn bytes(&self) -> usize {
        total_bytes(&self.open.arrays)
    }

    pub fn is_exact(&self) -> bool {
        self.open.is_exact()
    }

    /// `done` hears of each share of the work, and may stop the rest.
    pub fn encode(
        &self,
        fitter: Fitter,
        done: impl Fn(f64) -> Result<()> + Sync,
    ) -> Result<Outcome> {
        fitter.cancel.check()?;
        self.outcome(fitter, done)
            .within(|| format!("field {}", self.key.name))
    }

    fn draft(&self, fitter: Fitter) -> Result<Draft> {
        let OpenRun { arrays, frames, .. } = &self.open;
        let under = |warp| {
            let coordinates = self.coordinates.clone();
            Draft::new(
                arrays.clone(),
                frames.clone(),
                coordinates,
                warp,
                fitter.effort,
            )
        };
        if self.warp.is_some() {
            let draft = under(self.warp)?;
            if field::gains_from_its_warp(&draft, fitter.effort)? {
                return Ok(draft);
            }
        }
        under(None)
    }

    fn outcome(&self, fitter: Fitter, done: impl Fn(f64) -> Result<()> + Sync) -> Result<Outcome> {
        let OpenRun { arrays, frames, .. } = &self.open;
        if self.is_exact() {
            let windows = exact::windows(arrays)?;
            done(1.0)?;
            return Ok(Outcome::Exact(windows));
        }
        let regions = self.open.pieces.iter();
        let pieces = regions.filter_map(|region| region.runs(self.key.place));
        let draft = self.draft(fitter)?.in_pieces(pieces.collect())?;
        let guide = self.guide.as_ref().map(|stored| stored.guide.clone());
        let steering = match guide {
            None => field::trained(&draft, fitter)?,
            Some(_) if frames[0].tolerance == Tolerance::Absolute(f64::INFINITY) => {
                Steering::default()
            }
            Some(_) => field::untrained(&draft, fitter.effort),
        };
        let encoded = draft.encode(steering, guide, done)?;
        Ok(match self.smaller_exact(&encoded)? {
            Some(windows) => Outcome::Exact(windows),
            None => Outcome::Bounded(encoded),
        })
    }

    /// Noise, and arrays of a few values, can be smaller exact.
    fn smaller_exact(&self, encoded: &Encoded) -> Result<Option<Vec<ExactWindow>>> {
        let header_bytes = encoded.header.len() + encoded.header.len().min(DOUBLED_HEADER_BYTES);
        let bounded_bytes = header_bytes + encoded.units.iter().map(Vec::len).sum::<usize>();
        let has_a_chance = bounded_bytes * 4 > self.bytes() || self.bytes() < SMALL_RUN_BYTES;
        if self.guide.is_some() || !has_a_chance {
            return Ok(None);
        }
        let windows = exact::windows(&self.open.arrays)?;
        let exact_bytes: usize = windows.iter().map(|window| window.payload.len()).sum();
        Ok((exact_bytes <= bounded_bytes).then_some(windows))
    }
}
