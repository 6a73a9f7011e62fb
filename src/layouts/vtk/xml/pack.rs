//! Encodes the values of one XML array.

use rayon::prelude::*;

use super::form::Framing;
use super::payload::{BLOCKS_PER_JOB, Spelling};
use crate::error::{Result, error};
use crate::layouts::vtk::numbers::{pack_bits, write_ascii};
use crate::series::{Array, Scalar};

/// All that decides an array's bytes in a file, besides its values.
#[derive(Clone, Copy, PartialEq)]
pub struct Packing {
    pub spelling: Spelling,
    pub framing: Framing,
}

impl Packing {
    /// An array that will be written many times is worth a `thorough` search for matches.
    pub fn encode(self, array: &Array, thorough: bool) -> Result<Vec<u8>> {
        let mut encoded = Vec::new();
        if self.spelling == Spelling::Ascii {
            write_ascii(&mut encoded, array);
            return Ok(encoded);
        }
        let bits = (array.scalar() == Scalar::Bit).then(|| pack_bits(array.bytes()));
        let values = bits.as_deref().unwrap_or(array.bytes());
        // Readers expect a compressed array's header in a base64 text of its own, and no other's.
        if self.framing.is_compressed {
            let (words, blocks) = compress(values, thorough);
            self.spell(&mut encoded, self.header(&words)?);
            self.spell(&mut encoded, blocks);
        } else {
            let mut framed = self.header(&[values.len()])?;
            framed.extend(values);
            self.spell(&mut encoded, framed);
        }
        Ok(encoded)
    }

    fn header(self, words: &[usize]) -> Result<Vec<u8>> {
        let mut header = Vec::new();
        for &word in words {
            if self.framing.has_wide_headers {
                header.extend((word as u64).to_le_bytes());
            } else {
                let narrow = u32::try_from(word).map_err(|_| {
                    error!(Usage, "an array of {word} bytes is too long for the file's UInt32 headers; restore it in its original encoding")
                })?;
                header.extend(narrow.to_le_bytes());
            }
        }
        Ok(header)
    }

    fn spell(self, encoded: &mut Vec<u8>, bytes: Vec<u8>) {
        if self.spelling == Spelling::Raw {
            encoded.extend(bytes);
        } else {
            base64_simd::STANDARD.encode_append(bytes, encoded);
        }
    }
}

/// The words of the header, and the zlib blocks one after another.
fn compress(values: &[u8], thorough: bool) -> (Vec<usize>, Vec<u8>) {
    const BLOCK: usize = 1 << 17;
    const THOROUGH_LEVEL: i32 = 6;
    const FAST_LEVEL: i32 = 1;
    let level = if thorough { THOROUGH_LEVEL } else { FAST_LEVEL };
    let level = libdeflater::CompressionLvl::new(level).unwrap_or_default();
    let blocks: Vec<_> = values
        .par_chunks(BLOCK)
        .with_min_len(BLOCKS_PER_JOB)
        .map_init(|| libdeflater::Compressor::new(level), deflate)
        .collect();
    let mut words = vec![blocks.len(), BLOCK, values.len() % BLOCK];
    words.extend(blocks.iter().map(Vec::len));
    (words, blocks.concat())
}

fn deflate(zlib: &mut libdeflater::Compressor, block: &[u8]) -> Vec<u8> {
    let mut deflated = vec![0; zlib.zlib_compress_bound(block.len())];
    let size = zlib
        .zlib_compress(block, &mut deflated)
        .expect("the buffer has room for the worst case");
    deflated.truncate(size);
    deflated
}
