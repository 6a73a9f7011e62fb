//! The character encodings in which VTK reads a file's markup.

use std::io::{self, BufRead, Read};

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::disk::Input;
use crate::error::{Result, error};
use crate::layouts::vtk::numbers::latin_1;

const CHUNK_BYTES: usize = 1 << 15;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Charset {
    #[default]
    Utf8,
    Latin1,
}

impl Charset {
    /// What the XML declaration at the start of `opening` says.
    pub fn declared_in(opening: &[u8]) -> Self {
        let Ok(Event::Decl(declaration)) = Reader::from_reader(opening).read_event() else {
            return Self::Utf8;
        };
        match declaration.encoding() {
            Some(Ok(name)) if name.eq_ignore_ascii_case("ISO-8859-1") => Self::Latin1,
            _ => Self::Utf8,
        }
    }

    pub fn to_utf8(self, bytes: Vec<u8>) -> Vec<u8> {
        match self {
            Self::Latin1 if !bytes.is_ascii() => latin_1(&bytes).into_bytes(),
            _ => bytes,
        }
    }
}

/// The text of `input`, if the byte order mark in its `opening` says that it is UTF-16.
pub fn from_utf_16(input: &Input, opening: &[u8]) -> Result<Option<String>> {
    let unit = match opening {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return Ok(None),
    };
    let bytes = input.read_all()?;
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    let text: Result<String, _> = char::decode_utf16(units).collect();
    text.map(Some)
        .map_err(|_| error!(Input, "its UTF-16 text is damaged"))
}

/// Gives markup as UTF-8, and knows how far that has moved it from its place in the file.
pub struct Utf8Reader<R> {
    source: R,
    charset: Charset,
    chunk: Vec<u8>,
    consumed: usize,
    added_bytes: u64,
}

impl<R> Utf8Reader<R> {
    pub fn new(source: R, charset: Charset) -> Self {
        Self {
            source,
            charset,
            chunk: Vec::new(),
            consumed: 0,
            added_bytes: 0,
        }
    }

    /// How many more bytes have been consumed than the file has up to there.
    pub fn added_bytes(&self) -> u64 {
        self.added_bytes
    }
}

impl<R: Read> BufRead for Utf8Reader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.chunk.len() {
            let mut bytes = Vec::with_capacity(CHUNK_BYTES);
            let mut source = self.source.by_ref().take(CHUNK_BYTES as u64);
            source.read_to_end(&mut bytes)?;
            self.chunk = self.charset.to_utf8(bytes);
            self.consumed = 0;
        }
        Ok(&self.chunk[self.consumed..])
    }

    fn consume(&mut self, count: usize) {
        if self.charset == Charset::Latin1 {
            let bytes = self.chunk[self.consumed..][..count].iter();
            let continuations = bytes.filter(|&&byte| byte >> 6 == 0b10);
            self.added_bytes += continuations.count() as u64;
        }
        self.consumed += count;
    }
}

impl<R: Read> Read for Utf8Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}
