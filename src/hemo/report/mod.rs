//! The haemodynamic figures that get published, each with how far compression can have moved it.

mod figures;

use std::path::PathBuf;

pub use figures::{CapReport, Figure, Report, Units, WallReport};

use super::boundary::Boundary;
use super::interval::{self, Interval};
use super::tally::Tally;
use super::wall::{Wall, vector};
use crate::archive::{Archive, Face, FieldId, StepRecord};
use crate::error::{Result, bail, ensure, error};
use crate::numeric::in_default_mode;
use crate::series::{CellKind, Mesh, Place, StepRange};
use crate::vtk::{Catalog, SeriesReader};

#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// By default, the only track with a velocity on volume cells.
    pub track: Option<String>,
    /// A folder of face files. By default those stored, or else caps are found from the boundary.
    pub faces: Option<PathBuf>,
    /// The original files, to show the error actually made.
    pub against: Vec<PathBuf>,
    pub units: Units,
    pub interval: Interval,
    /// Seconds per solver step, for steps that have no time.
    pub dt: Option<f64>,
    /// By default, the cap through which most flows in.
    pub inlet: Option<String>,
    /// Dynamic, in the file's units. Used where no wall shear stress is stored.
    pub viscosity: Option<f64>,
    /// Field names, where they are not the usual ones.
    pub velocity: Option<String>,
    pub pressure: Option<String>,
    pub wss: Option<String>,
}

const VELOCITY: [&str; 2] = ["velocity", "u"];
const PRESSURE: [&str; 2] = ["pressure", "p"];
const WSS: [&str; 3] = ["wss", "vwss", "wallshearstress"];

fn find(archive: &Archive, track: usize, named: Option<&str>, usual: &[&str]) -> Result<Option<FieldId>> {
    let is_on_points = |id: &FieldId| archive.key(*id).place == Place::Point;
    match named {
        Some(name) => archive
            .fields_named(Some(track), name)?
            .into_iter()
            .find(is_on_points)
            .map(Some)
            .ok_or_else(|| error!(Usage, "{name} is not on the mesh's points")),
        None => Ok(usual.iter().find_map(|name| {
            archive.fields(track).filter(is_on_points).find(|&id| archive.key(id).name.eq_ignore_ascii_case(name))
        })),
    }
}

fn choose_track(archive: &Archive, options: &ReportOptions) -> Result<usize> {
    let is_flow = |&track: &usize| {
        let has_velocity =
            find(archive, track, options.velocity.as_deref(), &VELOCITY).is_ok_and(|found| found.is_some());
        has_velocity
            && archive
                .mesh(track, archive.steps(track)[0].number)
                .is_ok_and(|mesh| !mesh.topology().group("Cells").1.is_empty())
    };
    match (&options.track, archive.track_names().len()) {
        (None, tracks @ 2..) => match (0..tracks).filter(is_flow).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            _ => archive.track(None),
        },
        (name, _) => archive.track(name.as_deref()),
    }
}

/// Works out the report for one track of an archive.
pub fn report(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    in_default_mode(|| work_out(archive, options))
}

fn work_out(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    ensure!(
        options.viscosity.into_iter().chain(options.dt).all(|x| x > 0.0 && x.is_finite()),
        Usage,
        "the viscosity and the time per step must be above zero"
    );
    let track = choose_track(archive, options)?;
    let required = |named: &Option<String>, usual: &[&str]| {
        find(archive, track, named.as_deref(), usual)?
            .ok_or_else(|| error!(Usage, "no point field is called {0}; name it with --{0}", usual[0]))
    };
    let (velocity, pressure) = (required(&options.velocity, &VELOCITY)?, required(&options.pressure, &PRESSURE)?);
    let stored_shear = find(archive, track, options.wss.as_deref(), &WSS)?;
    let fields = [velocity, pressure, stored_shear.unwrap_or(velocity)];
    ensure!(
        archive.key(velocity).components == 3,
        Input,
        "the velocity has {} components, not 3",
        archive.key(velocity).components
    );

    // svPost leaves derived fields out of the initial step.
    let timed =
        |step: &StepRecord| StepRecord { time: step.time.or(options.dt.map(|dt| dt * step.number as f64)), ..*step };
    let steps: Vec<_> = archive
        .steps(track)
        .iter()
        .filter(|step| fields.iter().all(|&id| archive.has_step(id, step.number)))
        .map(timed)
        .collect();
    let steps = options.interval.select(&steps)?;
    let (numbers, weights): (Vec<_>, _) = (steps.iter().map(|step| step.number).collect(), interval::weights(&steps));
    let mesh = archive.mesh(track, numbers[0])?;
    ensure!(!archive.moves(track), Input, "the mesh moves, and a report needs one that stands still");
    let (cells, positions) = (mesh.cells(), mesh.points().positions());
    if let Some((vtk_type, _)) =
        cells.iter().find(|&(vtk_type, nodes)| nodes.len() > 2 && CellKind::of(vtk_type, nodes).is_none())
    {
        bail!(Input, "a report needs linear cells, but there are some of VTK type {vtk_type}");
    }

    let mut is_still = vec![true; positions.len()];
    archive.for_each_step(&[velocity], &numbers, |_, arrays| {
        ensure!(arrays[0].tuples() == is_still.len(), Input, "the velocity is not given at every point");
        (0..)
            .zip(&mut is_still)
            .filter(|(_, still)| **still)
            .for_each(|(node, still)| *still = vector(&arrays[0], node) == parry3d_f64::math::Vector::ZERO);
        Ok(())
    })?;
    let faces = match &options.faces {
        Some(folder) => Face::load_all(
            folder,
            &archive.step_with(
                track,
                numbers[0],
                &archive.fields_named(Some(track), "GlobalNodeID").unwrap_or_default(),
            )?,
        )?,
        None => archive.faces(track).to_vec(),
    };
    let boundary = Boundary::new(&cells, &positions, &faces, &is_still)?;
    let viscosity = options.viscosity.filter(|_| stored_shear.is_none());
    let wall = (stored_shear.is_some() || viscosity.is_some())
        .then(|| Wall::new(&boundary.wall, &cells, &positions, viscosity))
        .transpose()?;

    let tally = || Tally::new(&boundary.caps, wall.as_ref(), &weights, positions.len());
    let mut decoded = tally();
    archive.for_each_step(&fields, &numbers, |_, arrays| decoded.add([&arrays[0], &arrays[1], &arrays[2]]))?;
    let names = fields.map(|id| archive.key(id).name.as_str());
    let original = (!options.against.is_empty())
        .then(|| tally_originals(&options.against, &mesh, names, &numbers, tally))
        .transpose()?;
    let sources = figures::Sources {
        archive,
        track,
        fields,
        steps,
        caps: &boundary.caps,
        wall: wall.as_ref(),
        positions: &positions,
        is_still: &is_still,
        decoded,
        original,
    };
    sources.report(options, stored_shear.is_some())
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
            StepRange { first: numbers.first().copied(), last: numbers.last().copied(), stride: 1 },
        );
        let mut tally = fresh();
        reader.for_each_batch(|batch| {
            for step in batch
                .iter()
                .flat_map(|loaded| &loaded.pieces)
                .filter(|step| numbers.binary_search(&step.number).is_ok() && *step.mesh == *mesh)
            {
                if let ([Some(velocity), Some(pressure), Some(shear)], false) =
                    (names.map(|name| step.array(name, Place::Point)), tally.is_complete())
                {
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
