//! Decodes what the guides of runs will read, from the archive that is being written.
//!
//! The real reader does it, so the encoder predicts from just the values that any later one has.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::draft::DraftArchive;
use super::job::{Job, Offer};
use crate::archive::read::{
    Address, Archive, Decoded, Keep, OpenOptions, Sources, Stored, jobs_for,
};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::fit::field::Guiding;
use crate::format::{Manifest, RunId};
use crate::geometry::Body;
use crate::kept::Kept;

/// The decoded arrays that runs which still wait may read.
pub struct Shelf<'a> {
    pub arrays: Decoded,
    /// How many bytes of them may be in memory.
    pub room: usize,
    pub scratch: &'a Path,
    pub cancel: &'a Cancel,
}

fn addresses_read(
    stored: &Stored,
    job: &Job,
    offer: &Offer,
) -> impl Iterator<Item = Address> + use<> {
    let sources = Sources::new(stored, &offer.formula, &offer.sources);
    let read = sources.read_by(&job.open.numbers, &job.windows, 0..job.windows.len());
    read.into_iter().flatten()
}

impl Shelf<'_> {
    /// Opens the `draft` as far as it is written, and decodes what the `jobs` read.
    pub fn fill(
        &mut self,
        draft: &DraftArchive,
        meshes: HashMap<usize, Arc<Body>>,
        jobs: &[Job],
    ) -> Result<Archive> {
        let options = OpenOptions {
            cache_bytes: self.room,
            scratch: Some(self.scratch.into()),
            cancel: self.cancel.clone(),
            ..OpenOptions::default()
        };
        let archive = Archive::unfinished(draft.as_stored(&options)?, meshes, &options);
        let stored = archive.stored();
        let mut missing = BTreeSet::new();
        for job in jobs {
            let offers = job.offers.iter();
            missing.extend(offers.flat_map(|offer| addresses_read(stored, job, offer)));
        }
        missing.retain(|address| !self.arrays.contains_key(address));

        let held = self.arrays.values().flatten().map(Kept::held_bytes);
        let new = missing
            .iter()
            .map(|at| stored.field(at.run.field).step_bytes());
        let keep = if held.chain(new).sum::<usize>() <= self.room {
            Keep::InMemory
        } else {
            Keep::OnDisk(self.scratch)
        };
        let decoder = archive.decoder().for_one_pass();
        let decoded = decoder.decode_beside(&jobs_for(missing, keep), self.arrays.clone());
        self.arrays.extend(decoded.into_iter().flatten());
        Ok(archive)
    }

    /// Keeps what the `jobs` read, and what it takes to decode that.
    pub fn keep_for(&mut self, jobs: &[Job], manifest: &Manifest) {
        let direct = HashSet::<RunId>::from_iter(jobs.iter().flat_map(Job::sources));
        let shelved = HashSet::<_>::from_iter(self.arrays.keys().map(|address| address.run));
        let beneath = direct
            .difference(&shelved)
            .flat_map(|&run| manifest.run(run).sources());
        let needed = HashSet::<_>::from_iter(beneath.chain(&direct));
        self.arrays
            .retain(|address, _| needed.contains(&address.run));
    }
}

/// An archive as far as it is written, and the arrays that were decoded from it.
pub type Written<'a> = (&'a Archive, &'a Decoded);

/// Calls `work` with a guide for each of the job's offers.
pub fn with_options<T>(
    job: &Job,
    written: Option<Written>,
    work: impl FnOnce(Vec<Guiding>) -> Result<T>,
) -> Result<T> {
    let Some((archive, arrays)) = written else {
        return work(Vec::new());
    };
    let stored = archive.stored();
    let mesh = stored.manifest.first_mesh(job.id);
    let mut guides = Vec::new();
    let mut supplies = Vec::new();
    for offer in &job.offers {
        let sources = Sources::new(stored, &offer.formula, &offer.sources);
        let meshes = archive.decoder().meshes;
        guides.push(sources.guide(meshes, job.id.field, mesh, &job.open.numbers)?);
        supplies.push(sources.on(arrays));
    }
    let options = guides.into_iter().zip(&supplies);
    work(
        options
            .map(|(guide, supply)| Guiding { guide, supply })
            .collect(),
    )
}
