//! The 28 inputs of the network. All are geometry: none needs a pressure, a flow or a solve.

use super::Tree;

pub const FEATURES: usize = 28;
/// What a tree is checked on before the network is trusted with it.
pub const MEASURES: [&str; 6] = [
    "inlet radius (cm)",
    "largest radius (cm)",
    "smallest radius (cm)",
    "longest path (cm)",
    "number of outlets",
    "worst stenosis (share of the radius)",
];

/// Sizes of the two path sums at which a vessel is markedly diseased. They only centre the inputs.
const SLENDER: f64 = 1600.0;
const CONSTRICTED: f64 = 3.0;

/// The worst `N` of some stenoses, by the node of their throats.
#[derive(Clone, Copy)]
struct Worst<const N: usize>([Option<usize>; N]);

impl<const N: usize> Worst<N> {
    fn with(mut self, tree: &Tree, at: usize) -> Self {
        let severity = |throat: Option<usize>| {
            throat
                .and_then(|throat| tree.throats[throat])
                .map_or(0.0, |stenosis| stenosis.severity)
        };
        if let Some(place) = self
            .0
            .iter()
            .position(|&other| severity(other) < severity(Some(at)))
        {
            self.0[place..].rotate_right(1);
            self.0[place] = Some(at);
        }
        self
    }

    /// Severity, length, and share of the flow, of each; zeros where there is none.
    fn describe(self, tree: &Tree) -> impl Iterator<Item = f64> {
        self.0.into_iter().flat_map(move |throat| {
            throat.and_then(|at| Some((at, tree.throats[at]?))).map_or(
                [0.0; 3],
                |(at, stenosis)| {
                    [
                        stenosis.severity,
                        stenosis.length,
                        tree.demand[at] / tree.demand[0],
                    ]
                },
            )
        })
    }
}

/// Maps 0..∞ to 0..1.
fn saturated(x: f64) -> f64 {
    x / (1.0 + x)
}

impl Tree {
    /// The child that carries the main path on: by reference radius, and by the number and the
    /// length of the branches behind it.
    fn main_children(&self) -> Vec<Option<usize>> {
        let mut behind = vec![(0.0, 0.0); self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate().skip(1).rev() {
            behind[at] = (
                behind[at].0 + f64::from(self.children[at].is_empty()),
                behind[at].1 + node.length,
            );
            behind[node.parent] = (
                behind[node.parent].0 + behind[at].0,
                behind[node.parent].1 + behind[at].1,
            );
        }
        let score = |at: usize| self.reference[at].powi(3) * (behind[at].0 * behind[at].1).sqrt();
        self.children
            .iter()
            .map(|children| {
                children
                    .iter()
                    .copied()
                    .max_by(|&a, &b| score(a).total_cmp(&score(b)))
            })
            .collect()
    }

    /// For each node, the mean of `value` over the outlets that it feeds, weighted by their shares.
    fn over_outlets(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.nodes.len()];
        for at in (0..means.len()).rev() {
            means[at] = if self.children[at].is_empty() {
                value(at)
            } else {
                self.children[at]
                    .iter()
                    .map(|&child| means[child] * self.demand[child])
                    .sum::<f64>()
                    / self.demand[at]
            };
        }
        means
    }

    /// A row for every node.
    pub(super) fn features(&self) -> Vec<[f32; FEATURES]> {
        let count = self.nodes.len();
        let slender = |at: usize| self.demand[at] * self.slenderness(at) / SLENDER;
        let constricted = |at: usize| self.demand[at].powi(2) * self.constriction(at) / CONSTRICTED;
        let (distance, slender_sum, constricted_sum) = (
            self.along_paths(|at| self.nodes[at].length),
            self.along_paths(slender),
            self.along_paths(constricted),
        );
        // How diseased the whole way to the outlets is. Flow past any narrowing depends on it.
        let burdens = [
            self.over_outlets(|at| saturated(slender_sum[at])),
            self.over_outlets(|at| saturated(constricted_sum[at].sqrt())),
            self.over_outlets(|at| saturated(slender_sum[at] + constricted_sum[at])),
        ];
        let relieved = |index: &dyn Fn(usize) -> f64, burden: &[f64], power: i32| {
            self.along_paths(|at| index(at) * (1.0 - burden[at]).powi(power))
        };
        let mixed = [
            relieved(&slender, &burdens[2], 1),
            relieved(&constricted, &burdens[2], 2),
            relieved(&slender, &burdens[1], 1),
            relieved(&constricted, &burdens[1], 2),
        ];

        let mut upstream = vec![Worst([None; 3]); count];
        (1..count).for_each(|at| upstream[at] = upstream[self.nodes[at].parent].with(self, at));
        let mut downstream = vec![Worst([None; 2]); count];
        for (at, main) in self.main_children().into_iter().enumerate().rev() {
            downstream[at] = main.map_or(downstream[at], |main| downstream[main].with(self, main));
        }
        let row = |at: usize| {
            let local = [
                self.nodes[at].radius,
                self.reference[at],
                self.demand[at] / self.demand[0],
                distance[at],
            ];
            let sums = [slender_sum[at], constricted_sum[at]]
                .into_iter()
                .chain(mixed.iter().map(|sums| sums[at]))
                .map(saturated);
            let mut values = local
                .into_iter()
                .chain(upstream[at].describe(self))
                .chain(downstream[at].describe(self))
                .chain(sums)
                .chain(burdens.iter().map(|burden| burden[at]));
            [(); FEATURES].map(|()| values.next().expect("there are 28 features") as f32)
        };
        (0..count).map(row).collect()
    }

    pub(super) fn measures(&self) -> [f64; MEASURES.len()] {
        let radii = || self.nodes.iter().map(|node| node.radius);
        let longest = self
            .along_paths(|at| self.nodes[at].length)
            .into_iter()
            .fold(0.0, f64::max);
        let worst = self
            .throats
            .iter()
            .flatten()
            .map(|stenosis| stenosis.severity)
            .fold(0.0, f64::max);
        [
            self.nodes[0].radius,
            radii().fold(0.0, f64::max),
            radii().fold(f64::INFINITY, f64::min),
            longest,
            self.children
                .iter()
                .filter(|children| children.is_empty())
                .count() as f64,
            worst,
        ]
    }
}
