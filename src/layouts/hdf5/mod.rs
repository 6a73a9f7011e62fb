//! Results in HDF5 files: with an XDMF index, as DOLFIN writes them without one, and VTKHDF.
//!
//! Each of those is outlined as lanes, which say where in the datasets each step's mesh and fields
//! are. No HDF5 is ever written afresh: a file comes back as its own bytes, with new values where
//! the old ones lay, so every group, attribute and link stays as it was.

mod btree;
mod bundle;
mod claims;
mod dataset;
mod dofs;
mod dolfin;
mod finding;
mod item;
mod lane;
mod loader;
mod meshes;
mod open_file;
mod parties;
mod vtkhdf;
mod xdmf;

use super::templates::TemplateLayout;

pub const LAYOUT: TemplateLayout = TemplateLayout {
    kind: "hdf5",
    find: finding::find,
};
