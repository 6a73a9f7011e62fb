//! Means between points and cells.

use super::patches::Patches;
use super::rows::{RowOf, Source, Sums};
use super::terms::Operator;
use crate::geometry::{Body, Bulk};

pub fn points_to_cells(body: &Body, cells: &[u32]) -> Sums<1> {
    let mut sums = Sums::new(cells.len());
    for (row, cell) in body.cells(cells).iter().enumerate() {
        for &node in cell.nodes {
            sums.weigh(row, Source::main(node), 1.0);
        }
    }
    sums
}

/// A point that is on any of the `patches` takes their faces instead of the cells.
pub fn cells_to_points(
    operator: Operator,
    body: &Body,
    patches: &Patches,
    points: &[u32],
) -> Sums<1> {
    let row_of = RowOf::new(points, body.point_count());
    let weight = |bulk: Bulk, point: u32| match operator {
        Operator::CellsToPointsBySize => bulk.size,
        Operator::CellsToPointsByNearness => 1.0 / (body.position(point) - bulk.centre).length(),
        _ => 1.0,
    };
    let mut sums = Sums::new(points.len());
    let mut is_on_a_patch = vec![false; points.len()];
    for face in &patches.faces {
        let mut bulk = None;
        for &point in &face.nodes {
            let Some(row) = row_of.get(point) else {
                continue;
            };
            let bulk = bulk.get_or_insert_with(|| Bulk::from(body.polygon(&face.nodes)));
            sums.weigh(row, face.source, weight(*bulk, point));
            is_on_a_patch[row] = true;
        }
    }
    for cell in body.cells_around(points).iter() {
        let bulk = match operator {
            Operator::CellsToPoints => Bulk::default(),
            _ => Bulk::of(body, cell),
        };
        for &point in cell.nodes {
            if let Some(row) = row_of.get(point).filter(|&row| !is_on_a_patch[row]) {
                sums.weigh(row, Source::main(cell.id), weight(bulk, point));
            }
        }
    }
    sums
}
