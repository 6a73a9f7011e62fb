//! The values of one XML array, in any of VTK's encodings.

use std::io::Read;
use std::ops::Range;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::trailer::extra_bytes;
use crate::disk::Input;
use crate::error::{Error, Result, ensure, error};
use crate::series::{Array, Scalar};
use crate::vtk::numbers::{pack_bits, parse_into, unpack_bits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Ascii,
    Base64,
    Raw,
}

#[derive(Clone, Copy, Debug)]
pub enum Compressor {
    Zlib,
    Lz4,
    Lzma,
}

/// How a file lays out its binary arrays.
#[derive(Clone, Copy, Debug)]
pub struct Binary {
    pub big_endian: bool,
    pub header_bytes: usize,
    pub compressor: Option<Compressor>,
}

pub struct Encoded {
    pub ranges: Vec<Range<u64>>,
    pub spelling: Spelling,
    pub binary: Binary,
    pub scalar: Scalar,
    pub components: usize,
    pub declared: Declared,
}

/// What the markup says about the length of an array.
#[derive(Clone, Copy)]
pub enum Declared {
    Tuples(usize),
    /// Only that it describes this many points and cells.
    Nodes(usize),
}

/// Whether nothing is lost with these bytes.
pub fn is_padding(bytes: &[u8]) -> bool {
    bytes
        .iter()
        .all(|byte| *byte == 0 || byte.is_ascii_whitespace())
}

fn cut_off() -> Error {
    error!(Input, "its data is cut off")
}

fn ensure_used_up(rest: &[u8]) -> Result<()> {
    ensure!(
        is_padding(rest),
        Input,
        "it has {} bytes after the end of its data",
        rest.len()
    );
    Ok(())
}

impl Encoded {
    pub fn read(&self, input: &Input) -> Result<Vec<u8>> {
        let mut parts = self.ranges.iter().map(|range| input.read(range.clone()));
        let mut bytes = parts.next().transpose()?.unwrap_or_default();
        for part in parts {
            bytes.push(b' ');
            bytes.extend(part?);
        }
        Ok(bytes)
    }

    pub fn fingerprint(&self, input: &Input, hash: &mut Xxh3) -> Result<()> {
        hash.update(
            format!(
                "{:?}",
                (self.spelling, self.binary, self.scalar, self.components)
            )
            .as_bytes(),
        );
        // In pieces that stay in the cache.
        const PIECE: u64 = 1 << 17;
        for range in &self.ranges {
            for start in range.clone().step_by(PIECE as usize) {
                hash.update(&input.read(start..range.end.min(start + PIECE))?);
            }
        }
        Ok(())
    }

    /// The most that `encoded_bytes` may inflate to. Real arrays can be longer than declared, but
    /// only a small file that claims gigabytes is far longer than both that and its own size.
    fn most_bytes(&self, encoded_bytes: usize) -> usize {
        const NODE_BYTES: usize = 4096;
        const USUAL_RATIO: usize = 32;
        const HARMLESS_BYTES: usize = 4 << 20;
        let declared_bytes = match self.declared {
            Declared::Tuples(tuples) if self.scalar != Scalar::String => tuples.saturating_mul(
                self.components
                    .saturating_mul(self.scalar.size())
                    .min(NODE_BYTES),
            ),
            Declared::Tuples(nodes) | Declared::Nodes(nodes) => nodes.saturating_mul(NODE_BYTES),
        };
        declared_bytes.saturating_add(encoded_bytes * USUAL_RATIO + HARMLESS_BYTES)
    }

    pub fn decode(&self, encoded: &[u8]) -> Result<Array> {
        let most_bytes = self.most_bytes(encoded.len());
        let mut bytes = Vec::new();
        match self.spelling {
            Spelling::Ascii => encoded
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
                .try_for_each(|word| parse_into(&mut bytes, self.scalar, word))?,
            Spelling::Base64 => bytes = self.binary.unframe(&from_base64(encoded)?, most_bytes)?,
            Spelling::Raw => bytes = self.binary.unframe(encoded, most_bytes)?,
        }
        let is_binary = self.spelling != Spelling::Ascii;
        if is_binary && self.scalar == Scalar::Bit {
            let count = match self.declared {
                Declared::Tuples(tuples) => tuples.saturating_mul(self.components),
                Declared::Nodes(_) => usize::MAX,
            };
            bytes = unpack_bits(&bytes, count);
        }
        let mut array = Array::from_bytes(self.scalar, self.components, bytes)?;
        if is_binary && self.binary.big_endian {
            array.swap_bytes();
        }
        Ok(array)
    }
}

/// Some writers encode header and data as one text, others as two in a row, each padded.
fn from_base64(text: &[u8]) -> Result<Vec<u8>> {
    // A second document after the first ends with the same tags.
    if memchr::memchr(b'<', text).is_some() {
        return Err(extra_bytes());
    }
    let mut text = std::borrow::Cow::Borrowed(text.trim_ascii());
    if memchr::memchr3(b'\n', b' ', b'\r', &text).is_some() {
        text.to_mut().retain(|byte| !byte.is_ascii_whitespace());
    }
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let mut rest = &text[..];
    while !rest.is_empty() {
        let end = memchr::memchr(b'=', rest)
            .map_or(rest.len(), |padding| rest.len().min(padding / 4 * 4 + 4));
        if base64_simd::STANDARD
            .decode_append(&rest[..end], &mut bytes)
            .is_err()
        {
            // Some encoders leave stray bits in the last character, or no padding.
            bytes.extend(
                base64_simd::forgiving_decode_to_vec(&rest[..end])
                    .map_err(|_| error!(Input, "its base64 data is damaged or cut off"))?,
            );
        }
        rest = &rest[end..];
    }
    Ok(bytes)
}

