//! Finds the cell that a point is in.

use glamx::DVec3 as Vector;

use super::shape::{Cell, SLACK};
use crate::geometry::Volume;

/// Where a point is in a mesh.
#[derive(Clone)]
pub enum Location {
    Outside,
    /// Within the bounding box of a cell of this VTK type, which we have no shape functions for.
    Unsupported(u8),
    Inside {
        cell: usize,
        weights: Vec<(u32, f64)>,
    },
}

/// The low and high corners of a box around `nodes`, with room for rounding.
fn bounding_box(nodes: &[u32], positions: &[[f64; 3]]) -> [Vector; 2] {
    let mut low = Vector::INFINITY;
    let mut high = Vector::NEG_INFINITY;
    for &node in nodes {
        let corner = Vector::from_array(positions[node as usize]);
        low = low.min(corner);
        high = high.max(corner);
    }
    let margin = SLACK * low.distance(high);
    [low - margin, high + margin]
}

/// One pass over the cells, trying each on the points within its bounding box.
pub fn locate(cells: &Volume, positions: &[[f64; 3]], points: &[[f64; 3]]) -> Vec<Location> {
    let mut by_x: Vec<_> = (0..points.len()).collect();
    by_x.sort_by(|&a, &b| points[a][0].total_cmp(&points[b][0]));
    let mut locations = vec![Location::Outside; points.len()];
    for (index, vtk_type, nodes) in cells.iter() {
        if nodes.len() <= 2 {
            continue;
        }
        let [low, high] = bounding_box(nodes, positions);
        let first = by_x.partition_point(|&at| points[at][0] < low.x);
        let within_x = by_x[first..]
            .iter()
            .take_while(|&&at| points[at][0] <= high.x);
        for &at in within_x {
            let point = Vector::from_array(points[at]);
            let is_found = matches!(locations[at], Location::Inside { .. });
            if is_found || point.cmplt(low).any() || point.cmpgt(high).any() {
                continue;
            }
            let Some(cell) = Cell::new(cells, index) else {
                locations[at] = Location::Unsupported(vtk_type);
                continue;
            };
            if let Some(weights) = cell.weights_at(point, |node| positions[node as usize].into()) {
                locations[at] = Location::Inside {
                    cell: index,
                    weights,
                };
            }
        }
    }
    locations
}
