//! Stencil weights, solved for sixteen nodes at a time.
//!
//! The field is taken for a Gaussian process with the Matérn kernel f(r) = (1 + r + r²/3)e⁻ʳ.
//! Working in differences from the nearest neighbour makes the weights sum to one, and keeps the
//! system well enough conditioned for `f32`.
//!
//! The constants and the order of the arithmetic are frozen. See "Stencils" in `spec/field.md`.

use super::MAX_NEIGHBOURS;
use crate::numeric::{Lanes, elementary::exp, has_wide_registers};

/// A matrix's exponential is approached by squaring this many times.
const SQUARINGS: u32 = 5;
/// A floor under the sum of the distances to the neighbours, which may all lie on the node.
const LEAST_TOTAL_DISTANCE: f32 = 1e-12;
/// Holds the weights of a system that is close to singular.
const WEIGHT_LIMIT: f32 = 4.0;

/// How many rows are factorised together. Any number gives the same bits.
const MOST_ROWS: usize = 8;

/// A symmetric 3×3 matrix per lane.
pub type Matrix = [[Lanes; 3]; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    /// The power to which the metric is raised: 0 is isotropic.
    pub anisotropy: f32,
    /// The correlation length, in mean distances to the neighbours.
    pub length: f32,
    /// The variance of noise on each neighbour.
    pub nugget: f32,
    /// The share of a vector field that is free of divergence. Above zero, components are coupled.
    pub solenoidal: f32,
}

impl Kernel {
    /// How many components one solve predicts together.
    pub fn coupled(&self) -> usize {
        if self.solenoidal > 0.0 { 3 } else { 1 }
    }
}

#[inline(always)]
fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = Lanes::ZERO;
    for (&a, &b) in a.iter().zip(b) {
        sum = sum.plus_product(a, b);
    }
    sum
}

