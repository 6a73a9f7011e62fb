//! XML markup to nodes and back.

use std::fmt::Write;
use std::io::Read;
use std::ops::{ControlFlow, Range};

use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::charset::{Charset, Utf8Reader, from_utf_16};
use crate::disk::Input;
use crate::error::{Error, ErrorKind, Result, bail, ensure, error};
use crate::layouts::vtk::format::BYTE_ORDER_MARK;
use crate::layouts::vtk::outline::Node;
use crate::limits::MAX_DEPTH;

const COMMENT: &str = "!--";
const DECLARATION_BYTES: u64 = 256;
/// The entities that may stand between the values of an array.
const WHITE_SPACE_ENTITIES: [&str; 5] = ["#9", "#10", "#13", "#xA", "#xD"];

#[derive(Default)]
pub struct Tree {
    pub charset: Charset,
    pub nodes: Vec<Node>,
    /// For each node that is an array, where its text lies in the file.
    pub texts: Vec<Vec<Range<u64>>>,
    /// Parsing stops at this tag, because raw data is not XML.
    pub appended: Option<AppendedTag>,
    /// Where parsing stopped: there, or at the end of the root.
    pub end: u64,
    /// Comments within arrays, and processing instructions as comments, which have no place in the tree.
    pub asides: Vec<Node>,
}

/// The tag that opens the `AppendedData` element.
pub struct AppendedTag {
    /// Whether the data is raw bytes, and not base64.
    pub is_raw: bool,
    pub content_start: u64,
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
        let value = attribute
            .normalized_value(XmlVersion::Implicit1_0)
            .map_err(malformed)?;
        node.attributes.push((attribute.key.0.into(), value.into()));
    }
    Ok(node)
}

pub fn parse_tree(input: &Input) -> Result<Tree> {
    let opening = input.read(0..DECLARATION_BYTES)?;
    if let Some(text) = from_utf_16(input, &opening)? {
        // VTK reads an index in UTF-16, but looks for values as if each character were a byte.
        let tree = parse_tree(&Input::from_bytes(text.into()))?;
        let has_values = tree.appended.is_some() || tree.nodes.iter().any(is_array);
        ensure!(
            !has_values,
            Input,
            "it is in UTF-16, in which VTK reads no arrays"
        );
        return Ok(tree);
    }
    let unmarked = opening.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&opening);
    let start = (opening.len() - unmarked.len()) as u64;
    let charset = Charset::declared_in(unmarked);
    let tree = input.stream(start, |source| parse_events(source, charset, start))?;
    let root = tree.nodes.iter().find(|node| node.tag != COMMENT);
    match root {
        Some(root) if root.tag == "VTKFile" => Ok(tree),
        _ if input.length() == 0 => bail!(Input, "it is empty"),
        _ => bail!(Input, "it is not a VTK XML file"),
    }
}

/// `start` is where in the file `source` begins.
fn parse_events(source: impl Read, charset: Charset, start: u64) -> Result<Tree> {
    let mut reader = Reader::from_reader(Utf8Reader::new(source, charset));
    reader.config_mut().expand_empty_elements = true;
    let mut builder = TreeBuilder::default();
    builder.tree.charset = charset;
    let position = |reader: &Reader<Utf8Reader<_>>| {
        start + reader.buffer_position() - reader.get_ref().added_bytes()
    };
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let before = position(&reader);
        let event = reader
            .read_event_into(&mut buffer)
            .map_err(|cause| builder.explain(cause, before))?;
        let after = position(&reader);
        if builder.add(event, before..after)?.is_break() {
            return Ok(builder.finish(after));
        }
    }
}

#[derive(Default)]
struct TreeBuilder {
    tree: Tree,
    /// The nodes whose end tag is still to come, outermost first.
    open: Vec<usize>,
}

impl TreeBuilder {
    /// The error for a failure to read the event at byte `at`.
    fn explain(&self, cause: quick_xml::Error, at: u64) -> Error {
        match cause {
            quick_xml::Error::Io(cause) if cause.raw_os_error().is_some() => {
                Error::new(ErrorKind::Io(cause.kind()), cause)
            }
            quick_xml::Error::Syntax(_) if !self.open.is_empty() => {
                error!(Input, "it is cut off or malformed near byte {at}: {cause}")
            }
            _ => malformed(format_args!("{cause}, near byte {at}")),
        }
    }

