//! XML markup to nodes and back.

use std::fmt::Write;
use std::io::{BufRead, BufReader};
use std::ops::Range;

use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::disk::Input;
use crate::error::{Error, ErrorKind, Result, bail, ensure, error};
use crate::limits::MAX_DEPTH;
use crate::vtk::outline::Node;

const COMMENT: &str = "!--";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// For each node that is an array, where its text lies in the file.
    pub texts: Vec<Vec<Range<u64>>>,
    /// The `AppendedData` element and where its content starts. Parsing stops there, because raw
    /// data is not XML.
    pub appended: Option<(Node, u64)>,
    /// Where parsing stopped: there, or at the end of the root.
    pub end: u64,
    /// Comments within arrays, and processing instructions as comments, which have no place in the tree.
    pub asides: Vec<Node>,
}

pub fn is_array(node: &Node) -> bool {
    matches!(node.tag.as_str(), "DataArray" | "Array")
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    error!(Input, "malformed XML: {cause}")
}

pub fn aside(text: String) -> Node {
    Node {
        text,
        ..Node::new(0, COMMENT, &[])
    }
}

fn element(start: &BytesStart, depth: usize) -> Result<Node> {
    ensure!(
        depth < MAX_DEPTH,
        Input,
        "XML elements are nested more than {MAX_DEPTH} deep"
    );
    let mut node = Node::new(depth as u8, start.name().0, &[]);
    for attribute in start.attributes() {
        let attribute = attribute.map_err(malformed)?;
        node.attributes.push((
            attribute.key.0.into(),
            attribute
                .normalized_value(XmlVersion::Implicit1_0)
                .map_err(malformed)?
                .into(),
        ));
    }
    Ok(node)
}

pub fn parse_tree(input: &Input) -> Result<Tree> {
    let start = if input.read(0..3)? == BYTE_ORDER_MARK {
        3
    } else {
        0
    };
    let tree = input.stream(start, |source| {
        parse_events(BufReader::with_capacity(1 << 15, source), start)
    })?;
    ensure!(
        tree.nodes
            .iter()
            .find(|node| node.tag != COMMENT)
            .is_some_and(|root| root.tag == "VTKFile"),
        Input,
        "it is {}",
        if input.length() == 0 {
            "empty"
        } else {
            "not a VTK XML file"
        }
    );
    Ok(tree)
}

