//! VMTK and SimVascular centrelines, whose paths overlap, merged into one tree.

use std::path::Path;

use parry3d_f64::math::Vector;

use super::merge::{Merged, merge};
use super::tree::Tree;
use crate::error::{Context, Result, ensure, error};
use crate::geometry::polylines;
use crate::layouts::read_step;
use crate::numeric::in_default_mode;
use crate::series::{Place, Step};

const RADIUS: &str = "MaximumInscribedSphereRadius";

/// A file of centrelines, and the tree that they make.
pub struct Centreline {
    /// The file as it was read.
    pub step: Step,
    /// Its lines merged, in centimetres.
    pub tree: Tree,
    /// The tree's node for each of the file's points; none for a point that is on no line.
    node_of: Vec<Option<usize>>,
}

impl Centreline {
    /// `centimetres` is the length of the file's unit.
    pub fn read(path: &Path, centimetres: f64) -> Result<Self> {
        in_default_mode(|| Self::from_step(read_step(path)?, centimetres).in_file(path))
    }

    fn from_step(step: Step, centimetres: f64) -> Result<Self> {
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
        let cells = step.mesh.cells();
        let lines: Vec<Vec<usize>> = polylines(&cells)
            .filter(|line| line.len() > 1)
            .map(|line| line.iter().map(|&point| point as usize).collect())
            .collect();
        ensure!(!lines.is_empty(), Input, "it has no lines");
        for &point in lines.iter().flatten() {
            let radius = radii[point];
            ensure!(
                radius > 0.0 && radius.is_finite(),
                Input,
                "the radius at point {point} is {radius}, but must be above zero"
            );
        }
        let Merged { tree, node_of } = merge(positions, radii, lines)?;
        Ok(Self {
            step,
            tree,
            node_of,
        })
    }

    /// Values at the tree's nodes, as values at the file's points. NaN for a point on no line.
    pub fn at_points(&self, values: &[f64]) -> Vec<f64> {
        self.node_of
            .iter()
            .map(|node| node.map_or(f64::NAN, |node| values[node]))
            .collect()
    }
}