#[inline(always)]
fn difference(a: &[Lanes; 3], b: &[Lanes; 3]) -> [Lanes; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
fn square(symmetric: &Matrix) -> Matrix {
    let mut product = *symmetric;
    for (row, a) in product.iter_mut().zip(symmetric) {
        for (entry, b) in row.iter_mut().zip(symmetric) {
            *entry = dot(a, b);
        }
    }
    product
}

/// exp(power × logarithm), as (I + X/32)³².
#[inline(always)]
fn exponential(logarithm: &Matrix, power: f32) -> Matrix {
    let step = power / (1 << SQUARINGS) as f32;
    let mut matrix = *logarithm;
    for (i, row) in matrix.iter_mut().enumerate() {
        for (j, entry) in row.iter_mut().enumerate() {
            *entry = *entry * step + f32::from(i == j);
        }
    }
    for _ in 0..SQUARINGS {
        matrix = square(&matrix);
    }
    matrix
}

/// The square of a symmetric matrix's inverse.
#[inline(always)]
fn inverse_square(matrix: &Matrix) -> Matrix {
    let mut adjugate = *matrix;
    for (i, row) in adjugate.iter_mut().enumerate() {
        for (j, entry) in row.iter_mut().enumerate() {
            let a = &matrix[(i + 1) % 3];
            let b = &matrix[(i + 2) % 3];
            *entry = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
        }
    }
    let determinant = dot(&matrix[0], &adjugate[0]);
    let mut square = square(&adjugate);
    for entry in square.as_flattened_mut() {
        *entry = *entry / (determinant * determinant);
    }
    square
}

/// The neighbours and, after them, the node, in correlation lengths from the node.
struct Points {
    /// As the metric sees them.
    stretched: [[Lanes; 3]; MAX_NEIGHBOURS + 1],
    plain: [[Lanes; 3]; MAX_NEIGHBOURS + 1],
}

impl Points {
    const AT_NODE: Self = Self {
        stretched: [[Lanes::ZERO; 3]; MAX_NEIGHBOURS + 1],
        plain: [[Lanes::ZERO; 3]; MAX_NEIGHBOURS + 1],
    };

    /// Moves the neighbours to their `offsets`. `length` is in mean distances to them.
    #[inline(always)]
    fn place(&mut self, offsets: &[[Lanes; 3]], stretch: &Matrix, length: f32) {
        let mut total = Lanes::ZERO;
        for (point, offset) in self.stretched.iter_mut().zip(offsets) {
            *point = [
                dot(&stretch[0], offset),
                dot(&stretch[1], offset),
                dot(&stretch[2], offset),
            ];
            total += dot(point, point).sqrt();
        }
        let scale =
            Lanes::from(offsets.len() as f32 / length) / total.at_least(LEAST_TOTAL_DISTANCE);
        for (k, offset) in offsets.iter().enumerate() {
            for (axis, &coordinate) in offset.iter().enumerate() {
                self.stretched[k][axis] = self.stretched[k][axis] * scale;
                self.plain[k][axis] = coordinate * scale;
            }
        }
    }
}

/// Never shrinks it, or kernels of two sizes would clear it in turn.
#[inline(always)]
fn make_room(scratch: &mut Vec<Lanes>, length: usize) {
    scratch.resize(length.max(scratch.len()), Lanes::ZERO);
}

/// Scratch space for the solves.
#[derive(Default)]
pub struct Solver {
    covariance: Vec<Lanes>,
    system: Vec<Lanes>,
}

impl Solver {
    /// Appends weights as `[neighbour][from component][to component]`, given the neighbours'
    /// offsets from the node and the logarithm of its metric. Returns the variance left over.
    #[inline(always)]
    pub fn solve(
        &mut self,
        kernel: &Kernel,
        offsets: &[[Lanes; 3]],
        metric: &Matrix,
        weights: &mut Vec<Lanes>,
    ) -> Lanes {
        let d = kernel.coupled();
        self.fill_covariance(kernel, offsets, metric);
        self.take_differences(d, offsets.len());
        let unknowns = (offsets.len() - 1) * d;
        let size = unknowns + d;
        if has_wide_registers() {
            self.factorise::<MOST_ROWS>(unknowns, size, kernel.nugget);
        } else {
            self.factorise::<{ MOST_ROWS / 2 }>(unknowns, size, kernel.nugget);
        }
        let system = &mut self.system;

        // The node's rows of the factor are already forward-substituted.
        let first = weights.len();
        weights.resize(first + size * d, Lanes::ZERO);
        let weights = &mut weights[first..];
        let mut variance = Lanes::ZERO;
        for to in 0..d {
            let (factor, row) = system.split_at_mut((unknowns + to) * size);
            variance += row[unknowns + to] - dot(&row[..unknowns], &row[..unknowns]);
            weights[to * d + to] = Lanes::ONE;
            for i in (0..unknowns).rev() {
                let weight = row[i] * factor[i * size + i];
                for (entry, &factor) in row.iter_mut().zip(&factor[i * size..][..i]) {
                    *entry = entry.plus_product(-weight, factor);
                }
                let weight = weight.within(WEIGHT_LIMIT);
                weights[(d + i) * d + to] = weight;
                weights[i % d * d + to] += -weight;
            }
        }
        variance
    }

    /// The lower block triangle of the covariance among the neighbours and, last, the node.
    #[inline(always)]
    fn fill_covariance(&mut self, kernel: &Kernel, offsets: &[[Lanes; 3]], metric: &Matrix) {
        let d = kernel.coupled();
        let size = (offsets.len() + 1) * d;
        make_room(&mut self.covariance, size * size);
        let stretch = exponential(metric, kernel.anisotropy * 0.5);
        let spread = inverse_square(&stretch);
        let mut points = Points::AT_NODE;
        points.place(offsets, &stretch, kernel.length);
        for i in 0..=offsets.len() {
            for j in 0..=i {
                let apart = difference(&points.stretched[i], &points.stretched[j]);
                let squared = dot(&apart, &apart);
                let r = squared.sqrt();
                let decay = (-r).map(exp);
                let noise = if i == j { kernel.nugget } else { 0.0 };
                let matern = (r + 1.0).plus_product(squared, 1.0 / 3.0) * decay;
                if d == 1 {
                    self.covariance[i * size + j] = matern + noise;
                    continue;
                }
                // With g = −f′/2r, the kernel (f − r²g) M⁻¹ + g x xᵀ has no divergence.
                let g = (r + 1.0) * decay * (kernel.solenoidal / 6.0);
                let across = matern.plus_product(-squared, g);
                let apart = difference(&points.plain[i], &points.plain[j]);
                for p in 0..3 {
                    for q in 0..3 {
                        let entry = (across * spread[p][q]).plus_product(apart[p] * apart[q], g);
                        let noise = if p == q { noise } else { 0.0 };
                        self.covariance[(3 * i + p) * size + 3 * j + q] = entry + noise;
                    }
                }
            }
        }
    }

    /// The covariance of each point's difference from the nearest neighbour.
    #[inline(always)]
    fn take_differences(&mut self, d: usize, neighbours: usize) {
        let size = neighbours * d;
        let stride = size + d;
        make_room(&mut self.system, size.next_multiple_of(MOST_ROWS) * size);
        let covariance = &self.covariance;
        for i in 0..size {
            let row = &covariance[(d + i) * stride..];
            let p = i % d;
            let mut q = 0;
            for j in 0..=i {
                let of_point = row[d + j] - row[q];
                let of_nearest = covariance[(d + j) * stride + p] - covariance[p * stride + q];
                self.system[i * size + j] = of_point - of_nearest;
                // This is `j % d`, without the division.
                q = if q + 1 == d { 0 } else { q + 1 };
            }
        }
    }

    /// Cholesky's method on the first `columns`, leaving reciprocals on the diagonal. It finishes
    /// `ROWS` rows at a time, which keep the multipliers busy and stay in the nearest cache.
    #[inline(always)]
    fn factorise<const ROWS: usize>(&mut self, columns: usize, size: usize, smallest_pivot: f32) {
        for first in (0..size).step_by(ROWS) {
            for j in 0..columns.min(first + ROWS) {
                let pivot_row = &self.system[j * size..][..j];
                let mut rows = [pivot_row; ROWS];
                for (row, i) in rows.iter_mut().zip(first..) {
                    *row = &self.system[i * size..][..j];
                }
                let mut sums = [Lanes::ZERO; ROWS];
                for (k, &entry) in pivot_row.iter().enumerate() {
                    for row in 0..ROWS {
                        sums[row] = sums[row].plus_product(rows[row][k], entry);
                    }
                }
                let mut reciprocal = self.system[j * size + j];
                for (sum, i) in sums.into_iter().zip(first..) {
                    let entry = &mut self.system[i * size + j];
                    if i == j {
                        reciprocal = Lanes::ONE / (*entry - sum).at_least(smallest_pivot).sqrt();
                        *entry = reciprocal;
                    } else if j < i && i < size {
                        *entry = (*entry - sum) * reciprocal;
                    }
                }
            }
        }
    }
}
