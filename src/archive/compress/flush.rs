//! Codes all that is pending, and writes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::compressor::Compressor;
use super::pending::OpenRun;
use super::{Event, fit_base, fit_field};
use crate::archive::ledger::Fingerprint;
use crate::archive::manifest::{BaseRecord, Blob, Bounded, Coding};
use crate::archive::runs::map_runs;
use crate::codec::field::{Base, Draft, Encoded};
use crate::codec::{Tolerance, exact};
use crate::container::Kind;
use crate::error::{Context, Result, ensure};
use crate::record;
use crate::series::{Array, Place, hash_arrays};
use crate::train::Model;

/// An exact window is decoded whole, so it is kept this small.
const EXACT_WINDOW_ARRAYS: usize = 32;
const EXACT_WINDOW_BYTES: usize = 16 << 20;

/// One run to code.
pub struct Job {
    track: usize,
    field: usize,
    place: Place,
    pub open: OpenRun,
    pub is_image: bool,
    /// Where the field's tuples are. Empty if the run is exact.
    pub coordinates: Arc<Vec<[f64; 3]>>,
    base: Option<StoredBase>,
    /// The steps' worth of progress that it stands for.
    share: f64,
}

/// A run's share of a coordinate network, and where that is stored.
struct StoredBase {
    base: Base,
    blob: Blob,
    network: Fingerprint,
}

enum Outcome {
    /// Each window's number of arrays, hash and payload.
    Exact(Vec<(usize, u64, Vec<u8>)>),
    Bounded(Box<Encoded>, Vec<u8>),
}

fn bytes(arrays: &[Arc<Array>]) -> usize {
    arrays.iter().map(|array| array.bytes().len()).sum()
}

fn encode_exactly(arrays: &[Arc<Array>]) -> Result<Vec<(usize, u64, Vec<u8>)>> {
    let length =
        (EXACT_WINDOW_BYTES * arrays.len() / bytes(arrays).max(1)).clamp(1, EXACT_WINDOW_ARRAYS);
    let encode = |window: &[Arc<Array>]| {
        let payload = exact::encode(window);
        ensure!(
            exact::decode(&payload)?
                .iter()
                .eq(window.iter().map(|array| &**array)),
            Archive,
            "the self-check decoded other values than were given"
        );
        Ok((window.len(), hash_arrays(window), payload))
    };
    arrays.par_chunks(length).map(encode).collect()
}

