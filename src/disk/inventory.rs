//! Every file in the folders that a user names. None is opened.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::Stamp;
use super::partial::is_partial;
use crate::error::{Context, Result, ensure, error};

const DEAD_LINK: &str = "it is a link that leads nowhere, or in a circle";
const UNREACHABLE: &str = "it cannot be reached";
const LINK_TO_INPUT: &str = "it is a link to a folder that holds the input";
const SPECIAL_FILE: &str = "it is a pipe, a socket or a device";
const NOT_UNICODE: &str = "its name is not valid Unicode";

/// What is at a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    File(Stamp),
    /// A file or a whole folder.
    Excluded,
    /// Something that an archive cannot hold, and why not.
    Unstorable(&'static str),
}

/// A folder that patterns start from.
#[derive(Debug)]
struct Base {
    resolved: PathBuf,
    /// As the user gave it.
    spelled: PathBuf,
}

impl Base {
    /// A pattern may match a name at any depth, or a path from this folder, with or without that.
    fn matches(&self, pattern: &Pattern, path: &Path) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let is_match = |path: &Path| pattern.matches_with(&path.to_string_lossy(), options);
        let relative = path.strip_prefix(&self.resolved).unwrap_or(name_of(path));
        let mut parts = relative
            .ancestors()
            .filter(|part| part.file_name().is_some());
        parts.any(|part| {
            is_match(name_of(part)) || is_match(part) || is_match(&self.spelled.join(part))
        })
    }
}

fn name_of(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

#[derive(Debug)]
pub struct Inventory {
    /// Links are resolved in the inputs' own folders, and followed but not resolved below those.
    pub found: BTreeMap<PathBuf, Found>,
    /// The inputs that are folders.
    pub folders: Vec<PathBuf>,
    /// The inputs that are not.
    pub named: BTreeSet<PathBuf>,
    /// Where the links that were followed lead.
    link_targets: Vec<PathBuf>,
    patterns: Vec<Pattern>,
    bases: Vec<Base>,
}

/// Resolves links in the folders of `path`, but keeps its own name.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    if path.metadata().in_file(path)?.is_dir() {
        return path.canonicalize().in_file(path);
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let resolved_folder = folder.canonicalize().in_file(&path)?;
    Ok(resolved_folder.join(name_of(&path)))
}

fn pattern(text: &str) -> Result<Pattern> {
    let plain = text.trim_start_matches("./").trim_end_matches('/');
    Pattern::new(plain).map_err(|cause| error!(Usage, "{text:?} is not a pattern: {}", cause.msg))
}

impl Inventory {
    pub fn take(inputs: &[PathBuf], exclude: &[String]) -> Result<Self> {
        ensure!(!inputs.is_empty(), Usage, "no input was given");
        let patterns = exclude
            .iter()
            .map(|text| pattern(text))
            .collect::<Result<_>>()?;
        let mut inventory = Self {
            found: BTreeMap::new(),
            folders: Vec::new(),
            named: BTreeSet::new(),
            link_targets: Vec::new(),
            patterns,
            bases: Vec::new(),
        };
        for input in inputs {
            inventory.add_input(input)?;
        }
        Ok(inventory)
    }

    fn add_input(&mut self, input: &Path) -> Result<()> {
        let path = absolute(input)?;
        let spelled = input.strip_prefix(".").unwrap_or(input);
        if path.is_dir() {
            self.bases.push(Base {
                resolved: path.clone(),
                spelled: spelled.into(),
            });
            self.walk(&path)?;
            self.folders.push(path);
        } else {
            self.bases.push(Base {
                resolved: folder_of(&path).into(),
                spelled: folder_of(spelled).into(),
            });
            self.add(&path);
            self.named.insert(path);
        }
        Ok(())
    }

    fn walk(&mut self, folder: &Path) -> Result<()> {
        let mut entries = WalkDir::new(folder)
            .min_depth(1)
            .follow_links(true)
            .into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) => {
                    let is_entered = if is_partial(entry.path()) {
                        false
                    } else {
                        self.add(entry.path()).is_none()
                    };
                    if entry.file_type().is_dir() && !is_entered {
                        entries.skip_current_dir();
                    }
                }
                Err(cause) => self.add_unreadable(cause, folder)?,
            }
        }
        Ok(())
    }

    /// What a walk of `folder` cannot read is an error, unless it is excluded or a link.
    fn add_unreadable(&mut self, cause: walkdir::Error, folder: &Path) -> Result<()> {
        let path = cause.path().unwrap_or(folder).to_owned();
        let found = if self.excludes(&path) {
            Found::Excluded
        } else if path.is_symlink() {
            Found::Unstorable(DEAD_LINK)
        } else {
            let cause = cause.into_io_error().unwrap_or(ErrorKind::Other.into());
            return Err(cause).in_file(&path);
        };
        self.found.insert(path, found);
        Ok(())
    }

    /// Notes what is at `path`. Returns nothing for a folder that is to be searched.
    pub fn add(&mut self, path: &Path) -> Option<&Found> {
        if !self.found.contains_key(path) {
            let found = self.examine(path)?;
            self.found.insert(path.into(), found);
        }
        self.found.get(path)
    }

    fn examine(&mut self, path: &Path) -> Option<Found> {
        if self.excludes(path) {
            return Some(Found::Excluded);
        }
        let Ok(metadata) = path.metadata() else {
            return Some(Found::Unstorable(UNREACHABLE));
        };
        if path.is_symlink()
            && let Ok(target) = path.canonicalize()
        {
            let holds_input = self
                .bases
                .iter()
                .any(|base| base.resolved.starts_with(&target));
            if holds_input {
                return Some(Found::Unstorable(LINK_TO_INPUT));
            }
            self.link_targets.push(target);
        }
        if metadata.is_dir() {
            None
        } else if !metadata.is_file() {
            Some(Found::Unstorable(SPECIAL_FILE))
        } else if path.to_str().is_none() {
            Some(Found::Unstorable(NOT_UNICODE))
        } else {
            Some(Found::File(Stamp::new(path, &metadata)))
        }
    }

    fn matches(&self, pattern: &Pattern, path: &Path) -> bool {
        self.bases.iter().any(|base| base.matches(pattern, path))
    }

    fn excludes(&self, path: &Path) -> bool {
        self.patterns
            .iter()
            .any(|pattern| self.matches(pattern, path))
    }

    fn is_used(&self, pattern: &Pattern) -> bool {
        self.found
            .iter()
            .any(|(path, found)| *found == Found::Excluded && self.matches(pattern, path))
    }

    pub fn unused_patterns(&self) -> impl Iterator<Item = &str> {
        self.patterns
            .iter()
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

    /// A path at which `later` finds something new or changed.
    pub fn first_change<'a>(&self, later: &'a Self) -> Option<&'a Path> {
        for (path, found) in &later.found {
            if *found != Found::Excluded && self.found.get(path) != Some(found) {
                return Some(path);
            }
        }
        None
    }
}
