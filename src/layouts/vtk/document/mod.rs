//! An open file, whose arrays are decoded only when they are asked for.

mod empty_grid;
mod splitting;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::dialect::in_current_order;
use super::format::FileKind;
use super::outline::TIME_ARRAYS;
use super::piece::{Payload, Piece};
use super::xml::TimeSteps;
use super::{Outline, Role, Slot, image, legacy, xml};
use crate::disk::{Input, Stamp};
use crate::error::{Context, Result, ensure, error};
use crate::format::record::to_bytes;
use crate::numeric::in_default_mode;
use crate::series::pieces::join_meshes;
use crate::series::{Array, FieldKey, Indices, Lattice, Mesh, Place, Points, Scalar, Step};

/// Each piece's last mesh, so that steps that repeat it byte for byte need not decode it again.
#[derive(Default)]
pub struct MeshMemo(Mutex<BTreeMap<usize, (u128, Arc<Mesh>)>>);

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
        self.pieces[piece]
            .arrays
            .iter()
            .filter_map(|(node, payload)| Some((self.outline.nodes[*node].slot.as_ref()?, payload)))
            .filter(move |(slot, _)| slot.step.is_none_or(|step| step == number))
    }

    fn geometry(&self, piece: usize, number: i64) -> impl Iterator<Item = (&Slot, &Payload)> {
        self.arrays(piece, number)
            .filter(|(slot, _)| slot.key().is_none())
    }

    fn decode(&self, slot: &Slot, payload: &Payload) -> Result<Arc<Array>> {
        let array = match payload {
            Payload::Ready(array) => Ok(array.clone()),
            Payload::Encoded(encoded) => encoded
                .read(&self.input)
                .and_then(|bytes| encoded.decode(&bytes))
                .map(Arc::new),
        };
        array.within(|| match (&slot.role, slot.step) {
            (Role::Data(key), Some(step)) => format!("array {} at step {step}", key.name),
            (Role::Data(key), None) => format!("array {}", key.name),
            (Role::Topology(name, _), _) => name.clone(),
            _ => "points".into(),
        })
    }

    /// Names the piece's geometry as it stands in the file, undecoded.
    pub fn fingerprint(&self, piece: usize, number: i64) -> Result<u128> {
        let declared = &self.pieces[piece];
        let mut hash = Xxh3::new();
        hash.update(&to_bytes(&[declared.points, declared.cells]));
        hash.update(&to_bytes(&declared.extent));
        hash.update(&to_bytes(&declared.lattice));
        hash.update(&to_bytes(&declared.lists.hash()));
        for (slot, payload) in self.geometry(piece, number) {
            hash.update(&to_bytes(&slot.role));
            match payload {
                Payload::Ready(array) => hash.update(&to_bytes(array)),
                Payload::Encoded(encoded) => encoded.fingerprint(&self.input, &mut hash)?,
            }
        }
        Ok(hash.digest128())
    }

    /// As it is at the file's first step.
    pub fn mesh(&self, piece: usize, memo: &MeshMemo) -> Result<Arc<Mesh>> {
        self.mesh_at(piece, self.first_step(), memo)
    }

    fn mesh_at(&self, piece: usize, number: i64, memo: &MeshMemo) -> Result<Arc<Mesh>> {
        let fingerprint = self.fingerprint(piece, number)?;
        let last = || memo.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, mesh)) = last()
            .get(&piece)
            .filter(|(known, _)| *known == fingerprint)
        {
            return Ok(mesh.clone());
        }
        let mesh = Arc::new(self.decode_mesh(piece, number)?);
        last().insert(piece, (fingerprint, mesh.clone()));
        Ok(mesh)
    }

    fn decode_mesh(&self, piece: usize, number: i64) -> Result<Mesh> {
        let declared = &self.pieces[piece];
        let mut topology = declared.lists.clone();
        topology.extent = declared.extent;
        let mut points = declared.lattice.clone().map(Arc::new).map(Points::Lattice);
        let mut axes = BTreeMap::new();
        let geometry: Vec<_> = self.geometry(piece, number).collect();
        let decoded = geometry
            .par_iter()
            .map(|(slot, payload)| self.decode(slot, payload));
        for ((slot, _), array) in geometry.iter().zip(decoded.collect::<Result<Vec<_>>>()?) {
            match &slot.role {
                Role::Topology(name, _) => {
                    topology.set_named_list(name, Indices::from_array(&array))
                }
                Role::Axis(axis) => {
                    axes.insert(axis, Arc::unwrap_or_clone(array));
                }
                _ => points = Some(Points::Listed(array)),
            }
        }
        if !axes.is_empty() {
            ensure!(
                points.is_none(),
                Input,
                "it gives its points twice, once by the axes of a grid"
            );
            points = Some(rectilinear(axes.into_values().collect())?);
        }
        let no_points = || Points::Listed(Arc::new(Array::zeros(Scalar::Float32, 3, 0)));
        let points = points.unwrap_or_else(no_points);
        ensure_holds(declared.points, points.count(), "points")?;
        ensure_holds(declared.cells, topology.cell_count(), "cells")?;
        Mesh::new(points, topology)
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

fn rectilinear(axes: Vec<Array>) -> Result<Points> {
    let axes = axes
        .try_into()
        .map_err(|_| error!(Input, "a rectilinear grid needs three axes"))?;
    Ok(Points::Lattice(Arc::new(Lattice {
        axes,
        frame: Lattice::UPRIGHT,
    })))
}

fn ensure_holds(declared: usize, held: usize, what: &str) -> Result<()> {
    ensure!(
        held >= declared,
        Input,
        "it declares {declared} {what} but holds {held}"
    );
    Ok(())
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
