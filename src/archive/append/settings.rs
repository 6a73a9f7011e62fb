//! Holds a batch to the options that its archive was made with.

use crate::archive::compress::{Options, values_of};
use crate::archive::read::Archive;
use crate::error::{Result, bail, ensure};
use crate::format::Manifest;
use crate::series::Step;

/// The `options`, with the archive's bounds and time per step where they give none.
pub fn continuing(archive: Option<&Archive>, options: &Options) -> Result<Options> {
    let mut options = options.clone();
    let Some(archive) = archive else {
        return Ok(options);
    };
    let path = archive.path().display();
    if let Some(fact) = options
        .description
        .disagreements(archive.description())
        .first()
    {
        bail!(
            Usage,
            "{path}: it has another {fact}; `nrf annotate` can change that"
        );
    }
    let makers = &archive.stored().manifest.makers;
    let Some(latest) = makers.last() else {
        return Ok(options);
    };
    if !options.has_bounds() {
        options = values_of(latest, "bound").try_fold(options, Options::with_bound)?;
    }
    let mut given = makers.iter().flat_map(|maker| values_of(maker, "dt"));
    let dt = given.find_map(|text| text.parse().ok());
    let has_steps = archive.tracks().len() > 0;
    ensure!(
        options.dt.is_none() || options.dt == dt || !has_steps,
        Usage,
        "{path}: it was made {}, and all of its steps must tell the time in one way",
        dt.map_or("without --dt".into(), |dt| format!("with --dt {dt}"))
    );
    options.dt = options.dt.or(dt);
    Ok(options)
}

/// A bound may name a field that only the `earlier` steps have. Before a run has a series of steps,
/// its fields may be yet to come.
pub fn ensure_names_exist(
    earlier: Option<&Manifest>,
    batch: &Manifest,
    options: &Options,
) -> Result<()> {
    let tracks = || {
        earlier
            .into_iter()
            .chain([batch])
            .flat_map(|own| &own.tracks)
    };
    if tracks().all(|track| track.steps.len() == 1) {
        return Ok(());
    }
    let fields = tracks().flat_map(|track| &track.fields);
    options.check_names(&fields.map(|field| field.key.name.clone()).collect())
}

/// Fails unless a caller's `step` can go on from those that the archive has of its series.
pub fn continuing_step(step: Step, archive: &Archive, options: &Options) -> Result<Step> {
    let path = archive.path().display();
    let number = step.number;
    let has_time = step.time.or(options.dt).is_some();
    for track in archive
        .tracks()
        .filter(|own| own.record().series == step.series)
    {
        ensure!(
            track.step(number).is_none(),
            Usage,
            "{path}: it has a step {number} already; give the new steps their own numbers"
        );
        ensure!(
            track.steps()[0].time.is_some() == has_time,
            Usage,
            "{path}: its steps have {}, but the new step {number} differs in that",
            if has_time { "no times" } else { "times" }
        );
    }
    Ok(step)
}
