//! XDMF 2 and 3: an index in XML for values in HDF5 files. The index is kept byte for byte.

mod cells;
mod grids;
mod items;
mod markup;
mod xpath;

pub use cells::mixed_cells;
pub use grids::lanes;
