//! Notes which values of the datasets the tracks stand for, and makes a template of each file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::btree::Leaves;
use super::dataset::{Container, Dataset, Storage};
use super::item::Item;
use crate::disk::Input;
use crate::error::{Result, ensure};
use crate::format::Attachment;
use crate::layouts::templates::{Chunked, Part, Recorder};

/// More than this of what nrf does not understand is worth a warning, if it is most of its file.
const NOTABLE_BYTES: u64 = 1 << 20;

struct Claim {
    end: usize,
    /// None keeps the values as they are.
    part: Option<Part>,
    is_mesh: bool,
}

struct Claimed {
    dataset: Arc<Dataset>,
    /// By their first values. None overlap.
    claims: BTreeMap<usize, Claim>,
}

/// By file, and by where a dataset starts in it, since links may give one dataset several names.
#[derive(Default)]
pub struct Claims(BTreeMap<PathBuf, BTreeMap<u64, Claimed>>);

/// What lies at some bytes of a file.
enum Filling<'a> {
    Contiguous(&'a Claimed),
    Room,
    /// Numbers of this width, which other datasets may repeat.
    Literal(usize),
}

impl Claims {
    /// Makes it a literal of its own, unless its values are claimed.
    pub fn note(&mut self, dataset: &Arc<Dataset>) {
        self.entry(dataset);
    }

    /// Nothing for a dataset that has no place of its own.
    fn entry(&mut self, dataset: &Arc<Dataset>) -> Option<&mut Claimed> {
        let address = match &dataset.storage {
            Storage::Contiguous { address } if dataset.count() > 0 => *address,
            Storage::Chunked(chunks) => chunks.places[0].address,
            _ => return None,
        };
        let of_file = self.0.entry(dataset.container.path.clone()).or_default();
        let new = || Claimed {
            dataset: dataset.clone(),
            claims: BTreeMap::new(),
        };
        Some(of_file.entry(address).or_insert_with(new))
    }

    /// The first claim on any value holds, but a mesh's outranks a field's, which may not be exact.
    pub fn add(&mut self, item: &Item, part: Option<Part>, is_mesh: bool) {
        let Item::Stored { dataset, values } = item else {
            return;
        };
        let Some(Claimed { claims, .. }) = self.entry(dataset).filter(|_| !values.is_empty())
        else {
            return;
        };
        let before_end = claims.range(..values.end).rev();
        let rivals = Vec::from_iter(before_end.take_while(|(_, own)| own.end > values.start));
        if rivals.iter().all(|(_, own)| is_mesh && !own.is_mesh) {
            for start in Vec::from_iter(rivals.into_iter().map(|(&start, _)| start)) {
                claims.remove(&start);
            }
            claims.insert(
                values.start,
                Claim {
                    end: values.end,
                    part,
                    is_mesh,
                },
            );
        }
    }

    pub fn template(
        &self,
        container: &Container,
        recorder: &mut Recorder,
    ) -> Result<(Vec<Part>, Vec<Chunked>)> {
        let input = Input::open(&container.path)?;
        let known = Vec::from_iter(
            self.0
                .get(&container.path)
                .into_iter()
                .flat_map(BTreeMap::values),
        );
        let mut extents = Vec::from_iter(known.iter().flat_map(|own| own.dataset.extents()));
        extents.sort_by_key(|extent| extent.start);
        let are_apart = extents.array_windows().all(|[a, b]| a.end <= b.start);
        let fit = are_apart && extents.last().is_none_or(|last| last.end <= input.length());
        ensure!(
            fit,
            Input,
            "{}: its datasets overlap or are cut off",
            container.path.display()
        );
        let gaps = gaps(&extents, input.length());
        warn_of_the_rest(&container.path, &gaps, input.length(), recorder);

        let is_deflated = |own: &&Claimed| matches!(&own.dataset.storage, Storage::Chunked(chunks) if chunks.is_deflated);
        let ranks = known
            .iter()
            .copied()
            .filter(is_deflated)
            .map(|own| own.dataset.shape.len());
        let leaves = Leaves::find(&input, &gaps, &ranks.unique().collect_vec())?;
        let mut fillings = Vec::new();
        let mut datasets = Vec::new();
        for claimed in known {
            let dataset = &claimed.dataset;
            let chunks = match &dataset.storage {
                Storage::Chunked(chunks) if claimed.has_parts() => {
                    leaves.with_entries(chunks, dataset.shape.len())
                }
                _ => None,
            };
            if claimed.has_parts() && chunks.is_none() && is_deflated(&claimed) {
                recorder.warn(format!(
                    "{}: the index of some chunks was not found, so they are stored byte for byte",
                    container.path.display()
                ));
            }
            let filling = || match &dataset.storage {
                Storage::Contiguous { .. } => Filling::Contiguous(claimed),
                _ if chunks.is_some() => Filling::Room,
                Storage::Chunked(own) if !own.is_deflated && !own.is_shuffled => {
                    Filling::Literal(dataset.scalar.size())
                }
                _ => Filling::Literal(1),
            };
            fillings.extend(
                dataset
                    .extents()
                    .into_iter()
                    .map(|extent| (extent, filling())),
            );
            if let Some(chunks) = chunks {
                let mut parts = Vec::new();
                claimed.add_parts(&mut parts, recorder)?;
                datasets.push(Chunked { chunks, parts });
            }
        }
        fillings.extend(gaps.into_iter().map(|gap| (gap, Filling::Literal(1))));
        fillings.sort_by_key(|(extent, _)| extent.start);
        Ok((parts_of(&input, fillings, recorder)?, datasets))
    }
}

