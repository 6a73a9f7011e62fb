//! A segment that is still being designed: its data is fixed, but not its parameters or networks.

use std::sync::Arc;

use rayon::prelude::*;

use super::frames::{allows_anchors, set_worst};
use super::partition::Partition;
use super::pieces::PieceExtremes;
use super::roles::roles;
use super::unit::{self, EncodedUnit};
use crate::codec::field::blocks::{CODED, ZERO};
use crate::codec::field::formula::Supply;
use crate::codec::field::{
    Frame, Guide, Header, Placement, Repeats, Segment, Splitting, Tuning, UnitCoder, Warp,
    overlap_little,
};
use crate::codec::squeeze::squeeze;
use crate::codec::{Errors, StoredNetwork};
use crate::error::Result;
use crate::fit::choices::Effort;
use crate::fit::cube::placement;
use crate::fit::original::Original;
use crate::format::{Version, record};
use crate::numeric::{LANES, Position};
use crate::series::Scalar;
use crate::series::pieces::Runs;

pub struct Draft {
    pub(super) steps: Vec<Original>,
    pub(super) frames: Vec<Frame>,
    pub(super) coordinates: Arc<Vec<[f64; 3]>>,
    placement: Placement,
    pub(super) positions: Vec<Position>,
    pub(super) roles: Vec<u8>,
    pub(super) windows: Vec<usize>,
    splits: u8,
    repeats: Option<Repeats>,
    pieces: Vec<Runs>,
    /// By step.
    piece_extremes: Vec<PieceExtremes>,
}

/// What steers a segment's walk, if it has one.
#[derive(Default)]
pub struct Steering {
    pub tuning: Option<Tuning>,
    pub metric: Option<StoredNetwork>,
    pub context: Option<StoredNetwork>,
}

/// A finished segment.
pub struct Encoded {
    /// Packed.
    pub header: Vec<u8>,
    pub windows: Vec<usize>,
    /// Window after window, a payload per block.
    pub units: Vec<Vec<u8>>,
    pub errors: Errors,
    pub weight_bytes: usize,
}

impl Encoded {
    pub fn unit_bytes(&self) -> usize {
        self.units.iter().map(Vec::len).sum()
    }
}

impl Draft {
    /// `steps` has a tuple for each of `coordinates`, and either all frames are relative or none.
    pub fn new(
        steps: Vec<Original>,
        frames: Vec<Frame>,
        coordinates: Arc<Vec<[f64; 3]>>,
        warp: Option<Warp>,
        windows: Vec<usize>,
        effort: Effort,
    ) -> Result<Self> {
        let longest = windows.iter().max().unwrap_or(&0);
        let node_values = longest.next_multiple_of(LANES) * steps[0].components();
        let placement = placement(warp, &coordinates);
        let positions = placement.positions(&coordinates);
        let partition = Partition::new(&positions, node_values, effort);
        let roles = roles(&positions, &partition.blocks, &steps)?;
        Ok(Self {
            steps,
            frames,
            coordinates,
            placement,
            positions,
            roles,
            windows,
            splits: partition.splits as u8,
            repeats: partition.repeats,
            pieces: Vec::new(),
            piece_extremes: Vec::new(),
        })
    }

    /// Its values will stay within the extremes of each of the `pieces` that they are in.
    pub fn in_pieces(mut self, mut pieces: Vec<Runs>) -> Result<Self> {
        pieces.retain(|runs| runs.iter().any(|run| !run.is_empty()));
        if !pieces.is_empty() && overlap_little(&pieces, self.roles.len()) {
            let extremes = |step: &Original| Ok(PieceExtremes::of(&*step.whole()?, &pieces));
            self.piece_extremes = self.steps.par_iter().map(extremes).collect::<Result<_>>()?;
            self.pieces = pieces;
        }
        Ok(self)
    }

    pub(super) fn components(&self) -> usize {
        self.steps[0].components()
    }

    pub(super) fn scalar(&self) -> Scalar {
        self.steps[0].scalar()
    }

