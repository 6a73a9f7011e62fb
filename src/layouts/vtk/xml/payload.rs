//! Decodes the values of one XML array, in any of VTK's encodings.

use std::io::Read;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::trailer::extra_bytes;
use crate::disk::Input;
use crate::error::{Error, Result, ensure, error};
use crate::layouts::vtk::numbers::{parse_into, unpack_bits};
use crate::series::{Array, Scalar};

/// A compressed array's header has the number of blocks, the size of a full one and the size of the
/// last, and then the compressed size of each.
const FIXED_HEADER_WORDS: usize = 3;
/// Fewer blocks than this are not worth a thread.
pub const BLOCKS_PER_JOB: usize = 4;
const LZMA_MEMORY_LIMIT: u64 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// Kept, since every step of a file asks for that of its mesh.
    pub fingerprint: OnceLock<u128>,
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
    fn read(&self, input: &Input) -> Result<Vec<u8>> {
        let mut parts = self.ranges.iter().map(|range| input.read(range.clone()));
        let mut bytes = parts.next().transpose()?.unwrap_or_default();
        for part in parts {
            bytes.push(b' ');
            bytes.extend(part?);
        }
        Ok(bytes)
    }

    /// Its place in the file, in pieces that stay in the cache.
    pub(super) fn pieces(&self) -> impl Iterator<Item = Range<u64>> {
        const PIECE: u64 = 1 << 17;
        self.ranges.iter().flat_map(|range| {
            let starts = range.clone().step_by(PIECE as usize);
            starts.map(|start| start..range.end.min(start + PIECE))
        })
    }

    /// Names its bytes in the file, and how they are encoded.
    pub fn fingerprint(&self, input: &Input) -> Result<u128> {
        if let Some(known) = self.fingerprint.get() {
            return Ok(*known);
        }
        let mut hash = Xxh3::new();
        let encoding = (self.spelling, self.binary, self.scalar, self.components);
        hash.update(format!("{encoding:?}").as_bytes());
        for piece in self.pieces() {
            hash.update(&input.read(piece)?);
        }
        Ok(*self.fingerprint.get_or_init(|| hash.digest128()))
    }

    /// The most that `encoded_bytes` may inflate to. Real arrays can be longer than declared, but
    /// only a small file that claims gigabytes is far longer than both that and its own size.
    pub(super) fn most_bytes(&self, encoded_bytes: usize) -> usize {
        const NODE_BYTES: usize = 4096;
        const USUAL_RATIO: usize = 32;
        const HARMLESS_BYTES: usize = 4 << 20;
        let declared_bytes = match self.declared {
            Declared::Tuples(tuples) if self.scalar != Scalar::String => {
                let tuple_bytes = self.components.saturating_mul(self.scalar.size());
                tuples.saturating_mul(tuple_bytes.min(NODE_BYTES))
            }
            Declared::Tuples(nodes) | Declared::Nodes(nodes) => nodes.saturating_mul(NODE_BYTES),
        };
        declared_bytes.saturating_add(encoded_bytes * USUAL_RATIO + HARMLESS_BYTES)
    }

    pub fn decode(&self, input: &Input) -> Result<Array> {
        let encoded = self.read(input)?;
        let encoded_bytes = encoded.len();
        let bytes = match self.spelling {
            Spelling::Ascii => from_ascii(&encoded, self.scalar)?,
            Spelling::Base64 => self.unframe(from_base64(encoded)?, encoded_bytes)?,
            Spelling::Raw => self.unframe(encoded, encoded_bytes)?,
        };
        self.array_of(bytes)
    }

    /// From values that are out of their frame.
    pub(super) fn array_of(&self, mut bytes: Vec<u8>) -> Result<Array> {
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

    fn unframe(&self, bytes: Vec<u8>, encoded_bytes: usize) -> Result<Vec<u8>> {
        match self.binary.short_of_header(&bytes) {
            Some(values) => Ok(self.needed_values(values)?.to_vec()),
            None => self.binary.unframe(bytes, self.most_bytes(encoded_bytes)),
        }
    }

    /// OpenFOAM's headers can claim more bytes than follow. VTK reads only those that it needs, so
    /// that is no fault if they are all there.
    fn needed_values<'a>(&self, values: &'a [u8]) -> Result<&'a [u8]> {
        let size = self.scalar.size();
        let length = match self.declared {
            _ if matches!(self.scalar, Scalar::Bit | Scalar::String) => return Err(cut_off()),
            Declared::Tuples(tuples) => tuples.saturating_mul(self.components).saturating_mul(size),
            Declared::Nodes(0) => return Err(cut_off()),
            // The mesh checks its lists against each other. White space may follow the last raw one.
            Declared::Nodes(_) => {
                let is_blank = |value: &[u8]| size > 1 && value.trim_ascii().is_empty();
                let last = values
                    .chunks_exact(size)
                    .rposition(|value| !is_blank(value));
                last.map_or(0, |last| (last + 1) * size)
            }
        };
        let (needed, rest) = values.split_at_checked(length).ok_or_else(cut_off)?;
        ensure_used_up(rest)?;
        Ok(needed)
    }
}

