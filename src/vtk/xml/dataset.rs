//! Gives meaning to the elements of a `.vtu`, `.vtp`, `.vti`, `.vtr` or `.vts` file.

use std::collections::HashSet;

use super::payload::{Binary, Compressor, Declared, Encoded, Spelling, is_padding};
use super::trailer;
use super::tree::{Tree, is_array, parse_tree};
use crate::disk::Input;
use crate::error::{Context, Result, bail, ensure, error};
use crate::series::{FieldKey, POLY_GROUPS, Place, Scalar};
use crate::vtk::document::{Payload, Piece};
use crate::vtk::numbers::parse_list;
use crate::vtk::outline::Node;
use crate::vtk::{Format, Outline, Placement, Role, Slot};

const DATASETS: [&str; 5] = [
    "UnstructuredGrid",
    "PolyData",
    "ImageData",
    "RectilinearGrid",
    "StructuredGrid",
];

fn numbers<T: std::str::FromStr, const N: usize>(
    node: &Node,
    name: &str,
    default: [T; N],
) -> Result<[T; N]> {
    let text = node.attribute(name).filter(|text| !text.trim().is_empty());
    text.map_or(Ok(default), parse_list)
        .within(|| format!("attribute {name}"))
}

fn count(node: &Node, name: &str, default: usize) -> Result<usize> {
    Ok(numbers(node, name, [default])?[0])
}

/// Takes the attributes that describe the encoding off the root, since we write our own.
fn take_binary(root: &mut Node) -> Result<Binary> {
    let compressor = match root.remove("compressor").as_deref() {
        None | Some("") => None,
        Some("vtkZLibDataCompressor") => Some(Compressor::Zlib),
        Some("vtkLZ4DataCompressor") => Some(Compressor::Lz4),
        Some("vtkLZMADataCompressor") => Some(Compressor::Lzma),
        Some(other) => bail!(Input, "the compressor {other} is not supported"),
    };
    let header_bytes = match root.remove("header_type").as_deref() {
        None | Some("UInt32") => 4,
        Some("UInt64") => 8,
        Some(other) => bail!(Input, "the header type {other} is not supported"),
    };
    Ok(Binary {
        big_endian: root.remove("byte_order").as_deref() == Some("BigEndian"),
        header_bytes,
        compressor,
    })
}

/// The data after the XML, in which arrays are found by offset.
struct Appended {
    spelling: Spelling,
    start: u64,
    end: u64,
    /// Sorted, and followed by the length of the data.
    offsets: Vec<u64>,
}

impl Appended {
    fn locate(tree: &Tree, input: &Input) -> Result<Option<Self>> {
        let Some((node, after_tag)) = &tree.appended else {
            return Ok(None);
        };
        let end = trailer::appended_end(input, *after_tag)?;
        let start = after_tag
            + memchr::memchr(b'_', &input.read(*after_tag..after_tag + 4096)?)
                .map_or(0, |underscore| underscore as u64 + 1);
        let mut offsets: Vec<u64> = tree
            .nodes
            .iter()
            .filter(|node| is_array(node))
            .filter_map(|node| node.attribute("offset")?.trim().parse().ok())
            .collect();
        let length = end.saturating_sub(start);
        offsets.retain(|&offset| offset < length);
        offsets.sort_unstable();
        offsets.push(length);
        let is_all_used = offsets[0] <= 4096 && is_padding(&input.read(start..start + offsets[0])?);
        ensure!(
            is_all_used,
            Input,
            "its appended data starts with {} bytes that belong to no array",
            offsets[0]
        );
        let spelling = if node.attribute("encoding") == Some("raw") {
            Spelling::Raw
        } else {
            Spelling::Base64
        };
        Ok(Some(Self {
            spelling,
            start,
            end,
            offsets,
        }))
    }

    fn range(&self, offset: u64) -> Result<std::ops::Range<u64>> {
        let next = self
            .offsets
            .get(self.offsets.partition_point(|&other| other <= offset))
            .or(self.offsets.last());
        let end = next
            .filter(|&&end| end >= offset)
            .ok_or_else(|| error!(Input, "its offset lies beyond the end of the file"))?;
        Ok(self.start + offset..self.start + end)
    }
}

fn declare_piece(node: &Node, dataset: &Node) -> Result<Piece> {
    let mut piece = Piece {
        points: count(node, "NumberOfPoints", 0)?,
        ..Piece::default()
    };
    for group in POLY_GROUPS.iter().chain(&["Cells"]) {
        piece.cells = piece
            .cells
            .saturating_add(count(node, &format!("NumberOf{group}"), 0)?);
    }
    if node.attribute("Extent").is_some() {
        let extent = numbers(node, "Extent", [0; 6])?;
        piece.set_extent(extent);
        if dataset.tag == "ImageData" {
            piece.lattice = Some(Placement::of_xml(dataset)?.lattice(extent)?);
        }
    }
    Ok(piece)
}

/// `taken` holds the geometry that the piece already has. Anything beyond it is kept as field data.
fn role(
    parent: &str,
    name: &str,
    scalar: Scalar,
    components: usize,
    taken: &mut HashSet<Role>,
) -> Role {
    let geometry = match parent {
        "Points" => Some(Role::Points),
        "Coordinates" => (0..3).map(Role::Axis).find(|axis| !taken.contains(axis)),
        "Cells" | "Verts" | "Lines" | "Polys" | "Strips" => {
            Some(Role::Topology(format!("{parent}/{name}"), scalar))
        }
        _ => None,
    };
    let place = match parent {
        "PointData" => Place::Point,
        "CellData" => Place::Cell,
        _ => Place::Field,
    };
    let is_new = |role: &Role| match role {
        Role::Topology(list, _) => taken.insert(Role::Topology(list.clone(), Scalar::Int64)),
        _ => taken.insert(role.clone()),
    };
    geometry.filter(is_new).unwrap_or_else(|| {
        Role::Data(FieldKey {
            name: name.into(),
            place,
            scalar,
            components,
            copy: 0,
        })
    })
}

