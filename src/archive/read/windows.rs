//! Decodes a choice of a run's windows and blocks, and keeps what that took.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::gatherers::{AtNodes, Gatherer, InMemory, OnDisk, Wanted};
use super::meshes::MeshStore;
use super::options::OpenOptions;
use super::recent::Recent;
use super::sources::{Decoded, Shelved, Sources};
use super::stored::{Address, Stored};
use crate::cache::{Cache, lock};
use crate::codec::exact::Chunk;
use crate::codec::field::formula::Supply;
use crate::codec::field::{
    CoordinateNetwork, Guide, Layout, NetworkGuide, Parts, RecentOutputs, Segment, Unit,
    decode_units,
};
use crate::error::{Result, ensure};
use crate::format::{Bounded, Coding, FieldId, GuideKind, Kind, NetworkShare, RunId, record};
use crate::kept::Kept;
use crate::series::{Array, hash_arrays};

/// About what a segment holds for each of its nodes.
const SEGMENT_NODE_BYTES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WindowId {
    pub run: RunId,
    pub window: usize,
}

impl From<Address> for WindowId {
    fn from(Address { run, window, .. }: Address) -> Self {
        Self { run, window }
    }
}

/// What to keep of a bounded run's arrays, and where. Exact ones stay whole, in memory.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    InMemory,
    /// In a scratch file in this folder.
    OnDisk(&'a Path),
    AtNodes(&'a [u32]),
    /// They are only checked. This holds for exact ones too.
    Nothing,
}

impl<'a> Keep<'a> {
    /// None unless only some need be decoded.
    pub fn nodes(self) -> Option<&'a [u32]> {
        match self {
            Self::AtNodes(nodes) => Some(nodes),
            _ => None,
        }
    }
}

/// Some arrays of one run to decode.
pub struct Job<'a> {
    pub run: RunId,
    pub wanted: Wanted,
    pub keep: Keep<'a>,
}

/// The `addresses`, run by run.
pub fn jobs_for(addresses: impl IntoIterator<Item = Address>, keep: Keep) -> Vec<Job> {
    let addresses = Vec::from_iter(BTreeSet::from_iter(addresses));
    let runs = addresses.chunk_by(|a, b| a.run == b.run);
    runs.map(|own| Job::new(own[0].run, own.iter().copied(), keep))
        .collect()
}

impl<'a> Job<'a> {
    /// The `addresses` are of the `run`, and ascend.
    pub fn new(run: RunId, addresses: impl Iterator<Item = Address>, keep: Keep<'a>) -> Self {
        let mut wanted = Wanted::new();
        for Address { window, place, .. } in addresses {
            wanted.entry(window).or_default().push(place);
        }
        Self { run, wanted, keep }
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        let run = self.run;
        self.wanted.iter().flat_map(move |(&window, places)| {
            places
                .iter()
                .map(move |&place| Address { run, window, place })
        })
    }

    /// The same with every array of its windows.
    pub fn whole(mut self, stored: &Stored) -> Self {
        let sizes = &stored.manifest.run(self.run).windows;
        for (&window, places) in &mut self.wanted {
            *places = (0..sizes[window]).collect();
        }
        self
    }

    pub fn is_whole(&self, stored: &Stored) -> bool {
        let sizes = &stored.manifest.run(self.run).windows;
        let mut windows = self.wanted.iter();
        windows.all(|(&window, places)| places.len() == sizes[window])
    }
}

pub struct WindowStore {
    segments: Cache<RunId, Segment>,
    /// By run and block.
    layouts: Cache<(RunId, usize), Layout>,
    network_outputs: Arc<Cache<u128, Vec<f32>>>,
    /// The windows all of whose blocks have matched their hashes.
    checked: Mutex<HashSet<WindowId>>,
    pub(super) recent: Recent,
    pub(super) scratch: Option<PathBuf>,
}

impl WindowStore {
    pub fn new(stored: &Stored, options: &OpenOptions) -> Self {
        let budget = stored.budget;
        Self {
            segments: Cache::new(budget.segments),
            layouts: Cache::new(budget.layouts),
            network_outputs: Arc::new(Cache::new(budget.network_outputs)),
            checked: Mutex::default(),
            recent: Recent::new(budget.values),
            scratch: options.scratch.clone(),
        }
    }

    /// `other` is of the same file. Layouts hold no locks, so the two can share them.
    pub fn inherit_layouts(&self, other: &Self) {
        self.layouts.inherit(&other.layouts);
    }
}

