//! The two ways to compress, each of which leads to a new archive, a longer one or a smaller one.

use std::path::{Path, PathBuf};

use super::append::{append_files, append_steps};
use super::compress::{Compressed, Compressor, Options, compress_tree, push_steps};
use super::shrink::shrink;
use crate::disk::extension;
use crate::error::Result;
use crate::numeric::in_default_mode;
use crate::series::Step;

/// Compresses folders, result files and indexes into one archive. The inputs are only read.
///
/// If the only input is an archive, it is coded again to looser bounds. Those hold against the
/// originals that it was made from.
pub fn compress_files(inputs: &[PathBuf], output: &Path, options: &Options) -> Result<Compressed> {
    in_default_mode(|| match inputs {
        [only] if extension(only) == "nrf" && !only.is_dir() => shrink(only, output, options),
        _ if options.append => append_files(inputs, output, options),
        _ => compress_tree(inputs, output, options),
    })
}

/// Compresses steps from any source. Only a bounded run of them is held at once.
///
/// Each [series](Step::in_series) becomes a track. Series may follow or alternate with each other,
/// as long as each one's steps ascend.
pub fn compress_steps(
    steps: impl IntoIterator<Item = Result<Step>>,
    output: &Path,
    options: &Options,
) -> Result<Compressed> {
    let steps = steps.into_iter();
    if options.append && output.exists() {
        return append_steps(steps, output, options);
    }
    let expected_steps = steps.size_hint().0;
    let mut compressor =
        in_default_mode(|| Compressor::create(output, options, Vec::new(), expected_steps))?;
    push_steps(steps, &mut compressor, options)?;
    in_default_mode(|| compressor.finish(|| Ok(())))
}
