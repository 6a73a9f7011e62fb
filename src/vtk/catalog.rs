//! Sorts the files that a user names into series, indexes and the rest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::format::FileKind;
use super::index::Listing;
use super::index_set::IndexSet;
use super::naming::{families, has_number, stem};
use crate::disk::Inventory;
use crate::error::{Error, Result};

/// One data file of a series.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative to the catalog's root, with forward slashes.
    pub name: String,
    pub number: i64,
    pub time: Option<f64>,
    /// Whether it is listed at several steps, or nothing gives it one.
    pub is_timeless: bool,
}

impl Entry {
    pub fn new(name: &str, number: i64) -> Self {
        Self {
            name: name.into(),
            number,
            time: None,
            is_timeless: false,
        }
    }
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    /// By ascending step number.
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Catalog {
    pub inventory: Inventory,
    /// The folder that names are relative to.
    pub root: PathBuf,
    pub series: Vec<Series>,
    /// Each index, and whether all that it lists is there.
    pub indexes: BTreeMap<String, bool>,
    /// Files named like VTK results or indexes that cannot be read as such, and why not.
    pub unreadable: BTreeMap<String, Error>,
    /// The files that are no VTK results. For a result in another format, the error says so.
    pub others: BTreeMap<String, Option<Error>>,
    pub warnings: Vec<String>,
}

/// The state of sorting files into series.
struct Gathering<'a> {
    indexes: &'a IndexSet,
    /// The step of each file or index that is in a series.
    taken: HashMap<String, i64>,
}

fn common_folder(inventory: &Inventory) -> PathBuf {
    let folders = inventory.folders.iter().map(PathBuf::as_path);
    let places = folders.chain(inventory.found.keys().filter_map(|file| file.parent()));
    let common = places.reduce(|root, place| {
        root.ancestors()
            .find(|root| place.starts_with(root))
            .unwrap_or(Path::new(""))
    });
    common.unwrap_or(Path::new("")).into()
}

impl Catalog {
    /// `inputs` are folders, files or indexes. Only indexes are read.
    pub fn discover(inputs: &[PathBuf], exclude: &[String]) -> Result<Self> {
        let mut inventory = Inventory::take(inputs, exclude)?;
        let indexes = IndexSet::load(&mut inventory)?;
        let mut catalog = Self {
            root: common_folder(&inventory),
            inventory,
            series: Vec::new(),
            indexes: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            others: BTreeMap::new(),
            warnings: Vec::new(),
        };
        let mut results = Vec::new();
        for path in catalog.inventory.files() {
            let name = catalog.name_of(path);
            match FileKind::of(path) {
                FileKind::Xml | FileKind::Legacy => results.push(name),
                // Pictures in a folder are screenshots. Only one that is named is data.
                FileKind::Png if catalog.inventory.named.contains(path) => results.push(name),
                FileKind::TimeIndex | FileKind::PartIndex => match indexes.unreadable.get(path) {
                    Some(cause) => drop(catalog.unreadable.insert(name, cause.clone())),
                    None => drop(
                        catalog
                            .indexes
                            .insert(name, !indexes.stale.contains_key(path)),
                    ),
                },
                kind @ FileKind::Unsupported(_) => drop(
                    catalog
                        .others
                        .insert(name, Some(kind.refusal().in_file(path))),
                ),
                FileKind::Png | FileKind::Other => drop(catalog.others.insert(name, None)),
            }
        }
        let stale = indexes
            .stale
            .iter()
            .map(|(path, file)| format!("{}: it lists {file}, which is missing", path.display()));
        catalog.warnings.extend(stale);
        catalog.gather(&indexes, &results);
        Ok(catalog)
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.root)
            .unwrap_or(path)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// Builds the series: first from indexes with times, the fullest first, then from names.
    fn gather(&mut self, indexes: &IndexSet, results: &[String]) {
        let listed: HashSet<_> = indexes
            .listings
            .values()
            .flatten()
            .map(|(file, _)| self.name_of(file))
            .collect();
        let unlisted = self
            .indexes
            .keys()
            .chain(results)
            .filter(|name| !listed.contains(*name))
            .cloned();
        let (mut timed, mut loose): (Vec<_>, Vec<_>) =
            unlisted.partition(|name| FileKind::of(Path::new(name)) == FileKind::TimeIndex);
        timed.sort_by_key(|name| std::cmp::Reverse(indexes.listings[&self.path_of(name)].len()));
        loose.sort();
        let mut gathering = Gathering {
            indexes,
            taken: HashMap::new(),
        };
        for name in timed {
            let steps = self.timed_steps(&indexes.listings[&self.path_of(&name)]);
            let stem = if name.to_lowercase().ends_with(".series") {
                stem(stem(&name))
            } else {
                stem(&name)
            };
            self.add(stem, steps, &mut gathering);
        }
        self.add_by_name(&loose, &mut gathering);
    }

