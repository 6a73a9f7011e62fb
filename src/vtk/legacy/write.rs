//! Writes a legacy file in the version and spelling that it had.

use std::sync::Arc;

use super::{HEADER, MEMBER, METADATA, group, text_to_bytes};
use crate::error::Result;
use crate::series::{Array, Mesh, Scalar};
use crate::vtk::numbers::pack_bits;
use crate::vtk::{Format, Outline, Slot};

pub fn write(
    outline: &Outline,
    mesh: &Mesh,
    array: impl Fn(&Slot) -> Result<Arc<Array>>,
) -> Result<Vec<u8>> {
    let binary = outline.format == Format::LegacyBinary;
    let mut file = Vec::new();
    for (at, node) in outline.nodes.iter().enumerate() {
        let members = || {
            outline.nodes[at + 1..]
                .iter()
                .take_while(|node| node.tag == MEMBER)
                .count()
        };
        let line = match node.tag.as_str() {
            HEADER => format!("{}\n{}", node.text, if binary { "BINARY" } else { "ASCII" }),
            MEMBER => node.text.clone(),
            "FIELD" if members() == 0 => continue,
            "FIELD" => format!("FIELD {} {}", node.text, members()),
            keyword => format!("{keyword} {}", node.text),
        };
        file.extend(text_to_bytes(&(line + "\n")));
        let Some(slot) = &node.slot else { continue };
        let mut values = array(slot)?;
        if let Some(group) = group(&node.tag) {
            values = Arc::new(Array::from_i64(Scalar::Int32, 1, &sized_cells(mesh, group)));
        } else if node.tag == "OFFSETS"
            && !outline.nodes[at.saturating_sub(1)].text.starts_with("0 ")
        {
            values = Arc::new(Array::from_i64(
                values.scalar(),
                1,
                &[vec![0], values.to_i64()].concat(),
            ));
        }
        write_values(&mut file, &values, binary);
        if let Some(block) = node.attribute(METADATA) {
            file.extend(text_to_bytes(&format!("{METADATA}\n{block}\n")));
        }
    }
    Ok(file)
}

/// Each cell's size, followed by its points.
fn sized_cells(mesh: &Mesh, group: &str) -> Vec<i64> {
    let (connectivity, offsets) = mesh.topology().group(group);
    let starts = std::iter::once(&0).chain(offsets);
    starts
        .zip(offsets)
        .flat_map(|(&start, &end)| {
            std::iter::once(end - start)
                .chain(connectivity[start as usize..end as usize].iter().copied())
        })
        .collect()
}

fn write_values(file: &mut Vec<u8>, array: &Array, binary: bool) {
    match (array.scalar(), binary) {
        (Scalar::String, _) => {
            for string in array
                .bytes()
                .split_inclusive(|&byte| byte == 0)
                .map(|string| &string[..string.len() - 1])
            {
                if binary {
                    let size_class = [1 << 30, 1 << 14, 1 << 6]
                        .into_iter()
                        .filter(|&limit| string.len() < limit)
                        .count();
                    let bytes = 8 >> size_class;
                    file.extend(
                        &((size_class as u64) << (8 * bytes - 2) | string.len() as u64)
                            .to_be_bytes()[8 - bytes..],
                    );
                }
                file.extend(string);
                file.extend((!binary).then_some(b'\n'));
            }
        }
        (Scalar::Bit, true) => file.extend(pack_bits(array.bytes())),
        (_, true) => {
            let mut swapped = array.clone();
            swapped.swap_bytes();
            file.extend(swapped.bytes());
        }
        (_, false) => {
            let per_line = if array.components() == 1 {
                9
            } else {
                array.components()
            };
            for index in 0..array.len() {
                let text = array.text(index).to_ascii_lowercase();
                file.extend(text.strip_suffix(".0").unwrap_or(&text).as_bytes());
                file.extend(
                    (index + 1 < array.len()).then_some(if (index + 1) % per_line == 0 {
                        b'\n'
                    } else {
                        b' '
                    }),
                );
            }
        }
    }
    file.push(b'\n');
}
