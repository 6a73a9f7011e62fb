//! Numbers as text, and bits packed into bytes.

use crate::error::{Result, error};
use crate::series::Scalar;

/// Appends the little-endian bytes of the number spelled by `word`.
pub fn parse_into(bytes: &mut Vec<u8>, scalar: Scalar, word: &[u8]) -> Result<()> {
    let malformed = || {
        error!(
            Input,
            "{:?} is not a number of type {scalar}",
            String::from_utf8_lossy(&word[..word.len().min(40)])
        )
    };
    match scalar {
        Scalar::Float32 => bytes.extend(
            fast_float2::parse::<f32, _>(word)
                .map_err(|_| malformed())?
                .to_le_bytes(),
        ),
        Scalar::Float64 => bytes.extend(
            fast_float2::parse::<f64, _>(word)
                .map_err(|_| malformed())?
                .to_le_bytes(),
        ),
        _ => {
            let value: i128 = str::from_utf8(word)
                .ok()
                .and_then(|word| word.parse().ok())
                .ok_or_else(malformed)?;
            // Writers disagree on signs, above all that of `char`, and VTK wraps them around.
            let bits = 8 * scalar.size();
            if !(-(1 << (bits - 1))..1 << bits).contains(&value) {
                return Err(malformed());
            }
            let value = if scalar == Scalar::Bit {
                i128::from(value != 0)
            } else {
                value
            };
            bytes.extend(&value.to_le_bytes()[..scalar.size()]);
        }
    }
    Ok(())
}

/// Exactly `N` numbers separated by white space.
pub fn parse_list<T: std::str::FromStr, const N: usize>(text: &str) -> Result<[T; N]> {
    let numbers: Option<Vec<T>> = text
        .split_ascii_whitespace()
        .map(|word| word.parse().ok())
        .collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or_else(|| error!(Input, "expected {N} number(s), but found {text:?}"))
}

/// One byte per bit, from bytes that hold eight each, highest first.
pub fn unpack_bits(packed: &[u8], count: usize) -> Vec<u8> {
    packed
        .iter()
        .flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1))
        .take(count)
        .collect()
}

pub fn pack_bits(bits: &[u8]) -> Vec<u8> {
    bits.chunks(8)
        .map(|eight| {
            eight
                .iter()
                .zip((0..8).rev())
                .fold(0, |byte, (bit, place)| byte | (bit & 1) << place)
        })
        .collect()
}
