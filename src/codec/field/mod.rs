//! The `field` model: quantised latents on the mesh's own nodes, steered by two small networks.
//!
//! Nodes are visited coarse to fine ([`order`]). Stencils, shaped by the coordinate network,
//! predict each node's history from its neighbours' ([`stencils`], [`neighbourhood`]). Steps are
//! then visited coarse to fine too ([`schedule`]): the context network mixes several refinements of
//! that prediction and says how far off it expects to be ([`predictor`]), and the latent that
//! brings the value within its bound is range coded ([`latents`]). Encoder and decoder share that
//! one [`walk`].

mod assembly;
pub mod blocks;
pub mod corrections;
mod features;
pub mod formula;
mod frame;
mod guide;
mod header;
mod heritage;
mod histories;
mod kriging;
mod latents;
mod layout;
mod lulls;
mod neighbourhood;
mod order;
mod pieces;
mod placement;
mod predictor;
mod regression;
mod repeats;
mod sampler;
mod schedule;
mod segment;
mod stencils;
mod tuning;
mod unit;
mod walk;
mod zigzag;

pub use assembly::{DecodedUnit, Parts, decode_units};
pub use features::{CONTEXT_INPUTS, CONTEXT_OUTPUTS};
pub use frame::{Frame, SCALED_LIMIT, Scale, truncated};
pub use guide::{CoordinateMap, CoordinateNetwork, Guide, NetworkGuide, RecentOutputs};
pub use header::{Header, Splitting};
pub use histories::Histories;
pub use kriging::Kernel;
pub use layout::Layout;
pub use pieces::{BlockPiece, End, LITERAL_LEVEL, Pull};
pub use placement::{Placement, Warp, warped};
pub use repeats::Repeats;
pub use sampler::{SAMPLE_WIDTH, Sampler};
pub use segment::{Segment, fits_a_unit, overlap_little};
pub use tuning::Tuning;
pub use unit::{Exceptions, TILE, Unit, UnitCoder};
pub use walk::Walk;

const MAX_NEIGHBOURS: usize = 32;
/// The entries xx, yy, xy, xz and yz of the tensor that the coordinate network gives.
pub const METRIC_OUTPUTS: usize = 5;
