//! Plans the files that are no results: attachments, indexes, and an index for a series that had none.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::indexes::{Index, Indexes};
use super::selection::{Planned, Selection};
use crate::archive::manifest::Attachment;
use crate::error::{Context, Result};
use crate::limits::MAX_DEPTH;
use crate::series::Place;
use crate::vtk::{index, is_data_file};

pub enum Content<'a> {
    Stored(&'a Attachment),
    Made(Vec<u8>),
}

/// What an index lists less of than it would for the whole run.
#[derive(Clone, Copy, PartialEq)]
pub enum Narrowing {
    Nothing,
    Files,
    Arrays,
}

pub struct OtherFile<'a> {
    pub name: String,
    pub content: Content<'a>,
    pub narrowing: Narrowing,
}

/// The files that go with `results`. Each index comes after all that it lists.
pub fn plan<'a>(
    selection: &Selection,
    indexes: &Indexes,
    attachments: &[&'a Attachment],
    results: &[Planned],
) -> Result<Vec<OtherFile<'a>>> {
    let mut planner = Planner {
        selection,
        indexes,
        results: results
            .iter()
            .map(|file| (file.name.as_str(), file))
            .collect(),
        is_written: HashMap::new(),
        files: Vec::new(),
    };
    let is_plain =
        |attachment: &&&Attachment| !indexes.by_name.contains_key(attachment.name.as_str());
    for &attachment in attachments
        .iter()
        .filter(is_plain)
        .filter(|_| selection.is_whole())
    {
        planner.add(
            attachment.name.clone(),
            Content::Stored(attachment),
            Narrowing::Nothing,
        );
    }
    for name in indexes.by_name.keys() {
        planner.will_write(name, 0)?;
    }
    planner.add_collections(results);
    Ok(planner.files)
}

struct Planner<'a, 'b> {
    selection: &'b Selection<'b>,
    indexes: &'b Indexes<'b>,
    results: HashMap<&'b str, &'b Planned>,
    /// For the attachments and indexes met so far.
    is_written: HashMap<String, bool>,
    files: Vec<OtherFile<'a>>,
}