    fn add_by_name(&mut self, names: &[String], gathering: &mut Gathering) {
        let families = families(names);
        for family in families.clear {
            let step = |&(number, at): &(i64, usize)| {
                let is_timeless = family.members.len() == 1 && !has_number(&names[at]);
                (
                    String::new(),
                    Entry {
                        is_timeless,
                        ..Entry::new(&names[at], number)
                    },
                )
            };
            self.add(
                &family.name,
                family.members.iter().map(step).collect(),
                gathering,
            );
        }
        for (cause, members) in families.unclear {
            self.warnings.push(cause.to_string());
            for name in members.into_iter().map(|at| &names[at]) {
                self.add(
                    stem(name),
                    vec![(String::new(), Entry::new(name, 0))],
                    gathering,
                );
            }
        }
    }

    /// An index orders the steps. They keep the numbers in their names where those agree with it.
    fn timed_steps(&self, listed: &[(PathBuf, Listing)]) -> Vec<(String, Entry)> {
        let time = |at: usize| listed[at].1.time.unwrap_or(0.0);
        let has_times = listed.iter().any(|(_, listing)| listing.time.is_some());
        let mut order: Vec<_> = (0..listed.len()).collect();
        order.sort_by(|&a, &b| time(a).total_cmp(&time(b)));
        // A restarted run lists some files twice, and a static part is listed at every time.
        let (mut seen, mut repeated) = (HashSet::new(), HashSet::new());
        order.retain(|&at| {
            let is_first = seen.insert(&listed[at].0);
            repeated.extend((!is_first).then_some(&listed[at].0));
            is_first
        });
        let names: Vec<_> = order
            .iter()
            .map(|&at| self.name_of(&listed[at].0))
            .collect();
        let named: HashMap<usize, i64> = families(&names)
            .clear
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
            let repeat = *repeats
                .entry(&listing.label)
                .and_modify(|count| *count += 1)
                .or_default();
            let label = if repeat == 0 {
                listing.label.clone()
            } else {
                join(&listing.label, &repeat.to_string())
            };
            let time = listing.time.filter(|time| time.is_finite());
            steps.push((
                label,
                Entry {
                    name,
                    number: ordinal,
                    time,
                    is_timeless: repeated.contains(&listed[at].0),
                },
            ));
        }
        if names_agree {
            steps
                .iter_mut()
                .enumerate()
                .for_each(|(position, (_, entry))| entry.number = named[&position]);
        }
        steps
    }

    /// Follows each step down to its data files, and makes a series of each label found.
    fn add(&mut self, name: &str, steps: Vec<(String, Entry)>, gathering: &mut Gathering) {
        let mut labelled = BTreeMap::<String, Vec<Entry>>::new();
        let mut pending: Vec<_> = steps.into_iter().rev().collect();
        while let Some((mut label, entry)) = pending.pop() {
            if let Some(&number) = gathering.taken.get(&entry.name) {
                if number != entry.number {
                    mark_timeless(&mut labelled, &label, number);
                }
                continue;
            }
            gathering.taken.insert(entry.name.clone(), entry.number);
            if let Some(listed) = gathering.indexes.listings.get(&self.path_of(&entry.name)) {
                for (file, listing) in listed.iter().rev() {
                    pending.push((
                        join(&label, &listing.label),
                        Entry {
                            name: self.name_of(file),
                            ..entry
                        },
                    ));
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
            let mut name = if has_parts {
                join(name, &label)
            } else {
                name.into()
            };
            if self.series.iter().any(|series| series.name == name) {
                name = format!(
                    "{name}.{}",
                    super::format::extension(Path::new(&entries[0].name))
                );
            }
            while self.series.iter().any(|series| series.name == name) {
                name += "'";
            }
            self.series.push(Series { name, entries });
        }
    }
}

/// Marks what was found under `label` at step `number`, now that another step lists it too.
fn mark_timeless(labelled: &mut BTreeMap<String, Vec<Entry>>, label: &str, number: i64) {
    let under_label = labelled
        .iter_mut()
        .filter(|(other, _)| Path::new(other).starts_with(label));
    for entry in under_label.filter_map(|(_, entries)| entries.first_mut()) {
        entry.is_timeless |= entry.number == number;
    }
}

fn join(parent: &str, child: &str) -> String {
    if parent.is_empty() || child.is_empty() {
        [parent, child].concat()
    } else {
        format!("{parent}/{child}")
    }
}
