//! Error-bounded neural compression of simulation results.
//!
//! [`compress_files`] and [`compress_steps`] write an `.nrf` archive, and [`Archive`] reads any
//! field at any step from it.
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

mod archive;
mod cache;
mod codec;
mod container;
mod disk;
mod error;
pub mod ffr;
#[doc(hidden)]
pub mod fuzzing;
pub mod hemo;
mod limits;
mod net;
mod numeric;
mod record;
pub mod sdf;
mod series;
pub mod table;
mod train;
mod vtk;

pub use archive::{
    Archive, ArchiveKind, Bytes, CompareOptions, Comparison, Compressed, Damage, Event, ExactSteps,
    Face, FieldId, FieldSummary, FileStatus, Layout, OpenOptions, Options, RestoreOptions,
    Restored, SteeringNetwork, StepError, StepRecord, Summary, TrackSummary, WorstValue,
    compress_files, compress_steps, kind_of, merge,
};
pub use codec::Bound;
pub use codec::field::Effort;
pub use disk::{Output, abandon_unfinished_output, write_file};
pub use error::{Error, ErrorKind, Result};
pub use numeric::set_simd;
pub use series::{
    Array, CellKind, CellList, Element, FieldKey, Lattice, Mesh, Place, Points, Polyhedra, Scalar,
    Step, StepRange, Topology,
};
pub use train::{DeviceChoice, Model, Preset, Settings};
pub use vtk::{DatasetKind, Placement, encode_step, read_step};
