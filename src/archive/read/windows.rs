//! Decodes a choice of a run's windows and blocks, and keeps what that took.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::kept::{AtNodes, Gatherer, InMemory, Kept, OnDisk, Wanted};
use super::meshes::MeshStore;
use super::options::OpenOptions;
use super::recent::Recent;
use super::stored::{Address, Stored};
use crate::archive::runs::map_runs;
use crate::cache::{Cache, lock};
use crate::codec::exact::Chunk;
use crate::codec::field::{
    CoordinateNetwork, Guide, Layout, NetworkGuide, Parts, RecentOutputs, Segment, Unit,
    decode_units,
};
use crate::error::{Result, ensure};
use crate::format::{Bounded, Coding, GuideKind, GuideRecord, Kind, RunId, record};
use crate::series::{Array, hash_arrays};

/// A run with this many blocks, and one for each thread, is best left all the cores.
const MANY_BLOCKS: usize = 8;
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
}

/// Some arrays of one run to decode.
pub struct Job<'a> {
    pub run: RunId,
    pub wanted: Wanted,
    pub keep: Keep<'a>,
}

impl Job<'_> {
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

pub type Decoded = BTreeMap<Address, Result<Kept>>;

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
}

/// All that decoding a window takes.
#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub stored: &'a Stored,
    pub meshes: &'a MeshStore,
    pub store: &'a WindowStore,
}

/// The units and layouts of one bounded run.
struct RunParts<'a> {
    decoder: Decoder<'a>,
    id: RunId,
    segment: &'a Segment,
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
}

