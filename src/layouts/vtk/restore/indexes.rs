//! The stored indexes, and which of their listings belong to a range of steps.
//!
//! A static part has the step at which it was first listed, so its own number cannot say when it
//! is needed. The files that an index shows together are therefore judged together, by the latest
//! step among them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::disk::with_slashes;
use crate::error::Result;
use crate::layouts::restoring::Source;
use crate::layouts::vtk::format::{is_index_file, is_time_index};
use crate::layouts::vtk::index::{self, Folder, Matcher};
use crate::layouts::vtk::naming::{has_number, stem};
use crate::layouts::vtk::record::VtkRecord;
use crate::limits::MAX_DEPTH;
use crate::series::StepRange;

pub struct Index<'a> {
    /// Whether it could be used as it stood.
    pub is_tidy: bool,
    has_times: bool,
    pub bytes: Vec<u8>,
    pub listings: Vec<Listing<'a>>,
}

impl<'a> Index<'a> {
    /// The files in the archive that it lists.
    pub fn targets(&self) -> impl Iterator<Item = &'a str> {
        self.listings.iter().filter_map(|listing| listing.target)
    }

    fn mark_range(&mut self, steps: &Steps, range: StepRange) {
        let step_of = |listing: &Listing| *steps.get(listing.target?)?;
        let mut latest = HashMap::<u64, Option<i64>>::new();
        let mut counts = HashMap::<_, usize>::new();
        for listing in &self.listings {
            let step = latest.entry(listing.moment).or_default();
            *step = step_of(listing).max(*step);
            *counts.entry(listing.target).or_default() += 1;
        }
        for listing in &mut self.listings {
            // After a restart, files of different steps share a time.
            let is_own_step = self.has_times && counts[&listing.target] == 1;
            let own = step_of(listing).filter(|_| is_own_step);
            let step = own.or(latest[&listing.moment]);
            listing.is_in_range = step.is_none_or(|step| range.contains(step));
        }
    }
}

/// The step of each result, and the latest one that each index leads to.
type Steps<'a> = HashMap<&'a str, Option<i64>>;

pub struct Listing<'a> {
    /// As the index should spell it, once restored.
    pub spelling: String,
    /// The file in the archive that it means, if there is one.
    pub target: Option<&'a str>,
    pub is_in_range: bool,
    /// The same for files that are shown together.
    moment: u64,
}

#[derive(Default)]
pub struct Indexes<'a> {
    pub by_name: BTreeMap<&'a str, Index<'a>>,
    /// The files and indexes that belong to the range, whatever their own steps.
    needed: HashSet<&'a str>,
    /// The series of which some index lists a file.
    listed_series: HashSet<&'a str>,
}

/// The number of steps in each series.
pub fn series_lengths(source: &dyn Source) -> HashMap<&str, usize> {
    let mut lengths = HashMap::new();
    for track in 0..source.track_count() {
        *lengths.entry(source.series(track)).or_default() += source.steps(track).len();
    }
    lengths
}

impl<'a> Indexes<'a> {
    pub fn load(record: &'a VtkRecord, source: &'a dyn Source) -> Result<Self> {
        let attached = source.stored_files();
        let results = record.files.iter().map(|file| &*file.name);
        let stored: HashSet<_> = results
            .chain(attached.iter().map(|file| file.name))
            .collect();
        let folders = OnceCell::new();
        let mut matcher = Matcher::new(|path| {
            let folders = folders.get_or_init(|| folders_of(&stored));
            folders.get(path).cloned().unwrap_or_default()
        });
        let mut indexes = Self::default();
        for (at, file) in attached.iter().enumerate() {
            let path = Path::new(file.name);
            if !file.is_intact || !is_index_file(path) {
                continue;
            }
            let bytes = match source.read_stored(at) {
                // Damage elsewhere in the archive must not keep the chosen paths from coming back.
                Err(_) if !source.is_chosen(file.name) => continue,
                bytes => bytes?,
            };
            // One that cannot be read is an attachment like any other.
            let Ok(contents) = index::parse(path, &bytes) else {
                continue;
            };
            let listed = contents.listings;
            let reach = |listing| reach(path, listing, file.is_tidy_index, &stored, source);
            let mut targets: Vec<_> = listed.iter().map(reach).collect();
            if !file.is_tidy_index {
                targets = matcher.find(path, &listed, &targets);
            }
            let mut listings = Vec::new();
            for ((position, listed), target) in (0..).zip(listed).zip(targets) {
                let target = target.and_then(|target| stored.get(&*with_slashes(&target)).copied());
                listings.push(Listing::new(path, position, listed, target, source));
            }
            indexes.by_name.insert(
                file.name,
                Index {
                    is_tidy: file.is_tidy_index,
                    has_times: is_time_index(path),
                    bytes,
                    listings,
                },
            );
        }
        let listed = indexes.listed();
        let listed_files = record
            .files
            .iter()
            .filter(|file| listed.contains(&*file.name));
        indexes.listed_series = listed_files
            .map(|file| source.series(file.tracks[0]))
            .collect();
        if source.request().steps != StepRange::ALL {
            indexes.keep_range(record, source);
        }
        Ok(indexes)
    }

    pub fn needs(&self, name: &str) -> bool {
        self.needed.contains(name)
    }

    pub fn lists_series(&self, series: &str) -> bool {
        self.listed_series.contains(series)
    }

