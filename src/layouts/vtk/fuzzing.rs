//! What the fuzz targets run on VTK's parsers. Each panics only where the product has a fault.

use std::collections::BTreeMap;
use std::path::Path;

use super::document::{Document, MeshMemo};
use super::writer::encode_in_memory;
use super::{Outline, Slot, catalog, index};
use crate::disk::Input;
use crate::error::Result;
use crate::series::Step;

/// Each piece of each step.
type Steps = BTreeMap<i64, Vec<Step>>;

fn read(name: &str, bytes: Vec<u8>, splits: bool) -> Result<(Outline, Steps)> {
    let mut document = Document::parse(Path::new(name), Input::from_bytes(bytes))?;
    if splits {
        document.split_into_steps();
    }
    let mut numbers = Vec::from_iter(document.steps().keys().copied());
    if numbers.is_empty() {
        numbers.push(0);
    }
    let mut steps = Steps::new();
    for number in numbers {
        let piece = |piece| document.step(piece, number, &MeshMemo::default());
        let pieces: Result<_> = (0..document.piece_count()).map(piece).collect();
        steps.insert(number, pieces?);
    }
    Ok((document.outline, steps))
}

/// What reads must write, and read back the same.
fn dataset(name: &str, input: &[u8], splits: bool) {
    let Ok((outline, steps)) = read(name, input.into(), splits) else {
        return;
    };
    let first = *steps.keys().next().expect("every file has a step");
    let step_of =
        |piece: u32, number: Option<i64>| &steps[&number.unwrap_or(first)][piece as usize];
    let array = |slot: &&Slot| {
        let mut arrays = step_of(slot.piece, slot.step).arrays.iter();
        let found = arrays.find(|(key, _)| Some(key) == slot.key());
        found.expect("every slot was read").1.clone()
    };
    let data = |slots: &[&Slot]| Ok(slots.iter().map(array).collect());
    let mesh_of = |piece, number| Ok(step_of(piece, number).mesh.clone());
    let file = encode_in_memory(&outline, &mesh_of, data).expect("what was read can be written");
    let (_, again) = read(name, file, splits).expect("our own file reads");
    let [steps, again] = [steps, again].map(|steps| Vec::from_iter(steps.into_values().flatten()));
    assert_eq!(steps.len(), again.len());
    for (step, again) in steps.iter().zip(again) {
        let is_same = step.mesh.has_cells_of(&again.mesh) && step.arrays == again.arrays;
        assert!(is_same, "the file changed");
    }
}

/// An XML file, as one step and as many.
pub fn xml(input: &[u8]) {
    dataset("a.vtu", input, false);
    dataset("a.vtu", input, true);
}

/// A legacy file.
pub fn legacy(input: &[u8]) {
    dataset("a.vtk", input, false);
}

/// Indexes and file names.
pub fn listings(input: &[u8]) {
    for name in ["a.pvd", "a.series"].map(Path::new) {
        let Ok(index::Contents { listings, .. }) = index::parse(name, input) else {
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
    catalog::fuzz_names(&names);
}
