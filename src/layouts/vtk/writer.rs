//! Fills an outline with arrays to make a file.

use std::collections::HashMap;
use std::io::{Cursor, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::dialect::with_plain_polyhedra;
use super::fresh_outline::outline_of;
use super::{Format, Outline, Role, Slot, image, legacy, xml};
use crate::error::{Result, error};
use crate::series::{Array, Mesh, Points, Step};

type Payload = Arc<Vec<u8>>;

/// The geometry last encoded, so that a series encodes its mesh once.
#[derive(Default)]
pub struct PayloadMemo(Mutex<HashMap<Slot, (Arc<Mesh>, Payload)>>);

impl PayloadMemo {
    fn encode(&self, slot: &Slot, mesh: &Arc<Mesh>) -> Result<Payload> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |other: &Mesh| match slot.role {
            Role::Topology(..) => std::ptr::eq(other.topology(), mesh.topology()),
            _ => std::ptr::eq(other, &**mesh),
        };
        if let Some((_, part)) = known().get(slot).filter(|(other, _)| is_same(other)) {
            return Ok(part.clone());
        }
        let part: Payload = xml::encode_payload(
            &*geometry(slot, mesh)?,
            matches!(slot.role, Role::Topology(..)),
        )
        .into();
        known().insert(slot.clone(), (mesh.clone(), part.clone()));
        Ok(part)
    }
}

fn mismatch() -> crate::Error {
    error!(Archive, "a file's outline does not match its mesh")
}

fn geometry(slot: &Slot, mesh: &Mesh) -> Result<Arc<Array>> {
    match (&slot.role, mesh.points()) {
        (Role::Points, Points::Listed(points)) => Ok(points.clone()),
        (Role::Axis(axis @ ..3), Points::Lattice(lattice)) => {
            Ok(Arc::new(lattice.axes[usize::from(*axis)].clone()))
        }
        (Role::Topology(name, scalar), _) => {
            let list = mesh
                .topology()
                .named_lists()
                .remove(&**name)
                .unwrap_or_default();
            Ok(Arc::new(list.to_array(*scalar, 1)))
        }
        _ => Err(mismatch()),
    }
}

/// The mesh of a piece of the file: at the step given, or else at the file's own.
pub type MeshOf<'a> = &'a (dyn Fn(u32, Option<i64>) -> Result<Arc<Mesh>> + Sync);

/// Writes the file for `outline`. `data` fetches the arrays of a batch of slots at a time, so that
/// a file of many steps need not fit in memory.
pub fn encode_file(
    outline: &Outline,
    mesh_of: MeshOf,
    memo: &PayloadMemo,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
    out: &mut (impl Write + Seek),
) -> Result<()> {
    let array = |slot: &Slot| match slot.key() {
        Some(_) => data(&[slot])?.pop().ok_or_else(mismatch),
        None => geometry(slot, &*mesh_of(slot.piece, slot.step)?),
    };
    let bytes = match outline.format {
        Format::Xml => return write_xml(outline, mesh_of, memo, data, out),
        Format::LegacyAscii | Format::LegacyBinary => {
            legacy::write(outline, &*mesh_of(0, None)?, array)?
        }
        Format::Png => {
            let pixels = array(outline.slots().next().ok_or_else(mismatch)?)?;
            image::write(&*mesh_of(0, None)?, &pixels)?
        }
    };
    Ok(out.write_all(&bytes)?)
}

fn write_xml(
    outline: &Outline,
    mesh_of: MeshOf,
    memo: &PayloadMemo,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
    out: &mut (impl Write + Seek),
) -> Result<()> {
    const BATCH: usize = 32;
    const LONGEST_OFFSET: u64 = u64::MAX >> 16;
    // The markup comes first but holds the offsets, so leave room for the longest.
    let room = markup(outline, std::iter::repeat(LONGEST_OFFSET)).len();
    out.seek(SeekFrom::Start(room as u64))?;
    out.write_all(b"  <AppendedData encoding=\"base64\">\n   _")?;
    let mut offsets = Vec::new();
    let mut written = 0;
    for slots in Vec::from_iter(outline.slots()).chunks(BATCH) {
        let data_slots: Vec<_> = slots
            .iter()
            .copied()
            .filter(|slot| slot.key().is_some())
            .collect();
        let mut arrays = data(&data_slots)?.into_iter();
        let with_array = |slot: &&Slot| slot.key().and_then(|_| arrays.next());
        let arrays: Vec<_> = slots.iter().map(with_array).collect();
        let payloads = slots
            .par_iter()
            .zip(arrays)
            .map(|(slot, array)| match array {
                Some(array) => Ok(Arc::new(xml::encode_payload(&array, false))),
                None => memo.encode(slot, &mesh_of(slot.piece, slot.step)?),
            });
        for payload in payloads.collect::<Result<Vec<_>>>()? {
            offsets.push(written);
            written += payload.len() as u64;
            out.write_all(&payload)?;
        }
    }
    out.write_all(b"\n  </AppendedData>\n</VTKFile>\n")?;
    let mut head = markup(outline, offsets.into_iter()).into_bytes();
    head.resize(room, b' ');
    out.rewind()?;
    Ok(out.write_all(&head)?)
}

fn markup(outline: &Outline, offsets: impl Iterator<Item = u64>) -> String {
    let mut nodes = outline.nodes.clone();
    for root in nodes.iter_mut().filter(|node| node.tag == "VTKFile") {
        root.set("byte_order", "LittleEndian");
        root.set("header_type", "UInt32");
        root.set("compressor", "vtkZLibDataCompressor");
    }
    for (node, offset) in nodes
        .iter_mut()
        .filter(|node| node.slot.is_some())
        .zip(offsets)
    {
        node.set("format", "appended");
        node.set("offset", &offset.to_string());
    }
    xml::write_tree(&nodes, true)
}

/// A step as one of VTK's XML files, of the kind that its mesh is.
pub fn encode_step(step: &Step) -> Result<Vec<u8>> {
    let mesh = with_plain_polyhedra(&step.mesh)?;
    let keys: Vec<_> = step.arrays.iter().map(|(key, _)| key).collect();
    let outline = outline_of(&mesh, &keys, &step.arrays);
    let array = |slot: &&Slot| {
        let found = step.arrays.iter().find(|(key, _)| Some(key) == slot.key());
        found.map(|(_, array)| array.clone()).ok_or_else(mismatch)
    };
    let data = |slots: &[&Slot]| slots.iter().map(array).collect();
    let mut file = Cursor::new(Vec::new());
    let mesh_of = |_, _| Ok(mesh.clone());
    encode_file(&outline, &mesh_of, &PayloadMemo::default(), data, &mut file)?;
    Ok(file.into_inner())
}
