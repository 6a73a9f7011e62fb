//! Reads a mesh's list a batch at a time, so that it is never held whole in the file's wider type.

use std::mem::replace;
use std::ops::Range;

use super::payload::{
    Compressor, Encoded, Spelling, from_base64, is_padding, packed_bytes, unpacked_bytes,
};
use crate::disk::Input;
use crate::error::Result;
use crate::series::{Indices, Scalar};

/// Bytes of values that are held at once. Compressed ones are unpacked side by side, and so are more.
const PLAIN_BATCH: usize = 1 << 18;
const COMPRESSED_BATCH: usize = 1 << 23;

/// The header and the data of a binary array, in order.
struct Frame<'a> {
    encoded: &'a Encoded,
    input: &'a Input,
    /// The most bytes that it can have.
    size: usize,
    pieces: std::vec::IntoIter<Range<u64>>,
    /// Base64 short of a group of four characters.
    text: Vec<u8>,
    ready: Vec<u8>,
}

impl<'a> Frame<'a> {
    fn new(encoded: &'a Encoded, input: &'a Input) -> Self {
        let pieces = Vec::from_iter(encoded.pieces());
        let size = pieces.iter().map(|piece| piece.end - piece.start);
        Self {
            encoded,
            input,
            size: size.sum::<u64>() as usize,
            pieces: pieces.into_iter(),
            text: Vec::new(),
            ready: Vec::new(),
        }
    }

    /// Makes `count` bytes ready, or all that are left.
    fn fill(&mut self, count: usize) -> Option<()> {
        while self.ready.len() < count
            && let Some(piece) = self.pieces.next()
        {
            let mut bytes = self.input.read(piece).ok()?;
            if self.encoded.spelling == Spelling::Base64 {
                bytes = self.decode_groups(bytes)?;
            }
            self.ready.extend(bytes);
        }
        Some(())
    }

    fn decode_groups(&mut self, mut text: Vec<u8>) -> Option<Vec<u8>> {
        let has = |[a, b, c]: [u8; 3]| memchr::memchr3(a, b, c, &text).is_some();
        if has(*b" \n\r") || has(*b"\t\x0c ") {
            text.retain(|byte| !byte.is_ascii_whitespace());
        }
        self.text.extend(text);
        let is_last = self.pieces.len() == 0;
        let spare = if is_last { 0 } else { self.text.len() % 4 };
        let rest = self.text.split_off(self.text.len() - spare);
        from_base64(replace(&mut self.text, rest)).ok()
    }

    /// The next `count` bytes, which stay to be taken.
    fn peek(&mut self, count: usize) -> Option<&[u8]> {
        self.fill(count)?;
        self.ready.get(..count)
    }

    fn take(&mut self, count: usize) -> Option<Vec<u8>> {
        self.peek(count)?;
        let rest = self.ready.split_off(count);
        Some(replace(&mut self.ready, rest))
    }

    /// Room for a list that has `bytes` in the file's type.
    fn empty_list(&self, bytes: usize) -> Option<Indices> {
        let mut values = Vec::new();
        let count = bytes / self.encoded.scalar.size();
        values.try_reserve_exact(count).ok()?;
        Some(Indices::narrow(values))
    }

    fn plain_list(&mut self, bytes: usize) -> Option<Indices> {
        self.take(self.encoded.binary.header_bytes)?;
        let mut list = self.empty_list(bytes.min(self.size))?;
        for start in (0..bytes).step_by(PLAIN_BATCH) {
            let batch = self.take(PLAIN_BATCH.min(bytes - start))?;
            list.append(&self.encoded.array_of(batch).ok()?);
        }
        Some(list)
    }

