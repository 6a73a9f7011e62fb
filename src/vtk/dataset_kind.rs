//! Which of VTK's datasets a mesh is.

use super::numbers::parse_list;
use super::outline::Node;
use super::{Format, Outline};
use crate::error::{Context, Result};
use crate::series::{Lattice, Mesh, POLY_GROUPS, Points, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DatasetKind {
    ImageData(Placement),
    RectilinearGrid,
    StructuredGrid,
    PolyData,
    UnstructuredGrid,
}

/// An image's points are `origin + direction × (spacing × index)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub origin: [f64; 3],
    pub spacing: [f64; 3],
    /// Row after row.
    pub direction: [f64; 9],
}

impl Placement {
    pub(super) const PLAIN: Self = Self {
        origin: [0.0; 3],
        spacing: [1.0; 3],
        direction: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
    };

    fn parse([origin, spacing, direction]: [Option<&str>; 3]) -> Result<Self> {
        fn numbers<const N: usize>(
            text: Option<&str>,
            default: [f64; N],
            name: &str,
        ) -> Result<[f64; N]> {
            text.filter(|text| !text.trim().is_empty())
                .map_or(Ok(default), parse_list)
                .within(|| format!("its {name}"))
        }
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
            nodes
                .iter()
                .find(|node| tags.contains(&node.tag.as_str()))
                .map(|node| &*node.text)
        };
        Self::parse([
            text(&["ORIGIN"]),
            text(&["SPACING", "ASPECT_RATIO"]),
            text(&["DIRECTION"]),
        ])
    }

    pub(super) fn lattice(&self, extent: [i64; 6]) -> Result<Lattice> {
        Lattice::uniform(extent, self.origin, self.spacing, self.direction)
    }

    /// That of a lattice whose axes are just the indices in its `extent`.
    fn of_lattice(lattice: &Lattice, extent: &[i64]) -> Option<Self> {
        let is_indices = |axis: usize| {
            let values = &lattice.axes[axis];
            values.scalar() == Scalar::Float64
                && values
                    .to_f64()
                    .into_iter()
                    .zip(extent[2 * axis]..)
                    .all(|(x, index)| x == index as f64)
        };
        if !(0..3).all(is_indices) {
            return None;
        }
        let frame = lattice.frame;
        let spacing =
            [0, 1, 2].map(|axis| frame[0][axis].hypot(frame[1][axis]).hypot(frame[2][axis]));
        let cosine = |at: usize| match spacing[at % 3] {
            0.0 => Self::PLAIN.direction[at],
            length => frame[at / 3][at % 3] / length,
        };
        Some(Self {
            origin: frame.map(|row| row[3]),
            spacing,
            direction: std::array::from_fn(cosine),
        })
    }
}

impl DatasetKind {
    /// The kind that holds a mesh which came from no file.
    pub fn of_mesh(mesh: &Mesh) -> Self {
        let topology = mesh.topology();
        match (topology.grid(), mesh.points()) {
            (Some(_), Points::Lattice(lattice)) => {
                Placement::of_lattice(lattice, topology.list("extent"))
                    .map_or(Self::RectilinearGrid, Self::ImageData)
            }
            (Some(_), Points::Listed(_)) => Self::StructuredGrid,
            _ if POLY_GROUPS
                .iter()
                .any(|group| !topology.group(group).1.is_empty()) =>
            {
                Self::PolyData
            }
            _ => Self::UnstructuredGrid,
        }
    }

    /// What the file of a `mesh` says it is, which the mesh alone does not always tell.
    pub(crate) fn of_file(outline: &Outline, mesh: &Mesh) -> Result<Self> {
        let nodes = &outline.nodes;
        let named = |tag: &str| nodes.iter().find(|node| node.tag == tag);
        let declared =
            |kind: &str| named("DATASET").is_some_and(|node| node.text.eq_ignore_ascii_case(kind));
        Ok(match (Self::of_mesh(mesh), named("ImageData")) {
            (Self::ImageData(_), Some(image)) => Self::ImageData(Placement::of_xml(image)?),
            (Self::ImageData(_), _) if declared("STRUCTURED_POINTS") => {
                Self::ImageData(Placement::of_legacy(nodes)?)
            }
            (Self::ImageData(_), _) if outline.format != Format::Png => Self::RectilinearGrid,
            (Self::UnstructuredGrid, _) if named("PolyData").is_some() || declared("POLYDATA") => {
                if mesh.topology().cell_count() == 0 {
                    Self::PolyData
                } else {
                    Self::UnstructuredGrid
                }
            }
            (kind, _) => kind,
        })
    }

    /// VTK's name for it, and the extension of its XML files.
    pub fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::ImageData(_) => ("ImageData", "vti"),
            Self::RectilinearGrid => ("RectilinearGrid", "vtr"),
            Self::StructuredGrid => ("StructuredGrid", "vts"),
            Self::PolyData => ("PolyData", "vtp"),
            Self::UnstructuredGrid => ("UnstructuredGrid", "vtu"),
        }
    }
}
