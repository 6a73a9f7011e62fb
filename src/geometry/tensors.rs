//! What `glamx` lacks for 3×3 tensors.

use glamx::{DMat3 as Matrix, DVec3 as Vector};

pub fn outer(a: Vector, b: Vector) -> Matrix {
    Matrix::from_cols(a * b.x, a * b.y, a * b.z)
}

pub fn trace(matrix: Matrix) -> f64 {
    matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z
}
