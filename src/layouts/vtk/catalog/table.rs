//! Names of one pattern, as rows whose numbers form columns.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use crate::layouts::vtk::naming::{Column, Name, View};

/// Fewer digits after a dot are likelier decimals than a count.
const PADDED_DIGITS: usize = 3;

/// It has at least one row.
pub struct Table<'a> {
    pub rows: Vec<&'a Name<'a>>,
}

impl<'a> Table<'a> {
    /// One for each pattern among the `names`.
    pub fn by_pattern(names: impl IntoIterator<Item = &'a Name<'a>>) -> Vec<Self> {
        Self::grouped(names, |name| (name.pattern(), name.numerals.len()))
    }

    /// Nothing unless all the `names` have one pattern.
    pub fn of(names: &'a [Name<'a>]) -> Option<Self> {
        let [only] = Self::by_pattern(names).try_into().ok()?;
        Some(only)
    }

    fn grouped<K: Ord>(
        names: impl IntoIterator<Item = &'a Name<'a>>,
        key: impl Fn(&Name) -> K,
    ) -> Vec<Self> {
        let mut groups = BTreeMap::<K, Vec<_>>::new();
        for name in names {
            groups.entry(key(name)).or_default().push(name);
        }
        groups.into_values().map(|rows| Self { rows }).collect()
    }

    /// One for each set of numbers in the `columns`, ascending.
    pub fn split(&self, columns: &[Column]) -> Vec<Self> {
        Self::grouped(self.rows.iter().copied(), |name| keys(name, columns))
    }

    /// The names, by their numbers in the `columns`.
    pub fn in_order_of(&self, columns: &[Column]) -> Vec<&'a str> {
        let mut rows = self.rows.clone();
        rows.sort_by_cached_key(|name| keys(name, columns));
        rows.iter().map(|name| name.text).collect()
    }

    pub fn first(&self) -> &'a Name<'a> {
        self.rows[0]
    }

    /// The numeral read that way, if it can be in every name.
    pub fn column(&self, numeral: usize, view: View) -> Option<Column> {
        let column = Column { numeral, view };
        let sign = |name: &Name| name.numerals[numeral].is_negative();
        let fits = |name: &&Name| name.key(column).is_some() && sign(name) == sign(self.first());
        self.rows.iter().all(fits).then_some(column)
    }

    /// The two sides of a numeral that has a dot in every name.
    pub fn halves(&self, numeral: usize) -> Option<[Column; 2]> {
        let half = |view| self.column(numeral, view);
        Some([half(View::Whole)?, half(View::Fraction)?])
    }

    /// A column for each numeral that varies, or two if it is among the `halved`.
    pub fn varying(&self, halved: &[usize]) -> Vec<Column> {
        let mut columns = Vec::new();
        for numeral in 0..self.first().numerals.len() {
            // As in `step3.0000`, or `mesh2.0010`.
            let has_one_counter = |&[whole, fraction]: &[Column; 2]| {
                let is_padded = |name: &&Name| {
                    name.range(fraction)
                        .is_some_and(|digits| digits.len() >= PADDED_DIGITS)
                };
                let is_versioned = self.first().is_suffix(numeral)
                    && !self.varies(whole)
                    && self.rows.iter().all(is_padded);
                !self.varies(fraction) || is_versioned
            };
            let is_halved = |halves: &_| halved.contains(&numeral) || has_one_counter(halves);
            match self.halves(numeral).filter(is_halved) {
                Some(halves) => columns.extend(halves),
                None => {
                    let view = View::Decimal;
                    let integer = self.column(numeral, View::Integer);
                    columns.push(integer.unwrap_or(Column { numeral, view }));
                }
            }
        }
        columns.retain(|&column| self.varies(column));
        columns
    }

    pub fn varies(&self, column: Column) -> bool {
        let first = self.first().key(column);
        self.rows.iter().any(|name| name.key(column) != first)
    }

    /// The different numbers in a column, ascending.
    pub fn values(&self, column: Column) -> Vec<i64> {
        let mut values: Vec<_> = self
            .rows
            .iter()
            .filter_map(|name| name.key(column))
            .collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Whether the `columns` tell every name from every other.
    pub fn is_told_apart_by(&self, columns: &[Column]) -> bool {
        let mut seen = HashSet::new();
        self.rows
            .iter()
            .all(|name| seen.insert(keys(name, columns)))
    }

    /// Whether names that agree in `cause` agree in `effect`.
    pub fn determines(&self, cause: Column, effect: Column) -> bool {
        let mut seen = HashMap::new();
        self.rows.iter().all(|name| {
            let key = name.key(effect);
            *seen.entry(name.key(cause)).or_insert(key) == key
        })
    }

    /// The first whole number that is different in every name.
    pub fn counter(&self) -> Option<Column> {
        let counts =
            |&column: &Column| column.view != View::Decimal && self.is_told_apart_by(&[column]);
        self.varying(&[]).into_iter().find(counts)
    }

    /// The groups of names that agree in all the `axes` but `axis`.
    pub fn along(&self, axis: Column, axes: &[Column]) -> Vec<Self> {
        let others = axes.iter().copied().filter(|&other| other != axis);
        self.split(&Vec::from_iter(others))
    }

    /// The pairs of names that are next to each other along `axis`, and agree in the other `axes`.
    pub fn neighbours(&self, axis: Column, axes: &[Column]) -> Vec<[&'a str; 2]> {
        let mut pairs = Vec::new();
        for Self { mut rows } in self.along(axis, axes) {
            rows.sort_by_key(|name| name.key(axis));
            pairs.extend(rows.windows(2).map(|pair| [pair[0].text, pair[1].text]));
        }
        pairs
    }

    /// Where in the first name the digits stand that differ in the others.
    pub fn varying_ranges(&self) -> Vec<Range<usize>> {
        let numerals = Vec::from_iter(0..self.first().numerals.len());
        let columns = self.varying(&numerals).into_iter();
        columns
            .filter_map(|column| self.first().range(column))
            .collect()
    }
}

pub fn keys(name: &Name, columns: &[Column]) -> Vec<Option<i64>> {
    columns.iter().map(|&column| name.key(column)).collect()
}