fn parse_events(source: impl BufRead, start: u64) -> Result<Tree> {
    let mut reader = Reader::from_reader(source);
    reader.config_mut().expand_empty_elements = true;
    let mut tree = Tree::default();
    let mut open: Vec<usize> = Vec::new();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let before = start + reader.buffer_position();
        let event = reader
            .read_event_into(&mut buffer)
            .map_err(|cause| match cause {
                quick_xml::Error::Io(cause) if cause.raw_os_error().is_some() => {
                    Error::new(ErrorKind::Io(cause.kind()), cause)
                }
                quick_xml::Error::Syntax(_) if !open.is_empty() => {
                    error!(
                        Input,
                        "it is cut off or malformed near byte {before}: {cause}"
                    )
                }
                _ => malformed(format_args!("{cause}, near byte {before}")),
            })?;
        let after = start + reader.buffer_position();
        tree.end = after;
        let parent = open.last().copied();
        let array = parent.filter(|&parent| is_array(&tree.nodes[parent]));
        let text = match (event, array) {
            (Event::Start(element_start), _) => {
                let node = element(&element_start, open.len())?;
                ensure!(
                    open.is_empty() || node.tag != "VTKFile",
                    Input,
                    "<{}> is out of place",
                    node.tag
                );
                if node.tag == "AppendedData" {
                    tree.appended = Some((node, after));
                    break;
                }
                open.push(tree.nodes.len());
                tree.nodes.push(node);
                None
            }
            (Event::End(_), _) => {
                let closed = open.pop().map(|node| &mut tree.nodes[node].text);
                closed
                    .filter(|text| text.trim().is_empty())
                    .into_iter()
                    .for_each(String::clear);
                if open.is_empty() {
                    break;
                }
                None
            }
            (Event::Comment(comment), None) => {
                tree.nodes.push(Node {
                    text: comment.xml10_content().into(),
                    ..Node::new(open.len() as u8, COMMENT, &[])
                });
                None
            }
            (Event::Comment(comment), Some(_)) => {
                tree.asides.push(aside(comment.xml10_content().into()));
                None
            }
            (Event::PI(instruction), _) => {
                tree.asides.push(aside(format!("?{}?", &*instruction)));
                None
            }
            (Event::DocType(declaration), _) => {
                tree.asides
                    .push(aside(format!("!DOCTYPE {}", &*declaration)));
                None
            }
            (Event::Text(_), Some(array)) => {
                tree.texts[array].push(before..after);
                None
            }
            (Event::CData(_), Some(array)) => {
                tree.texts[array]
                    .push(before + "<![CDATA[".len() as u64..after - "]]>".len() as u64);
                None
            }
            (Event::GeneralRef(name), Some(_))
                if !matches!(&*name, "#9" | "#10" | "#13" | "#xA" | "#xD") =>
            {
                bail!(Input, "an array holds the entity &{};", &*name)
            }
            (Event::Text(text), None) => Some(text.xml10_content().into_owned()),
            (Event::CData(text), None) => Some(text.xml10_content().into_owned()),
            (Event::GeneralRef(name), None) => Some(
                unescape(&format!("&{};", &*name))
                    .map_err(malformed)?
                    .into_owned(),
            ),
            (Event::Eof, _) => {
                ensure!(
                    open.is_empty(),
                    Input,
                    "it is cut off: the XML ends inside <{}>",
                    tree.nodes[parent.unwrap_or(0)].tag
                );
                break;
            }
            _ => None,
        };
        match (text, parent) {
            (Some(text), Some(parent)) => tree.nodes[parent].text.push_str(&text),
            (Some(text), None) if !text.trim_ascii().is_empty() => {
                bail!(Input, "it is not a VTK XML file")
            }
            _ => {}
        }
        tree.texts.resize(tree.nodes.len(), Vec::new());
    }
    open.into_iter()
        .for_each(|node| tree.nodes[node].text.clear());
    Ok(tree)
}

/// Escapes markup, and the white space that a reader would otherwise turn into blanks.
fn escaped(text: &str) -> String {
    escape(text)
        .replace('\n', "&#10;")
        .replace('\r', "&#13;")
        .replace('\t', "&#9;")
}

/// The markup for `nodes`. With `appended`, the root is left open for the appended data.
pub fn write_tree(nodes: &[Node], appended: bool) -> String {
    let mut xml = String::from("<?xml version=\"1.0\"?>\n");
    let mut open: Vec<&Node> = Vec::new();
    let indent = |node: &Node| "  ".repeat(node.depth.into());
    for (at, node) in nodes.iter().enumerate() {
        let next_depth = nodes
            .get(at + 1)
            .map_or(u8::from(appended), |next| next.depth);
        xml += &indent(node);
        if node.tag == COMMENT {
            let _ = writeln!(
                xml,
                "<!--{}-->",
                node.text.replace("--", "- -").trim_end_matches('-')
            );
        } else {
            let _ = write!(xml, "<{}", node.tag);
            for (name, value) in &node.attributes {
                let _ = write!(xml, " {name}=\"{}\"", escaped(value));
            }
            if next_depth > node.depth {
                let _ = writeln!(xml, ">{}", escaped(&node.text));
                open.push(node);
            } else if node.text.is_empty() {
                xml += "/>\n";
            } else {
                let _ = writeln!(xml, ">{}</{}>", escaped(&node.text), node.tag);
            }
        }
        while let Some(parent) = open.pop_if(|parent| parent.depth >= next_depth) {
            let _ = writeln!(xml, "{}</{}>", indent(parent), parent.tag);
        }
    }
    xml
}
