//! What an estimate holds.

use serde::Serialize;

/// What `compress` would do at its default effort.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The size of the files that would go in.
    pub input_bytes: u64,
    /// The part of every row's `bytes` that is meshes.
    pub mesh_bytes: u64,
    /// The same for files that are stored byte for byte.
    pub attachment_bytes: u64,
    /// One for each choice of bounds.
    pub rows: Vec<Row>,
}

/// What some bounds come to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// As they were given, with blanks between them.
    pub bound: String,
    /// The size of the archive.
    pub bytes: u64,
    /// The time that compressing would take on this machine.
    pub seconds: f64,
    /// The floating-point fields, by name. Those of several tracks count together.
    pub fields: Vec<FieldEstimate>,
    /// None without a velocity on a volume.
    pub derived: Option<FlowErrors>,
}

/// What a bound does to one field.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FieldEstimate {
    /// As in the files.
    pub name: String,
    /// Its part of the archive.
    pub bytes: u64,
    /// The most that its bound allows at any step, in its own units. Zero if it is exact.
    pub worst_error: f64,
    /// In its own units, over the steps that are not exact.
    pub rmse: f64,
    /// That as a share of the root mean square of its values.
    pub relative_error: f64,
}

/// The errors of what is worked out from the restored velocity. Each is a root mean square, as a
/// share of that of the quantity, and None where the sample has none of the quantity.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct FlowErrors {
    /// Wall shear stress, from the gradient in the cells along the wall.
    pub wss: Option<f64>,
    /// The curl.
    pub vorticity: Option<f64>,
    /// The Q-criterion.
    pub q: Option<f64>,
    /// The change from one saved step to the next.
    pub acceleration: Option<f64>,
    /// The component that suffers most, as a weak cross-flow does.
    pub weakest_component: Option<f64>,
}