/// All that decoding a window takes.
#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub stored: &'a Stored,
    pub meshes: &'a MeshStore,
    pub store: &'a WindowStore,
    pub is_one_pass: bool,
}

/// The units and layouts of one bounded run.
struct RunParts<'a> {
    decoder: Decoder<'a>,
    id: RunId,
    segment: &'a Segment,
    sources: Option<Shelved<'a>>,
    /// The size of the largest layout that is worth keeping.
    layout_bytes: usize,
}

impl Parts for RunParts<'_> {
    fn layout(&self, block: usize) -> Result<Arc<Layout>> {
        self.decoder.stored.cancel.check()?;
        let layouts = &self.decoder.store.layouts;
        if let Some(layout) = layouts.get((self.id, block)) {
            return Ok(layout);
        }
        let layout = self.segment.layout(block)?;
        Ok(match layout.bytes() {
            bytes if bytes <= self.layout_bytes => layouts.insert((self.id, block), layout, bytes),
            _ => Arc::new(layout),
        })
    }

    fn unit(&self, window: usize, block: usize) -> Result<Unit> {
        let stored = self.decoder.stored;
        stored.cancel.check()?;
        stored.progress.start_unit(stored, self.id);
        let blob = &stored.manifest.run(self.id).units_of(window)[block];
        blob.parse(&stored.reader, Kind::Unit)
    }

    fn supply(&self) -> Option<&dyn Supply> {
        self.sources.as_ref().map(|sources| sources as &dyn Supply)
    }
}

