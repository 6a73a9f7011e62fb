//! A stored distance field.

use std::path::Path;

use serde::Serialize;

use super::extract::{check_grid, zero_level};
use super::frame::Frame;
use super::measure::{Distances, SurfaceError, compare};
use super::surface::Surface;
use crate::archive::{ArchiveKind, Bytes, ModelFile};
use crate::disk::Input;
use crate::error::{Context, Result, ensure};
use crate::format::record::record;
use crate::net::Model;
use crate::net::Network;
use crate::numeric::in_default_mode;

#[derive(Clone, Debug)]
pub struct Details {
    pub model: Model,
    pub frame: Frame,
    /// Cells along the box's longest side, in the grid that the error was measured on.
    pub grid: usize,
    pub error: SurfaceError,
    pub fingerprint: u64,
}

record!(Details {
    model,
    frame,
    grid,
    error,
    fingerprint
});
record!(Frame { cube, low, high });
record!(SurfaceError {
    mean,
    maximum,
    from_original,
    from_extracted
});

/// A surface stored as a signed distance field: in its file's units, negative inside.
pub struct Anatomy {
    network: Network,
    details: Details,
    bytes: Bytes,
    format_version: u32,
}

/// What an archive of an anatomy holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AnatomySummary {
    /// The version of the format that the file is in.
    pub format_version: u32,
    /// The kind of network, such as `siren`.
    pub model: String,
    /// The units in each hidden layer.
    pub hidden_layers: Vec<usize>,
    /// The archive's size.
    pub bytes: Bytes,
    /// Cells along the longest side, in the grid that the error was measured on.
    pub grid: usize,
    /// As measured when the network was fitted.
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
        let stored = ModelFile::read::<Details>(input, ArchiveKind::Anatomy, salvage)?;
        let network = stored.network.load()?;
        let bytes = stored.bytes();
        let details = stored.details;
        let has_shape = network.architecture.inputs == 3 && network.architecture.outputs == 1;
        let frame = details.frame;
        let has_size = frame.cube.radius().is_normal();
        ensure!(
            has_shape && has_size && frame.fingerprint(&network) == details.fingerprint,
            Archive,
            "the network's values do not match their hash"
        );
        Ok(Self {
            network,
            details,
            bytes,
            format_version: stored.format_version,
        })
    }

    /// The signed distance at each point. Far from the surface it is approximate.
    pub fn distances(&self, points: &[[f64; 3]]) -> Vec<f64> {
        in_default_mode(|| self.details.frame.distances(&self.network, points))
    }

    /// The closed, outward-facing zero level, on `grid` cells along the longest side, or else on the
    /// grid that the recorded error holds for.
    pub fn surface(&self, grid: Option<usize>) -> Result<Surface> {
        let grid = grid.unwrap_or(self.details.grid);
        check_grid(grid)?;
        let surface = in_default_mode(|| zero_level(&self.details.frame, &self.network, grid));
        Ok(surface)
    }

    /// Measures the error afresh against the surface in a file.
    pub fn measure(&self, original: &Path) -> Result<SurfaceError> {
        in_default_mode(|| {
            let (original, _) = Surface::read(original)?.mended().in_file(original)?;
            let to_original = Distances::unsigned(&original)?;
            let extracted = self.surface(None)?;
            let comparison = compare(&original, &to_original, &extracted, f64::INFINITY)?;
            Ok(comparison.error)
        })
    }

    /// The network, its size and its recorded error.
    pub fn summary(&self) -> AnatomySummary {
        let Details {
            model,
            frame,
            grid,
            error,
            ..
        } = self.details;

        AnatomySummary {
            model: model.to_string(),
            hidden_layers: self.network.architecture.hidden.clone(),
            bytes: self.bytes,
            format_version: self.format_version,
            grid,
            error,
            bounds: [frame.low, frame.high],
        }
    }
}
