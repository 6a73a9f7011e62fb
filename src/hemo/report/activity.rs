//! What each node does over the interval, which tells the wall from the fluid, and that from a solid.

use rayon::prelude::*;

use super::fields::Fields;
use super::gaps::Gaps;
use crate::archive::Archive;
use crate::error::{Result, ensure};
use crate::geometry::is_volume;
use crate::hemo::wall::vector;
use crate::series::CellList;

/// A pressure under this share of the largest is rounding noise around zero.
const NOISE: f64 = 1e-9;

/// Time averages of the size of the velocity and of the pressure, at each node.
pub struct Activity {
    pub speeds: Vec<f64>,
    /// Zero where there is none: only noise, or a fill value.
    pub pressures: Vec<f64>,
    /// Whether any field has a fill value, or no number, in place of a result.
    pub has_gap: Vec<bool>,
}

impl Activity {
    /// `weights` has the share of each of `numbers`.
    pub fn measure(
        archive: &Archive,
        fields: &Fields,
        nodes: usize,
        numbers: &[i64],
        weights: &[f64],
    ) -> Result<Self> {
        let mut activity = Self {
            speeds: vec![0.0; nodes],
            pressures: vec![0.0; nodes],
            has_gap: Vec::new(),
        };
        let mut gaps = [
            Gaps::of_vector(nodes),
            Gaps::of_pressure(nodes),
            Gaps::of_vector(nodes),
        ];
        let mut weights = weights.iter();
        archive.for_each_step(&fields.all(), numbers, |_, arrays| {
            let velocity = &arrays[0];
            let pressure = &arrays[1];
            let weight = weights.next().unwrap_or(&0.0);
            ensure!(
                velocity.tuples() == nodes,
                Input,
                "the velocity is not given at every point"
            );
            ensure!(
                pressure.len() == nodes,
                Input,
                "the pressure is not one number at every point"
            );
            for node in 0..nodes {
                activity.speeds[node] += weight * vector(velocity, node as u32).length();
                activity.pressures[node] += weight * pressure.value(node).abs();
            }
            let distinct = if fields.stored_shear.is_some() { 3 } else { 2 };
            let watched = gaps[..distinct].par_iter_mut().zip(arrays);
            watched.for_each(|(gaps, array)| gaps.add(array, *weight));
            Ok(())
        })?;
        let has_gap = |node| gaps.iter().any(|gaps| gaps.is_at(node));
        activity.has_gap = (0..nodes).map(has_gap).collect();
        let [_, in_pressure, _] = &gaps;
        activity.clear_false_pressures(in_pressure);
        Ok(activity)
    }

    fn clear_false_pressures(&mut self, gaps: &Gaps) {
        for (node, pressure) in self.pressures.iter_mut().enumerate() {
            if gaps.is_at(node) {
                *pressure = 0.0;
            }
        }
        let noise = NOISE * self.pressures.iter().copied().fold(0.0, f64::max);
        for pressure in &mut self.pressures {
            if *pressure < noise {
                *pressure = 0.0;
            }
        }
    }

    /// Clears the gaps at nodes that none of the `cells` has, such as those of ghost cells.
    pub fn ignore_gaps_outside(&mut self, cells: &CellList) {
        let mut has_gap = vec![false; self.has_gap.len()];
        for &node in &cells.nodes {
            has_gap[node as usize] = self.has_gap[node as usize];
        }
        self.has_gap = has_gap;
    }

    pub fn still_nodes(&self) -> Vec<bool> {
        self.speeds.iter().map(|&speed| speed == 0.0).collect()
    }

    /// Whether the pressure drops from the fluid's straight to zero. At an outlet that is held at
    /// zero it falls gradually, and no whole cell is without it.
    pub fn shows_a_solid(&self, cells: &CellList) -> bool {
        let of_fluid = || {
            self.pressures
                .iter()
                .copied()
                .filter(|&pressure| pressure > 0.0)
        };
        let is_without = |&node: &u32| self.pressures[node as usize] == 0.0;
        if of_fluid().next().is_none() || !cells.nodes.iter().any(is_without) {
            return false;
        }
        let lowest_share = of_fluid().fold(f64::MAX, f64::min) / of_fluid().fold(0.0, f64::max);
        let is_empty_volume = |(vtk_type, nodes): (u8, &[u32])| {
            nodes.iter().all(is_without) && is_volume(vtk_type, nodes)
        };
        // A solid that is one cell thick has no cell to itself, and must show in the drop alone.
        let has_empty_cell = cells.iter().any(is_empty_volume);
        let threshold = if has_empty_cell { 0.2 } else { 0.6 };
        lowest_share > threshold
    }
}
