//! The sequence that leads from files to an estimate.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use super::attachments::attachment_bytes;
use super::options::EstimateOptions;
use super::results::{Estimate, FieldEstimate, Row};
use super::sampler::Sampler;
use super::sums::{FieldSums, Sums};
use crate::archive::{Options, attached_paths, survey};
use crate::codec::squeeze::squeeze;
use crate::disk::Stamp;
use crate::error::{Error, Result, bail, ensure};
use crate::hemo::VELOCITY;
use crate::layouts::{Claim, Inputs, ReadRequest, Reading, StepSink};
use crate::numeric::in_default_mode;

/// About what the manifest takes for each step and file, and what an archive takes besides.
const STEP_BYTES: u64 = 3;
const FILE_BYTES: u64 = 6;
const FRAMING_BYTES: u64 = 500;
/// A mesh carries parity.
const WITH_PARITY: f64 = 1.0 + 1.0 / 32.0;

/// What reading the results found, besides their steps.
#[derive(Default)]
struct Files {
    bytes: u64,
    /// Of the layouts' records.
    record_bytes: u64,
    unreadable: BTreeMap<String, Error>,
}

/// Nothing if a layout must start again.
fn read(inputs: &mut Inputs, sampler: &mut Sampler, options: &Options) -> Result<Option<Files>> {
    let request = ReadRequest {
        steps: options.steps,
        needs_last: false,
        memory: options.memory,
    };
    let mut all = Files::default();
    for finding in &mut inputs.findings {
        let Reading::Done {
            files,
            stamps,
            unreadable,
        } = finding.read(request, sampler)?
        else {
            return Ok(None);
        };
        sampler.end_series()?;
        all.bytes += stamps.iter().map(Stamp::length).sum::<u64>();
        all.record_bytes += squeeze(&files.to_bytes()).len() as u64;
        all.unreadable.extend(unreadable);
        for (name, claim) in finding.claims() {
            if let Claim::Unreadable(cause) = claim {
                all.unreadable.insert(name.clone(), cause.clone());
            }
        }
    }
    Ok(Some(all))
}

/// `other_bytes` are those that no bound changes.
fn row(bound: String, sums: &Sums, other_bytes: u64, reading_seconds: f64) -> Row {
    let field = |(name, FieldSums { bytes, errors, .. }): (&String, &FieldSums)| FieldEstimate {
        name: name.clone(),
        bytes: *bytes as u64,
        worst_error: errors.worst,
        rmse: errors.rmse(),
        relative_error: (errors.squares / errors.signal.max(f64::MIN_POSITIVE)).sqrt(),
    };
    let field_bytes: f64 = sums.fields.values().map(|own| own.bytes).sum();
    let floats = sums.fields.iter().filter(|(_, own)| own.is_float);
    Row {
        bound,
        bytes: other_bytes + field_bytes as u64,
        seconds: reading_seconds + sums.work.seconds(),
        fields: floats.map(field).collect(),
        derived: sums.flow.map(|flow| flow.shares()),
    }
}

/// Says what `compress_files` would make of the `inputs`. It writes nothing.
pub fn estimate(inputs: &[PathBuf], options: &EstimateOptions) -> Result<Estimate> {
    in_default_mode(|| work_out(inputs, options))
}

fn work_out(paths: &[PathBuf], options: &EstimateOptions) -> Result<Estimate> {
    let (bounds, rows): (Vec<_>, Vec<_>) = options.rows()?.into_iter().unzip();
    let velocity = options
        .velocity
        .as_deref()
        .map_or(VELOCITY.into(), |name| vec![name]);
    let mut inputs = Inputs::discover(paths, &options.exclude)?;
    let (sampler, files, elapsed) = loop {
        let start = Instant::now();
        let mut sampler = Sampler::new(&rows, &velocity, survey(&inputs, &rows[0])?);
        if let Some(files) = read(&mut inputs, &mut sampler, &rows[0])? {
            break (sampler, files, start.elapsed());
        }
    };
    if sampler.steps == 0 {
        if let Some(cause) = files.unreadable.into_values().next() {
            return Err(cause);
        }
        let input = paths.first().cloned().unwrap_or_default();
        bail!(Input, "{}: it holds no results", input.display());
    }
    if let Some(name) = &options.velocity {
        let is_found = sampler.sums.iter().any(|sums| sums.flow.is_some());
        ensure!(is_found, Usage, "no volume has a vector called {name:?}");
    }

    let (attached, packed) = attachment_bytes(&attached_paths(&inputs, &files.unreadable))?;
    let mesh_bytes = (WITH_PARITY * sampler.mesh_bytes as f64) as u64;
    let attachment_bytes = packed + sampler.literal_bytes as u64;
    let listings =
        STEP_BYTES * sampler.steps as u64 + FILE_BYTES * inputs.inventory.found.len() as u64;
    let other_bytes = mesh_bytes + attachment_bytes + files.record_bytes + listings + FRAMING_BYTES;
    let reading_seconds = elapsed.saturating_sub(sampler.own_time).as_secs_f64();
    let rows = bounds.into_iter().zip(&sampler.sums);
    Ok(Estimate {
        input_bytes: files.bytes + attached,
        mesh_bytes,
        attachment_bytes,
        rows: rows
            .map(|(bound, sums)| row(bound, sums, other_bytes, reading_seconds))
            .collect(),
    })
}