fn from_ascii(text: &[u8], scalar: Scalar) -> Result<Vec<u8>> {
    let words = text
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    let mut bytes = Vec::new();
    for word in words {
        parse_into(&mut bytes, scalar, word)?;
    }
    Ok(bytes)
}

/// Some writers encode header and data as one text, others as two in a row, each padded.
pub(super) fn from_base64(mut text: Vec<u8>) -> Result<Vec<u8>> {
    // A second document after the first ends with the same tags.
    if memchr::memchr(b'<', &text).is_some() {
        return Err(extra_bytes());
    }
    if memchr::memchr3(b'\n', b' ', b'\r', text.trim_ascii()).is_some() {
        text.retain(|byte| !byte.is_ascii_whitespace());
    }
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let mut rest = text.trim_ascii();
    while !rest.is_empty() {
        // A text ends with the group of four characters that holds its padding.
        let end = match memchr::memchr(b'=', rest) {
            Some(padding) => rest.len().min(padding / 4 * 4 + 4),
            None => rest.len(),
        };
        append_base64(&mut bytes, &rest[..end])?;
        rest = &rest[end..];
    }
    Ok(bytes)
}

fn append_base64(bytes: &mut Vec<u8>, text: &[u8]) -> Result<()> {
    if base64_simd::STANDARD.decode_append(text, bytes).is_ok() {
        return Ok(());
    }
    // Some encoders leave stray bits in the last character, or no padding.
    let decoded = base64_simd::forgiving_decode_to_vec(text)
        .map_err(|_| error!(Input, "its base64 data is damaged or cut off"))?;
    bytes.extend(decoded);
    Ok(())
}

/// One block of a compressed array.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub packed_size: usize,
    pub unpacked_size: usize,
}

impl Binary {
    /// The number at `index` in the header that opens `bytes`.
    pub(super) fn word(&self, bytes: &[u8], index: usize) -> Result<usize> {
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

    /// What follows the header of an uncompressed array, if that is less than the header claims.
    fn short_of_header<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let claimed = self.word(bytes, 0).ok()?;
        let values = &bytes[self.header_bytes..];
        (self.compressor.is_none() && values.len() < claimed).then_some(values)
    }

    /// Strips the header from an array's bytes, and unpacks its blocks if it is compressed.
    fn unframe(&self, bytes: Vec<u8>, most_bytes: usize) -> Result<Vec<u8>> {
        if bytes.is_empty() {
            return Ok(Vec::new());
        }
        // Of blocks if the array is compressed, and else of bytes.
        let count = self.word(&bytes, 0)?;
        match self.compressor {
            Some(compressor) if count > 0 => {
                let header_end = self.header_end(count);
                let packed = bytes.get(header_end..).ok_or_else(cut_off)?;
                let blocks = self.blocks(&bytes, packed.len(), compressor)?;
                ensure_used_up(&packed[packed_bytes(&blocks)..])?;
                compressor.unpack_all(&blocks, packed, most_bytes)
            }
            _ => self.plain_values(bytes, count),
        }
    }

