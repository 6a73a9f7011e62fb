//! An open file, whose arrays are decoded only when they are asked for.

mod empty_grid;
mod meshes;
mod splitting;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
pub use meshes::MeshMemo;
use rayon::prelude::*;

use super::dialect::in_current_order;
use super::format::FileKind;
use super::outline::TIME_ARRAYS;
use super::piece::{Payload, Piece};
use super::xml::TimeSteps;
use super::{Outline, Role, Slot, image, legacy, xml};
use crate::disk::{Input, Stamp};
use crate::error::{Context, Result, ensure};
use crate::numeric::in_default_mode;
use crate::series::pieces::join_meshes;
use crate::series::{Array, FieldKey, Mesh, Place, Step};

pub struct Document {
    pub outline: Outline,
    input: Input,
    pieces: Vec<Piece>,
    /// For a file that holds many steps: their numbers, and their times where it gives them.
    steps: BTreeMap<i64, Option<f64>>,
}

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        Input::open(path)
            .and_then(|input| Self::parse(path, input))
            .in_file(path)
    }

    /// Parses `input` as the kind of file that `name` says.
    pub fn parse(name: &Path, input: Input) -> Result<Self> {
        let (outline, pieces) = match FileKind::of(name) {
            FileKind::Xml => xml::parse_dataset(&input, TimeSteps::Ignore)?,
            FileKind::Legacy => legacy::parse(&input.read_all()?)?,
            FileKind::Png => image::parse(&input.read_all()?)?,
            other => return Err(other.refusal()),
        };
        let mut document = Self {
            outline,
            input,
            pieces,
            steps: BTreeMap::new(),
        };
        for piece in 0..document.piece_count() {
            document.set_aside_unused_axes(piece)?;
        }
        document.outline.number_copies();
        Ok(document)
    }

    /// Empty unless [`Self::split_into_steps`] found some.
    pub fn steps(&self) -> &BTreeMap<i64, Option<f64>> {
        &self.steps
    }

    pub fn piece_count(&self) -> usize {
        self.pieces.len()
    }

    pub fn stamp(&self) -> &Stamp {
        self.input.stamp()
    }

    fn first_step(&self) -> i64 {
        self.steps.keys().next().copied().unwrap_or_default()
    }

    /// In a file of many steps, arrays with no step of their own are part of every one.
    fn arrays(&self, piece: usize, number: i64) -> impl Iterator<Item = (&Slot, &Payload)> {
        let arrays = &self.pieces[piece].arrays;
        let of_step = |step: Option<i64>| {
            let start = arrays.partition_point(|(node, _)| self.outline.step_of(*node) < step);
            let end = arrays.partition_point(|(node, _)| self.outline.step_of(*node) <= step);
            &arrays[start..end]
        };
        of_step(None)
            .iter()
            .merge_by(of_step(Some(number)), |a, b| a.0 < b.0)
            .filter_map(|(node, payload)| Some((self.outline.nodes[*node].slot.as_ref()?, payload)))
    }

    fn decode(&self, slot: &Slot, payload: &Payload) -> Result<Arc<Array>> {
        let array = match payload {
            Payload::Ready(array) => Ok(array.clone()),
            Payload::Encoded(encoded) => encoded.decode(&self.input).map(Arc::new),
        };
        array.within(|| name_of(slot))
    }

    fn decode_data(&self, piece: usize, number: i64) -> Result<Vec<(FieldKey, Arc<Array>)>> {
        let wanted: Vec<_> = self.arrays(piece, number).collect();
        let decode = |&(slot, payload): &(&Slot, &Payload)| {
            let key = slot.key()?.clone();
            Some(self.decode(slot, payload).map(|array| (key, array)))
        };
        wanted.par_iter().filter_map(decode).collect()
    }

    /// One piece at step `number`.
    pub fn step(&self, piece: usize, number: i64, memo: &MeshMemo) -> Result<Step> {
        let (mesh, arrays) = rayon::join(
            || self.mesh_at(piece, number, memo),
            || self.decode_data(piece, number),
        );
        let mut step = Step::new(number, None, mesh?);
        step.arrays = arrays?;
        let declared = &self.pieces[piece];
        step.ensure_arrays_cover(declared.points, declared.cells, "")?;
        step.time = if self.steps.is_empty() {
            time_in_field_data(&step)
        } else {
            self.steps.get(&number).copied().flatten()
        };
        Ok(step)
    }
}

/// What to call an array in a message.
fn name_of(slot: &Slot) -> String {
    match (&slot.role, slot.step) {
        (Role::Data(key), Some(step)) => format!("array {} at step {step}", key.name),
        (Role::Data(key), None) => format!("array {}", key.name),
        (Role::Topology(name, _), _) => name.clone(),
        _ => "points".into(),
    }
}

fn time_in_field_data(step: &Step) -> Option<f64> {
    let arrays = TIME_ARRAYS
        .into_iter()
        .filter_map(|name| step.array(name, Place::Field));
    let numbers = arrays.filter(|array| array.len() == 1 && array.scalar().is_float());
    numbers
        .map(|array| array.value(0))
        .find(|time| time.is_finite())
}

/// The mesh of each piece of a file, as the file spells it, and that of them all.
pub fn read_meshes(path: &Path) -> Result<Vec<Arc<Mesh>>> {
    let document = Document::open(path)?;
    let meshes =
        (0..document.piece_count()).map(|piece| document.mesh(piece, &MeshMemo::default()));
    let mut meshes = meshes.collect::<Result<Vec<_>>>().in_file(path)?;
    if meshes.len() > 1 {
        meshes.extend(join_meshes(&meshes).map(|(whole, _)| whole));
    }
    Ok(meshes)
}

/// Reads a VTK file of one piece, such as a mesh, a surface or a single step.
pub fn read_step(path: &Path) -> Result<Step> {
    in_default_mode(|| {
        let document = Document::open(path)?;
        ensure!(
            document.piece_count() == 1,
            Input,
            "{}: it has {} pieces, and only one is supported here",
            path.display(),
            document.piece_count()
        );
        let step = document.step(0, 0, &MeshMemo::default()).in_file(path)?;
        Ok(Step {
            mesh: in_current_order(step.mesh, &document.outline)?,
            ..step
        })
    })
}
