//! Tests through the public API and the command, in one binary because each takes long to link.

mod bounds;
mod command;
mod common;
mod damage;
mod encodings;
mod golden;
mod hemodynamics;
mod layouts;
#[cfg(feature = "train")]
mod networks;
mod parts;
#[cfg(feature = "train")]
mod surrogates;
