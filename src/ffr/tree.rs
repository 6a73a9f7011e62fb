//! A coronary tree, and what its geometry alone says about it. Lengths are in centimetres.

use crate::error::{Result, ensure};

/// Narrower than this share of the reference radius is a stenosis.
const NARROWED: f64 = 0.97;

/// A point of a centreline.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// An earlier node; the inlet, node 0, is its own parent.
    pub parent: usize,
    /// The distance from the parent.
    pub length: f64,
    /// That of the lumen.
    pub radius: f64,
}

/// A narrowed stretch of one branch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stenosis {
    /// The share of the reference radius that is lost at the throat.
    pub severity: f64,
    pub length: f64,
}

/// A coronary tree with one inlet. Lengths are in centimetres.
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

fn check(nodes: &[Node]) -> Result<()> {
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
    Ok(())
}

/// A vessel only tapers, so a dip between wider places is disease.
fn reference_radii(nodes: &[Node]) -> Vec<f64> {
    let mut widest_before: Vec<_> = nodes.iter().map(|node| node.radius).collect();
    let mut widest_after = widest_before.clone();
    for (at, node) in nodes.iter().enumerate().skip(1) {
        widest_before[at] = node.radius.max(widest_before[node.parent]);
    }
    for (at, node) in nodes.iter().enumerate().rev() {
        widest_after[node.parent] = widest_after[node.parent].max(widest_after[at]);
    }
    widest_before
        .iter()
        .zip(widest_after)
        .map(|(before, after)| before.min(after))
        .collect()
}

impl Tree {
    /// Fails unless there are two nodes or more, each after its parent and with a radius.
    pub fn new(nodes: Vec<Node>) -> Result<Self> {
        check(&nodes)?;
        let mut children = vec![Vec::new(); nodes.len()];
        for (at, node) in nodes.iter().enumerate().skip(1) {
            children[node.parent].push(at);
        }
        let reference = reference_radii(&nodes);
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

    pub(super) fn is_outlet(&self, at: usize) -> bool {
        self.children[at].is_empty()
    }

    /// The node's share of the healthy flow into the tree.
    pub(super) fn flow_share(&self, at: usize) -> f64 {
        self.demand[at] / self.demand[0]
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

    fn is_narrow(&self, at: usize) -> bool {
        self.severity(at) > 1.0 - NARROWED
    }

    fn starts_stenosis(&self, at: usize) -> bool {
        let parent = self.nodes[at].parent;
        let continues_one = self.is_narrow(parent) && self.onward(parent).is_some();
        self.is_narrow(at) && !continues_one
    }

    fn find_stenoses(&mut self) {
        for start in 1..self.nodes.len() {
            if !self.starts_stenosis(start) {
                continue;
            }
            let next = |&at: &usize| self.onward(at).filter(|&next| self.is_narrow(next));
            let stretch: Vec<_> = std::iter::successors(Some(start), next).collect();
            let throat = stretch
                .iter()
                .copied()
                .max_by(|&a, &b| self.severity(a).total_cmp(&self.severity(b)))
                .unwrap_or(start);
            self.throats[throat] = Some(Stenosis {
                severity: self.severity(throat),
                length: stretch.iter().map(|&at| self.nodes[at].length).sum(),
            });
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
        for at in 1..sums.len() {
            sums[at] = sums[self.nodes[at].parent] + value(at);
        }
        sums
    }
}
