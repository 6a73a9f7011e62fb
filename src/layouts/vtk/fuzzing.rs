//! What the fuzz targets run on VTK's parsers. Each panics only where the product has a fault.

use std::io::Cursor;
use std::path::Path;

use super::document::{Document, MeshMemo};
use super::writer::{PayloadMemo, encode_file};
use super::{Outline, Slot, index, naming};
use crate::disk::Input;
use crate::error::Result;
use crate::series::Step;

fn read(name: &str, bytes: Vec<u8>) -> Result<(Outline, Vec<Step>)> {
    let document = Document::parse(Path::new(name), Input::from_bytes(bytes))?;
    let piece = |piece| document.step(piece, 0, &MeshMemo::default());
    let steps = (0..document.piece_count())
        .map(piece)
        .collect::<Result<_>>()?;
    Ok((document.outline, steps))
}

/// What reads must write, and read back the same.
fn dataset(name: &str, input: &[u8]) {
    let Ok((outline, steps)) = read(name, input.into()) else {
        return;
    };
    let array = |slot: &&Slot| {
        let mut arrays = steps[slot.piece as usize].arrays.iter();
        let found = arrays.find(|(key, _)| Some(key) == slot.key());
        found.expect("every slot was read").1.clone()
    };
    let data = |slots: &[&Slot]| Ok(slots.iter().map(array).collect());
    let meshes: Vec<_> = steps.iter().map(|step| step.mesh.clone()).collect();
    let mut file = Cursor::new(Vec::new());
    let mesh_of = |piece: u32, _| Ok(meshes[piece as usize].clone());
    encode_file(&outline, &mesh_of, &PayloadMemo::default(), data, &mut file)
        .expect("what was read can be written");
    let (_, again) = read(name, file.into_inner()).expect("our own file reads");
    assert_eq!(steps.len(), again.len());
    for (step, again) in steps.iter().zip(again) {
        let is_same = step.mesh.has_cells_of(&again.mesh) && step.arrays == again.arrays;
        assert!(is_same, "the file changed");
    }
}

/// An XML file.
pub fn xml(input: &[u8]) {
    dataset("a.vtu", input);
}

/// A legacy file.
pub fn legacy(input: &[u8]) {
    dataset("a.vtk", input);
}

/// Indexes and file names.
pub fn listings(input: &[u8]) {
    for name in ["a.pvd", "a.series"].map(Path::new) {
        let Ok(listings) = index::parse(name, input.into()) else {
            continue;
        };
        let moved_or_dropped = |listing: &index::Listing| {
            let is_kept = listing.file.len().is_multiple_of(2);
            is_kept.then(|| format!("a/{}", listing.file))
        };
        let files: Vec<_> = listings.iter().map(moved_or_dropped).collect();
        index::rewritten(name, input.into(), &files, |_, _| false)
            .expect("what parsed once parses again");
    }
    let names: Vec<_> = String::from_utf8_lossy(input)
        .lines()
        .map(String::from)
        .collect();
    drop(naming::families(&names));
}