    /// Every file that some index lists.
    fn listed(&self) -> HashSet<&'a str> {
        self.by_name.values().flat_map(Index::targets).collect()
    }

    fn keep_range(&mut self, record: &'a VtkRecord, source: &dyn Source) {
        let one_step_files = record
            .files
            .iter()
            .filter(|file| !record.outline(file).is_combined());
        let mut steps: Steps = one_step_files
            .map(|file| (&*file.name, Some(file.number)))
            .collect();
        for name in self.by_name.keys() {
            self.find_step(name, &mut steps, 0);
        }
        for index in self.by_name.values_mut() {
            index.mark_range(&steps, source.request().steps);
        }
        let listings = self.by_name.values().flat_map(|index| &index.listings);
        let in_range = listings.filter(|listing| listing.is_in_range);
        let mut pending: Vec<_> = in_range.filter_map(|listing| listing.target).collect();
        pending.extend(self.timeless(record, source));
        while let Some(name) = pending.pop() {
            let is_new = self.needed.insert(name);
            // An index of parts that is needed is needed whole.
            let lists_parts = is_new && !is_time_index(Path::new(name));
            let Some(index) = self.by_name.get_mut(name).filter(|_| lists_parts) else {
                continue;
            };
            for listing in &mut index.listings {
                listing.is_in_range = true;
                pending.extend(listing.target);
            }
        }
    }

    fn find_step(&self, name: &'a str, steps: &mut Steps<'a>, depth: usize) -> Option<i64> {
        if let Some(&step) = steps.get(name) {
            return step;
        }
        let index = self.by_name.get(name).filter(|_| depth < MAX_DEPTH)?;
        // An index may list itself.
        steps.insert(name, None);
        let latest = index
            .targets()
            .filter_map(|target| self.find_step(target, steps, depth + 1))
            .max();
        steps.insert(name, latest);
        latest
    }

    /// The files, such as `wall.vtp`, and the indexes of parts, that nothing gives a step.
    fn timeless(&self, record: &'a VtkRecord, source: &dyn Source) -> Vec<&'a str> {
        let lengths = series_lengths(source);
        let is_alone = |track: usize| lengths[source.series(track)] == 1;
        let alone = record.files.iter().filter(|file| is_alone(file.tracks[0]));
        let alone: HashSet<_> = alone.map(|file| &*file.name).collect();
        let mut names = Vec::from_iter(alone.iter().copied());
        for (name, index) in &self.by_name {
            let has_static_parts = index.targets().all(|target| alone.contains(target));
            if has_static_parts && !is_time_index(Path::new(name)) {
                names.push(name);
            }
        }
        let listed = self.listed();
        // The number in `outlet2.vtp` is no step if the series' name keeps it.
        let has_step = |name: &str| has_number(name) && !lengths.contains_key(stem(name));
        names.retain(|name| !listed.contains(name) && !has_step(name));
        names
    }
}

/// What is in each folder of the archive.
fn folders_of(stored: &HashSet<&str>) -> HashMap<PathBuf, Folder> {
    let mut folders = HashMap::<PathBuf, Folder>::new();
    for name in stored {
        for (height, path) in Path::new(name).ancestors().enumerate() {
            let Some((parent, own_name)) = path.parent().zip(path.file_name()) else {
                break;
            };
            let folder = folders.entry(parent.into()).or_default();
            let names = if height == 0 {
                &mut folder.files
            } else {
                &mut folder.subfolders
            };
            names.insert(own_name.to_string_lossy().into());
        }
    }
    folders
}

/// The stored file that a listing of the index `name` led to as it stood.
fn reach(
    name: &Path,
    listing: &index::Listing,
    is_tidy: bool,
    stored: &HashSet<&str>,
    source: &dyn Source,
) -> Option<PathBuf> {
    let find = |path: PathBuf| {
        let spelled = with_slashes(&path);
        let name = source
            .past_links(&spelled)
            .map_or(spelled, |linked| linked.name);
        stored.contains(&*name).then(|| name.into())
    };
    let resolved = index::resolve(name, &listing.file);
    // A path that left the archive's folder, and came back to the originals, ends in the stored name.
    let came_back = resolved.starts_with("..") || (is_tidy && listing.is_absolute());
    if !came_back {
        return find(resolved);
    }
    let folder = name.parent().unwrap_or(Path::new(""));
    let whole = with_slashes(&resolved);
    let endings = whole
        .match_indices('/')
        .map(|(slash, _)| &whole[slash + 1..]);
    endings
        .flat_map(|ending| [ending.into(), folder.join(ending)])
        .find_map(find)
}

impl<'a> Listing<'a> {
    /// The listing at `position` in the index `name`.
    fn new(
        name: &Path,
        position: u64,
        listed: index::Listing,
        target: Option<&'a str>,
        source: &dyn Source,
    ) -> Self {
        let moment = if is_time_index(name) {
            listed.time.map_or(position, f64::to_bits)
        } else {
            0
        };
        let folder = name.parent().unwrap_or(Path::new(""));
        let resolved = with_slashes(&index::resolve(name, &listed.file));
        let linked = source
            .past_links(&resolved)
            .filter(|linked| linked.will_resolve);
        let will_reach = linked.map_or(resolved, |linked| linked.name);
        let elsewhere = target.filter(|target| *target != will_reach);
        let respelled = elsewhere.and_then(|target| pathdiff::diff_paths(target, folder));
        Self {
            spelling: respelled.map_or(listed.file, |path| with_slashes(&path)),
            target,
            is_in_range: true,
            moment,
        }
    }
}