impl Binary {
    fn word(&self, bytes: &[u8], index: usize) -> Result<usize> {
        let word = bytes
            .chunks_exact(self.header_bytes)
            .nth(index)
            .ok_or_else(cut_off)?;
        let append = |sum: usize, byte: &u8| sum << 8 | usize::from(*byte);
        Ok(if self.big_endian {
            word.iter().fold(0, append)
        } else {
            word.iter().rev().fold(0, append)
        })
    }

    /// Strips the header from an array's bytes, and unpacks its blocks if it is compressed.
    fn unframe(&self, bytes: &[u8], most_bytes: usize) -> Result<Vec<u8>> {
        if bytes.is_empty() {
            return Ok(Vec::new());
        }
        let first = self.word(bytes, 0)?;
        let Some(compressor) = self.compressor.filter(|_| first > 0) else {
            let (values, rest) = bytes[self.header_bytes..]
                .split_at_checked(first)
                .ok_or_else(cut_off)?;
            // An empty compressed array still has the sizes of its blocks.
            let unused_header = if self.compressor.is_some() {
                2 * self.header_bytes
            } else {
                0
            };
            ensure_used_up(rest.get(unused_header..).unwrap_or_default())?;
            return Ok(values.to_vec());
        };
        let (count, full, last) = (first, self.word(bytes, 1)?, self.word(bytes, 2)?);
        let mut rest = bytes
            .get(count.saturating_add(3).saturating_mul(self.header_bytes)..)
            .ok_or_else(cut_off)?;
        let mut blocks = Vec::new();
        for index in 0..count {
            let block = rest
                .split_off(..self.word(bytes, 3 + index)?)
                .ok_or_else(cut_off)?;
            let size = if index + 1 == count && last > 0 {
                last
            } else {
                full
            };
            // Some writers give an empty array one empty block, of nominally full size.
            if !block.is_empty() {
                ensure!(
                    size / compressor.best_ratio() <= block.len(),
                    Input,
                    "a compressed block claims {size} bytes, more than it can hold"
                );
                blocks.push((block, size));
            }
        }
        ensure_used_up(rest)?;
        let total: usize = blocks.iter().map(|(_, size)| size).sum();
        ensure!(
            total <= most_bytes,
            Input,
            "it inflates to {total} bytes, far more than the file declares"
        );
        let mut values = bytemuck::try_zeroed_vec(total)
            .map_err(|()| error!(Io, "there is no memory for its {total} bytes"))?;
        let mut free = &mut values[..];
        let jobs: Vec<_> = blocks
            .iter()
            .filter_map(|&(block, size)| Some((block, free.split_off_mut(..size)?)))
            .collect();
        let intact = jobs
            .into_par_iter()
            .with_min_len(4)
            .map_init(libdeflater::Decompressor::new, |zlib, (block, out)| {
                compressor.unpack(zlib, block, out)
            })
            .all(|intact| intact);
        ensure!(intact, Input, "its {compressor:?} data is damaged");
        Ok(values)
    }
}

impl Compressor {
    fn best_ratio(self) -> usize {
        match self {
            Self::Zlib => 1032,
            Self::Lz4 => 256,
            Self::Lzma => 8192,
        }
    }

    /// Whether `block` filled `out` exactly.
    fn unpack(self, zlib: &mut libdeflater::Decompressor, block: &[u8], out: &mut [u8]) -> bool {
        let size = out.len();
        match self {
            Self::Zlib => zlib
                .zlib_decompress(block, out)
                .is_ok_and(|written| written == size),
            Self::Lz4 => {
                lz4_flex::block::decompress_into(block, out).is_ok_and(|written| written == size)
            }
            Self::Lzma => {
                liblzma::stream::Stream::new_stream_decoder(1 << 29, 0).is_ok_and(|stream| {
                    let mut decoder = liblzma::bufread::XzDecoder::new_stream(block, stream);
                    decoder.read_exact(out).is_ok()
                        && decoder.read(&mut [0]).is_ok_and(|more| more == 0)
                })
            }
        }
    }
}

/// An array as we write it: zlib blocks under a little-endian UInt32 header, in base64.
/// One that will be written many times is worth a `thorough` search for matches.
pub fn encode_payload(array: &Array, thorough: bool) -> Vec<u8> {
    const BLOCK: usize = 1 << 17;
    let packed = (array.scalar() == Scalar::Bit).then(|| pack_bits(array.bytes()));
    let bytes = packed.as_deref().unwrap_or(array.bytes());
    let level = libdeflater::CompressionLvl::new(if thorough { 6 } else { 1 }).unwrap_or_default();
    let deflate = |zlib: &mut libdeflater::Compressor, block: &[u8]| {
        let mut deflated = vec![0; zlib.zlib_compress_bound(block.len())];
        let size = zlib
            .zlib_compress(block, &mut deflated)
            .expect("the buffer has room for the worst case");
        deflated.truncate(size);
        deflated
    };
    let blocks: Vec<_> = bytes
        .par_chunks(BLOCK)
        .with_min_len(4)
        .map_init(|| libdeflater::Compressor::new(level), deflate)
        .collect();
    let header = [blocks.len(), BLOCK, bytes.len() % BLOCK]
        .into_iter()
        .chain(blocks.iter().map(Vec::len));
    let mut text = Vec::new();
    base64_simd::STANDARD.encode_append(
        header
            .flat_map(|word| (word as u32).to_le_bytes())
            .collect::<Vec<_>>(),
        &mut text,
    );
    base64_simd::STANDARD.encode_append(blocks.concat(), &mut text);
    text
}
