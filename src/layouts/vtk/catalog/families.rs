//! Sorts files that no index lists into series, by their names and, in doubt, by their contents.
//!
//! Each number that varies by itself among names of one pattern is an axis. One axis may be the
//! steps and others the ranks. Along any other, the names are split into series of their own.

use std::ops::Range;

use super::evidence::{Change, Clock, Evidence};
use super::hints::{Hint, counts_ranks, hint, is_rank_word, word};
use super::table::Table;
use crate::layouts::vtk::naming::{Column, Name, View, stem};

#[derive(Debug)]
pub struct Family {
    pub name: String,
    /// Ascending.
    pub steps: Vec<NamedStep>,
    /// Whether it has one step, to which nothing gives a number.
    pub is_timeless: bool,
}

#[derive(Debug)]
pub struct NamedStep {
    pub number: i64,
    pub time: Option<f64>,
    /// Its pieces, in the order of their ranks.
    pub files: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Families {
    pub all: Vec<Family>,
    /// For each pattern whose files were kept apart for want of evidence, one of them, and why.
    pub doubts: Vec<(String, String)>,
}

pub fn families(names: &[String], evidence: &dyn Evidence) -> Families {
    let names: Vec<_> = names.iter().map(|name| Name::new(name)).collect();
    let mut sorter = Sorter {
        evidence,
        families: Families::default(),
    };
    for table in Table::by_pattern(&names) {
        sorter.sort(&table, Settled::default());
    }
    sorter.families
}

/// What is known of the numerals of a table.
#[derive(Clone, Default)]
struct Settled {
    /// Those that tell it from other series, and so stay in its name.
    kept: Vec<usize>,
    /// Those with a dot that are two whole numbers.
    halved: Vec<usize>,
}

enum Verdict {
    Series {
        step: Option<Column>,
        ranks: Vec<Column>,
        /// The step's number is a time, and the files give none.
        names_give_times: bool,
    },
    SplitAlong(Column),
    Halve(usize),
    Unclear(String),
}

/// An axis, and how the files change along it.
#[derive(Clone, Copy)]
struct Axis {
    column: Column,
    hint: Hint,
    counts_ranks: bool,
    /// Whether a whole word calls it a rank. The `r` of `mesh_r2` may be a refinement.
    is_called_rank: bool,
    change: Option<Change>,
}

impl Axis {
    fn may_be_steps(&self) -> bool {
        let is_plain = matches!(self.hint, Hint::Step | Hint::Counter);
        is_plain || self.change.is_some_and(Change::suits_steps)
    }

    /// `is_sole_doubt` if the steps are known to lie along another axis.
    fn is_ranks(&self, is_sole_doubt: bool) -> bool {
        let needs_no_proof = is_sole_doubt || self.is_called_rank;
        let fits =
            |change: Change| change.shows_ranks() || (needs_no_proof && change.suits_ranks());
        self.counts_ranks && self.change.is_some_and(fits)
    }
}

/// The varying columns that do not just follow another, as the time does in `ts_3_t_0.75`.
fn free_columns(table: &Table, halved: &[usize]) -> Vec<Column> {
    let is_in_folder = |column: Column| table.first().is_in_folder(column.numeral);
    let mut columns = table.varying(halved);
    // Of two that go together, the earlier here stays.
    columns.sort_by_key(|&column| (!is_in_folder(column), column.view == View::Decimal));
    for at in (0..columns.len()).rev() {
        let column = columns[at];
        let is_name = matches!(hint(table, column), Hint::Case | Hint::Label);
        let follows = |&other: &Column| {
            let may_follow = is_in_folder(other) || !is_in_folder(column);
            other != column && may_follow && table.determines(other, column)
        };
        if !is_name && columns.iter().any(follows) {
            columns.remove(at);
        }
    }
    columns
}

fn digits<'a>(table: &Table<'a>, column: Column) -> &'a str {
    let name = table.first();
    &name.text[name.range(column).unwrap_or_default()]
}

struct Sorter<'a> {
    evidence: &'a dyn Evidence,
    families: Families,
}

