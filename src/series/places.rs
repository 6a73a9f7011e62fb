//! Some of an array's values, counted through all of its tuples.

use std::sync::Arc;

use super::array::Array;
use super::scalar::{Scalar, with_element};
use crate::error::{Result, ensure};

/// Runs of `length` values each. `List` is how a list of numbers is held.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Places<List = Arc<[u32]>> {
    Strided {
        first: usize,
        length: usize,
        stride: usize,
        runs: usize,
    },
    /// Each starts at a listed multiple of `length`.
    Listed { list: List, length: usize },
}

impl<List> Places<List> {
    pub fn range(range: std::ops::Range<usize>) -> Self {
        Self::Strided {
            first: range.start,
            length: range.len(),
            stride: 0,
            runs: 1,
        }
    }

    /// One component of `tuples` that have so many `components`.
    pub fn column(component: usize, components: usize, tuples: std::ops::Range<usize>) -> Self {
        if components == 1 {
            return Self::range(tuples);
        }
        Self::Strided {
            first: tuples.start * components + component,
            length: 1,
            stride: components,
            runs: tuples.len(),
        }
    }

    /// The same with its list held in another way.
    pub fn with_list<Other>(
        &self,
        convert: impl FnOnce(&List) -> Result<Other>,
    ) -> Result<Places<Other>> {
        Ok(match *self {
            Self::Strided {
                first,
                length,
                stride,
                runs,
            } => Places::Strided {
                first,
                length,
                stride,
                runs,
            },
            Self::Listed { ref list, length } => Places::Listed {
                list: convert(list)?,
                length,
            },
        })
    }
}

impl Places {
    fn run_length(&self) -> usize {
        let (Self::Strided { length, .. } | Self::Listed { length, .. }) = self;
        *length
    }

    fn runs(&self) -> usize {
        match self {
            Self::Strided { runs, .. } => *runs,
            Self::Listed { list, .. } => list.len(),
        }
    }

    #[inline(always)]
    fn start(&self, run: usize) -> usize {
        match self {
            Self::Strided { first, stride, .. } => {
                first.saturating_add(run.saturating_mul(*stride))
            }
            Self::Listed { list, length } => (list[run] as usize).saturating_mul(*length),
        }
    }

    pub fn count(&self) -> usize {
        self.runs().saturating_mul(self.run_length())
    }

    /// The place of the value at `index` among them, or zero if there are none.
    pub fn get(&self, index: usize) -> usize {
        match self.count() {
            0 => 0,
            _ => self.start(index / self.run_length()) + index % self.run_length(),
        }
    }

    /// Fails unless they lie among so many `values`.
    pub fn ensure_within(&self, values: usize) -> Result<()> {
        let length = self.run_length();
        let fits = |run: usize| self.start(run).saturating_add(length) <= values;
        let are_within = match *self {
            Self::Strided { runs: 0, .. } => true,
            Self::Strided { runs: 1, .. } => fits(0),
            Self::Strided { stride, runs, .. } => stride >= length.max(1) && fits(runs - 1),
            Self::Listed { .. } => (0..self.runs()).all(fits),
        };
        ensure!(
            are_within,
            Archive,
            "a file's values lie outside their array"
        );
        Ok(())
    }

    /// Those values of `whole`, one to a tuple.
    pub fn pick(&self, whole: &Array) -> Result<Array> {
        self.ensure_within(whole.len())?;
        let length = self.run_length();
        let mut picked = Array::zeros(whole.scalar(), 1, self.count());
        with_element!(whole.scalar(), T => {
            let from = whole.bytes().as_chunks::<{ size_of::<T>() }>().0;
            let runs = picked.bytes_mut().as_chunks_mut().0.chunks_mut(length.max(1));
            for (run, to) in runs.enumerate() {
                to.copy_from_slice(&from[self.start(run)..][..length]);
            }
        });
        Ok(picked)
    }

    /// Puts `values` at these places of `whole`, where both must fit.
    pub fn put(&self, values: &Array, whole: &mut Array) {
        let length = self.run_length();
        with_element!(whole.scalar(), T => {
            let to = whole.bytes_mut().as_chunks_mut::<{ size_of::<T>() }>().0;
            for (run, from) in values.bytes().as_chunks().0.chunks(length.max(1)).enumerate() {
                to[self.start(run)..][..length].copy_from_slice(from);
            }
        });
    }

    /// An array shaped `like` another, if the `parts` fit it and leave none of it out.
    pub fn fill<'a>(
        like: &Array,
        parts: impl Iterator<Item = (&'a Self, &'a Array)>,
    ) -> Option<Array> {
        let mut whole = Array::zeros(like.scalar(), like.components(), like.tuples());
        let mut is_filled = vec![false; whole.len()];
        for (places, values) in parts {
            places.ensure_within(whole.len()).ok()?;
            if values.scalar() != like.scalar() || values.len() != places.count() {
                return None;
            }
            places.put(values, &mut whole);
            for run in 0..places.runs() {
                is_filled[places.start(run)..][..places.run_length()].fill(true);
            }
        }
        (!is_filled.contains(&false)).then_some(whole)
    }
}
