//! A step as it was read from its files.

use std::sync::Arc;

use super::Outline;
use super::timeline::Entry;
use crate::disk::Stamp;
use crate::series::{Mesh, Step};

/// One step of one file. The file is closed again, since a step may be in thousands.
pub struct LoadedFile<'a> {
    pub entry: &'a Entry,
    pub outline: Arc<Outline>,
    pub stamp: Stamp,
    /// One for each piece.
    pub pieces: Vec<Step>,
}

/// One step, from those of its files that can be read.
pub struct Loaded<'a> {
    /// Never empty.
    pub files: Vec<LoadedFile<'a>>,
}

fn unshared_bytes(mesh: &Mesh, other: Option<&Mesh>) -> usize {
    let point_bytes = mesh.points().count() * size_of::<[f64; 3]>();
    match other {
        Some(other) if std::ptr::eq(mesh, other) => 0,
        Some(other) if std::ptr::eq(mesh.topology(), other.topology()) => point_bytes,
        _ => point_bytes + mesh.topology().bytes(),
    }
}

impl Loaded<'_> {
    pub fn pieces(&self) -> Vec<&Step> {
        self.files.iter().flat_map(|file| &file.pieces).collect()
    }

    /// The memory that it takes beside the step `before` it, with which it may share its meshes.
    pub fn bytes(&self, before: Option<&Self>) -> usize {
        let mut earlier = before.into_iter().flat_map(Self::pieces);
        let own_bytes = |step: &Step| {
            let arrays = step.arrays.iter().map(|(_, array)| array.bytes().len());
            let shared = earlier.next().map(|earlier| &*earlier.mesh);
            arrays.sum::<usize>() + unshared_bytes(&step.mesh, shared)
        };
        self.pieces().into_iter().map(own_bytes).sum()
    }
}
