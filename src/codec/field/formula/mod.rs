//! Guides that work a field out from values that the decoder already has.
//!
//! A formula is a sum of [`terms`]. Each takes other runs at the right moments ([`timing`]), applies
//! a linear operator of the mesh ([`operators`]), and may then reduce the result, as to a curl
//! ([`reductions`]). All of it is frozen, and `spec/formulas.md` describes it.

mod averages;
mod elements;
mod guide;
mod operators;
mod patches;
mod reductions;
mod rows;
mod scaling;
mod terms;
mod timing;
mod volumes;
mod walls;

pub use guide::{FormulaGuide, Operand, Supply};
pub use operators::{Applied, Site};
pub use rows::Rows;
pub use scaling::to_walk_scale;
pub use terms::{Formula, Input, Operator, Reduction, Term};
pub use timing::taps;
