//! Finds the files that an index means, where its paths have gone stale.
//!
//! They are looked for only in and below the index's own folder, since those beside it belong to
//! other runs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Listing;
use crate::layouts::vtk::format::{is_time_index, vtk_extension};
use crate::layouts::vtk::naming::{Name, stem};

/// With more folders to choose from, they are likelier runs than a run's own.
const MOST_SUBFOLDERS: usize = 8;

/// The names in a folder.
#[derive(Clone, Default)]
pub struct Folder {
    pub files: HashSet<String>,
    pub subfolders: HashSet<String>,
}

/// Ways to tell that two spellings mean one file, the surest first.
const LOOSENINGS: [fn(&str) -> String; 2] = [with_one_separator, with_plain_numbers];

/// The same for `T_0.5.vtu` and `t_0_5.pvtu`.
fn with_one_separator(file: &str) -> String {
    let extension = vtk_extension(Path::new(file));
    let stem = stem(file).replace(['.', '-', ' ', ','], "_").to_lowercase();
    format!("{stem}.{}", extension.trim_start_matches('p'))
}

/// The same for `u_001_0.50.vtu` and `u_1_0.5.vtu`.
fn with_plain_numbers(file: &str) -> String {
    let name = Name::new(file);
    let mut text = file.to_owned();
    for numeral in name.numerals.iter().rev() {
        text.replace_range(numeral.span.clone(), &numeral.value.to_string());
    }
    with_one_separator(&text)
}

/// A folder, ready to be searched.
struct Searchable {
    folder: Folder,
    /// Its files by each of the [`LOOSENINGS`].
    by_spelling: [HashMap<String, Vec<String>>; 2],
    has_time_index: bool,
    /// The subfolders that no number marks as a step or a case.
    plain_subfolders: Vec<String>,
}

impl Searchable {
    fn new(folder: Folder) -> Self {
        let by_spelling = LOOSENINGS.map(|loosen| {
            let mut files = HashMap::<_, Vec<_>>::new();
            for file in &folder.files {
                files.entry(loosen(file)).or_default().push(file.clone());
            }
            files
        });
        let is_plain = |name: &&String| !name.contains(|c: char| c.is_ascii_digit());
        Self {
            by_spelling,
            has_time_index: folder.files.iter().map(Path::new).any(is_time_index),
            plain_subfolders: folder.subfolders.iter().filter(is_plain).cloned().collect(),
            folder,
        }
    }

    /// The one file that `wanted` can mean, among those that `may_be` it.
    fn find(&self, wanted: &str, may_be: impl Fn(&str) -> bool) -> Option<&str> {
        if let Some(file) = self.folder.files.get(wanted) {
            return Some(file);
        }
        let mut spellings = LOOSENINGS.iter().zip(&self.by_spelling);
        spellings.find_map(|(loosen, files)| {
            let mut alike = files
                .get(&loosen(wanted))?
                .iter()
                .filter(|file| may_be(file));
            alike
                .next()
                .filter(|_| alike.next().is_none())
                .map(String::as_str)
        })
    }
}

/// A file below the index that a listing may mean.
struct Nearby<'a> {
    path: PathBuf,
    /// The listed path is `prefix` and then `tail`, which leads from the index to the file.
    prefix: &'a str,
    tail: &'a str,
}

pub struct Matcher<'a> {
    list: Box<dyn Fn(&Path) -> Folder + 'a>,
    folders: HashMap<PathBuf, Searchable>,
}

impl<'a> Matcher<'a> {
    /// `list` gives what is in a folder, on disk or in an archive.
    pub fn new(list: impl Fn(&Path) -> Folder + 'a) -> Self {
        Self {
            list: Box::new(list),
            folders: HashMap::new(),
        }
    }

    /// The file that each of the `listings` of `index` means. `reached` has those that their paths
    /// lead to as they stand.
    pub fn find(
        &mut self,
        index: &Path,
        listings: &[Listing],
        reached: &[Option<PathBuf>],
    ) -> Vec<Option<PathBuf>> {
        let home = index.parent().unwrap_or(Path::new(""));
        let found = self.find_below(home, index, listings, reached);
        if !is_time_index(index) || found.iter().any(Option::is_some) {
            return found;
        }
        // The files may have been tidied away into a folder, or that folder renamed.
        let subfolders = &self.folder(home).plain_subfolders;
        if subfolders.len() > MOST_SUBFOLDERS {
            return found;
        }
        let subfolders: Vec<_> = subfolders.iter().map(|name| home.join(name)).collect();
        let mut candidates = Vec::new();
        for subfolder in subfolders {
            if !self.folder(&subfolder).has_time_index {
                candidates.push(self.find_below(&subfolder, index, listings, reached));
            }
        }
        candidates.retain(|files| files.iter().any(Option::is_some));
        <[_; 1]>::try_from(candidates).map_or(found, |[only]| only)
    }

