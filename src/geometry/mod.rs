//! What follows from a mesh alone.

mod surfaces;
mod tensors;
mod welding;

pub use surfaces::{BoundaryFace, boundary, fan, is_volume, polygons, polylines};
pub use tensors::{outer, trace};
pub use welding::{originals, place_of, welded};
