//! Fills an outline with arrays to make a file.

use std::collections::HashMap;
use std::io::{Cursor, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::dialect::with_plain_polyhedra;
use super::{Format, Outline, Role, Slot, image, legacy, outline_of, xml};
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
        (Role::Topology(name, scalar), _) => Ok(Arc::new(Array::from_i64(
            *scalar,
            1,
            mesh.topology().list(name),
        ))),
        _ => Err(mismatch()),
    }
}

/// Writes the file for `outline`, given each piece's mesh. `data` fetches the arrays of a batch of
/// slots at a time, so that a file of many steps need not fit in memory.
pub fn encode_file(
    outline: &Outline,
    meshes: &[Arc<Mesh>],
    memo: &PayloadMemo,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
    out: &mut (impl Write + Seek),
) -> Result<()> {
    const BATCH: usize = 32;
    let mesh = |piece: u32| meshes.get(piece as usize).ok_or_else(mismatch);
    let array = |slot: &Slot| {
        if slot.key().is_some() {
            data(&[slot])?.pop().ok_or_else(mismatch)
        } else {
            geometry(slot, mesh(slot.piece)?)
        }
    };
    match outline.format {
        Format::LegacyAscii | Format::LegacyBinary => {
            return Ok(out.write_all(&legacy::write(outline, mesh(0)?, array)?)?);
        }
        Format::Png => {
            return Ok(out.write_all(&image::write(
                mesh(0)?,
                &*array(outline.slots().next().ok_or_else(mismatch)?)?,
            )?)?);
        }
        Format::Xml => {}
    }
    // The markup comes first but holds the offsets, so leave room for the longest.
    let room = markup(outline, std::iter::repeat(u64::MAX >> 16)).len();
    out.seek(SeekFrom::Start(room as u64))?;
    out.write_all(b"  <AppendedData encoding=\"base64\">\n   _")?;
    let mut offsets = vec![0];
    for slots in outline.slots().collect::<Vec<_>>().chunks(BATCH) {
        let mut arrays = data(
            &slots
                .iter()
                .copied()
                .filter(|slot| slot.key().is_some())
                .collect::<Vec<_>>(),
        )?
        .into_iter();
        let jobs: Vec<_> = slots
            .iter()
            .map(|slot| (slot, slot.key().and_then(|_| arrays.next())))
            .collect();
        let payloads = jobs.into_par_iter().map(|(slot, array)| match array {
            Some(array) => Ok(Arc::new(xml::encode_payload(&array, false))),
            None => memo.encode(slot, mesh(slot.piece)?),
        });
        for payload in payloads.collect::<Result<Vec<_>>>()? {
            offsets.push(offsets[offsets.len() - 1] + payload.len() as u64);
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

/// A step as one XML file.
pub fn encode_step(step: &Step) -> Result<Vec<u8>> {
    let step = &Step {
        mesh: with_plain_polyhedra(&step.mesh)?,
        ..step.clone()
    };
    let array = |slot: &&Slot| {
        step.arrays
            .iter()
            .find(|(key, _)| Some(key) == slot.key())
            .map(|(_, array)| array.clone())
            .ok_or_else(mismatch)
    };
    let mut file = Cursor::new(Vec::new());
    encode_file(
        &outline_of(
            step,
            &step.arrays.iter().map(|(key, _)| key).collect::<Vec<_>>(),
        )
        .0,
        std::slice::from_ref(&step.mesh),
        &PayloadMemo::default(),
        |slots| slots.iter().map(array).collect(),
        &mut file,
    )?;
    Ok(file.into_inner())
}