impl Sorter<'_> {
    fn sort(&mut self, table: &Table, mut settled: Settled) {
        match self.judge(table, &settled) {
            Verdict::Series {
                step,
                ranks,
                names_give_times,
            } => {
                let family = match step {
                    Some(step) => stepped(table, step, &ranks, names_give_times),
                    None => of_one_step(table, &ranks, &settled.kept),
                };
                self.families.all.push(family);
            }
            Verdict::SplitAlong(column) => {
                settled.kept.push(column.numeral);
                for part in table.split(&[column]) {
                    self.sort(&part, settled.clone());
                }
            }
            Verdict::Halve(numeral) => {
                settled.halved.push(numeral);
                self.sort(table, settled);
            }
            Verdict::Unclear(cause) => {
                self.families
                    .doubts
                    .push((table.first().text.into(), cause));
                self.families
                    .all
                    .extend(table.rows.iter().map(|name| alone(name.text)));
            }
        }
    }

    fn judge(&self, table: &Table, settled: &Settled) -> Verdict {
        let columns = free_columns(table, &settled.halved);
        if let Some(column) = self.naming_column(table, &columns) {
            return Verdict::SplitAlong(column);
        }
        if !table.is_told_apart_by(&columns) {
            return Verdict::Unclear("files named like it share a step number".into());
        }
        let is_plain = |column: Column| match (hint(table, column), column.view) {
            (_, View::Decimal) => false,
            (Hint::Counter, View::Fraction) => !settled.halved.contains(&column.numeral),
            (hint, _) => matches!(hint, Hint::Step | Hint::Counter | Hint::Case),
        };
        match columns[..] {
            [] => return series(None, &[]),
            [only] if is_plain(only) => return series(Some(only), &[]),
            _ => {}
        }
        let is_two_numbers = |column: &&Column| self.is_two_numbers(table, **column, &columns);
        if let Some(column) = columns.iter().find(is_two_numbers) {
            return Verdict::Halve(column.numeral);
        }
        let axis = |&column: &Column| Axis {
            column,
            hint: hint(table, column),
            counts_ranks: counts_ranks(table, column),
            is_called_rank: is_rank_word(word(table.first(), column.numeral)),
            change: self.evidence.typical(&table.neighbours(column, &columns)),
        };
        weigh(table, &Vec::from_iter(columns.iter().map(axis)))
    }

    /// One that tells runs or patches apart, whatever the others mean.
    fn naming_column(&self, table: &Table, columns: &[Column]) -> Option<Column> {
        let is_in_folder = |column: Column| table.first().is_in_folder(column.numeral);
        let has_steps_in_file_names = columns.iter().any(|&column| {
            let is_plain = matches!(hint(table, column), Hint::Step | Hint::Counter);
            is_plain && !is_in_folder(column) && !counts_ranks(table, column)
        });
        let is_naming = |&column: &Column| match hint(table, column) {
            Hint::Label => true,
            Hint::Case => columns.len() > 1 || !self.is_surely_steps(table, column),
            Hint::Rank => false,
            Hint::Step if column.view == View::Decimal => false,
            _ => is_in_folder(column) && has_steps_in_file_names,
        };
        columns.iter().copied().find(is_naming)
    }

    fn is_surely_steps(&self, table: &Table, column: Column) -> bool {
        let pairs = table.neighbours(column, &[]);
        let is_step = |change: &Change| change.clock == Clock::Runs && change.is_one_mesh();
        let starts_so = self.evidence.sample(&pairs[..1]).iter().any(is_step);
        starts_so && self.evidence.sample(&pairs).iter().all(is_step)
    }

    /// Whether a dot stands between a step and a rank, and not within a time.
    fn is_two_numbers(&self, table: &Table, column: Column, columns: &[Column]) -> bool {
        let Some(halves) = table
            .halves(column.numeral)
            .filter(|_| column.view == View::Decimal)
        else {
            return false;
        };
        let mut axes = Vec::from(halves);
        axes.extend(columns.iter().filter(|&&other| other != column));
        halves.into_iter().any(|half| {
            let change = || self.evidence.typical(&table.neighbours(half, &axes));
            counts_ranks(table, half) && change().is_some_and(|change| !change.suits_steps())
        })
    }
}

fn series(step: Option<Column>, ranks: &[Axis]) -> Verdict {
    Verdict::Series {
        step,
        ranks: ranks.iter().map(|axis| axis.column).collect(),
        names_give_times: false,
    }
}

