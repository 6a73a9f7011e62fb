//! How far a mesh's points can move before any cell might turn inside out.

use glamx::DVec3 as Vector;
use rayon::prelude::*;

use super::body::{Body, Cell};
use super::element::{Rule, Stations, direction};
use super::surfaces::fan;
use crate::series::vtk_type;

const CELLS_PER_JOB: usize = 1 << 14;

/// How much each of three `edges` can change in length or direction, with their determinant keeping
/// its sign. One that is zero has no sign to keep.
fn edge_leeway([a, b, c]: [Vector; 3]) -> f64 {
    let determinant = a.dot(b.cross(c)).abs();
    if determinant == 0.0 {
        return f64::INFINITY;
    }
    // A change of δ alters it by at most δ areas + δ² lengths + δ³. These three shares of it add up
    // to less than the whole.
    let areas = a.cross(b).length() + b.cross(c).length() + c.cross(a).length();
    let lengths = a.length() + b.length() + c.length();
    let linear = 0.6 * determinant / areas;
    let quadratic = (0.3 * determinant / lengths).sqrt();
    linear.min(quadratic).min((0.05 * determinant).cbrt())
}

/// The same for the two edges of a surface, which must not turn over.
fn surface_leeway(a: Vector, b: Vector) -> f64 {
    let width = a.length().max(b.length());
    edge_leeway([a, b, direction(a.cross(b)) * width])
}

/// A linear cell counts by its corners, and a polyhedron by the tetrahedra between its middle and
/// its faces.
fn cell_leeway(body: &Body, cell: Cell, corners: &Stations) -> f64 {
    let mut least = f64::INFINITY;
    let edges_from =
        |origin: Vector, nodes: [u32; 3]| nodes.map(|node| body.position(node) - origin);
    if let Some(element) = body.straightened(cell) {
        let distinct = match element.nodes.len() {
            3 => 1,
            4 if element.is_solid() => 1,
            all => all,
        };
        for station in &corners.of(&element)[..distinct] {
            let edges @ [a, b, _] = element.tangents(station);
            least = least.min(if element.is_solid() {
                edge_leeway(edges)
            } else {
                surface_leeway(a, b)
            });
        }
    } else if cell.vtk_type == vtk_type::POLYGON {
        for triangle in fan(cell.nodes) {
            let [_, a, b] = edges_from(body.position(triangle[0]), triangle);
            least = least.min(surface_leeway(a, b));
        }
    } else {
        let middle = body.middle(cell.nodes);
        body.for_each_face(cell, |face| {
            for triangle in fan(face) {
                least = least.min(edge_leeway(edges_from(middle, triangle)));
            }
        });
    }
    least
}

/// The largest error in each coordinate that is sure to turn no cell inside out.
pub fn leeway(body: &Body) -> f64 {
    let corners = Stations::new(|_| Rule::Corners);
    let cells = body.cell_count();
    let least_from = |first: usize| {
        let region = body.cells_in(first..cells.min(first + CELLS_PER_JOB));
        let leeways = region.iter().map(|cell| cell_leeway(body, cell, &corners));
        leeways.fold(f64::INFINITY, f64::min)
    };
    let jobs = (0..cells).into_par_iter().step_by(CELLS_PER_JOB);
    let of_edges = jobs.map(least_from).reduce(|| f64::INFINITY, f64::min);
    // Both ends of an edge may err, in all three coordinates.
    of_edges / (2.0 * 3f64.sqrt())
}
