//! Structured records as bytes: bincode's standard encoding, which `spec/container.md` spells out.

use std::io::Read;

use bincode::{Decode, Encode, config};

use crate::error::{Result, ensure, error};
use crate::limits::{MAX_RECORD_BYTES, MAX_RECORD_EXPANSION};

pub fn to_bytes(record: &impl Encode) -> Vec<u8> {
    bincode::encode_to_vec(record, config::standard()).expect("writing to memory cannot fail")
}

pub fn from_bytes<T: Decode<()>>(bytes: &[u8]) -> Result<T> {
    fn parse<T: Decode<()>, const LIMIT: usize>(bytes: &[u8]) -> Option<(T, usize)> {
        bincode::decode_from_slice(bytes, config::standard().with_limit::<LIMIT>()).ok()
    }
    // bincode allocates what a length claims, up to a limit that must be a constant.
    let parsed = match bytes.len().saturating_mul(MAX_RECORD_EXPANSION) {
        ..0x100_0000 => parse::<T, 0x100_0000>(bytes),
        0x100_0000..0x1000_0000 => parse::<T, 0x1000_0000>(bytes),
        _ if bytes.len() < 1 << 25 => parse::<T, 0x3000_0000>(bytes),
        _ => parse::<T, { usize::MAX >> 29 }>(bytes),
    };
    parsed
        .filter(|(_, used)| *used == bytes.len())
        .map(|(record, _)| record)
        .ok_or_else(|| error!(Archive, "a record is malformed"))
}

fn squeeze_at(level: i32, bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, level).expect("writing to memory cannot fail")
}

/// One zstd frame. Small inputs can afford the slowest level.
pub fn squeeze(bytes: &[u8]) -> Vec<u8> {
    squeeze_at(if bytes.len() < 1 << 17 { 19 } else { 9 }, bytes)
}

/// For bulk data, where the slow levels find little more.
pub fn squeeze_quickly(bytes: &[u8]) -> Vec<u8> {
    squeeze_at(5, bytes)
}

/// Memory grows with what the frame really holds, not with what it claims.
pub fn unsqueeze(frame: &[u8], most_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = zstd::Decoder::with_buffer(frame).and_then(|decoder| {
        decoder
            .take((most_bytes as u64).saturating_add(1))
            .read_to_end(&mut bytes)
    });
    read.map_err(|cause| error!(Archive, "a zstd frame cannot be unpacked: {cause}"))?;
    ensure!(
        bytes.len() <= most_bytes,
        Archive,
        "a zstd frame holds more than it should"
    );
    Ok(bytes)
}

pub fn pack(record: &impl Encode) -> Vec<u8> {
    squeeze(&to_bytes(record))
}

pub fn unpack<T: Decode<()>>(frame: &[u8]) -> Result<T> {
    from_bytes(&unsqueeze(frame, MAX_RECORD_BYTES)?)
}

/// The first byte of every `width`-byte value, then the second of each, and so on.
pub fn to_planes(bytes: &[u8], width: usize) -> Vec<u8> {
    transpose(bytes, width)
}

pub fn from_planes(planes: &[u8], width: usize) -> Vec<u8> {
    transpose(planes, planes.len() / width)
}

fn transpose(bytes: &[u8], columns: usize) -> Vec<u8> {
    let rows = bytes.len().checked_div(columns).unwrap_or(0);
    let mut transposed = vec![0; rows * columns];
    for (row, values) in bytes.chunks_exact(columns.max(1)).take(rows).enumerate() {
        for (column, &byte) in values.iter().enumerate() {
            transposed[column * rows + row] = byte;
        }
    }
    transposed
}
