//! Encodes the values of one XML array.

use std::borrow::Cow;
use std::io::Write;
use std::iter::once;
use std::sync::Arc;

use rayon::prelude::*;

use super::form::Framing;
use super::payload::{BLOCKS_PER_JOB, Spelling};
use crate::error::{Result, error};
use crate::layouts::vtk::numbers::{pack_bits, write_ascii};
use crate::series::{Array, Indices, Mesh, Scalar};

/// Values are cast, compressed and spelled this many bytes at a time.
const BLOCK: usize = 1 << 17;

/// What an array of a file holds.
pub enum Values {
    Array(Arc<Array>),
    /// A named list of the mesh in the file's type, which can be twice as wide as the list is held.
    List(Arc<Mesh>, String, Scalar),
}

fn list_of<'a>(mesh: &'a Mesh, name: &str) -> Cow<'a, Indices> {
    let mut lists = mesh.topology().named_lists();
    lists.remove(name).unwrap_or_default()
}

impl Values {
    pub fn to_array(&self) -> Arc<Array> {
        match self {
            Self::Array(array) => array.clone(),
            Self::List(mesh, name, scalar) => {
                let list = list_of(mesh, name);
                Arc::new(list.to_array(0..list.len(), *scalar, 1))
            }
        }
    }

    fn scalar(&self) -> Scalar {
        match self {
            Self::Array(array) => array.scalar(),
            Self::List(_, _, scalar) => *scalar,
        }
    }

    fn byte_count(&self) -> usize {
        match self {
            Self::Array(array) => array.bytes().len(),
            Self::List(mesh, name, scalar) => list_of(mesh, name).len() * scalar.size(),
        }
    }

    fn block_count(&self) -> usize {
        self.byte_count().div_ceil(BLOCK)
    }

    fn block(&self, index: usize) -> Cow<'_, [u8]> {
        let start = index * BLOCK;
        let end = self.byte_count().min(start + BLOCK);
        match self {
            Self::Array(array) => array.bytes()[start..end].into(),
            Self::List(mesh, name, scalar) => {
                let range = start / scalar.size()..end / scalar.size();
                let block = list_of(mesh, name).to_array(range, *scalar, 1);
                block.into_bytes().into()
            }
        }
    }

    fn blocks(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        (0..self.block_count()).map(|index| self.block(index))
    }
}

/// Values are the same to a file if their bytes are.
impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        self.blocks().eq(other.blocks())
    }
}

impl Eq for Values {}

/// An array that is ready to be written. Only what is slow to make is held.
#[derive(PartialEq, Eq)]
pub struct Packed {
    spelling: Spelling,
    header: Vec<u8>,
    body: Body,
}

#[derive(PartialEq, Eq)]
enum Body {
    Text(Vec<u8>),
    Plain(Values),
    Deflated(Vec<Vec<u8>>),
}

impl Packed {
    /// Returns the number of bytes written.
    pub fn write(&self, out: &mut impl Write) -> Result<u64> {
        let header = once(Cow::from(&self.header));
        match &self.body {
            Body::Text(text) => self.spell(once(text), out),
            Body::Plain(values) => self.spell(header.chain(values.blocks()), out),
            // Readers expect a compressed array's header in a base64 text of its own, and no other's.
            Body::Deflated(blocks) => {
                Ok(self.spell(header, out)? + self.spell(blocks.iter(), out)?)
            }
        }
    }

    /// Writes `parts` as one text, and returns its length.
    fn spell(
        &self,
        parts: impl Iterator<Item = impl AsRef<[u8]>>,
        out: &mut impl Write,
    ) -> Result<u64> {
        let mut written = 0;
        let mut write = |bytes: &[u8]| {
            written += bytes.len() as u64;
            out.write_all(bytes)
        };
        let base64 = |bytes: &[u8]| base64_simd::STANDARD.encode_type::<Vec<u8>>(bytes);
        // Base64 takes three bytes at a time.
        let mut waiting = Vec::new();
        for part in parts {
            if self.spelling == Spelling::Base64 {
                waiting.extend_from_slice(part.as_ref());
                let ready = waiting.len() / 3 * 3;
                write(&base64(&waiting[..ready]))?;
                waiting.drain(..ready);
            } else {
                write(part.as_ref())?;
            }
        }
        write(&base64(&waiting))?;
        Ok(written)
    }
}

/// All that decides an array's bytes in a file, besides its values.
#[derive(Clone, Copy, PartialEq)]
pub struct Packing {
    pub spelling: Spelling,
    pub framing: Framing,
}

impl Packing {
    /// An array that will be written many times is worth a `thorough` search for matches.
    pub fn encode(self, mut values: Values, thorough: bool) -> Result<Packed> {
        let packed = |header, body| Packed {
            spelling: self.spelling,
            header,
            body,
        };
        if self.spelling == Spelling::Ascii {
            let mut text = Vec::new();
            write_ascii(&mut text, &values.to_array());
            return Ok(packed(Vec::new(), Body::Text(text)));
        }
        if values.scalar() == Scalar::Bit {
            let bits = pack_bits(values.to_array().bytes());
            values = Values::Array(Arc::new(Array::from_bytes(Scalar::UInt8, 1, bits)?));
        }
        if !self.framing.is_compressed {
            let header = self.header(&[values.byte_count()])?;
            return Ok(packed(header, Body::Plain(values)));
        }
        let blocks = compress(&values, thorough);
        let mut words = vec![blocks.len(), BLOCK, values.byte_count() % BLOCK];
        words.extend(blocks.iter().map(Vec::len));
        Ok(packed(self.header(&words)?, Body::Deflated(blocks)))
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
}

/// The zlib blocks.
fn compress(values: &Values, thorough: bool) -> Vec<Vec<u8>> {
    const THOROUGH_LEVEL: i32 = 6;
    const FAST_LEVEL: i32 = 1;
    let level = if thorough { THOROUGH_LEVEL } else { FAST_LEVEL };
    let level = libdeflater::CompressionLvl::new(level).unwrap_or_default();
    (0..values.block_count())
        .into_par_iter()
        .with_min_len(BLOCKS_PER_JOB)
        .map_init(
            || libdeflater::Compressor::new(level),
            |zlib, index| deflate(zlib, &values.block(index)),
        )
        .collect()
}

fn deflate(zlib: &mut libdeflater::Compressor, block: &[u8]) -> Vec<u8> {
    let mut deflated = vec![0; zlib.zlib_compress_bound(block.len())];
    let size = zlib
        .zlib_compress(block, &mut deflated)
        .expect("the buffer has room for the worst case");
    deflated[..size].to_vec()
}
