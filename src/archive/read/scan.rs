//! A pass over arrays that are known beforehand, in which no unit is decoded twice.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::archive::Archive;
use super::handles::{Field, Track};
use super::recent::window_bytes;
use super::sources::Decoded;
use super::stored::{Address, Stored};
use super::windows::{Job, Keep, WindowId, jobs_for};
use crate::cache::lock;
use crate::error::Result;
use crate::format::FieldId;
use crate::kept::Kept;
use crate::numeric::in_default_mode;
use crate::series::{Array, Mesh};

const MOST_BATCH_STEPS: usize = 1024;

impl Stored {
    /// How many steps of this size, which is not zero, to read at once.
    pub fn batch_steps(&self, step_bytes: usize) -> usize {
        (self.budget.batch() / step_bytes).clamp(1, MOST_BATCH_STEPS)
    }
}

/// An array that is still to be handed out.
#[derive(Default)]
struct Pending {
    /// Several steps may share one array.
    reads: usize,
    decoded: Option<Result<Kept>>,
}

impl Pending {
    fn bytes(&self) -> usize {
        let kept = self.decoded.iter().flatten();
        kept.map(Kept::held_bytes).sum()
    }
}

#[derive(Default)]
struct Agenda {
    pending: BTreeMap<Address, Pending>,
    /// The memory that each field's decoded arrays take.
    held: HashMap<FieldId, usize>,
}

impl Agenda {
    /// The array, if it is decoded. Its last read lets go of it.
    fn take(&mut self, address: Address) -> Option<Result<Kept>> {
        let pending = self.pending.get_mut(&address)?;
        let decoded = pending.decoded.clone()?;
        pending.reads -= 1;
        if pending.reads == 0 {
            *self.held.entry(address.run.field).or_default() -= pending.bytes();
            self.pending.remove(&address);
        }
        Some(decoded)
    }

    fn put(&mut self, address: Address, decoded: Result<Kept>) {
        let pending = self.pending.get_mut(&address);
        if let Some(pending) = pending.filter(|pending| pending.decoded.is_none()) {
            pending.decoded = Some(decoded);
            *self.held.entry(address.run.field).or_default() += pending.bytes();
        }
    }

    /// The arrays of a window that are still to be decoded.
    fn places(&self, WindowId { run, window }: WindowId) -> Vec<usize> {
        let at = |place| Address { run, window, place };
        let own = self.pending.range(at(0)..=at(usize::MAX));
        let waiting = own.filter(|(_, pending)| pending.decoded.is_none());
        waiting.map(|(address, _)| address.place).collect()
    }
}

/// Decodes ahead of its reads, into memory as far as the budget goes and otherwise into a scratch
/// file. What was not planned can be read too, as from the archive itself.
pub struct Scan<'a> {
    archive: &'a Archive,
    agenda: Mutex<Agenda>,
    /// Of all the planned fields together.
    step_bytes: usize,
    /// Whether all its windows fit in memory, where later readers can then find them.
    is_small: bool,
    /// The stored mesh that each track is using, and its index.
    meshes: Mutex<HashMap<usize, (usize, Arc<Mesh>)>>,
}

impl<'a> Scan<'a> {
    /// `planned` has each field and step once for every time that it will be read.
    pub fn new<'f>(
        archive: &'a Archive,
        planned: impl IntoIterator<Item = (Field<'f>, i64)>,
    ) -> Self {
        let stored = archive.stored();
        let mut agenda = Agenda::default();
        for (field, number) in planned {
            // Reading it will say what is wrong.
            let Ok(address) = archive.address(field, number) else {
                continue;
            };
            agenda.pending.entry(address).or_default().reads += 1;
            agenda.held.insert(field.id, 0);
        }
        let recent = &archive.decoder().store.recent;
        let addresses = agenda.pending.keys().copied();
        for job in jobs_for(
            addresses.filter(|&at| recent.get(at).is_none()),
            Keep::InMemory,
        ) {
            stored
                .progress
                .plan_windows(stored, job.run, job.wanted.len());
        }
        let fields = agenda.held.keys().map(|&id| stored.field(id));
        Self {
            archive,
            step_bytes: fields.map(Field::step_bytes).fold(1, usize::saturating_add),
            is_small: window_bytes(stored, agenda.pending.keys().copied()) <= stored.budget.values,
            agenda: Mutex::new(agenda),
            meshes: Mutex::default(),
        }
    }

