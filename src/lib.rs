//! Error-bounded neural compression of simulation results.
//!
//! [`compress_files`] and [`compress_steps`] write an `.nrf` archive, and [`Archive`] reads any
//! field at any step from it. [`verify`], [`compare`], [`restore`], [`merge`] and [`annotate`] work on
//! archives.
//!
//! ```
//! use std::sync::Arc;
//! use nrf::{Archive, Array, CellKind, Mesh, Options, Place, Step};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("wave.nrf");
//! let points: Vec<f64> = (0..500).flat_map(|i| [f64::from(i), 0.0, 0.0]).collect();
//! let mesh = Arc::new(Mesh::uniform(Array::new(3, &points)?, CellKind::Vertex, (0..500).collect())?);
//! let wave = |step: i64| (0..500).map(move |i| ((i + step) as f64 / 40.0).sin());
//! let steps = (0..20).map(|step| {
//!     let pressure = Array::new(1, &wave(step).collect::<Vec<_>>())?;
//!     Ok(Step::new(step, None, mesh.clone()).with("Pressure", Place::Point, pressure))
//! });
//! nrf::compress_steps(steps, &path, &Options::default().with_bound("Pressure=0.001")?)?;
//!
//! let archive = Archive::open(&path)?;
//! let pressure = archive.read(archive.field(None, "Pressure")?, 7)?;
//! assert!(pressure.to_f64().iter().zip(wave(7)).all(|(a, b)| (a - b).abs() <= 0.001));
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]
#![cfg_attr(
    not(feature = "cli"),
    allow(
        dead_code,
        unused_imports,
        reason = "the command and the analyses use the rest, and the full build checks it"
    )
)]

mod archive;
mod cache;
mod cancel;
mod choice;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod codec;
mod disk;
mod error;
#[cfg(feature = "analysis")]
pub mod estimate;
#[cfg(feature = "analysis")]
pub mod ffr;
mod fit;
mod format;
#[cfg(feature = "analysis")]
#[doc(hidden)]
pub mod fuzzing;
mod geometry;
#[cfg(feature = "analysis")]
pub mod hemo;
mod kept;
mod layouts;
mod limits;
mod net;
mod numeric;
#[cfg(feature = "analysis")]
pub mod sdf;
mod series;
#[cfg(feature = "analysis")]
mod table;
mod train;

pub use archive::{
    Archive, Field, Options, Track, annotate, compare, compress_files, compress_steps, merge,
    restore, verify,
};
pub use cancel::Cancel;
pub use codec::Bound;
pub use error::{Error, ErrorKind, Result};
pub use layouts::{encode_step, read_step};
pub use series::{
    Array, CellKind, Description, Element, FieldKey, Mesh, Place, Scalar, Step, StepRange,
};

/// The options of each operation, and the values that they take.
pub mod options {
    pub use crate::archive::{
        AnnotateOptions, CompareOptions, Event, ExactSteps, Layout, MergeOptions, OpenOptions,
        RestoreOptions,
    };
    pub use crate::choice::Choice;
    pub use crate::fit::{Effort, Preset, Settings, SteeringNetwork};
    pub use crate::layouts::Encoding;
    pub use crate::net::Model;
    pub use crate::series::{Fact, LengthUnit, Units};
    pub use crate::train::DeviceChoice;
}

/// What the operations return.
pub mod results {
    pub use crate::archive::{
        Appended, Bytes, Comparison, Compressed, Damage, FieldSummary, FileStatus, Prediction,
        Restored, StepError, Summary, TrackSummary, Verdict, WorstValue,
    };
    pub use crate::format::StepRecord;
    pub use crate::series::Maker;
}

/// The parts of a [`Mesh`].
pub mod mesh {
    pub use crate::series::{
        CellArray, CellGroup, CellList, DatasetKind, Face, Indices, Lattice, Placement, Points,
        Polyhedra, Topology,
    };
}
