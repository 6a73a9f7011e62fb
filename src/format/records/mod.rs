//! The stored form of each type. A tag, once released, keeps its meaning.

mod attachment;
mod codec;
mod description;
mod formula;
mod manifest;
mod net;
mod pieces;
mod series;
mod tree;
