//! What `glamx` lacks for 3×3 tensors.

use glamx::{DMat3 as Matrix, DVec3 as Vector};

pub fn outer(a: Vector, b: Vector) -> Matrix {
    Matrix::from_cols(a * b.x, a * b.y, a * b.z)
}

/// The part of (∇u + ∇uᵀ)n that lies across the `normal`.
pub fn tangential_traction(gradient: Matrix, normal: Vector) -> Vector {
    let traction = (gradient + gradient.transpose()) * normal;
    traction - normal * traction.dot(normal)
}

pub fn trace(matrix: Matrix) -> f64 {
    matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z
}