impl Decoder<'_> {
    fn guide(self, record: &GuideRecord) -> Result<Guide> {
        let reader = &self.stored.reader;
        let GuideKind::Network(share) = &record.kind;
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

    pub fn segment(self, id: RunId, bounded: &Bounded) -> Result<Arc<Segment>> {
        let place = self.stored.place_of(id);
        let load = || {
            let header = self.stored.header(id, bounded)?;
            let nodes = self.stored.nodes(id, bounded);
            let coordinates = || self.meshes.coordinates(self.stored, bounded.mesh, place);
            let guide = bounded.guide.as_ref().map(|guide| self.guide(guide));
            Segment::new(header, nodes, coordinates, guide.transpose()?)
        };
        self.store
            .segments
            .get_or_make(id, load, |segment| segment.nodes() * SEGMENT_NODE_BYTES)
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

    fn gather(
        self,
        job: &Job,
        segment: &Segment,
        blocks: &[usize],
        mut gatherer: impl Gatherer,
    ) -> Vec<Result<Vec<Kept>>> {
        let parts = RunParts {
            decoder: self,
            id: job.run,
            segment,
            // Unless all of them fit, each would be pushed out before its next turn.
            layout_bytes: self.stored.budget.layouts / blocks.len().max(1),
        };
        let windows = Vec::from_iter(job.wanted.keys().copied());
        let outcomes = decode_units(segment, blocks, &windows, &parts, |unit| gatherer.add(unit));
        let finish =
            |(outcome, window): (Result<()>, usize)| outcome.map(|()| gatherer.finish(window));
        outcomes.into_iter().zip(windows).map(finish).collect()
    }

    fn bounded_windows(self, job: &Job, bounded: &Bounded) -> Result<Vec<Result<Vec<Kept>>>> {
        let segment = &*self.segment(job.run, bounded)?;
        let all = Vec::from_iter(0..segment.blocks.len());
        Ok(match job.keep {
            Keep::InMemory => self.gather(job, segment, &all, InMemory::new(segment, &job.wanted)),
            Keep::OnDisk(folder) => {
                let gatherer = OnDisk::new(segment, &job.wanted, folder)?;
                self.gather(job, segment, &all, gatherer)
            }
            Keep::AtNodes(nodes) => {
                let gatherer = AtNodes::new(segment, &job.wanted, nodes);
                let blocks = gatherer.blocks();
                let units = blocks.len() * job.wanted.len();
                self.stored.progress.plan_units(self.stored, job.run, units);
                self.gather(job, segment, &blocks, gatherer)
            }
        })
    }

    fn exact_windows(self, job: &Job, hashes: &[u64]) -> Vec<Result<Vec<Kept>>> {
        let decode = |(&window, places): (&usize, &Vec<usize>)| {
            let arrays = self.exact_window(job.run, window, hashes[window])?;
            let arrays: Vec<_> = arrays.into_iter().map(Arc::new).collect();
            Ok(places
                .iter()
                .map(|&place| Kept::Held(arrays[place].clone()))
                .collect())
        };
        job.wanted.par_iter().map(decode).collect()
    }

    fn decode(self, job: &Job) -> Decoded {
        let run = job.run;
        let windows = match &self.stored.manifest.run(run).coding {
            Coding::Exact(hashes) => self.exact_windows(job, hashes),
            Coding::Bounded(bounded) => self
                .bounded_windows(job, bounded)
                .unwrap_or_else(|cause| vec![Err(cause); job.wanted.len()]),
        };
        let mut decoded = Decoded::new();
        for ((&window, places), arrays) in job.wanted.iter().zip(windows) {
            if arrays.is_ok() && !matches!(job.keep, Keep::AtNodes(_)) {
                lock(&self.store.checked).insert(WindowId { run, window });
            }
            for (at, &place) in places.iter().enumerate() {
                let kept = arrays.as_ref().map(|arrays| arrays[at].clone());
                decoded.insert(Address { run, window, place }, kept.map_err(Clone::clone));
            }
        }
        decoded
    }

    /// `work` on each of `tasks`, side by side unless one of their runs keeps every core busy.
    /// Then each would only add its segment and layouts to the memory in use.
    pub fn share_cores<T: Sync, R: Send>(
        self,
        tasks: &[T],
        run_of: impl Fn(&T) -> RunId,
        work: impl Fn(&T) -> R + Send + Sync,
    ) -> Vec<R> {
        let manifest = &self.stored.manifest;
        let many = MANY_BLOCKS.max(rayon::current_num_threads());
        if tasks
            .iter()
            .any(|task| manifest.run(run_of(task)).blocks() >= many)
        {
            tasks.iter().map(work).collect()
        } else {
            map_runs(tasks, manifest.model, work)
        }
    }

    /// Decodes and checks what each of the `jobs` wants.
    pub(super) fn decode_all(self, jobs: &[Job]) -> Vec<Decoded> {
        self.share_cores(jobs, |job| job.run, |job| self.decode(job))
    }

    /// Whether a read has already decoded all of a window, and found it intact.
    #[cfg(feature = "cli")]
    pub fn has_checked(self, run: RunId, window: usize) -> bool {
        lock(&self.store.checked).contains(&WindowId { run, window })
    }

    /// Decodes `windows` of a run, and keeps nothing.
    pub fn check(self, id: RunId, windows: &[usize]) -> Vec<Result<()>> {
        let bounded = match &self.stored.manifest.run(id).coding {
            _ if windows.is_empty() => return Vec::new(),
            Coding::Bounded(bounded) => bounded,
            Coding::Exact(hashes) => {
                let decode = |&window: &usize| self.exact_window(id, window, hashes[window]);
                let check = |window| decode(window).map(drop);
                return windows.par_iter().map(check).collect();
            }
        };
        let segment = match self.segment(id, bounded) {
            Ok(segment) => segment,
            Err(cause) => return vec![Err(cause); windows.len()],
        };
        let parts = RunParts {
            decoder: self,
            id,
            segment: &segment,
            layout_bytes: 0,
        };
        let blocks = Vec::from_iter(0..segment.blocks.len());
        decode_units(&segment, &blocks, windows, &parts, |_| Ok(()))
    }
}