/// What sorted `extents` leave of a file.
fn gaps(extents: &[Range<u64>], length: u64) -> Vec<Range<u64>> {
    let starts = [0]
        .into_iter()
        .chain(extents.iter().map(|extent| extent.end));
    let ends = extents.iter().map(|extent| extent.start).chain([length]);
    starts
        .zip(ends)
        .map(|(start, end)| start..end)
        .filter(|gap| !gap.is_empty())
        .collect()
}

fn warn_of_the_rest(path: &Path, gaps: &[Range<u64>], length: u64, recorder: &mut Recorder) {
    let rest: u64 = gaps.iter().map(|gap| gap.end - gap.start).sum();
    if rest > NOTABLE_BYTES && rest > length / 2 {
        recorder.warn(format!(
            "{}: {:.1} MB of it is not part of any mesh or field that nrf codes, and is stored byte for byte",
            path.display(),
            rest as f64 / 1e6
        ));
    }
}

fn parts_of(
    input: &Input,
    fillings: Vec<(Range<u64>, Filling)>,
    recorder: &mut Recorder,
) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for (extent, filling) in fillings {
        match (filling, parts.last_mut()) {
            (Filling::Contiguous(claimed), _) => claimed.add_parts(&mut parts, recorder)?,
            (Filling::Room, Some(Part::Room(bytes))) => *bytes += extent.end - extent.start,
            (Filling::Room, _) => parts.push(Part::Room(extent.end - extent.start)),
            (Filling::Literal(width), _) => {
                for start in extent.clone().step_by(Attachment::CHUNK_BYTES) {
                    let end = extent.end.min(start + Attachment::CHUNK_BYTES as u64);
                    recorder.add_literal(&mut parts, &input.read(start..end)?, width)?;
                }
            }
        }
    }
    Ok(parts)
}

impl Claimed {
    fn has_parts(&self) -> bool {
        self.claims.values().any(|claim| claim.part.is_some())
    }

    fn add_literal(
        &self,
        parts: &mut Vec<Part>,
        values: Range<usize>,
        recorder: &mut Recorder,
    ) -> Result<()> {
        let width = self.dataset.scalar.size();
        let at_once = Attachment::CHUNK_BYTES / width;
        for start in values.clone().step_by(at_once) {
            let bytes = self
                .dataset
                .read_bytes(start..values.end.min(start + at_once))?;
            recorder.add_literal(parts, &bytes, width)?;
        }
        Ok(())
    }

    /// Those that spell the dataset out, row by row.
    fn add_parts(&self, parts: &mut Vec<Part>, recorder: &mut Recorder) -> Result<()> {
        let mut done = 0;
        for (&start, claim) in &self.claims {
            self.add_literal(parts, done..start, recorder)?;
            match claim.part {
                Some(part) => parts.push(part),
                None => self.add_literal(parts, start..claim.end, recorder)?,
            }
            done = claim.end;
        }
        self.add_literal(parts, done..self.dataset.count(), recorder)
    }
}
