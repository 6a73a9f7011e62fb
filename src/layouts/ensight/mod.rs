//! EnSight Gold, in ascii or C binary. Each part is a series, and the case file is kept byte for byte.

mod case_file;
mod elements;
mod faces;
mod finding;
mod geometry;
mod reader;
mod scanner;
mod sections;
mod variable;

use super::templates::TemplateLayout;

pub const LAYOUT: TemplateLayout = TemplateLayout {
    kind: "ensight",
    find: finding::find,
};