impl Decoder<'_> {
    fn network(self, share: &NetworkShare) -> Result<Guide> {
        let reader = &self.stored.reader;
        let bytes = share.network.read(reader, Kind::Network)?;
        let CoordinateNetwork { map, weights } = record::from_bytes(&bytes, reader.version())?;
        Ok(Guide::Network(NetworkGuide {
            map,
            network: Arc::new(weights.load()?),
            first_output: share.first_output,
            times: share.times.clone(),
            recent: RecentOutputs {
                cache: self.store.network_outputs.clone(),
                network: xxh3_64(&bytes),
            },
        }))
    }

    fn guide(self, id: RunId, bounded: &Bounded) -> Result<Option<Guide>> {
        let Some(guide) = &bounded.guide else {
            return Ok(None);
        };
        Ok(Some(match &guide.kind {
            GuideKind::Network(share) => self.network(share)?,
            GuideKind::Formula(formula) => {
                let numbers = self.stored.manifest.run(id).array_steps();
                let sources = Sources::new(self.stored, formula, &guide.sources);
                Guide::Formula(sources.guide(self.meshes, id.field, bounded.mesh, &numbers)?)
            }
        }))
    }

    pub fn segment(self, id: RunId, bounded: &Bounded) -> Result<Arc<Segment>> {
        let place = self.stored.place_of(id);
        let load = || {
            let header = self.stored.header(id, bounded)?;
            let nodes = self.stored.nodes(id, bounded);
            let coordinates = || self.meshes.coordinates(self.stored, bounded.mesh, place);
            Segment::new(header, nodes, coordinates, self.guide(id, bounded)?)
        };
        self.store
            .segments
            .get_or_make(id, load, |segment| segment.nodes() * SEGMENT_NODE_BYTES)
    }

    /// Solves the layouts of a field's runs ahead of any read, as far as they can be kept.
    pub fn prepare(self, field: FieldId) -> Result<()> {
        let manifest = &self.stored.manifest;
        let mut room = self.stored.budget.layouts;
        for id in manifest.run_ids_of(field) {
            let Some(bounded) = manifest.run(id).bounded() else {
                continue;
            };
            let segment = self.segment(id, bounded)?;
            let solve = |block: usize| {
                self.stored.cancel.check()?;
                let layouts = &self.store.layouts;
                layouts.get_or_make((id, block), || segment.layout(block), Layout::bytes)
            };
            let blocks = Vec::from_iter(0..segment.blocks.len());
            for blocks in blocks.chunks(rayon::current_num_threads()) {
                let solved = blocks.par_iter().map(|&block| Ok(solve(block)?.bytes()));
                let bytes = solved.sum::<Result<usize>>()?;
                room = room.saturating_sub(bytes);
                if room < bytes {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn exact_window(self, id: RunId, window: usize, hash: u64) -> Result<Vec<Array>> {
        self.stored.cancel.check()?;
        let key = &self.stored.manifest.field(id.field).key;
        let run = self.stored.manifest.run(id);
        let chunk: Chunk = run.units[window].parse(&self.stored.reader, Kind::Exact)?;
        let arrays = chunk.decode()?;
        let fits = arrays.len() == run.windows[window]
            && chunk.scalar == key.scalar
            && chunk.components == key.components;
        ensure!(
            fits && hash_arrays(&arrays) == hash,
            Archive,
            "the decoded values do not match their hash"
        );
        Ok(arrays)
    }

    fn bounded_windows(
        self,
        job: &Job,
        bounded: &Bounded,
        blocks: Option<&[usize]>,
        shelf: &Decoded,
    ) -> Result<Vec<Result<Vec<Kept>>>> {
        let segment = &*self.segment(job.run, bounded)?;
        let blocks = blocks.map_or_else(|| (0..segment.blocks.len()).collect(), Vec::from);
        let run = self.stored.manifest.run(job.run);
        let sources = |formula| Sources::new(self.stored, formula, run.sources()).on(shelf);
        let parts = RunParts {
            decoder: self,
            id: job.run,
            segment,
            sources: run.formula().map(sources),
            layout_bytes: if self.is_one_pass {
                0
            } else {
                // Unless all of them fit, each would be pushed out before its next turn.
                self.stored.budget.layouts / blocks.len().max(1)
            },
        };
        let wanted = &job.wanted;
        let mut gatherer: Box<dyn Gatherer> = match job.keep {
            Keep::InMemory => Box::new(InMemory::new(segment, wanted)),
            Keep::OnDisk(folder) => Box::new(OnDisk::new(segment, wanted, folder)?),
            Keep::AtNodes(nodes) => Box::new(AtNodes::new(segment, wanted, nodes)),
            Keep::Nothing => Box::new(AtNodes::new(segment, wanted, &[])),
        };
        let windows = Vec::from_iter(wanted.keys().copied());
        let outcomes = decode_units(segment, &blocks, &windows, &parts, |unit| {
            gatherer.add(unit)
        });
        let finish =
            |(outcome, window): (Result<()>, usize)| outcome.map(|()| gatherer.finish(window));
        Ok(outcomes.into_iter().zip(windows).map(finish).collect())
    }

    fn exact_windows(self, job: &Job, hashes: &[u64]) -> Vec<Result<Vec<Kept>>> {
        let decode = |(&window, places): (&usize, &Vec<usize>)| {
            let arrays = self.exact_window(job.run, window, hashes[window])?;
            let kept = |array: Array| match job.keep {
                Keep::Nothing => Kept::Held(Arc::new(array.gather(&[]))),
                _ => Kept::Held(Arc::new(array)),
            };
            let arrays: Vec<_> = arrays.into_iter().map(kept).collect();
            Ok(places.iter().map(|&place| arrays[place].clone()).collect())
        };
        job.wanted.par_iter().map(decode).collect()
    }

    /// Decodes and checks some `blocks`, or all. The `shelf` has what the run's guide reads.
    pub(super) fn decode(self, job: &Job, blocks: Option<&[usize]>, shelf: &Decoded) -> Decoded {
        let run = job.run;
        let windows = match &self.stored.manifest.run(run).coding {
            Coding::Exact(hashes) => self.exact_windows(job, hashes),
            Coding::Bounded(bounded) => self
                .bounded_windows(job, bounded, blocks, shelf)
                .unwrap_or_else(|cause| vec![Err(cause); job.wanted.len()]),
        };
        let mut decoded = Decoded::new();
        for ((&window, places), arrays) in job.wanted.iter().zip(windows) {
            if arrays.is_ok() && blocks.is_none() {
                lock(&self.store.checked).insert(WindowId { run, window });
            }
            for (at, &place) in places.iter().enumerate() {
                let kept = arrays.as_ref().map(|arrays| arrays[at].clone());
                decoded.insert(Address { run, window, place }, kept.map_err(Clone::clone));
            }
        }
        decoded
    }

    /// Whether a read has already decoded all of a window, and found it intact.
    pub fn has_checked(self, run: RunId, window: usize) -> bool {
        lock(&self.store.checked).contains(&WindowId { run, window })
    }

    /// The same for a caller that comes back to no run.
    pub fn for_one_pass(self) -> Self {
        Self {
            is_one_pass: true,
            ..self
        }
    }
}
