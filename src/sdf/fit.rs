//! From a surface's file to an archive of its distance field.

use std::path::Path;

use super::anatomy::{Anatomy, AnatomySummary, Details};
use super::extract::GRID_CELLS;
use super::fitter::Fitter;
use super::frame::Frame;
use super::mend::Repairs;
use super::options::FitOptions;
use super::surface::Surface;
use crate::archive::{ArchiveKind, ModelFile};
use crate::error::{Context, Result};
use crate::numeric::in_default_mode;

/// What [`fit`] made.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Fitted {
    /// What the archive holds.
    #[serde(flatten)]
    pub summary: AnatomySummary,
    /// What was done to the surface first.
    pub repairs: Repairs,
    /// The name of the device that trained it.
    pub device: String,
}

/// Fits the surface in the file `input`, and writes the archive `output`.
pub fn fit(input: &Path, output: &Path, options: &FitOptions) -> Result<Fitted> {
    in_default_mode(|| fit_file(input, output, options))
}

fn fit_file(input: &Path, output: &Path, options: &FitOptions) -> Result<Fitted> {
    options.check()?;
    let file = ModelFile::create(output, options.overwrite, &[input])?;
    let (surface, repairs) = Surface::read(input)?.mended().in_file(input)?;
    let frame = Frame::around(&surface);
    let grid = options
        .grid
        .unwrap_or_else(|| default_grid(&surface, &frame, options.tolerance));
    let mut fitter = Fitter::new(&surface, frame, grid, options)?;
    let (stored, error) = fitter.run().in_file(input)?;
    let details = Details {
        model: options.model,
        frame,
        grid,
        error,
        fingerprint: frame.fingerprint(&stored.load()?),
    };
    file.write(ArchiveKind::Anatomy, stored, &details)?;
    Ok(Fitted {
        summary: Anatomy::open(output, false)?.summary(),
        repairs,
        device: fitter.device_name(),
    })
}

/// Fine enough for the tolerance, and for about 200,000 vertices.
fn default_grid(surface: &Surface, frame: &Frame, tolerance: Option<f64>) -> usize {
    let area: f64 = surface.areas().sum();
    let mut spacing = (area / 1.5e5).sqrt();
    if let Some(tolerance) = tolerance {
        let finest = (area / 1.5e6).sqrt();
        spacing = spacing.min((tolerance / 2.0).max(finest));
    }
    let cells = (2.0 * frame.cube.radius() / spacing) as usize;
    cells.clamp(64, *GRID_CELLS.end())
}
