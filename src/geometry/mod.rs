//! What follows from a mesh alone.

mod body;
mod element;
mod leeway;
mod solid;
mod surfaces;
mod tensors;
mod volume;
mod welding;

pub use body::{Body, FaceKey, Region, over};
pub use element::{Element, PerCorner, Rule, Station, Stations, corner_weights, direction};
pub use leeway::leeway;
pub use solid::{Bulk, Sides};
pub use surfaces::{fan, polygons, polylines};
pub use tensors::{outer, tangential_traction, trace};
pub use volume::{BoundaryFace, Volume, has_solids};
pub use welding::{originals, place_of};
