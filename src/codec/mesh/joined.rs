//! One long array, stored as chunks that decode side by side.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::codec::exact::Chunk;
use crate::error::{Result, ensure, error};
use crate::series::{Array, Indices, Scalar};

/// Each chunk holds one array, and all have the same type and components.
pub struct Joined(pub Vec<Chunk>);

/// Its pages cost nothing until they are filled, so a false claim is found out before it does harm.
pub(super) fn room_for<T: Zeroable>(values: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(values)
        .map_err(|()| error!(Archive, "there is no memory for its {values} values"))
}

/// `whole`, cut into parts of these `lengths`.
pub(super) fn cut<T>(mut whole: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    let part = |length| whole.split_off_mut(..length).unwrap_or_default();
    lengths.map(part).collect()
}

impl Joined {
    /// The type and the components of the array.
    fn shape(&self) -> Result<(Scalar, usize)> {
        let shape = |chunk: &Chunk| (chunk.scalar, chunk.components);
        let first = self.0.first().map(shape);
        let fits = |chunk: &Chunk| Some(shape(chunk)) == first && chunk.lengths.len() == 1;
        first
            .filter(|_| self.0.iter().all(fits))
            .ok_or_else(|| error!(Archive, "the chunks of an array do not fit together"))
    }

    /// Where each chunk's values are in the array.
    fn places(&self) -> Vec<Range<usize>> {
        let mut end = 0usize;
        let place = |chunk: &Chunk| {
            let start = end;
            end = start.saturating_add(chunk.lengths.first().copied().unwrap_or(0));
            start..end
        };
        self.0.iter().map(place).collect()
    }

    fn len(&self) -> usize {
        self.places().last().map_or(0, |last| last.end)
    }

    fn decode_into(&self, scalar: Scalar, bytes: &mut [u8]) -> Result<()> {
        let places = self.places().into_iter();
        let parts = cut(bytes, places.map(|place| place.len() * scalar.size()));
        self.0.par_iter().zip(parts).try_for_each(|(chunk, part)| {
            let array = chunk.decode_one()?;
            ensure!(
                array.bytes().len() == part.len(),
                Archive,
                "a chunk of exact arrays holds less than it claims"
            );
            part.copy_from_slice(array.bytes());
            Ok(())
        })
    }

    pub fn decode(&self) -> Result<Array> {
        if let [only] = &self.0[..] {
            return only.decode_one();
        }
        let (scalar, components) = self.shape()?;
        let mut bytes = room_for(self.len().saturating_mul(scalar.size()))?;
        self.decode_into(scalar, &mut bytes)?;
        Array::from_bytes(scalar, components, bytes).map_err(|cause| error!(Archive, "{cause}"))
    }

    pub fn decode_list(&self) -> Result<Indices> {
        if self.0.len() == 1 || self.shape()?.0 != Scalar::Int32 {
            return Ok(Indices::from_array(&self.decode()?));
        }
        let mut list: Vec<i32> = room_for(self.len())?;
        self.decode_into(Scalar::Int32, bytemuck::cast_slice_mut(&mut list))?;
        Ok(Indices::narrow(list))
    }

    /// Whether it has `values` values, and each chunk's array `is_right` for its place among them.
    pub fn matches(
        &self,
        values: usize,
        is_right: impl Fn(Range<usize>, &Array) -> bool + Sync,
    ) -> bool {
        let decodes_right = |(chunk, place): (&Chunk, Range<usize>)| {
            chunk
                .decode_one()
                .is_ok_and(|array| is_right(place, &array))
        };
        self.shape().is_ok()
            && self.len() == values
            && self.0.par_iter().zip(self.places()).all(decodes_right)
    }
}
