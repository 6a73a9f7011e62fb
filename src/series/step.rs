//! One saved step of a simulation.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::array::Array;
use super::face::Face;
use super::mesh::Mesh;
use super::pieces::Region;
use super::scalar::Scalar;
use crate::error::{Result, ensure};

/// The array that marks the points and cells which a piece only borrows. It is part of what a mesh means.
pub const GHOST_ARRAY: &str = "vtkGhostType";
/// The field data in which a layout says the units of fields, a string each, as `p: m2 s-2`.
pub const UNITS_NAME: &str = "units";
/// The name of the field that holds a mesh's points at the steps where they have moved.
pub const MOTION_NAME: &str = "Points";

/// What an array's tuples belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Place {
    /// A tuple for each point.
    Point,
    /// A tuple for each cell.
    Cell,
    /// Nothing in the mesh: VTK's field data.
    Field,
    /// The coordinates of points that have moved.
    Motion,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What makes arrays at different steps one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct FieldKey {
    /// As in the files.
    pub name: String,
    /// What its tuples belong to.
    pub place: Place,
    /// The type of its values.
    #[serde(rename = "type")]
    pub scalar: Scalar,
    /// The values in each tuple.
    pub components: usize,
    /// Tells apart arrays that one file gives the same name.
    #[serde(skip)]
    pub copy: u32,
}

impl FieldKey {
    /// The key of a field of arrays like `array`.
    pub fn new(name: &str, place: Place, array: &Array) -> Self {
        Self {
            name: name.into(),
            place,
            scalar: array.scalar(),
            components: array.components(),
            copy: 0,
        }
    }
}

/// A mesh and its arrays at one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The series that it is a step of, such as `wall`. Each series becomes a track.
    pub series: String,
    /// The solver's step number.
    pub number: i64,
    /// The simulation's time, if it is known.
    pub time: Option<f64>,
    /// Share one `Arc` among steps on the same mesh, and it is examined only once.
    pub mesh: Arc<Mesh>,
    /// An array for each field that exists at this step.
    pub arrays: Vec<(FieldKey, Arc<Array>)>,
    /// Where its pieces are, if it was joined from any.
    pub(crate) pieces: Arc<[Region]>,
    /// The parts of its boundary that its files name.
    pub(crate) faces: Arc<[Face]>,
}

impl Step {
    /// A step of the series `result`, with no arrays yet.
    pub fn new(number: i64, time: Option<f64>, mesh: Arc<Mesh>) -> Self {
        Self {
            series: "result".into(),
            number,
            time,
            mesh,
            arrays: Vec::new(),
            pieces: Arc::default(),
            faces: Arc::default(),
        }
    }

    /// The same step in another series.
    #[must_use]
    pub fn in_series(mut self, series: &str) -> Self {
        self.series = series.into();
        self
    }

    /// The same step with one more array.
    #[must_use]
    pub fn with(mut self, name: &str, place: Place, array: Array) -> Self {
        let key = FieldKey::new(name, place, &array);
        self.arrays.push((key, Arc::new(array)));
        self
    }

    /// Fails if an array has too few tuples for so many `points` or `cells`. In the message, `when`
    /// follows the array's name.
    pub(crate) fn ensure_arrays_cover(
        &self,
        points: usize,
        cells: usize,
        when: &str,
    ) -> Result<()> {
        for (key, array) in &self.arrays {
            let needed = match key.place {
                Place::Point => points,
                Place::Cell => cells,
                _ => 0,
            };
            ensure!(
                array.tuples() >= needed || key.scalar == Scalar::String,
                Input,
                "array {}{when} has {} tuples for {needed} {}s",
                key.name,
                array.tuples(),
                key.place
            );
        }
        Ok(())
    }

    /// The first array with this name and place.
    pub fn array(&self, name: &str, place: Place) -> Option<&Arc<Array>> {
        let found = self
            .arrays
            .iter()
            .find(|(key, _)| key.name == name && key.place == place);
        found.map(|(_, array)| array)
    }
}
