//! A segment as it is stored (`spec/field.md`, "The segment").

use super::frame::Frame;
use super::placement::Placement;
use super::tuning::Tuning;
use crate::codec::{StoredNetwork, Tolerance};
use crate::error::{Result, ensure};
use crate::limits::{MAX_COMPONENTS, MAX_WINDOW_STEPS};
use crate::numeric::{from_planes, to_planes};
use crate::series::Scalar;
use crate::series::pieces::Runs;

/// The rows of the table of frames. Each component's lowest and highest values follow.
const BOUND_ROW: usize = 0;
const WORST_ROW: usize = 1;
const FIRST_EXTREME_ROW: usize = 2;

/// How the mesh is cut into blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Splitting {
    /// It is halved this many times.
    pub splits: u8,
    /// Whether the nodes at one position share a block, and have their roles stored as differences.
    pub gathers_repeats: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub scalar: Scalar,
    pub components: usize,
    /// Whether bounds are pointwise, and the walk codes logarithms.
    pub is_relative: bool,
    /// The number of steps in each window.
    pub windows: Vec<usize>,
    pub splitting: Splitting,
    /// None where there is no walk: there is no bound, or a formula needs only corrections.
    pub tuning: Option<Tuning>,
    pub metric: Option<StoredNetwork>,
    pub context: Option<StoredNetwork>,
    /// Byte planes of a table of `f64`, with a column per step.
    pub frames: Vec<u8>,
    /// A zstd frame with every node's role.
    pub roles: Vec<u8>,
    /// The nodes of each piece, if the mesh was in pieces.
    pub pieces: Vec<Runs>,
    pub placement: Placement,
}

impl Header {
    fn table_rows(&self) -> usize {
        FIRST_EXTREME_ROW + 2 * self.components
    }

    pub fn set_frames(&mut self, frames: &[Frame]) {
        let entry = |frame: &Frame, row: usize| match row {
            BOUND_ROW => frame.tolerance.around(1.0),
            WORST_ROW => frame.worst,
            _ => frame.extremes.as_flattened()[row - FIRST_EXTREME_ROW],
        };
        let row = |row: usize| frames.iter().map(move |frame| entry(frame, row));
        let table: Vec<f64> = (0..self.table_rows()).flat_map(row).collect();
        self.frames = to_planes(bytemuck::cast_slice(&table), size_of::<f64>());
    }

    pub fn frames(&self) -> Result<Vec<Frame>> {
        let is_sound = (1..=MAX_COMPONENTS).contains(&self.components)
            && self
                .windows
                .iter()
                .all(|steps| (1..=MAX_WINDOW_STEPS).contains(steps));
        let steps = self.windows.iter().copied().fold(0, usize::wrapping_add);
        ensure!(
            is_sound && self.frames.len() == size_of::<f64>() * self.table_rows() * steps,
            Archive,
            "a segment's table of steps is malformed"
        );
        let table: Vec<f64> =
            bytemuck::pod_collect_to_vec(&from_planes(&self.frames, size_of::<f64>()));
        let tolerance = if self.is_relative {
            Tolerance::Relative
        } else {
            Tolerance::Absolute
        };
        let frame = |step: usize| {
            let entry = |row: usize| table[row * steps + step];
            let low_rows = (FIRST_EXTREME_ROW..self.table_rows()).step_by(2);
            Frame {
                tolerance: tolerance(entry(BOUND_ROW)),
                worst: entry(WORST_ROW),
                extremes: low_rows.map(|row| [entry(row), entry(row + 1)]).collect(),
            }
        };
        Ok((0..steps).map(frame).collect())
    }
}
