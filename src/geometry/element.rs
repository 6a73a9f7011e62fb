//! Shape functions of the linear cells, and their gradients in space.
//!
//! Guides use them, so the order of the arithmetic is frozen. See "Elements" in `spec/formulas.md`.

use glamx::DVec3 as Vector;

use crate::series::CellKind;

const MOST_CORNERS: usize = 8;
/// Gauss's two points between 0 and 1.
const GAUSS: [f64; 2] = [0.211_324_865_405_187_13, 0.788_675_134_594_812_9];
/// Each of a tetrahedron's four points has the second of these for one corner, and the first for
/// the others.
const TETRAHEDRON_GAUSS: [f64; 2] = [0.138_196_601_125_010_5, 0.585_410_196_624_968_5];
const TRIANGLE_GAUSS: [[f64; 2]; 3] = [
    [1.0 / 6.0, 1.0 / 6.0],
    [2.0 / 3.0, 1.0 / 6.0],
    [1.0 / 6.0, 2.0 / 3.0],
];
const TRIANGLE_CORNERS: [[f64; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
const SQUARE_CORNERS: [[f64; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];

/// Something for each corner of a cell, and zeros after those.
pub type PerCorner<T> = [T; MOST_CORNERS];

/// Each corner's weight at the reference coordinates `at`.
pub fn corner_weights(kind: CellKind, at: Vector) -> PerCorner<f64> {
    let Vector { x: r, y: s, z: t } = at;
    let triangle = [1.0 - r - s, r, s];
    let square = [(1.0 - r) * (1.0 - s), r * (1.0 - s), r * s, (1.0 - r) * s];
    let (base, top): (&[f64], &[f64]) = match kind {
        CellKind::Vertex => (&[1.0], &[]),
        CellKind::Line => (&[1.0 - r, r], &[]),
        CellKind::Triangle => (&triangle, &[]),
        CellKind::Quad => (&square, &[]),
        CellKind::Tetrahedron => (&[1.0 - r - s - t, r, s, t], &[]),
        CellKind::Hexahedron => (&square, &square),
        CellKind::Wedge => (&triangle, &triangle),
        CellKind::Pyramid => (&square, &[1.0]),
    };
    let base_share = if top.is_empty() { 1.0 } else { 1.0 - t };
    let below = base.iter().map(|weight| weight * base_share);
    let mut weights = below.chain(top.iter().map(|weight| weight * t));
    std::array::from_fn(|_| weights.next().unwrap_or(0.0))
}

/// A place in a reference cell.
pub struct Station {
    pub weights: PerCorner<f64>,
    /// The weights' derivatives by the reference coordinates.
    slopes: PerCorner<Vector>,
    /// The part of the reference cell's size that it stands for.
    pub share: f64,
}

/// Places that together stand for a cell.
#[derive(Clone, Copy)]
pub enum Rule {
    Centre,
    Gauss,
    /// One at each corner, in their order.
    Corners,
}

fn layers(base: &[[f64; 2]], heights: &[f64]) -> Vec<Vector> {
    let layer = |&t: &f64| base.iter().map(move |&[r, s]| Vector::new(r, s, t));
    heights.iter().flat_map(layer).collect()
}

impl Rule {
    fn places(self, kind: CellKind) -> Vec<Vector> {
        use CellKind::{Hexahedron, Pyramid, Quad, Tetrahedron, Triangle, Wedge};
        let gauss_square = SQUARE_CORNERS.map(|corner| corner.map(|end| GAUSS[end as usize]));
        let (triangle, square, heights): (&[_], &[_], &[_]) = match self {
            Self::Centre => (&[[1.0 / 3.0; 2]], &[[0.5; 2]], &[0.5]),
            Self::Gauss => (&TRIANGLE_GAUSS, &gauss_square, &GAUSS),
            Self::Corners => (&TRIANGLE_CORNERS, &SQUARE_CORNERS, &[0.0, 1.0]),
        };
        let towards_corners = |[far, near]: [f64; 2]| {
            let others = [[near, far, far], [far, near, far], [far, far, near]];
            [[far; 3]].into_iter().chain(others).map(Vector::from_array)
        };
        match (kind, self) {
            (Tetrahedron, Self::Centre) => vec![Vector::splat(0.25)],
            (Tetrahedron, Self::Gauss) => towards_corners(TETRAHEDRON_GAUSS).collect(),
            (Tetrahedron, Self::Corners) => towards_corners([0.0, 1.0]).collect(),
            // As in VTK.
            (Pyramid, Self::Centre) => vec![Vector::new(0.4, 0.4, 0.2)],
            // The apex has no gradient of its own.
            (Pyramid, Self::Corners) => [layers(square, &[0.0]), vec![Vector::splat(0.5)]].concat(),
            (Hexahedron | Pyramid, _) => layers(square, heights),
            (Wedge, _) => layers(triangle, heights),
            (Quad, _) => layers(square, &[0.0]),
            (Triangle, _) => layers(triangle, &[0.0]),
            _ => Vec::new(),
        }
    }

    /// None for a vertex or a line.
    pub fn stations(self, kind: CellKind) -> Vec<Station> {
        let size = match kind {
            CellKind::Tetrahedron => 1.0 / 6.0,
            CellKind::Triangle | CellKind::Wedge => 0.5,
            _ => 1.0,
        };
        let places = self.places(kind);
        let station = |&at: &Vector| Station {
            share: size / places.len() as f64,
            ..Station::new(kind, at)
        };
        places.iter().map(station).collect()
    }
}

impl Station {
    pub fn new(kind: CellKind, at: Vector) -> Self {
        let weights = corner_weights(kind, at);
        // The weights are linear in each coordinate alone, so a difference is their derivative.
        let ahead = Vector::AXES.map(|axis| corner_weights(kind, at + axis));
        let slope = |corner: usize| ahead.map(|ahead| ahead[corner] - weights[corner]).into();
        Self {
            weights,
            slopes: std::array::from_fn(slope),
            share: 0.0,
        }
    }
}

/// A rule's stations, for every kind of cell.
pub struct Stations(Vec<(CellKind, Vec<Station>)>);

impl Stations {
    pub fn new(rule: impl Fn(CellKind) -> Rule) -> Self {
        Self(
            CellKind::ALL
                .map(|kind| (kind, rule(kind).stations(kind)))
                .into(),
        )
    }

    pub fn of(&self, element: &Element) -> &[Station] {
        let found = self.0.iter().find(|(kind, _)| *kind == element.kind);
        found.map_or(&[], |(_, stations)| stations)
    }
}

/// A linear surface or solid cell, placed in space.
pub struct Element {
    pub kind: CellKind,
    pub nodes: Vec<u32>,
    /// Of each corner from the first.
    offsets: PerCorner<Vector>,
}

impl Element {
    /// None for any other cell.
    pub fn new(cell_type: u8, nodes: &[u32], position: impl Fn(u32) -> Vector) -> Option<Self> {
        let (kind, nodes) =
            CellKind::of(cell_type, nodes).filter(|(kind, _)| kind.corners() > 2)?;
        let first = position(nodes[0]);
        let mut offsets = [Vector::ZERO; MOST_CORNERS];
        for (offset, &node) in offsets.iter_mut().zip(&nodes) {
            *offset = position(node) - first;
        }
        Some(Self {
            kind,
            nodes,
            offsets,
        })
    }

    pub fn is_solid(&self) -> bool {
        !self.kind.faces().is_empty()
    }

    /// Where a station is, from the first corner.
    pub fn offset_of(&self, station: &Station) -> Vector {
        let parts = self.offsets.iter().zip(station.weights);
        parts.map(|(&offset, weight)| offset * weight).sum()
    }

    /// The derivatives of the position. A surface takes its unit normal for the third.
    pub fn tangents(&self, station: &Station) -> [Vector; 3] {
        let [mut by_r, mut by_s, mut by_t] = [Vector::ZERO; 3];
        for (&offset, slope) in self.offsets[..self.nodes.len()].iter().zip(&station.slopes) {
            by_r += offset * slope.x;
            by_s += offset * slope.y;
            by_t += offset * slope.z;
        }
        if !self.is_solid() {
            by_t = direction(by_r.cross(by_s));
        }
        [by_r, by_s, by_t]
    }

    /// The size that the station stands for, and the gradient of each corner's weight there. None
    /// where the cell is flat.
    pub fn gradients(&self, station: &Station) -> Option<(f64, PerCorner<Vector>)> {
        let [by_r, by_s, by_t] = self.tangents(station);
        let normals = [by_s.cross(by_t), by_t.cross(by_r), by_r.cross(by_s)];
        let determinant = by_r.dot(normals[0]);
        let [of_r, of_s, of_t] = normals.map(|normal| normal / determinant);
        let gradient = |slope: Vector| of_r * slope.x + of_s * slope.y + of_t * slope.z;
        let size = determinant.abs() * station.share;
        (determinant != 0.0).then(|| (size, station.slopes.map(gradient)))
    }
}

/// The unit vector along `vector`, or zero if it has no length.
pub fn direction(vector: Vector) -> Vector {
    let length = vector.length();
    if length > 0.0 {
        vector / length
    } else {
        Vector::ZERO
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_gives_a_linear_fields_gradient_and_gauss_the_size() {
        let sizes = [
            (CellKind::Tetrahedron, 1.0 / 6.0),
            (CellKind::Pyramid, 1.0 / 3.0),
            (CellKind::Wedge, 0.5),
            (CellKind::Hexahedron, 1.0),
        ];
        let slope = Vector::new(2.0, -3.0, 5.0);
        for (kind, reference_size) in sizes {
            let mut corners = Rule::Corners.places(kind);
            if kind == CellKind::Pyramid {
                corners[4].z = 1.0;
            }
            let position = |node: u32| {
                let at = corners[node as usize];
                Vector::new(2.0 * at.x + at.y, 3.0 * at.y, at.z - at.x)
            };
            let nodes = Vec::from_iter(0..kind.corners() as u32);
            let element = Element::new(kind as u8, &nodes, position).unwrap();
            let size_by = |rule: Rule| {
                let mut total = 0.0;
                for station in rule.stations(kind) {
                    let (size, gradients) = element.gradients(&station).unwrap();
                    let part = |&node: &u32| gradients[node as usize] * position(node).dot(slope);
                    let gradient: Vector = nodes.iter().map(part).sum();
                    assert!(gradient.abs_diff_eq(slope, 1e-12), "{kind:?}");
                    total += size;
                }
                total
            };
            let [_, _, size] = [Rule::Centre, Rule::Corners, Rule::Gauss].map(size_by);
            assert!((size - 6.0 * reference_size).abs() < 1e-12, "{kind:?}");
        }
    }
}
