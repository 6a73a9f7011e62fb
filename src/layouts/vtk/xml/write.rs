//! Lays out the markup and the encoded arrays of an XML file.

use std::collections::HashMap;
use std::io::{Seek, SeekFrom, Write};
use std::sync::Arc;

use super::form::{Form, Framing};
use super::pack::{Packed, Packing};
use super::tree::write_around_arrays;
use crate::error::Result;
use crate::layouts::vtk::{Outline, Slot};

const LONGEST_OFFSET: u64 = u64::MAX >> 16;

/// An array of the file, and how it is to be encoded.
pub type Order<'a> = (&'a Slot, Packing);

/// Encodes arrays a batch at a time.
#[derive(Clone, Copy)]
pub struct Pack<'a> {
    pub batch: usize,
    pub encode: Encode<'a>,
}

type Encode<'a> = &'a dyn Fn(&[Order]) -> Result<Vec<Arc<Packed>>>;

pub fn write_dataset(outline: &Outline, pack: Pack, out: &mut (impl Write + Seek)) -> Result<()> {
    let framing = Framing::of(outline);
    let (mut inline, mut appended) = (Vec::new(), Vec::new());
    let mut appended_form = Form::Appended;
    for node in &outline.nodes {
        let Some(slot) = &node.slot else { continue };
        let form = Form::of(node);
        if form.is_appended() {
            appended.push(slot);
            appended_form = form;
        } else {
            let spelling = form.spelling();
            inline.push((slot, Packing { spelling, framing }));
        }
    }

    // The markup comes first but holds the offsets, so leave room for the longest.
    let rooms = markup(outline, &vec![LONGEST_OFFSET; appended.len()]);
    let starts = write_inline(&rooms, &inline, pack, out)?;
    if appended.is_empty() {
        return Ok(());
    }

    let spelling = appended_form.spelling();
    let order = |slot| (slot, Packing { spelling, framing });
    let orders: Vec<_> = appended.into_iter().map(order).collect();
    let encoding = if appended_form == Form::Raw {
        "raw"
    } else {
        "base64"
    };
    write!(out, "  <AppendedData encoding=\"{encoding}\">\n   _")?;
    let offsets = write_appended(&orders, pack, out)?;
    out.write_all(b"\n  </AppendedData>\n</VTKFile>\n")?;

    for ((part, room), start) in markup(outline, &offsets).into_iter().zip(rooms).zip(starts) {
        let mut padded = part.into_bytes();
        padded.resize(room.len(), b' ');
        out.seek(SeekFrom::Start(start))?;
        out.write_all(&padded)?;
    }
    Ok(())
}

/// Writes the `parts` of the markup with an array between each two. Returns where each part starts.
fn write_inline(
    parts: &[String],
    orders: &[Order],
    pack: Pack,
    out: &mut impl Write,
) -> Result<Vec<u64>> {
    out.write_all(parts[0].as_bytes())?;
    let mut starts = vec![0];
    let mut written = parts[0].len() as u64;
    for (orders, parts) in orders.chunks(pack.batch).zip(parts[1..].chunks(pack.batch)) {
        for (array, part) in (pack.encode)(orders)?.iter().zip(parts) {
            written += array.write(out)?;
            starts.push(written);
            out.write_all(part.as_bytes())?;
            written += part.len() as u64;
        }
    }
    Ok(starts)
}

/// Returns the offset of each array. Steps whose geometry is the same share it, as in VTK's files.
fn write_appended(orders: &[Order], pack: Pack, out: &mut impl Write) -> Result<Vec<u64>> {
    let mut offsets = Vec::new();
    let mut written = 0;
    let mut last_geometry = HashMap::<_, (Arc<Packed>, u64)>::new();
    for orders in orders.chunks(pack.batch) {
        for ((slot, _), array) in orders.iter().zip((pack.encode)(orders)?) {
            let place = (slot.piece, &slot.role);
            if let Some((_, offset)) = last_geometry.get(&place).filter(|(last, _)| *last == array)
            {
                offsets.push(*offset);
                continue;
            }
            if slot.step.is_some() && slot.key().is_none() {
                last_geometry.insert(place, (array.clone(), written));
            }
            offsets.push(written);
            written += array.write(out)?;
        }
    }
    Ok(offsets)
}

/// The markup, cut wherever an inline array goes. `offsets` are those of the appended ones.
fn markup(outline: &Outline, offsets: &[u64]) -> Vec<String> {
    let framing = Framing::of(outline);
    let mut nodes = outline.nodes.clone();
    nodes.iter_mut().for_each(|node| framing.declare(node));
    let appended = nodes
        .iter_mut()
        .filter(|node| node.slot.is_some() && Form::of(node).is_appended());
    for (node, offset) in appended.zip(offsets) {
        Form::Appended.note_on(node);
        node.set("offset", &offset.to_string());
    }
    write_around_arrays(&nodes, !offsets.is_empty(), |node| {
        node.slot.is_some() && !Form::of(node).is_appended()
    })
}
