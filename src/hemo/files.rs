//! Writes a report as a page, a wall and waveforms.

use std::path::{Path, PathBuf};

use super::report::{CapReport, Figure, Report};
use crate::disk::Output;
use crate::error::{Context, Result, bail};
use crate::layouts::encode_step;
use crate::table;

/// What to write of a report. Start from the default, which is nothing, and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportFiles {
    /// An HTML page.
    pub page: Option<PathBuf>,
    /// A `.vtp` of the wall, with TAWSS, OSI and RRT.
    pub wall: Option<PathBuf>,
    /// A folder for `flow.csv` and `pressure.csv`.
    pub csv: Option<PathBuf>,
    /// Replace files that exist.
    pub overwrite: bool,
}

/// A file that is yet to be written.
struct File {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl ReportFiles {
    /// None of them replaces one of the `inputs`.
    pub fn write(&self, report: &Report, inputs: &[PathBuf]) -> Result<()> {
        let mut files = Vec::new();
        if let Some(path) = self.page.clone() {
            let bytes = report.to_html()?.into_bytes();
            files.push(File { path, bytes });
        }
        if let Some(path) = self.wall.clone() {
            let bytes = wall_vtp(report)?;
            files.push(File { path, bytes });
        }
        if let Some(folder) = &self.csv {
            files.extend(waveform_files(report, folder)?);
        }
        write_together(&files, self.overwrite, inputs)
    }
}

/// No file appears until all have been written.
fn write_together(files: &[File], force: bool, inputs: &[PathBuf]) -> Result<()> {
    let mut outputs = Vec::new();
    for file in files {
        let mut output = Output::create(&file.path, force, inputs)?;
        output.write(&file.bytes)?;
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(Output::commit)
}

fn wall_vtp(report: &Report) -> Result<Vec<u8>> {
    if let Some(wall) = &report.wall {
        return encode_step(&wall.surface);
    }
    let cause = report.why_no_wall.unwrap_or_default();
    bail!(Usage, "--wall cannot be written: {cause}")
}

/// Makes `folder`, and gives the files that go in it.
fn waveform_files(report: &Report, folder: &Path) -> Result<[File; 2]> {
    std::fs::create_dir_all(folder).in_file(folder)?;
    let flow = File {
        path: folder.join("flow.csv"),
        bytes: waveform_csv(report, |cap| &cap.flow)?,
    };
    let pressure = File {
        path: folder.join("pressure.csv"),
        bytes: waveform_csv(report, |cap| &cap.pressure)?,
    };
    Ok([flow, pressure])
}

fn waveform_csv(report: &Report, wave: impl Fn(&CapReport) -> &[Figure]) -> Result<Vec<u8>> {
    let mut columns = vec!["step".to_owned(), "time".to_owned()];
    for cap in &report.caps {
        columns.push(cap.name.clone());
        columns.push(format!("{} worst case", cap.name));
    }
    let mut rows = Vec::new();
    for (at, &step) in report.steps.iter().enumerate() {
        let time = report.times.as_ref().map(|times| times[at]);
        let mut row = vec![Some(step as f64), time];
        for cap in &report.caps {
            let figure = wave(cap)[at];
            row.extend([Some(figure.value), Some(figure.worst_case)]);
        }
        rows.push(row);
    }
    table::to_csv(&columns, rows)
}
