//! The indexes among the inputs, each with those of its files that are really there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::warnings::Fault;
use crate::disk::{Found, Input, Inventory, absolute};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::layouts::vtk::format::FileKind;
use crate::layouts::vtk::index::{self, Contents, Folder, Listing, Matcher};
use crate::limits::MAX_DEPTH;

pub struct Index {
    /// The results and indexes that it lists, as absolute paths.
    pub listed: Vec<(PathBuf, Listing)>,
    /// That of all its files, where it is an index of one step.
    pub time: Option<f64>,
    /// Why it cannot be used as it stands.
    pub fault: Option<(Fault, String)>,
}

impl Index {
    pub fn is_cut_off(&self) -> bool {
        matches!(self.fault, Some((Fault::CutOff, _)))
    }
}

#[derive(Default)]
pub struct IndexSet {
    pub usable: BTreeMap<PathBuf, Index>,
    pub unreadable: BTreeMap<PathBuf, Error>,
    /// The first index that lists each result or index.
    pub parents: HashMap<PathBuf, PathBuf>,
    /// Those that an index lists.
    pub tables: HashSet<PathBuf>,
}

impl IndexSet {
    /// Adds the files that the indexes list to `inventory`.
    pub fn load(inventory: &mut Inventory) -> Result<Self> {
        let indexes: Vec<_> = inventory
            .files()
            .filter(|path| FileKind::of(path).is_index())
            .cloned()
            .collect();
        let mut loader = Loader {
            set: Self::default(),
            inventory,
            matcher: Matcher::new(folder_on_disk),
            open: Vec::new(),
        };
        for path in indexes {
            loader.load(&path)?;
        }
        Ok(loader.set)
    }

    /// The time that the indexes above a file give it as their own, the outermost first.
    pub fn time_above(&self, path: &Path) -> Option<f64> {
        let above = std::iter::successors(self.parents.get(path), |path| self.parents.get(*path));
        above
            .filter_map(|index| self.usable.get(index)?.time)
            .last()
    }
}

fn folder_on_disk(path: &Path) -> Folder {
    let mut folder = Folder::default();
    for entry in path.read_dir().into_iter().flatten().flatten() {
        let names = if entry.path().is_dir() {
            &mut folder.subfolders
        } else {
            &mut folder.files
        };
        names.extend(entry.file_name().into_string());
    }
    folder
}

struct Loader<'a> {
    set: IndexSet,
    inventory: &'a mut Inventory,
    matcher: Matcher<'static>,
    /// The indexes that are being loaded, outermost first.
    open: Vec<PathBuf>,
}

impl Loader<'_> {
    /// Whether the index can be used.
    fn load(&mut self, path: &Path) -> Result<bool> {
        if self.open.len() >= MAX_DEPTH || self.open.iter().any(|open| open == path) {
            return Ok(false);
        }
        if !self.set.usable.contains_key(path) && !self.set.unreadable.contains_key(path) {
            self.open.push(path.into());
            let index = self.follow(path);
            self.open.pop();
            match index {
                Ok(index) => {
                    self.set.usable.insert(path.into(), index);
                }
                Err(cause) if cause.kind() == ErrorKind::Input => {
                    self.set.unreadable.insert(path.into(), cause);
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(self.set.usable.contains_key(path))
    }

    /// The file that a listing leads to as it stands.
    fn reach(&self, index: &Path, listing: &Listing) -> Option<PathBuf> {
        let spelled = index::resolve(index, &listing.file);
        // An absolute path may reach an input by way of a link, such as that of a scratch folder.
        let is_known = !listing.is_absolute() || self.inventory.found.contains_key(&spelled);
        let file = if is_known {
            spelled
        } else {
            absolute(&spelled).ok()?
        };
        file.is_file().then_some(file)
    }

    fn follow(&mut self, path: &Path) -> Result<Index> {
        let read = || index::parse(path, &Input::open(path)?.read_all()?);
        let contents = read().in_file(path)?;
        let listings = &contents.listings;
        let reached: Vec<_> = listings
            .iter()
            .map(|listing| self.reach(path, listing))
            .collect();
        let found = self.matcher.find(path, listings, &reached);
        let past_links = |files: Vec<Option<PathBuf>>| -> Vec<_> {
            let real = |file: Option<PathBuf>| Some(self.inventory.past_links(&file?));
            files.into_iter().map(real).collect()
        };
        let [reached, found] = [reached, found].map(past_links);
        let fault = fault(&contents, &reached, &found);
        let mut listed = Vec::new();
        for (file, listing) in found.into_iter().zip(contents.listings) {
            let Some(file) = file else { continue };
            if self.take(&file)? {
                self.set
                    .parents
                    .entry(file.clone())
                    .or_insert_with(|| path.into());
                listed.push((file, listing));
            }
        }
        Ok(Index {
            listed,
            time: contents.time,
            fault,
        })
    }

    /// Adds a listed file to the inputs. Returns whether it is a result, or leads to any.
    fn take(&mut self, file: &Path) -> Result<bool> {
        if !matches!(self.inventory.add(file), Some(Found::File(_))) {
            return Ok(false);
        }
        match FileKind::of(file) {
            FileKind::Xml | FileKind::Legacy => Ok(true),
            FileKind::TimeIndex | FileKind::PartIndex => self.load(file),
            FileKind::Table => {
                self.set.tables.insert(file.into());
                Ok(false)
            }
            _ => Ok(false),
        }
    }
}

/// The worst that is wrong with an index.
fn fault(
    contents: &Contents,
    reached: &[Option<PathBuf>],
    found: &[Option<PathBuf>],
) -> Option<(Fault, String)> {
    let listings = &contents.listings;
    if contents.is_cut_off {
        let last = &listings.last()?.file;
        let message = format!("it is cut off or malformed after {last}, and is used that far");
        return Some((Fault::CutOff, message));
    }
    if let Some(at) = found.iter().position(Option::is_none) {
        let lost = listings
            .iter()
            .zip(found)
            .filter(|(_, file)| file.is_none());
        let lost: HashSet<_> = lost.map(|(listing, _)| &listing.file).collect();
        let others = match lost.len() {
            1 => String::new(),
            count => format!("; {count} of its files are"),
        };
        let message = format!("it lists {}, which is missing{others}", listings[at].file);
        return Some((Fault::Missing, message));
    }
    let at = (0..found.len()).find(|&at| found[at] != reached[at])?;
    let (listed, file) = (&listings[at].file, found[at].as_ref()?.display());
    Some((
        Fault::Moved,
        format!("it lists {listed}, which is taken to be {file}"),
    ))
}
