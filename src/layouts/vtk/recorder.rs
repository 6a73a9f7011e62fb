//! Passes steps on, each joined from its pieces, and notes the files that they came from.

use std::collections::HashMap;

use super::Format;
use super::files::{NewFile, VtkFiles};
use super::loaded::Loaded;
use crate::disk::Stamp;
use crate::error::Result;
use crate::layouts::reading::{Origin, StepSink};
use crate::series::Step;
use crate::series::pieces::{Cut, Joiner};

pub struct Recorder<'a> {
    pub sink: &'a mut dyn StepSink,
    pub files: VtkFiles,
    pub stamps: Vec<Stamp>,
    /// For each series that is being read.
    joiners: HashMap<String, Joiner>,
}

/// Pieces that are not one mesh are the series `name`, `name#2` and so on.
fn apart(series: &str, pieces: &[&Step]) -> Vec<Step> {
    let in_own_series = |(rank, &piece): (usize, &&Step)| match rank {
        1 => piece.clone().in_series(series),
        _ => piece.clone().in_series(&format!("{series}#{rank}")),
    };
    (1..).zip(pieces).map(in_own_series).collect()
}

impl<'a> Recorder<'a> {
    pub fn new(sink: &'a mut dyn StepSink) -> Self {
        Self {
            sink,
            files: VtkFiles::default(),
            stamps: Vec::new(),
            joiners: HashMap::new(),
        }
    }

    /// One step and a cut for each piece, or else a step for each piece.
    fn steps_of(&mut self, series: &str, loaded: &Loaded) -> (Vec<Step>, Vec<Cut>) {
        let pieces = loaded.pieces();
        // A file has one cut for each piece, which need not fit all of its steps.
        let can_join = pieces.len() > 1 && !loaded.files[0].outline.is_combined();
        let joiner = self.joiners.entry(series.into()).or_default();
        match can_join.then(|| joiner.join(&pieces)).flatten() {
            Some(joined) => (vec![joined.step.in_series(series)], joined.cuts),
            None => (apart(series, &pieces), Vec::new()),
        }
    }

    pub fn push(&mut self, series: &str, origin: Origin, batch: Vec<Loaded>) -> Result<()> {
        let mut steps = Vec::new();
        let mut all_cuts = Vec::new();
        for loaded in &batch {
            let origin = Origin {
                is_image: loaded.files[0].outline.format == Format::Png,
                ..origin
            };
            let (own_steps, cuts) = self.steps_of(series, loaded);
            steps.extend(own_steps.into_iter().map(|step| (origin, step)));
            all_cuts.push(cuts);
        }
        let mut tracks = self.sink.push(steps, batch.len())?.into_iter();
        for (loaded, cuts) in batch.into_iter().zip(all_cuts) {
            let piece_tracks = match cuts.len() {
                0 => tracks.by_ref().take(loaded.pieces().len()).collect(),
                pieces => Vec::from_iter(tracks.next()).repeat(pieces),
            };
            self.note_files(loaded, &piece_tracks, &cuts);
        }
        Ok(())
    }

    pub fn end_series(&mut self) -> Result<()> {
        self.joiners.clear();
        self.sink.end_series()
    }

    /// `tracks` has one for each piece of the step, and so has `cuts` unless it is empty.
    fn note_files(&mut self, loaded: Loaded, mut tracks: &[usize], mut cuts: &[Cut]) {
        for file in loaded.files {
            let count = file.pieces.len();
            let new = NewFile {
                name: &file.entry.name,
                outline: &file.outline,
                number: file.pieces[0].number,
                tracks: tracks.split_off(..count).unwrap_or_default().to_vec(),
                cuts: cuts.split_off(..count).unwrap_or_default().iter().collect(),
            };
            // A file of many steps comes once for each.
            if !self.files.has_file(new.name) {
                self.files.add(new);
                self.stamps.push(file.stamp);
            }
        }
    }
}
