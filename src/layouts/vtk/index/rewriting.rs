//! Makes an index list other files, or fewer.

use std::path::Path;

use serde_json::Value;

use super::markup::{self, DROPPED};
use super::mending::mended;
use super::{is_json, listed_file, parse_json, series_listing};
use crate::error::Result;
use crate::layouts::vtk::outline::Node;
use crate::series::Place;

/// The index with each of its listings changed to the file in `files`, or else dropped, and without
/// the arrays that its pieces lack. A whole one that this does not change keeps its bytes.
pub fn rewritten(
    name: &Path,
    bytes: Vec<u8>,
    files: &[Option<String>],
    has_array: impl Fn(Place, &str) -> bool,
) -> Result<Vec<u8>> {
    let bytes = mended(name, &bytes).unwrap_or(bytes);
    if is_json(name) {
        rewritten_series(bytes, files)
    } else {
        rewritten_xml(bytes, files, has_array)
    }
}

fn rewritten_series(bytes: Vec<u8>, files: &[Option<String>]) -> Result<Vec<u8>> {
    let original = parse_json(&bytes)?;
    let mut json = original.clone();
    if let Some(entries) = json.get_mut("files").and_then(Value::as_array_mut) {
        let mut files = files.iter();
        entries.retain_mut(|entry| {
            let Some(Some(file)) = files.next() else {
                return false;
            };
            if series_listing(entry).is_ok_and(|listing| listing.file != *file) {
                entry["name"] = file.as_str().into();
            }
            true
        });
    }
    if json == original {
        return Ok(bytes);
    }
    Ok(format!("{json:#}\n").into())
}

fn rewritten_xml(
    bytes: Vec<u8>,
    files: &[Option<String>],
    has_array: impl Fn(Place, &str) -> bool,
) -> Result<Vec<u8>> {
    let tree = markup::parse(&bytes)?;
    let mut nodes = tree.nodes.clone();
    relist_files(&mut nodes, files);
    mark_missing_arrays(&mut nodes, has_array);
    if nodes == tree.nodes {
        return Ok(bytes);
    }

    Ok(markup::write(nodes, &tree, &bytes))
}

/// Points each listing at its file in `files`, or else marks it as dropped.
fn relist_files(nodes: &mut [Node], files: &[Option<String>]) {
    let mut files = files.iter();
    for node in nodes {
        let Some(listed) = listed_file(node) else {
            continue;
        };
        match files.next().and_then(Option::as_ref) {
            Some(file) if *file == listed => {}
            Some(file) if node.attribute("file").is_some() => node.set("file", file),
            Some(file) => node.set("Source", file),
            None => node.tag = DROPPED.into(),
        }
    }
}

/// Marks as dropped the point and cell arrays that a parallel index declares and its pieces lack.
fn mark_missing_arrays(nodes: &mut [Node], has_array: impl Fn(Place, &str) -> bool) {
    let mut place = None;
    for node in nodes {
        match node.tag.as_str() {
            "PPointData" => place = Some(Place::Point),
            "PCellData" => place = Some(Place::Cell),
            "PPoints" | "PCoordinates" | "PCells" => place = None,
            "PDataArray" | "PArray" => {
                let name = node.attribute("Name").unwrap_or_default();
                let is_missing = place.is_some_and(|place| !has_array(place, name));
                if is_missing {
                    node.tag = DROPPED.into();
                }
            }
            _ => {}
        }
    }
}
