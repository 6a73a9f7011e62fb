//! Files that list other files: `.pvd`, `.series`, `.pvtu` and its kin, and `.vtm`.

use std::path::Path;

use serde_json::Value;

use super::format::{FileKind, extension};
use super::numbers::parse_list;
use super::outline::Node;
use super::{Format, Outline, xml};
use crate::disk::Input;
use crate::error::{Context, Result, error};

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
    serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
        .map_err(|cause| error!(Input, "malformed JSON: {cause}"))
}

fn series_listing(entry: &Value) -> Result<Listing> {
    let file = entry["name"].as_str().ok_or_else(|| error!(Input, "an entry has no name"))?;
    let time = entry["time"].as_f64().or_else(|| entry["time"].as_str()?.trim().parse().ok());
    Ok(Listing { file: file.replace('\\', "/"), time, label: String::new() })
}

pub fn parse(name: &Path, bytes: Vec<u8>) -> Result<Vec<Listing>> {
    if extension(name) == "series" {
        return parse_json(&bytes)?["files"]
            .as_array()
            .ok_or_else(|| error!(Input, "it has no list of files"))?
            .iter()
            .map(series_listing)
            .collect();
    }
    let mut listings = Vec::new();
    let mut labels: Vec<String> = Vec::new();
    for node in xml::parse_tree(&Input::from_bytes(bytes))?.nodes {
        labels.truncate(node.depth.into());
        let label = match node.tag.as_str() {
            "Piece" if node.attribute("Source").is_some() => listings.len().to_string(),
            _ => ["name", "part", "index"]
                .into_iter()
                .find_map(|key| node.attribute(key).filter(|text| !text.is_empty()))
                .unwrap_or_default()
                .into(),
        };
        labels.push(label);
        if let Some(file) = listed_file(&node) {
            let time = node
                .attribute("timestep")
                .filter(|text| !text.is_empty())
                .map(parse_list::<f64, 1>)
                .transpose()
                .within(|| format!("the time of {file}"))?;
            let label = labels.iter().filter(|label| !label.is_empty()).cloned().collect::<Vec<_>>().join("/");
            listings.push(Listing { file, time: time.map(|[time]| time), label });
        }
    }
    Ok(listings)
}

/// The index without the files and arrays that were not restored. One that loses nothing keeps its
/// bytes.
pub fn narrowed(
    name: &Path,
    bytes: Vec<u8>,
    has_file: impl Fn(&str) -> bool,
    has_array: impl Fn(&str) -> bool,
) -> Result<Vec<u8>> {
    if extension(name) == "series" {
        let original = parse_json(&bytes)?;
        let mut json = original.clone();
        if let Some(files) = json.get_mut("files").and_then(Value::as_array_mut) {
            files.retain(|entry| series_listing(entry).is_ok_and(|listing| has_file(&listing.file)));
        }
        return Ok(if json == original { bytes } else { format!("{json:#}\n").into() });
    }
    let mut outline = Outline { format: Format::Xml, nodes: xml::parse_tree(&Input::from_bytes(bytes.clone()))?.nodes };
    let before = outline.nodes.len();
    let mut parent = String::new();
    outline.retain(|node| match node.tag.as_str() {
        "PDataArray" => {
            !matches!(parent.as_str(), "PPointData" | "PCellData")
                || has_array(node.attribute("Name").unwrap_or_default())
        }
        tag => {
            parent = tag.into();
            listed_file(node).is_none_or(|file| has_file(&file))
        }
    });
    if outline.nodes.len() == before {
        return Ok(bytes);
    }
    // The parser does not keep the values of an index's own field data.
    outline.retain(|node| node.tag != "FieldData");
    Ok(xml::write_tree(&outline.nodes, false).into())
}

/// An index of `(file, time)` that ParaView can animate, and its extension: `pvd`, or for the
/// legacy files that a `.pvd` cannot list, `vtk.series`.
pub fn collection(files: &[(String, f64)]) -> (Vec<u8>, &'static str) {
    if files.iter().any(|(file, _)| FileKind::of(Path::new(file)) == FileKind::Legacy) {
        let files: Vec<_> = files.iter().map(|(name, time)| serde_json::json!({"name": name, "time": time})).collect();
        return (
            format!("{:#}\n", serde_json::json!({"file-series-version": "1.0", "files": files})).into(),
            "vtk.series",
        );
    }
    let mut nodes =
        vec![Node::new(0, "VTKFile", &[("type", "Collection"), ("version", "0.1")]), Node::new(1, "Collection", &[])];
    nodes.extend(files.iter().map(|(file, time)| {
        Node::new(2, "DataSet", &[("timestep", &time.to_string()), ("part", "0"), ("file", file)])
    }));
    (xml::write_tree(&nodes, false).into(), "pvd")
}

/// The name of the file that the index `name` lists as `file`, with `.` and `..` resolved.
pub fn resolve(name: &Path, file: &str) -> std::path::PathBuf {
    super::catalog::normalised(&name.parent().unwrap_or(Path::new("")).join(file))
}