    fn stored(&self) -> &'a Stored {
        self.archive.stored()
    }

    /// How many steps to read at once.
    pub fn batch_steps(&self) -> usize {
        self.stored().batch_steps(self.step_bytes)
    }

    /// How many more arrays of `field` fit in memory. Each field has room for as many as the others.
    fn room(&self, field: FieldId, agenda: &Agenda) -> usize {
        let held = agenda.held[&field] / self.stored().field(field).step_bytes().max(1);
        (self.stored().budget.ahead() / self.step_bytes).saturating_sub(held)
    }

    /// Adds to a `job` what later reads want of its run, as far as that can be kept.
    fn widen(&self, mut job: Job<'a>, agenda: &Agenda) -> Job<'a> {
        let run = self.stored().manifest.run(job.run);
        let places = |window| {
            agenda.places(WindowId {
                run: job.run,
                window,
            })
        };
        let asked: usize = job.wanted.values().map(Vec::len).sum();
        let room = self.room(job.run.field, agenda).saturating_add(asked);
        let mut wanted: BTreeMap<_, _> = job.wanted.keys().map(|&at| (at, places(at))).collect();
        let mut count: usize = wanted.values().map(Vec::len).sum();
        // An exact window is small, and can only be decoded whole.
        if count > room && !self.is_small && run.bounded().is_some() {
            match &self.archive.decoder().store.scratch {
                Some(folder) => job.keep = Keep::OnDisk(folder),
                None => return job,
            }
        }
        let has_no_limit = self.is_small || matches!(job.keep, Keep::OnDisk(_));
        let next = wanted.keys().last().map_or(0, |last| last + 1);
        for window in next..run.windows.len() {
            let places = places(window);
            count += places.len();
            if count > room && !has_no_limit {
                break;
            }
            if !places.is_empty() {
                wanted.insert(window, places);
            }
        }
        job.wanted = wanted;
        if self.is_small {
            job.whole(self.stored())
        } else {
            job
        }
    }

    /// Decodes those of the `addresses` that are planned and not at hand. No lock is held
    /// meanwhile, since a thread that waited for it could be one that the decoding needs.
    fn prepare(&self, addresses: &[Address]) {
        let decoder = self.archive.decoder();
        let recent = &decoder.store.recent;
        let mut agenda = lock(&self.agenda);
        let mut missing = Vec::new();
        for &address in addresses {
            let pending = agenda.pending.get(&address);
            if pending.is_some_and(|pending| pending.decoded.is_none()) {
                match recent.get(address) {
                    Some(kept) => agenda.put(address, Ok(kept)),
                    None => missing.push(address),
                }
            }
        }
        let jobs = jobs_for(missing, Keep::InMemory).into_iter();
        let jobs: Vec<_> = jobs.map(|job| self.widen(job, &agenda)).collect();
        drop(agenda);
        if !self.is_small && !jobs.is_empty() {
            recent.make_way();
        }
        let decoded: Vec<Decoded> = decoder.decode_all(&jobs);
        if self.is_small {
            decoded.iter().for_each(|windows| recent.keep(windows));
        }
        let mut agenda = lock(&self.agenda);
        for (address, kept) in decoded.into_iter().flatten() {
            agenda.put(address, kept);
        }
    }

    fn arrays(&self, addresses: &[Address]) -> Vec<Result<Arc<Array>>> {
        self.prepare(addresses);
        let mut agenda = lock(&self.agenda);
        let taken: Vec<_> = addresses.iter().map(|&at| agenda.take(at)).collect();
        drop(agenda);
        let unplanned = addresses.iter().zip(&taken);
        let unplanned = unplanned.filter_map(|(&address, kept)| kept.is_none().then_some(address));
        let others = self.archive.decoder().arrays(&Vec::from_iter(unplanned));
        let planned: Vec<_> = taken
            .into_par_iter()
            .map(|kept| kept.map(|kept| kept?.array()))
            .collect();
        let mut others = others.into_iter();
        let arrays = planned.into_iter();
        arrays
            .filter_map(|array| array.or_else(|| others.next()))
            .collect()
    }

    pub fn read(&self, requests: &[(Field, i64)]) -> Result<Vec<Arc<Array>>> {
        let arrays = |addresses: &[Address]| in_default_mode(|| self.arrays(addresses));
        self.archive.read_through(requests, arrays)
    }

    /// The track's stored mesh at a step, with its points at rest.
    pub fn mesh_at_rest(&self, track: Track, number: i64) -> Result<Arc<Mesh>> {
        let index = track.mesh_at(number)?;
        let known = lock(&self.meshes).get(&track.index).cloned();
        let mesh = match known {
            Some((known, mesh)) if known == index => mesh,
            _ => self.archive.mesh_at_rest(index)?,
        };
        lock(&self.meshes).insert(track.index, (index, mesh.clone()));
        Ok(mesh)
    }

    /// The mesh with its cells spelled as its files spell them. Where it moves, plan
    /// [`Track::motion_at`].
    pub fn mesh(&self, track: Track, number: i64) -> Result<Arc<Mesh>> {
        let mesh = self.mesh_at_rest(track, number)?;
        track.with_motion(mesh, number, |requests| self.read(requests))
    }
}
