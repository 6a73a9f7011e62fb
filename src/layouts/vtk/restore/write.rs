//! Writes planned files, decoding a batch of steps at a time.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::results::Planned;
use crate::disk::OutputTree;
use crate::error::Result;
use crate::layouts::Encoding;
use crate::layouts::restoring::{ArrayName, Source};
use crate::layouts::vtk::Slot;
use crate::layouts::vtk::writer::{PayloadMemo, encode_file, keep_negative_infinity_binary};
use crate::series::pieces::Cut;
use crate::series::{Array, Mesh};

/// Arrays to decode ahead of writing.
const BATCH_BYTES: usize = 256 << 20;
const MOST_BATCH_STEPS: usize = 1024;

/// A piece's mesh, and where it was cut from.
struct CutMesh<'a> {
    cut: &'a Cut,
    whole: Arc<Mesh>,
    piece: Arc<Mesh>,
}

/// What the files of one rank share from step to step.
#[derive(Default)]
struct Memo<'a> {
    payloads: PayloadMemo,
    /// By piece within the file.
    meshes: Mutex<HashMap<u32, CutMesh<'a>>>,
}

impl<'a> Memo<'a> {
    fn cut_mesh(&self, index: u32, cut: &'a Cut, whole: Arc<Mesh>) -> Result<Arc<Mesh>> {
        let mut meshes = self.meshes.lock().unwrap_or_else(PoisonError::into_inner);
        let has_same_cells = |known: &&CutMesh| {
            known.cut.region == cut.region && std::ptr::eq(known.whole.topology(), whole.topology())
        };
        let piece = match meshes.get(&index).filter(has_same_cells) {
            Some(known) if Arc::ptr_eq(&known.whole, &whole) => return Ok(known.piece.clone()),
            Some(known) => known.piece.moved(cut.region.points(&whole)?)?,
            None => cut.region.mesh(&whole)?,
        };
        let piece = Arc::new(piece);
        meshes.insert(
            index,
            CutMesh {
                cut,
                whole,
                piece: piece.clone(),
            },
        );
        Ok(piece)
    }
}

pub fn write(
    files: &[Planned],
    source: &dyn Source,
    tree: &OutputTree,
    progress: &mut dyn FnMut(usize),
) -> Result<()> {
    let mut memos = Vec::new();
    for series in files.chunk_by(|a, b| a.tracks[0] == b.tracks[0]) {
        let tracks: HashSet<_> = series[0].tracks.iter().collect();
        let track_bytes = tracks.into_iter().map(|&track| source.step_bytes(track));
        let step_bytes = track_bytes.fold(1, usize::saturating_add);
        let steps: Vec<_> = series.chunk_by(|a, b| a.number == b.number).collect();
        let ranks = steps.iter().map(|files| files.len()).max();
        memos.resize_with(ranks.unwrap_or(0), Memo::default);
        for batch in steps.chunks((BATCH_BYTES / step_bytes).clamp(1, MOST_BATCH_STEPS)) {
            write_batch(batch, source, tree, &memos)?;
            progress(batch.iter().map(|files| files.len()).sum());
        }
    }
    Ok(())
}

/// The arrays of the `steps`, each once. A file of many steps fetches its own, a few at a time.
fn arrays_ahead<'a>(steps: &[&'a [Planned]], source: &dyn Source) -> Vec<ArrayName<'a>> {
    let files = steps.iter().copied().flatten();
    let one_step_files = files.filter(|file| !file.is_combined());
    let mut names: Vec<_> = one_step_files
        .flat_map(|file| file.arrays(source))
        .collect();
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(*name));
    names
}

/// Each of the `steps` is its files, and all are of one track.
fn write_batch<'a>(
    steps: &[&[Planned<'a>]],
    source: &dyn Source,
    tree: &OutputTree,
    memos: &[Memo<'a>],
) -> Result<()> {
    let ahead = arrays_ahead(steps, source);
    let first = &steps[0][0];
    let (arrays, first_mesh) = rayon::join(
        || source.read(&ahead),
        || source.mesh(first.tracks[0], first.number),
    );
    first_mesh?;
    let batch = Batch {
        source,
        tree,
        decoded: ahead.into_iter().zip(arrays?).collect(),
    };
    let write_step = |files: &&[Planned<'a>]| {
        let ranks = files.par_iter().zip(memos);
        ranks.try_for_each(|(file, memo)| batch.write_file(file, memo))
    };
    // The first goes alone, so that the rest find its mesh encoded.
    write_step(&steps[0])?;
    steps[1..].par_iter().try_for_each(write_step)
}

struct Batch<'a> {
    source: &'a dyn Source,
    tree: &'a OutputTree,
    decoded: HashMap<ArrayName<'a>, Arc<Array>>,
}

impl Batch<'_> {
    fn arrays(&self, file: &Planned, slots: &[&Slot]) -> Result<Vec<Arc<Array>>> {
        let names: Vec<_> = slots
            .iter()
            .filter_map(|slot| file.array_in(slot))
            .collect();
        if file.is_combined() {
            return self.source.read(&names);
        }
        let array = |(slot, name): (&&Slot, ArrayName)| {
            let stored = &self.decoded[&name];
            match file.cuts.get(slot.piece as usize).zip(slot.key()) {
                Some((cut, key)) => cut.array(key, stored),
                None => Ok(stored.clone()),
            }
        };
        slots.iter().zip(names).map(array).collect()
    }

    fn write_file<'a>(&self, file: &Planned<'a>, memo: &Memo<'a>) -> Result<()> {
        let mesh_of = |piece: u32, step: Option<i64>| {
            let track = file.tracks[piece as usize];
            let mesh = self.source.mesh(track, step.unwrap_or(file.number))?;
            match file.cuts.get(piece as usize) {
                Some(cut) => memo.cut_mesh(piece, cut, mesh),
                None => Ok(mesh),
            }
        };
        let data = |slots: &[&Slot]| self.arrays(file, slots);
        let mut outline = file.outline(self.source);
        if self.source.request().encoding == Encoding::Ascii {
            keep_negative_infinity_binary(&mut outline, &mesh_of, data)?;
        }
        self.tree.write(&file.name, |out| {
            encode_file(&outline, &mesh_of, &memo.payloads, data, out)
        })
    }
}
