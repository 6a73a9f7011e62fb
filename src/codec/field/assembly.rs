//! Puts the blocks of a segment's windows together.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::{Layout, Segment, Unit, UnitCoder};
use crate::error::{Error, Result};
use crate::series::Array;

/// Whether decoded values are wanted, or only checked.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Check,
}

/// Where a segment's units come from, and where its layouts are kept.
pub trait Parts: Sync {
    fn layout(&self, block: usize) -> Result<Arc<Layout>>;

    fn unit(&self, window: usize, block: usize) -> Result<Unit>;
}

/// A window that several threads fill, block by block.
struct Assembly(Mutex<Result<Vec<Array>>>);

impl Assembly {
    fn new(segment: &Segment, window: usize, purpose: Purpose) -> Self {
        let header = &segment.header;
        let steps = match purpose {
            Purpose::Read => header.windows[window],
            Purpose::Check => 0,
        };
        let empty = |_| Array::zeros(header.scalar, header.components, segment.nodes());
        Self(Mutex::new(Ok((0..steps).map(empty).collect())))
    }

    fn add(&self, nodes: &[u32], block: Result<Vec<Array>>) {
        let mut window = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match (block, &mut *window) {
            (Ok(parts), Ok(arrays)) => {
                for (array, part) in arrays.iter_mut().zip(&parts) {
                    array.scatter(nodes, part);
                }
            }
            (Err(cause), window) => *window = Err(cause),
            (Ok(_), Err(_)) => {}
        }
    }

    fn finish(self) -> Result<Vec<Array>> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Decodes and checks `windows` side by side. Each block's layout is worked out once for them all.
pub fn decode_windows(
    segment: &Segment,
    windows: &[usize],
    parts: &impl Parts,
    purpose: Purpose,
) -> Vec<Result<Vec<Array>>> {
    let assemblies: Vec<_> = windows
        .iter()
        .map(|&window| Assembly::new(segment, window, purpose))
        .collect();
    let decode_block = |(block, nodes): (usize, &Vec<u32>)| {
        let layout = parts.layout(block);
        let decode = |window: usize| {
            let layout = layout.as_ref().map_err(Error::clone)?;
            let unit = parts.unit(window, block)?;
            UnitCoder::new(segment, layout, block, window).decode(&unit)
        };
        let jobs = windows.par_iter().zip(&assemblies).with_max_len(1);
        jobs.for_each(|(&window, assembly)| assembly.add(nodes, decode(window)));
    };
    segment
        .blocks
        .par_iter()
        .enumerate()
        .with_max_len(1)
        .for_each(decode_block);
    assemblies.into_iter().map(Assembly::finish).collect()
}
