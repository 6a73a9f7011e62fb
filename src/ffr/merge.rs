//! Merges lines whose paths overlap into one tree.

use parry3d_f64::math::Vector;

use super::tree::{Node, Tree};
use crate::error::{Result, ensure};

/// Paths closer than this share of the radius are one vessel.
const OVERLAP: f64 = 0.3;
/// A line must start within this many radii of the tree.
const ATTACHMENT: f64 = 2.0;

pub struct Merged {
    pub tree: Tree,
    /// The tree's node for each point; none for a point that is on no line.
    pub node_of: Vec<Option<usize>>,
}

/// Each of `lines` has two points or more, as indices into `positions` and `radii`.
pub fn merge(
    positions: Vec<Vector>,
    radii: Vec<f64>,
    mut lines: Vec<Vec<usize>>,
) -> Result<Merged> {
    let mut merger = Merger {
        node_of: vec![None; positions.len()],
        positions,
        radii,
        nodes: Vec::new(),
        origins: Vec::new(),
        children: Vec::new(),
    };

    merger.start_at_inlet(&mut lines);
    while !lines.is_empty() {
        let before = lines.len();
        lines.retain(|line| !merger.add(line));
        ensure!(
            lines.len() < before,
            Input,
            "it is not one tree: {before} line(s) do not start on the others"
        );
    }
    Ok(Merged {
        tree: Tree::new(merger.nodes)?,
        node_of: merger.node_of,
    })
}

struct Merger {
    positions: Vec<Vector>,
    radii: Vec<f64>,
    nodes: Vec<Node>,
    /// Per node: the point that it came from, and the nodes that follow it.
    origins: Vec<usize>,
    children: Vec<Vec<usize>>,
    node_of: Vec<Option<usize>>,
}

impl Merger {
    fn distance(&self, node: usize, point: usize) -> f64 {
        self.positions[self.origins[node]].distance(self.positions[point])
    }

    /// Whether `point` is within `share` of its radius of an edge at `node`. Paths need not be
    /// sampled alike, so the distance to the node itself would not do.
    fn overlaps(&self, node: usize, point: usize, share: f64) -> bool {
        let here = self.positions[self.origins[node]];
        let target = self.positions[point];
        let to_edge = |&other: &usize| {
            let edge = self.positions[self.origins[other]] - here;
            let along = (target - here).dot(edge) / edge.length_squared().max(1e-30);
            let nearest = here + edge * along.clamp(0.0, 1.0);
            nearest.distance(target)
        };
        let neighbours = self.children[node].iter().chain([&self.nodes[node].parent]);
        neighbours
            .map(to_edge)
            .any(|distance| distance <= share * self.radii[point])
    }

    /// Goes downstream from `node` for as long as that leads closer to `point`.
    fn slide(&self, node: usize, point: usize) -> usize {
        let reach = self.distance(node, point) + self.radii[point];
        let mut best = node;
        let mut pending = vec![node];
        while let Some(at) = pending.pop() {
            if self.distance(at, point) < self.distance(best, point) {
                best = at;
            }
            let is_in_reach = |&&child: &&usize| self.distance(child, point) <= reach;
            pending.extend(self.children[at].iter().filter(is_in_reach));
        }
        best
    }

    fn push(&mut self, parent: usize, point: usize) -> usize {
        let at = self.nodes.len();
        self.nodes.push(Node {
            parent,
            length: if at == 0 {
                0.0
            } else {
                self.distance(parent, point)
            },
            radius: self.radii[point],
        });
        self.origins.push(point);
        self.children.push(Vec::new());
        if at > 0 {
            self.children[parent].push(at);
        }
        at
    }

    /// Whether the line starts on the tree, and so was added.
    fn add(&mut self, line: &[usize]) -> bool {
        let nearest = (0..self.nodes.len()).min_by(|&a, &b| {
            self.distance(a, line[0])
                .total_cmp(&self.distance(b, line[0]))
        });
        let mut at = match nearest {
            Some(node) if self.overlaps(node, line[0], ATTACHMENT) => node,
            Some(_) => return false,
            None => self.push(0, line[0]),
        };
        let mut is_new = false;
        for &point in line {
            let nearest = if is_new { at } else { self.slide(at, point) };
            // At the end of a vessel there is nothing left to overlap with.
            let is_at_end = nearest == at && self.children[at].is_empty();
            if !is_new && self.distance(nearest, point) > 0.0 {
                is_new = is_at_end || !self.overlaps(nearest, point, OVERLAP);
            }
            at = if is_new && self.distance(at, point) > 0.0 {
                self.push(at, point)
            } else {
                nearest
            };
            self.node_of[point] = Some(at);
        }
        true
    }

    /// The separate places among `ends` that no other line's end in `others` touches.
    fn loose(&self, ends: &[usize], others: &[usize]) -> Vec<usize> {
        let touches =
            |a: usize, b: usize| self.positions[a].distance(self.positions[b]) <= self.radii[a];
        let mut loose: Vec<usize> = Vec::new();
        for (line, &end) in ends.iter().enumerate() {
            let is_joined = others
                .iter()
                .enumerate()
                .any(|(other_line, &other)| other_line != line && touches(end, other));
            let is_known = loose.iter().any(|&known| touches(end, known));
            if !is_joined && !is_known {
                loose.push(end);
            }
        }
        loose
    }

    /// Turns the lines to run downstream, and puts one that starts at the inlet first.
    fn start_at_inlet(&self, lines: &mut [Vec<usize>]) {
        let starts: Vec<_> = lines.iter().map(|line| line[0]).collect();
        let ends: Vec<_> = lines.iter().map(|line| line[line.len() - 1]).collect();
        let mut inlets = self.loose(&starts, &ends);
        let outlets = self.loose(&ends, &starts);
        let widest = |points: &[usize]| {
            points
                .iter()
                .map(|&point| self.radii[point])
                .fold(0.0, f64::max)
        };
        // A tree has one inlet and many outlets, and a lone vessel is wider at its inlet.
        let is_backward = if inlets.len() == outlets.len() {
            widest(&outlets) > 1.05 * widest(&inlets)
        } else {
            inlets.len() > outlets.len()
        };
        if is_backward {
            for line in lines.iter_mut() {
                line.reverse();
            }
            inlets = outlets;
        }
        let inlet = inlets
            .into_iter()
            .max_by(|&a, &b| self.radii[a].total_cmp(&self.radii[b]));
        let first = lines.iter().position(|line| Some(line[0]) == inlet);
        lines[..=first.unwrap_or(0)].rotate_right(1);
    }
}
