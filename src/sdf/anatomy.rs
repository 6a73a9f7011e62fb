//! A stored distance field.

use std::path::Path;

use bincode::{Decode, Encode};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::measure::{Distances, compare};
use super::{Surface, SurfaceError, extract};
use crate::archive::{ArchiveKind, ModelFile};
use crate::codec::Cube;
use crate::disk::Input;
use crate::error::{Context, Result, ensure};
use crate::net::Network;
use crate::numeric::in_default_mode;
use crate::train::Model;

/// The network's output is the distance in radii times this, which suits its starting weights.
pub const GAIN: f64 = 4.0;
pub const GRID_CELLS: std::ops::RangeInclusive<usize> = 8..=4096;

/// The box in which the network was trained, with a margin around the surface.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub struct Frame {
    pub cube: Cube,
    pub low: [f64; 3],
    pub high: [f64; 3],
}

impl Frame {
    pub fn around(surface: &Surface) -> Self {
        let tight = Cube::around(&surface.vertices);
        let cube = Cube {
            reach: tight.reach.map(|reach| reach + 0.05 * tight.radius()),
            ..tight
        };
        Self {
            cube,
            low: [0, 1, 2].map(|axis| cube.centre[axis] - cube.reach[axis]),
            high: [0, 1, 2].map(|axis| cube.centre[axis] + cube.reach[axis]),
        }
    }

    /// Outside the box, the distance at the nearest point of the box plus the way there.
    pub fn distances(&self, network: &Network, points: &[[f64; 3]]) -> Vec<f64> {
        let inside = |point: &[f64; 3]| {
            [0, 1, 2].map(|axis| point[axis].max(self.low[axis]).min(self.high[axis]))
        };
        let outputs = network.predict(
            &points
                .iter()
                .flat_map(|point| self.cube.enter(inside(point)))
                .collect::<Vec<_>>(),
        );
        let beyond = |point: &[f64; 3]| {
            inside(point)
                .iter()
                .zip(point)
                .map(|(a, b)| (a - b) * (a - b))
                .sum::<f64>()
                .sqrt()
        };
        points
            .iter()
            .zip(outputs)
            .map(|(point, output)| f64::from(output) * (self.cube.radius() / GAIN) + beyond(point))
            .collect()
    }

    /// Names the network's values on a small lattice.
    pub fn fingerprint(&self, network: &Network) -> u64 {
        let points: Vec<_> = (0..512)
            .map(|i| {
                self.cube
                    .leave([i % 8, i / 8 % 8, i / 64].map(|k| k as f32 * 0.25 - 0.875))
            })
            .collect();
        xxh3_64(bytemuck::cast_slice(&self.distances(network, &points)))
    }
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Details {
    pub model: Model,
    pub frame: Frame,
    /// Cells along the box's longest side, in the grid that the error was measured on.
    pub grid: usize,
    pub error: SurfaceError,
    pub fingerprint: u64,
}

/// A surface stored as a signed distance field: in its file's units, negative inside.
pub struct Anatomy {
    network: Network,
    details: Details,
    total_bytes: u64,
    weight_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct AnatomySummary {
    pub model: String,
    pub hidden_layers: Vec<usize>,
    pub bytes: crate::Bytes,
    pub grid: usize,
    pub error: SurfaceError,
    /// The corners of the box that the network covers.
    pub bounds: [[f64; 3]; 2],
}

impl Anatomy {
    /// Checks the network against its recorded values. With `salvage`, parity mends what it can.
    pub fn open(path: &Path, salvage: bool) -> Result<Self> {
        in_default_mode(|| {
            Input::open(path)
                .and_then(|input| Self::parse(input, salvage))
                .in_file(path)
        })
    }

    pub(crate) fn parse(input: Input, salvage: bool) -> Result<Self> {
        let (stored, details, total_bytes): (_, Details, _) =
            ModelFile::read(input, ArchiveKind::Anatomy, salvage)?;
        let network = stored.load()?;
        let fits = (network.architecture.inputs, network.architecture.outputs) == (3, 1)
            && details.frame.cube.radius().is_normal();
        ensure!(
            fits && details.frame.fingerprint(&network) == details.fingerprint,
            Archive,
            "the network's values do not match their hash"
        );
        Ok(Self {
            network,
            details,
            total_bytes,
            weight_bytes: stored.bytes() as u64,
        })
    }

    pub fn distances(&self, points: &[[f64; 3]]) -> Vec<f64> {
        in_default_mode(|| self.details.frame.distances(&self.network, points))
    }

    /// The closed, outward-facing zero level, on `grid` cells along the longest side, or else on the
    /// grid that the recorded error holds for.
    pub fn surface(&self, grid: Option<usize>) -> Result<Surface> {
        let grid = grid.unwrap_or(self.details.grid);
        ensure!(
            GRID_CELLS.contains(&grid),
            Usage,
            "the grid must have {} to {} cells",
            GRID_CELLS.start(),
            GRID_CELLS.end()
        );
        Ok(in_default_mode(|| {
            extract::zero_level(&self.details.frame, &self.network, grid)
        }))
    }

    /// Measures the error afresh against the surface in a file.
    pub fn measure(&self, original: &Path) -> Result<SurfaceError> {
        in_default_mode(|| {
            let (original, _) = Surface::read(original)?.mended().in_file(original)?;
            Ok(compare(
                &original,
                &Distances::new(&original, false)?,
                &self.surface(None)?,
                f64::INFINITY,
            )?
            .0)
        })
    }

    pub fn summary(&self) -> AnatomySummary {
        let Details {
            model,
            frame,
            grid,
            error,
            ..
        } = self.details;
        let bytes = crate::Bytes {
            total: self.total_bytes,
            fields: self.total_bytes,
            weights: self.weight_bytes,
            ..Default::default()
        };
        AnatomySummary {
            model: model.to_string(),
            hidden_layers: self.network.architecture.hidden.clone(),
            bytes,
            grid,
            error,
            bounds: [frame.low, frame.high],
        }
    }
}
