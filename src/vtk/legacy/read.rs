//! Gives meaning to the keywords of a legacy file.

use std::sync::Arc;

use super::scanner::Scanner;
use super::{COMMENT, HEADER, MEMBER, METADATA, bytes_to_text, group, text_to_bytes};
use crate::error::{Context, Result, bail, ensure, error};
use crate::series::{FieldKey, Place, Scalar};
use crate::vtk::document::{Payload, Piece};
use crate::vtk::numbers::parse_list;
use crate::vtk::outline::Node;
use crate::vtk::{Format, Outline, Placement, Role, Slot};

fn scalar(name: &str) -> Result<Scalar> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "bit" => Scalar::Bit,
        "char" | "signed_char" | "vtktypeint8" => Scalar::Int8,
        "unsigned_char" | "vtktypeuint8" => Scalar::UInt8,
        "short" | "vtktypeint16" => Scalar::Int16,
        "unsigned_short" | "vtktypeuint16" => Scalar::UInt16,
        "int" | "vtkidtype" | "vtktypeint32" => Scalar::Int32,
        "unsigned_int" | "vtktypeuint32" => Scalar::UInt32,
        "long" | "vtktypeint64" => Scalar::Int64,
        "unsigned_long" | "vtktypeuint64" => Scalar::UInt64,
        "float" | "vtktypefloat32" => Scalar::Float32,
        "double" | "vtktypefloat64" => Scalar::Float64,
        "string" | "utf8_string" => Scalar::String,
        _ => bail!(Input, "the type {name:?} is not supported"),
    })
}

fn count(word: &str) -> Result<usize> {
    Ok(parse_list::<usize, 1>(word)?[0])
}

/// Names spell blanks and other awkward bytes as `%20`.
fn decode_name(word: &str) -> String {
    percent_encoding::percent_decode(&text_to_bytes(word))
        .decode_utf8_lossy()
        .into()
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    nodes: Vec<Node>,
    piece: Piece,
    /// The section that attributes belong to, and its number of tuples.
    section: (Place, usize),
}

pub fn parse(bytes: &[u8]) -> Result<(Outline, Vec<Piece>)> {
    ensure!(!bytes.is_empty(), Input, "it is empty");
    let mut scanner = Scanner {
        rest: bytes
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(bytes)
            .trim_ascii_start(),
        binary: false,
    };
    let version = bytes_to_text(scanner.line());
    ensure!(
        version.to_ascii_lowercase().starts_with("# vtk datafile"),
        Input,
        "it is not a legacy VTK file"
    );
    let header = Node {
        text: format!("{version}\n{}", bytes_to_text(scanner.line())),
        ..Node::new(0, HEADER, &[])
    };
    let mut comments = Vec::from_iter(std::iter::from_fn(|| scanner.comment()));
    let format = match scanner.keyword().as_deref() {
        Some("ASCII") => Format::LegacyAscii,
        Some("BINARY") => Format::LegacyBinary,
        _ => bail!(Input, "its third line is neither ASCII nor BINARY"),
    };
    scanner.binary = format == Format::LegacyBinary;
    let mut parser = Parser {
        scanner,
        nodes: vec![header],
        piece: Piece::default(),
        section: (Place::Field, 0),
    };
    loop {
        comments.extend(std::iter::from_fn(|| parser.scanner.comment()));
        let Some(keyword) = parser.scanner.keyword() else {
            break;
        };
        parser.keyword(&keyword).within(|| {
            keyword
                .chars()
                .take(40)
                .collect::<String>()
                .escape_debug()
                .to_string()
        })?;
    }
    // VTK's reader stops at a comment, so the end is the one place where they do no harm.
    parser.nodes.extend(comments.into_iter().map(|text| Node {
        text,
        ..Node::new(0, COMMENT, &[])
    }));
    parser.place_image()?;
    Ok((
        Outline {
            format,
            nodes: parser.nodes,
        },
        vec![parser.piece],
    ))
}

