//! The 28 inputs of the network. All are geometry: none needs a pressure, a flow or a solve.

use super::tree::Tree;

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
        let is_milder = |&other: &Option<usize>| severity(other) < severity(Some(at));
        if let Some(place) = self.0.iter().position(is_milder) {
            self.0[place..].rotate_right(1);
            self.0[place] = Some(at);
        }
        self
    }

    /// Severity, length, and share of the flow, of each; zeros where there is none.
    fn describe(self, tree: &Tree) -> impl Iterator<Item = f64> {
        let describe = |at: usize| {
            let stenosis = tree.throats[at]?;
            Some([stenosis.severity, stenosis.length, tree.flow_share(at)])
        };
        self.0
            .into_iter()
            .flat_map(move |throat| throat.and_then(describe).unwrap_or([0.0; 3]))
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
        let mut outlets = vec![0.0; self.nodes.len()];
        let mut lengths = vec![0.0; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate().skip(1).rev() {
            outlets[at] += f64::from(self.is_outlet(at));
            lengths[at] += node.length;
            outlets[node.parent] += outlets[at];
            lengths[node.parent] += lengths[at];
        }
        let score = |at: usize| self.reference[at].powi(3) * (outlets[at] * lengths[at]).sqrt();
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
            if self.is_outlet(at) {
                means[at] = value(at);
                continue;
            }
            let weighted = |&child: &usize| means[child] * self.demand[child];
            let sum: f64 = self.children[at].iter().map(weighted).sum();
            means[at] = sum / self.demand[at];
        }
        means
    }

    /// For each node, the worst stenoses on the way from the inlet.
    fn worst_upstream(&self) -> Vec<Worst<3>> {
        let mut worst = vec![Worst([None; 3]); self.nodes.len()];
        for at in 1..worst.len() {
            worst[at] = worst[self.nodes[at].parent].with(self, at);
        }
        worst
    }

    /// For each node, the worst stenoses on the main path after it.
    fn worst_downstream(&self) -> Vec<Worst<2>> {
        let mut worst = vec![Worst([None; 2]); self.nodes.len()];
        for (at, main) in self.main_children().into_iter().enumerate().rev() {
            if let Some(main) = main {
                worst[at] = worst[main].with(self, main);
            }
        }
        worst
    }

    /// A row for every node. Stored models depend on the order within a row.
    pub(super) fn features(&self) -> Vec<[f32; FEATURES]> {
        let slender = |at: usize| self.demand[at] * self.slenderness(at) / SLENDER;
        let constricted = |at: usize| self.demand[at].powi(2) * self.constriction(at) / CONSTRICTED;
        let distance = self.along_paths(|at| self.nodes[at].length);
        let slender_sum = self.along_paths(slender);
        let constricted_sum = self.along_paths(constricted);

        // How diseased the whole way to the outlets is. Flow past any narrowing depends on it.
        let slender_burden = self.over_outlets(|at| saturated(slender_sum[at]));
        let constricted_burden = self.over_outlets(|at| saturated(constricted_sum[at].sqrt()));
        let whole_burden = self.over_outlets(|at| saturated(slender_sum[at] + constricted_sum[at]));
        let relieved = |index: &dyn Fn(usize) -> f64, burden: &[f64], power: i32| {
            self.along_paths(|at| index(at) * (1.0 - burden[at]).powi(power))
        };
        let path_sums = [
            slender_sum,
            constricted_sum,
            relieved(&slender, &whole_burden, 1),
            relieved(&constricted, &whole_burden, 2),
            relieved(&slender, &constricted_burden, 1),
            relieved(&constricted, &constricted_burden, 2),
        ];

        let upstream = self.worst_upstream();
        let downstream = self.worst_downstream();
        let row = |at: usize| {
            let local = [
                self.nodes[at].radius,
                self.reference[at],
                self.flow_share(at),
                distance[at],
            ];
            let sums = path_sums.iter().map(|sums| saturated(sums[at]));
            let burdens = [slender_burden[at], constricted_burden[at], whole_burden[at]];
            let mut values = local
                .into_iter()
                .chain(upstream[at].describe(self))
                .chain(downstream[at].describe(self))
                .chain(sums)
                .chain(burdens);
            [(); FEATURES].map(|()| values.next().expect("there are 28 features") as f32)
        };
        (0..self.nodes.len()).map(row).collect()
    }

    /// In the order of [`MEASURES`].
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
        let inlet = self.nodes[0].radius;
        let largest = radii().fold(0.0, f64::max);
        let smallest = radii().fold(f64::INFINITY, f64::min);
        let outlets = (0..self.nodes.len())
            .filter(|&at| self.is_outlet(at))
            .count();
        [inlet, largest, smallest, longest, outlets as f64, worst]
    }
}
