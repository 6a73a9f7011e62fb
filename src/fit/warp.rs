//! Finds the map that evens out a mesh whose cells are all flat, or all long, in one direction.

use glamx::{DMat3 as Matrix, DSymmetricEigen3 as SymmetricEigen, DVec3 as Vector};

use crate::codec::field::Warp;
use crate::geometry::{outer, trace};
use crate::series::{Mesh, visit_cells};

const SAMPLED_CELLS: usize = 2048;
/// Stencils cope with cells that are less uneven than this.
const LEAST_ASPECT: f64 = 4.0;
/// A mesh that is flatter than this has only rounding in that direction.
const MOST_ASPECT: f64 = 30_000.0;

/// How a cell's corners spread about their mean, whatever its size.
fn shape(corners: &[Vector]) -> Option<Matrix> {
    let mean = corners.iter().sum::<Vector>() / corners.len() as f64;
    let spreads = corners
        .iter()
        .map(|&corner| outer(corner - mean, corner - mean));
    let spread: Matrix = spreads.sum();
    trace(spread).is_normal().then(|| spread / trace(spread))
}

fn total_shape(mesh: &Mesh) -> Matrix {
    let cells = mesh.topology().cell_count();
    let mut total = Matrix::ZERO;
    for cell in (0..cells).step_by(cells.div_ceil(SAMPLED_CELLS).max(1)) {
        let visited = visit_cells(mesh.topology(), cell..cell + 1, |_, _, nodes| {
            let corner = |&node: &i64| Vector::from(mesh.points().position(node as usize));
            total += shape(&Vec::from_iter(nodes.iter().map(corner))).unwrap_or(Matrix::ZERO);
            Ok(())
        });
        debug_assert!(visited.is_ok(), "a mesh is validated when it is made");
    }
    total
}

/// Nothing if the cells are even enough as they are.
pub fn evening(mesh: &Mesh) -> Option<Warp> {
    let eigen = SymmetricEigen::new(total_shape(mesh));
    let widest = eigen.eigenvalues.max_element();
    let gains = eigen
        .eigenvalues
        .map(|spread| match (widest / spread).sqrt() {
            aspect if aspect <= MOST_ASPECT => aspect,
            _ => 1.0,
        });
    let warp = eigen.eigenvectors * Matrix::from_diagonal(gains) * eigen.eigenvectors.transpose();
    let is_needed = gains.max_element() >= LEAST_ASPECT && warp.is_finite();
    is_needed.then(|| warp.as_mat3().to_cols_array_2d())
}
