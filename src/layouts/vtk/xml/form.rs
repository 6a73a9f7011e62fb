//! How a file's arrays are encoded, as attributes of its outline.
//!
//! An outline from format version 1 has none of them. It stands for appended base64, with zlib and
//! UInt32 headers.

use super::payload::{Binary, Compressor, Spelling};
use crate::error::{Result, bail};
use crate::layouts::Encoding;
use crate::layouts::vtk::outline::Node;
use crate::layouts::vtk::{Format, Outline};

const ROOT: &str = "VTKFile";
const FORMAT: &str = "format";
const BYTE_ORDER: &str = "byte_order";
const HEADER_TYPE: &str = "header_type";
const COMPRESSOR: &str = "compressor";
const ZLIB: &str = "vtkZLibDataCompressor";

/// Where an array's values stand, and how they are spelled.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Ascii,
    Inline,
    Appended,
    Raw,
}

impl Form {
    pub fn of(array: &Node) -> Self {
        let is_noted = |form: &Self| array.attribute(FORMAT) == Some(form.name());
        let noted = [Self::Ascii, Self::Inline, Self::Raw]
            .into_iter()
            .find(is_noted);
        noted.unwrap_or(Self::Appended)
    }

    /// These are VTK's names, except that it calls raw data appended too.
    fn name(self) -> &'static str {
        match self {
            Self::Ascii => "ascii",
            Self::Inline => "binary",
            Self::Appended => "appended",
            Self::Raw => "raw",
        }
    }

    pub fn note_on(self, array: &mut Node) {
        array.set(FORMAT, self.name());
    }

    pub fn is_appended(self) -> bool {
        matches!(self, Self::Appended | Self::Raw)
    }

    pub fn spelling(self) -> Spelling {
        match self {
            Self::Ascii => Spelling::Ascii,
            Self::Inline | Self::Appended => Spelling::Base64,
            Self::Raw => Spelling::Raw,
        }
    }
}

/// What we keep of the way that a file lays out its binary arrays. We write only little-endian
/// numbers, and compress only with zlib, which all readers have.
#[derive(Clone, Copy, PartialEq)]
pub struct Framing {
    pub has_wide_headers: bool,
    pub is_compressed: bool,
}

impl Framing {
    pub fn of(outline: &Outline) -> Self {
        let root = outline.nodes.iter().find(|node| node.tag == ROOT);
        let attribute = |name: &str| root?.attribute(name);
        Self {
            has_wide_headers: attribute(HEADER_TYPE) == Some("UInt64"),
            is_compressed: attribute(COMPRESSOR) != Some(""),
        }
    }

    fn note_on(self, root: &mut Node) {
        let header_type = if self.has_wide_headers {
            "UInt64"
        } else {
            "UInt32"
        };
        root.set(HEADER_TYPE, header_type);
        root.set(COMPRESSOR, if self.is_compressed { ZLIB } else { "" });
    }

    /// Turns the outline's node for the root into the file's element, and leaves any other alone.
    pub fn declare(self, node: &mut Node) {
        if node.tag != ROOT {
            return;
        }
        node.set(BYTE_ORDER, "LittleEndian");
        self.note_on(node);
        if !self.is_compressed {
            node.remove(COMPRESSOR);
        }
    }
}

/// Reads how the file lays out its binary arrays, and leaves its [`Framing`] on the `root`.
pub fn take_binary(root: &mut Node) -> Result<Binary> {
    let compressor = match root.attribute(COMPRESSOR) {
        None | Some("") => None,
        Some(ZLIB) => Some(Compressor::Zlib),
        Some("vtkLZ4DataCompressor") => Some(Compressor::Lz4),
        Some("vtkLZMADataCompressor") => Some(Compressor::Lzma),
        Some(other) => bail!(Input, "the compressor {other} is not supported"),
    };
    let header_bytes = match root.attribute(HEADER_TYPE) {
        None | Some("UInt32") => 4,
        Some("UInt64") => 8,
        Some(other) => bail!(Input, "the header type {other} is not supported"),
    };
    let framing = Framing {
        has_wide_headers: header_bytes == 8,
        is_compressed: compressor.is_some(),
    };
    framing.note_on(root);
    Ok(Binary {
        big_endian: root.remove(BYTE_ORDER).as_deref() == Some("BigEndian"),
        header_bytes,
        compressor,
    })
}

/// The attributes that do not describe an encoding.
fn meaningful_attributes(node: &Node) -> impl Iterator<Item = &(String, String)> {
    node.attributes
        .iter()
        .filter(|(name, _)| match name.as_str() {
            FORMAT => node.slot.is_none(),
            HEADER_TYPE | COMPRESSOR => node.tag != ROOT,
            _ => true,
        })
}

fn says_the_same((node, other): (&Node, &Node)) -> bool {
    node.depth == other.depth
        && node.tag == other.tag
        && node.text == other.text
        && node.slot == other.slot
        && meaningful_attributes(node).eq(meaningful_attributes(other))
}

impl Outline {
    /// Whether the two differ at most in how their arrays are encoded.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.format == other.format
            && self.nodes.len() == other.nodes.len()
            && self.nodes.iter().zip(&other.nodes).all(says_the_same)
    }

    /// Gives every array of an XML file the `encoding`.
    pub fn set_encoding(&mut self, encoding: Encoding) {
        let form = match encoding {
            Encoding::Original => return,
            Encoding::Ascii => Form::Ascii,
            Encoding::Inline => Form::Inline,
            Encoding::Appended => Form::Appended,
            Encoding::Raw => Form::Raw,
        };
        if self.format == Format::Xml {
            let arrays = self.nodes.iter_mut().filter(|node| node.slot.is_some());
            arrays.for_each(|array| form.note_on(array));
        }
    }
}
