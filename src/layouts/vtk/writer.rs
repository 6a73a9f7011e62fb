//! Fills an outline with arrays to make a file.

use std::collections::HashMap;
use std::io::{Cursor, Seek, Write};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::dialect::with_plain_polyhedra;
use super::fresh_outline::outline_of;
use super::xml::{Form, Order, Packed, Packing, Values};
use super::{Format, Outline, Role, Slot, image, legacy, xml};
use crate::cache::lock;
use crate::error::{Result, error};
use crate::series::{Array, Mesh, Points, Step};

/// More arrays than this at once would keep no more threads busy.
pub const MOST_ARRAYS: usize = 32;

/// The geometry last encoded, so that a series encodes its mesh once.
#[derive(Default)]
pub struct PayloadMemo(Mutex<HashMap<(u32, Role), Memorised>>);

struct Memorised {
    mesh: Arc<Mesh>,
    packing: Packing,
    payload: Arc<Packed>,
}

impl PayloadMemo {
    fn encode(&self, slot: &Slot, packing: Packing, mesh: Arc<Mesh>) -> Result<Arc<Packed>> {
        let known = || lock(&self.0);
        let place = (slot.piece, slot.role.clone());
        let is_topology = matches!(slot.role, Role::Topology(..));
        let is_same = |last: &&Memorised| {
            let has_same_cells = std::ptr::eq(last.mesh.topology(), mesh.topology());
            let has_same_values = Arc::ptr_eq(&last.mesh, &mesh) || (is_topology && has_same_cells);
            has_same_values && last.packing == packing
        };
        if let Some(last) = known().get(&place).filter(is_same) {
            return Ok(last.payload.clone());
        }
        let payload = Arc::new(packing.encode(geometry(slot, &mesh)?, is_topology)?);
        let memorised = Memorised {
            mesh,
            packing,
            payload: payload.clone(),
        };
        known().insert(place, memorised);
        Ok(payload)
    }
}

fn mismatch() -> crate::Error {
    error!(Archive, "a file's outline does not match its mesh")
}

fn geometry(slot: &Slot, mesh: &Arc<Mesh>) -> Result<Values> {
    match (&slot.role, mesh.points()) {
        (Role::Points, Points::Listed(points)) => Ok(Values::Array(points.clone())),
        (Role::Axis(axis @ ..3), Points::Lattice(lattice)) => {
            let axis = lattice.axes[usize::from(*axis)].clone();
            Ok(Values::Array(Arc::new(axis)))
        }
        (Role::Topology(name, scalar), _) => Ok(Values::List(mesh.clone(), name.clone(), *scalar)),
        _ => Err(mismatch()),
    }
}

/// The mesh of a piece of the file: at the step given, or else at the file's own.
pub type MeshOf<'a> = &'a (dyn Fn(u32, Option<i64>) -> Result<Arc<Mesh>> + Sync);

/// Writes the file for `outline`. `data` fetches the arrays of `batch` slots at a time, so that
/// a file of many steps need not fit in memory.
pub fn encode_file(
    outline: &Outline,
    mesh_of: MeshOf,
    memo: &PayloadMemo,
    batch: usize,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
    out: &mut (impl Write + Seek),
) -> Result<()> {
    let array = |slot: &Slot| match slot.key() {
        Some(_) => data(&[slot])?.pop().ok_or_else(mismatch),
        None => Ok(geometry(slot, &mesh_of(slot.piece, slot.step)?)?.to_array()),
    };
    let bytes = match outline.format {
        Format::Xml => {
            let encode = &|orders: &[Order]| pack_batch(orders, mesh_of, memo, &data);
            return xml::write_dataset(outline, xml::Pack { batch, encode }, out);
        }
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

/// The bytes of one file, for a caller that has all its arrays at hand.
pub fn encode_in_memory(
    outline: &Outline,
    mesh_of: MeshOf,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
) -> Result<Vec<u8>> {
    let memo = PayloadMemo::default();
    let mut file = Cursor::new(Vec::new());
    encode_file(outline, mesh_of, &memo, MOST_ARRAYS, data, &mut file)?;
    Ok(file.into_inner())
}

/// The array of each of the `slots` that is not for the mesh.
fn data_in(
    slots: &[&Slot],
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
) -> Result<Vec<Option<Arc<Array>>>> {
    let slots = || slots.iter().copied();
    let data_slots: Vec<_> = slots().filter(|slot| slot.key().is_some()).collect();
    let mut arrays = data(&data_slots)?.into_iter();
    let with_array = |slot: &Slot| slot.key().and_then(|_| arrays.next());
    Ok(slots().map(with_array).collect())
}

fn may_hold_floats(slot: &Slot) -> bool {
    let is_geometry = matches!(slot.role, Role::Points | Role::Axis(_));
    slot.key().map_or(is_geometry, |key| key.scalar.is_float())
}

/// VTK reads the text `-inf` in an XML file as +inf, so an array that has it becomes inline binary.
pub fn keep_negative_infinity_binary(
    outline: &mut Outline,
    mesh_of: MeshOf,
    batch: usize,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
) -> Result<()> {
    if outline.format != Format::Xml {
        return Ok(());
    }
    let mut nodes: Vec<_> = outline.nodes.iter_mut().collect();
    nodes.retain(|node| node.slot.as_ref().is_some_and(may_hold_floats));
    for nodes in nodes.chunks_mut(batch) {
        let slots: Vec<_> = nodes.iter().filter_map(|node| node.slot.as_ref()).collect();
        let or_geometry = |(slot, array): (&&Slot, Option<Arc<Array>>)| match array {
            Some(array) => Ok(array),
            None => Ok(geometry(slot, &mesh_of(slot.piece, slot.step)?)?.to_array()),
        };
        let arrays = slots.iter().zip(data_in(&slots, &data)?).map(or_geometry);
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        for (node, array) in nodes.iter_mut().zip(arrays) {
            if array.to_f64().contains(&f64::NEG_INFINITY) {
                Form::Inline.note_on(node);
            }
        }
    }
    Ok(())
}

fn pack_batch(
    orders: &[Order],
    mesh_of: MeshOf,
    memo: &PayloadMemo,
    data: impl Fn(&[&Slot]) -> Result<Vec<Arc<Array>>>,
) -> Result<Vec<Arc<Packed>>> {
    let slots: Vec<_> = orders.iter().map(|&(slot, _)| slot).collect();
    let arrays = data_in(&slots, data)?;
    let pack = |(&(slot, packing), array): (&Order, Option<Arc<Array>>)| match array {
        Some(array) => packing.encode(Values::Array(array), false).map(Arc::new),
        None => memo.encode(slot, packing, mesh_of(slot.piece, slot.step)?),
    };
    orders.par_iter().zip(arrays).map(pack).collect()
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
    encode_in_memory(&outline, &|_, _| Ok(mesh.clone()), data)
}
