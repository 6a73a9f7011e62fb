//! Feeds a caller's own steps to the compressor.

use super::compressor::Compressor;
use super::options::{ExactSteps, Options};
use crate::error::{Result, ensure};
use crate::layouts::{Origin, StepSink};
use crate::numeric::in_default_mode;
use crate::series::Step;

pub fn push_steps(
    steps: impl Iterator<Item = Result<Step>>,
    compressor: &mut Compressor,
    options: &Options,
) -> Result<()> {
    let mut push = |step: Step, is_last: bool| {
        let origin = Origin {
            last: is_last.then_some(step.number),
            ..Origin::default()
        };
        if options.steps.contains(step.number) {
            in_default_mode(|| compressor.push(vec![(origin, step)], 1))?;
        }
        Ok::<_, crate::Error>(())
    };
    // A series' latest step waits here, where it matters whether another follows.
    let mut waiting: Vec<Step> = Vec::new();
    for step in steps {
        let step = step?;
        ensure_can_name_files(&step.series)?;
        ensure_arrays_cover_mesh(&step)?;
        if options.exact_steps != Some(ExactSteps::Last) {
            push(step, false)?;
        } else if let Some(earlier) = waiting.iter_mut().find(|other| other.series == step.series) {
            push(std::mem::replace(earlier, step), false)?;
        } else {
            waiting.push(step);
        }
    }
    for step in waiting {
        push(step, true)?;
    }
    Ok(())
}

/// No reader would take the files that a shorter array is restored to.
fn ensure_arrays_cover_mesh(step: &Step) -> Result<()> {
    let points = step.mesh.points().count();
    let cells = step.mesh.topology().cell_count();
    step.ensure_arrays_cover(points, cells, &format!(" at step {}", step.number))
}

/// A restore names its files after the series.
fn ensure_can_name_files(series: &str) -> Result<()> {
    let is_plain =
        |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':', '\0']);
    ensure!(
        series.split('/').all(is_plain),
        Usage,
        "the series {series:?} needs a name that a file could have, such as \"wall\" or \"caps/inlet\""
    );
    Ok(())
}
