//! Which of VTK's datasets a file says it holds.

use super::numbers::parse_list;
use super::outline::Node;
use super::{Format, Outline};
use crate::error::{Context, Result};
use crate::series::{DatasetKind, Mesh, Placement};

fn numbers<const N: usize>(text: Option<&str>, default: [f64; N], name: &str) -> Result<[f64; N]> {
    match text.filter(|text| !text.trim().is_empty()) {
        Some(text) => parse_list(text).within(|| format!("its {name}")),
        None => Ok(default),
    }
}

impl Placement {
    fn parse([origin, spacing, direction]: [Option<&str>; 3]) -> Result<Self> {
        Ok(Self {
            origin: numbers(origin, Self::PLAIN.origin, "origin")?,
            spacing: numbers(spacing, Self::PLAIN.spacing, "spacing")?,
            direction: numbers(direction, Self::PLAIN.direction, "direction")?,
        })
    }

    pub(super) fn of_xml(image: &Node) -> Result<Self> {
        Self::parse(["Origin", "Spacing", "Direction"].map(|name| image.attribute(name)))
    }

    pub(super) fn of_legacy(nodes: &[Node]) -> Result<Self> {
        let text = |tags: &[&str]| {
            let found = nodes.iter().rfind(|node| tags.contains(&node.tag.as_str()));
            found.map(|node| &*node.text)
        };
        Self::parse([
            text(&["ORIGIN"]),
            text(&["SPACING", "ASPECT_RATIO"]),
            text(&["DIRECTION"]),
        ])
    }
}

/// What the file of a `mesh` says it is, which the mesh alone does not always tell.
pub fn of_file(outline: &Outline, mesh: &Mesh) -> Result<DatasetKind> {
    let named = |tag: &str| outline.nodes.iter().find(|node| node.tag == tag);
    let declared =
        |kind: &str| named("DATASET").is_some_and(|node| node.text.eq_ignore_ascii_case(kind));
    let is_polydata = named("PolyData").is_some() || declared("POLYDATA");
    let has_cells = mesh.topology().cell_count() > 0;
    Ok(match (DatasetKind::of_mesh(mesh), named("ImageData")) {
        (DatasetKind::ImageData(_), Some(image)) => {
            DatasetKind::ImageData(Placement::of_xml(image)?)
        }
        (DatasetKind::ImageData(_), _) if declared("STRUCTURED_POINTS") => {
            DatasetKind::ImageData(Placement::of_legacy(&outline.nodes)?)
        }
        (DatasetKind::ImageData(_), _) if outline.format != Format::Png => {
            DatasetKind::RectilinearGrid
        }
        (DatasetKind::UnstructuredGrid, _) if is_polydata && !has_cells => DatasetKind::PolyData,
        (kind, _) => kind,
    })
}

/// That of the kind's XML files.
pub fn extension(kind: DatasetKind) -> &'static str {
    match kind {
        DatasetKind::ImageData(_) => "vti",
        DatasetKind::RectilinearGrid => "vtr",
        DatasetKind::StructuredGrid => "vts",
        DatasetKind::PolyData => "vtp",
        DatasetKind::UnstructuredGrid => "vtu",
    }
}
