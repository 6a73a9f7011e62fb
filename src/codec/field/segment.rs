//! A run of steps of one field that share roles, parameters and networks.

use std::ops::Range;
use std::sync::Arc;

use super::formula::FormulaGuide;
use super::frame::{Frame, Scale};
use super::{
    CONTEXT_INPUTS, CONTEXT_OUTPUTS, Guide, Header, Layout, METRIC_OUTPUTS, Repeats, blocks,
};
use crate::codec::StoredNetwork;
use crate::codec::squeeze::unsqueeze;
use crate::error::{Error, Result, ensure, error};
use crate::limits::{MAX_BLOCK_NODES, MAX_PIECE_OVERLAP, MAX_STEERING_WEIGHTS, MAX_UNIT_VALUES};
use crate::net::Network;
use crate::numeric::{LANES, Position};
use crate::series::Scalar;
use crate::series::pieces::Runs;

/// A segment made ready to code with.
pub struct Segment {
    pub header: Header,
    pub frames: Vec<Frame>,
    pub(super) scales: Vec<Scale>,
    pub(super) coordinates: Arc<Vec<[f64; 3]>>,
    positions: Vec<Position>,
    pub(super) roles: Vec<u8>,
    pub blocks: Vec<Vec<u32>>,
    metric: Option<Network>,
    pub(super) context: Option<Network>,
    pub guide: Option<Guide>,
}

/// Loads a network that the walk calls, refusing one that would take unduly long.
fn load(stored: Option<&StoredNetwork>, inputs: usize, outputs: usize) -> Result<Option<Network>> {
    let Some(stored) = stored else {
        return Ok(None);
    };
    let architecture = &stored.architecture;
    let is_small = architecture
        .weight_count()
        .is_ok_and(|count| count <= MAX_STEERING_WEIGHTS);
    let fits = architecture.inputs == inputs && architecture.outputs == outputs;
    ensure!(
        is_small && fits,
        Archive,
        "a segment's network has the wrong shape"
    );
    stored.load().map(Some)
}

/// Whether a block of so many `nodes` is within the limits, with `node_values` each in a window.
pub fn fits_a_unit(nodes: usize, node_values: usize) -> bool {
    nodes <= MAX_BLOCK_NODES && nodes * node_values <= MAX_UNIT_VALUES
}

fn node_values(header: &Header) -> usize {
    let longest = header.windows.iter().max();
    longest.map_or(0, |steps| steps.next_multiple_of(LANES)) * header.components
}

/// Whether blocks of equal size would all have nodes, and be within the limits.
fn has_sound_units(header: &Header, nodes: usize) -> bool {
    let blocks = 1usize.checked_shl(header.splitting.splits.into());
    let blocks = blocks.filter(|&blocks| blocks <= nodes);
    blocks.is_some_and(|blocks| fits_a_unit(nodes.div_ceil(blocks), node_values(header)))
}

/// Whether they lie within the mesh, and overlap no more than the limit allows.
fn has_sound_pieces(header: &Header, nodes: usize) -> bool {
    header.pieces.iter().flatten().all(|run| run.end <= nodes)
        && overlap_little(&header.pieces, nodes)
}

/// Whether a segment can have these `pieces`. The work on them grows with their total size.
pub fn overlap_little(pieces: &[Runs], nodes: usize) -> bool {
    let sizes = pieces.iter().flatten().map(|run| run.len().max(1));
    sizes.fold(0, usize::saturating_add) <= nodes.saturating_mul(MAX_PIECE_OVERLAP)
}

fn misfit() -> Error {
    error!(Archive, "a segment does not fit its mesh")
}

