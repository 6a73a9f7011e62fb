//! A run of steps of one field that share roles, parameters and networks.

use std::ops::Range;
use std::sync::Arc;

use bincode::{Decode, Encode};

use super::frame::Scale;
use super::{Base, CONTEXT_INPUTS, CONTEXT_OUTPUTS, Frame, Layout, METRIC_OUTPUTS, Tuning, blocks};
use crate::codec::{Cube, Tolerance};
use crate::error::{Result, ensure, error};
use crate::limits::{
    MAX_BLOCK_NODES, MAX_COMPONENTS, MAX_STEERING_WEIGHTS, MAX_UNIT_VALUES, MAX_WINDOW_STEPS,
};
use crate::net::{Network, StoredNetwork};
use crate::numeric::{LANES, Position};
use crate::record;
use crate::series::Scalar;

/// A segment as it is stored.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Header {
    pub scalar: Scalar,
    pub components: usize,
    /// Whether bounds are pointwise, and the walk codes logarithms.
    pub is_relative: bool,
    /// The number of steps in each window.
    pub windows: Vec<usize>,
    /// The mesh is halved this many times into blocks.
    pub splits: u8,
    /// None where there is no bound, and so no walk.
    pub tuning: Option<Tuning>,
    pub metric: Option<StoredNetwork>,
    pub context: Option<StoredNetwork>,
    /// Byte planes of a table of `f64`, with a row each for the bounds, the worst errors, and every
    /// component's lowest and highest values, and a column per step.
    pub(super) frames: Vec<u8>,
    /// A zstd frame with every node's role.
    pub(super) roles: Vec<u8>,
}

impl Header {
    pub(super) fn set_frames(&mut self, frames: &[Frame]) {
        let column = |frame: &Frame| {
            [
                &[frame.tolerance.around(1.0), frame.worst],
                frame.extremes.as_flattened(),
            ]
            .concat()
        };
        let columns: Vec<_> = frames.iter().map(column).collect();
        let table: Vec<f64> = (0..2 + 2 * self.components)
            .flat_map(|row| columns.iter().map(move |column| column[row]))
            .collect();
        self.frames = record::to_planes(bytemuck::cast_slice(&table), 8);
    }

    pub fn frames(&self) -> Result<Vec<Frame>> {
        let is_sound = (1..=MAX_COMPONENTS).contains(&self.components)
            && self
                .windows
                .iter()
                .all(|steps| (1..=MAX_WINDOW_STEPS).contains(steps));
        let steps = self
            .windows
            .iter()
            .fold(0, |sum: usize, &steps| sum.wrapping_add(steps));
        ensure!(
            is_sound && self.frames.len() == 16 * (1 + self.components) * steps,
            Archive,
            "a segment's table of steps is malformed"
        );
        let table: Vec<f64> = bytemuck::pod_collect_to_vec(&record::from_planes(&self.frames, 8));
        let frame = |step: usize| {
            let row = |row: usize| table[row * steps + step];
            let tolerance = if self.is_relative {
                Tolerance::Relative(row(0))
            } else {
                Tolerance::Absolute(row(0))
            };
            Frame {
                tolerance,
                worst: row(1),
                extremes: (1..=self.components)
                    .map(|pair| [row(2 * pair), row(2 * pair + 1)])
                    .collect(),
            }
        };
        Ok((0..steps).map(frame).collect())
    }

    pub fn weight_bytes(&self) -> usize {
        self.metric
            .iter()
            .chain(&self.context)
            .map(StoredNetwork::bytes)
            .sum()
    }
}

/// A segment made ready to code with.
pub struct Segment {
    pub header: Header,
    pub frames: Vec<Frame>,
    pub(super) scales: Vec<Scale>,
    pub(super) coordinates: Arc<Vec<[f64; 3]>>,
    pub(super) positions: Vec<Position>,
    pub(super) roles: Vec<u8>,
    pub blocks: Vec<Vec<u32>>,
    pub(super) metric: Option<Network>,
    pub(super) context: Option<Network>,
    pub base: Option<Base>,
}

