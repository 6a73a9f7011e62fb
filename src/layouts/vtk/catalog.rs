//! Sorts the VTK files among the inputs into series and indexes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::format::FileKind;
use super::index_set::IndexSet;
use super::naming::{families, has_number, stem};
use super::timeline::{Entry, Labelled, Series, join_labels, timed_steps};
use crate::disk::{Inventory, Root, extension};
use crate::error::Result;
use crate::layouts::reading::Claim;

#[derive(Default)]
pub struct Catalog {
    pub series: Vec<Series>,
    pub claims: BTreeMap<String, Claim>,
    pub warnings: Vec<String>,
}

fn claim(path: &Path, inventory: &Inventory, indexes: &IndexSet) -> Option<Claim> {
    match FileKind::of(path) {
        FileKind::Xml | FileKind::Legacy => Some(Claim::Result),
        // Pictures in a folder are screenshots. Only one that is named is data.
        FileKind::Png => inventory.named.contains(path).then_some(Claim::Result),
        FileKind::TimeIndex | FileKind::PartIndex => Some(match indexes.unreadable.get(path) {
            Some(cause) => Claim::Unreadable(cause.clone()),
            None => Claim::Index {
                is_tidy: !indexes.stale.contains_key(path),
            },
        }),
        kind @ FileKind::Unsupported(_) => Some(Claim::Unsupported(kind.refusal().in_file(path))),
        FileKind::Other => None,
    }
}

impl Catalog {
    /// Only indexes are read. The files that they list are added to `inventory`.
    pub fn new(inventory: &mut Inventory) -> Result<Self> {
        let indexes = IndexSet::load(inventory)?;
        let root = Root::of(inventory);
        let mut catalog = Self::default();
        for path in inventory.files() {
            if let Some(claim) = claim(path, inventory, &indexes) {
                catalog.claims.insert(root.name_of(path), claim);
            }
        }
        for (path, file) in &indexes.stale {
            catalog.warnings.push(format!(
                "{}: it lists {file}, which is missing",
                path.display()
            ));
        }
        let mut gathering = Gathering {
            catalog,
            root,
            indexes: &indexes,
            taken: HashMap::new(),
        };
        gathering.gather();
        Ok(gathering.catalog)
    }
}

/// The state of sorting files into series.
struct Gathering<'a> {
    catalog: Catalog,
    root: Root,
    indexes: &'a IndexSet,
    /// The step of each file or index that is in a series.
    taken: HashMap<String, i64>,
}

/// The files of one series of steps, by their labels.
type Parts = BTreeMap<String, Vec<Entry>>;

impl Gathering<'_> {
    /// The results and indexes that no index lists.
    fn unlisted(&self) -> Vec<String> {
        let listings = self.indexes.listings.values().flatten();
        let listed: HashSet<_> = listings.map(|(file, _)| self.root.name_of(file)).collect();
        let is_usable = |claim: &Claim| matches!(claim, Claim::Result | Claim::Index { .. });
        let usable = self
            .catalog
            .claims
            .iter()
            .filter(|(_, claim)| is_usable(claim));
        let names = usable.map(|(name, _)| name.clone());
        names.filter(|name| !listed.contains(name)).collect()
    }

    /// Builds the series: first from indexes with times, the fullest first, then from names.
    fn gather(&mut self) {
        let has_times = |name: &String| FileKind::of(Path::new(name)) == FileKind::TimeIndex;
        let (mut timed, loose): (Vec<_>, Vec<_>) = self.unlisted().into_iter().partition(has_times);
        let listings = &self.indexes.listings;
        timed.sort_by_key(|name| std::cmp::Reverse(listings[&self.root.path_of(name)].len()));
        for name in timed {
            let steps = timed_steps(&listings[&self.root.path_of(&name)], &self.root);
            // Such an index is named like `flow.vtk.series`.
            let has_two_extensions = extension(Path::new(&name)) == "series";
            let series = if has_two_extensions {
                stem(stem(&name))
            } else {
                stem(&name)
            };
            self.add(series, steps);
        }
        self.add_by_name(&loose);
    }

    fn unlabelled(&self, name: &str, number: i64, is_timeless: bool) -> Labelled {
        let entry = Entry {
            is_timeless,
            ..Entry::new(name, self.root.path_of(name), number)
        };
        Labelled {
            label: String::new(),
            entry,
        }
    }

    fn add_by_name(&mut self, names: &[String]) {
        let families = families(names);
        for family in families.clear {
            let step = |&(number, at): &(i64, usize)| {
                let is_timeless = family.members.len() == 1 && !has_number(&names[at]);
                self.unlabelled(&names[at], number, is_timeless)
            };
            let steps = family.members.iter().map(step).collect();
            self.add(&family.name, steps);
        }
        for (cause, members) in families.unclear {
            self.catalog.warnings.push(cause.to_string());
            for name in members.into_iter().map(|at| &names[at]) {
                self.add(stem(name), vec![self.unlabelled(name, 0, false)]);
            }
        }
    }

    /// Follows each step down to its data files.
    fn parts_of(&mut self, steps: Vec<Labelled>) -> Parts {
        let mut parts = Parts::new();
        let mut pending: Vec<_> = steps.into_iter().rev().collect();
        while let Some(Labelled { mut label, entry }) = pending.pop() {
            if let Some(&number) = self.taken.get(&entry.name) {
                if number != entry.number {
                    mark_timeless(&mut parts, &label, number);
                }
                continue;
            }
            self.taken.insert(entry.name.clone(), entry.number);
            if let Some(listed) = self.indexes.listings.get(&entry.path) {
                for (path, listing) in listed.iter().rev() {
                    pending.push(Labelled {
                        label: join_labels(&label, &listing.label),
                        entry: Entry {
                            name: self.root.name_of(path),
                            path: PathBuf::clone(path),
                            ..entry
                        },
                    });
                }
                continue;
            }
            let latest = |label: &str| Some(parts.get(label)?.last()?.number);
            while latest(&label) == Some(entry.number) {
                label += "'";
            }
            parts.entry(label).or_default().push(entry);
        }
        parts
    }

    /// Makes a series of each label found.
    fn add(&mut self, name: &str, steps: Vec<Labelled>) {
        let parts = self.parts_of(steps);
        let has_parts = parts.len() > 1;
        let all = &mut self.catalog.series;
        for (label, entries) in parts {
            let is_taken = |name: &str| all.iter().any(|series| series.name == name);
            let mut name = if has_parts {
                join_labels(name, &label)
            } else {
                name.into()
            };
            if is_taken(&name) {
                name = format!("{name}.{}", extension(&entries[0].path));
            }
            while is_taken(&name) {
                name += "'";
            }
            all.push(Series { name, entries });
        }
    }
}

/// Marks what was found under `label` at step `number`, now that another step lists it too.
fn mark_timeless(parts: &mut Parts, label: &str, number: i64) {
    let under_label = parts
        .iter_mut()
        .filter(|(other, _)| Path::new(other).starts_with(label));
    for entry in under_label.filter_map(|(_, entries)| entries.first_mut()) {
        entry.is_timeless |= entry.number == number;
    }
}
