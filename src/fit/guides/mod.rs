//! Finds the fields that follow from others, and the heartbeats that repeat earlier ones.
//!
//! It works on samples of the originals, and only proposes: each run tries its [`Recipe`]s on the
//! decoded sources before it takes one.

mod beats;
mod candidates;
mod derivations;
mod families;
mod least_squares;
mod plan;
mod pulse;
mod subject;
mod timeline;

pub use plan::{Plan, Recipe, plan};
pub use pulse::Pulse;
pub use subject::{Snapshot, StandIn, Subject, Trail};
pub use timeline::Timeline;
