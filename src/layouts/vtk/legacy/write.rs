//! Writes a legacy file in the version and spelling that it had.

use std::sync::Arc;

use super::{HEADER, MEMBER, METADATA, group, text_to_bytes};
use crate::error::Result;
use crate::layouts::vtk::numbers::{pack_bits, write_ascii};
use crate::layouts::vtk::outline::Node;
use crate::layouts::vtk::{Format, Outline, Slot};
use crate::series::{Array, CellGroup, Mesh, Scalar};

pub fn write(
    outline: &Outline,
    mesh: &Mesh,
    array: impl Fn(&Slot) -> Result<Arc<Array>>,
) -> Result<Vec<u8>> {
    let binary = outline.format == Format::LegacyBinary;
    let mut file = Vec::new();
    for (at, node) in outline.nodes.iter().enumerate() {
        let Some(line) = keyword_line(node, &outline.nodes[at + 1..], binary) else {
            continue;
        };
        file.extend(text_to_bytes(&(line + "\n")));
        let Some(slot) = &node.slot else { continue };
        let mut values = array(slot)?;
        if let Some(group) = group(&node.tag) {
            values = Arc::new(Array::from_integers(
                Scalar::Int32,
                1,
                &sized_cells(mesh, group),
            ));
        } else if node.tag == "OFFSETS" {
            // A mesh keeps its offsets without the leading zero, which an empty list never had.
            let cells_node = &outline.nodes[at.saturating_sub(1)];
            let is_empty = cells_node.text.starts_with("0 ");
            if !is_empty {
                values = Arc::new(with_leading_zero(&values));
            }
        }
        write_values(&mut file, &values, binary);
        if let Some(block) = node.attribute(METADATA) {
            file.extend(text_to_bytes(&format!("{METADATA}\n{block}\n")));
        }
    }
    Ok(file)
}

/// The line that opens `node`. A `FIELD` with no members among the nodes `after` it has none.
fn keyword_line(node: &Node, after: &[Node], binary: bool) -> Option<String> {
    let text = &node.text;
    match node.tag.as_str() {
        HEADER => {
            let spelling = if binary { "BINARY" } else { "ASCII" };
            Some(format!("{text}\n{spelling}"))
        }
        MEMBER => Some(text.clone()),
        "FIELD" => {
            let members = after.iter().take_while(|node| node.tag == MEMBER).count();
            (members > 0).then(|| format!("FIELD {text} {members}"))
        }
        keyword => Some(format!("{keyword} {text}")),
    }
}

fn with_leading_zero(offsets: &Array) -> Array {
    let mut values = vec![0];
    values.extend(offsets.to_i64());
    Array::from_integers(offsets.scalar(), 1, &values)
}

/// Each cell's size, followed by its points.
fn sized_cells(mesh: &Mesh, group: CellGroup) -> Vec<i64> {
    let cells = mesh.topology().group(group);
    let mut list = Vec::with_capacity(cells.nodes.len() + cells.ends.len());
    for range in cells.ranges() {
        list.push(range.len() as i64);
        list.extend(cells.nodes.within(range));
    }
    list
}

fn write_values(file: &mut Vec<u8>, array: &Array, binary: bool) {
    match (array.scalar(), binary) {
        (Scalar::String, _) => write_strings(file, array, binary),
        (Scalar::Bit, true) => file.extend(pack_bits(array.bytes())),
        (_, true) => {
            let mut swapped = array.clone();
            swapped.swap_bytes();
            file.extend(swapped.bytes());
        }
        (_, false) => write_ascii(file, array),
    }
    file.push(b'\n');
}

fn write_strings(file: &mut Vec<u8>, array: &Array, binary: bool) {
    for terminated in array.bytes().split_inclusive(|&byte| byte == 0) {
        let string = &terminated[..terminated.len() - 1];
        if binary {
            write_string_length(file, string.len());
            file.extend(string);
        } else {
            file.extend(string);
            file.push(b'\n');
        }
    }
}

/// The length is big-endian, with two leading bits that say how many bytes it takes.
fn write_string_length(file: &mut Vec<u8>, length: usize) {
    if length < 1 << 6 {
        file.push(0b11 << 6 | length as u8);
    } else if length < 1 << 14 {
        file.extend((0b10 << 14 | length as u16).to_be_bytes());
    } else if length < 1 << 30 {
        file.extend((0b01 << 30 | length as u32).to_be_bytes());
    } else {
        file.extend((length as u64).to_be_bytes());
    }
}
