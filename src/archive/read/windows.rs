//! Decodes the windows of one run.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{Archive, FieldId};
use crate::archive::manifest::{BaseRecord, Bounded, Coding, Run};
use crate::codec::exact;
use crate::codec::field::{Base, CoordinateMap, Header, RecentOutputs, Segment};
use crate::container::Kind;
use crate::error::{Error, Result, ensure};
use crate::net::StoredNetwork;
use crate::record;
use crate::series::{Array, Place, hash_arrays};

/// A field, and the index of one of its runs.
pub type RunId = (FieldId, usize);

impl Archive {
    pub(in crate::archive) fn run(&self, (field, run): RunId) -> &Run {
        &self.record(field).runs[run]
    }

    pub(in crate::archive) fn header(&self, id: RunId, bounded: &Bounded) -> Result<Header> {
        let header: Header = record::unpack(&bounded.header.read(&self.reader, Kind::Segment)?)?;
        let (key, run) = (self.key(id.0), self.run(id));
        let agrees = (header.scalar, header.components, &header.windows)
            == (key.scalar, key.components, &run.windows)
            && 1usize.checked_shl(header.splits.into()) == Some(run.blocks());
        ensure!(agrees, Archive, "a segment does not match the manifest");
        Ok(header)
    }

    fn base(&self, record: &BaseRecord) -> Result<Base> {
        let bytes = record.network.read(&self.reader, Kind::Network)?;
        let (map, stored): (CoordinateMap, StoredNetwork) = record::from_bytes(&bytes)?;
        Ok(Base {
            map,
            network: Arc::new(stored.load()?),
            first_output: record.first_output,
            times: record.times.clone(),
            recent: RecentOutputs {
                cache: self.network_outputs.clone(),
                network: xxh3_64(&bytes),
            },
        })
    }

    pub(super) fn segment(&self, id: RunId, bounded: &Bounded) -> Result<Arc<Segment>> {
        let (place, mesh) = (
            self.key(id.0).place,
            self.manifest.meshes[bounded.mesh].name,
        );
        let nodes = if place == Place::Cell {
            mesh.cells
        } else {
            mesh.points
        };
        let load = || {
            Segment::new(
                self.header(id, bounded)?,
                nodes,
                || self.coordinates(bounded.mesh, place),
                bounded
                    .base
                    .as_ref()
                    .map(|base| self.base(base))
                    .transpose()?,
            )
        };
        self.segments
            .get_or_make(id, load, |segment| segment.nodes() * 20)
    }

    fn exact_window(&self, id: RunId, window: usize, hash: u64) -> Result<Vec<Array>> {
        let (key, run) = (self.key(id.0), self.run(id));
        let arrays = exact::decode(&run.units[window].read(&self.reader, Kind::Exact)?)?;
        let fits = arrays.len() == run.windows[window]
            && (arrays[0].scalar(), arrays[0].components()) == (key.scalar, key.components);
        ensure!(
            fits && hash_arrays(&arrays) == hash,
            Archive,
            "the decoded values do not match their hash"
        );
        Ok(arrays)
    }

    /// Decodes and checks `windows` side by side. Without `keep`, they come back empty.
    pub(in crate::archive) fn decode_windows(
        &self,
        id: RunId,
        windows: &[usize],
        keep: bool,
    ) -> Vec<Result<Vec<Array>>> {
        let run = self.run(id);
        let segment = match &run.coding {
            Coding::Bounded(bounded) => self.segment(id, bounded),
            Coding::Exact(hashes) => {
                return windows
                    .par_iter()
                    .map(|&window| {
                        self.exact_window(id, window, hashes[window])
                            .map(|arrays| if keep { arrays } else { Vec::new() })
                    })
                    .collect();
            }
        };
        let segment = match segment {
            Ok(segment) => segment,
            Err(cause) => return windows.iter().map(|_| Err(cause.clone())).collect(),
        };
        let empty = |&window: &usize| {
            (0..run.windows[window])
                .filter(|_| keep)
                .map(|_| {
                    Array::zeros(
                        segment.header.scalar,
                        segment.header.components,
                        segment.nodes(),
                    )
                })
                .collect()
        };
        let results: Vec<Mutex<Result<Vec<Array>>>> = windows
            .iter()
            .map(|window| Mutex::new(Ok(empty(window))))
            .collect();
        (0..run.blocks())
            .into_par_iter()
            .with_max_len(1)
            .for_each(|block| {
                let layout = if keep {
                    self.layouts.get_or_make(
                        (id, block),
                        || segment.layout(block),
                        |layout| layout.bytes(),
                    )
                } else {
                    segment.layout(block).map(Arc::new)
                };
                windows
                    .par_iter()
                    .zip(&results)
                    .with_max_len(1)
                    .for_each(|(&window, result)| {
                        let decode = || {
                            segment
                                .unit(layout.as_ref().map_err(Error::clone)?, block, window)
                                .decode(
                                    &run.units[window * run.blocks() + block]
                                        .read(&self.reader, Kind::Unit)?,
                                )
                        };
                        match (
                            decode(),
                            &mut *result.lock().unwrap_or_else(PoisonError::into_inner),
                        ) {
                            (Ok(parts), Ok(arrays)) => {
                                arrays.iter_mut().zip(&parts).for_each(|(array, part)| {
                                    array.scatter(&segment.blocks[block], part)
                                })
                            }
                            (Err(cause), result) => *result = Err(cause),
                            (Ok(_), Err(_)) => {}
                        }
                    });
            });
        results
            .into_iter()
            .map(|result| result.into_inner().unwrap_or_else(PoisonError::into_inner))
            .collect()
    }
}
