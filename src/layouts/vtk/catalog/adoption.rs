//! Adds the files that an index leaves out to the series whose names they continue.

use std::collections::{HashMap, HashSet};

use super::hints::{Hint, hint};
use super::table::{Table, keys};
use crate::layouts::vtk::naming::{Column, Name, View};
use crate::layouts::vtk::timeline::{Entry, Series};

/// A series that indexes gave.
pub struct Indexed {
    pub series: Series,
    /// The name of the index that it was found by, or of the first of them.
    pub index: String,
    /// Whether a step may have more pieces than were listed.
    pub may_lack_pieces: bool,
}

/// What each number in the names of a series means.
struct Template {
    /// The same in all of them.
    fixed: Vec<Column>,
    /// The first of those that change from step to step.
    step: Column,
    /// Those that differ between the pieces of a step.
    ranks: Vec<Column>,
}

impl Template {
    /// Nothing unless the names count the steps.
    fn of(indexed: &Indexed, table: &Table) -> Option<Self> {
        let entries = &indexed.series.entries;
        let mut numbered = table
            .rows
            .iter()
            .zip(entries.iter().map(|entry| entry.number));
        let is_rank = |column: Column| {
            let mut pairs = numbered.clone().zip(numbered.clone().skip(1));
            pairs.any(|((a, a_step), (b, b_step))| {
                a_step == b_step && a.key(column) != b.key(column)
            })
        };
        let numerals = 0..table.first().numerals.len();
        let has_rank = |&numeral: &usize| {
            is_rank(Column {
                numeral,
                view: View::Decimal,
            })
        };
        let halved: Vec<_> = numerals.clone().filter(has_rank).collect();
        let (ranks, mut steps): (Vec<_>, Vec<_>) = table
            .varying(&halved)
            .into_iter()
            .partition(|&column| is_rank(column));

        let columns_of = |numeral| match table.halves(numeral) {
            Some(halves) => halves.to_vec(),
            None => vec![Column {
                numeral,
                view: View::Decimal,
            }],
        };
        if entries[0].number == entries[entries.len() - 1].number {
            steps = lone_step_columns(indexed, table);
        }
        let step = *steps
            .iter()
            .find(|column| column.view != View::Decimal)
            .or(steps.first())?;
        let is_free = |column: &Column| {
            let covers = |free: &Column| {
                let is_half = matches!(free.view, View::Whole | View::Fraction);
                free.numeral == column.numeral && (!is_half || free.view == column.view)
            };
            steps.iter().chain(&ranks).any(covers)
        };
        let fixed = numerals
            .flat_map(columns_of)
            .filter(|column| !is_free(column))
            .collect();

        let (mut last_name, mut last_number) = numbered.next()?;
        for (name, number) in numbered {
            if name.key(step).cmp(&last_name.key(step)) != number.cmp(&last_number) {
                return None;
            }
            (last_name, last_number) = (name, number);
        }
        Some(Self { fixed, step, ranks })
    }
}

/// With only one step to go by, those are the columns below the index that have its number.
fn lone_step_columns(indexed: &Indexed, table: &Table) -> Vec<Column> {
    let (name, entry) = (table.first(), &indexed.series.entries[0]);
    let home = indexed.index.rfind('/').map_or(0, |slash| slash + 1);
    let numerals = 0..name.numerals.len();
    let below = numerals.filter(|&numeral| name.before(numeral).len() >= home);
    let views = [View::Integer, View::Whole];
    let columns = below
        .flat_map(|numeral| views.map(|view| table.column(numeral, view)))
        .flatten();
    let is_step = |&column: &Column| {
        let has_number = !table.varies(column) && name.key(column) == Some(entry.number);
        let is_named_otherwise = matches!(hint(table, column), Hint::Rank | Hint::Case);
        let is_label = name.is_suffix(column.numeral) && hint(table, column) != Hint::Step;
        !entry.is_timeless && has_number && !is_named_otherwise && !is_label
    };
    let mut columns: Vec<_> = columns.filter(is_step).collect();
    // In `r_0/r_0_0.vtu` the last is the block. One folder and one file can both have the step.
    columns.dedup_by_key(|column| name.is_in_folder(column.numeral));
    columns
}

