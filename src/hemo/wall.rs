//! Wall shear stress at the wall's nodes: stored, or from the velocity gradient.

use std::collections::BTreeMap;

use parry3d_f64::math::Vector;

use super::boundary::Facet;
use super::shape::Cell;
use crate::error::{Result, error};
use crate::series::{Array, CellList};

pub fn vector(array: &Array, node: u32) -> Vector {
    Vector::from_array([0, 1, 2].map(|axis| array.value(3 * node as usize + axis)))
}

/// What one triangle needs to turn velocities into shear.
struct Gauge {
    normal: Vector,
    /// The nodes of the cell behind it, each with the gradient of its weight times the viscosity.
    gradients: Vec<(u32, Vector)>,
}

impl Gauge {
    fn new(
        facet: &Facet,
        cells: &CellList,
        positions: &[[f64; 3]],
        viscosity: f64,
    ) -> Result<Self> {
        let degenerate = || {
            error!(
                Input,
                "cell {} is degenerate, so it has no velocity gradient", facet.cell
            )
        };
        let cell = Cell::new(cells, facet.cell, positions).ok_or_else(degenerate)?;
        let gradients = cell.gradients_at(facet.centre).ok_or_else(degenerate)?;
        let scaled = gradients.into_iter().map(|gradient| gradient * viscosity);
        Ok(Self {
            normal: facet.area.normalize_or_zero(),
            gradients: cell.into_nodes().into_iter().zip(scaled).collect(),
        })
    }
}

pub struct Wall {
    /// The mesh's index of each wall node, and its share of the area.
    pub nodes: Vec<u32>,
    pub areas: Vec<f64>,
    /// In wall nodes.
    pub triangles: Vec<[u32; 3]>,
    triangle_areas: Vec<f64>,
    /// One per triangle, or none if shear is stored.
    gauges: Vec<Gauge>,
}

impl Wall {
    /// With a `viscosity`, shear comes from the velocity.
    pub fn new(
        facets: &[Facet],
        cells: &CellList,
        positions: &[[f64; 3]],
        viscosity: Option<f64>,
    ) -> Result<Self> {
        let mut areas = BTreeMap::<u32, f64>::new();
        for facet in facets {
            for node in facet.nodes {
                *areas.entry(node).or_default() += facet.area.length() / 3.0;
            }
        }
        let (nodes, areas): (Vec<_>, Vec<_>) = areas.into_iter().unzip();
        let wall_node = |node: u32| nodes.partition_point(|&other| other < node) as u32;
        let triangles = facets
            .iter()
            .map(|facet| facet.nodes.map(wall_node))
            .collect();
        let triangle_areas = facets.iter().map(|facet| facet.area.length()).collect();
        let mut gauges = Vec::new();
        if let Some(viscosity) = viscosity {
            for facet in facets {
                gauges.push(Gauge::new(facet, cells, positions, viscosity)?);
            }
        }
        Ok(Self {
            nodes,
            areas,
            triangles,
            triangle_areas,
            gauges,
        })
    }

    /// Averages a value per triangle onto the nodes, by area.
    fn onto_nodes<T: Copy + Default + std::ops::AddAssign + std::ops::Mul<f64, Output = T>>(
        &self,
        value: impl Fn(&Gauge) -> T,
    ) -> Vec<T> {
        let mut sums = vec![T::default(); self.nodes.len()];
        for (at, gauge) in self.gauges.iter().enumerate() {
            let value = value(gauge);
            for node in self.triangles[at] {
                let share = self.triangle_areas[at] / 3.0 / self.areas[node as usize];
                sums[node as usize] += value * share;
            }
        }
        sums
    }

    /// `field` is the stored shear, or else the velocity.
    pub fn shear(&self, field: &Array) -> Vec<Vector> {
        if self.gauges.is_empty() {
            return self.nodes.iter().map(|&node| vector(field, node)).collect();
        }
        // The tangential part of μ(∇u + ∇uᵀ)n.
        self.onto_nodes(|Gauge { normal, gradients }| {
            let traction: Vector = gradients
                .iter()
                .map(|&(node, gradient)| {
                    vector(field, node) * gradient.dot(*normal)
                        + gradient * vector(field, node).dot(*normal)
                })
                .sum();
            *normal * traction.dot(*normal) - traction
        })
    }

    /// How far each node's shear can be off, per unit of the bound on that field. Nodes that are
    /// `is_still` come back exactly.
    pub fn sensitivity(&self, is_still: &[bool]) -> Vec<f64> {
        let per_vector = 3f64.sqrt();
        if self.gauges.is_empty() {
            return vec![per_vector; self.nodes.len()];
        }
        // A velocity error e adds e_t (g·n) + g_t (e·n), which is at most |e| |g| long.
        self.onto_nodes(|gauge| {
            gauge
                .gradients
                .iter()
                .filter(|(node, _)| !is_still[*node as usize])
                .map(|(_, gradient)| gradient.length() * per_vector)
                .sum()
        })
    }
}