    /// Takes the event that lies at `span` in the file. Breaks where the markup ends.
    fn add(&mut self, event: Event, span: Range<u64>) -> Result<ControlFlow<()>> {
        let parent = self.open.last().copied();
        match event {
            Event::Start(start) => return self.open_element(&start, span.end),
            Event::End(_) => return Ok(self.close_element()),
            Event::Eof => {
                if let Some(parent) = parent {
                    let tag = &self.tree.nodes[parent].tag;
                    bail!(Input, "it is cut off: the XML ends inside <{tag}>");
                }
                return Ok(ControlFlow::Break(()));
            }
            Event::PI(instruction) => self.set_aside(format!("?{}?", &*instruction)),
            Event::DocType(declaration) => self.set_aside(format!("!DOCTYPE {}", &*declaration)),
            content => match parent.filter(|&parent| is_array(&self.tree.nodes[parent])) {
                Some(array) => self.add_array_content(array, content, span)?,
                None => self.add_content(content)?,
            },
        }
        Ok(ControlFlow::Continue(()))
    }

    fn open_element(&mut self, start: &BytesStart, content_start: u64) -> Result<ControlFlow<()>> {
        let node = element(start, self.open.len())?;
        ensure!(
            self.open.is_empty() || node.tag != "VTKFile",
            Input,
            "<{}> is out of place",
            node.tag
        );
        if node.tag == "AppendedData" {
            let is_raw = node.attribute("encoding") == Some("raw");
            self.tree.appended = Some(AppendedTag {
                is_raw,
                content_start,
            });
            return Ok(ControlFlow::Break(()));
        }
        self.open.push(self.tree.nodes.len());
        self.push(node);
        Ok(ControlFlow::Continue(()))
    }

    fn close_element(&mut self) -> ControlFlow<()> {
        if let Some(closed) = self.open.pop() {
            let text = &mut self.tree.nodes[closed].text;
            if text.trim().is_empty() {
                text.clear();
            }
        }
        if self.open.is_empty() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// An array's text may be long, so we note only where it lies.
    fn add_array_content(&mut self, array: usize, content: Event, span: Range<u64>) -> Result<()> {
        match content {
            Event::Comment(comment) => self.set_aside(comment.xml10_content().into()),
            Event::Text(_) => self.tree.texts[array].push(span),
            Event::CData(_) => {
                let start = span.start + "<![CDATA[".len() as u64;
                let end = span.end - "]]>".len() as u64;
                self.tree.texts[array].push(start..end);
            }
            Event::GeneralRef(entity) => {
                let name: &str = &entity;
                ensure!(
                    WHITE_SPACE_ENTITIES.contains(&name),
                    Input,
                    "an array holds the entity &{name};"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn add_content(&mut self, content: Event) -> Result<()> {
        match content {
            Event::Comment(comment) => {
                let mut node = Node::new(self.open.len() as u8, COMMENT, &[]);
                node.text = comment.xml10_content().into();
                self.push(node);
            }
            Event::Text(text) => self.add_text(&text.xml10_content())?,
            Event::CData(text) => self.add_text(&text.xml10_content())?,
            Event::GeneralRef(name) => {
                let entity = format!("&{};", &*name);
                let text = unescape(&entity).map_err(malformed)?;
                self.add_text(&text)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) -> Result<()> {
        match self.open.last() {
            Some(&parent) => self.tree.nodes[parent].text.push_str(text),
            None if text.trim_ascii().is_empty() => {}
            None => bail!(Input, "it is not a VTK XML file"),
        }
        Ok(())
    }

    fn push(&mut self, node: Node) {
        self.tree.nodes.push(node);
        self.tree.texts.push(Vec::new());
    }

    fn set_aside(&mut self, text: String) {
        self.tree.asides.push(aside(text));
    }

    fn finish(mut self, end: u64) -> Tree {
        // Appended data leaves the elements around it open, with their indentation for text.
        for node in self.open {
            self.tree.nodes[node].text.clear();
        }
        self.tree.end = end;
        self.tree
    }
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
    write_around_arrays(nodes, appended, |_| false).concat()
}

/// The same, cut where the values go in each node that `is_inline`.
pub fn write_around_arrays(
    nodes: &[Node],
    appended: bool,
    is_inline: impl Fn(&Node) -> bool,
) -> Vec<String> {
    let mut parts = Vec::new();
    let mut xml = String::from("<?xml version=\"1.0\"?>\n");
    let mut open: Vec<&Node> = Vec::new();
    let indent = |node: &Node| "  ".repeat(node.depth.into());
    for (at, node) in nodes.iter().enumerate() {
        let next_depth = nodes
            .get(at + 1)
            .map_or(u8::from(appended), |next| next.depth);
        xml += &indent(node);
        if node.tag == COMMENT {
            // XML allows a comment neither to hold `--` nor to end in `-`.
            let text = node.text.replace("--", "- -");
            let _ = writeln!(xml, "<!--{}-->", text.trim_end_matches('-'));
        } else {
            let _ = write!(xml, "<{}", node.tag);
            for (name, value) in &node.attributes {
                let _ = write!(xml, " {name}=\"{}\"", escaped(value));
            }
            if is_inline(node) {
                xml += ">\n";
                parts.push(std::mem::replace(&mut xml, "\n".into()));
                open.push(node);
            } else if next_depth > node.depth {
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
    parts.push(xml);
    parts
}
