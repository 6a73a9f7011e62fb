//! The XML of an index, with the field data that it may have of its own.

use std::ops::Range;
use std::path::Path;

use crate::disk::Input;
use crate::error::Result;
use crate::layouts::vtk::document::{Document, MeshMemo};
use crate::layouts::vtk::outline::{Node, TIME_ARRAYS};
use crate::layouts::vtk::xml::{self, Tree};
use crate::layouts::vtk::{Format, Outline};

/// The tag that marks a node to be dropped with all that it holds.
pub const DROPPED: &str = "";

pub fn parse(bytes: &[u8]) -> Result<Tree> {
    xml::parse_tree(&Input::from_bytes(bytes.into()))
}

/// The file `bytes`, with `nodes` in the place of those of its `tree`.
pub fn write(mut nodes: Vec<Node>, tree: &Tree, bytes: &[u8]) -> Vec<u8> {
    for (node, ranges) in nodes.iter_mut().zip(&tree.texts) {
        if !ranges.is_empty() {
            node.text = array_text(bytes, ranges);
        }
    }
    let mut outline = Outline {
        format: Format::Xml,
        nodes,
    };
    outline.retain(|node| node.tag != DROPPED);
    let mut xml = xml::write_tree(&outline.nodes, tree.appended.is_some()).into_bytes();
    if let Some(tag) = &tree.appended {
        let encoding = if tag.is_raw { "raw" } else { "base64" };
        xml.extend(format!("  <AppendedData encoding=\"{encoding}\">").bytes());
        xml.extend(&bytes[tag.content_start as usize..]);
    }
    xml
}

/// The words in `ranges` with one blank between them, since VTK reads an array's text without
/// XML's escapes.
fn array_text(bytes: &[u8], ranges: &[Range<u64>]) -> String {
    let texts: Vec<_> = ranges
        .iter()
        .map(|range| String::from_utf8_lossy(&bytes[range.start as usize..range.end as usize]))
        .collect();
    let words: Vec<_> = texts
        .iter()
        .flat_map(|text| text.split_ascii_whitespace())
        .collect();
    words.join(" ")
}

/// The time in the index's field data. It may be in any encoding, so the index is read as a
/// dataset that has nothing else.
pub fn own_time(tree: &Tree, bytes: &[u8]) -> Option<f64> {
    const KIND: &str = "PolyData";
    let is_time = |name: &str| TIME_ARRAYS.contains(&name);
    let has_time = |node: &Node| node.attribute("Name").is_some_and(is_time);
    if !tree.nodes.iter().any(has_time) {
        return None;
    }
    let mut nodes = tree.nodes.clone();
    for node in &mut nodes {
        match (node.depth, node.tag.as_str()) {
            (0, "VTKFile") => node.set("type", KIND),
            (_, "FieldData") => {}
            (1, _) => node.tag = KIND.into(),
            (_, "DataArray" | "Array") => {}
            _ => node.tag = DROPPED.into(),
        }
    }
    let dataset = Input::from_bytes(write(nodes, tree, bytes));
    let document = Document::parse(Path::new("index.vtp"), dataset).ok()?;
    document.step(0, 0, &MeshMemo::default()).ok()?.time
}
