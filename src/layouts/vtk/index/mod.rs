//! Files that list other files: `.pvd`, `.series`, `.vtm`, `.pvtu`, `.vtpd`, and their kin.

mod collection;
mod markup;
mod matching;
mod mending;
mod rewriting;

use std::path::{Path, PathBuf};

pub use collection::{Moment, collection};
pub use matching::{Folder, Matcher};
pub use rewriting::rewritten;
use serde_json::Value;

use super::format::BYTE_ORDER_MARK;
use super::numbers::parse_list;
use super::outline::Node;
use crate::disk::{extension, without_dots};
use crate::error::{Context, Result, error};

/// The elements whose files are the pieces of one mesh.
const PIECED: [&str; 4] = [
    "Piece",
    "Partitions",
    "vtkPartitionedDataSet",
    "vtkMultiPieceDataSet",
];

/// What an index says.
#[derive(Default)]
pub struct Contents {
    pub listings: Vec<Listing>,
    /// That of all its files, where it is an index of one step.
    pub time: Option<f64>,
    /// Whether it is cut off or malformed, so that these are only its first listings.
    pub is_cut_off: bool,
}

/// One file that an index lists.
#[derive(Debug, Default, PartialEq)]
pub struct Listing {
    /// Relative to the index, with forward slashes.
    pub file: String,
    pub time: Option<f64>,
    /// Tells apart the meshes of one step: a part, or the names of nested blocks.
    pub label: String,
    /// Whether the label is a name, and not just a count.
    pub is_named: bool,
    /// What the index calls it, if it is a piece of a mesh.
    pub rank: Option<String>,
}

impl Listing {
    /// On this machine or on another.
    pub fn is_absolute(&self) -> bool {
        self.file.starts_with('/') || self.file.get(1..3) == Some(":/")
    }
}

fn is_json(name: &Path) -> bool {
    extension(name) == "series"
}

fn listed_file(node: &Node) -> Option<String> {
    node.attribute("file")
        .or(node.attribute("Source"))
        .filter(|file| !file.is_empty())
        .map(|file| file.replace('\\', "/"))
}

fn parse_json(bytes: &[u8]) -> Result<Value> {
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    serde_json::from_slice(text).map_err(|cause| error!(Input, "malformed JSON: {cause}"))
}

fn series_listing(entry: &Value) -> Result<Listing> {
    let file = entry["name"]
        .as_str()
        .ok_or_else(|| error!(Input, "an entry has no name"))?;
    let time = entry["time"]
        .as_f64()
        .or_else(|| entry["time"].as_str()?.trim().parse().ok());
    Ok(Listing {
        file: file.replace('\\', "/"),
        time,
        ..Listing::default()
    })
}

pub fn parse(name: &Path, bytes: &[u8]) -> Result<Contents> {
    let parse_whole = if is_json(name) {
        parse_series
    } else {
        parse_xml
    };
    parse_whole(bytes).or_else(|cause| {
        let mended = mending::mended(name, bytes).and_then(|bytes| parse_whole(&bytes).ok());
        let contents = mended.filter(|contents| !contents.listings.is_empty());
        Ok(Contents {
            is_cut_off: true,
            ..contents.ok_or(cause)?
        })
    })
}

fn parse_series(bytes: &[u8]) -> Result<Contents> {
    let json = parse_json(bytes)?;
    let entries = json["files"]
        .as_array()
        .ok_or_else(|| error!(Input, "it has no list of files"))?;
    Ok(Contents {
        listings: entries.iter().map(series_listing).collect::<Result<_>>()?,
        ..Contents::default()
    })
}

fn parse_xml(bytes: &[u8]) -> Result<Contents> {
    let tree = markup::parse(bytes)?;
    let mut listings = Vec::new();
    // The elements around the current one, outermost first.
    let mut around: Vec<&Node> = Vec::new();
    for node in &tree.nodes {
        around.truncate(node.depth.into());
        if let Some(file) = listed_file(node) {
            listings.push(xml_listing(file, node, &around, listings.len())?);
        }
        around.push(node);
    }
    Ok(Contents {
        listings,
        time: markup::own_time(&tree, bytes),
        is_cut_off: false,
    })
}

fn xml_listing(file: String, node: &Node, around: &[&Node], position: usize) -> Result<Listing> {
    let mut labels: Vec<_> = around.iter().filter_map(|node| own_label(node)).collect();
    let is_pieced = |parent: &&Node| PIECED.contains(&parent.tag.as_str());
    let rank = if node.attribute("Source").is_some() {
        Some(position.to_string())
    } else if around.last().is_some_and(is_pieced) {
        Some(own_label(node).unwrap_or_default().into())
    } else {
        labels.extend(own_label(node));
        None
    };
    Ok(Listing {
        time: listed_time(node).within(|| format!("the time of {file}"))?,
        file,
        label: labels.join("/"),
        is_named: filled(node, "name").is_some(),
        rank,
    })
}

fn filled<'a>(node: &'a Node, attribute: &str) -> Option<&'a str> {
    node.attribute(attribute).filter(|text| !text.is_empty())
}

/// What `node` adds to a label.
fn own_label(node: &Node) -> Option<&str> {
    ["name", "part", "index", "level"]
        .into_iter()
        .find_map(|attribute| filled(node, attribute))
}

fn listed_time(node: &Node) -> Result<Option<f64>> {
    let Some(text) = filled(node, "timestep") else {
        return Ok(None);
    };
    // Fortran writes `1.0D-03`.
    let [time]: [f64; 1] = parse_list(&text.replace(['D', 'd'], "e"))?;
    Ok(time.is_finite().then_some(time))
}

/// The name of the file that the index `name` lists as `file`, with `.` and `..` resolved by their
/// spelling alone.
pub fn resolve(name: &Path, file: &str) -> PathBuf {
    let folder = name.parent().unwrap_or(Path::new(""));
    without_dots(&folder.join(file))
}
