//! Writes planned files, decoding a batch of steps at a time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::results::Planned;
use crate::cache::lock;
use crate::disk::OutputTree;
use crate::error::Result;
use crate::layouts::Encoding;
use crate::layouts::restoring::{ArrayName, Pass, Source};
use crate::layouts::vtk::writer::{
    MOST_ARRAYS, PayloadMemo, encode_file, keep_negative_infinity_binary,
};
use crate::layouts::vtk::{Outline, Slot};
use crate::series::pieces::Cut;
use crate::series::{Array, Mesh};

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
        let mut meshes = lock(&self.meshes);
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
        let steps: Vec<_> = series.chunk_by(|a, b| a.number == b.number).collect();
        let ranks = steps.iter().map(|files| files.len()).max();
        memos.resize_with(ranks.unwrap_or(0), Memo::default);
        let pass = source.pass(&arrays_ahead(&steps, source), &meshes_ahead(&steps))?;
        for batch in steps.chunks(pass.batch_steps()) {
            write_batch(batch, source, &*pass, tree, &memos)?;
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

/// The tracks of the `steps`, each once at each.
fn meshes_ahead(steps: &[&[Planned]]) -> Vec<(usize, i64)> {
    let mut meshes = BTreeSet::new();
    for file in steps.iter().copied().flatten() {
        meshes.extend(file.tracks.iter().map(|&track| (track, file.number)));
    }
    meshes.into_iter().collect()
}

/// Each of the `steps` is its files, and all are of one track.
fn write_batch<'a>(
    steps: &[&[Planned<'a>]],
    source: &dyn Source,
    pass: &dyn Pass,
    tree: &OutputTree,
    memos: &[Memo<'a>],
) -> Result<()> {
    let ahead = arrays_ahead(steps, source);
    let mesh = |(track, number)| Ok(((track, number), pass.mesh(track, number)?));
    let (arrays, meshes) = rayon::join(
        || pass.read(&ahead),
        || {
            meshes_ahead(steps)
                .into_iter()
                .map(mesh)
                .collect::<Result<_>>()
        },
    );
    let batch = Batch {
        source,
        pass,
        meshes: meshes?,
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

/// How many of a file's arrays to hold at once. One with a pass of its own has many steps.
fn batch_of(own_pass: Option<&dyn Pass>) -> usize {
    own_pass.map_or(MOST_ARRAYS, |pass| pass.batch_steps().min(MOST_ARRAYS))
}

struct Batch<'a> {
    source: &'a dyn Source,
    pass: &'a dyn Pass,
    tree: &'a OutputTree,
    /// By track and step.
    meshes: HashMap<(usize, i64), Arc<Mesh>>,
    decoded: HashMap<ArrayName<'a>, Arc<Array>>,
}

impl Batch<'_> {
    /// A pass over all that a file of many steps holds.
    fn own_pass(&self, file: &Planned, outline: &Outline) -> Result<Option<Box<dyn Pass + '_>>> {
        if !file.is_combined() {
            return Ok(None);
        }
        let slots = outline.slots();
        let names: Vec<_> = slots.filter_map(|slot| file.array_in(slot)).collect();
        self.source.pass(&names, &[]).map(Some)
    }

    fn arrays(
        &self,
        file: &Planned,
        own_pass: Option<&dyn Pass>,
        slots: &[&Slot],
    ) -> Result<Vec<Arc<Array>>> {
        let names: Vec<_> = slots
            .iter()
            .filter_map(|slot| file.array_in(slot))
            .collect();
        if let Some(pass) = own_pass {
            return pass.read(&names);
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
            let number = step.unwrap_or(file.number);
            let mesh = match self.meshes.get(&(track, number)) {
                Some(mesh) => mesh.clone(),
                None => self.pass.mesh(track, number)?,
            };
            match file.cuts.get(piece as usize) {
                Some(cut) => memo.cut_mesh(piece, cut, mesh),
                None => Ok(mesh),
            }
        };
        let mut outline = file.outline(self.source);
        if self.source.request().encoding == Encoding::Ascii {
            let pass = self.own_pass(file, &outline)?;
            let data = |slots: &[&Slot]| self.arrays(file, pass.as_deref(), slots);
            keep_negative_infinity_binary(&mut outline, &mesh_of, batch_of(pass.as_deref()), data)?;
        }
        let pass = self.own_pass(file, &outline)?;
        let data = |slots: &[&Slot]| self.arrays(file, pass.as_deref(), slots);
        self.tree.write(&file.name, |out| {
            encode_file(
                &outline,
                &mesh_of,
                &memo.payloads,
                batch_of(pass.as_deref()),
                data,
                out,
            )
        })
    }
}
