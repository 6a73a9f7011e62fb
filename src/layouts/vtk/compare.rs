//! Reads original files the way that they were read when they were stored.

use std::collections::HashMap;

use super::document::Document;
use super::record::{FileRecord, VtkRecord};
use super::series_reader::{Loaded, SeriesReader};
use super::timeline::Entry;
use crate::error::Result;
use crate::layouts::comparing::Judge;
use crate::series::StepRange;

pub fn compare(record: &VtkRecord, steps: StepRange, judge: &mut dyn Judge) -> Result<()> {
    for files in record.files.chunk_by(|a, b| a.tracks == b.tracks) {
        let by_name: HashMap<_, _> = files.iter().map(|file| (&*file.name, file)).collect();
        let mut single = Vec::new();
        for file in files {
            let Some(path) = judge.original_of(&file.name) else {
                continue;
            };
            let entry = Entry::new(&file.name, path, file.number);
            let outline = record.outline(file);
            if !outline.is_combined() {
                single.push(entry);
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
            read_all(&reader, record, &by_name, judge)?;
        }
        single.sort_by_key(|entry| entry.number);
        let reader = SeriesReader::of_entries(&single, None, StepRange::ALL);
        read_all(&reader, record, &by_name, judge)?;
    }
    Ok(())
}

fn read_all(
    reader: &SeriesReader,
    record: &VtkRecord,
    files: &HashMap<&str, &FileRecord>,
    judge: &mut dyn Judge,
) -> Result<()> {
    let unreadable = reader.for_each_batch(|batch| {
        for loaded in batch {
            show(&loaded, record, files[&*loaded.entry.name], judge)?;
        }
        Ok(())
    })?;
    for file in unreadable {
        judge.note_difference(&file.name, file.cause.to_string());
    }
    Ok(())
}

fn show(
    loaded: &Loaded,
    record: &VtkRecord,
    file: &FileRecord,
    judge: &mut dyn Judge,
) -> Result<()> {
    if !record
        .outline(file)
        .says_the_same_as(&loaded.document.outline)
        || file.tracks.len() != loaded.pieces.len()
    {
        let difference = "its arrays, or their names, types or attributes, are not the stored ones";
        judge.note_difference(&file.name, difference.into());
        return Ok(());
    }
    for (step, &track) in loaded.pieces.iter().zip(&file.tracks) {
        judge.measure(&file.name, track, step)?;
    }
    Ok(())
}
