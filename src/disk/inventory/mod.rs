//! Every file, folder and link in the folders that a user names. None is opened.

mod exclusions;
mod links;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use exclusions::Exclusions;
use glob::Pattern;

use super::partial::is_partial;
use super::{Attributes, Stamp};
use crate::error::{Context, Result, ensure};

const UNREACHABLE: &str = "it cannot be reached";
const SPECIAL_FILE: &str = "it is a pipe, a socket or a device";
const NOT_UNICODE: &str = "its name is not valid Unicode";

/// What is at a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    File(Stamp),
    /// A symbolic link that is not followed, because that would find no data that is new.
    Link {
        text: String,
        /// Where it ends up, by way of no other such link, if it leads anywhere.
        target: Option<PathBuf>,
    },
    /// A file or a whole folder.
    Excluded,
    /// Something that an archive cannot hold, and why not.
    Unstorable(&'static str),
}

fn name_of(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

#[derive(Clone, Debug)]
pub struct Inventory {
    /// Links are resolved in the inputs' own folders. Below those, a link that is followed stands
    /// for the file or folder that it leads to.
    pub found: BTreeMap<PathBuf, Found>,
    /// The inputs that are folders.
    pub folders: Vec<PathBuf>,
    /// The inputs that are not.
    pub named: BTreeSet<PathBuf>,
    /// Every folder that was searched, as it was just before.
    pub searched: BTreeMap<PathBuf, Attributes>,
    /// The links that are yet to be followed or kept.
    unsettled: BTreeSet<PathBuf>,
    /// Where the links that were followed lead.
    link_targets: Vec<PathBuf>,
    /// The inputs, and every folder that holds one.
    above_inputs: BTreeSet<PathBuf>,
    exclusions: Exclusions,
}

/// Resolves links in the folders of `path`, but keeps its own name.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    if path.metadata().in_file(path)?.is_dir() {
        return path.canonicalize().in_file(path);
    }
    in_resolved_folder(path)
}

fn in_resolved_folder(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let resolved_folder = folder.canonicalize().in_file(&path)?;
    Ok(resolved_folder.join(name_of(&path)))
}

/// Whether a link among the inputs merely stands beside the `others`, as in a shell's wildcard,
/// and has nothing to add to them.
fn is_stray_link(link: &Path, others: &BTreeSet<PathBuf>) -> bool {
    let is_among_others = |real: PathBuf| real.ancestors().any(|place| others.contains(place));
    link.is_symlink() && !others.is_empty() && link.canonicalize().ok().is_none_or(is_among_others)
}

impl Inventory {
    pub fn take(inputs: &[PathBuf], exclude: &[String]) -> Result<Self> {
        ensure!(!inputs.is_empty(), Usage, "no input was given");
        let mut inventory = Self {
            found: BTreeMap::new(),
            folders: Vec::new(),
            named: BTreeSet::new(),
            searched: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            link_targets: Vec::new(),
            above_inputs: BTreeSet::new(),
            exclusions: Exclusions::new(exclude)?,
        };
        let plain = inputs.iter().filter(|input| !input.is_symlink());
        let plain = plain.map(|input| absolute(input)).collect::<Result<_>>()?;
        for input in inputs {
            inventory.add_input(input, &plain)?;
        }
        for folder in inventory.folders.clone() {
            inventory.search(&folder)?;
        }
        for path in inventory.named.clone() {
            inventory.visit(path)?;
        }
        inventory.settle_links()?;
        Ok(inventory)
    }

    /// `plain` are the inputs that are no links.
    fn add_input(&mut self, input: &Path, plain: &BTreeSet<PathBuf>) -> Result<()> {
        let is_stray = is_stray_link(input, plain);
        let path = if is_stray {
            in_resolved_folder(input)?
        } else {
            absolute(input)?
        };
        self.above_inputs
            .extend(path.ancestors().map(Path::to_owned));
        let spelled = input.strip_prefix(".").unwrap_or(input);
        if path.is_dir() && !is_stray {
            self.exclusions.add_base(&path, spelled);
            self.folders.push(path);
        } else {
            self.exclusions
                .add_base(folder_of(&path), folder_of(spelled));
            self.named.insert(path);
        }
        Ok(())
    }

