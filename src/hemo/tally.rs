//! Integrates each step over the caps, and sums shear over time.

use parry3d_f64::math::Vector;

use super::boundary::{Cap, Weight};
use super::wall::{Wall, vector};
use crate::error::{Result, ensure};
use crate::series::Array;

/// What turns the pressure, and the field that shear comes from, into true stresses.
#[derive(Clone, Copy)]
pub struct Factors {
    pub pressure: f64,
    pub shear: f64,
}

/// Fed by an archive or by the original files alike.
#[derive(Clone)]
pub struct Tally<'a> {
    caps: &'a [Cap],
    wall: Option<&'a Wall>,
    /// Each step's share of a time average.
    weights: &'a [f64],
    nodes: usize,
    factors: Factors,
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
        factors: Factors,
    ) -> Self {
        let waves = vec![Vec::new(); caps.len()];
        let wall_nodes = wall.map_or(0, |wall| wall.nodes.len());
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
    pub fn add(&mut self, velocity: &Array, pressure: &Array, shear: &Array) -> Result<()> {
        let fits = |array: &Array, components: usize| {
            array.tuples() == self.nodes && array.components() == components
        };
        ensure!(
            fits(velocity, 3) && fits(pressure, 1) && fits(shear, 3),
            Input,
            "velocity and shear need three components at every point, and pressure one"
        );
        let step = self.flows[0].len();
        for (at, cap) in self.caps.iter().enumerate() {
            let flow_at = |weight: &Weight| vector(velocity, weight.node).dot(weight.outward);
            let force_at = |weight: &Weight| pressure.value(weight.node as usize) * weight.area;
            let flow: f64 = cap.weights.iter().map(flow_at).sum();
            let force: f64 = cap.weights.iter().map(force_at).sum();
            self.flows[at].push(flow);
            self.pressures[at].push(self.factors.pressure * force / cap.area);
        }
        if let Some(wall) = self.wall {
            let share = self.weights[step] * self.factors.shear;
            for (node, shear) in wall.shear(shear).into_iter().enumerate() {
                self.tawss[node] += share * shear.length();
                self.mean_shear[node] += share * shear;
            }
        }
        Ok(())
    }

    pub fn mean_flow(&self, cap: usize) -> f64 {
        self.average(&self.flows[cap])
    }

    pub fn mean_pressure(&self, cap: usize) -> f64 {
        self.average(&self.pressures[cap])
    }

    /// The time average of a value at each step.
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
