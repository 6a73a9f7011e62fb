//! How a file writes a slot's numbers.

use std::io::{BufRead, Read, Write};

use rayon::prelude::*;

use super::text::{TextForm, read_text};
use crate::error::{Result, ensure};
use crate::series::{Array, Scalar};

const ROWS_PER_JOB: usize = 1 << 12;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Spelling {
    Binary {
        scalar: Scalar,
        is_big_endian: bool,
    },
    /// Of doubles.
    Text(TextForm),
}

impl Spelling {
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Binary { scalar, .. } => *scalar,
            Self::Text(_) => Scalar::Float64,
        }
    }

    pub fn digits(&self) -> Option<usize> {
        match self {
            Self::Binary { .. } => None,
            Self::Text(form) => Some(form.digits),
        }
    }

    /// The bytes of each number, or 1 for text.
    pub fn width(&self) -> usize {
        match self {
            Self::Binary { scalar, .. } => scalar.size(),
            Self::Text(_) => 1,
        }
    }

    pub fn write(&self, mut values: Array, out: &mut (impl Write + ?Sized)) -> Result<()> {
        match self {
            Self::Binary { is_big_endian, .. } => {
                if *is_big_endian {
                    values.swap_bytes();
                }
                out.write_all(values.bytes())?;
            }
            Self::Text(form) => {
                let values = values.as_f64();
                let jobs = values.par_chunks(ROWS_PER_JOB.saturating_mul(form.per_row));
                let texts: Vec<_> = jobs.map(|values| form.rows(values)).collect();
                out.write_all(texts.join(&form.separator).as_bytes())?;
            }
        }
        Ok(())
    }

    /// Whether it writes `values` as just these `bytes`.
    pub fn spells(&self, values: &Array, bytes: &[u8]) -> bool {
        let mut written = Vec::new();
        self.write(values.clone(), &mut written).is_ok() && written == bytes
    }

    pub fn read(&self, source: &mut dyn BufRead, count: usize) -> Result<Array> {
        match *self {
            Self::Binary {
                scalar,
                is_big_endian,
            } => read_binary(source, count, scalar, is_big_endian),
            Self::Text(ref form) => Ok(read_text(source, count, form.per_row)?.0),
        }
    }
}

pub fn read_binary(
    source: &mut dyn BufRead,
    count: usize,
    scalar: Scalar,
    is_big_endian: bool,
) -> Result<Array> {
    /// Memory grows with what is really there, beyond this.
    const TRUSTED_BYTES: usize = 1 << 26;
    let length = count.saturating_mul(scalar.size());
    let mut bytes = Vec::with_capacity(length.min(TRUSTED_BYTES));
    source.take(length as u64).read_to_end(&mut bytes)?;
    ensure!(bytes.len() == length, Input, "it is cut off within a list");
    let mut values = Array::from_bytes(scalar, 1, bytes)?;
    if is_big_endian {
        values.swap_bytes();
    }
    Ok(values)
}
