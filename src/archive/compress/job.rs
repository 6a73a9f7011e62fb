//! Codes one run.

use std::sync::Arc;

use super::pending::OpenRun;
use crate::archive::ledger::Fingerprint;
use crate::codec::Tolerance;
use crate::codec::field::formula::Formula;
use crate::codec::field::{Guide, Warp};
use crate::error::{Context, Result};
use crate::fit::Fitter;
use crate::fit::exact::{self, ExactWindow};
use crate::fit::field::{self, Chosen, Draft, Encoded, Guiding, Steering};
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
    /// The length of each, unless it is exact.
    pub windows: Vec<usize>,
    pub network: Option<StoredGuide>,
    /// The formulas to try.
    pub offers: Vec<Offer>,
}

/// A formula, and the runs that it reads.
pub struct Offer {
    pub formula: Formula,
    pub sources: Vec<RunId>,
}

/// A run's share of a coordinate network, and how the archive has it.
pub struct StoredGuide {
    pub guide: Guide,
    pub record: GuideRecord,
    pub fingerprint: Fingerprint,
}

pub enum Outcome {
    Exact(Vec<ExactWindow>),
    /// With the offer that it took, as it is used.
    Bounded(Encoded, Option<Offer>),
}

/// About what a unit takes besides its latents.
const UNIT_OVERHEAD_BYTES: usize = 16;

fn encode_guided(
    draft: &Draft,
    chosen: Option<&Chosen>,
    fitter: Fitter,
    done: impl Fn(f64) -> Result<()> + Sync,
) -> Result<Encoded> {
    let guiding = chosen.map(|chosen| &chosen.guiding);
    let guide = || guiding.map(|guiding| Guide::Formula(guiding.guide.clone()));
    let supply = guiding.map(|guiding| guiding.supply);
    if let Some(most_bytes) = chosen.and_then(|chosen| chosen.corrections) {
        let encoded = draft.encode(Steering::default(), guide(), supply, |_| done(0.0))?;
        // Otherwise the formula fails in a part of the mesh that the patches missed.
        let latent_bytes = encoded
            .unit_bytes()
            .saturating_sub(UNIT_OVERHEAD_BYTES * encoded.units.len());
        if latent_bytes as f64 <= most_bytes {
            return done(1.0).map(|()| encoded);
        }
    }
    draft.encode(
        field::trained(draft, fitter, chosen)?,
        guide(),
        supply,
        done,
    )
}

impl Job {
    pub fn bytes(&self) -> usize {
        total_bytes(&self.open.arrays)
    }

    pub fn is_exact(&self) -> bool {
        self.open.is_exact()
    }

    /// The runs that must be coded before it.
    pub fn sources(&self) -> impl Iterator<Item = RunId> {
        self.offers.iter().flat_map(|offer| &offer.sources).copied()
    }

    /// There is one of `options` for each offer. `done` hears of each share of the work, and may
    /// stop the rest.
    pub fn encode(
        &self,
        fitter: Fitter,
        options: Vec<Guiding>,
        done: impl Fn(f64) -> Result<()> + Sync,
    ) -> Result<Outcome> {
        fitter.cancel.check()?;
        self.outcome(fitter, options, done)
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
                self.windows.clone(),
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

    fn outcome(
        &self,
        fitter: Fitter,
        options: Vec<Guiding>,
        done: impl Fn(f64) -> Result<()> + Sync,
    ) -> Result<Outcome> {
        let OpenRun { arrays, frames, .. } = &self.open;
        if self.is_exact() {
            let windows = exact::windows(arrays, self.key.place)?;
            done(1.0)?;
            return Ok(Outcome::Exact(windows));
        }
        let regions = self.open.pieces.iter();
        let pieces = regions.filter_map(|region| region.runs(self.key.place));
        let draft = self.draft(fitter)?.in_pieces(pieces.collect())?;
        if let Some(network) = &self.network {
            let steering = if frames[0].tolerance == Tolerance::Absolute(f64::INFINITY) {
                Steering::default()
            } else {
                field::untrained(&draft, fitter.effort)
            };
            let encoded = draft.encode(steering, Some(network.guide.clone()), None, done)?;
            return Ok(Outcome::Bounded(encoded, None));
        }
        let chosen = field::choose_guide(&draft, options)?.map(|(chosen, _)| chosen);
        let encoded = encode_guided(&draft, chosen.as_ref(), fitter, done)?;
        let taken = chosen.map(|chosen| Offer {
            formula: chosen.guiding.guide.formula,
            sources: self.offers[chosen.index].sources.clone(),
        });
        Ok(match self.smaller_exact(&encoded)? {
            Some(windows) => Outcome::Exact(windows),
            None => Outcome::Bounded(encoded, taken),
        })
    }

    /// Noise, and arrays of a few values, can be smaller exact.
    fn smaller_exact(&self, encoded: &Encoded) -> Result<Option<Vec<ExactWindow>>> {
        let header_bytes = encoded.header.len() + encoded.header.len().min(DOUBLED_HEADER_BYTES);
        let bounded_bytes = header_bytes + encoded.unit_bytes();
        let has_a_chance = bounded_bytes * 4 > self.bytes() || self.bytes() < SMALL_RUN_BYTES;
        if !has_a_chance {
            return Ok(None);
        }
        let windows = exact::windows(&self.open.arrays, self.key.place)?;
        let exact_bytes: usize = windows.iter().map(|window| window.payload.len()).sum();
        Ok((exact_bytes <= bounded_bytes).then_some(windows))
    }
}
