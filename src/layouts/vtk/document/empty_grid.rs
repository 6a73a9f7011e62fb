//! Rectilinear grids that have axes but no points.

use super::Document;
use crate::error::Result;
use crate::layouts::vtk::{Role, Slot};
use crate::series::{Array, FieldKey, Lattice, Place, Scalar};

impl Document {
    /// VTK gives each axis of an empty rectilinear grid one value. Those are no point, so they are
    /// kept as field data.
    pub(super) fn set_aside_unused_axes(&mut self, piece: usize) -> Result<()> {
        let declared = &self.pieces[piece];
        if declared.extent.is_none() || declared.points > 0 {
            return Ok(());
        }
        let mut axes = Vec::new();
        for (node, payload) in &declared.arrays {
            let slot = self.outline.nodes[*node].slot.as_ref();
            if let Some(
                slot @ Slot {
                    role: Role::Axis(_),
                    ..
                },
            ) = slot
            {
                axes.push((*node, self.decode(slot, payload)?));
            }
        }
        if axes.len() != 3 || axes.iter().any(|(_, axis)| axis.is_empty()) {
            return Ok(());
        }
        for (node, axis) in &axes {
            if let Some(slot) = &mut self.outline.nodes[*node].slot {
                slot.role = Role::Data(FieldKey::new("Coordinates", Place::Field, axis));
            }
        }
        self.pieces[piece].lattice = Some(Lattice {
            axes: std::array::from_fn(|_| Array::zeros(Scalar::Float64, 1, 0)),
            frame: Lattice::UPRIGHT,
        });
        Ok(())
    }
}