impl Compressor<'_> {
    pub fn flush(&mut self) -> Result<()> {
        let mut jobs = self.take_jobs();
        if self.options.model != Model::Field {
            self.train_bases(&mut jobs)?;
        }
        // The largest first, so that the small ones fill the gaps.
        let mut order: Vec<_> = (0..jobs.len()).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(bytes(&jobs[at].open.arrays)));
        let encode = |at: usize| {
            let job = &jobs[at];
            (
                at,
                self.encode(job).within(|| {
                    format!(
                        "field {}",
                        self.manifest.tracks[job.track].fields[job.field].key.name
                    )
                }),
            )
        };
        let (outcomes, meshes) = rayon::join(
            || {
                map_runs(&order, self.options.model, |&at| encode(at))
                    .into_iter()
                    .collect::<BTreeMap<_, _>>()
            },
            || self.meshes.encode_pending(),
        );
        self.meshes
            .store_pending(meshes?, &mut self.store, &mut self.ledger)?;
        for (job, outcome) in jobs.into_iter().zip(outcomes.into_values()) {
            let outcome = outcome?;
            self.note_checked(&job, &outcome);
            self.write(job, outcome)?;
        }
        Ok(())
    }

    fn take_jobs(&mut self) -> Vec<Job> {
        let (mut jobs, mut steps) = (Vec::new(), 0);
        for track in self.open.values_mut() {
            steps += std::mem::take(&mut track.pending_steps);
            let mut places = BTreeMap::new();
            for (field, pending) in track.fields.iter_mut().enumerate() {
                let place = self.manifest.tracks[track.index].fields[field].key.place;
                for open in pending.open.drain(..) {
                    let locate = || {
                        Arc::new(if place == Place::Cell {
                            track.mesh.centroids()
                        } else {
                            track.mesh.points().positions()
                        })
                    };
                    let coordinates = if open.frames.is_empty() {
                        Arc::default()
                    } else {
                        places.entry(place).or_insert_with(locate).clone()
                    };
                    jobs.push(Job {
                        track: track.index,
                        field,
                        place,
                        share: bytes(&open.arrays) as f64,
                        open,
                        is_image: track.is_image,
                        coordinates,
                        base: None,
                    });
                }
            }
        }
        // Reading was the first fifth of the work.
        let per_byte = 0.8 * steps as f64 / std::mem::take(&mut self.pending_bytes).max(1) as f64;
        jobs.iter_mut().for_each(|job| job.share *= per_byte);
        jobs
    }

    /// Trains one coordinate network for each set of fields that share their places and steps.
    fn train_bases(&mut self, jobs: &mut [Job]) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<&mut Job>>::new();
        for job in jobs.iter_mut().filter(|job| !job.open.frames.is_empty()) {
            groups
                .entry((job.track, job.place, job.open.numbers.clone()))
                .or_default()
                .push(job);
        }
        for group in groups.into_values() {
            let (stored, mut base) = fit_base::train(
                &group.iter().map(|job| &**job).collect::<Vec<_>>(),
                self.options,
                &self.trainer,
            )?;
            let bytes = record::to_bytes(&(&base.map, stored));
            let network = Fingerprint::of(&[&bytes]);
            let blob = self.store.put(Kind::Network, bytes)?;
            for job in group {
                job.base = Some(StoredBase {
                    base: base.clone(),
                    blob: blob.clone(),
                    network,
                });
                base.first_output += job.open.arrays[0].components();
            }
        }
        Ok(())
    }

    fn encode(&self, job: &Job) -> Result<Outcome> {
        let advance = |share: f64| {
            self.options.tell(Event::Advanced {
                steps: share * job.share,
                total: self.total_steps,
            })
        };
        let Some(first) = job.open.frames.first() else {
            return encode_exactly(&job.open.arrays)
                .map(Outcome::Exact)
                .inspect(|_| advance(1.0));
        };
        let is_unbounded = first.tolerance == Tolerance::Absolute(f64::INFINITY);
        let draft = Draft::new(
            job.open.arrays.clone(),
            job.open.frames.clone(),
            job.coordinates.clone(),
            self.options.effort,
        );
        let (tuning, networks) = match job.base {
            Some(_) => (
                (!is_unbounded).then(|| fit_field::untrained(&draft, self.options.effort)),
                [None, None],
            ),
            None => fit_field::train(&draft, self.options, &self.trainer)
                .map(|(tuning, networks)| (Some(tuning), networks))?,
        };
        let encoded = draft.encode(
            tuning,
            networks,
            job.base.as_ref().map(|stored| stored.base.clone()),
            advance,
        )?;
        let header = record::pack(&encoded.header);

        // Noise, and arrays of a few values, can be smaller exact. A header is stored about twice.
        let size = header.len()
            + header.len().min(512)
            + encoded.units.iter().map(Vec::len).sum::<usize>();
        if job.base.is_none()
            && (size * 4 > bytes(&job.open.arrays) || bytes(&job.open.arrays) < 1 << 18)
        {
            let exact = encode_exactly(&job.open.arrays)?;
            if exact
                .iter()
                .map(|(.., payload)| payload.len())
                .sum::<usize>()
                <= size
            {
                return Ok(Outcome::Exact(exact));
            }
        }
        Ok(Outcome::Bounded(Box::new(encoded), header))
    }

    fn note_checked(&mut self, job: &Job, outcome: &Outcome) {
        let mut originals = job.open.arrays.iter().map(|array| &**array);
        match outcome {
            Outcome::Exact(windows) => {
                for (count, hash, payload) in windows {
                    let window = Fingerprint::EXACT_RUN.and(&[payload, &hash.to_le_bytes()[..]]);
                    self.ledger
                        .note_checked(window, originals.by_ref().take(*count));
                }
            }
            Outcome::Bounded(encoded, header) => {
                let of_base = |StoredBase { base, network, .. }: &_| {
                    Fingerprint::of_base(*network, base.first_output, &base.times)
                };
                let mesh = self
                    .meshes
                    .name(self.manifest.tracks[job.track].steps[0].mesh);
                let run = Fingerprint::of_bounded_run(header, mesh, job.base.as_ref().map(of_base));
                let counts = &encoded.header.windows;
                for (&count, units) in counts
                    .iter()
                    .zip(encoded.units.chunks(encoded.units.len() / counts.len()))
                {
                    self.ledger
                        .note_checked(run.and(units), originals.by_ref().take(count));
                }
            }
        }
    }

    fn write(&mut self, job: Job, outcome: Outcome) -> Result<()> {
        let track = &mut self.manifest.tracks[job.track];
        let run = &mut track.fields[job.field].runs[job.open.run];
        match outcome {
            Outcome::Exact(windows) => {
                run.coding = Coding::Exact(windows.iter().map(|(_, hash, _)| *hash).collect());
                for (count, _, payload) in windows {
                    run.windows.push(count);
                    run.units.push(self.store.put(Kind::Exact, payload)?);
                }
            }
            Outcome::Bounded(encoded, header) => {
                let base = job.base.map(|StoredBase { base, blob, .. }| BaseRecord {
                    network: blob,
                    first_output: base.first_output,
                    times: base.times,
                });
                let (header, weight_bytes) = (
                    self.store.put(Kind::Segment, header)?,
                    encoded.header.weight_bytes() as u64,
                );
                run.coding = Coding::Bounded(Box::new(Bounded {
                    header,
                    mesh: track.steps[0].mesh,
                    base,
                    errors: encoded.errors,
                    weight_bytes,
                }));
                run.windows = encoded.header.windows;
                run.units = encoded
                    .units
                    .into_iter()
                    .map(|unit| self.store.put(Kind::Unit, unit))
                    .collect::<Result<_>>()?;
            }
        }
        Ok(())
    }
}
