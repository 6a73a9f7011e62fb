//! Shares the cores among the runs of several fields.

use rayon::prelude::*;

use crate::net::Model;

/// `work` on each of `runs`. Those of a coordinate network go in turn, so that the later ones find
/// its outputs ready; running it keeps every core busy anyway.
pub fn map_runs<T: Sync, R: Send>(
    runs: &[T],
    model: Model,
    work: impl Fn(&T) -> R + Send + Sync,
) -> Vec<R> {
    if model == Model::Field {
        runs.par_iter().with_max_len(1).map(work).collect()
    } else {
        runs.iter().map(work).collect()
    }
}