impl Parser<'_> {
    fn push(&mut self, depth: u8, tag: &str, words: &[String]) -> &mut Node {
        self.nodes.push_mut(Node {
            text: words.join(" "),
            ..Node::new(depth, tag, &[])
        })
    }

    /// Reads the values for the node just pushed.
    fn array(
        &mut self,
        role: Role,
        scalar: Scalar,
        components: usize,
        tuples: usize,
    ) -> Result<()> {
        let is_repeated = !matches!(role, Role::Data(_))
            && self
                .nodes
                .iter()
                .any(|node| node.slot.as_ref().is_some_and(|slot| slot.role == role));
        ensure!(!is_repeated, Input, "it appears twice");
        let array = self.scanner.array(scalar, components, tuples)?;
        let at = self.nodes.len() - 1;
        self.nodes[at].attributes.extend(
            self.scanner
                .metadata(components)
                .map(|block| (METADATA.into(), block)),
        );
        self.nodes[at].slot = Some(Slot {
            piece: 0,
            role,
            step: None,
        });
        self.piece
            .arrays
            .push((at, Payload::Ready(Arc::new(array))));
        Ok(())
    }

    fn data(
        &mut self,
        word: &str,
        place: Place,
        scalar: Scalar,
        components: usize,
        tuples: usize,
    ) -> Result<()> {
        let name = decode_name(word);
        let role = Role::Data(FieldKey {
            name: name.clone(),
            place,
            scalar,
            components,
            copy: 0,
        });
        self.array(role, scalar, components, tuples)
            .within(|| format!("array {name}"))
    }

    /// Pushes a node with the keyword's `count` words.
    fn words(&mut self, keyword: &str, count: usize) -> Result<Vec<String>> {
        let words = self.scanner.words(count)?;
        self.push(0, keyword, &words);
        Ok(words)
    }

    fn keyword(&mut self, keyword: &str) -> Result<()> {
        if let Some(group) = group(keyword) {
            return self.cells(keyword, group);
        }
        match keyword {
            "DATASET" => {
                let kind = self.words(keyword, 1)?[0].to_ascii_uppercase();
                let known = [
                    "UNSTRUCTURED_GRID",
                    "POLYDATA",
                    "STRUCTURED_POINTS",
                    "STRUCTURED_GRID",
                    "RECTILINEAR_GRID",
                ];
                ensure!(
                    known.contains(&kind.as_str()),
                    Input,
                    "{kind} is not supported"
                );
            }
            "ORIGIN" | "SPACING" | "ASPECT_RATIO" => drop(self.words(keyword, 3)?),
            "DIRECTION" => drop(self.words(keyword, 9)?),
            "DIMENSIONS" => {
                let [x, y, z] = parse_list::<u32, 3>(&self.words(keyword, 3)?.join(" "))?
                    .map(|count| i64::from(count) - 1);
                self.piece.set_extent([0, x, 0, y, 0, z]);
            }
            "EXTENT" => {
                let extent = parse_list(&self.words(keyword, 6)?.join(" "))?;
                self.piece.set_extent(extent);
            }
            "POINTS" | "X_COORDINATES" | "Y_COORDINATES" | "Z_COORDINATES" => {
                let words = self.words(keyword, 2)?;
                let (role, components) = if keyword == "POINTS" {
                    (Role::Points, 3)
                } else {
                    (Role::Axis(keyword.as_bytes()[0] - b'X'), 1)
                };
                self.array(role, scalar(&words[1])?, components, count(&words[0])?)?;
            }
            "CELL_TYPES" => {
                let cells = count(&self.words(keyword, 1)?[0])?;
                self.array(
                    Role::Topology("Cells/types".into(), Scalar::Int32),
                    Scalar::Int32,
                    1,
                    cells,
                )?;
            }
            "POINT_DATA" => self.section = (Place::Point, count(&self.words(keyword, 1)?[0])?),
            "CELL_DATA" => self.section = (Place::Cell, count(&self.words(keyword, 1)?[0])?),
            "FIELD" => self.field()?,
            _ => self.attribute(keyword)?,
        }
        Ok(())
    }

    fn attribute(&mut self, keyword: &str) -> Result<()> {
        let (place, tuples) = self.section;
        let components = match keyword {
            "VECTORS" | "NORMALS" => 3,
            "TENSORS" => 9,
            "TENSORS6" => 6,
            "GLOBAL_IDS" | "PEDIGREE_IDS" | "EDGE_FLAGS" => 1,
            "SCALARS" => {
                let mut words = self.scanner.words(2)?;
                let components = self
                    .scanner
                    .optional_word()
                    .map_or(Ok(1), |word| count(&word))?;
                let table = if self.scanner.accept("LOOKUP_TABLE") {
                    self.scanner.word()?
                } else {
                    "default".into()
                };
                words.push(format!("{components}\nLOOKUP_TABLE {table}"));
                self.push(0, keyword, &words);
                return self.data(&words[0], place, scalar(&words[1])?, components, tuples);
            }
            "TEXTURE_COORDINATES" => {
                let words = self.words(keyword, 3)?;
                return self.data(
                    &words[0],
                    place,
                    scalar(&words[2])?,
                    count(&words[1])?,
                    tuples,
                );
            }
            // Colours are bytes that an ascii file spells as fractions, so they must stay exact.
            "COLOR_SCALARS" | "LOOKUP_TABLE" => {
                let words = self.words(keyword, 2)?;
                let scalar = if self.scanner.binary {
                    Scalar::UInt8
                } else {
                    Scalar::Float32
                };
                let (components, tuples) = if keyword == "LOOKUP_TABLE" {
                    (4, count(&words[1])?)
                } else {
                    (count(&words[1])?, tuples)
                };
                return self.data(&words[0], Place::Field, scalar, components, tuples);
            }
            _ => bail!(
                Input,
                "this is not a VTK keyword; the array before it is longer than declared, or bytes follow the end of the document"
            ),
        };
        let words = self.words(keyword, 2)?;
        self.data(&words[0], place, scalar(&words[1])?, components, tuples)
    }

    fn field(&mut self) -> Result<()> {
        self.words("FIELD", 1)?;
        for _ in 0..count(&self.scanner.word()?)? {
            if self.scanner.accept("NULL_ARRAY") {
                self.push(1, MEMBER, &["NULL_ARRAY".into()]);
                continue;
            }
            let words = self.scanner.words(4)?;
            self.push(1, MEMBER, &words);
            self.data(
                &words[0],
                self.section.0,
                scalar(&words[3])?,
                count(&words[1])?,
                count(&words[2])?,
            )?;
        }
        Ok(())
    }

    /// Version 5 has offsets and connectivity. Before it, each cell starts with its size.
    fn cells(&mut self, keyword: &str, group: &str) -> Result<()> {
        ensure!(
            self.nodes.iter().all(|node| node.tag != keyword),
            Input,
            "it appears twice"
        );
        let words = self.words(keyword, 2)?;
        let (first, second) = (count(&words[0])?, count(&words[1])?);
        let (mut offsets, mut connectivity) = (Vec::new(), Vec::new());
        if self.scanner.accept("OFFSETS") {
            offsets = self.list("OFFSETS", group, first)?;
            ensure!(
                offsets.is_empty() || offsets.remove(0) == 0,
                Input,
                "its offsets do not start at 0"
            );
            ensure!(
                self.scanner.accept("CONNECTIVITY"),
                Input,
                "no CONNECTIVITY follows its OFFSETS"
            );
            connectivity = self.list("CONNECTIVITY", group, second)?;
        } else {
            let stream = self.scanner.array(Scalar::Int32, 1, second)?.to_i64();
            let mut rest = &stream[..];
            while let Some(&size) = rest.split_off_first() {
                connectivity.extend(rest.split_off(..size as usize).ok_or_else(|| {
                    error!(
                        Input,
                        "cell {} runs past the end of the list",
                        offsets.len()
                    )
                })?);
                offsets.push(connectivity.len() as i64);
            }
            ensure!(
                offsets.len() == first,
                Input,
                "it declares {first} cells but holds {}",
                offsets.len()
            );
            self.mark(format!("{group}/connectivity"), Scalar::Int32);
        }
        self.piece
            .lists
            .insert(&format!("{group}/offsets"), offsets);
        self.piece
            .lists
            .insert(&format!("{group}/connectivity"), connectivity);
        Ok(())
    }

    fn list(&mut self, keyword: &str, group: &str, length: usize) -> Result<Vec<i64>> {
        let scalar = scalar(&self.words(keyword, 1)?[0])?;
        self.mark(format!("{group}/{}", keyword.to_lowercase()), scalar);
        let list = self.scanner.array(scalar, 1, length)?.to_i64();
        let at = self.nodes.len() - 1;
        self.nodes[at].attributes.extend(
            self.scanner
                .metadata(1)
                .map(|block| (METADATA.into(), block)),
        );
        Ok(list)
    }

    fn mark(&mut self, list: String, scalar: Scalar) {
        let at = self.nodes.len() - 1;
        self.nodes[at].slot = Some(Slot {
            piece: 0,
            role: Role::Topology(list, scalar),
            step: None,
        });
    }

    /// Works out the points of a `STRUCTURED_POINTS` dataset.
    fn place_image(&mut self) -> Result<()> {
        let is_image = |node: &Node| {
            node.tag == "DATASET" && node.text.eq_ignore_ascii_case("STRUCTURED_POINTS")
        };
        if let Some(extent) = self
            .piece
            .extent
            .filter(|_| self.nodes.iter().any(is_image))
        {
            self.piece.lattice = Some(Placement::of_legacy(&self.nodes)?.lattice(extent)?);
        }
        Ok(())
    }
}
