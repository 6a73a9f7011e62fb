//! Some of a dataset's values, or a list that an index gives.

use std::ops::Range;
use std::sync::Arc;

use super::dataset::Dataset;
use crate::error::{Result, ensure};
use crate::series::{Array, Scalar};

/// Numbers that a mesh or a field is made from.
#[derive(Clone)]
pub enum Item {
    Stored {
        dataset: Arc<Dataset>,
        values: Range<usize>,
    },
    /// In the text of an index, or worked out from it.
    Given(Arc<Array>),
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Stored { dataset, values },
                Self::Stored {
                    dataset: theirs,
                    values: range,
                },
            ) => {
                dataset.name == theirs.name
                    && dataset.container.path == theirs.container.path
                    && values == range
            }
            (Self::Given(ours), Self::Given(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

impl Item {
    pub fn whole(dataset: Arc<Dataset>) -> Self {
        Self::Stored {
            values: 0..dataset.count(),
            dataset,
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Stored { values, .. } => values.len(),
            Self::Given(array) => array.len(),
        }
    }

    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Stored { dataset, .. } => dataset.scalar,
            Self::Given(array) => array.scalar(),
        }
    }

    pub fn dataset(&self) -> Option<&Arc<Dataset>> {
        match self {
            Self::Stored { dataset, .. } => Some(dataset),
            Self::Given(_) => None,
        }
    }

    /// So many of its values, from `first` on.
    pub fn part(&self, first: usize, count: usize) -> Result<Self> {
        let end = first.saturating_add(count);
        let name = self.dataset().map_or("a list", |dataset| &dataset.name);
        ensure!(end <= self.count(), Input, "{name} has too few values");
        Ok(match self {
            Self::Stored { dataset, values } => Self::Stored {
                dataset: dataset.clone(),
                values: values.start + first..values.start + end,
            },
            Self::Given(array) => Self::Given(Arc::new(array.part(first..end))),
        })
    }

    /// With one value in each tuple.
    pub fn read(&self) -> Result<Array> {
        match self {
            Self::Given(array) => Ok(Array::clone(array)),
            Self::Stored { dataset, values } => {
                let mut array =
                    Array::from_bytes(dataset.scalar, 1, dataset.read_bytes(values.clone())?)?;
                if dataset.is_big_endian {
                    array.swap_bytes();
                }
                Ok(array)
            }
        }
    }
}
