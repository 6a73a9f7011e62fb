//! The lines and lists of EnSight's files, in ascii or in binary.

use std::ops::Range;

use crate::error::{Result, ensure, error};
use crate::layouts::templates::{Notation, Spelling, TextForm, read_binary, read_text};
use crate::series::{Array, Scalar};

const LINE_BYTES: usize = 80;
/// Those of `%10d`, between which no blank need stand.
const INTEGER_COLUMNS: usize = 10;
/// No part has a larger number, which tells the order of a file's bytes.
const LAST_PART: i64 = 1 << 16;

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub is_binary: bool,
    /// The first number of a part tells.
    pub is_big_endian: Option<bool>,
}

pub struct List {
    /// One to a tuple.
    pub values: Array,
    pub bytes: Range<usize>,
    /// None for integers in text.
    pub spelling: Option<Spelling>,
}

pub struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    pub dialect: Dialect,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Self {
        Self {
            bytes,
            at: 0,
            dialect,
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// The next line as it is, which may be blank. None at the end.
    pub fn description(&mut self) -> Option<String> {
        let rest = self.rest();
        let length = match self.dialect.is_binary {
            true => Some(LINE_BYTES).filter(|&length| length <= rest.len())?,
            false => rest.split_inclusive(|&byte| byte == b'\n').next()?.len(),
        };
        self.at += length;
        let text = rest[..length]
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default();
        Some(String::from_utf8_lossy(text).trim().into())
    }

    /// The next line that says anything, in lower case, without going past it.
    pub fn peek(&self) -> Option<String> {
        Self { ..*self }.keyword()
    }

    /// The same, and goes past it. None at the end of a step.
    pub fn keyword(&mut self) -> Option<String> {
        let mut lines = std::iter::from_fn(|| self.description());
        let line = lines.find(|line| !line.is_empty())?.to_lowercase();
        (line != "end time step").then_some(line)
    }

    /// Takes the next line if it starts so.
    pub fn takes(&mut self, start: &str) -> bool {
        self.peek().is_some_and(|line| line.starts_with(start)) && self.keyword().is_some()
    }

    fn binary(&mut self, count: usize, scalar: Scalar) -> Result<List> {
        let is_big_endian = self.dialect.is_big_endian == Some(true);
        let values = read_binary(&mut self.rest(), count, scalar, is_big_endian)?;
        let start = self.at;
        self.at += values.bytes().len();
        Ok(List {
            values,
            bytes: start..self.at,
            spelling: Some(Spelling::Binary {
                scalar,
                is_big_endian,
            }),
        })
    }

    /// Goes past the end of the line, if nothing else is on it. Returns how it ends.
    fn end_line(&mut self) -> &'static str {
        let blanks = self
            .rest()
            .iter()
            .take_while(|byte| b" \t\r".contains(byte))
            .count();
        let (blanks, after) = self.rest().split_at(blanks);
        if after.starts_with(b"\n") {
            self.at += blanks.len() + 1;
        }
        if blanks.ends_with(b"\r") {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// A number that is cut off is still a number. So where a file ends right after a list of
    /// `count`, its last line must be one that `looks_whole`.
    fn ensure_whole(&self, count: usize, looks_whole: fn(&[u8]) -> bool) -> Result<()> {
        let last_line = || self.bytes.rsplit(|&byte| byte == b'\n').next();
        let is_whole =
            count == 0 || !self.rest().is_empty() || last_line().is_some_and(looks_whole);
        ensure!(is_whole, Input, "it is cut off within a number");
        Ok(())
    }

    fn integer_in_text(&mut self) -> Result<i64> {
        let rest = self.rest().trim_ascii_start();
        let word = &rest[..rest
            .iter()
            .take_while(|byte| !byte.is_ascii_whitespace())
            .count()];
        let word = &word[..word
            .len()
            .checked_sub(1)
            .map_or(0, |last| last % INTEGER_COLUMNS + 1)];
        self.at = self.bytes.len() - rest.len() + word.len();
        let word = String::from_utf8_lossy(word);
        word.parse()
            .map_err(|_| error!(Input, "it is cut off, or has {word:?} for an integer"))
    }

    pub fn integers(&mut self, count: usize) -> Result<List> {
        if self.dialect.is_binary {
            return self.binary(count, Scalar::Int32);
        }
        let start = self.at;
        let values: Vec<_> = (0..count)
            .map(|_| self.integer_in_text())
            .collect::<Result<_>>()?;
        let bytes = start..self.at;
        self.ensure_whole(count, |line| line.len().is_multiple_of(INTEGER_COLUMNS))?;
        self.end_line();
        Ok(List {
            values: Array::new(1, &values)?,
            bytes,
            spelling: None,
        })
    }

    pub fn counts(&mut self, count: usize) -> Result<Vec<usize>> {
        let counts = self.integers(count)?.values.to_i64();
        ensure!(
            counts
                .iter()
                .all(|&own| i32::try_from(own).is_ok() && own >= 0),
            Input,
            "a count is out of range"
        );
        Ok(counts.into_iter().map(|own| own as usize).collect())
    }

    pub fn count(&mut self) -> Result<usize> {
        Ok(self.counts(1)?[0])
    }

    pub fn part_number(&mut self) -> Result<usize> {
        if self.dialect.is_binary && self.dialect.is_big_endian.is_none() {
            let as_little = Self { ..*self }.integers(1)?.values.to_i64()[0];
            self.dialect.is_big_endian = Some(!(0..LAST_PART).contains(&as_little));
        }
        self.count()
    }

    pub fn floats(&mut self, count: usize) -> Result<List> {
        if self.dialect.is_binary {
            return self.binary(count, Scalar::Float32);
        }
        let start = self.at;
        let mut rest = self.rest();
        let (values, digits) = read_text(&mut rest, count, 1)?;
        self.at = self.bytes.len() - rest.len();
        let bytes = start..self.at;
        self.ensure_whole(count, |line| {
            matches!(line, [.., b'e' | b'E', b'+' | b'-', _, _])
        })?;
        let form = TextForm {
            notation: Notation::Exponent,
            digits,
            per_row: 1,
            separator: self.end_line().into(),
        };
        Ok(List {
            values,
            bytes,
            spelling: Some(Spelling::Text(form)),
        })
    }
}
