//! Decodes windows, and keeps the latest with what it took to decode them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::meshes::MeshStore;
use super::stored::{Address, Stored};
use crate::archive::runs::map_runs;
use crate::cache::Cache;
use crate::codec::exact::Chunk;
use crate::codec::field::{
    CoordinateNetwork, Guide, Layout, NetworkGuide, Parts, Purpose, RecentOutputs, Segment, Unit,
    decode_windows,
};
use crate::error::{Result, ensure};
use crate::format::{Bounded, Coding, GuideKind, GuideRecord, Kind, RunId, record};
use crate::numeric::in_default_mode;
use crate::series::{Array, Place, hash_arrays, total_bytes};

/// About what a segment holds for each of its nodes.
const SEGMENT_NODE_BYTES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WindowId {
    run: RunId,
    window: usize,
}

impl From<Address> for WindowId {
    fn from(Address { run, window, .. }: Address) -> Self {
        Self { run, window }
    }
}

type Window = Vec<Arc<Array>>;

pub struct WindowStore {
    segments: Cache<RunId, Segment>,
    /// By run and block.
    layouts: Cache<(RunId, usize), Layout>,
    windows: Cache<WindowId, Window>,
    network_outputs: Arc<Cache<u128, Vec<f32>>>,
}

impl WindowStore {
    pub fn new(cache_bytes: usize) -> Self {
        Self {
            segments: Cache::new(cache_bytes / 8),
            layouts: Cache::new(cache_bytes / 2),
            windows: Cache::new(cache_bytes),
            network_outputs: Arc::new(Cache::new(cache_bytes)),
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
    purpose: Purpose,
}

impl Parts for RunParts<'_> {
    fn layout(&self, block: usize) -> Result<Arc<Layout>> {
        self.decoder.stored.cancel.check()?;
        let make = || self.segment.layout(block);
        match self.purpose {
            Purpose::Read => {
                self.decoder
                    .store
                    .layouts
                    .get_or_make((self.id, block), make, Layout::bytes)
            }
            // A check decodes all of a run at once, and never comes back to it.
            Purpose::Check => make().map(Arc::new),
        }
    }

    fn unit(&self, window: usize, block: usize) -> Result<Unit> {
        let stored = self.decoder.stored;
        stored.cancel.check()?;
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
        let manifest = &self.stored.manifest;
        let place = match manifest.field(id.field).key.place {
            Place::Cell => Place::Cell,
            _ => Place::Point,
        };
        let load = || {
            let header = self.stored.header(id, bounded)?;
            let nodes = manifest.meshes[bounded.mesh].name.tuples(place);
            let coordinates = || self.meshes.coordinates(self.stored, bounded.mesh, place);
            let guide = bounded.guide.as_ref().map(|guide| self.guide(guide));
            Segment::new(header, nodes, coordinates, guide.transpose()?)
        };
        self.store
            .segments
            .get_or_make(id, load, |segment| segment.nodes() * SEGMENT_NODE_BYTES)
    }

    fn exact_window(
        self,
        id: RunId,
        window: usize,
        hash: u64,
        purpose: Purpose,
    ) -> Result<Vec<Array>> {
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
        Ok(if purpose == Purpose::Read {
            arrays
        } else {
            Vec::new()
        })
    }

    /// Decodes and checks some `windows` of a run side by side.
    pub fn decode(self, id: RunId, windows: &[usize], purpose: Purpose) -> Vec<Result<Vec<Array>>> {
        match &self.stored.manifest.run(id).coding {
            Coding::Exact(hashes) => {
                let decode =
                    |&window: &usize| self.exact_window(id, window, hashes[window], purpose);
                windows.par_iter().map(decode).collect()
            }
            Coding::Bounded(bounded) => match self.segment(id, bounded) {
                Ok(segment) => {
                    let parts = RunParts {
                        decoder: self,
                        id,
                        segment: &segment,
                        purpose,
                    };
                    decode_windows(&segment, windows, &parts, purpose)
                }
                Err(cause) => vec![Err(cause); windows.len()],
            },
        }
    }

    fn decode_and_keep(
        self,
        run: RunId,
        windows: &BTreeSet<usize>,
    ) -> Vec<(WindowId, Result<Arc<Window>>)> {
        let windows = Vec::from_iter(windows.iter().copied());
        let keep = |(window, decoded): (&usize, Result<Vec<Array>>)| {
            let id = WindowId {
                run,
                window: *window,
            };
            let kept = decoded.map(|arrays| {
                let bytes = total_bytes(&arrays) + size_of_val(&arrays[..]);
                let shared = arrays.into_iter().map(Arc::new).collect();
                self.store.windows.insert(id, shared, bytes)
            });
            (id, kept)
        };
        let decoded = self.decode(run, &windows, Purpose::Read);
        windows.iter().zip(decoded).map(keep).collect()
    }

    /// The array at each address. Windows that are not at hand are decoded side by side.
    pub fn arrays(self, addresses: &[Address]) -> Vec<Result<Arc<Array>>> {
        let mut found = HashMap::<WindowId, _>::new();
        let mut missing = BTreeMap::<RunId, BTreeSet<usize>>::new();
        for &address in addresses {
            if let Some(window) = self.store.windows.get(address.into()) {
                found.insert(address.into(), Ok(window));
            } else {
                missing
                    .entry(address.run)
                    .or_default()
                    .insert(address.window);
            }
        }
        // A step that is ready should not wait for a change of thread.
        if !missing.is_empty() {
            let missing = Vec::from_iter(missing);
            let decode = |(run, windows): &(RunId, _)| self.decode_and_keep(*run, windows);
            let decoded =
                in_default_mode(|| map_runs(&missing, self.stored.manifest.model, decode));
            found.extend(decoded.into_iter().flatten());
        }
        let pick = |&address: &Address| {
            let window = found[&address.into()].clone()?;
            Ok(window[address.place].clone())
        };
        addresses.iter().map(pick).collect()
    }
}
