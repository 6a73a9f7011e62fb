//! Numbers and bytes as text, and bits packed into bytes.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::{Result, error};
use crate::series::{Array, Scalar};

/// How much of a malformed number an error shows.
const SHOWN_BYTES: usize = 40;
/// How many values of an ascii array with one component share a line.
const SCALARS_PER_LINE: usize = 9;
const VALUES_PER_JOB: usize = 1 << 14;

/// Appends the little-endian bytes of the numbers in `word`, which are nearly always one.
pub fn parse_into(bytes: &mut Vec<u8>, scalar: Scalar, word: &[u8]) -> Result<()> {
    parse_one(bytes, scalar, word).or_else(|cause| {
        let numbers = split_touching(word).ok_or(cause)?;
        numbers
            .into_iter()
            .try_for_each(|number| parse_one(bytes, scalar, number))
    })
}

/// Fortran's fixed columns leave no blank before a minus, as in `0.1E+01-0.2E+01`. Each number must
/// have its point, since `0.1-100` is Fortran's way to write one with a long exponent.
fn split_touching(word: &[u8]) -> Option<Vec<&[u8]>> {
    let is_one_number = |before: &u8, after: &u8| !(before.is_ascii_digit() && *after == b'-');
    let numbers: Vec<_> = word.chunk_by(is_one_number).collect();
    numbers
        .iter()
        .all(|number| number.contains(&b'.'))
        .then_some(numbers)
}

fn parse_one(bytes: &mut Vec<u8>, scalar: Scalar, word: &[u8]) -> Result<()> {
    let malformed = || {
        let shown = String::from_utf8_lossy(&word[..word.len().min(SHOWN_BYTES)]);
        error!(Input, "{shown:?} is not a number of type {scalar}")
    };
    match scalar {
        Scalar::Float32 => {
            let value: f32 = fast_float2::parse(word).map_err(|_| malformed())?;
            bytes.extend(value.to_le_bytes());
        }
        Scalar::Float64 => {
            let value: f64 = fast_float2::parse(word).map_err(|_| malformed())?;
            bytes.extend(value.to_le_bytes());
        }
        _ => {
            let value = parse_integer(scalar, word).ok_or_else(malformed)?;
            bytes.extend(&value.to_le_bytes()[..scalar.size()]);
        }
    }
    Ok(())
}

/// Writers disagree on signs, above all that of `char`, and VTK wraps them around. So a value need
/// only fit the width of `scalar`, signed or not.
fn parse_integer(scalar: Scalar, word: &[u8]) -> Option<i128> {
    let value: i128 = str::from_utf8(word).ok()?.parse().ok()?;
    let bits = 8 * scalar.size();
    let least_signed: i128 = -(1 << (bits - 1));
    let unsigned_end: i128 = 1 << bits;
    if !(least_signed..unsigned_end).contains(&value) {
        return None;
    }
    match scalar {
        Scalar::Bit => Some(i128::from(value != 0)),
        _ => Some(value),
    }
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

/// Appends each value as the shortest text that reads back the same.
pub fn write_ascii(file: &mut Vec<u8>, array: &Array) {
    let starts = (0..array.len()).into_par_iter().step_by(VALUES_PER_JOB);
    let parts: Vec<_> = starts
        .map(|start| ascii(array, start..array.len().min(start + VALUES_PER_JOB)))
        .collect();
    file.reserve(parts.iter().map(String::len).sum());
    parts.iter().for_each(|part| file.extend(part.as_bytes()));
}

fn ascii(array: &Array, indices: Range<usize>) -> String {
    let per_line = match array.components() {
        1 => SCALARS_PER_LINE,
        components => components,
    };
    let mut text = String::new();
    for index in indices {
        if index > 0 {
            text.push(if index % per_line == 0 { '\n' } else { ' ' });
        }
        let number = array.text(index);
        text += match number.as_str() {
            "NaN" if array.value(index).is_sign_negative() => "-nan",
            "NaN" => "nan",
            number => number.strip_suffix(".0").unwrap_or(number),
        };
    }
    text
}

/// One character for each byte.
pub fn latin_1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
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
    bits.chunks(8).map(pack_byte).collect()
}

fn pack_byte(bits: &[u8]) -> u8 {
    let mut byte = 0;
    for (index, bit) in bits.iter().enumerate() {
        byte |= (bit & 1) << (7 - index);
    }
    byte
}