/// Takes the axis that is most like time for the steps, if the others can then be ranks.
fn weigh(table: &Table, axes: &[Axis]) -> Verdict {
    let is_rank_by_word = |axis: &Axis| axis.hint == Hint::Rank && axis.is_ranks(false);
    if axes.iter().all(is_rank_by_word) {
        return series(None, axes);
    }
    if let [only] = axes
        && only.column.view == View::Fraction
    {
        return if only.is_ranks(false) {
            series(None, axes)
        } else {
            two_ways(table, axes)
        };
    }

    let mut best = Vec::from_iter(axes.iter().filter(|axis| !is_rank_by_word(axis)));
    let merit = |axis: &Axis| {
        let change = axis.change.map(|change| (change.clock, change.mesh));
        (
            change,
            axis.hint == Hint::Step,
            axis.hint == Hint::Counter && !axis.counts_ranks,
        )
    };
    let most = best.iter().map(|axis| merit(axis)).max();
    best.retain(|axis| Some(merit(axis)) == most);
    let is_in_folder = |axis: &Axis| table.first().is_in_folder(axis.column.numeral);
    let [step] = best[..] else {
        let naming = best
            .iter()
            .find(|axis| is_in_folder(axis) || axis.hint == Hint::Doubtful);
        return naming.map_or_else(
            || two_ways(table, axes),
            |axis| Verdict::SplitAlong(axis.column),
        );
    };

    let others = Vec::from_iter(
        axes.iter()
            .filter(|axis| axis.column != step.column)
            .copied(),
    );
    // Runs in folders may share their meshes, and each remesh as it goes.
    let is_sole_doubt = !is_in_folder(step) || step.hint == Hint::Step;
    if let Some(other) = others.iter().find(|axis| !axis.is_ranks(is_sole_doubt)) {
        let is_run = is_in_folder(step) && step.hint != Hint::Step && other.hint == Hint::Counter;
        let has_times = step
            .change
            .is_some_and(|change| change.clock == Clock::Runs);
        return Verdict::SplitAlong(if is_run && !has_times {
            step.column
        } else {
            other.column
        });
    }
    let is_decimal = step.column.view == View::Decimal;
    match (step.may_be_steps(), is_decimal) {
        (true, _) => Verdict::Series {
            step: Some(step.column),
            ranks: others.iter().map(|axis| axis.column).collect(),
            names_give_times: is_decimal
                && step
                    .change
                    .is_some_and(|change| change.clock == Clock::Unknown),
        },
        (false, true) => Verdict::Unclear(format!(
            "{} may be a time, but the files named like it have neither times nor one mesh",
            digits(table, step.column)
        )),
        (false, false) => Verdict::SplitAlong(step.column),
    }
}

fn two_ways(table: &Table, axes: &[Axis]) -> Verdict {
    let readings = if let [first, second, ..] = axes {
        let [first, second] = [first, second].map(|axis| digits(table, axis.column));
        format!("as step {first} of part {second}, or as step {second} of part {first}")
    } else {
        let numeral = axes[0].column.numeral;
        let [whole, fraction] =
            [View::Whole, View::Fraction].map(|view| digits(table, Column { numeral, view }));
        format!("as time {whole}.{fraction}, or as step {whole} of rank {fraction}")
    };
    Verdict::Unclear(format!("its name can be read two ways: {readings}"))
}

fn alone(file: &str) -> Family {
    Family {
        name: stem(file).into(),
        steps: vec![NamedStep {
            number: 0,
            time: None,
            files: vec![file.into()],
        }],
        is_timeless: false,
    }
}

fn in_rank_order(table: &Table, ranks: &[Column]) -> Vec<String> {
    let pieces = table.split(ranks);
    pieces
        .iter()
        .map(|piece| piece.first().text.into())
        .collect()
}

/// The table's pattern without the numbers that vary, the `others` and the words for its `ranks`.
fn series_name(table: &Table, others: Option<Range<usize>>, ranks: &[Column]) -> String {
    let name = table.first();
    let mut removed = table.varying_ranges();
    removed.extend(others);
    for &rank in ranks
        .iter()
        .filter(|&&rank| hint(table, rank) == Hint::Rank)
    {
        let before = name.before(rank.numeral);
        removed.extend(
            before
                .rfind(word(name, rank.numeral))
                .map(|start| start..before.len()),
        );
    }
    name.without(removed)
}

/// Drops what is left of a folder that was only a time or a rank.
fn without_empty_folders(name: &str) -> String {
    name.replace("//", "/")
}

fn of_one_step(table: &Table, ranks: &[Column], kept: &[usize]) -> Family {
    let mut taken = kept.to_vec();
    taken.extend(ranks.iter().map(|rank| rank.numeral));
    // In `out_3.01`, the step stands before the rank.
    let whole = ranks
        .iter()
        .find(|rank| rank.view == View::Fraction)
        .and_then(|rank| {
            let whole = Column {
                view: View::Whole,
                ..*rank
            };
            table.first().key(whole).zip(table.first().range(whole))
        });
    let (number, range) = whole.or_else(|| table.first().own_step(&taken)).unzip();
    Family {
        name: without_empty_folders(&series_name(table, range, ranks)),
        steps: vec![NamedStep {
            number: number.unwrap_or(0),
            time: None,
            files: in_rank_order(table, ranks),
        }],
        is_timeless: number.is_none(),
    }
}

/// Steps that are named by their times are numbered from 0.
fn stepped(table: &Table, column: Column, ranks: &[Column], names_give_times: bool) -> Family {
    let is_decimal = column.view == View::Decimal;
    let step = |(position, pieces): (i64, Table)| {
        let name = pieces.first();
        NamedStep {
            number: name.key(column).filter(|_| !is_decimal).unwrap_or(position),
            time: names_give_times.then(|| name.numerals[column.numeral].value),
            files: in_rank_order(&pieces, ranks),
        }
    };
    let name = series_name(table, table.first().range(column), ranks);
    let is_plain = !is_decimal && ranks.is_empty();
    Family {
        name: if is_plain {
            name
        } else {
            without_empty_folders(&name)
        },
        steps: (0..).zip(table.split(&[column])).map(step).collect(),
        is_timeless: false,
    }
}
