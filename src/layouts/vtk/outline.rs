//! All that a file says apart from the values of its arrays.

use super::Format;
use crate::series::{FieldKey, Place, Scalar};

/// The field data in which a file says its time.
pub const TIME_ARRAYS: [&str; 2] = ["TimeValue", "TIME"];

/// What an array in a file is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Points,
    /// One axis of a rectilinear grid.
    Axis(u8),
    /// The named list of the mesh's topology, and the type in which the file has it.
    Topology(String, Scalar),
    Data(FieldKey),
}

/// The place of an array in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub piece: u32,
    pub role: Role,
    /// In a file that holds many steps, the one that this array belongs to.
    pub step: Option<i64>,
}

impl Slot {
    pub fn key(&self) -> Option<&FieldKey> {
        match &self.role {
            Role::Data(key) => Some(key),
            _ => None,
        }
    }
}

/// An XML element, or a legacy file's keyword with the words that follow it in `text`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    pub depth: u8,
    pub tag: String,
    pub attributes: Vec<(String, String)>,
    pub text: String,
    pub slot: Option<Slot>,
}

impl Node {
    pub fn new(depth: u8, tag: &str, attributes: &[(&str, &str)]) -> Self {
        let attributes = attributes
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect();
        Self {
            depth,
            tag: tag.into(),
            attributes,
            ..Self::default()
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn remove(&mut self, name: &str) -> Option<String> {
        let at = self.attributes.iter().position(|(key, _)| key == name)?;
        Some(self.attributes.remove(at).1)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.attributes.push((name.into(), value.into()));
    }
}

/// A tree of nodes, flattened parents first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Outline {
    pub format: Format,
    pub nodes: Vec<Node>,
}

impl Outline {
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.nodes.iter().filter_map(|node| node.slot.as_ref())
    }

    /// In a file that holds many steps, the one that the array at `node` belongs to.
    pub fn step_of(&self, node: usize) -> Option<i64> {
        self.nodes[node].slot.as_ref()?.step
    }

    /// Drops the nodes that `keep` refuses, and all beneath them.
    pub fn retain(&mut self, mut keep: impl FnMut(&Node) -> bool) {
        let mut dropped_depth = None;
        self.nodes.retain(|node| {
            if dropped_depth.is_none_or(|depth| node.depth <= depth) {
                dropped_depth = (!keep(node)).then_some(node.depth);
            }
            dropped_depth.is_none()
        });
    }

    /// Numbers the arrays that would otherwise share a key, so that none hides another.
    pub(super) fn number_copies(&mut self) {
        let mut counts = std::collections::HashMap::<(u32, Option<i64>, Place, String), u32>::new();
        for slot in self.nodes.iter_mut().filter_map(|node| node.slot.as_mut()) {
            if let Role::Data(key) = &mut slot.role {
                let count = counts
                    .entry((slot.piece, slot.step, key.place, key.name.clone()))
                    .or_default();
                key.copy = *count;
                *count += 1;
            }
        }
    }
}
