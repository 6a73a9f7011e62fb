//! Integrates each step over the caps, and sums shear over time.

use parry3d_f64::math::Vector;

use super::boundary::Cap;
use super::wall::{Wall, vector};
use crate::error::{Result, ensure};
use crate::series::Array;

/// Fed by an archive or by the original files alike.
pub struct Tally<'a> {
    caps: &'a [Cap],
    wall: Option<&'a Wall>,
    /// Each step's share of a time average.
    weights: &'a [f64],
    nodes: usize,
    /// What the pressure and the shear are multiplied by.
    factors: [f64; 2],
    /// Per cap and step. Flow is positive outward.
    pub flows: Vec<Vec<f64>>,
    pub pressures: Vec<Vec<f64>>,
    /// Per wall node: the time averages of the shear's size, and of the shear.
    pub tawss: Vec<f64>,
    mean_shear: Vec<Vector>,
}

impl<'a> Tally<'a> {
    pub fn new(
        caps: &'a [Cap],
        wall: Option<&'a Wall>,
        weights: &'a [f64],
        nodes: usize,
        factors: [f64; 2],
    ) -> Self {
        let (waves, wall_nodes) = (
            vec![Vec::new(); caps.len()],
            wall.map_or(0, |wall| wall.nodes.len()),
        );
        Self {
            caps,
            wall,
            weights,
            nodes,
            factors,
            flows: waves.clone(),
            pressures: waves,
            tawss: vec![0.0; wall_nodes],
            mean_shear: vec![Vector::ZERO; wall_nodes],
        }
    }

    pub fn is_complete(&self) -> bool {
        self.flows[0].len() == self.weights.len()
    }

    /// The next step's velocity, pressure, and the field that shear comes from.
    pub fn add(&mut self, [velocity, pressure, shear]: [&Array; 3]) -> Result<()> {
        let fits = [(velocity, 3), (pressure, 1), (shear, 3)]
            .iter()
            .all(|(array, components)| {
                (array.tuples(), array.components()) == (self.nodes, *components)
            });
        ensure!(
            fits,
            Input,
            "velocity and shear need three components at every point, and pressure one"
        );
        let weight = self.weights[self.flows[0].len()];
        let [pressure_factor, shear_factor] = self.factors;
        for ((cap, flows), pressures) in self
            .caps
            .iter()
            .zip(&mut self.flows)
            .zip(&mut self.pressures)
        {
            flows.push(
                cap.weights
                    .iter()
                    .map(|&(node, _, area)| vector(velocity, node).dot(area))
                    .sum(),
            );
            let force: f64 = cap
                .weights
                .iter()
                .map(|&(node, area, _)| pressure.value(node as usize) * area)
                .sum();
            pressures.push(pressure_factor * force / cap.area);
        }
        for ((shear, size), mean) in self
            .wall
            .iter()
            .flat_map(|wall| wall.shear(shear))
            .zip(&mut self.tawss)
            .zip(&mut self.mean_shear)
        {
            *size += weight * shear_factor * shear.length();
            *mean += weight * shear_factor * shear;
        }
        Ok(())
    }

    pub fn average(&self, wave: &[f64]) -> f64 {
        wave.iter()
            .zip(self.weights)
            .map(|(value, weight)| value * weight)
            .sum()
    }

    /// The oscillatory shear index at each wall node: 0 for one direction, ½ for no net shear.
    pub fn osi(&self) -> Vec<f64> {
        self.mean_shear
            .iter()
            .zip(&self.tawss)
            .map(|(mean, &size)| {
                if size > 0.0 {
                    0.5 * (1.0 - mean.length() / size)
                } else {
                    0.0
                }
            })
            .collect()
    }

    /// The net flow out at each step.
    pub fn imbalance(&self) -> Vec<f64> {
        (0..self.weights.len())
            .map(|step| self.flows.iter().map(|flows| flows[step]).sum())
            .collect()
    }
}
