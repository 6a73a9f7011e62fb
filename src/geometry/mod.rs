//! What follows from a mesh alone.

mod surfaces;

pub use surfaces::{BoundaryFace, boundary, fan, is_volume, polygons, polylines};
