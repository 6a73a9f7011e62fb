//! Tests through the public API and the command, in one binary because each takes long to link.

#[macro_use]
mod common;

mod api;
mod appending;
mod bounds;
mod budgets;
mod cluster;
mod command;
mod damage;
mod deleting;
mod descriptions;
mod dialects;
mod encodings;
mod estimates;
mod folders;
mod formats;
mod geometry;
mod golden;
mod guides;
mod layouts;
mod motion;
mod narrowing;
#[cfg(feature = "train")]
mod networks;
mod parts;
mod pieces;
mod probes;
mod reports;
mod shrinking;
mod study;
#[cfg(feature = "train")]
mod surrogates;
mod versions;
