//! The haemodynamic figures that get published, each with how far compression can have moved it.

mod activity;
mod fields;
mod figures;
mod options;
mod scrutiny;
mod units;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use activity::Activity;
use fields::{Fields, flow_tracks};
pub use figures::{CapReport, Figure, Report, WallReport};
pub use options::ReportOptions;
use scrutiny::Evidence;
pub use units::{Shown, ShownUnits, Units};

use super::boundary::Boundary;
use super::interval;
use super::tally::Tally;
use super::wall::Wall;
use crate::archive::{Archive, Face, StepRecord};
use crate::error::{Result, bail, ensure};
use crate::numeric::in_default_mode;
use crate::series::{CellKind, CellList, Mesh, Place, StepRange};
use crate::vtk::{Catalog, SeriesReader};

/// Works out the report for one track of an archive.
pub fn report(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    in_default_mode(|| work_out(archive, options))
}

fn work_out(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    ensure!(
        [options.viscosity, options.density, options.dt]
            .into_iter()
            .flatten()
            .all(|x| x > 0.0 && x.is_finite()),
        Usage,
        "the viscosity, the density and the time per step must be above zero"
    );
    let fields = Fields::choose(archive, options)?;
    let steps = choose_steps(archive, &fields, options)?;
    let numbers: Vec<_> = steps.iter().map(|step| step.number).collect();
    let weights = interval::weights(&steps);
    let mesh = archive.mesh(fields.track, numbers[0])?;
    ensure!(
        !archive.moves(fields.track),
        Input,
        "the mesh moves, and a report needs one that stands still"
    );
    let (cells, positions) = (mesh.cells(), mesh.points().positions());
    ensure_linear(&cells)?;

    let activity = Activity::measure(archive, &fields, positions.len(), &numbers, &weights)?;
    let is_still = activity.still_nodes();
    let faces = faces(archive, fields.track, numbers[0], options)?;
    let boundary = Boundary::new(&cells, &positions, &faces, &is_still)?;
    let viscosity = options.viscosity.filter(|_| fields.stored_shear.is_none());
    let has_shear = fields.stored_shear.is_some() || viscosity.is_some();
    let wall = has_shear
        .then(|| Wall::new(&boundary.wall, &cells, &positions, viscosity))
        .transpose()?;

    let factors = [fields.pressure_factor, fields.shear_factor];
    let tally = || {
        Tally::new(
            &boundary.caps,
            wall.as_ref(),
            &weights,
            positions.len(),
            factors,
        )
    };
    let mut decoded = tally();
    archive.for_each_step(&fields.all(), &numbers, |_, arrays| {
        decoded.add([&arrays[0], &arrays[1], &arrays[2]])
    })?;
    let names = fields.all().map(|id| archive.key(id).name.as_str());
    let original = (!options.against.is_empty())
        .then(|| tally_originals(&options.against, &mesh, names, &numbers, tally))
        .transpose()?;

    let on_caps = boundary
        .caps
        .iter()
        .flat_map(|cap| &cap.weights)
        .map(|&(node, ..)| node);
    let moving = on_caps.filter(|&node| !is_still[node as usize]);
    let shared = nodes_of_other_pieces(
        archive,
        fields.track,
        numbers[0],
        &positions,
        moving,
        options,
    )?;
    let evidence = Evidence {
        activity: &activity,
        shared: &shared,
        has_solid: activity.shows_a_solid(&cells),
    };
    let sources = figures::Sources {
        archive,
        fields: &fields,
        steps,
        verdict: scrutiny::judge(&boundary, &decoded, &evidence),
        caps: &boundary.caps,
        wall: wall.as_ref(),
        positions: &positions,
        is_still: &is_still,
        decoded,
        original,
    };
    sources.report(options)
}

