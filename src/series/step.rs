//! One saved step of a simulation.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::Serialize;

use super::{Array, Mesh, Scalar};
use crate::error::{Error, Result, ensure, error};

/// What an array's tuples belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Point,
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode, Serialize)]
pub struct FieldKey {
    pub name: String,
    pub place: Place,
    #[serde(rename = "type")]
    pub scalar: Scalar,
    pub components: usize,
    /// Tells apart arrays that one file gives the same name.
    #[serde(skip)]
    pub copy: u32,
}

impl FieldKey {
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
pub struct Step {
    /// The solver's step number.
    pub number: i64,
    pub time: Option<f64>,
    /// Share one `Arc` among steps on the same mesh, and it is examined only once.
    pub mesh: Arc<Mesh>,
    pub arrays: Vec<(FieldKey, Arc<Array>)>,
}

impl Step {
    pub fn new(number: i64, time: Option<f64>, mesh: Arc<Mesh>) -> Self {
        Self {
            number,
            time,
            mesh,
            arrays: Vec::new(),
        }
    }

    #[must_use]
    pub fn with(mut self, name: &str, place: Place, array: Array) -> Self {
        self.arrays
            .push((FieldKey::new(name, place, &array), Arc::new(array)));
        self
    }

    pub fn array(&self, name: &str, place: Place) -> Option<&Arc<Array>> {
        self.arrays
            .iter()
            .find(|(key, _)| key.name == name && key.place == place)
            .map(|(_, array)| array)
    }
}

/// `A:B[:STRIDE]` in the solver's step numbers, both ends included. Either end may be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepRange {
    pub first: Option<i64>,
    pub last: Option<i64>,
    /// In step numbers, counted from `first`, or from zero without it.
    pub stride: u64,
}

impl StepRange {
    pub const ALL: Self = Self {
        first: None,
        last: None,
        stride: 1,
    };

    pub fn contains(&self, number: i64) -> bool {
        self.first.is_none_or(|first| first <= number)
            && self.last.is_none_or(|last| number <= last)
            && number
                .abs_diff(self.first.unwrap_or(0))
                .is_multiple_of(self.stride)
    }
}

impl Default for StepRange {
    fn default() -> Self {
        Self::ALL
    }
}

impl FromStr for StepRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            error!(
                Usage,
                "{text:?} is not a range of steps; write A:B or A:B:STRIDE"
            )
        };
        let number = |part: &str| {
            if part.is_empty() {
                Ok(None)
            } else {
                part.parse::<i64>().map(Some).map_err(|_| malformed())
            }
        };
        let (first, last, stride) = match text.split(':').map(number).collect::<Result<Vec<_>>>()?[..]
        {
            [Some(only)] => (Some(only), Some(only), 1),
            [first, last] => (first, last, 1),
            [first, last, Some(stride @ 1..)] => (first, last, stride as u64),
            _ => return Err(malformed()),
        };
        ensure!(
            first.zip(last).is_none_or(|(first, last)| first <= last),
            Usage,
            "the steps {text} end before they start"
        );
        Ok(Self {
            first,
            last,
            stride,
        })
    }
}
