//! Sorts the files that a user names into series, indexes and the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::format::FileKind;
use super::index::{self, Listing};
use super::naming::{families, stem};
use crate::error::{Context, Result, bail, ensure, error};
use crate::limits::MAX_DEPTH;

/// One data file of a series.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative to the catalog's root, with forward slashes.
    pub name: String,
    pub number: i64,
    pub time: Option<f64>,
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    /// By ascending step number.
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Catalog {
    /// The folder that names are relative to.
    pub root: PathBuf,
    pub series: Vec<Series>,
    pub indexes: Vec<String>,
    /// Files in the given folders that are not results.
    pub others: Vec<String>,
}

/// `path` with `.` and `..` resolved by their spelling alone.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}

/// Resolves links in the folders of `path`, but keeps its own name.
fn absolute(path: &Path) -> Result<PathBuf> {
    if path.metadata().in_file(path)?.is_dir() {
        return path.canonicalize().in_file(path);
    }
    let path = std::path::absolute(path)?;
    Ok(path.parent().unwrap_or(&path).canonicalize().in_file(&path)?.join(path.file_name().unwrap_or_default()))
}

/// Each index, with the files that it lists as absolute paths.
type Indexes = BTreeMap<PathBuf, Vec<(PathBuf, Listing)>>;

fn load_index(path: &Path, indexes: &mut Indexes, depth: usize) -> Result<()> {
    ensure!(depth < MAX_DEPTH, Input, "{}: indexes list each other in a loop", path.display());
    if indexes.contains_key(path) {
        return Ok(());
    }
    let mut listed = Vec::new();
    for listing in index::parse(path, std::fs::read(path).in_file(path)?).in_file(path)? {
        let file = index::resolve(path, &listing.file);
        ensure!(file.is_file(), Input, "{}: it lists {}, which is missing", path.display(), listing.file);
        match FileKind::of(&file) {
            kind if kind.is_index() => load_index(&file, indexes, depth + 1)?,
            FileKind::Xml | FileKind::Legacy => {}
            other => return Err(other.refusal()).in_file(&file),
        }
        listed.push((file, listing));
    }
    indexes.insert(path.into(), listed);
    Ok(())
}

