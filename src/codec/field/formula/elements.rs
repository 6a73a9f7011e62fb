//! Gradients of point values, by the finite element's formula.

use glamx::DVec3 as Vector;

use super::rows::{RowOf, Source, Sums};
use crate::geometry::{Body, Element, PerCorner, Rule, Station, Stations};
use crate::series::CellKind;

fn add_corners(sums: &mut Sums<3>, row: usize, element: &Element, weights: &PerCorner<Vector>) {
    for (&node, &weight) in element.nodes.iter().zip(weights) {
        sums.add(row, Source::main(node), weight.into());
    }
}

pub fn centre_gradient(body: &Body, cells: &[u32]) -> Sums<3> {
    let stations = Stations::new(|_| Rule::Centre);
    let mut sums = Sums::new(cells.len());
    for (row, cell) in body.cells(cells).iter().enumerate() {
        if let Some(element) = body.element(cell)
            && let Some((_, gradients)) = element.gradients(&stations.of(&element)[0])
        {
            add_corners(&mut sums, row, &element, &gradients);
        }
    }
    sums
}

pub fn corner_gradient(body: &Body, points: &[u32]) -> Sums<3> {
    let stations = Stations::new(|_| Rule::Corners);
    let row_of = RowOf::new(points, body.point_count());
    let mut sums = Sums::new(points.len());
    let around = body.cells_around(points);
    for element in around.iter().filter_map(|cell| body.element(cell)) {
        for (&point, station) in element.nodes.iter().zip(stations.of(&element)) {
            if let Some(row) = row_of.get(point)
                && let Some((_, gradients)) = element.gradients(station)
            {
                add_corners(&mut sums, row, &element, &gradients);
                sums.totals[row] += 1.0;
            }
        }
    }
    sums
}

/// The integral of a point's weight times the gradient, over that of its weight.
pub fn lumped_gradient(body: &Body, points: &[u32]) -> Sums<3> {
    let stations = Stations::new(|kind| match kind {
        CellKind::Triangle | CellKind::Tetrahedron => Rule::Centre,
        _ => Rule::Gauss,
    });
    let row_of = RowOf::new(points, body.point_count());
    let mut sums = Sums::new(points.len());
    let mut samples = Vec::new();
    let around = body.cells_around(points);
    for element in around.iter().filter_map(|cell| body.element(cell)) {
        let sample = |station: &Station| Some((station.weights, element.gradients(station)?));
        samples.clear();
        samples.extend(stations.of(&element).iter().filter_map(sample));
        for (corner, &point) in element.nodes.iter().enumerate() {
            let Some(row) = row_of.get(point) else {
                continue;
            };
            let mut integrals = PerCorner::<Vector>::default();
            for (weights, (size, gradients)) in &samples {
                let mass = size * weights[corner];
                sums.totals[row] += mass;
                for (integral, &gradient) in integrals.iter_mut().zip(gradients) {
                    *integral += gradient * mass;
                }
            }
            add_corners(&mut sums, row, &element, &integrals);
        }
    }
    sums
}
