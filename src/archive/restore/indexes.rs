//! The stored indexes, and which of their listings belong to a range of steps.
//!
//! A static part has the step at which it was first listed, so its own number cannot say when it
//! is needed. The files that an index shows together are therefore judged together, by the latest
//! step among them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::archive::Archive;
use crate::archive::manifest::Attachment;
use crate::error::{Context, Result};
use crate::limits::MAX_DEPTH;
use crate::series::StepRange;
use crate::vtk::{has_number, index, is_index_file, is_time_index};

pub struct Index<'a> {
    pub attachment: &'a Attachment,
    pub bytes: Vec<u8>,
    pub listings: Vec<Listing<'a>>,
}

pub struct Listing<'a> {
    /// As the index should spell it, once restored.
    pub spelling: String,
    /// The file in the archive that it means, if there is one.
    pub target: Option<&'a str>,
    pub is_in_range: bool,
    /// The same for files that are shown together.
    moment: u64,
}

pub struct Indexes<'a> {
    pub by_name: BTreeMap<&'a str, Index<'a>>,
    /// The files and indexes that belong to the range, whatever their own steps.
    needed: HashSet<&'a str>,
}

impl<'a> Indexes<'a> {
    pub fn load(
        archive: &'a Archive,
        attachments: &[&'a Attachment],
        range: StepRange,
    ) -> Result<Self> {
        let manifest = &archive.manifest;
        let results = manifest.files.iter().map(|file| file.name.as_str());
        let stored = results
            .chain(manifest.attachments.iter().map(|file| file.name.as_str()))
            .collect();
        let mut indexes = Self {
            by_name: BTreeMap::new(),
            needed: HashSet::new(),
        };
        for &attachment in attachments
            .iter()
            .filter(|attachment| is_index_file(Path::new(&attachment.name)))
        {
            let (name, mut bytes) = (Path::new(&attachment.name), Vec::new());
            archive
                .copy_attachment(attachment, &mut bytes)
                .in_file(name)
                .in_file(archive.path())?;
            // One that cannot be read is an attachment like any other.
            let Ok(listed) = index::parse(name, bytes.clone()) else {
                continue;
            };
            let listings = (0..)
                .zip(listed)
                .map(|(at, listed)| Listing::new(name, at, listed, &stored))
                .collect();
            indexes.by_name.insert(
                &attachment.name,
                Index {
                    attachment,
                    bytes,
                    listings,
                },
            );
        }
        if range != StepRange::ALL {
            indexes.keep_range(archive, range);
        }
        Ok(indexes)
    }

    pub fn needs(&self, name: &str) -> bool {
        self.needed.contains(name)
    }

    fn keep_range(&mut self, archive: &'a Archive, range: StepRange) {
        let manifest = &archive.manifest;
        let one_step_files = manifest
            .files
            .iter()
            .filter(|file| !manifest.outlines[file.outline].is_combined());
        let mut steps: HashMap<_, _> = one_step_files
            .map(|file| (file.name.as_str(), Some(file.number)))
            .collect();
        for name in self.by_name.keys() {
            self.find_step(name, &mut steps, 0);
        }
        for index in self.by_name.values_mut() {
            let mut latest = HashMap::<u64, Option<i64>>::new();
            for listing in &index.listings {
                let step = latest.entry(listing.moment).or_default();
                *step = listing
                    .target
                    .and_then(|target| *steps.get(target)?)
                    .max(*step);
            }
            for listing in &mut index.listings {
                listing.is_in_range =
                    latest[&listing.moment].is_none_or(|step| range.contains(step));
            }
        }
        let listings = self.by_name.values().flat_map(|index| &index.listings);
        let in_range = listings
            .filter(|listing| listing.is_in_range)
            .filter_map(|listing| listing.target);
        let mut pending: Vec<_> = in_range.chain(self.timeless(archive)).collect();
        while let Some(name) = pending.pop() {
            let is_new = self.needed.insert(name);
            let parts = self
                .by_name
                .get_mut(name)
                .filter(|_| is_new && !is_time_index(Path::new(name)));
            for listing in parts.into_iter().flat_map(|index| &mut index.listings) {
                listing.is_in_range = true;
                pending.extend(listing.target);
            }
        }
    }

    /// The step of a result, or the latest one that an index leads to.
    fn find_step(
        &self,
        name: &'a str,
        steps: &mut HashMap<&'a str, Option<i64>>,
        depth: usize,
    ) -> Option<i64> {
        if let Some(&step) = steps.get(name) {
            return step;
        }
        let index = self.by_name.get(name).filter(|_| depth < MAX_DEPTH)?;
        // An index may list itself.
        steps.insert(name, None);
        let targets = index.listings.iter().filter_map(|listing| listing.target);
        let latest = targets
            .filter_map(|target| self.find_step(target, steps, depth + 1))
            .max();
        steps.insert(name, latest);
        latest
    }

    /// The files, such as `wall.vtp`, and the indexes of parts, that nothing gives a step.
    fn timeless(&self, archive: &'a Archive) -> Vec<&'a str> {
        let manifest = &archive.manifest;
        let mut lengths = HashMap::<&str, usize>::new();
        for track in &manifest.tracks {
            *lengths.entry(&track.series).or_default() += track.steps.len();
        }
        let is_alone = |track: usize| lengths[manifest.tracks[track].series.as_str()] == 1;
        let alone = manifest
            .files
            .iter()
            .filter(|file| is_alone(file.tracks[0]));
        let alone: HashSet<_> = alone.map(|file| file.name.as_str()).collect();
        let targets = |index: &Index<'a>| {
            Vec::from_iter(index.listings.iter().filter_map(|listing| listing.target))
        };
        let listed: HashSet<_> = self.by_name.values().flat_map(targets).collect();
        let of_parts = self.by_name.iter().filter(|(name, index)| {
            !is_time_index(Path::new(name))
                && targets(index).iter().all(|target| alone.contains(target))
        });
        let candidates = of_parts.map(|(name, _)| *name).chain(alone.iter().copied());
        candidates
            .filter(|name| !listed.contains(name) && !has_number(name))
            .collect()
    }
}

impl<'a> Listing<'a> {
    /// The listing at `position` in the index `name`.
    fn new(name: &Path, position: u64, listed: index::Listing, stored: &HashSet<&'a str>) -> Self {
        let moment = if is_time_index(name) {
            listed.time.map_or(position, f64::to_bits)
        } else {
            0
        };
        let find = |path: &Path| stored.get(&*with_slashes(path)).copied();
        let resolved = index::resolve(name, &listed.file);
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
            let folder = name.parent().unwrap_or(Path::new(""));
            let whole = with_slashes(&resolved);
            let mut endings = whole
                .match_indices('/')
                .map(|(slash, _)| Path::new(&whole[slash + 1..]));
            listing.target =
                endings.find_map(|ending| find(ending).or_else(|| find(&folder.join(ending))));
            if let Some(relative) = listing
                .target
                .and_then(|target| pathdiff::diff_paths(target, folder))
            {
                listing.spelling = with_slashes(&relative);
            }
        }
        listing
    }
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
