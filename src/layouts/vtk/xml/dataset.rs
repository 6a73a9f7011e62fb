//! Gives meaning to the elements of a `.vtu`, `.vtp`, `.vti`, `.vtr` or `.vts` file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use super::form::{Form, take_binary};
use super::payload::{Binary, Declared, Encoded, is_padding};
use super::time_steps::{give_each_step_an_element, own_step};
use super::trailer;
use super::tree::{Tree, is_array, parse_tree};
use crate::disk::Input;
use crate::error::{Context, Result, bail, ensure, error};
use crate::layouts::vtk::numbers::parse_list;
use crate::layouts::vtk::outline::Node;
use crate::layouts::vtk::piece::{Payload, Piece, ensure_has_mesh};
use crate::layouts::vtk::{Format, Outline, Role, Slot};
use crate::series::{CellGroup, FieldKey, Place, Placement, Scalar};

const DATASETS: [&str; 5] = [
    "UnstructuredGrid",
    "PolyData",
    "ImageData",
    "RectilinearGrid",
    "StructuredGrid",
];

/// How much white space may come before the `_` that opens appended data, and after it.
const MOST_PADDING: u64 = 4096;

/// The numbers in the attribute `name`, or `default` if it is absent or blank.
fn numbers<T: std::str::FromStr, const N: usize>(
    node: &Node,
    name: &str,
    default: [T; N],
) -> Result<[T; N]> {
    let text = node.attribute(name).filter(|text| !text.trim().is_empty());
    text.map_or(Ok(default), parse_list)
        .within(|| format!("attribute {name}"))
}

fn count(node: &Node, name: &str, default: usize) -> Result<usize> {
    Ok(numbers(node, name, [default])?[0])
}

/// The data after the XML, in which arrays are found by offset.
struct Appended {
    form: Form,
    start: u64,
    end: u64,
    /// Sorted, and followed by the length of the data.
    offsets: Vec<u64>,
}

impl Appended {
    fn locate(tree: &Tree, input: &Input) -> Result<Option<Self>> {
        let Some(tag) = &tree.appended else {
            return Ok(None);
        };
        let end = trailer::appended_end(input, tag.content_start)?;
        let start = data_start(input, tag.content_start)?;
        let offsets = array_offsets(&tree.nodes, end.saturating_sub(start));

        let unused = offsets[0];
        let is_all_used = unused <= MOST_PADDING && is_padding(&input.read(start..start + unused)?);
        ensure!(
            is_all_used,
            Input,
            "its appended data starts with {unused} bytes that belong to no array"
        );

        let form = if tag.is_raw {
            Form::Raw
        } else {
            Form::Appended
        };
        Ok(Some(Self {
            form,
            start,
            end,
            offsets,
        }))
    }

    /// Where in the file the array at `offset` lies. It ends where the next one starts.
    fn range(&self, offset: u64) -> Result<Range<u64>> {
        let next_index = self.offsets.partition_point(|&other| other <= offset);
        let next_offset = self.offsets.get(next_index).or(self.offsets.last());
        match next_offset {
            Some(&end) if end >= offset => Ok(self.start + offset..self.start + end),
            _ => bail!(Input, "its offset lies beyond the end of the file"),
        }
    }
}

/// Offsets count from after the `_` that opens appended data.
fn data_start(input: &Input, content_start: u64) -> Result<u64> {
    let opening = input.read(content_start..content_start + MOST_PADDING)?;
    let skipped = memchr::memchr(b'_', &opening).map_or(0, |underscore| underscore + 1);
    Ok(content_start + skipped as u64)
}

/// The sorted offsets of the arrays within `length` bytes of appended data, and then `length`.
fn array_offsets(nodes: &[Node], length: u64) -> Vec<u64> {
    let mut offsets: Vec<u64> = nodes
        .iter()
        .filter(|node| is_array(node))
        .filter_map(|node| node.attribute("offset")?.trim().parse().ok())
        .filter(|&offset| offset < length)
        .collect();
    offsets.sort_unstable();
    offsets.push(length);
    offsets
}

fn declare_piece(node: &Node, dataset: &Node) -> Result<Piece> {
    let mut piece = Piece {
        points: count(node, "NumberOfPoints", 0)?,
        ..Piece::default()
    };
    for group in CellGroup::ALL.map(CellGroup::name) {
        piece.cells = piece
            .cells
            .saturating_add(count(node, &format!("NumberOf{group}"), 0)?);
    }
    if node.attribute("Extent").is_some() {
        let extent = numbers(node, "Extent", [0; 6])?;
        piece.set_extent(extent);
        if dataset.tag == "ImageData" {
            piece.lattice = Some(Placement::of_xml(dataset)?.lattice(extent)?);
        }
    }
    Ok(piece)
}

