//! The names that the parts' files, folders and links have in the merged archive.
//!
//! A path may have changed from one part to the next, even in its kind. What the latest part has
//! there keeps the name, and what earlier ones had is numbered like a backup.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::part::Part;
use super::repeats::KeptCopies;
use crate::disk::{FreeNames, folders_above};
use crate::error::{Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    File,
    Folder,
    Link,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Folder => "folder",
            Self::Link => "link",
        }
    }
}

/// The kinds that one path has had, each with the latest part in which it had it.
#[derive(Default)]
struct History(BTreeMap<Kind, usize>);

impl History {
    fn latest(&self) -> (Kind, usize) {
        let latest = self.0.iter().max_by_key(|(_, part)| **part);
        latest.map_or((Kind::File, 0), |(&kind, &part)| (kind, part))
    }

    /// What needs a name, the first of which keeps the path's. `copies` are the parts whose
    /// attachment of that name is kept. The parts' folders become one, and so do their links.
    fn versions(&self, copies: &[usize]) -> Vec<(Kind, usize)> {
        let mut versions: Vec<_> = copies.iter().map(|&part| (Kind::File, part)).collect();
        let kinds = self.0.iter().map(|(&kind, &part)| (kind, part));
        versions.extend(kinds.filter(|&(kind, _)| kind != Kind::File || copies.is_empty()));
        let (latest_kind, _) = self.latest();
        versions.sort_by_key(|&(kind, part)| (kind != latest_kind, Reverse(part)));
        versions
    }
}

/// Something of a `kind`, after the folders that hold it.
fn with_folders(name: &str, kind: Kind) -> impl Iterator<Item = (&str, Kind)> {
    let folders = folders_above(name).map(|folder| (folder, Kind::Folder));
    folders.chain([(name, kind)])
}

fn histories(parts: &[Part]) -> BTreeMap<&str, History> {
    let mut histories = BTreeMap::<_, History>::new();
    for (index, part) in parts.iter().enumerate() {
        let tree = &part.manifest.tree;
        let attached = part.manifest.attachments.iter().map(|file| &file.name);
        let files = attached.chain(&part.results).map(|name| (name, Kind::File));
        let folders = tree.folders.iter().map(|name| (name, Kind::Folder));
        let links = tree.links.keys().map(|name| (name, Kind::Link));
        let all = files.chain(folders).chain(links);
        for (name, kind) in all.flat_map(|(name, kind)| with_folders(name, kind)) {
            histories.entry(name).or_default().0.insert(kind, index);
        }
    }
    histories
}

/// Tracks and indexes go by the names of results, so those cannot change.
fn ensure_results_stay(parts: &[Part], histories: &BTreeMap<&str, History>) -> Result<()> {
    for part in parts {
        for result in &part.results {
            for (name, kind) in with_folders(result, Kind::File) {
                let (latest_kind, latest) = histories[name].latest();
                ensure!(
                    kind == latest_kind,
                    Input,
                    "{}: it has the result {result}, but {name} is a {} in {}, and a result cannot take another name; compress that part again without {name}",
                    part.path.display(),
                    latest_kind.word(),
                    parts[latest].path.display()
                );
            }
        }
    }
    Ok(())
}

/// All by their names in the parts.
#[derive(Default)]
pub struct MergedNames {
    /// For each part's index. A copy that is not kept has none.
    attachments: HashMap<(usize, String), String>,
    folders: HashMap<String, String>,
    links: HashMap<String, String>,
}

impl MergedNames {
    pub fn new(parts: &[Part], kept_copies: &KeptCopies) -> Result<Self> {
        let histories = histories(parts);
        ensure_results_stay(parts, &histories)?;
        let mut free = FreeNames::besides(histories.keys().copied(), []);
        let mut names = Self::default();
        // What could not be read as a result before may have been finished since.
        let batches = parts.iter().filter(|part| part.is_batch);
        let new_results: HashSet<_> = batches
            .flat_map(|part| &part.results)
            .map(String::as_str)
            .collect();
        // In this order, a folder has its name before what it holds.
        for (&name, history) in &histories {
            let copies = kept_copies.get(name).map_or(&[][..], Vec::as_slice);
            for (rank, (kind, part)) in history.versions(copies).into_iter().enumerate() {
                let merged = match rank {
                    0 if copies.is_empty() || !new_results.contains(name) => {
                        names.in_merged_folder(name)
                    }
                    _ => names.in_merged_folder(&free.claim_backup(name)),
                };
                match kind {
                    Kind::File if copies.is_empty() => None,
                    Kind::File => names.attachments.insert((part, name.into()), merged),
                    Kind::Folder => names.folders.insert(name.into(), merged),
                    Kind::Link => names.links.insert(name.into(), merged),
                };
            }
        }
        Ok(names)
    }

    fn in_merged_folder(&self, name: &str) -> String {
        match name.rsplit_once('/') {
            Some((folder, own)) => format!("{}/{own}", self.folder(folder)),
            None => name.into(),
        }
    }

    pub fn attachment(&self, part: usize, name: &str) -> Option<&str> {
        self.attachments
            .get(&(part, name.into()))
            .map(String::as_str)
    }

    pub fn attachments(&self) -> HashSet<String> {
        self.attachments.values().cloned().collect()
    }

    pub fn folder<'a>(&'a self, name: &'a str) -> &'a str {
        self.folders.get(name).map_or(name, String::as_str)
    }

    pub fn link<'a>(&'a self, name: &'a str) -> &'a str {
        self.links.get(name).map_or(name, String::as_str)
    }
}
