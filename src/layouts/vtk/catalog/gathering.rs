//! Builds the series: from indexes with times, then from other indexes, then from names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::adoption::{Indexed, adopt};
use super::evidence::Peeking;
use super::families::{Family, families};
use super::index_set::IndexSet;
use super::lanes::{Listed, join_labels};
use super::sequels::runs;
use super::timed::{Placed, timeline};
use super::warnings::{Fault, Warnings};
use crate::disk::{Root, extension};
use crate::layouts::vtk::format::{is_time_index, vtk_extension};
use crate::layouts::vtk::naming::stem;
use crate::layouts::vtk::timeline::{Entry, Series};

const ADVICE: &str =
    "such files are kept as separate tracks unless a .pvd or .series index lists them";

/// Sorts the `results`, which go by their names.
pub fn gather(
    results: Vec<String>,
    root: &Root,
    indexes: &IndexSet,
    warnings: &mut Warnings,
) -> Vec<Series> {
    let mut gathering = Gathering {
        root,
        indexes,
        evidence: Peeking { root, indexes },
        warnings,
        results,
        taken: HashMap::new(),
        names: Namesakes::default(),
    };
    let outermost = indexes
        .usable
        .keys()
        .filter(|path| !indexes.parents.contains_key(*path));
    let (timed, untimed): (Vec<_>, Vec<_>) = outermost
        .map(|path| &**path)
        .partition(|path| is_time_index(path));

    let mut by_times = gathering.by_times(timed);
    gathering.complete(&mut by_times);
    let mut untimed: Vec<_> = untimed.into_iter().map(|path| root.name_of(path)).collect();
    untimed.retain(|name| gathering.may_add_files(name));
    let mut by_parts = gathering.by_names(&untimed);
    gathering.complete(&mut by_parts);
    let rest = gathering.by_names(&gathering.untaken());

    let all = [by_times, by_parts, rest].into_iter().flatten();
    all.map(|indexed| indexed.series).collect()
}

/// Counts the uses of each name.
#[derive(Default)]
struct Namesakes(HashMap<String, usize>);

impl Namesakes {
    /// `name`, marked if it has been asked for before.
    fn unique(&mut self, name: &str) -> String {
        let count = self.0.entry(name.into()).or_default();
        *count += 1;
        match *count {
            1 => name.into(),
            2 => self.unique(&format!("{name}'")),
            3 => self.unique(&format!("{name}''")),
            count => self.unique(&format!("{name}'{count}")),
        }
    }
}

/// The files under one label.
#[derive(Default)]
struct Part {
    entries: Vec<Entry>,
    /// That of its first file.
    rank: Option<String>,
    may_lack_pieces: bool,
}

impl Part {
    /// A mesh that is always in one piece goes by that piece's label too.
    fn full_label(&self, label: &str) -> String {
        let has_pieces = self
            .entries
            .windows(2)
            .any(|pair| pair[0].number == pair[1].number);
        let rank = self.rank.as_deref().filter(|_| !has_pieces);
        join_labels(label, rank.unwrap_or_default())
    }
}

/// A file or an index on the way down from a step to its data.
struct Descent {
    placed: Placed,
    /// The same for the pieces of one mesh.
    mesh: String,
    is_under_cut_index: bool,
}

struct Gathering<'a> {
    root: &'a Root,
    indexes: &'a IndexSet,
    evidence: Peeking<'a>,
    warnings: &'a mut Warnings,
    results: Vec<String>,
    /// The step of each file or index that is in a series.
    taken: HashMap<String, i64>,
    names: Namesakes,
}

