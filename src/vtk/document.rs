//! An open file, whose arrays are decoded only when they are asked for.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::format::FileKind;
use super::outline::TIME_ARRAYS;
use super::{Outline, Role, Slot, image, in_current_order, legacy, step_suffix, xml};
use crate::disk::{Input, Stamp};
use crate::error::{Context, Result, ensure, error};
use crate::numeric::in_default_mode;
use crate::series::{Array, Lattice, Mesh, Place, Points, Scalar, Step, Topology};

/// Where an array's values are.
pub(super) enum Payload {
    Ready(Arc<Array>),
    Encoded(xml::Encoded),
}

/// What a file declares about one piece, apart from its arrays.
#[derive(Default)]
pub(super) struct Piece {
    pub points: usize,
    pub cells: usize,
    pub extent: Option<[i64; 6]>,
    /// The points of an image, which has no array of them.
    pub lattice: Option<Lattice>,
    /// Geometry and data, each with its node in the outline.
    pub arrays: Vec<(usize, Payload)>,
    /// The cells of a legacy file, which are not laid out as arrays.
    pub lists: Topology,
}

impl Piece {
    pub fn set_extent(&mut self, extent: [i64; 6]) {
        let mut grid = Topology::default();
        grid.insert("extent", extent.into());
        self.extent = Some(extent);
        self.points = grid
            .grid()
            .unwrap_or_default()
            .into_iter()
            .fold(1, usize::saturating_mul);
        self.cells = grid.cell_count();
    }
}

/// Each piece's last mesh, so that steps that repeat it byte for byte need not decode it again.
#[derive(Default)]
pub struct MeshMemo(Mutex<BTreeMap<usize, (u128, Arc<Mesh>)>>);

