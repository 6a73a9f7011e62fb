//! What the fuzz targets run on the layouts that read several files together.

use std::path::Path;

use super::inputs::Inputs;
use super::reading::{Origin, ReadRequest, Reading, StepSink};
pub use super::vtk::fuzzing::{legacy, listings, xml};
use crate::error::Result;
use crate::series::{Step, StepRange};

/// For each target, the names of the files that the parts of its input are.
pub const FILES: [(&str, &[&str]); 4] = [
    ("xdmf", &["a.xdmf", "run.h5"]),
    ("hdf5", &["a.h5", "mesh.h5"]),
    ("ensight", &["a.case", "geo", "u", "p"]),
    (
        "openfoam",
        &[
            "1/U",
            "1/phi",
            "constant/polyMesh/points",
            "constant/polyMesh/faces",
            "constant/polyMesh/owner",
            "constant/polyMesh/neighbour",
            "constant/polyMesh/boundary",
        ],
    ),
];

struct Checker;

impl StepSink for Checker {
    fn push(&mut self, steps: Vec<(Origin, Step)>, _: usize) -> Result<Vec<usize>> {
        for (_, step) in &steps {
            let (points, cells) = (
                step.mesh.points().count(),
                step.mesh.topology().cell_count(),
            );
            step.ensure_arrays_cover(points, cells, "")
                .expect("a layout's arrays fit their mesh");
        }
        Ok(vec![0; steps.len()])
    }
}

/// Writes the `parts` of a `target`'s input into a `folder`.
pub fn write_files(target: &str, parts: &[&[u8]], folder: &Path) -> Result<()> {
    let names = FILES
        .iter()
        .filter(|(own, _)| *own == target)
        .flat_map(|(_, names)| *names);
    for (name, bytes) in names.zip(parts) {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, bytes)?;
    }
    Ok(())
}

/// Whatever the files hold, reading them must not fail: the worst is that they are attached.
pub fn read_files(folder: &Path) -> Result<()> {
    let request = ReadRequest {
        steps: StepRange::ALL,
        needs_last: false,
        memory: usize::MAX,
    };
    for mut finding in Inputs::discover(&[folder.into()], &[])?.findings {
        while let Reading::StartAgain = finding.read(request, &mut Checker)? {}
    }
    Ok(())
}