/// Also turns the stored `roles` into the real ones.
fn blocks_of(header: &Header, positions: &[Position], roles: &mut [u8]) -> Result<Vec<Vec<u32>>> {
    let splits = header.splitting.splits.into();
    if !header.splitting.gathers_repeats {
        let nodes = (0..positions.len() as u32).collect();
        return Ok(blocks::split(positions, nodes, splits));
    }
    let repeats = Repeats::find(positions);
    repeats.toggle(roles);
    let blocks = repeats.blocks(positions, splits);
    let fits =
        |block: &Vec<u32>| !block.is_empty() && fits_a_unit(block.len(), node_values(header));
    blocks.iter().all(fits).then_some(blocks).ok_or_else(misfit)
}

fn validate_coding(header: &Header, guide: Option<&Guide>, steps: usize) -> Result<()> {
    if let Some(tuning) = &header.tuning {
        tuning.validate(header.components)?;
    }
    let Some(Guide::Network(network)) = guide else {
        ensure!(
            header.tuning.is_some() || guide.is_some(),
            Archive,
            "a segment has neither latents nor a guide"
        );
        return Ok(());
    };
    ensure!(
        !header.is_relative,
        Archive,
        "a run with a coordinate network cannot have a pointwise bound"
    );
    network.validate(header.components, steps)
}

impl Segment {
    /// `coordinates` gives the positions of the field's `nodes`, and is called only once the header
    /// has proved to cover them.
    pub fn new(
        header: Header,
        nodes: usize,
        coordinates: impl FnOnce() -> Result<Arc<Vec<[f64; 3]>>>,
        guide: Option<Guide>,
    ) -> Result<Self> {
        let frames = header.frames()?;
        let mut roles = unsqueeze(&header.roles, nodes)?;
        let is_numbers = !matches!(header.scalar, Scalar::Bit | Scalar::String);
        if !(has_sound_units(&header, nodes)
            && roles.len() == nodes
            && is_numbers
            && has_sound_pieces(&header, nodes))
        {
            return Err(misfit());
        }
        validate_coding(&header, guide.as_ref(), frames.len())?;
        let coordinates = coordinates()?;
        let positions = header.placement.positions(&coordinates);
        let is_centred = !header.tuning.as_ref().is_some_and(|tuning| tuning.anchored);
        let scale = |frame: &Frame| Scale::new(frame, header.scalar, is_centred);
        Ok(Self {
            scales: frames.iter().map(scale).collect(),
            blocks: blocks_of(&header, &positions, &mut roles)?,
            metric: load(header.metric.as_ref(), 3, METRIC_OUTPUTS)?,
            context: load(header.context.as_ref(), CONTEXT_INPUTS, CONTEXT_OUTPUTS)?,
            header,
            frames,
            coordinates,
            positions,
            roles,
            guide,
        })
    }

    pub fn nodes(&self) -> usize {
        self.roles.len()
    }

    pub fn formula(&self) -> Option<&FormulaGuide> {
        match &self.guide {
            Some(Guide::Formula(formula)) => Some(formula),
            _ => None,
        }
    }

    /// Only a coordinate network with no bound has none.
    pub fn has_latents(&self) -> bool {
        self.header.tuning.is_some() || self.formula().is_some()
    }

    /// The steps of `window`, counted within the segment.
    pub fn window(&self, window: usize) -> Range<usize> {
        let start = self.header.windows[..window].iter().sum();
        start..start + self.header.windows[window]
    }

    pub fn layout(&self, block: usize) -> Result<Layout> {
        if !self.has_latents() {
            return Ok(Layout::default());
        }
        let block = &self.blocks[block];
        let mut layout = match &self.header.tuning {
            Some(tuning) => {
                let mut layout = Layout::ordered(&self.positions, block, &self.roles, tuning);
                layout.solve(tuning, self.metric.as_ref());
                layout
            }
            None => Layout::plain(block, &self.roles),
        };
        layout.assign(blocks::sources(&self.positions, block, &self.roles)?);
        if let Some(formula) = self.formula() {
            layout.rows = formula.rows(&layout.nodes);
        }
        Ok(layout)
    }
}
