//! An operator's weights for some nodes, as the rows of a sparse matrix.

use crate::codec::field::histories::Histories;
use crate::numeric::Lanes;

/// A row takes no further sources than this.
const MOST_ENTRIES: usize = 256;

/// One node of one of a term's inputs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub input: u32,
    pub node: u32,
}

impl Source {
    /// A node of the first input.
    pub fn main(node: u32) -> Self {
        Self { input: 0, node }
    }
}

/// What one weight does to a tuple.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// A number scales each component.
    Scale,
    /// A vector makes three of each component.
    Spread,
    /// A matrix, row after row, maps a vector.
    Map,
}

impl Action {
    /// The components that come of so many, if it can take them.
    pub fn components(self, given: usize) -> Option<usize> {
        match self {
            Self::Scale => Some(given),
            Self::Spread => Some(3 * given),
            Self::Map => (given == 3).then_some(3),
        }
    }
}

/// Rows that are being summed up, with `N` numbers in a weight.
pub struct Sums<const N: usize> {
    rows: Vec<Vec<(Source, [f64; N])>>,
    /// What each row is divided by at the end, unless that is not positive.
    pub totals: Vec<f64>,
}

impl<const N: usize> Sums<N> {
    pub fn new(rows: usize) -> Self {
        Self {
            rows: vec![Vec::new(); rows],
            totals: vec![0.0; rows],
        }
    }

    pub fn add(&mut self, row: usize, source: Source, weight: [f64; N]) {
        let row = &mut self.rows[row];
        let has_room = row.len() < MOST_ENTRIES;
        match row.iter_mut().find(|(known, _)| *known == source) {
            Some((_, sum)) => *sum = std::array::from_fn(|at| sum[at] + weight[at]),
            None if has_room => row.push((source, weight)),
            None => {}
        }
    }

    pub fn finish(self, inputs: usize) -> Rows {
        let sources = || self.rows.iter().flatten().map(|&(source, _)| source);
        let mut support = vec![Vec::new(); inputs];
        // By input and node: whether it is needed, and then its column.
        let mut columns_of: Vec<Vec<u32>> = vec![Vec::new(); inputs];
        for Source { input, node } in sources() {
            let columns = &mut columns_of[input as usize];
            columns.resize(columns.len().max(node as usize + 1), u32::MAX);
            columns[node as usize] = 0;
        }
        let mut next = 0..;
        for (columns, support) in columns_of.iter_mut().zip(&mut support) {
            for (node, column) in (0..).zip(columns).filter(|(_, column)| **column == 0) {
                *column = next.next().unwrap_or_default();
                support.push(node);
            }
        }
        let column = |source: Source| columns_of[source.input as usize][source.node as usize];
        let mut rows = Rows {
            width: N,
            starts: vec![0],
            columns: sources().map(column).collect(),
            weights: Vec::new(),
            support,
        };
        for (row, &total) in self.rows.iter().zip(&self.totals) {
            let divisor = if total > 0.0 { total } else { 1.0 };
            let weights = row.iter().flat_map(|(_, weight)| weight);
            rows.weights
                .extend(weights.map(|weight| (weight / divisor) as f32));
            rows.starts.push(rows.weights.len() / N);
        }
        rows
    }
}

impl Sums<1> {
    /// Adds a source to a weighted mean.
    pub fn weigh(&mut self, row: usize, source: Source, weight: f64) {
        self.add(row, source, [weight]);
        self.totals[row] += weight;
    }
}

pub struct Rows {
    /// The numbers in a weight.
    width: usize,
    starts: Vec<usize>,
    /// For each entry, its place in the support.
    columns: Vec<u32>,
    weights: Vec<f32>,
    /// For each input, the nodes that any row reads, ascending.
    pub support: Vec<Vec<u32>>,
}

impl Rows {
    pub fn bytes(&self) -> usize {
        let support: usize = self.support.iter().map(Vec::len).sum();
        let numbers = support + self.columns.len() + self.weights.len();
        numbers * size_of::<f32>() + size_of_val(&self.starts[..])
    }

    /// Adds one row of the product to `sum`, which is laid out like a node of the `support`.
    #[inline(always)]
    pub(super) fn apply(&self, row: usize, action: Action, support: &Histories, sum: &mut [Lanes]) {
        let chunks = support.chunks();
        let entries = self.starts[row]..self.starts[row + 1];
        let weights = self.weights[entries.start * self.width..].chunks_exact(self.width);
        let add = |sum: &mut [Lanes], values: &[Lanes], weight: f32| {
            for (sum, &value) in sum.iter_mut().zip(values) {
                *sum = sum.plus_product(value, weight);
            }
        };
        for (&column, weight) in self.columns[entries].iter().zip(weights) {
            let tuple = support.node(column as usize);
            let of = |component: usize| &tuple[component * chunks..][..chunks];
            match action {
                Action::Scale => add(sum, tuple, weight[0]),
                Action::Spread => {
                    for output in 0..3 * support.components {
                        add(
                            &mut sum[output * chunks..],
                            of(output / 3),
                            weight[output % 3],
                        );
                    }
                }
                Action::Map => {
                    for (at, &weight) in weight.iter().enumerate() {
                        add(&mut sum[at / 3 * chunks..], of(at % 3), weight);
                    }
                }
            }
        }
    }
}

/// The row of each point that has one.
pub struct RowOf(Vec<u32>);

impl RowOf {
    /// `points` are distinct, and below `count`.
    pub fn new(points: &[u32], count: usize) -> Self {
        let mut rows = vec![u32::MAX; count];
        for (row, &point) in (0..).zip(points) {
            rows[point as usize] = row;
        }
        Self(rows)
    }

    pub fn get(&self, point: u32) -> Option<usize> {
        let row = self.0[point as usize];
        (row != u32::MAX).then_some(row as usize)
    }
}
