//! Gives meaning to the keywords of a legacy file.

use std::sync::Arc;

use super::scanner::Scanner;
use super::{COMMENT, HEADER, MEMBER, METADATA, group, text_to_bytes};
use crate::error::{Context, Result, bail, ensure};
use crate::layouts::vtk::format::BYTE_ORDER_MARK;
use crate::layouts::vtk::numbers::{latin_1, parse_list};
use crate::layouts::vtk::outline::Node;
use crate::layouts::vtk::piece::{Payload, Piece, ensure_has_mesh};
use crate::layouts::vtk::{Format, Outline, Role, Slot};
use crate::series::{CellArray, CellGroup, FieldKey, Place, Placement, Scalar};

const DATASETS: [&str; 5] = [
    "UNSTRUCTURED_GRID",
    "POLYDATA",
    "STRUCTURED_POINTS",
    "STRUCTURED_GRID",
    "RECTILINEAR_GRID",
];
/// The entries of a lookup table are red, green, blue and alpha.
const TABLE_COMPONENTS: usize = 4;

fn scalar(name: &str, is_binary: bool) -> Result<Scalar> {
    let lowercase = name.to_ascii_lowercase();
    // VTK reads only the start of a name, so it takes `float64` for `float`. In text the widest
    // type loses nothing, but in binary we could not tell how wide the values are.
    let starts_like = |known: &str| !is_binary && lowercase.starts_with(known);
    Ok(match lowercase.as_str() {
        "bit" => Scalar::Bit,
        "char" | "signed_char" | "vtktypeint8" => Scalar::Int8,
        "unsigned_char" | "vtktypeuint8" => Scalar::UInt8,
        "short" | "vtktypeint16" => Scalar::Int16,
        "unsigned_short" | "vtktypeuint16" => Scalar::UInt16,
        "int" | "int32" | "vtkidtype" | "vtktypeint32" => Scalar::Int32,
        "unsigned_int" | "vtktypeuint32" => Scalar::UInt32,
        "long" | "vtktypeint64" => Scalar::Int64,
        "unsigned_long" | "vtktypeuint64" => Scalar::UInt64,
        "float" | "float32" | "vtktypefloat32" => Scalar::Float32,
        "double" | "vtktypefloat64" => Scalar::Float64,
        "string" | "utf8_string" => Scalar::String,
        _ if starts_like("float") || starts_like("double") => Scalar::Float64,
        _ if starts_like("int") || starts_like("long") => Scalar::Int64,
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

/// What stands where a keyword should may be any run of bytes, so an error shows just its start.
fn printable(keyword: &str) -> String {
    const MOST_CHARACTERS: usize = 40;
    let start: String = keyword.chars().take(MOST_CHARACTERS).collect();
    start.escape_debug().to_string()
}

/// The part of the file that attributes belong to.
#[derive(Clone, Copy)]
struct Section {
    place: Place,
    tuples: usize,
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    nodes: Vec<Node>,
    piece: Piece,
    section: Section,
}

pub fn parse(bytes: &[u8]) -> Result<(Outline, Vec<Piece>)> {
    ensure!(!bytes.is_empty(), Input, "it is empty");
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let mut scanner = Scanner {
        rest: bytes.trim_ascii_start(),
        binary: false,
    };
    let header = read_header(&mut scanner)?;
    let mut comments = scanner.comments();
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
        section: Section {
            place: Place::Field,
            tuples: 0,
        },
    };
    loop {
        comments.extend(parser.scanner.comments());
        let Some(keyword) = parser.scanner.keyword() else {
            break;
        };
        parser.keyword(&keyword).within(|| printable(&keyword))?;
    }
    // VTK's reader stops at a comment, so the end is the one place where they do no harm.
    for comment in comments {
        parser.push(0, COMMENT, &[comment]);
    }
    parser.place_image()?;
    let outline = Outline {
        format,
        nodes: parser.nodes,
    };
    Ok((outline, vec![parser.piece]))
}

/// The two lines that open a file: its version and its title.
fn read_header(scanner: &mut Scanner) -> Result<Node> {
    let version = latin_1(scanner.line());
    let is_vtk = version.to_ascii_lowercase().starts_with("# vtk datafile");
    ensure!(is_vtk, Input, "it is not a legacy VTK file");
    let title = latin_1(scanner.line());
    Ok(Node {
        text: format!("{version}\n{title}"),
        ..Node::new(0, HEADER, &[])
    })
}

impl Parser<'_> {
    fn push(&mut self, depth: u8, tag: &str, words: &[String]) {
        self.nodes.push(Node {
            text: words.join(" "),
            ..Node::new(depth, tag, &[])
        });
    }

    fn has_role(&self, role: &Role) -> bool {
        let mut slots = self.nodes.iter().filter_map(|node| node.slot.as_ref());
        slots.any(|slot| slot.role == *role)
    }

    /// Reads the values for the node just pushed.
    fn array(
        &mut self,
        role: Role,
        scalar: Scalar,
        components: usize,
        tuples: usize,
    ) -> Result<()> {
        let is_geometry = !matches!(role, Role::Data(_));
        let is_repeated = is_geometry && self.has_role(&role);
        ensure!(!is_repeated, Input, "it appears twice");
        let array = self.scanner.array(scalar, components, tuples)?;
        self.metadata(components);
        let at = self.nodes.len() - 1;
        self.nodes[at].slot = Some(Slot {
            piece: 0,
            role,
            step: None,
        });
        let payload = Payload::Ready(Arc::new(array));
        self.piece.arrays.push((at, payload));
        Ok(())
    }

    /// Gives the node just pushed the `METADATA` block that may follow its values.
    fn metadata(&mut self, components: usize) {
        if let Some(block) = self.scanner.metadata(components) {
            let at = self.nodes.len() - 1;
            self.nodes[at].attributes.push((METADATA.into(), block));
        }
    }

    /// Reads the values for the node just pushed, as the data array that `word` names.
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

    /// Pushes a node with the keyword's `N` numbers.
    fn numbers<T: std::str::FromStr, const N: usize>(&mut self, keyword: &str) -> Result<[T; N]> {
        let words = self.words(keyword, N)?;
        parse_list(&words.join(" "))
    }

    /// Reads all that belongs to `keyword`.
    fn keyword(&mut self, keyword: &str) -> Result<()> {
        if let Some(group) = group(keyword) {
            return self.cells(keyword, group);
        }
        match keyword {
            "DATASET" => {
                let kind = self.words(keyword, 1)?[0].to_ascii_uppercase();
                ensure_has_mesh(&kind)?;
                ensure!(
                    DATASETS.contains(&kind.as_str()),
                    Input,
                    "{kind} is not supported"
                );
            }
            // `place_image` reads these from their nodes.
            "ORIGIN" | "SPACING" | "ASPECT_RATIO" => {
                self.words(keyword, 3)?;
            }
            "DIRECTION" => {
                self.words(keyword, 9)?;
            }
            "DIMENSIONS" => {
                let points: [u32; 3] = self.numbers(keyword)?;
                let [x, y, z] = points.map(|count| i64::from(count) - 1);
                self.piece.set_extent([0, x, 0, y, 0, z]);
            }
            "EXTENT" => {
                let extent = self.numbers(keyword)?;
                self.piece.set_extent(extent);
            }
            "POINTS" => self.coordinates(keyword, Role::Points, 3)?,
            "X_COORDINATES" => self.coordinates(keyword, Role::Axis(0), 1)?,
            "Y_COORDINATES" => self.coordinates(keyword, Role::Axis(1), 1)?,
            "Z_COORDINATES" => self.coordinates(keyword, Role::Axis(2), 1)?,
            "CELL_TYPES" => {
                let cells = count(&self.words(keyword, 1)?[0])?;
                self.array(
                    Role::Topology("Cells/types".into(), Scalar::Int32),
                    Scalar::Int32,
                    1,
                    cells,
                )?;
            }
            "POINT_DATA" => self.start_section(keyword, Place::Point)?,
            "CELL_DATA" => self.start_section(keyword, Place::Cell)?,
            "FIELD" => self.field()?,
            _ => self.attribute(keyword)?,
        }
        Ok(())
    }

    fn coordinates(&mut self, keyword: &str, role: Role, components: usize) -> Result<()> {
        let words = self.words(keyword, 2)?;
        let scalar = scalar(&words[1], self.scanner.binary)?;
        let tuples = count(&words[0])?;
        self.array(role, scalar, components, tuples)
    }

    fn start_section(&mut self, keyword: &str, place: Place) -> Result<()> {
        let [tuples] = self.numbers(keyword)?;
        self.section = Section { place, tuples };
        Ok(())
    }

    fn attribute(&mut self, keyword: &str) -> Result<()> {
        match keyword {
            "VECTORS" | "NORMALS" => self.fixed_attribute(keyword, 3),
            "TENSORS" => self.fixed_attribute(keyword, 9),
            "TENSORS6" => self.fixed_attribute(keyword, 6),
            "GLOBAL_IDS" | "PEDIGREE_IDS" | "EDGE_FLAGS" => self.fixed_attribute(keyword, 1),
            "SCALARS" => self.scalars(keyword),
            "TEXTURE_COORDINATES" => self.texture_coordinates(keyword),
            "COLOR_SCALARS" => {
                let words = self.words(keyword, 2)?;
                let components = count(&words[1])?;
                self.colours(&words[0], components, self.section.tuples)
            }
            "LOOKUP_TABLE" => {
                let words = self.words(keyword, 2)?;
                let entries = count(&words[1])?;
                self.colours(&words[0], TABLE_COMPONENTS, entries)
            }
            _ => bail!(
                Input,
                "this is not a VTK keyword; the array before it is longer than declared, or bytes follow the end of the document"
            ),
        }
    }

    /// An attribute whose keyword fixes its number of components.
    fn fixed_attribute(&mut self, keyword: &str, components: usize) -> Result<()> {
        let Section { place, tuples } = self.section;
        let words = self.words(keyword, 2)?;
        let scalar = scalar(&words[1], self.scanner.binary)?;
        self.data(&words[0], place, scalar, components, tuples)
    }

    /// A file may leave out the number of components and the lookup table. The node has both.
    fn scalars(&mut self, keyword: &str) -> Result<()> {
        let Section { place, tuples } = self.section;
        let mut words = self.scanner.words(2)?;
        let components = match self.scanner.optional_word_before("LOOKUP_TABLE") {
            Some(word) => count(&word)?,
            None => 1,
        };
        let table = if self.scanner.accept("LOOKUP_TABLE") {
            self.scanner.word()?
        } else {
            "default".into()
        };
        words.push(format!("{components}\nLOOKUP_TABLE {table}"));
        self.push(0, keyword, &words);
        let scalar = scalar(&words[1], self.scanner.binary)?;
        self.data(&words[0], place, scalar, components, tuples)
    }

    fn texture_coordinates(&mut self, keyword: &str) -> Result<()> {
        let Section { place, tuples } = self.section;
        let words = self.words(keyword, 3)?;
        let scalar = scalar(&words[2], self.scanner.binary)?;
        let components = count(&words[1])?;
        self.data(&words[0], place, scalar, components, tuples)
    }

    /// Colours are bytes that an ascii file spells as fractions, so they must stay exact.
    fn colours(&mut self, word: &str, components: usize, tuples: usize) -> Result<()> {
        let scalar = if self.scanner.binary {
            Scalar::UInt8
        } else {
            Scalar::Float32
        };
        self.data(word, Place::Field, scalar, components, tuples)
    }

    fn field(&mut self) -> Result<()> {
        // The node leaves out the number of members, which may be fewer when it is written.
        self.words("FIELD", 1)?;
        let members = count(&self.scanner.word()?)?;
        for _ in 0..members {
            if self.scanner.accept("NULL_ARRAY") {
                self.push(1, MEMBER, &["NULL_ARRAY".into()]);
                continue;
            }
            let words = self.scanner.words(4)?;
            self.push(1, MEMBER, &words);
            let scalar = scalar(&words[3], self.scanner.binary)?;
            let components = count(&words[1])?;
            let tuples = count(&words[2])?;
            self.data(&words[0], self.section.place, scalar, components, tuples)?;
        }
        Ok(())
    }

    /// Version 5 has offsets and connectivity. Before it, each cell starts with its size.
    fn cells(&mut self, keyword: &str, group: CellGroup) -> Result<()> {
        ensure!(
            self.nodes.iter().all(|node| node.tag != keyword),
            Input,
            "it appears twice"
        );
        let words = self.words(keyword, 2)?;
        // Before version 5, the first number counts cells. Since then it counts offsets.
        let entries = count(&words[0])?;
        let length = count(&words[1])?;
        let (offsets, connectivity) = if self.scanner.accept("OFFSETS") {
            self.offset_cells(group, entries, length)?
        } else {
            self.sized_cells(group, entries, length)?
        };
        *self.piece.lists.group_mut(group) = CellArray {
            ends: offsets.into(),
            nodes: connectivity.into(),
        };
        Ok(())
    }

    /// The offsets, without their leading zero, and the connectivity of a version 5 file.
    fn offset_cells(
        &mut self,
        group: CellGroup,
        offset_count: usize,
        length: usize,
    ) -> Result<(Vec<i64>, Vec<i64>)> {
        let mut offsets = self.list("OFFSETS", group, offset_count)?;
        if !offsets.is_empty() {
            let first = offsets.remove(0);
            ensure!(first == 0, Input, "its offsets do not start at 0");
        }
        let has_connectivity = self.scanner.accept("CONNECTIVITY");
        ensure!(
            has_connectivity,
            Input,
            "no CONNECTIVITY follows its OFFSETS"
        );
        let connectivity = self.list("CONNECTIVITY", group, length)?;
        Ok((offsets, connectivity))
    }

    /// The same, from `length` numbers in which each cell starts with its size.
    fn sized_cells(
        &mut self,
        group: CellGroup,
        cells: usize,
        length: usize,
    ) -> Result<(Vec<i64>, Vec<i64>)> {
        let stream = self.scanner.array(Scalar::Int32, 1, length)?.to_i64();
        let mut offsets = Vec::new();
        let mut connectivity = Vec::new();
        let mut rest = &stream[..];
        while let Some(&size) = rest.split_off_first() {
            let cell = offsets.len();
            let Some(points) = rest.split_off(..size as usize) else {
                bail!(Input, "cell {cell} runs past the end of the list");
            };
            connectivity.extend(points);
            offsets.push(connectivity.len() as i64);
        }
        let found = offsets.len();
        ensure!(
            found == cells,
            Input,
            "it declares {cells} cells but holds {found}"
        );
        self.mark(format!("{}/connectivity", group.name()), Scalar::Int32);
        Ok((offsets, connectivity))
    }

    fn list(&mut self, keyword: &str, group: CellGroup, length: usize) -> Result<Vec<i64>> {
        let scalar = scalar(&self.words(keyword, 1)?[0], self.scanner.binary)?;
        self.mark(
            format!("{}/{}", group.name(), keyword.to_lowercase()),
            scalar,
        );
        let list = self.scanner.array(scalar, 1, length)?.to_i64();
        self.metadata(1);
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
        if let Some(extent) = self.piece.extent
            && self.nodes.iter().any(is_image)
        {
            self.piece.lattice = Some(Placement::of_legacy(&self.nodes)?.lattice(extent)?);
        }
        Ok(())
    }
}
