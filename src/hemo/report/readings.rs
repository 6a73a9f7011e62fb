//! Where a patch's values come from, and the arrays of one step that they are read in.

use std::sync::Arc;

use glamx::DVec3 as Vector;

use super::inexact::Inexact;
use super::patch::Patch;
use super::surfaces::Surfaces;
use crate::archive::Field;
use crate::error::{Result, ensure};
use crate::hemo::motion::{Pose, vector};
use crate::series::{Array, Place};

/// How long an error can be that is at most 1 in each component.
pub const PER_VECTOR: f64 = 1.732_050_807_568_877_4;

pub fn ensure_covers(field: Field, array: &Array) -> Result<()> {
    ensure!(
        array.tuples() == field.tuples() && array.components() == field.key().components,
        Input,
        "{} is not given at every {}",
        field.label(),
        field.key().place
    );
    Ok(())
}

/// The fields that are read at every step.
#[derive(Default)]
pub struct Sources<'a> {
    pub fields: Vec<Field<'a>>,
}

impl<'a> Sources<'a> {
    /// Returns its index.
    pub fn add(&mut self, field: Field<'a>) -> usize {
        self.fields
            .iter()
            .position(|&own| own == field)
            .unwrap_or_else(|| {
                self.fields.push(field);
                self.fields.len() - 1
            })
    }
}

/// One tuple of one source.
#[derive(Clone, Copy)]
pub struct Tap {
    pub source: usize,
    pub tuple: u32,
}

/// One step, of an archive or of the original files alike.
pub struct Instant<'a> {
    /// For each source.
    pub arrays: &'a [Arc<Array>],
    pub bounds: &'a [f64],
    pub pose: Pose<'a>,
}

impl Instant<'_> {
    pub fn vector(&self, tap: Tap) -> Vector {
        vector(&self.arrays[tap.source], tap.tuple)
    }

    pub fn scalar(&self, tap: Tap) -> Inexact {
        let value = self.arrays[tap.source].value(tap.tuple as usize);
        Inexact::new(value, self.bound(tap))
    }

    /// For each component.
    pub fn bound(&self, tap: Tap) -> f64 {
        self.bounds[tap.source]
    }
}

/// A quantity on a patch.
pub struct Reading {
    /// Whether there is a tap for each of the patch's nodes, or for each face.
    pub place: Place,
    pub taps: Vec<Tap>,
}

/// A field of the volume, or of surfaces on it.
pub struct Quantity<'q, 'a> {
    pub names: &'q [&'q str],
    pub components: usize,
    pub in_volume: Option<Field<'a>>,
    pub surfaces: &'q Surfaces<'a>,
}

/// The same as a [`Reading`], before its fields are sources.
type Found<'a> = (Place, Vec<(Field<'a>, u32)>);

impl<'a> Quantity<'_, 'a> {
    /// None unless surfaces have it on all of the patch.
    fn on_surfaces(&self, patch: &Patch, place: Place) -> Option<Found<'a>> {
        let surfaces = self.surfaces.iter();
        let fields =
            Vec::from_iter(surfaces.map(|own| own.field(self.names, place, self.components)));
        let with_field = |(surface, tuple): (usize, u32)| Some((fields[surface]?, tuple));
        let tuples: Option<Vec<_>> = if place == Place::Cell {
            let of_face = |face| self.surfaces.cells_on(face).find_map(with_field);
            patch.faces.iter().map(of_face).collect()
        } else {
            let of_node = |&node| self.surfaces.points_on(node).find_map(with_field);
            patch.nodes.iter().map(of_node).collect()
        };
        Some((place, tuples?))
    }

    /// A face takes the value of its cell.
    fn within_volume(&self, patch: &Patch, place: Place) -> Option<Found<'a>> {
        let field = self.in_volume.filter(|field| field.key().place == place)?;
        let tuples = if place == Place::Cell {
            let faces = patch.faces.iter();
            faces.map(|face| (field, face.cell as u32)).collect()
        } else {
            patch.nodes.iter().map(|&node| (field, node)).collect()
        };
        Some((place, tuples))
    }

    /// A solver's own values on the faces come first: those at points are only means of them.
    fn on_boundary(&self, patch: &Patch) -> Option<Found<'a>> {
        self.on_surfaces(patch, Place::Cell)
            .or_else(|| self.within_volume(patch, Place::Point))
            .or_else(|| self.on_surfaces(patch, Place::Point))
    }

    fn register((place, tuples): Found<'a>, sources: &mut Sources<'a>) -> Reading {
        let tap = |(field, tuple)| Tap {
            source: sources.add(field),
            tuple,
        };
        let taps = tuples.into_iter().map(tap).collect();
        Reading { place, taps }
    }

    /// On the patch itself.
    pub fn read_on(&self, patch: &Patch, sources: &mut Sources<'a>) -> Option<Reading> {
        Some(Self::register(self.on_boundary(patch)?, sources))
    }

    /// There, or else in the cells behind it.
    pub fn read_near(&self, patch: &Patch, sources: &mut Sources<'a>) -> Option<Reading> {
        let behind = || self.within_volume(patch, Place::Cell);
        let found = self.on_boundary(patch).or_else(behind)?;
        Some(Self::register(found, sources))
    }
}
