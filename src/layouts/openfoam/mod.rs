//! OpenFOAM's own cases: ascii, binary or gzipped, and whole, decomposed or collated.
//!
//! A region's cells are one series, however many ranks they are on. Its inner faces and each of its
//! patches are others.

mod case;
mod cells;
mod dictionary;
mod domain;
mod field;
mod field_file;
mod file;
mod fluid;
mod mesh_files;
mod poly_mesh;
mod reader;
mod scanner;
mod time;
mod units;

use super::templates::TemplateLayout;

pub const LAYOUT: TemplateLayout = TemplateLayout {
    kind: "openfoam",
    find: case::find,
};
