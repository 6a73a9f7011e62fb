//! Writes planned files, decoding a batch of them at a time.

use std::collections::HashMap;

use rayon::prelude::*;

use super::results::Planned;
use crate::disk::OutputTree;
use crate::error::Result;
use crate::layouts::restoring::Source;
use crate::layouts::vtk::writer::{PayloadMemo, encode_file};
use crate::layouts::vtk::{Outline, Slot};

/// Arrays to decode ahead of writing.
const BATCH_BYTES: usize = 256 << 20;
const MOST_BATCH_FILES: usize = 1024;

pub fn write(
    files: &[Planned],
    source: &dyn Source,
    tree: &OutputTree,
    progress: &mut dyn FnMut(usize),
) -> Result<()> {
    let memo = PayloadMemo::default();
    for series in files.chunk_by(|a, b| a.tracks == b.tracks) {
        let track_bytes = series[0]
            .tracks
            .iter()
            .map(|&track| source.step_bytes(track));
        let step_bytes = track_bytes.fold(1, usize::saturating_add);
        for batch in series.chunks((BATCH_BYTES / step_bytes).clamp(1, MOST_BATCH_FILES)) {
            write_batch(batch, source, tree, &memo)?;
            progress(batch.len());
        }
    }
    Ok(())
}

/// The `files` share their tracks.
fn write_batch(
    files: &[Planned],
    source: &dyn Source,
    tree: &OutputTree,
    memo: &PayloadMemo,
) -> Result<()> {
    let outlines: Vec<_> = files.iter().map(|file| file.outline(source)).collect();
    let mut ahead = Vec::new();
    for (file, outline) in files.iter().zip(&outlines) {
        // A file of many steps fetches its own, a few at a time.
        if !file.is_combined() {
            ahead.extend(outline.slots().filter_map(|slot| file.array_in(slot)));
        }
    }
    let first = &files[0];
    let (arrays, first_mesh) = rayon::join(
        || source.read(&ahead),
        || source.mesh(first.tracks[0], first.number),
    );
    first_mesh?;
    let decoded: HashMap<_, _> = ahead.into_iter().zip(arrays?).collect();

    let write_file = |(file, outline): (&Planned, &Outline)| {
        let mesh_of = |piece: u32, step: Option<i64>| {
            source.mesh(file.tracks[piece as usize], step.unwrap_or(file.number))
        };
        let data = |slots: &[&Slot]| {
            let names: Vec<_> = slots
                .iter()
                .filter_map(|slot| file.array_in(slot))
                .collect();
            if file.is_combined() {
                return source.read(&names);
            }
            Ok(names.iter().map(|name| decoded[name].clone()).collect())
        };
        tree.write(&file.name, |out| {
            encode_file(outline, &mesh_of, memo, data, out)
        })
    };
    // The first goes alone, so that the rest find its mesh encoded.
    write_file((first, &outlines[0]))?;
    files
        .par_iter()
        .zip(&outlines)
        .skip(1)
        .try_for_each(write_file)
}
