//! Reads original files the way that they were read when they were stored.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::document::Document;
use super::loaded::{Loaded, LoadedFile};
use super::record::{FileRecord, VtkRecord};
use super::series_reader::SeriesReader;
use super::timeline::Entry;
use crate::error::Result;
use crate::layouts::comparing::{Judge, Original};
use crate::series::StepRange;
use crate::series::pieces::Joiner;

pub fn compare(record: &VtkRecord, steps: StepRange, judge: &mut dyn Judge) -> Result<()> {
    for files in record.files.chunk_by(|a, b| a.tracks[0] == b.tracks[0]) {
        let by_name: HashMap<_, _> = files.iter().map(|file| (&*file.name, file)).collect();
        let mut single = Vec::new();
        let mut single_steps = BTreeSet::new();
        for file in files {
            let Some(path) = judge.original_of(&file.name) else {
                continue;
            };
            let entry = Entry::new(&file.name, path, file.number);
            let outline = record.outline(file);
            if !outline.is_combined() {
                single.push(entry);
                single_steps.extend(steps_of(file, &[file.number]));
                continue;
            }
            // One that does not open is reported by the reader.
            let mut document = Document::open(&entry.path).ok();
            if let Some(document) = &mut document {
                document.split_like(outline);
            }
            let reader = SeriesReader::of_entries(std::slice::from_ref(&entry), document, steps);
            if !reader.reads_all() {
                judge.note_unread_steps(&file.name);
            }
            let mut numbers = Vec::from_iter(outline.step_numbers());
            numbers.retain(|&number| steps.contains(number));
            judge.expect(&steps_of(file, &numbers).collect());
            read_all(&reader, record, &by_name, judge)?;
        }
        judge.expect(&single_steps);
        single.sort_by_key(|entry| entry.number);
        let reader = SeriesReader::of_entries(&single, None, StepRange::ALL);
        read_all(&reader, record, &by_name, judge)?;
    }
    Ok(())
}

/// Each of the file's tracks at each of the `numbers`.
fn steps_of(file: &FileRecord, numbers: &[i64]) -> impl Iterator<Item = (usize, i64)> {
    let of_track = |&track: &usize| numbers.iter().map(move |&number| (track, number));
    file.tracks.iter().flat_map(of_track)
}

fn read_all(
    reader: &SeriesReader,
    record: &VtkRecord,
    files: &HashMap<&str, &FileRecord>,
    judge: &mut dyn Judge,
) -> Result<()> {
    let mut joiner = Joiner::default();
    // A file of many steps comes once for each, and its outline is as long as they are many.
    let mut verdicts = HashMap::new();
    let unreadable = reader.for_each_batch(|batch| {
        for mut loaded in batch {
            loaded.files.retain(|original| {
                let name = &*original.entry.name;
                let check = || has_stored_outline(original, record, files[name], judge);
                *verdicts.entry(name).or_insert_with(check)
            });
            show(&loaded, record, files, &mut joiner, judge)?;
        }
        Ok(())
    })?;
    for file in unreadable {
        judge.note_difference(&file.name, file.cause.to_string());
    }
    Ok(())
}

/// Tells the `judge` if it has not.
fn has_stored_outline(
    original: &LoadedFile,
    record: &VtkRecord,
    file: &FileRecord,
    judge: &mut dyn Judge,
) -> bool {
    let is_same = file.tracks.len() == original.pieces.len()
        && record.outline(file).says_the_same_as(&original.outline);
    if !is_same {
        let difference = "its arrays, or their names, types or attributes, are not the stored ones";
        judge.note_difference(&file.name, difference.into());
    }
    is_same
}

fn show(
    loaded: &Loaded,
    record: &VtkRecord,
    files: &HashMap<&str, &FileRecord>,
    joiner: &mut Joiner,
    judge: &mut dyn Judge,
) -> Result<()> {
    let mut by_track = BTreeMap::<usize, Vec<Original>>::new();
    for original in &loaded.files {
        let file = files[&*original.entry.name];
        let mut cuts = record.cuts(file).into_iter();
        for (step, &track) in original.pieces.iter().zip(&file.tracks) {
            by_track.entry(track).or_default().push(Original {
                name: &file.name,
                step,
                cut: cuts.next(),
            });
        }
    }
    for (track, originals) in by_track {
        let pieces: Vec<_> = originals.iter().map(|original| original.step).collect();
        let joined = joiner.join(&pieces);
        let whole = match originals[0].cut {
            None => Some(pieces[0]),
            Some(_) => joined.as_ref().map(|joined| &joined.step),
        };
        judge.measure(track, &originals, whole)?;
    }
    Ok(())
}
