//! VMTK and SimVascular centrelines, whose paths overlap, merged into one tree.

use std::path::Path;

use parry3d_f64::math::Vector;

use super::{Node, Tree};
use crate::error::{Context, Result, ensure, error};
use crate::numeric::in_default_mode;
use crate::series::{Place, Step};
use crate::vtk::read_step;

const RADIUS: &str = "MaximumInscribedSphereRadius";
/// Paths closer than this share of the radius are one vessel.
const OVERLAP: f64 = 0.3;

pub struct Centreline {
    /// The file as it was read.
    pub step: Step,
    pub tree: Tree,
    /// The tree's node for each of the file's points; none for a point that is on no line.
    nodes: Vec<Option<usize>>,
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

    /// The distance to the nearest edge at `node`, since paths need not be sampled alike.
    fn overlaps(&self, node: usize, point: usize, share: f64) -> bool {
        let (here, target) = (self.positions[self.origins[node]], self.positions[point]);
        let to_edge = |&other: &usize| {
            let edge = self.positions[self.origins[other]] - here;
            (here
                + edge
                    * ((target - here).dot(edge) / edge.length_squared().max(1e-30))
                        .clamp(0.0, 1.0))
            .distance(target)
        };
        self.children[node]
            .iter()
            .chain([&self.nodes[node].parent])
            .map(to_edge)
            .any(|distance| distance <= share * self.radii[point])
    }

    /// Goes downstream from `node` for as long as that leads closer to `point`.
    fn slide(&self, node: usize, point: usize) -> usize {
        let reach = self.distance(node, point) + self.radii[point];
        let (mut best, mut pending) = (node, vec![node]);
        while let Some(at) = pending.pop() {
            best = if self.distance(at, point) < self.distance(best, point) {
                at
            } else {
                best
            };
            pending.extend(
                self.children[at]
                    .iter()
                    .filter(|&&child| self.distance(child, point) <= reach),
            );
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
        self.children[parent].extend((at > 0).then_some(at));
        at
    }

    /// Whether the line starts on the tree, and so was added.
    fn add(&mut self, line: &[usize]) -> bool {
        let nearest = (0..self.nodes.len()).min_by(|&a, &b| {
            self.distance(a, line[0])
                .total_cmp(&self.distance(b, line[0]))
        });
        let mut at = match nearest {
            Some(node) if self.overlaps(node, line[0], 2.0) => node,
            Some(_) => return false,
            None => self.push(0, line[0]),
        };
        let mut is_new = false;
        for &point in line {
            let nearest = if is_new { at } else { self.slide(at, point) };
            // At the end of a vessel there is nothing left to overlap with.
            is_new |= self.distance(nearest, point) > 0.0
                && (!self.overlaps(nearest, point, OVERLAP)
                    || (nearest == at && self.children[at].is_empty()));
            at = if is_new && self.distance(at, point) > 0.0 {
                self.push(at, point)
            } else {
                nearest
            };
            self.node_of[point] = Some(at);
        }
        true
    }

    /// How many separate places `ends` has that no line's `others` end touches.
    fn loose(&self, ends: &[usize], others: &[usize]) -> Vec<usize> {
        let touches =
            |a: usize, b: usize| self.positions[a].distance(self.positions[b]) <= self.radii[a];
        let mut loose: Vec<usize> = Vec::new();
        for (line, &end) in ends.iter().enumerate() {
            let is_joined = others
                .iter()
                .enumerate()
                .any(|(other_line, &other)| other_line != line && touches(end, other));
            loose.extend(
                (!is_joined && !loose.iter().any(|&known| touches(end, known))).then_some(end),
            );
        }
        loose
    }
}

impl Centreline {
    /// `centimetres` is the length of the file's unit.
    pub fn read(path: &Path, centimetres: f64) -> Result<Self> {
        in_default_mode(|| Self::merge(read_step(path)?, centimetres).in_file(path))
    }

    fn merge(step: Step, centimetres: f64) -> Result<Self> {
        let positions: Vec<_> = step
            .mesh
            .points()
            .positions()
            .into_iter()
            .map(|position| Vector::from_array(position) * centimetres)
            .collect();
        let radii = step
            .array(RADIUS, Place::Point)
            .filter(|radii| radii.len() == positions.len())
            .ok_or_else(|| {
                error!(
                    Input,
                    "it has no radius: the point array {RADIUS} is missing"
                )
            })?;
        let radii: Vec<_> = radii
            .to_f64()
            .into_iter()
            .map(|radius| radius * centimetres)
            .collect();
        let mut lines: Vec<Vec<usize>> = step
            .mesh
            .cells()
            .polylines()
            .filter(|line| line.len() > 1)
            .map(|line| line.iter().map(|&point| point as usize).collect())
            .collect();
        ensure!(!lines.is_empty(), Input, "it has no lines");
        if let Some(&point) = lines
            .iter()
            .flatten()
            .find(|&&point| !(radii[point] > 0.0 && radii[point].is_finite()))
        {
            crate::error::bail!(
                Input,
                "the radius at point {point} is {}, but must be above zero",
                radii[point]
            );
        }
        let mut merger = Merger {
            node_of: vec![None; positions.len()],
            positions,
            radii,
            nodes: Vec::new(),
            origins: Vec::new(),
            children: Vec::new(),
        };

        // A tree has one inlet and many outlets, and a lone vessel is wider at its inlet.
        let (starts, ends): (Vec<_>, Vec<_>) = lines
            .iter()
            .map(|line| (line[0], line[line.len() - 1]))
            .unzip();
        let (mut inlets, outlets) = (merger.loose(&starts, &ends), merger.loose(&ends, &starts));
        let widest = |points: &[usize]| {
            points
                .iter()
                .map(|&point| merger.radii[point])
                .fold(0.0, f64::max)
        };
        if inlets.len() > outlets.len()
            || (inlets.len() == outlets.len() && widest(&outlets) > 1.05 * widest(&inlets))
        {
            lines.iter_mut().for_each(|line| line.reverse());
            inlets = outlets;
        }
        let inlet = inlets
            .into_iter()
            .max_by(|&a, &b| merger.radii[a].total_cmp(&merger.radii[b]));
        let first = lines
            .iter()
            .position(|line| Some(line[0]) == inlet)
            .unwrap_or(0);
        lines[..=first].rotate_right(1);
        while !lines.is_empty() {
            let before = lines.len();
            lines.retain(|line| !merger.add(line));
            ensure!(
                lines.len() < before,
                Input,
                "it is not one tree: {before} line(s) do not start on the others"
            );
        }
        Ok(Self {
            step,
            tree: Tree::new(merger.nodes)?,
            nodes: merger.node_of,
        })
    }

    /// Values at the tree's nodes, as values at the file's points. NaN for a point on no line.
    pub fn at_points(&self, values: &[f64]) -> Vec<f64> {
        self.nodes
            .iter()
            .map(|node| node.map_or(f64::NAN, |node| values[node]))
            .collect()
    }
}
