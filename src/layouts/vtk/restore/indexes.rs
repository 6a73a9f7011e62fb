//! The stored indexes, and which of their listings belong to a range of steps.
//!
//! A static part has the step at which it was first listed, so its own number cannot say when it
//! is needed. The files that an index shows together are therefore judged together, by the latest
//! step among them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::disk::with_slashes;
use crate::error::Result;
use crate::layouts::restoring::Source;
use crate::layouts::vtk::format::{is_index_file, is_time_index};
use crate::layouts::vtk::index;
use crate::layouts::vtk::naming::has_number;
use crate::layouts::vtk::record::VtkRecord;
use crate::limits::MAX_DEPTH;
use crate::series::StepRange;

pub struct Index<'a> {
    /// Whether all that it lists was there.
    pub is_tidy: bool,
    pub bytes: Vec<u8>,
    pub listings: Vec<Listing<'a>>,
}

impl<'a> Index<'a> {
    /// The files in the archive that it lists.
    pub fn targets(&self) -> impl Iterator<Item = &'a str> {
        self.listings.iter().filter_map(|listing| listing.target)
    }

    fn mark_range(&mut self, steps: &Steps, range: StepRange) {
        let mut latest = HashMap::<u64, Option<i64>>::new();
        for listing in &self.listings {
            let own = listing.target.and_then(|target| *steps.get(target)?);
            let step = latest.entry(listing.moment).or_default();
            *step = own.max(*step);
        }
        for listing in &mut self.listings {
            listing.is_in_range = latest[&listing.moment].is_none_or(|step| range.contains(step));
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
        let stored = results
            .chain(attached.iter().map(|file| file.name))
            .collect();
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
            let Ok(listed) = index::parse(path, bytes.clone()) else {
                continue;
            };
            let listing =
                |(position, listed)| Listing::new(path, position, listed, &stored, source);
            let listings = (0..).zip(listed).map(listing).collect();
            indexes.by_name.insert(
                file.name,
                Index {
                    is_tidy: file.is_tidy_index,
                    bytes,
                    listings,
                },
            );
        }
        if source.request().steps != StepRange::ALL {
            indexes.keep_range(record, source);
        }
        Ok(indexes)
    }

    pub fn needs(&self, name: &str) -> bool {
        self.needed.contains(name)
    }

    /// Every file that some index lists.
    pub fn listed(&self) -> HashSet<&'a str> {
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
        names.retain(|name| !listed.contains(name) && !has_number(name));
        names
    }
}

impl<'a> Listing<'a> {
    /// The listing at `position` in the index `name`.
    fn new(
        name: &Path,
        position: u64,
        listed: index::Listing,
        stored: &HashSet<&'a str>,
        source: &dyn Source,
    ) -> Self {
        let moment = if is_time_index(name) {
            listed.time.map_or(position, f64::to_bits)
        } else {
            0
        };
        let linked = |path: &Path| source.past_links(&with_slashes(path));
        let find = |path: &Path| {
            let name = linked(path).map_or_else(|| with_slashes(path), |linked| linked.name);
            stored.get(&*name).copied()
        };
        let resolved = index::resolve(name, &listed.file);
        let mut is_misspelled = linked(&resolved).is_some_and(|linked| !linked.will_resolve);
        let folder = name.parent().unwrap_or(Path::new(""));
        let mut listing = Self {
            target: find(&resolved),
            spelling: listed.file,
            is_in_range: true,
            moment,
        };

        // A path that leaves the archive's folder, to the originals, ends in the stored name.
        let has_drive = listing.spelling.get(1..3) == Some(":/");
        if listing.target.is_none()
            && (resolved.has_root() || resolved.starts_with("..") || has_drive)
        {
            let whole = with_slashes(&resolved);
            let mut endings = whole
                .match_indices('/')
                .map(|(slash, _)| Path::new(&whole[slash + 1..]));
            listing.target =
                endings.find_map(|ending| find(ending).or_else(|| find(&folder.join(ending))));
            is_misspelled = true;
        }
        if is_misspelled
            && let Some(relative) = listing
                .target
                .and_then(|target| pathdiff::diff_paths(target, folder))
        {
            listing.spelling = with_slashes(&relative);
        }
        listing
    }
}
