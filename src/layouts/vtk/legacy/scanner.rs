//! Words, lines and arrays of a legacy file.

use crate::error::{Error, Result, ensure, error};
use crate::layouts::vtk::numbers::{latin_1, parse_into, unpack_bits};
use crate::series::{Array, Scalar};

pub struct Scanner<'a> {
    pub rest: &'a [u8],
    pub binary: bool,
}

fn cut_off() -> Error {
    error!(Input, "it is cut off")
}

impl<'a> Scanner<'a> {
    /// Up to the end of the line, without it.
    pub fn line(&mut self) -> &'a [u8] {
        let end = memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len());
        let line = &self.rest[..end];
        self.rest = self.rest.get(end + 1..).unwrap_or_default();
        line.strip_suffix(b"\r").unwrap_or(line)
    }

    fn raw_word(&mut self) -> Option<&'a [u8]> {
        self.rest = self.rest.trim_ascii_start();
        let end = self
            .rest
            .iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(self.rest.len());
        self.rest.split_off(..end).filter(|word| !word.is_empty())
    }

    pub fn word(&mut self) -> Result<String> {
        self.raw_word().map(latin_1).ok_or_else(cut_off)
    }

    pub fn words(&mut self, count: usize) -> Result<Vec<String>> {
        (0..count).map(|_| self.word()).collect()
    }

    /// The next line without its `#`, if it is a comment.
    fn comment(&mut self) -> Option<String> {
        self.rest = self.rest.trim_ascii_start().strip_prefix(b"#")?;
        Some(latin_1(self.line().trim_ascii()))
    }

    /// All the comments that come next.
    pub fn comments(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.comment()).collect()
    }

    pub fn keyword(&mut self) -> Option<String> {
        self.raw_word()
            .map(|word| latin_1(word).to_ascii_uppercase())
    }

    /// Steps over `keyword` if it comes next.
    pub fn accept(&mut self, keyword: &str) -> bool {
        let mut ahead = Self { ..*self };
        let found = ahead
            .raw_word()
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
        if found {
            *self = ahead;
        }
        found
    }

    /// The word that may come before `keyword`, which may itself be missing. Then the word must be
    /// on this line, to tell it from values.
    pub fn optional_word_before(&mut self, keyword: &str) -> Option<String> {
        if (Self { ..*self }).accept(keyword) {
            return None;
        }
        let is_on_this_line = !(Self { ..*self }).line().trim_ascii().is_empty();
        let mut ahead = Self { ..*self };
        let is_count = ahead.raw_word()?.iter().all(u8::is_ascii_digit);
        let is_there = is_on_this_line || (is_count && ahead.accept(keyword));
        is_there.then(|| self.word().ok())?
    }

    /// The `METADATA` block that may follow an array, up to its closing blank line.
    pub fn metadata(&mut self, components: usize) -> Option<String> {
        if !self.accept("METADATA") {
            return None;
        }
        self.line();
        let mut block = String::new();
        // A component without a name is a blank line too.
        let mut names_left = 0;
        while !self.rest.is_empty() {
            let line = self.line();
            if names_left == 0 && line.trim_ascii().is_empty() {
                break;
            }
            names_left = if line.trim_ascii().eq_ignore_ascii_case(b"COMPONENT_NAMES") {
                components
            } else {
                names_left.saturating_sub(1)
            };
            block.push_str(&latin_1(line));
            block.push('\n');
        }
        Some(block)
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(cut_off)
    }

    /// A binary string's length has two leading bits that say how many bytes it takes.
    fn string(&mut self) -> Result<&'a [u8]> {
        let first = *self.rest.first().ok_or_else(cut_off)?;
        if !self.binary {
            return Ok(self.line());
        }
        let header_bytes = match first >> 6 {
            0b11 => 1,
            0b10 => 2,
            0b01 => 4,
            _ => 8,
        };
        let header = self.take(header_bytes)?;
        let mut length = usize::from(first & 0b0011_1111);
        for &byte in &header[1..] {
            length = length << 8 | usize::from(byte);
        }
        self.take(length)
    }

    /// `count` strings, each followed by a zero byte.
    fn strings(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for _ in 0..count {
            let string = self.string()?;
            ensure!(!string.contains(&0), Input, "a string holds a zero byte");
            bytes.extend(string);
            bytes.push(0);
        }
        Ok(bytes)
    }

    fn ascii_numbers(&mut self, scalar: Scalar, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let length = count.saturating_mul(scalar.size());
        while bytes.len() < length {
            let word = self.raw_word().ok_or_else(cut_off)?;
            parse_into(&mut bytes, scalar, word)?;
        }
        ensure!(bytes.len() == length, Input, "it is longer than declared");
        Ok(bytes)
    }

    pub fn array(&mut self, scalar: Scalar, components: usize, tuples: usize) -> Result<Array> {
        let count = components.saturating_mul(tuples);
        // These may begin with white space of their own, so they start exactly on the next line.
        if self.binary || scalar == Scalar::String {
            self.line();
        }
        let bytes = match (scalar, self.binary) {
            (Scalar::String, _) => self.strings(count)?,
            (Scalar::Bit, true) => unpack_bits(self.take(count.div_ceil(8))?, count),
            (_, true) => self.take(count.saturating_mul(scalar.size()))?.to_vec(),
            (_, false) => self.ascii_numbers(scalar, count)?,
        };
        let mut array = Array::from_bytes(scalar, components, bytes)?;
        if self.binary {
            array.swap_bytes();
        }
        Ok(array)
    }
}