    /// The `length` bytes of an array that is empty or not compressed.
    fn plain_values(&self, mut bytes: Vec<u8>, length: usize) -> Result<Vec<u8>> {
        let after_header = &bytes[self.header_bytes..];
        let rest = after_header.get(length..).ok_or_else(cut_off)?;
        // An empty compressed array still has the sizes of its blocks.
        let unused_header = if self.compressor.is_some() {
            (FIXED_HEADER_WORDS - 1) * self.header_bytes
        } else {
            0
        };
        ensure_used_up(rest.get(unused_header..).unwrap_or_default())?;
        bytes.drain(..self.header_bytes);
        bytes.truncate(length);
        Ok(bytes)
    }

    /// The length of the header of an array that is compressed in `blocks` blocks.
    pub(super) fn header_end(&self, blocks: usize) -> usize {
        let words = blocks.saturating_add(FIXED_HEADER_WORDS);
        words.saturating_mul(self.header_bytes)
    }

    /// The blocks that `header` lists, which must fit in `room` bytes.
    pub(super) fn blocks(
        &self,
        header: &[u8],
        mut room: usize,
        compressor: Compressor,
    ) -> Result<Vec<Block>> {
        let count = self.word(header, 0)?;
        let full_size = self.word(header, 1)?;
        let last_size = self.word(header, 2)?;
        let mut blocks = Vec::new();
        for index in 0..count {
            let packed_size = self.word(header, FIXED_HEADER_WORDS + index)?;
            room = room.checked_sub(packed_size).ok_or_else(cut_off)?;
            // Some writers give an empty array one empty block, of nominally full size.
            if packed_size == 0 {
                continue;
            }
            let is_partial = index + 1 == count && last_size > 0;
            let unpacked_size = if is_partial { last_size } else { full_size };
            ensure!(
                unpacked_size / compressor.best_ratio() <= packed_size,
                Input,
                "a compressed block claims {unpacked_size} bytes, more than it can hold"
            );
            blocks.push(Block {
                packed_size,
                unpacked_size,
            });
        }
        Ok(blocks)
    }
}

pub(super) fn packed_bytes(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.packed_size).sum()
}

pub(super) fn unpacked_bytes(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.unpacked_size).sum()
}

impl Compressor {
    /// The most bytes that one compressed byte can stand for.
    fn best_ratio(self) -> usize {
        match self {
            Self::Zlib => 1032,
            Self::Lz4 => 256,
            Self::Lzma => 8192,
        }
    }

    /// `packed` holds all the `blocks`, one after another.
    pub(super) fn unpack_all(
        self,
        blocks: &[Block],
        mut packed: &[u8],
        most_bytes: usize,
    ) -> Result<Vec<u8>> {
        let total = unpacked_bytes(blocks);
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
            .filter_map(|block| {
                let out = free.split_off_mut(..block.unpacked_size)?;
                Some((packed.split_off(..block.packed_size)?, out))
            })
            .collect();
        let intact = jobs
            .into_par_iter()
            .with_min_len(BLOCKS_PER_JOB)
            .map_init(libdeflater::Decompressor::new, |zlib, (packed, out)| {
                self.unpack(zlib, packed, out)
            })
            .all(|intact| intact);
        ensure!(intact, Input, "its {self:?} data is damaged");
        Ok(values)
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
            Self::Lzma => unpack_lzma(block, out),
        }
    }
}

fn unpack_lzma(block: &[u8], out: &mut [u8]) -> bool {
    let Ok(stream) = liblzma::stream::Stream::new_stream_decoder(LZMA_MEMORY_LIMIT, 0) else {
        return false;
    };
    let mut decoder = liblzma::bufread::XzDecoder::new_stream(block, stream);
    if decoder.read_exact(out).is_err() {
        return false;
    }
    decoder.read(&mut [0]).is_ok_and(|more| more == 0)
}
