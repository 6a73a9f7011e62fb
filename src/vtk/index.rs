//! Files that list other files: `.pvd`, `.series`, `.pvtu` and its kin, and `.vtm`.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::format::{FileKind, extension};
use super::numbers::parse_list;
use super::outline::Node;
use super::{Format, Outline, xml};
use crate::disk::Input;
use crate::error::{Context, Result, error};
use crate::series::Place;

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
            let label = labels
                .iter()
                .filter(|label| !label.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join("/");
            listings.push(Listing {
                file,
                time: time.map(|[time]| time),
                label,
            });
        }
    }
    Ok(listings)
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
    Ok(if json == original {
        bytes
    } else {
        format!("{json:#}\n").into()
    })
}

fn rewritten_xml(
    bytes: Vec<u8>,
    files: &[Option<String>],
    has_array: impl Fn(Place, &str) -> bool,
) -> Result<Vec<u8>> {
    const DROPPED: &str = "";
    let tree = xml::parse_tree(&Input::from_bytes(bytes.clone()))?;
    let mut nodes = tree.nodes.clone();
    let (mut files, mut place) = (files.iter(), None);
    for node in &mut nodes {
        if let Some(listed) = listed_file(node) {
            match files.next().and_then(Option::as_ref) {
                Some(file) if *file == listed => {}
                Some(file) => node.set(
                    if node.attribute("file").is_some() {
                        "file"
                    } else {
                        "Source"
                    },
                    file,
                ),
                None => node.tag = DROPPED.into(),
            }
        }
        match node.tag.as_str() {
            "PPointData" => place = Some(Place::Point),
            "PCellData" => place = Some(Place::Cell),
            "PPoints" | "PCoordinates" | "PCells" => place = None,
            "PDataArray" | "PArray"
                if place.is_some_and(|place| {
                    !has_array(place, node.attribute("Name").unwrap_or_default())
                }) =>
            {
                node.tag = DROPPED.into();
            }
            _ => {}
        }
    }
    if nodes == tree.nodes {
        return Ok(bytes);
    }
    // An index has field data of its own, such as its time. VTK reads that text without XML's escapes.
    for (node, ranges) in nodes
        .iter_mut()
        .zip(&tree.texts)
        .filter(|(_, ranges)| !ranges.is_empty())
    {
        let texts = ranges
            .iter()
            .map(|range| String::from_utf8_lossy(&bytes[range.start as usize..range.end as usize]));
        node.text = texts
            .collect::<Vec<_>>()
            .join(" ")
            .split_ascii_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
    }
    let mut outline = Outline {
        format: Format::Xml,
        nodes,
    };
    outline.retain(|node| node.tag != DROPPED);
    let mut xml = xml::write_tree(&outline.nodes, tree.appended.is_some()).into_bytes();
    if let Some((node, start)) = &tree.appended {
        let encoding = if node.attribute("encoding") == Some("raw") {
            "raw"
        } else {
            "base64"
        };
        xml.extend(format!("  <AppendedData encoding=\"{encoding}\">").bytes());
        xml.extend(&bytes[*start as usize..]);
    }
    Ok(xml)
}

/// An index of `(file, time)` that ParaView can animate, and its extension: `pvd`, or for the
/// legacy files that a `.pvd` cannot list, `vtk.series`.
pub fn collection(files: &[(String, f64)]) -> (Vec<u8>, &'static str) {
    if files
        .iter()
        .any(|(file, _)| FileKind::of(Path::new(file)) == FileKind::Legacy)
    {
        let files: Vec<_> = files
            .iter()
            .map(|(name, time)| serde_json::json!({"name": name, "time": time}))
            .collect();
        return (
            format!(
                "{:#}\n",
                serde_json::json!({"file-series-version": "1.0", "files": files})
            )
            .into(),
            "vtk.series",
        );
    }
    let mut nodes = vec![
        Node::new(0, "VTKFile", &[("type", "Collection"), ("version", "0.1")]),
        Node::new(1, "Collection", &[]),
    ];
    nodes.extend(files.iter().map(|(file, time)| {
        Node::new(
            2,
            "DataSet",
            &[
                ("timestep", &time.to_string()),
                ("part", "0"),
                ("file", file),
            ],
        )
    }));
    (xml::write_tree(&nodes, false).into(), "pvd")
}

/// The name of the file that the index `name` lists as `file`, with `.` and `..` resolved by their
/// spelling alone.
pub fn resolve(name: &Path, file: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in name
        .parent()
        .unwrap_or(Path::new(""))
        .join(file)
        .components()
    {
        match part {
            Component::CurDir => {}
            Component::ParentDir if resolved.file_name().is_some() => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}
