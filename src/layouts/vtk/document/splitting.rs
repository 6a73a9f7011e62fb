//! Finds the steps in a file that holds many.

use std::mem::replace;

use super::{Document, MeshMemo};
use crate::error::Result;
use crate::layouts::vtk::piece::Piece;
use crate::layouts::vtk::xml::{self, TimeSteps};
use crate::layouts::vtk::{Outline, step_suffix};

impl Document {
    /// Takes `TimeStep` attributes for steps, or else names such as svPost's `velocity_00100`.
    pub fn split_into_steps(&mut self) {
        if !self.outline.lists_time_steps() {
            self.steps = step_suffix::split(&mut self.outline);
            self.sort_arrays();
            return;
        }
        let Some(unsplit) = self.split_by_time_step() else {
            return;
        };
        // A file's record has one track for each piece. Unsplit, it is one step and loses nothing.
        let keeps_its_cells = |piece| self.keeps_its_cells(piece).unwrap_or(false);
        if self.outline.has_rival_arrays() || !(0..self.piece_count()).all(keeps_its_cells) {
            (self.outline, self.pieces) = unsplit;
            self.steps.clear();
        }
    }

    /// Finds the steps as `stored`, an outline of this same file, did.
    pub fn split_like(&mut self, stored: &Outline) {
        if stored.is_split_by_time_step() {
            self.split_by_time_step();
        } else {
            self.steps = step_suffix::split_like(&mut self.outline, stored);
            self.sort_arrays();
        }
    }

    /// So that a step's arrays are found without a look at all the others.
    fn sort_arrays(&mut self) {
        for piece in &mut self.pieces {
            piece
                .arrays
                .sort_by_key(|(node, _)| self.outline.step_of(*node));
        }
    }

    /// Returns what it was before, unless its `TimeStep` attributes are no lists of steps.
    fn split_by_time_step(&mut self) -> Option<(Outline, Vec<Piece>)> {
        let (mut outline, pieces) = xml::parse_dataset(&self.input, TimeSteps::Split).ok()?;
        outline.number_copies();
        let times = outline.time_values();
        let with_time = |number: i64| {
            let time = times
                .get(number as usize)
                .and_then(|time| time.parse().ok());
            (number, time.filter(|time: &f64| time.is_finite()))
        };
        self.steps = outline.step_numbers().into_iter().map(with_time).collect();
        let unsplit = (
            replace(&mut self.outline, outline),
            replace(&mut self.pieces, pieces),
        );
        self.sort_arrays();
        Some(unsplit)
    }

    /// Whether no more happens to the piece's mesh between steps than that listed points move.
    fn keeps_its_cells(&self, piece: usize) -> Result<bool> {
        let memo = MeshMemo::default();
        let first = self.mesh(piece, &memo)?;
        for &number in self.steps.keys() {
            let mesh = self.mesh_at(piece, number, &memo)?;
            if !first.can_move_to(&mesh) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
