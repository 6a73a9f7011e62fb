//! A coronary tree, and what its geometry alone says about it. Lengths are in centimetres.

use crate::error::{Result, ensure};

/// Narrower than this share of the reference radius is a stenosis.
const NARROWED: f64 = 0.97;

#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// An earlier node; the inlet, node 0, is its own parent.
    pub parent: usize,
    /// The distance from the parent.
    pub length: f64,
    pub radius: f64,
}

/// A narrowed stretch of one branch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stenosis {
    /// The share of the reference radius that is lost at the throat.
    pub severity: f64,
    pub length: f64,
}

pub struct Tree {
    pub(super) nodes: Vec<Node>,
    pub(super) children: Vec<Vec<usize>>,
    /// The radius that each node would have if it were healthy.
    pub(super) reference: Vec<f64>,
    /// The sum of the cubed reference radii of the outlets that each node feeds. By Murray's law,
    /// healthy flow is proportional to it.
    pub(super) demand: Vec<f64>,
    /// The stenosis, for each node that is the throat of one.
    pub(super) throats: Vec<Option<Stenosis>>,
}

impl Tree {
    pub fn new(nodes: Vec<Node>) -> Result<Self> {
        ensure!(
            nodes.len() > 1,
            Input,
            "a centreline needs at least two points"
        );
        for (at, node) in nodes.iter().enumerate() {
            ensure!(
                node.parent < at.max(1) && node.length >= 0.0 && node.length.is_finite(),
                Input,
                "point {at} does not follow an earlier one"
            );
            ensure!(
                node.radius > 0.0 && node.radius.is_finite(),
                Input,
                "a radius is {}, but must be above zero",
                node.radius
            );
        }
        let mut children = vec![Vec::new(); nodes.len()];
        let (mut widest_before, mut widest_after): (Vec<_>, Vec<_>) =
            nodes.iter().map(|node| (node.radius, node.radius)).unzip();
        for (at, node) in nodes.iter().enumerate().skip(1) {
            children[node.parent].push(at);
            widest_before[at] = node.radius.max(widest_before[node.parent]);
        }
        for (at, node) in nodes.iter().enumerate().rev() {
            widest_after[node.parent] = widest_after[node.parent].max(widest_after[at]);
        }
        // A vessel only tapers, so a dip between wider places is disease.
        let reference: Vec<_> = widest_before
            .iter()
            .zip(widest_after)
            .map(|(before, after)| before.min(after))
            .collect();
        let mut demand = vec![0.0; nodes.len()];
        for at in (0..nodes.len()).rev() {
            demand[at] = if children[at].is_empty() {
                reference[at].powi(3)
            } else {
                children[at].iter().map(|&child| demand[child]).sum()
            };
        }
        let mut tree = Self {
            throats: vec![None; nodes.len()],
            nodes,
            children,
            reference,
            demand,
        };
        tree.find_stenoses();
        Ok(tree)
    }

    fn severity(&self, at: usize) -> f64 {
        1.0 - self.nodes[at].radius / self.reference[at]
    }

    /// The next node of the same branch.
    fn onward(&self, at: usize) -> Option<usize> {
        if let [only] = self.children[at][..] {
            Some(only)
        } else {
            None
        }
    }

    fn find_stenoses(&mut self) {
        let is_narrow = |at: usize| self.severity(at) > 1.0 - NARROWED;
        let starts = (1..self.nodes.len()).filter(|&at| {
            is_narrow(at)
                && !(is_narrow(self.nodes[at].parent)
                    && self.onward(self.nodes[at].parent).is_some())
        });
        let stenosis = |start: usize| {
            let run = || {
                std::iter::successors(Some(start), |&at| {
                    self.onward(at).filter(|&next| is_narrow(next))
                })
            };
            let throat = run()
                .max_by(|&a, &b| self.severity(a).total_cmp(&self.severity(b)))
                .unwrap_or(start);
            (
                throat,
                Stenosis {
                    severity: self.severity(throat),
                    length: run().map(|at| self.nodes[at].length).sum(),
                },
            )
        };
        for (throat, stenosis) in starts.map(stenosis).collect::<Vec<_>>() {
            self.throats[throat] = Some(stenosis);
        }
    }

    /// Length over the radius to the fourth power, on the way from the node's parent.
    pub(super) fn slenderness(&self, at: usize) -> f64 {
        let node = self.nodes[at];
        // A branch starts at its own width, not at its trunk's.
        let start = if self.onward(node.parent).is_some() {
            self.nodes[node.parent].radius
        } else {
            node.radius
        };
        node.length * 0.5 * (start.powi(-4) + node.radius.powi(-4))
    }

    /// (1/r² − 1/r_ref²)² at a throat, and zero elsewhere.
    pub(super) fn constriction(&self, at: usize) -> f64 {
        self.throats[at].map_or(0.0, |_| {
            (self.nodes[at].radius.powi(-2) - self.reference[at].powi(-2)).powi(2)
        })
    }

    /// The sum of `value` from the inlet to each node.
    pub(super) fn along_paths(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.nodes.len()];
        (1..sums.len()).for_each(|at| sums[at] = sums[self.nodes[at].parent] + value(at));
        sums
    }
}