fn choose_steps(
    archive: &Archive,
    fields: &Fields,
    options: &ReportOptions,
) -> Result<Vec<StepRecord>> {
    // svPost leaves derived fields out of the initial step.
    let is_whole = |step: &&StepRecord| {
        fields
            .all()
            .iter()
            .all(|&id| archive.has_step(id, step.number))
    };
    let timed = |step: &StepRecord| StepRecord {
        time: step.time.or(options.dt.map(|dt| dt * step.number as f64)),
        ..*step
    };
    options.interval.select(
        &archive
            .steps(fields.track)
            .iter()
            .filter(is_whole)
            .map(timed)
            .collect::<Vec<_>>(),
    )
}

fn ensure_linear(cells: &CellList) -> Result<()> {
    match cells
        .iter()
        .find(|&(vtk_type, nodes)| nodes.len() > 2 && CellKind::of(vtk_type, nodes).is_none())
    {
        Some((vtk_type, _)) => bail!(
            Input,
            "a report needs linear cells, but there are some of VTK type {vtk_type}"
        ),
        None => Ok(()),
    }
}

fn faces(
    archive: &Archive,
    track: usize,
    number: i64,
    options: &ReportOptions,
) -> Result<Vec<Face>> {
    let Some(folder) = &options.faces else {
        return Ok(archive.faces(track).to_vec());
    };
    let ids = archive
        .fields_named(Some(track), "GlobalNodeID")
        .unwrap_or_default();
    Face::load_all(folder, &archive.step_with(track, number, &ids)?)
}

/// Those of `nodes` that another volume with a velocity has too, at the same step.
fn nodes_of_other_pieces(
    archive: &Archive,
    track: usize,
    number: i64,
    positions: &[[f64; 3]],
    nodes: impl Iterator<Item = u32>,
    options: &ReportOptions,
) -> Result<HashSet<u32>> {
    let key = |position: &[f64; 3]| position.map(|x| (x + 0.0).to_bits());
    let nodes: HashMap<_, _> = nodes
        .map(|node| (key(&positions[node as usize]), node))
        .collect();
    let is_present = |other: usize| {
        archive
            .steps(other)
            .iter()
            .any(|step| step.number == number)
    };
    let mut shared = HashSet::new();
    for other in flow_tracks(archive, options).filter(|&other| other != track && is_present(other))
    {
        let mesh = archive.mesh(other, number)?;
        let their_positions = mesh.points().positions();
        // The same mesh is another run, not another piece.
        if their_positions != positions
            && mesh
                .cells()
                .iter()
                .any(|(vtk_type, nodes)| CellKind::is_volume(vtk_type, nodes))
        {
            shared.extend(
                their_positions
                    .iter()
                    .filter_map(|position| nodes.get(&key(position))),
            );
        }
    }
    Ok(shared)
}

/// The same sums from the series among `inputs` that has this mesh, these fields and these steps.
fn tally_originals<'a>(
    inputs: &[PathBuf],
    mesh: &Mesh,
    names: [&str; 3],
    numbers: &[i64],
    fresh: impl Fn() -> Tally<'a>,
) -> Result<Tally<'a>> {
    let catalog = Catalog::discover(inputs, &[])?;
    for series in &catalog.series {
        let reader = SeriesReader::new(
            &catalog,
            series,
            StepRange {
                first: numbers.first().copied(),
                last: numbers.last().copied(),
                stride: 1,
            },
        );
        let mut tally = fresh();
        reader.for_each_batch(|batch| {
            for step in batch
                .iter()
                .flat_map(|loaded| &loaded.pieces)
                .filter(|step| numbers.binary_search(&step.number).is_ok() && *step.mesh == *mesh)
            {
                if let ([Some(velocity), Some(pressure), Some(shear)], false) = (
                    names.map(|name| step.array(name, Place::Point)),
                    tally.is_complete(),
                ) {
                    tally.add([velocity, pressure, shear])?;
                }
            }
            Ok(())
        })?;
        if tally.is_complete() {
            return Ok(tally);
        }
    }
    bail!(
        Input,
        "{}: it does not have this mesh with {} at every step of the interval",
        inputs[0].display(),
        names[..2].join(" and ")
    )
}
