//! Files that list other files: `.pvd`, `.series`, `.pvtu` and its kin, and `.vtm`.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::format::FileKind;
use super::numbers::parse_list;
use super::outline::Node;
use super::{Format, Outline, xml};
use crate::disk::{Input, extension};
use crate::error::{Context, Result, error};
use crate::series::Place;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// The tag that marks a node to be dropped with all that it holds.
const DROPPED: &str = "";

/// One file that an index lists.
#[derive(Debug, PartialEq)]
pub struct Listing {
    /// Relative to the index, with forward slashes.
    pub file: String,
    pub time: Option<f64>,
    /// Tells apart the files of one step: a part, a rank, or the names of nested blocks.
    pub label: String,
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
        label: String::new(),
    })
}

pub fn parse(name: &Path, bytes: Vec<u8>) -> Result<Vec<Listing>> {
    if extension(name) == "series" {
        parse_series(&bytes)
    } else {
        parse_xml(bytes)
    }
}

fn parse_series(bytes: &[u8]) -> Result<Vec<Listing>> {
    let json = parse_json(bytes)?;
    let entries = json["files"]
        .as_array()
        .ok_or_else(|| error!(Input, "it has no list of files"))?;
    entries.iter().map(series_listing).collect()
}

fn parse_xml(bytes: Vec<u8>) -> Result<Vec<Listing>> {
    let tree = xml::parse_tree(&Input::from_bytes(bytes))?;
    let mut listings = Vec::new();
    // Of the current element and those around it, outermost first.
    let mut labels: Vec<String> = Vec::new();
    for node in tree.nodes {
        labels.truncate(node.depth.into());
        labels.push(own_label(&node, listings.len()));
        let Some(file) = listed_file(&node) else {
            continue;
        };
        let time = listed_time(&node).within(|| format!("the time of {file}"))?;
        let parts: Vec<&str> = labels
            .iter()
            .map(String::as_str)
            .filter(|label| !label.is_empty())
            .collect();
        let label = parts.join("/");
        listings.push(Listing { file, time, label });
    }
    Ok(listings)
}

/// What `node` adds to a label. A parallel piece has no name, so it goes by its `rank`.
fn own_label(node: &Node, rank: usize) -> String {
    if node.tag == "Piece" && node.attribute("Source").is_some() {
        return rank.to_string();
    }
    let label = ["name", "part", "index"]
        .into_iter()
        .find_map(|key| node.attribute(key).filter(|text| !text.is_empty()));
    label.unwrap_or_default().into()
}

fn listed_time(node: &Node) -> Result<Option<f64>> {
    let Some(text) = node.attribute("timestep").filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let [time] = parse_list(text)?;
    Ok(Some(time))
}

/// The index with each of its listings changed to the file in `files`, or else dropped, and without
/// the arrays that its pieces lack. One that this does not change keeps its bytes.
pub fn rewritten(
    name: &Path,
    bytes: Vec<u8>,
    files: &[Option<String>],
    has_array: impl Fn(Place, &str) -> bool,
) -> Result<Vec<u8>> {
    if extension(name) == "series" {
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
    let tree = xml::parse_tree(&Input::from_bytes(bytes.clone()))?;
    let mut nodes = tree.nodes.clone();
    relist_files(&mut nodes, files);
    mark_missing_arrays(&mut nodes, has_array);
    if nodes == tree.nodes {
        return Ok(bytes);
    }

    // An index has field data of its own, such as its time.
    for (node, ranges) in nodes.iter_mut().zip(&tree.texts) {
        if !ranges.is_empty() {
            node.text = array_text(&bytes, ranges);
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
    Ok(xml)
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

/// An index of `(file, time)` that ParaView can animate, and its extension: `pvd`, or for the
/// legacy files that a `.pvd` cannot list, `vtk.series`.
pub fn collection(files: &[(String, f64)]) -> (Vec<u8>, &'static str) {
    let has_legacy = files
        .iter()
        .any(|(file, _)| FileKind::of(Path::new(file)) == FileKind::Legacy);
    if has_legacy {
        (series_text(files).into(), "vtk.series")
    } else {
        (pvd_text(files).into(), "pvd")
    }
}

fn series_text(files: &[(String, f64)]) -> String {
    let entries: Vec<_> = files
        .iter()
        .map(|(name, time)| serde_json::json!({"name": name, "time": time}))
        .collect();
    let json = serde_json::json!({"file-series-version": "1.0", "files": entries});
    format!("{json:#}\n")
}

fn pvd_text(files: &[(String, f64)]) -> String {
    let mut nodes = vec![
        Node::new(0, "VTKFile", &[("type", "Collection"), ("version", "0.1")]),
        Node::new(1, "Collection", &[]),
    ];
    for (file, time) in files {
        let time = time.to_string();
        let attributes = [("timestep", time.as_str()), ("part", "0"), ("file", file)];
        nodes.push(Node::new(2, "DataSet", &attributes));
    }
    xml::write_tree(&nodes, false)
}

/// The name of the file that the index `name` lists as `file`, with `.` and `..` resolved by their
/// spelling alone.
pub fn resolve(name: &Path, file: &str) -> PathBuf {
    let folder = name.parent().unwrap_or(Path::new(""));
    let mut resolved = PathBuf::new();
    for part in folder.join(file).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if resolved.file_name().is_some() => {
                resolved.pop();
            }
            other => resolved.push(other),
        }
    }
    resolved
}