    fn compressed_list(&mut self, blocks: usize, compressor: Compressor) -> Option<Indices> {
        let binary = self.encoded.binary;
        let header = self.take(binary.header_end(blocks))?;
        let blocks = binary.blocks(&header, self.size, compressor).ok()?;
        let most_bytes = self.encoded.most_bytes(self.size);
        let bytes = Some(unpacked_bytes(&blocks)).filter(|&bytes| bytes <= most_bytes)?;
        let mut list = self.empty_list(bytes)?;
        let per_batch = COMPRESSED_BATCH.checked_div(blocks.first()?.unpacked_size)?;
        for blocks in blocks.chunks(per_batch.max(1)) {
            let packed = self.take(packed_bytes(blocks))?;
            let batch = compressor.unpack_all(blocks, &packed, most_bytes).ok()?;
            list.append(&self.encoded.array_of(batch).ok()?);
        }
        Some(list)
    }

    /// Nothing unless the array is just as its header says.
    fn list(mut self) -> Option<Indices> {
        let binary = self.encoded.binary;
        let count = binary.word(self.peek(binary.header_bytes)?, 0).ok()?;
        let list = match binary.compressor {
            Some(compressor) => self.compressed_list(count, compressor)?,
            None => self.plain_list(count)?,
        };
        self.fill(usize::MAX)?;
        is_padding(&self.ready).then_some(list)
    }
}

impl Encoded {
    fn decode_in_batches(&self, input: &Input) -> Option<Indices> {
        let is_in_one_run = self.spelling == Spelling::Base64 || self.ranges.len() == 1;
        let has_whole_bytes = self.spelling != Spelling::Ascii && self.scalar != Scalar::Bit;
        (is_in_one_run && has_whole_bytes).then(|| Frame::new(self, input).list())?
    }

    /// An array that is odd in any way is decoded whole, which allows for it or names its fault.
    pub fn decode_list(&self, input: &Input) -> Result<Indices> {
        match self.decode_in_batches(input) {
            Some(list) => Ok(list),
            None => Ok(Indices::from_array(&self.decode(input)?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, OnceLock};

    use super::super::form::Framing;
    use super::super::pack::{Packing, Values};
    use super::super::payload::{Binary, Declared};
    use super::*;
    use crate::series::Array;

    fn written(array: &Array, spelling: Spelling, is_compressed: bool) -> Vec<u8> {
        let framing = Framing {
            is_compressed,
            has_wide_headers: false,
        };
        let values = Values::Array(Arc::new(array.clone()));
        let packed = Packing { spelling, framing }.encode(values, false).unwrap();
        let mut bytes = Vec::new();
        assert_eq!(packed.write(&mut bytes).unwrap(), bytes.len() as u64);
        bytes
    }

    #[test]
    fn a_list_of_many_batches_is_read_as_it_would_be_whole() {
        let count = COMPRESSED_BATCH as i64 / 8 + 12_345;
        let values = Vec::from_iter((0..count).map(|at| at * at % 1009));
        let array = Array::new(1, &values).unwrap();
        let expected = Indices::from(values);
        for spelling in [Spelling::Raw, Spelling::Base64] {
            for compressor in [None, Some(Compressor::Zlib)] {
                let read = |bytes: &[u8]| {
                    let encoded = Encoded {
                        ranges: std::iter::once(0..bytes.len() as u64).collect(),
                        spelling,
                        binary: Binary {
                            big_endian: false,
                            header_bytes: 4,
                            compressor,
                        },
                        scalar: Scalar::Int64,
                        components: 1,
                        declared: Declared::Nodes(count as usize),
                        fingerprint: OnceLock::new(),
                    };
                    encoded.decode_in_batches(&Input::from_bytes(bytes.to_vec()))
                };
                let mut bytes = written(&array, spelling, compressor.is_some());
                assert!(read(&bytes).as_ref() == Some(&expected));
                assert!(read(&bytes[..bytes.len() - 8]).is_none());
                assert!(read(&[&bytes[..], b"more"].concat()).is_none());
                if spelling == Spelling::Base64 {
                    bytes = Vec::from_iter(bytes.chunks(75)).join(&b"\n\t"[..]);
                    assert!(read(&bytes).as_ref() == Some(&expected));
                }
            }
        }
    }
}
