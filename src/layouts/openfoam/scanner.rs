//! The words and lists of OpenFOAM's files.

use std::ops::Range;

use memchr::memmem;

use crate::error::{Result, bail, ensure, error};
use crate::layouts::templates::{Notation, Spelling, TextForm, read_binary, read_text};
use crate::series::{Array, Scalar};

const PUNCTUATION: &[u8] = b"(){}[];";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// How a file writes its lists.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub is_binary: bool,
    pub is_big_endian: bool,
    pub label: Scalar,
    pub scalar: Scalar,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            is_binary: false,
            is_big_endian: false,
            label: Scalar::Int32,
            scalar: Scalar::Float64,
        }
    }
}

/// The numbers between a list's brackets.
pub struct List {
    /// One to a tuple.
    pub values: Array,
    pub bytes: Range<usize>,
    pub spelling: Spelling,
}

pub enum Values {
    /// The tuple that all have.
    Uniform(Vec<f64>),
    Listed(List),
}

pub struct Scanner<'a> {
    /// The file, up to the end of what is being read.
    bytes: &'a [u8],
    pub at: usize,
    pub dialect: Dialect,
}

impl<'a> Scanner<'a> {
    pub fn new(file: &'a [u8], range: Range<usize>, dialect: Dialect) -> Self {
        let bytes = &file[..range.end];
        let mark = if bytes[range.start..].starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK.len()
        } else {
            0
        };
        Self {
            bytes,
            at: range.start + mark,
            dialect,
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Goes on to just after `end`, or to the end of the file.
    pub fn skip_past(&mut self, end: &[u8]) {
        let found = memmem::find(self.rest(), end);
        self.at = found.map_or(self.bytes.len(), |at| self.at + at + end.len());
    }

    /// The next byte that is no blank and in no comment.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest() {
                [byte, ..] if byte.is_ascii_whitespace() => self.at += 1,
                [b'/', b'/', ..] => self.skip_past(b"\n"),
                [b'/', b'*', ..] => {
                    self.at += 2;
                    self.skip_past(b"*/");
                }
                rest => return rest.first().copied(),
            }
        }
    }

    /// Takes the `byte`, if it is next.
    pub fn takes(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        ensure!(
            self.takes(byte),
            Input,
            "it is cut off, or lacks a {} near byte {}",
            byte as char,
            self.at
        );
        Ok(())
    }

    /// A word, a mark, a string with its quotes, or code with its braces.
    pub fn token(&mut self) -> Result<&'a [u8]> {
        let first = self.peek().ok_or_else(|| error!(Input, "it is cut off"))?;
        let start = self.at;
        let rest = self.rest();
        if rest.starts_with(b"#{") {
            self.skip_past(b"#}");
        } else if first == b'"' {
            let mut is_escaped = false;
            let ends = |&byte: &u8| {
                let is_end = !is_escaped && byte == b'"';
                is_escaped = !is_escaped && byte == b'\\';
                is_end
            };
            self.at += rest[1..]
                .iter()
                .position(ends)
                .map_or(rest.len(), |at| at + 2);
        } else {
            let is_in_word =
                |byte: &&u8| !byte.is_ascii_whitespace() && !PUNCTUATION.contains(byte);
            self.at += rest.iter().take_while(is_in_word).count().max(1);
        }
        Ok(&self.bytes[start..self.at])
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let word = String::from_utf8_lossy(self.token()?);
        word.parse()
            .map_err(|_| error!(Input, "{word:.40} is not a number of the kind that is due"))
    }

    /// A number, or several in brackets.
    pub fn tuple(&mut self) -> Result<Vec<f64>> {
        if !self.takes(b'(') {
            return Ok(vec![self.number()?]);
        }
        let mut tuple = Vec::new();
        while !self.takes(b')') {
            tuple.push(self.number()?);
        }
        Ok(tuple)
    }

    /// Passes over so many bytes, and says where they are.
    pub fn skip(&mut self, length: usize) -> Result<Range<usize>> {
        ensure!(
            length <= self.rest().len(),
            Input,
            "it is cut off within a list"
        );
        self.at += length;
        Ok(self.at - length..self.at)
    }

    /// Takes a list's opening bracket. An empty list in binary may have none.
    fn opens(&mut self, count: usize) -> Result<bool> {
        if count == 0 {
            return Ok(self.takes(b'('));
        }
        self.expect(b'(').map(|()| true)
    }

    fn binary(&mut self, count: usize, scalar: Scalar) -> Result<List> {
        let is_big_endian = self.dialect.is_big_endian;
        let bytes = self.skip(count.saturating_mul(scalar.size()))?;
        Ok(List {
            values: read_binary(
                &mut &self.bytes[bytes.clone()],
                count,
                scalar,
                is_big_endian,
            )?,
            bytes,
            spelling: Spelling::Binary {
                scalar,
                is_big_endian,
            },
        })
    }

    fn text(&mut self, tuples: usize, per_row: usize) -> Result<List> {
        self.peek();
        let start = self.at;
        let mut rest = self.rest();
        read_text(&mut rest, per_row * tuples.min(1), per_row)?;
        let blanks = rest.iter().take_while(|byte| byte.is_ascii_whitespace());
        let separator = String::from_iter(blanks.map(|&byte| byte as char));
        let mut rest = self.rest();
        let (values, digits) = read_text(&mut rest, tuples.saturating_mul(per_row), per_row)?;
        self.at = self.bytes.len() - rest.len();
        let mut form = TextForm {
            notation: Notation::General,
            digits,
            per_row,
            separator,
        };
        if form.separator.is_empty() || !form.is_sound() {
            form.separator = " ".into();
        }
        Ok(List {
            values,
            bytes: start..self.at,
            spelling: Spelling::Text(form),
        })
    }

    /// From its count on. Returns that too.
    pub fn floats(&mut self, components: usize) -> Result<(usize, Values)> {
        let count = self.number()?;
        if self.takes(b'{') {
            let tuple = self.tuple()?;
            return self.expect(b'}').map(|()| (count, Values::Uniform(tuple)));
        }
        let is_open = self.opens(count)?;
        let list = match self.dialect {
            Dialect {
                is_binary: true,
                scalar,
                ..
            } => self.binary(count.saturating_mul(components), scalar)?,
            _ => self.text(count, components)?,
        };
        if is_open {
            self.expect(b')')?;
        }
        Ok((count, Values::Listed(list)))
    }

    /// Appends a list's labels, from its count on. Returns where they are, if they are binary.
    pub fn labels(&mut self, labels: &mut Vec<i64>) -> Result<Option<List>> {
        /// A list of equal labels takes no room, but they are few.
        const MOST_EQUAL: usize = 1 << 16;
        let count = self.number()?;
        if self.takes(b'{') {
            if count > MOST_EQUAL {
                bail!(Input, "{count} equal labels make no mesh");
            }
            labels.extend(std::iter::repeat_n(self.number::<i64>()?, count));
            return self.expect(b'}').map(|()| None);
        }
        if !self.opens(count)? {
            return Ok(None);
        }
        let list = self
            .dialect
            .is_binary
            .then(|| self.binary(count, self.dialect.label))
            .transpose()?;
        match &list {
            Some(list) => labels.extend(list.values.to_i64()),
            None => (0..count).try_for_each(|_| self.number().map(|label| labels.push(label)))?,
        }
        self.expect(b')').map(|()| list)
    }

    /// Passes over a binary list of items of this `size`, from its count on.
    pub fn skip_list(&mut self, size: usize) -> Result<()> {
        let count: usize = self.number()?;
        if self.opens(count)? {
            self.skip(count.saturating_mul(size))?;
            self.expect(b')')?;
        }
        Ok(())
    }
}
