//! Decodes a choice of a segment's units, one block over its windows.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::formula::Supply;
use super::{Layout, Segment, Unit, UnitCoder};
use crate::error::{Error, Result};
use crate::series::Array;

/// Where a segment's units come from, and where its layouts are kept.
pub trait Parts: Sync {
    fn layout(&self, block: usize) -> Result<Arc<Layout>>;

    fn unit(&self, window: usize, block: usize) -> Result<Unit>;

    /// What the segment's formula reads, if it has one.
    fn supply(&self) -> Option<&dyn Supply>;
}

/// One window of one block, decoded and checked.
pub struct DecodedUnit {
    pub window: usize,
    pub block: usize,
    /// The block's tuples at each step.
    pub steps: Vec<Array>,
}

/// Hands each of the `windows` of each of the `blocks` to `take`, and says how each window fared.
/// A block's layout is worked out once for them all.
pub fn decode_units(
    segment: &Segment,
    blocks: &[usize],
    windows: &[usize],
    parts: &impl Parts,
    take: impl Fn(DecodedUnit) -> Result<()> + Sync,
) -> Vec<Result<()>> {
    let failures: Vec<_> = windows.iter().map(|_| OnceLock::new()).collect();
    let decode_block = |&block: &usize| {
        let layout = parts.layout(block);
        let decode = |window: usize| {
            let layout = layout.as_ref().map_err(Error::clone)?;
            let unit = parts.unit(window, block)?;
            let coder = UnitCoder::new(segment, layout, block, window, parts.supply())?;
            let steps = coder.decode(&unit)?;
            drop(coder);
            take(DecodedUnit {
                window,
                block,
                steps,
            })
        };
        let jobs = windows.par_iter().zip(&failures).with_max_len(1);
        jobs.for_each(|(&window, failure)| {
            if let Err(cause) = decode(window) {
                failure.get_or_init(|| cause);
            }
        });
    };
    // Through a bridge, a thread that waits within one block starts no other. So there are no more
    // layouts at once than threads.
    blocks.iter().par_bridge().for_each(decode_block);
    let outcome = |failure: OnceLock<Error>| failure.into_inner().map_or(Ok(()), Err);
    failures.into_iter().map(outcome).collect()
}