impl<'a> Planner<'a, '_> {
    fn add(&mut self, name: String, content: Content<'a>, narrowing: Narrowing) {
        self.is_written.insert(name.clone(), true);
        self.files.push(OtherFile {
            name,
            content,
            narrowing,
        });
    }

    /// An index is written if anything that it lists is.
    fn will_write(&mut self, name: &str, depth: usize) -> Result<bool> {
        let is_new = depth < MAX_DEPTH && !self.is_written.contains_key(name);
        if let Some(index) = self.indexes.by_name.get(name).filter(|_| is_new) {
            // An index may list itself.
            self.is_written
                .insert(name.into(), self.selection.is_whole());
            let is_added = self.add_index(index, depth).in_file(Path::new(name))?;
            self.is_written.insert(name.into(), is_added);
        }
        Ok(self.results.contains_key(name) || self.is_written.get(name) == Some(&true))
    }

    fn add_index(&mut self, index: &Index, depth: usize) -> Result<bool> {
        // What an untidy index says of files that were never there comes back with the whole.
        let keeps_stale = self.selection.is_whole() && !index.attachment.is_index;
        let mut files = Vec::new();
        for listing in &index.listings {
            let is_kept = match listing.target {
                Some(target) => listing.is_in_range && self.will_write(target, depth + 1)?,
                None => keeps_stale,
            };
            files.push(is_kept.then(|| listing.spelling.clone()));
        }
        if !files.is_empty() && files.iter().all(Option::is_none) {
            return Ok(false);
        }
        let (name, arrays) = (&index.attachment.name, self.shared_arrays(index));
        let has_array = |place, name: &str| {
            arrays
                .as_ref()
                .is_none_or(|arrays| arrays.contains(&(place, name.into())))
        };
        let bytes = index::rewritten(Path::new(name), index.bytes.clone(), &files, has_array)?;
        let with_all_arrays =
            || index::rewritten(Path::new(name), index.bytes.clone(), &files, |_, _| true);
        let narrowing = if arrays.is_some() && bytes != with_all_arrays()? {
            Narrowing::Arrays
        } else if files.contains(&None) {
            Narrowing::Files
        } else {
            Narrowing::Nothing
        };
        self.add(name.clone(), Content::Made(bytes), narrowing);
        Ok(true)
    }

    /// If any of the index's results is narrowed, the arrays that they all still have. VTK returns
    /// uninitialised memory for any other that the index names.
    fn shared_arrays(&self, index: &Index) -> Option<HashSet<(Place, String)>> {
        let pieces = || {
            index
                .listings
                .iter()
                .filter_map(|listing| self.results.get(listing.target?))
        };
        if !pieces().any(|piece| self.selection.is_narrowed(piece)) {
            return None;
        }
        let arrays = |piece: &&Planned| -> HashSet<_> {
            let outline = self.selection.outline(piece);
            outline
                .slots()
                .filter_map(|slot| slot.key())
                .map(|key| (key.place, key.name.clone()))
                .collect()
        };
        pieces()
            .map(arrays)
            .reduce(|shared, arrays| &shared & &arrays)
    }

    /// Gives each series of several steps that no index lists one that ParaView can animate.
    fn add_collections(&mut self, results: &[Planned]) {
        let manifest = &self.selection.archive.manifest;
        let listings = self
            .indexes
            .by_name
            .values()
            .flat_map(|index| &index.listings);
        let listed: HashSet<_> = listings.filter_map(|listing| listing.target).collect();
        let is_loose = |file: &&Planned| {
            !file.is_combined
                && !listed.contains(file.name.as_str())
                && is_data_file(Path::new(&file.name))
        };
        let mut series = BTreeMap::<&str, Vec<(&Planned, Option<f64>)>>::new();
        for file in results.iter().filter(is_loose) {
            let track = &manifest.tracks[file.tracks[0]];
            series
                .entry(&track.series)
                .or_default()
                .push((file, track.step(file.number).and_then(|step| step.time)));
        }
        for (series, files) in series {
            let tracks = manifest
                .tracks
                .iter()
                .filter(|track| track.series == series);
            let steps: usize = tracks.map(|track| track.steps.len()).sum();
            if steps < 2 {
                continue;
            }
            let (name, bytes) = collection(series, &files);
            if manifest
                .attachments
                .iter()
                .all(|attachment| attachment.name != name)
                && !self.is_written.contains_key(&name)
            {
                let narrowing = if files.len() < steps {
                    Narrowing::Files
                } else {
                    Narrowing::Nothing
                };
                self.add(name, Content::Made(bytes), narrowing);
            }
        }
    }
}

/// The name and bytes of an index for the `files` of a series, each with its time.
fn collection(series: &str, files: &[(&Planned, Option<f64>)]) -> (String, Vec<u8>) {
    // Beside the files, if they share a folder.
    let holds_all = |folder: &&Path| {
        files
            .iter()
            .all(|(file, _)| Path::new(&file.name).starts_with(folder))
    };
    let folder = Path::new(&files[0].0.name)
        .ancestors()
        .skip(1)
        .find(holds_all)
        .unwrap_or(Path::new(""));
    let has_times = files.iter().all(|(_, time)| time.is_some());
    let entry = |(file, time): &(&Planned, Option<f64>)| {
        let name = file.name[folder.as_os_str().len()..].trim_start_matches('/');
        (
            name.to_owned(),
            time.filter(|_| has_times).unwrap_or(file.number as f64),
        )
    };
    let (bytes, extension) = index::collection(&files.iter().map(entry).collect::<Vec<_>>());
    let stem = Path::new(series)
        .strip_prefix(folder)
        .map_or(series.into(), Path::to_string_lossy)
        .replace('/', "_");
    let path = folder.join(format!(
        "{}.{extension}",
        if stem.is_empty() { "result" } else { &stem }
    ));
    (path.to_string_lossy().into(), bytes)
}
