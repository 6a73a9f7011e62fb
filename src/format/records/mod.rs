//! The stored form of each type. A tag, once released, keeps its meaning.

mod attachment;
mod codec;
mod formula;
mod manifest;
mod net;
mod pieces;
mod series;
mod tree;