pub struct Document {
    pub outline: Outline,
    input: Input,
    pieces: Vec<Piece>,
    /// For a file that holds many steps: their numbers, and their times where the names give them.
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
        let (mut outline, pieces) = match FileKind::of(name) {
            FileKind::Xml => xml::parse_dataset(&input)?,
            FileKind::Legacy => legacy::parse(&input.read_all()?)?,
            FileKind::Png => image::parse(&input.read_all()?)?,
            other => return Err(other.refusal()),
        };
        outline.number_copies();
        Ok(Self {
            outline,
            input,
            pieces,
            steps: BTreeMap::new(),
        })
    }

    /// Takes names such as `velocity_00100` for steps, if the file is in svPost's combined layout.
    pub fn split_into_steps(&mut self) {
        self.steps = step_suffix::split(&mut self.outline);
    }

    /// Takes names for steps as `stored`, an outline of this same file, did.
    pub fn split_like(&mut self, stored: &Outline) {
        self.steps = step_suffix::split_like(&mut self.outline, stored);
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

    fn arrays(&self, piece: usize) -> impl Iterator<Item = (&Slot, &Payload)> {
        self.pieces[piece]
            .arrays
            .iter()
            .filter_map(|(node, payload)| Some((self.outline.nodes[*node].slot.as_ref()?, payload)))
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
    fn fingerprint(&self, piece: usize) -> Result<u128> {
        let declared = &self.pieces[piece];
        let mut hash = Xxh3::new();
        hash.update(&crate::record::to_bytes(&(
            declared.points,
            declared.cells,
            declared.extent,
            &declared.lattice,
            declared.lists.hash(),
        )));
        for (slot, payload) in self.arrays(piece).filter(|(slot, _)| slot.key().is_none()) {
            hash.update(&crate::record::to_bytes(&slot.role));
            match payload {
                Payload::Ready(array) => hash.update(&crate::record::to_bytes(array)),
                Payload::Encoded(encoded) => encoded.fingerprint(&self.input, &mut hash)?,
            }
        }
        Ok(hash.digest128())
    }

    pub fn mesh(&self, piece: usize, memo: &MeshMemo) -> Result<Arc<Mesh>> {
        let fingerprint = self.fingerprint(piece)?;
        let last = || memo.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, mesh)) = last()
            .get(&piece)
            .filter(|(known, _)| *known == fingerprint)
        {
            return Ok(mesh.clone());
        }
        let mesh = Arc::new(self.decode_mesh(piece)?);
        last().insert(piece, (fingerprint, mesh.clone()));
        Ok(mesh)
    }

    fn decode_mesh(&self, piece: usize) -> Result<Mesh> {
        let declared = &self.pieces[piece];
        let mut topology = declared.lists.clone();
        topology.insert("extent", declared.extent.map_or(Vec::new(), Vec::from));
        let mut points = declared
            .lattice
            .clone()
            .map(|lattice| Points::Lattice(Arc::new(lattice)));
        let mut axes = BTreeMap::new();
        let geometry: Vec<_> = self
            .arrays(piece)
            .filter(|(slot, _)| slot.key().is_none())
            .collect();
        let decoded: Vec<_> = geometry
            .par_iter()
            .map(|(slot, payload)| self.decode(slot, payload))
            .collect::<Result<_>>()?;
        for ((slot, _), array) in geometry.iter().zip(decoded) {
            match &slot.role {
                Role::Topology(name, _) => topology.insert(name, array.to_i64()),
                Role::Axis(axis) => drop(axes.insert(axis, Arc::unwrap_or_clone(array))),
                _ => points = Some(Points::Listed(array)),
            }
        }
        if !axes.is_empty() {
            ensure!(
                points.is_none(),
                Input,
                "it gives its points twice, once by the axes of a grid"
            );
            let axes = axes
                .into_values()
                .collect::<Vec<_>>()
                .try_into()
                .map_err(|_| error!(Input, "a rectilinear grid needs three axes"))?;
            points = Some(Points::Lattice(Arc::new(Lattice {
                axes,
                frame: Lattice::UPRIGHT,
            })));
        }
        let points =
            points.unwrap_or_else(|| Points::Listed(Arc::new(Array::zeros(Scalar::Float32, 3, 0))));
        ensure!(
            points.count() >= declared.points,
            Input,
            "it declares {} points but holds {}",
            declared.points,
            points.count()
        );
        ensure!(
            topology.cell_count() >= declared.cells,
            Input,
            "it declares {} cells but holds {}",
            declared.cells,
            topology.cell_count()
        );
        Mesh::new(points, topology)
    }

    /// One piece at step `number`. In a file of many steps, arrays with no step of their own are
    /// part of every one.
    pub fn step(&self, piece: usize, number: i64, memo: &MeshMemo) -> Result<Step> {
        let wanted: Vec<_> = self
            .arrays(piece)
            .filter(|(slot, _)| slot.step.is_none_or(|step| step == number))
            .filter_map(|(slot, payload)| Some((slot.key()?, slot, payload)))
            .collect();
        let decode = || {
            wanted
                .par_iter()
                .map(|&(key, slot, payload)| Ok((key.clone(), self.decode(slot, payload)?)))
                .collect::<Result<Vec<_>>>()
        };
        let (mesh, arrays) = rayon::join(|| self.mesh(piece, memo), decode);
        let mut step = Step {
            number,
            time: self.steps.get(&number).copied().flatten(),
            mesh: mesh?,
            arrays: arrays?,
        };
        for (key, array) in &step.arrays {
            let needed = match key.place {
                Place::Point => self.pieces[piece].points,
                Place::Cell => self.pieces[piece].cells,
                _ => 0,
            };
            ensure!(
                array.tuples() >= needed || key.scalar == Scalar::String,
                Input,
                "array {} has {} tuples for {needed} {}s",
                key.name,
                array.tuples(),
                key.place
            );
        }
        if self.steps.is_empty() {
            let times = TIME_ARRAYS
                .into_iter()
                .filter_map(|name| step.array(name, Place::Field));
            step.time = times
                .filter(|array| array.len() == 1 && array.scalar().is_float())
                .map(|array| array.value(0))
                .find(|time| time.is_finite());
        }
        Ok(step)
    }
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
