//! zstd frames.

use std::io::Read;

use crate::error::{Result, ensure, error};

const SLOWEST_LEVEL: i32 = 19;
const THOROUGH_LEVEL: i32 = 9;
const QUICK_LEVEL: i32 = 5;
/// Smaller inputs can afford the slowest level.
const SMALL_BYTES: usize = 1 << 17;

fn squeeze_at(level: i32, bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, level).expect("writing to memory cannot fail")
}

/// One zstd frame.
pub fn squeeze(bytes: &[u8]) -> Vec<u8> {
    let is_small = bytes.len() < SMALL_BYTES;
    squeeze_at(
        if is_small {
            SLOWEST_LEVEL
        } else {
            THOROUGH_LEVEL
        },
        bytes,
    )
}

/// For bulk data, where the slow levels find little more.
pub fn squeeze_quickly(bytes: &[u8]) -> Vec<u8> {
    squeeze_at(QUICK_LEVEL, bytes)
}

/// Memory grows with what the frame really holds, not with what it claims.
pub fn unsqueeze(frame: &[u8], most_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let one_too_many = (most_bytes as u64).saturating_add(1);
    zstd::Decoder::with_buffer(frame)
        .and_then(|decoder| decoder.take(one_too_many).read_to_end(&mut bytes))
        .map_err(|cause| error!(Archive, "a zstd frame cannot be unpacked: {cause}"))?;
    ensure!(
        bytes.len() <= most_bytes,
        Archive,
        "a zstd frame holds more than it should"
    );
    Ok(bytes)
}