    /// Notes all that is in `folder`, at any depth, and leaves the links for later.
    fn search(&mut self, folder: &Path) -> Result<()> {
        let attributes = Attributes::of(&folder.metadata().in_file(folder)?);
        if self.searched.insert(folder.into(), attributes).is_some() {
            return Ok(());
        }
        let entries = folder.read_dir().in_file(folder)?;
        let paths = entries.map(|entry| Ok(entry.in_file(folder)?.path()));
        for path in paths.collect::<Result<Vec<_>>>()? {
            if !is_partial(&path) {
                self.visit(path)?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, path: PathBuf) -> Result<()> {
        if path.is_symlink() && !self.exclusions.excludes(&path) {
            self.unsettled.insert(path);
            return Ok(());
        }
        self.take_in(&path)
    }

    /// Notes the file, or searches the folder, that `path` is or leads to.
    fn take_in(&mut self, path: &Path) -> Result<()> {
        match self.add(path) {
            Some(_) => Ok(()),
            None => self.search(path),
        }
    }

    /// Notes what `path` is or leads to. Returns nothing for a folder.
    pub fn add(&mut self, path: &Path) -> Option<&Found> {
        let path = self.past_links(path);
        if !self.found.contains_key(&path) {
            let found = self.examine(&path)?;
            self.found.insert(path.clone(), found);
        }
        self.found.get(&path)
    }

    fn examine(&mut self, path: &Path) -> Option<Found> {
        if self.exclusions.excludes(path) {
            return Some(Found::Excluded);
        }
        let Ok(metadata) = path.metadata() else {
            return Some(Found::Unstorable(UNREACHABLE));
        };
        if path.is_symlink() {
            self.link_targets.extend(path.canonicalize());
        }
        if path.to_str().is_none() {
            Some(Found::Unstorable(NOT_UNICODE))
        } else if metadata.is_dir() {
            None
        } else if metadata.is_file() {
            Some(Found::File(Stamp::new(path, &metadata)))
        } else {
            Some(Found::Unstorable(SPECIAL_FILE))
        }
    }

    fn is_used(&self, pattern: &Pattern) -> bool {
        let mut excluded = self
            .found
            .iter()
            .filter(|(_, found)| **found == Found::Excluded);
        excluded.any(|(path, _)| self.exclusions.matches(pattern, path))
    }

    pub fn unused_patterns(&self) -> impl Iterator<Item = &str> {
        let patterns = self.exclusions.patterns.iter();
        patterns
            .filter(|pattern| !self.is_used(pattern))
            .map(Pattern::as_str)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.found
            .iter()
            .filter(|(_, found)| matches!(found, Found::File(_)))
            .map(|(path, _)| path)
    }

    /// Whether `file` lies among the inputs, directly or through a link, even if it is excluded.
    pub fn holds(&self, file: &Path) -> bool {
        let Ok(real) = file.canonicalize() else {
            return false;
        };
        let mut places = self.folders.iter().chain(&self.link_targets);
        self.found.contains_key(&real) || places.any(|place| real.starts_with(place))
    }

    /// The searched folders in which nothing was found.
    pub fn empty_folders(&self) -> impl Iterator<Item = &PathBuf> {
        let entries = self.found.keys().chain(self.searched.keys());
        let filled: BTreeSet<_> = entries.filter_map(|path| path.parent()).collect();
        let folders = self.searched.keys();
        folders.filter(move |folder| !filled.contains(folder.as_path()))
    }

    /// A path at which `later` finds something new or changed.
    pub fn first_change<'a>(&self, later: &'a Self) -> Option<&'a Path> {
        for (path, found) in &later.found {
            if *found != Found::Excluded && self.found.get(path) != Some(found) {
                return Some(path);
            }
        }
        let mut folders = later.searched.keys().map(PathBuf::as_path);
        folders.find(|&folder| !self.searched.contains_key(folder))
    }
}