    pub(super) fn nodes_in_role(&self, wanted: u8) -> impl Iterator<Item = u32> {
        let roles = (0..).zip(&self.roles);
        roles.filter_map(move |(node, &role)| (role == wanted).then_some(node))
    }

    /// The number of values that the walk will code.
    pub(super) fn values(&self) -> usize {
        self.nodes_in_role(CODED).count() * self.components() * self.steps.len()
    }

    pub(super) fn can_anchor(&self) -> bool {
        self.roles.contains(&ZERO)
            && self
                .frames
                .iter()
                .all(|frame| allows_anchors(frame, self.scalar()))
    }

    pub(super) fn header(&self, steering: Steering) -> Header {
        let mut roles = self.roles.clone();
        if let Some(repeats) = &self.repeats {
            repeats.toggle(&mut roles);
        }
        let mut header = Header {
            scalar: self.scalar(),
            components: self.components(),
            is_relative: self.frames[0].is_relative(),
            windows: self.windows.clone(),
            splitting: Splitting {
                splits: self.splits,
                gathers_repeats: self.repeats.is_some(),
            },
            tuning: steering.tuning,
            metric: steering.metric,
            context: steering.context,
            frames: Vec::new(),
            roles: squeeze(&roles),
            pieces: self.pieces.clone(),
            placement: self.placement,
        };
        header.set_frames(&self.frames);
        header
    }

    /// Block after block, a unit per window.
    fn encode_units(
        &self,
        segment: &Segment,
        supply: Option<&dyn Supply>,
        done: impl Fn(f64) -> Result<()> + Sync,
    ) -> Result<Vec<Vec<EncodedUnit>>> {
        let share = 1.0 / (segment.blocks.len() * self.windows.len()) as f64;
        let encode_block = |block: usize| {
            let layout = segment.layout(block)?;
            let encode_window = |window: usize| {
                let coder = UnitCoder::new(segment, &layout, block, window, supply)?;
                let unit = unit::encode(&coder, &self.steps, &self.piece_extremes)?;
                done(share)?;
                Ok(unit)
            };
            (0..self.windows.len())
                .into_par_iter()
                .map(encode_window)
                .collect()
        };
        (0..segment.blocks.len())
            .into_par_iter()
            .map(encode_block)
            .collect()
    }

    /// Codes every unit from the header as a decoder will read it. `done` hears of each one's
    /// share of the work, and may stop the rest.
    pub fn encode(
        &self,
        steering: Steering,
        guide: Option<Guide>,
        supply: Option<&dyn Supply>,
        done: impl Fn(f64) -> Result<()> + Sync,
    ) -> Result<Encoded> {
        let mut header = self.header(steering);
        let as_read = record::from_bytes(&record::to_bytes(&header), Version::CURRENT)?;
        let coordinates = || Ok(self.coordinates.clone());
        let segment = Segment::new(as_read, self.roles.len(), coordinates, guide)?;
        let mut blocks = self.encode_units(&segment, supply, done)?;

        let mut units = Vec::new();
        let mut errors = vec![Errors::default(); self.steps.len()];
        for window in 0..self.windows.len() {
            for block in &mut blocks {
                let unit = std::mem::take(&mut block[window]);
                units.push(unit.payload);
                for (sum, measured) in errors[segment.window(window)].iter_mut().zip(unit.errors) {
                    *sum = sum.joined(measured);
                }
            }
        }
        let mut frames = segment.frames;
        for (frame, errors) in frames.iter_mut().zip(&errors) {
            set_worst(frame, errors.worst);
        }
        header.set_frames(&frames);
        let networks = header.metric.iter().chain(&header.context);
        Ok(Encoded {
            weight_bytes: networks
                .map(|network| record::to_bytes(network).len())
                .sum(),
            header: record::pack(&header),
            windows: header.windows,
            units,
            errors: errors.into_iter().fold(Errors::default(), Errors::joined),
        })
    }
}