impl Catalog {
    /// `inputs` are folders, data files or indexes.
    pub fn discover(inputs: &[PathBuf]) -> Result<Self> {
        let mut files = BTreeSet::new();
        let mut folders = Vec::new();
        let mut images = HashSet::new();
        for input in inputs {
            let path = absolute(input)?;
            if path.is_dir() {
                for entry in walkdir::WalkDir::new(&path).follow_links(true) {
                    match entry {
                        Ok(entry) if entry.file_type().is_dir() => {}
                        Ok(entry) => drop(files.insert(entry.into_path())),
                        // A link that leads nowhere, or in a circle, is a file like any other.
                        Err(cause) => drop(files.insert(
                            cause.path().filter(|path| path.is_symlink()).ok_or_else(|| error!(Io, "{cause}"))?.into(),
                        )),
                    }
                }
                folders.push(path);
                continue;
            }
            match FileKind::of(&path) {
                kind @ (FileKind::Unsupported(_) | FileKind::Other) => return Err(kind.refusal()).in_file(input),
                // Pictures in a folder are screenshots. Only one that is named is data.
                FileKind::Png => drop(images.insert(path.clone())),
                _ => {}
            }
            files.insert(path);
        }
        let mut indexes = Indexes::new();
        for path in files.iter().filter(|path| FileKind::of(path).is_index()) {
            load_index(path, &mut indexes, 0)?;
        }
        files.extend(indexes.values().flatten().map(|(file, _)| file.clone()));

        let mut places = folders.iter().map(PathBuf::as_path).chain(files.iter().filter_map(|file| file.parent()));
        let mut root = places.next().ok_or_else(|| error!(Usage, "no input was given"))?;
        for place in places {
            root = root.ancestors().find(|root| place.starts_with(root)).unwrap_or(Path::new(""));
        }
        let mut catalog = Self { root: root.into(), series: Vec::new(), indexes: Vec::new(), others: Vec::new() };
        let listed: HashSet<_> = indexes.values().flatten().map(|(file, _)| file).collect();
        let (mut timed, mut loose) = (Vec::new(), Vec::new());
        for path in &files {
            let kind = FileKind::of(path);
            let is_result =
                kind.is_index() || matches!(kind, FileKind::Xml | FileKind::Legacy) || images.contains(path);
            if !is_result {
                catalog.others.push(
                    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
                );
            } else if !listed.contains(path) {
                if kind == FileKind::TimeIndex { &mut timed } else { &mut loose }.push(catalog.name_of(path)?);
            }
        }
        catalog.indexes = indexes.keys().map(|path| catalog.name_of(path)).collect::<Result<_>>()?;
        catalog.gather(&indexes, timed, &loose)?;
        if catalog.series.is_empty() {
            let unsupported = files.iter().find(|path| matches!(FileKind::of(path), FileKind::Unsupported(_)));
            unsupported.map_or(Ok(()), |path| Err(FileKind::of(path).refusal()).in_file(path))?;
            bail!(Input, "{}: it holds no VTK results", inputs[0].display());
        }
        Ok(catalog)
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// The name under which a file is stored. One from outside the root keeps only its own name.
    pub fn attachment_name(&self, path: &Path) -> Result<String> {
        let path = absolute(path)?;
        self.name_of(if path.starts_with(&self.root) { &path } else { Path::new(path.file_name().unwrap_or_default()) })
    }

    fn name_of(&self, path: &Path) -> Result<String> {
        let name = path
            .strip_prefix(&self.root)
            .unwrap_or(path)
            .to_str()
            .ok_or_else(|| error!(Input, "{}: its name is not valid Unicode", path.display()))?;
        Ok(name.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// Builds the series: first from indexes with times, the fullest first, then from names.
    fn gather(&mut self, indexes: &Indexes, mut timed: Vec<String>, loose: &[String]) -> Result<()> {
        timed.sort_by_key(|name| std::cmp::Reverse(indexes[&self.path_of(name)].len()));
        let mut taken = HashSet::new();
        for name in timed {
            let steps = self.timed_steps(&indexes[&self.path_of(&name)])?;
            let stem = if name.to_lowercase().ends_with(".series") { stem(stem(&name)) } else { stem(&name) };
            self.add(stem, steps, indexes, &mut taken)?;
        }
        for family in families(loose)? {
            let steps = family
                .members
                .iter()
                .map(|&(number, at)| (String::new(), Entry { name: loose[at].clone(), number, time: None }))
                .collect();
            self.add(&family.name, steps, indexes, &mut taken)?;
        }
        Ok(())
    }

    /// An index orders the steps. They keep the numbers in their names where those agree with it.
    fn timed_steps(&self, listed: &[(PathBuf, Listing)]) -> Result<Vec<(String, Entry)>> {
        let time = |at: usize| listed[at].1.time.unwrap_or(0.0);
        let has_times = listed.iter().any(|(_, listing)| listing.time.is_some());
        let mut order: Vec<_> = (0..listed.len()).collect();
        order.sort_by(|&a, &b| time(a).total_cmp(&time(b)));
        // A restarted run lists some files twice.
        let mut seen = HashSet::new();
        order.retain(|&at| seen.insert(&listed[at].0));
        let names = order.iter().map(|&at| self.name_of(&listed[at].0)).collect::<Result<Vec<_>>>()?;
        let named: HashMap<usize, i64> = families(&names)
            .unwrap_or_default()
            .iter()
            .flat_map(|family| &family.members)
            .map(|&(number, at)| (at, number))
            .collect();

        let mut steps: Vec<(String, Entry)> = Vec::new();
        let mut repeats = HashMap::<&str, usize>::new();
        let (mut ordinal, mut names_agree) = (0, named.len() == names.len());
        for (position, (&at, name)) in order.iter().zip(names).enumerate() {
            let listing = &listed[at].1;
            let is_new = position > 0
                && if has_times {
                    time(at) != time(order[position - 1])
                } else {
                    repeats.contains_key(listing.label.as_str())
                };
            if is_new {
                ordinal += 1;
                repeats.clear();
            }
            if position > 0 && names_agree {
                names_agree = if is_new {
                    named[&position] > named[&(position - 1)]
                } else {
                    named[&position] == named[&(position - 1)]
                };
            }
            let repeat = *repeats.entry(&listing.label).and_modify(|count| *count += 1).or_default();
            let label = if repeat == 0 { listing.label.clone() } else { join(&listing.label, &repeat.to_string()) };
            steps.push((label, Entry { name, number: ordinal, time: listing.time.filter(|time| time.is_finite()) }));
        }
        if names_agree {
            steps.iter_mut().enumerate().for_each(|(position, (_, entry))| entry.number = named[&position]);
        }
        Ok(steps)
    }

    /// Follows each step down to its data files, and makes a series of each label found.
    fn add(
        &mut self,
        name: &str,
        steps: Vec<(String, Entry)>,
        indexes: &Indexes,
        taken: &mut HashSet<String>,
    ) -> Result<()> {
        let mut labelled = BTreeMap::<String, Vec<Entry>>::new();
        let mut pending: Vec<_> = steps.into_iter().rev().collect();
        while let Some((mut label, entry)) = pending.pop() {
            if !taken.insert(entry.name.clone()) {
                continue;
            }
            if let Some(listed) = indexes.get(&self.path_of(&entry.name)) {
                for (file, listing) in listed.iter().rev() {
                    pending.push((join(&label, &listing.label), Entry { name: self.name_of(file)?, ..entry }));
                }
                continue;
            }
            while labelled
                .get(&label)
                .and_then(|entries| entries.last())
                .is_some_and(|last| last.number == entry.number)
            {
                label += "'";
            }
            labelled.entry(label).or_default().push(entry);
        }
        let has_parts = labelled.len() > 1;
        for (label, entries) in labelled {
            let mut name = if has_parts { join(name, &label) } else { name.into() };
            if self.series.iter().any(|series| series.name == name) {
                name = format!("{name}.{}", super::format::extension(Path::new(&entries[0].name)));
            }
            while self.series.iter().any(|series| series.name == name) {
                name += "'";
            }
            self.series.push(Series { name, entries });
        }
        Ok(())
    }
}

fn join(parent: &str, child: &str) -> String {
    if parent.is_empty() || child.is_empty() { [parent, child].concat() } else { format!("{parent}/{child}") }
}
