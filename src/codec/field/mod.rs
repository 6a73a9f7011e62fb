//! The `field` model: quantised latents on the mesh's own nodes, steered by two small networks.
//!
//! Nodes are visited coarse to fine ([`order`]). Stencils, shaped by the coordinate network,
//! predict each node's history from its neighbours' ([`stencils`], [`neighbourhood`]). Steps are
//! then visited coarse to fine too ([`schedule`]): the context network mixes several refinements of
//! that prediction and says how far off it expects to be ([`predictor`]), and the latent that
//! brings the value within its bound is range coded ([`latents`]). Encoder and decoder share that
//! one [`walk`].

mod base;
mod blocks;
mod draft;
mod features;
mod frame;
mod histories;
mod kriging;
mod latents;
mod layout;
mod metric;
mod neighbourhood;
mod order;
mod patches;
mod predictor;
mod regression;
mod sampler;
mod schedule;
mod segment;
mod stencils;
mod tuning;
mod unit;
mod walk;
mod zigzag;

pub use base::{Base, CoordinateMap, RecentOutputs};
pub use draft::{Draft, Encoded};
pub use frame::Frame;
pub use layout::Layout;
pub use metric::METRIC_OUTPUTS;
pub use patches::Patches;
pub use predictor::{CONTEXT_INPUTS, CONTEXT_OUTPUTS};
pub use segment::{Header, Segment};
pub use tuning::{Effort, Tuning};

const MAX_NEIGHBOURS: usize = 32;
