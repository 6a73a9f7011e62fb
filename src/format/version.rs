//! The versions of the format.

use std::fmt::Display;

use crate::error::{Error, error};

/// A version that this release reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    One = 1,
    Two = 2,
}

impl Version {
    /// The only one that this release writes.
    pub const CURRENT: Self = Self::Two;
    pub(super) const NEWEST_FIRST: [Self; 2] = [Self::Two, Self::One];

    pub fn number(self) -> u32 {
        self as u32
    }

    /// The error for something intact that this release does not know.
    pub fn too_new(what: impl Display) -> Error {
        error!(
            Archive,
            "it has {what}, which this release does not know; use a later nrf"
        )
    }
}