/// The series of one pattern: by their fixed columns, and then by the numbers in those.
type Homes = HashMap<Vec<Column>, HashMap<Vec<Option<i64>>, usize>>;

/// Returns, for each series, the names of those `strays` that it has taken.
pub fn adopt(indexed: &mut [Indexed], strays: &[Entry]) -> Vec<Vec<String>> {
    let stray_names: Vec<_> = strays.iter().map(|entry| Name::new(&entry.name)).collect();
    let patterns: HashSet<_> = stray_names.iter().map(Name::pattern).collect();
    let mut templates = HashMap::new();
    let mut homes = HashMap::<String, Homes>::new();
    for (at, indexed) in indexed.iter().enumerate() {
        let entries = &indexed.series.entries;
        let first = Name::new(&entries[0].name);
        if !patterns.contains(&first.pattern()) {
            continue;
        }
        let names: Vec<_> = entries.iter().map(|entry| Name::new(&entry.name)).collect();
        if let Some(template) = Table::of(&names).and_then(|table| Template::of(indexed, &table)) {
            let by_numbers = homes
                .entry(first.pattern())
                .or_default()
                .entry(template.fixed.clone())
                .or_default();
            by_numbers
                .entry(keys(&first, &template.fixed))
                .or_insert(at);
            templates.insert(at, template);
        }
    }

    let mut newcomers = vec![Vec::new(); indexed.len()];
    for (entry, name) in strays.iter().zip(&stray_names) {
        let candidates = homes.get(&name.pattern()).into_iter().flatten();
        let fitting =
            candidates.filter_map(|(fixed, by_numbers)| by_numbers.get(&keys(name, fixed)));
        if let Some(&at) = fitting.min() {
            newcomers[at].push((entry, name));
        }
    }
    let take =
        |(at, (indexed, newcomers)): (usize, (&mut Indexed, Vec<_>))| match templates.get(&at) {
            Some(template) => merge(indexed, template, newcomers),
            None => Vec::new(),
        };
    indexed
        .iter_mut()
        .zip(newcomers)
        .enumerate()
        .map(take)
        .collect()
}

/// Puts the `newcomers` in their places, and numbers all the steps by their names.
fn merge(
    indexed: &mut Indexed,
    template: &Template,
    mut newcomers: Vec<(&Entry, &Name)>,
) -> Vec<String> {
    let step_of = |entry: &Entry| Name::new(&entry.name).key(template.step);
    let entries = &mut indexed.series.entries;
    let listed_times: HashMap<_, _> = entries
        .iter()
        .map(|entry| (step_of(entry), entry.time))
        .collect();
    let mut places: HashSet<_> = entries
        .iter()
        .map(|entry| {
            (
                step_of(entry),
                keys(&Name::new(&entry.name), &template.ranks),
            )
        })
        .collect();
    // A piece that a whole index leaves out is left over from a run on more ranks.
    newcomers.retain(|(_, name)| {
        let step = name.key(template.step);
        let is_open = indexed.may_lack_pieces || !listed_times.contains_key(&step);
        step.is_some() && is_open && places.insert((step, keys(name, &template.ranks)))
    });
    if newcomers.is_empty() {
        return Vec::new();
    }
    newcomers.sort_by_cached_key(|(_, name)| keys(name, &template.ranks));
    for (entry, name) in &newcomers {
        let listed_time = listed_times
            .get(&name.key(template.step))
            .copied()
            .flatten();
        entries.push(Entry {
            time: listed_time.or(entry.time),
            ..Entry::clone(entry)
        });
    }

    for entry in entries.iter_mut() {
        entry.number = step_of(entry).unwrap_or_default();
        entry.is_timeless = false;
    }
    entries.sort_by_key(|entry| entry.number);
    if template.step.view == View::Decimal {
        for (number, step) in (0..).zip(entries.chunk_by_mut(|a, b| a.number == b.number)) {
            step.iter_mut().for_each(|entry| entry.number = number);
        }
    }
    newcomers
        .iter()
        .map(|(entry, _)| entry.name.clone())
        .collect()
}
