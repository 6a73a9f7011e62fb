//! EnSight's kinds of element.

use crate::error::{Result, error};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// VTK's type, and for each of its points the one of EnSight's that it is.
    Fixed(u8, &'static [usize]),
    Polygon,
    Polyhedron,
}

const IN_ORDER: [usize; 20] = [
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
];

impl Kind {
    /// A ghost element is like any other.
    pub fn named(name: &str) -> Result<Self> {
        let plain = |vtk_type, points: usize| Self::Fixed(vtk_type, &IN_ORDER[..points]);
        Ok(match name.trim_start_matches("g_") {
            "point" => plain(1, 1),
            "bar2" => plain(3, 2),
            "bar3" => Self::Fixed(21, &[0, 2, 1]),
            "tria3" => plain(5, 3),
            "tria6" => plain(22, 6),
            "quad4" => plain(9, 4),
            "quad8" => plain(23, 8),
            "tetra4" => plain(10, 4),
            "tetra10" => plain(24, 10),
            "pyramid5" => plain(14, 5),
            "pyramid13" => plain(27, 13),
            "penta6" => plain(13, 6),
            "penta15" => plain(26, 15),
            "hexa8" => plain(12, 8),
            "hexa20" => plain(25, 20),
            "nsided" => Self::Polygon,
            "nfaced" => Self::Polyhedron,
            _ => return Err(error!(Input, "{name:?} is no kind of element")),
        })
    }

    /// Whether polydata can hold it as a polygon.
    pub fn is_polygon(self) -> bool {
        matches!(self, Self::Polygon | Self::Fixed(5 | 9, _))
    }
}
