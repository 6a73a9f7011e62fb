//! Takes entries from a hash table on a GPU, and sums their gradients back into it.
//!
//! burn's own gradient of `select` runs on one GPU thread per feature, each looping over the whole
//! batch. That is slow, and some drivers cut so long a loop short. Every adapter can add integers
//! atomically, so we sum in fixed point, with a thread for each entry.

use burn::tensor::{IndexingUpdateOp, Int, Tensor};

/// The sum of the sizes of all that goes into one level of the table, in fixed point.
const FULL_SCALE: f32 = (1 << 30) as f32;

pub struct Lookup {
    /// A leaf of the graph, with a row per feature and a column per index.
    pub entries: Tensor<2>,
    indices: Tensor<1, Int>,
    table_shape: [usize; 2],
    /// Corners, levels and rows, in the order of the indices.
    layout: [usize; 3],
}

impl Lookup {
    pub fn new(table: Tensor<2>, indices: Tensor<1, Int>, layout: [usize; 3]) -> Self {
        let table_shape = table.dims();
        let entries = Tensor::from_inner(table.inner().select(1, indices.clone())).require_grad();
        Self {
            entries,
            indices,
            table_shape,
            layout,
        }
    }

    /// The table's gradient, given that of the `entries`.
    pub fn spread(self, gradient: Tensor<2>) -> Tensor<2> {
        let ([features, _], [corners, levels, rows]) = (self.table_shape, self.layout);
        let sizes = gradient
            .clone()
            .abs()
            .reshape([features, corners, levels, rows]);
        let largest_sum = sizes.sum_dim(3).sum_dim(1).max().clamp_min(1e-25);
        let unit = (largest_sum / FULL_SCALE).reshape([1, 1]);
        let indices = self.indices.unsqueeze::<2>().expand(gradient.dims());
        let zeros = Tensor::<2, Int>::zeros(self.table_shape, &gradient.device());
        let fixed = (gradient / unit.clone()).round().int();
        zeros
            .scatter(1, indices, fixed, IndexingUpdateOp::Add)
            .float()
            * unit
    }
}