    fn folder(&mut self, path: &Path) -> &Searchable {
        self.folders
            .entry(path.into())
            .or_insert_with(|| Searchable::new((self.list)(path)))
    }

    fn find_below(
        &mut self,
        home: &Path,
        index: &Path,
        listings: &[Listing],
        reached: &[Option<PathBuf>],
    ) -> Vec<Option<PathBuf>> {
        let mut nearby = Vec::new();
        for (listing, reached) in listings.iter().zip(reached) {
            nearby.push(match reached {
                Some(path) if !listing.is_absolute() => Some(Nearby {
                    path: path.clone(),
                    prefix: "",
                    tail: &listing.file,
                }),
                _ => self.nearby(home, index, listing),
            });
        }
        drop_namesakes_from_lost_folders(&mut nearby);
        drop_contested(&mut nearby, listings, reached);

        // A copied folder has its own files, though its absolute paths still reach the originals.
        let mut origins = HashSet::new();
        let mut is_in_place = false;
        for ((listing, file), reached) in listings.iter().zip(&nearby).zip(reached) {
            if let Some(file) = file.as_ref().filter(|_| listing.is_absolute()) {
                origins.insert(file.prefix);
                is_in_place |= reached.as_ref() == Some(&file.path);
            }
        }
        let choose =
            |((listing, file), reached): ((&Listing, Option<Nearby>), &Option<PathBuf>)| {
                let is_original =
                    !is_in_place && cuts(&listing.file).any(|(start, _)| origins.contains(start));
                let reached = reached.clone().filter(|_| !is_original);
                reached.or(file.map(|file| file.path))
            };
        listings
            .iter()
            .zip(nearby)
            .zip(reached)
            .map(choose)
            .collect()
    }

    /// By the longest end of the listed path that leads to a file from `home`.
    fn nearby<'l>(
        &mut self,
        home: &Path,
        index: &Path,
        listing: &'l Listing,
    ) -> Option<Nearby<'l>> {
        let stays_below = |tail: &str| {
            let is_name = |part: &str| !matches!(part, "" | "..") && !part.ends_with(':');
            tail.split('/').all(is_name)
        };
        let mut tails = cuts(&listing.file).filter(|(_, tail)| stays_below(tail));
        tails.find_map(|(prefix, tail)| {
            let (folders, wanted) = tail.rsplit_once('/').unwrap_or(("", tail));
            let folder: PathBuf = home.join(folders).components().collect();
            // A parallel index stands in for a whole mesh, never for a piece of one.
            let may_be = |file: &str| {
                let [own, listed] = [file, wanted].map(|name| vtk_extension(Path::new(name)));
                folder.join(file) != index && (listing.rank.is_none() || own == listed)
            };
            let path = folder.join(self.folder(&folder).find(wanted, may_be)?);
            Some(Nearby { path, prefix, tail })
        })
    }
}

/// `path` cut in two at its start and after each slash.
fn cuts(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let slashes = path.match_indices('/').map(|(slash, _)| slash + 1);
    std::iter::once(0)
        .chain(slashes)
        .map(|at| path.split_at(at))
}

/// Where `P01/u.vtu` is found as it stands, `P02/u.vtu` is gone, and is not the `u.vtu` above.
fn drop_namesakes_from_lost_folders(nearby: &mut [Option<Nearby>]) {
    let in_folders = nearby
        .iter()
        .flatten()
        .filter(|file| file.tail.contains('/'));
    let homes: HashSet<_> = in_folders.map(|file| file.prefix).collect();
    for file in nearby {
        file.take_if(|file| {
            let is_under = |(start, rest): (&str, &str)| {
                let is_relative = !rest.starts_with('/') && !rest.contains(':');
                !rest.is_empty() && is_relative && homes.contains(start)
            };
            cuts(file.prefix).any(is_under)
        });
    }
}

/// Two paths can mean one file only if they give it the same time. Otherwise neither has it, unless
/// it leads there as it stands.
fn drop_contested(
    nearby: &mut [Option<Nearby>],
    listings: &[Listing],
    reached: &[Option<PathBuf>],
) {
    let mut firsts = HashMap::new();
    let mut contested = HashSet::new();
    for (listing, file) in listings.iter().zip(&*nearby) {
        let Some(file) = file else { continue };
        let first: &Listing = firsts.entry(&file.path).or_insert(listing);
        let is_same_step = first.time.is_some() && first.time == listing.time;
        let is_same_part = is_same_step && first.label == listing.label;
        if first.file != listing.file && !is_same_part {
            contested.insert(file.path.clone());
        }
    }
    for (file, reached) in nearby.iter_mut().zip(reached) {
        file.take_if(|file| contested.contains(&file.path) && reached.as_ref() != Some(&file.path));
    }
}