/// `taken` holds the geometry that the piece already has at this step. Anything beyond it is kept as field data.
fn role(
    parent: &str,
    name: &str,
    scalar: Scalar,
    components: usize,
    taken: &mut HashSet<Role>,
) -> Role {
    let geometry = match parent {
        "Points" => Some(Role::Points),
        "Coordinates" => (0..3).map(Role::Axis).find(|axis| !taken.contains(axis)),
        "Cells" | "Verts" | "Lines" | "Polys" | "Strips" => {
            Some(Role::Topology(format!("{parent}/{name}"), scalar))
        }
        _ => None,
    };
    let place = match parent {
        "PointData" => Place::Point,
        "CellData" => Place::Cell,
        _ => Place::Field,
    };
    let is_new = |role: &Role| match role {
        Role::Topology(list, _) => taken.insert(Role::Topology(list.clone(), Scalar::Int64)),
        _ => taken.insert(role.clone()),
    };
    geometry.filter(is_new).unwrap_or_else(|| {
        Role::Data(FieldKey {
            name: name.into(),
            place,
            scalar,
            components,
            copy: 0,
        })
    })
}

/// What to make of the `TimeStep` attributes of arrays.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeSteps {
    /// The file is one step, in which arrays repeat.
    Ignore,
    Split,
}

pub fn parse_dataset(input: &Input, time_steps: TimeSteps) -> Result<(Outline, Vec<Piece>)> {
    let mut tree = parse_tree(input)?;
    if time_steps == TimeSteps::Split {
        give_each_step_an_element(&mut tree)?;
    }
    let appended = Appended::locate(&tree, input)?;

    // Our own files may end with appended data, so comments from after the root go before it.
    let end = appended.as_ref().map_or(tree.end, |appended| appended.end);
    let mut comments = std::mem::take(&mut tree.asides);
    comments.extend(trailer::comments(input, &tree, end)?);

    let root = tree
        .nodes
        .iter()
        .position(|node| node.tag == "VTKFile")
        .unwrap_or(0);
    let dataset = dataset_element(&tree.nodes, root)?.clone();
    let binary = take_binary(&mut tree.nodes[root])?;
    // Without a `Piece`, VTK takes the dataset's own element for one.
    let first_piece = if tree.nodes.iter().any(|node| node.tag == "Piece") {
        Piece::default()
    } else {
        declare_piece(&dataset, &dataset)?
    };

    let mut builder = Builder {
        input,
        dataset,
        binary,
        appended,
        time_steps,
        nodes: comments,
        pieces: vec![first_piece],
        has_piece: false,
        ancestors: Vec::new(),
        taken: HashMap::new(),
        cached_range_depth: None,
    };
    for (node, text) in tree.nodes.into_iter().zip(tree.texts) {
        builder.add(node, text)?;
    }
    let outline = Outline {
        format: Format::Xml,
        nodes: builder.nodes,
    };
    Ok((outline, builder.pieces))
}

/// The child of the root that is named for the file's type.
fn dataset_element(nodes: &[Node], root: usize) -> Result<&Node> {
    let kind = nodes[root].attribute("type").unwrap_or_default();
    ensure_has_mesh(kind)?;
    ensure!(
        DATASETS.contains(&kind),
        Input,
        "the VTK type {kind:?} is not supported"
    );
    nodes
        .iter()
        .find(|node| node.depth == 1 && node.tag == kind)
        .ok_or_else(|| error!(Input, "it has no <{kind}> element"))
}

/// Takes a file's elements in order, and makes its outline and its pieces.
struct Builder<'a> {
    input: &'a Input,
    dataset: Node,
    binary: Binary,
    appended: Option<Appended>,
    time_steps: TimeSteps,
    nodes: Vec<Node>,
    /// Starts with a stand-in, which holds the field data that comes before the first piece.
    pieces: Vec<Piece>,
    has_piece: bool,
    /// The tags of the elements around the current one, outermost first.
    ancestors: Vec<String>,
    /// The geometry that the current piece already has, at each step.
    taken: HashMap<Option<i64>, HashSet<Role>>,
    /// The depth of the cached range that we are inside, if any.
    cached_range_depth: Option<u8>,
}

