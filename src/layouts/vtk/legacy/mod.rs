//! The legacy `.vtk` format, versions 2.0 to 5.1.
//!
//! The outline keeps each keyword's line as one character per byte, so that any encoding survives.

mod read;
mod scanner;
mod write;

pub use read::parse;
pub use write::write;

use crate::series::CellGroup;

/// The tag of the two lines that open a file.
const HEADER: &str = "HEADER";
/// The tag of a comment line.
const COMMENT: &str = "#";
/// The attribute that holds the `METADATA` block after an array.
const METADATA: &str = "METADATA";
/// The tag of an array within a `FIELD`.
const MEMBER: &str = "MEMBER";

/// The topology group that a keyword lists the cells of.
fn group(keyword: &str) -> Option<CellGroup> {
    match keyword {
        "CELLS" => Some(CellGroup::Cells),
        "VERTICES" => Some(CellGroup::Verts),
        "LINES" => Some(CellGroup::Lines),
        "POLYGONS" => Some(CellGroup::Polys),
        "TRIANGLE_STRIPS" => Some(CellGroup::Strips),
        _ => None,
    }
}

fn text_to_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|character| character as u8).collect()
}