pub fn parse_dataset(input: &Input) -> Result<(Outline, Vec<Piece>)> {
    let mut tree = parse_tree(input)?;
    let appended = Appended::locate(&tree, input)?;
    let root = tree
        .nodes
        .iter()
        .position(|node| node.tag == "VTKFile")
        .unwrap_or(0);
    let end = appended.as_ref().map_or(tree.end, |appended| appended.end);
    // We end our own files with appended data, so comments from after the root go before it.
    let mut nodes = std::mem::take(&mut tree.asides);
    nodes.extend(trailer::comments(input, end, appended.is_some())?);
    let kind = tree.nodes[root].attribute("type").unwrap_or_default();
    ensure!(
        DATASETS.contains(&kind),
        Input,
        "the VTK type {kind:?} is not supported"
    );
    let dataset = tree
        .nodes
        .iter()
        .find(|node| node.depth == 1 && node.tag == kind)
        .ok_or_else(|| error!(Input, "it has no <{kind}> element"))?
        .clone();
    let binary = take_binary(&mut tree.nodes[root])?;

    // Field data may come before the first piece, and is kept with it.
    let mut pieces = vec![Piece::default()];
    let mut has_piece = false;
    let (mut ancestors, mut taken) = (Vec::<String>::new(), HashSet::new());
    let mut dropped_depth = None;
    for (mut node, text) in tree.nodes.into_iter().zip(tree.texts) {
        // VTK caches ranges here. They would go stale, and it recomputes them.
        let is_range = node.tag == "InformationKey"
            && node
                .attribute("name")
                .is_some_and(|name| name.starts_with("L2_NORM_"));
        dropped_depth = dropped_depth
            .filter(|&depth| node.depth > depth)
            .or(is_range.then_some(node.depth));
        ensure!(
            dropped_depth.is_none() || is_range || node.tag == "Value",
            Input,
            "<{}> is out of place",
            node.tag
        );
        if dropped_depth.is_some() {
            continue;
        }
        ancestors.truncate(node.depth.into());
        if node.tag == "Piece" {
            let arrays = if has_piece {
                Vec::new()
            } else {
                pieces.pop().unwrap_or_default().arrays
            };
            pieces.push(Piece {
                arrays,
                ..declare_piece(&node, &dataset)?
            });
            has_piece = true;
            taken.clear();
        } else if is_array(&node) {
            let name = node.attribute("Name").unwrap_or_default().to_owned();
            let index = if ancestors.iter().any(|tag| tag == "Piece") {
                pieces.len() - 1
            } else {
                0
            };
            let mut encoded = take_encoding(&mut node, text, appended.as_ref(), binary)
                .within(|| format!("array {name}"))?;
            let role = role(
                ancestors.last().map_or("", String::as_str),
                &name,
                encoded.scalar,
                encoded.components,
                &mut taken,
            );
            let Piece { points, cells, .. } = pieces[index];
            encoded.declared = match &role {
                Role::Data(key) if key.place == Place::Point => Declared::Tuples(points),
                Role::Data(key) if key.place == Place::Cell => Declared::Tuples(cells),
                Role::Data(_) => encoded.declared,
                Role::Points | Role::Axis(_) => Declared::Tuples(points),
                Role::Topology(..) => Declared::Nodes(points.saturating_add(cells)),
            };
            node.slot = Some(Slot {
                piece: index as u32,
                role,
                step: None,
            });
            pieces[index]
                .arrays
                .push((nodes.len(), Payload::Encoded(encoded)));
        }
        // We encode arrays anew, so the data of any other element would be lost.
        ensure!(
            !matches!(node.attribute("format"), Some("appended" | "binary")),
            Input,
            "<{}> holds data but is not an array",
            node.tag
        );
        ancestors.push(node.tag.clone());
        nodes.push(node);
    }
    Ok((
        Outline {
            format: Format::Xml,
            nodes,
        },
        pieces,
    ))
}

/// Takes the attributes that describe the encoding off an array's element.
fn take_encoding(
    node: &mut Node,
    text: Vec<std::ops::Range<u64>>,
    appended: Option<&Appended>,
    binary: Binary,
) -> Result<Encoded> {
    let name = node.attribute("type").unwrap_or_default();
    let scalar = Scalar::ALL
        .into_iter()
        .find(|scalar| scalar.to_string() == name)
        .ok_or_else(|| error!(Input, "the type {name:?} is not supported"))?;
    let (spelling, ranges) = match (node.remove("format").as_deref(), appended) {
        (Some("appended"), Some(appended)) => (
            appended.spelling,
            vec![appended.range(count(node, "offset", 0)? as u64)?],
        ),
        (Some("appended"), None) => {
            bail!(Input, "it is appended, but the file has no appended data")
        }
        (Some("binary"), _) => (Spelling::Base64, text),
        (Some("ascii") | None, _) => (Spelling::Ascii, text),
        (Some(other), _) => bail!(Input, "the format {other:?} is not supported"),
    };
    node.attributes
        .retain(|(name, _)| !matches!(name.as_str(), "offset" | "RangeMin" | "RangeMax"));
    Ok(Encoded {
        ranges,
        spelling,
        binary,
        scalar,
        components: count(node, "NumberOfComponents", 1)?.max(1),
        declared: match count(node, "NumberOfTuples", usize::MAX)? {
            usize::MAX => Declared::Nodes(0),
            tuples => Declared::Tuples(tuples),
        },
    })
}