impl Builder<'_> {
    fn add(&mut self, mut node: Node, text: Vec<Range<u64>>) -> Result<()> {
        if self.skips_as_cached_range(&node)? {
            return Ok(());
        }
        self.ancestors.truncate(node.depth.into());
        if node.tag == "Piece" {
            self.start_piece(&node)?;
        } else if is_array(&node) {
            self.add_array(&mut node, text)?;
        }
        // We encode arrays anew, so the data of any other element would be lost.
        let holds_data = matches!(node.attribute("format"), Some("appended" | "binary"));
        ensure!(
            is_array(&node) || !holds_data,
            Input,
            "<{}> holds data but is not an array",
            node.tag
        );
        self.ancestors.push(node.tag.clone());
        self.nodes.push(node);
        Ok(())
    }

    /// VTK caches the ranges of arrays in the file. They would go stale, and it recomputes them.
    fn skips_as_cached_range(&mut self, node: &Node) -> Result<bool> {
        let name = node.attribute("name").unwrap_or_default();
        let is_range = node.tag == "InformationKey" && name.starts_with("L2_NORM_");
        let is_inside = self
            .cached_range_depth
            .is_some_and(|depth| node.depth > depth);
        if is_inside {
            ensure!(
                is_range || node.tag == "Value",
                Input,
                "<{}> is out of place",
                node.tag
            );
        } else {
            self.cached_range_depth = is_range.then_some(node.depth);
        }
        Ok(is_inside || is_range)
    }

    fn start_piece(&mut self, node: &Node) -> Result<()> {
        let mut piece = declare_piece(node, &self.dataset)?;
        if !self.has_piece {
            let stand_in = self.pieces.pop().unwrap_or_default();
            piece.arrays = stand_in.arrays;
        }
        self.pieces.push(piece);
        self.has_piece = true;
        self.taken.clear();
        Ok(())
    }

    /// Gives `node` its slot, and its piece the array. `node` must be the next in the outline.
    fn add_array(&mut self, node: &mut Node, text: Vec<Range<u64>>) -> Result<()> {
        let name = node.attribute("Name").unwrap_or_default().to_owned();
        let mut encoded =
            take_encoding(node, text, self.appended.as_ref(), self.binary, self.input)
                .within(|| format!("array {name}"))?;
        let parent = self.ancestors.last().map_or("", String::as_str);
        let step = own_step(node).filter(|_| self.time_steps == TimeSteps::Split);
        let role = role(
            parent,
            &name,
            encoded.scalar,
            encoded.components,
            self.taken.entry(step).or_default(),
        );

        // Field data outside any piece is kept with the first.
        let is_in_piece = self.ancestors.iter().any(|tag| tag == "Piece");
        let index = if is_in_piece {
            self.pieces.len() - 1
        } else {
            0
        };
        let piece = &mut self.pieces[index];
        let Piece { points, cells, .. } = *piece;
        encoded.declared = match &role {
            Role::Data(key) if key.place == Place::Point => Declared::Tuples(points),
            Role::Data(key) if key.place == Place::Cell => Declared::Tuples(cells),
            Role::Data(_) => encoded.declared,
            Role::Points | Role::Axis(_) => Declared::Tuples(points),
            Role::Topology(..) => Declared::Nodes(points.saturating_add(cells)),
        };
        piece
            .arrays
            .push((self.nodes.len(), Payload::Encoded(encoded)));
        node.slot = Some(Slot {
            piece: index as u32,
            role,
            step,
        });
        Ok(())
    }
}

/// Reads the attributes that describe an array's encoding, and leaves only its form.
fn take_encoding(
    node: &mut Node,
    text: Vec<Range<u64>>,
    appended: Option<&Appended>,
    binary: Binary,
    input: &Input,
) -> Result<Encoded> {
    const UNDECLARED: usize = usize::MAX;
    let name = node.attribute("type").unwrap_or_default();
    let scalar = Scalar::ALL
        .into_iter()
        .find(|scalar| scalar.to_string() == name)
        .ok_or_else(|| error!(Input, "the type {name:?} is not supported"))?;
    let (form, ranges) = locate_values(node, text, appended, input)?;
    form.note_on(node);
    node.attributes
        .retain(|(name, _)| !matches!(name.as_str(), "offset" | "RangeMin" | "RangeMax"));
    let components = count(node, "NumberOfComponents", 1)?.max(1);
    let declared = match count(node, "NumberOfTuples", UNDECLARED)? {
        UNDECLARED => Declared::Nodes(0),
        tuples => Declared::Tuples(tuples),
    };
    Ok(Encoded {
        ranges,
        spelling: form.spelling(),
        binary,
        scalar,
        components,
        declared,
        fingerprint: OnceLock::new(),
    })
}

/// The form of an `array`, and where its values are: in its `text`, or in the appended data.
fn locate_values(
    array: &Node,
    text: Vec<Range<u64>>,
    appended: Option<&Appended>,
    input: &Input,
) -> Result<(Form, Vec<Range<u64>>)> {
    let format = array.attribute("format").unwrap_or("ascii");
    let offset = array
        .attribute("offset")
        .filter(|offset| !offset.trim().is_empty());
    // VTK follows an offset, whatever the format says.
    let has_offset = offset.is_some() && appended.is_some();
    if format != "appended" && !has_offset {
        return match format {
            "binary" => Ok((Form::Inline, text)),
            _ if format.eq_ignore_ascii_case("ascii") => Ok((Form::Ascii, text)),
            _ => bail!(Input, "the format {format:?} is not supported"),
        };
    }
    let Some(appended) = appended else {
        bail!(Input, "it is appended, but the file has no appended data");
    };
    for range in text {
        let is_blank = is_padding(&input.read(range)?);
        ensure!(
            is_blank,
            Input,
            "it is appended, but has values of its own too"
        );
    }
    let Some(offset) = offset else {
        return Ok((appended.form, Vec::new()));
    };
    let [offset] = parse_list(offset).within(|| "attribute offset".to_owned())?;
    Ok((appended.form, vec![appended.range(offset)?]))
}
