//! From files or steps to an archive.

mod attach;
mod compressor;
mod files;
mod fit_base;
mod fit_field;
mod flush;
mod meshes;
mod options;
mod pending;

use std::path::Path;

use compressor::{Compressor, Source};
pub use files::compress_files;
pub(super) use meshes::{encode_mesh, relative_to_archive};
pub use options::{Event, ExactSteps, Options, SteeringNetwork};

use super::Summary;
use crate::error::Result;
use crate::numeric::in_default_mode;
use crate::series::Step;

/// What a call to compress did.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Compressed {
    #[serde(flatten)]
    pub summary: Summary,
    /// What trained the networks.
    pub device: String,
    /// Files in the given folders that are **not** in the archive.
    pub left_out: Vec<String>,
    pub warnings: Vec<String>,
}

/// Compresses steps, in ascending order, from any source. Only a bounded run of them is held at once.
pub fn compress_steps(
    steps: impl IntoIterator<Item = Result<Step>>,
    output: &Path,
    options: &Options,
) -> Result<Compressed> {
    let mut steps = steps.into_iter().peekable();
    let expected_steps = steps.size_hint().0;
    let mut compressor =
        in_default_mode(|| Compressor::create(output, options, Vec::new(), expected_steps))?;
    while let Some(step) = steps.next().transpose()? {
        let source = Source {
            series: "result".into(),
            last: steps.peek().is_none().then_some(step.number),
            is_image: false,
        };
        if options.steps.contains(step.number) {
            in_default_mode(|| compressor.push(vec![(source, step)]))?;
        }
    }
    in_default_mode(|| compressor.finish(|| Ok(())))
}
