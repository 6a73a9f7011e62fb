//! Sorts files that no index lists into series, by their names and, in doubt, by their contents.
//!
//! Each number that varies by itself among names of one pattern is an axis. One axis may be the
//! steps and others the ranks. Along any other, the names are split into series of their own.

use std::ops::Range;

use super::counter::{Counted, counted};
use super::evidence::{Change, Clock, Evidence};
use super::hints::{Hint, counts_ranks, hint, is_zero_padded, word};
use super::ranks::are_ranks;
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
    /// Whether its name suggests a rank, and the files bear that out.
    is_named_rank: bool,
    change: Option<Change>,
}

impl Axis {
    fn may_be_steps(&self) -> bool {
        let is_plain = matches!(self.hint, Hint::Step | Hint::Counter);
        is_plain || self.change.is_some_and(Change::suits_steps)
    }

    /// Among the `axes`, the one with the most is the steps.
    fn merit(&self, table: &Table, axes: &[Self]) -> impl Ord {
        let is_padded = |axis: &Self| is_zero_padded(table, axis.column);
        // As in `Re100_0007`.
        let is_quantity = table.first().touches_word(self.column.numeral)
            && !is_padded(self)
            && axes.iter().any(is_padded);
        // Ranks have different meshes, and runs are seldom counted from 0.
        let counts_steps = is_padded(self)
            && table.values(self.column)[0] == 0
            && self.change.is_some_and(Change::is_one_mesh);
        (
            self.change.map(|change| (change.clock, change.mesh)),
            self.hint == Hint::Step,
            !is_quantity,
            self.hint == Hint::Counter && (!self.counts_ranks || counts_steps),
        )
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
            Verdict::Series { step, ranks } => {
                let family = match step {
                    Some(step) => {
                        stepped(table, step, &ranks, self.time_numeral(table, step, &ranks))
                    }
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
            [only] if is_plain(only) => return self.judge_plain(table, only),
            _ => {}
        }
        let is_two_numbers = |column: &&Column| self.is_two_numbers(table, **column, &columns);
        if let Some(column) = columns.iter().find(is_two_numbers) {
            return Verdict::Halve(column.numeral);
        }
        let axis = |&column: &Column| {
            let hint = hint(table, column);
            let may_name_rank = matches!(hint, Hint::Rank | Hint::Label);
            Axis {
                column,
                hint,
                counts_ranks: counts_ranks(table, column),
                is_named_rank: may_name_rank && self.is_rank(table, column, &columns),
                change: self.evidence.typical(&table.neighbours(column, &columns)),
            }
        };
        let axes = Vec::from_iter(columns.iter().map(axis));
        let is_rank = |axis: &Axis| match axis.hint {
            Hint::Counter => self.is_rank(table, axis.column, &columns),
            _ => axis.is_named_rank,
        };
        weigh(table, &axes, is_rank)
    }

    fn judge_plain(&self, table: &Table, only: Column) -> Verdict {
        if hint(table, only) != Hint::Counter {
            return series(Some(only), &[]);
        }
        match counted(table, only, self.evidence) {
            Counted::Steps => series(Some(only), &[]),
            Counted::Ranks => Verdict::Series {
                step: None,
                ranks: vec![only],
            },
            Counted::Bodies => Verdict::SplitAlong(only),
        }
    }

    fn is_rank(&self, table: &Table, column: Column, columns: &[Column]) -> bool {
        are_ranks(table.along(column, columns), column, self.evidence)
    }

    /// The decimal that rises with the steps, if the files give no times of their own.
    fn time_numeral(&self, table: &Table, step: Column, ranks: &[Column]) -> Option<usize> {
        let steps = table.split(&[step]);
        let is_time = |&numeral: &usize| {
            let is_count =
                |column: &Column| column.numeral == numeral && column.view != View::Decimal;
            let is_decimal = table.column(numeral, View::Integer).is_none();
            let values = steps
                .iter()
                .map(|step| step.first().numerals[numeral].value);
            let is_free = !is_count(&step) && !ranks.iter().any(is_count);
            is_decimal && is_free && values.is_sorted_by(|earlier, later| earlier < later)
        };
        let numeral = (0..table.first().numerals.len()).find(is_time)?;
        let change = self.evidence.typical(&table.neighbours(step, ranks))?;
        (change.clock == Clock::Unknown).then_some(numeral)
    }

    /// One that tells runs or patches apart, whatever the others mean.
    fn naming_column(&self, table: &Table, columns: &[Column]) -> Option<Column> {
        let is_in_folder = |column: Column| table.first().is_in_folder(column.numeral);
        let has_steps_in_file_names = columns.iter().any(|&column| {
            let is_plain = matches!(hint(table, column), Hint::Step | Hint::Counter);
            is_plain && !is_in_folder(column) && !counts_ranks(table, column)
        });
        let is_naming = |&column: &Column| match hint(table, column) {
            Hint::Label => !self.is_rank(table, column, columns),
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

    /// Whether a point stands between a step and a rank, and not within a time.
    fn is_two_numbers(&self, table: &Table, column: Column, columns: &[Column]) -> bool {
        let Some(halves) = table
            .halves(column.numeral)
            .filter(|_| column.view == View::Decimal)
        else {
            return false;
        };
        // As in `t1_0001`, `t1_0002`.
        let is_underscore = digits(table, column).contains('_');
        if is_underscore && counts_ranks(table, halves[1]) {
            return true;
        }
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
    }
}

/// Takes the axis that is most like time for the steps, if the others can then be ranks.
fn weigh(table: &Table, axes: &[Axis], is_rank: impl Fn(&Axis) -> bool) -> Verdict {
    if axes.iter().all(|axis| axis.is_named_rank) {
        return series(None, axes);
    }
    if let [only] = axes
        && only.column.view == View::Fraction
    {
        return if is_rank(only) {
            series(None, axes)
        } else {
            two_ways(table, axes)
        };
    }

    let mut best = Vec::from_iter(axes.iter().filter(|axis| !axis.is_named_rank));
    let most = best.iter().map(|axis| axis.merit(table, axes)).max();
    best.retain(|axis| Some(axis.merit(table, axes)) == most);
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
    if let Some(other) = others.iter().find(|axis| !is_rank(axis)) {
        // Runs in folders may share their meshes, and each remesh as it goes.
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
        (true, _) => series(Some(step.column), &others),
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
    let names = table.in_order_of(ranks);
    names.into_iter().map(String::from).collect()
}

/// The table's pattern without the numbers that vary, the `others` and the words for its `ranks`.
fn series_name(
    table: &Table,
    others: impl IntoIterator<Item = Range<usize>>,
    ranks: &[Column],
) -> String {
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
    // A folder may have been only a number.
    name.without(removed).replace("//", "/")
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
        name: series_name(table, range, ranks),
        steps: vec![NamedStep {
            number: number.unwrap_or(0),
            time: None,
            files: in_rank_order(table, ranks),
        }],
        is_timeless: number.is_none(),
    }
}

/// Steps that are named by their times are numbered from 0.
fn stepped(table: &Table, column: Column, ranks: &[Column], time: Option<usize>) -> Family {
    let is_decimal = column.view == View::Decimal;
    let step = |(position, pieces): (i64, Table)| {
        let name = pieces.first();
        NamedStep {
            number: name.key(column).filter(|_| !is_decimal).unwrap_or(position),
            time: time.map(|numeral| name.numerals[numeral].value),
            files: in_rank_order(&pieces, ranks),
        }
    };
    let varying = table.varying(&[]);
    let is_time = |other: &&Column| {
        other.view == View::Decimal
            && other.numeral != column.numeral
            && ranks.iter().all(|rank| rank.numeral != other.numeral)
    };
    let removed = varying.iter().filter(is_time).chain([&column]);
    let removed = removed.filter_map(|&column| table.first().range(column));
    Family {
        name: series_name(table, removed, ranks),
        steps: (0..).zip(table.split(&[column])).map(step).collect(),
        is_timeless: false,
    }
}