impl Gathering<'_> {
    fn untaken(&self) -> Vec<String> {
        let untaken = self
            .results
            .iter()
            .filter(|name| !self.taken.contains_key(*name));
        untaken.cloned().collect()
    }

    fn may_add_files(&self, index: &str) -> bool {
        let listed = &self.indexes.usable[&self.root.path_of(index)].listed;
        listed
            .iter()
            .any(|(path, _)| !self.taken.contains_key(&self.root.name_of(path)))
    }

    /// Of two indexes of the same files, the fuller has them, or else the one that lies with them.
    fn by_times(&mut self, paths: Vec<&Path>) -> Vec<Indexed> {
        let indexes = self.indexes;
        let mut runs = runs(paths, indexes);
        runs.sort_by_cached_key(|run| {
            let listed = || run.iter().flat_map(|&path| &indexes.usable[path].listed);
            let home = run[0].parent().unwrap_or(run[0]);
            let is_elsewhere = listed().any(|(file, _)| !file.starts_with(home));
            (Reverse(listed().count()), is_elsewhere, run[0])
        });
        runs.iter().flat_map(|run| self.of_run(run)).collect()
    }

    /// The series that the indexes of one run list.
    fn of_run(&mut self, paths: &[&Path]) -> Vec<Indexed> {
        let indexes = Vec::from_iter(paths.iter().map(|&path| &self.indexes.usable[path]));
        let listed = || indexes.iter().flat_map(|index| &index.listed);
        let names = Vec::from_iter(listed().map(|(file, _)| self.root.name_of(file)));
        let listed = names
            .iter()
            .zip(listed())
            .map(|(name, (_, listing))| Listed { name, listing });
        let timeline = timeline(listed.collect(), &self.evidence);
        if let Some(first) = timeline.overwritten.first() {
            let message = format!(
                "{} file(s), such as {first}, are listed again, as when a restart overwrites them; each has the last time that is listed for it",
                timeline.overwritten.len()
            );
            self.warnings.add(Fault::Overwritten, paths[0], message);
        }
        let index = self.root.name_of(paths[0]);
        // Such an index is named like `flow.vtk.series`.
        let has_two_extensions = extension(paths[0]) == "series";
        let name = if has_two_extensions {
            stem(stem(&index))
        } else {
            stem(&index)
        };
        let mut all = self.series_of(name, &index, timeline.placed);
        let is_cut_off = indexes.iter().any(|index| index.is_cut_off());
        for indexed in &mut all {
            indexed.may_lack_pieces |= is_cut_off;
        }
        all
    }

    fn by_names(&mut self, names: &[String]) -> Vec<Indexed> {
        let mut families = families(names, &self.evidence);
        for (name, cause) in families.doubts {
            let path = self.root.path_of(&name);
            self.warnings
                .add(Fault::UnclearName, &path, format_args!("{cause}; {ADVICE}"));
        }
        // `case_1.vtm` must have its files before `case_1/boundary.vtm`, which lists some of them.
        families.all.sort_by_key(|family| family.steps.len() == 1);
        let mut all = Vec::new();
        for family in families.all {
            all.extend(self.series_of(&family.name, &family.steps[0].files[0], placed(&family)));
        }
        all
    }

    /// Adds to each series the files that continue it, and that its indexes leave out.
    fn complete(&mut self, all: &mut [Indexed]) {
        if all.is_empty() {
            return;
        }
        let stray = |name: String| {
            let path = self.root.path_of(&name);
            Entry {
                time: self.indexes.time_above(&path),
                ..Entry::new(&name, path, 0)
            }
        };
        let strays: Vec<_> = self.untaken().into_iter().map(stray).collect();
        let adopted = adopt(all, &strays);
        let mut unlisted = BTreeMap::<_, Vec<_>>::new();
        for (indexed, names) in all.iter().zip(adopted) {
            self.taken
                .extend(names.iter().map(|name| (name.clone(), i64::MIN)));
            let path = self.root.path_of(&indexed.index);
            let has_own_warning =
                self.indexes.usable[&path].fault.is_some() || indexed.may_lack_pieces;
            if !has_own_warning && !names.is_empty() {
                unlisted.entry(path).or_default().extend(names);
            }
        }
        for (path, names) in unlisted {
            let message = format!(
                "{} more file(s) of its series, such as {}, are not listed, and are taken by name",
                names.len(),
                names[0]
            );
            self.warnings.add(Fault::Unlisted, &path, message);
        }
    }

    /// Makes a series of each label that the steps lead to.
    fn series_of(&mut self, name: &str, index: &str, steps: Vec<Placed>) -> Vec<Indexed> {
        let parts = self.parts_of(steps);
        let has_parts = parts.len() > 1;
        let mut all = Vec::new();
        for (label, part) in parts {
            let mut name = if has_parts {
                join_labels(name, &part.full_label(&label))
            } else {
                name.into()
            };
            if self.names.0.contains_key(&name) {
                name = format!("{name}.{}", vtk_extension(&part.entries[0].path));
            }
            all.push(Indexed {
                series: Series {
                    name: self.names.unique(&name),
                    entries: part.entries,
                },
                index: index.into(),
                may_lack_pieces: part.may_lack_pieces,
            });
        }
        all
    }

    /// Follows each step down to its data files.
    fn parts_of(&mut self, steps: Vec<Placed>) -> BTreeMap<String, Part> {
        let mut parts = BTreeMap::<String, Part>::new();
        let mut repeated = HashSet::new();
        for step in steps.chunk_by(|a, b| a.number == b.number) {
            let mut namesakes = Namesakes::default();
            let mut labels = HashMap::new();
            for Descent {
                placed,
                mesh,
                is_under_cut_index,
            } in self.data_files(step, &mut repeated)
            {
                let label = labels
                    .entry((placed.label, mesh))
                    .or_insert_with_key(|(label, _)| namesakes.unique(label));
                let part = parts.entry(label.clone()).or_default();
                if part.entries.is_empty() {
                    part.rank = placed.rank;
                }
                part.may_lack_pieces |= is_under_cut_index;
                part.entries.push(Entry {
                    time: placed.time,
                    is_timeless: placed.is_timeless,
                    ..Entry::new(&placed.name, self.root.path_of(&placed.name), placed.number)
                });
            }
        }
        for entry in parts.values_mut().flat_map(|part| &mut part.entries) {
            entry.is_timeless |= repeated.contains(&entry.name);
        }
        parts
    }

    /// Takes the files of one step. Those that an earlier step has are added to `repeated` instead.
    fn data_files(&mut self, step: &[Placed], repeated: &mut HashSet<String>) -> Vec<Descent> {
        let start = |placed: &Placed| Descent {
            placed: placed.clone(),
            mesh: if placed.rank.is_some() {
                String::new()
            } else {
                placed.name.clone()
            },
            is_under_cut_index: false,
        };
        let mut pending: Vec<_> = step.iter().rev().map(start).collect();
        let mut files = Vec::new();
        while let Some(descent) = pending.pop() {
            let Placed { name, number, .. } = &descent.placed;
            let earlier = self.taken.get(name).copied();
            if earlier.is_some_and(|earlier| earlier == *number || !repeated.insert(name.clone())) {
                continue;
            }
            self.taken.entry(name.clone()).or_insert(*number);
            match self.listed_by(&descent) {
                Some(listed) => pending.extend(listed.into_iter().rev()),
                None if earlier.is_none() => files.push(descent),
                None => {}
            }
        }
        files
    }

    /// Nothing unless it is an index.
    fn listed_by(&self, above: &Descent) -> Option<Vec<Descent>> {
        let outer = &above.placed;
        let index = self.indexes.usable.get(&self.root.path_of(&outer.name))?;
        let mut listed = Vec::new();
        for (path, listing) in &index.listed {
            let name = self.root.name_of(path);
            let rank = listing.rank.clone().or(outer.rank.clone());
            listed.push(Descent {
                mesh: if rank.is_some() {
                    above.mesh.clone()
                } else {
                    name.clone()
                },
                is_under_cut_index: above.is_under_cut_index || index.is_cut_off(),
                placed: Placed {
                    name,
                    time: outer.time.or(index.time),
                    label: join_labels(&outer.label, &listing.label),
                    rank,
                    ..*outer
                },
            });
        }
        Some(listed)
    }
}

fn placed(family: &Family) -> Vec<Placed> {
    let has_pieces = family.steps.iter().any(|step| step.files.len() > 1);
    let mut placed = Vec::new();
    for step in &family.steps {
        placed.extend(step.files.iter().map(|name| Placed {
            name: name.clone(),
            number: step.number,
            time: step.time,
            is_timeless: family.is_timeless,
            label: String::new(),
            rank: has_pieces.then(String::new),
        }));
    }
    placed
}