/// Loads a network that the walk calls, refusing one that would take unduly long.
fn load(stored: Option<&StoredNetwork>, inputs: usize, outputs: usize) -> Result<Option<Network>> {
    let Some(stored) = stored else {
        return Ok(None);
    };
    let architecture = &stored.architecture;
    let fits = (architecture.inputs, architecture.outputs) == (inputs, outputs)
        && architecture
            .weight_count()
            .is_ok_and(|count| count <= MAX_STEERING_WEIGHTS);
    ensure!(fits, Archive, "a segment's network has the wrong shape");
    stored.load().map(Some)
}

impl Segment {
    /// `coordinates` gives the positions of the field's `nodes`, and is called only once the header
    /// has proved to cover them.
    pub fn new(
        header: Header,
        nodes: usize,
        coordinates: impl FnOnce() -> Result<Arc<Vec<[f64; 3]>>>,
        base: Option<Base>,
    ) -> Result<Self> {
        let frames = header.frames()?;
        let roles = record::unsqueeze(&header.roles, nodes)?;
        let block_nodes = 1usize
            .checked_shl(header.splits.into())
            .filter(|&blocks| blocks <= nodes)
            .map(|blocks| nodes.div_ceil(blocks));
        let longest = header
            .windows
            .iter()
            .max()
            .map_or(0, |steps| steps.next_multiple_of(LANES));
        let fits = block_nodes.is_some_and(|nodes| {
            nodes <= MAX_BLOCK_NODES && nodes * longest * header.components <= MAX_UNIT_VALUES
        });
        ensure!(
            fits && roles.len() == nodes && !matches!(header.scalar, Scalar::Bit | Scalar::String),
            Archive,
            "a segment does not fit its mesh"
        );
        header
            .tuning
            .as_ref()
            .map_or(Ok(()), |tuning| tuning.validate(header.components))?;
        match &base {
            Some(base) => base.validate(header.components, frames.len())?,
            None => drop(header.tuning.as_ref().ok_or_else(|| {
                error!(
                    Archive,
                    "a segment has neither latents nor a coordinate network"
                )
            })?),
        }
        ensure!(
            base.is_none() || !header.is_relative,
            Archive,
            "a coordinate network cannot have a pointwise bound"
        );
        let coordinates = coordinates()?;
        let positions = Cube::fit(&coordinates);
        let is_centred = !header.tuning.as_ref().is_some_and(|tuning| tuning.anchored);
        Ok(Self {
            scales: frames
                .iter()
                .map(|frame| Scale::new(frame, header.scalar, is_centred))
                .collect(),
            blocks: blocks::split(
                &positions,
                (0..nodes as u32).collect(),
                header.splits.into(),
            ),
            metric: load(header.metric.as_ref(), 3, METRIC_OUTPUTS)?,
            context: load(header.context.as_ref(), CONTEXT_INPUTS, CONTEXT_OUTPUTS)?,
            header,
            frames,
            coordinates,
            positions,
            roles,
            base,
        })
    }

    pub fn nodes(&self) -> usize {
        self.roles.len()
    }

    /// The steps of `window`, counted within the segment.
    pub fn window(&self, window: usize) -> Range<usize> {
        let start = self.header.windows[..window].iter().sum();
        start..start + self.header.windows[window]
    }

    pub fn layout(&self, block: usize) -> Result<Layout> {
        let Some(tuning) = &self.header.tuning else {
            return Ok(Layout::default());
        };
        let block = &self.blocks[block];
        let mut layout = Layout::ordered(&self.positions, block, &self.roles, tuning);
        layout.solve(tuning, self.metric.as_ref());
        layout.assign(blocks::sources(&self.positions, block, &self.roles)?);
        Ok(layout)
    }
}
