//! Where a mesh's nodes are at a step: moved, or displaced by a field as FSI solvers write it.

use std::sync::Arc;

use glamx::DVec3 as Vector;

use super::shape::middle;
use crate::archive::{Field, Track};
use crate::series::{Array, Place};

const DISPLACEMENT: [&str; 2] = ["displacement", "fs_displacement"];

pub fn vector(array: &Array, tuple: u32) -> Vector {
    array.position(tuple as usize).into()
}

pub fn is_on_nodes_in_space(field: &Field) -> bool {
    field.key().place == Place::Point && field.key().components == 3
}

/// The field that says how far the nodes are from the mesh's points. Points that move by
/// themselves have had it added already.
pub fn displacement(track: Track<'_>) -> Option<Field<'_>> {
    let called = |name: &&str| {
        let mut fields = track.fields().filter(is_on_nodes_in_space);
        fields.find(|field| field.key().name.eq_ignore_ascii_case(name))
    };
    DISPLACEMENT
        .iter()
        .find_map(called)
        .filter(|_| !track.moves())
}

/// The nodes at one step, in the fields' unit of length.
#[derive(Clone)]
pub struct Pose<'a> {
    pub rest: &'a [[f64; 3]],
    /// Turns the mesh's coordinates into that unit.
    pub scale: f64,
    /// Points that take the place of those at `rest`.
    pub moved: Option<Arc<Array>>,
    pub displacement: Option<Arc<Array>>,
    /// How far a node can be from the original's.
    pub slack: f64,
}

impl<'a> Pose<'a> {
    pub fn at_rest(rest: &'a [[f64; 3]], scale: f64) -> Self {
        Self {
            rest,
            scale,
            moved: None,
            displacement: None,
            slack: 0.0,
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.moved.is_none() && self.displacement.is_none()
    }

    pub fn position(&self, node: u32) -> Vector {
        let point = match &self.moved {
            Some(points) => vector(points, node),
            None => self.rest[node as usize].into(),
        };
        let shift = self.displacement.as_ref().map(|own| vector(own, node));
        point * self.scale + shift.unwrap_or_default()
    }

    /// The mean of some nodes.
    pub fn middle(&self, nodes: &[u32]) -> Vector {
        middle(nodes, &|node| self.position(node))
    }
}
