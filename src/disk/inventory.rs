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

#[derive(Debug)]
pub struct Inventory {
    /// Links are resolved in the inputs' own folders, and followed but not resolved below those.
    pub found: BTreeMap<PathBuf, Found>,
    /// The inputs that are folders, and those that are not.
    pub folders: Vec<PathBuf>,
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
    Ok(path
        .parent()
        .unwrap_or(&path)
        .canonicalize()
        .in_file(&path)?
        .join(path.file_name().unwrap_or_default()))
}

fn pattern(text: &str) -> Result<Pattern> {
    let plain = text.trim_start_matches("./").trim_end_matches('/');
    Pattern::new(plain).map_err(|cause| error!(Usage, "{text:?} is not a pattern: {}", cause.msg))
}

impl Inventory {
    pub fn take(inputs: &[PathBuf], exclude: &[String]) -> Result<Self> {
        ensure!(!inputs.is_empty(), Usage, "no input was given");
        let mut inventory = Self {
            found: BTreeMap::new(),
            folders: Vec::new(),
            named: BTreeSet::new(),
            link_targets: Vec::new(),
            patterns: exclude
                .iter()
                .map(|text| pattern(text))
                .collect::<Result<_>>()?,
            bases: Vec::new(),
        };
        for input in inputs {
            let path = absolute(input)?;
            let spelled = input.strip_prefix(".").unwrap_or(input);
            if path.is_dir() {
                inventory.bases.push(Base {
                    resolved: path.clone(),
                    spelled: spelled.into(),
                });
                inventory.walk(&path)?;
                inventory.folders.push(path);
            } else {
                let folder = |file: &Path| file.parent().unwrap_or(Path::new("")).to_owned();
                inventory.bases.push(Base {
                    resolved: folder(&path),
                    spelled: folder(spelled),
                });
                inventory.add(&path);
                inventory.named.insert(path);
            }
        }
        Ok(inventory)
    }

    fn walk(&mut self, folder: &Path) -> Result<()> {
        let mut entries = WalkDir::new(folder)
            .min_depth(1)
            .follow_links(true)
            .into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) => {
                    let is_entered = !is_partial(entry.path()) && self.add(entry.path()).is_none();
                    if entry.file_type().is_dir() && !is_entered {
                        entries.skip_current_dir();
                    }
                }
                Err(cause) => {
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
                }
            }
        }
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
            return Some(Found::Unstorable("it cannot be reached"));
        };
        if let Some(target) = path
            .is_symlink()
            .then(|| path.canonicalize().ok())
            .flatten()
        {
            if self
                .bases
                .iter()
                .any(|base| base.resolved.starts_with(&target))
            {
                return Some(Found::Unstorable(
                    "it is a link to a folder that holds the input",
                ));
            }
            self.link_targets.push(target);
        }
        match metadata.file_type() {
            kind if kind.is_dir() => None,
            kind if !kind.is_file() => {
                Some(Found::Unstorable("it is a pipe, a socket or a device"))
            }
            _ if path.to_str().is_none() => {
                Some(Found::Unstorable("its name is not valid Unicode"))
            }
            _ => Some(Found::File(Stamp::new(path, &metadata))),
        }
    }

    /// A pattern may match a name at any depth, or a path from an input folder, with or without that.
    fn matches(&self, pattern: &Pattern, path: &Path) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let is_match = |path: &Path| pattern.matches_with(&path.to_string_lossy(), options);
        let name = |path: &Path| PathBuf::from(path.file_name().unwrap_or_default());
        self.bases.iter().any(|base| {
            let relative = path
                .strip_prefix(&base.resolved)
                .map_or_else(|_| name(path), Path::to_owned);
            let mut parts = relative
                .ancestors()
                .filter(|part| part.file_name().is_some());
            parts.any(|part| {
                is_match(&name(part)) || is_match(part) || is_match(&base.spelled.join(part))
            })
        })
    }

    fn excludes(&self, path: &Path) -> bool {
        self.patterns
            .iter()
            .any(|pattern| self.matches(pattern, path))
    }

    pub fn unused_patterns(&self) -> impl Iterator<Item = &str> {
        let excluded = || {
            self.found
                .iter()
                .filter(|(_, found)| **found == Found::Excluded)
        };
        let is_used =
            move |pattern: &Pattern| excluded().any(|(path, _)| self.matches(pattern, path));
        self.patterns
            .iter()
            .filter(move |pattern| !is_used(pattern))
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
        self.found.contains_key(&real)
            || self
                .folders
                .iter()
                .chain(&self.link_targets)
                .any(|place| real.starts_with(place))
    }

    /// A path at which `later` finds something new or changed.
    pub fn first_change<'a>(&self, later: &'a Self) -> Option<&'a Path> {
        let is_change = |(path, found): &(&PathBuf, &Found)| {
            **found != Found::Excluded && self.found.get(*path) != Some(found)
        };
        later
            .found
            .iter()
            .find(is_change)
            .map(|(path, _)| path.as_path())
    }
}
