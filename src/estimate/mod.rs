//! What compressing at some bounds would cost, and what it would do to the values.
//!
//! Every step is read, but only an excerpt of each mesh is kept. Its regions are coded by the real
//! walk, with the guides that the real search finds, and the result is scaled to the whole.

mod attachments;
mod costs;
mod excerpt;
mod field;
mod flow;
mod options;
mod regions;
mod results;
mod sample;
mod sampler;
mod sequence;
mod sums;

pub use options::EstimateOptions;
pub use results::{Estimate, FieldEstimate, FlowErrors, Row};
pub use sequence::estimate;
