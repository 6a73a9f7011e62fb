//! The sequence that leads from an archive to its report.

use std::collections::{HashMap, HashSet};

use super::activity::Activity;
use super::fields::{Fields, flow_tracks};
use super::figures::Sources;
use super::options::ReportOptions;
use super::originals::Wanted;
use super::results::Report;
use super::scrutiny::{self, Evidence};
use super::seams::Seams;
use crate::archive::{Archive, Track};
use crate::error::{Result, bail, ensure};
use crate::format::StepRecord;
use crate::geometry::{is_volume, place_of};
use crate::hemo::boundary::{Boundary, Cap};
use crate::hemo::ghosts::owned_cells;
use crate::hemo::interval;
use crate::hemo::tally::Tally;
use crate::hemo::wall::Wall;
use crate::layouts::load_faces;
use crate::numeric::in_default_mode;
use crate::series::Face;
use crate::series::{CellKind, CellList, Mesh};

/// Works out the report for one track of an archive.
pub fn report(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    in_default_mode(|| work_out(archive, options))
}

fn work_out(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    options.check()?;
    let fields = Fields::choose(archive, options)?;
    let steps = choose_steps(&fields, options)?;
    let numbers: Vec<_> = steps.iter().map(|step| step.number).collect();
    let weights = interval::weights(&steps);
    let mesh = archive.mesh(fields.track, numbers[0])?;
    let positions = mesh.points().positions();
    // The cells are as large as the mesh, so they are not held while steps are decoded.
    let list_cells = || owned_cells(archive, fields.track, numbers[0], &mesh);
    ensure_suitable(fields.track, &list_cells()?)?;

    let mut activity = Activity::measure(archive, &fields, positions.len(), &numbers, &weights)?;
    let cells = list_cells()?;
    activity.ignore_gaps_outside(&cells);
    let is_still = activity.still_nodes();
    let seams = Seams::find(&cells, &positions, &activity);
    let cells = seams.close(cells);
    let mut faces = faces(archive, fields.track, numbers[0], options)?;
    faces.iter_mut().for_each(|face| seams.move_face(face));
    let boundary = Boundary::new(&cells, &positions, &faces, &is_still)?;
    let wall = wall(&boundary, &cells, &positions, &fields, options)?;
    let has_solid = activity.shows_a_solid(&cells);
    drop(cells);

    let empty = Tally::new(
        &boundary.caps,
        wall.as_ref(),
        &weights,
        positions.len(),
        fields.factors,
    );
    let decoded = tally_archive(archive, &fields, &numbers, &empty)?;
    let original = tally_originals(&fields, &mesh, &numbers, &empty, options)?;

    let on_caps = boundary.caps.iter().flat_map(Cap::nodes);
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
        has_solid,
        positions: &positions,
    };
    let sources = Sources {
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

/// None unless shear is stored, or can be worked out with a viscosity.
fn wall(
    boundary: &Boundary,
    cells: &CellList,
    positions: &[[f64; 3]],
    fields: &Fields,
    options: &ReportOptions,
) -> Result<Option<Wall>> {
    let viscosity = match (fields.stored_shear, options.viscosity) {
        (Some(_), _) => None,
        (None, Some(viscosity)) => Some(viscosity),
        (None, None) => return Ok(None),
    };
    Wall::new(&boundary.wall, cells, positions, viscosity).map(Some)
}

fn tally_archive<'a>(
    archive: &Archive,
    fields: &Fields,
    numbers: &[i64],
    empty: &Tally<'a>,
) -> Result<Tally<'a>> {
    let mut tally = empty.clone();
    archive.for_each_step(&fields.all(), numbers, |_, arrays| {
        tally.add(&arrays[0], &arrays[1], &arrays[2])
    })?;
    Ok(tally)
}

/// None unless the originals were given.
fn tally_originals<'a>(
    fields: &Fields,
    mesh: &Mesh,
    numbers: &[i64],
    empty: &Tally<'a>,
    options: &ReportOptions,
) -> Result<Option<Tally<'a>>> {
    if options.against.is_empty() {
        return Ok(None);
    }
    let names = fields.all().map(|field| field.key().name.as_str());
    let wanted = Wanted {
        mesh,
        names,
        numbers,
    };
    wanted.tally(&options.against, empty).map(Some)
}

fn choose_steps(fields: &Fields, options: &ReportOptions) -> Result<Vec<StepRecord>> {
    // svPost leaves derived fields out of the initial step.
    let is_whole = |step: &&StepRecord| {
        fields
            .all()
            .iter()
            .all(|&field| field.has_step(step.number))
    };
    let timed = |step: &StepRecord| StepRecord {
        time: step.time.or(options.dt.map(|dt| dt * step.number as f64)),
        ..*step
    };
    let all = fields.track.steps();
    let usable: Vec<_> = all.iter().filter(is_whole).map(timed).collect();
    options.interval.select(&usable)
}

fn ensure_suitable(track: Track, cells: &CellList) -> Result<()> {
    ensure!(
        !track.moves(),
        Input,
        "the mesh moves, and a report needs one that stands still"
    );
    for (vtk_type, nodes) in cells.iter() {
        if nodes.len() > 2 && CellKind::of(vtk_type, nodes).is_none() {
            bail!(
                Input,
                "a report needs linear cells, but there are some of VTK type {vtk_type}"
            );
        }
    }
    Ok(())
}

fn faces(
    archive: &Archive,
    track: Track,
    number: i64,
    options: &ReportOptions,
) -> Result<Vec<Face>> {
    let Some(folder) = &options.faces else {
        return Ok(track.faces().to_vec());
    };
    let ids = archive
        .fields_named(Some(track), "GlobalNodeID")
        .unwrap_or_default();
    load_faces(folder, &archive.step_with(track, number, &ids)?)
}

/// Those of `nodes` that another volume with a velocity has too, at the same step.
fn nodes_of_other_pieces(
    archive: &Archive,
    track: Track,
    number: i64,
    positions: &[[f64; 3]],
    nodes: impl Iterator<Item = u32>,
    options: &ReportOptions,
) -> Result<HashSet<u32>> {
    let nodes: HashMap<_, _> = nodes
        .map(|node| (place_of(&positions[node as usize]), node))
        .collect();
    let is_present = |other: Track| other.step(number).is_some();
    let mut shared = HashSet::new();
    for other in flow_tracks(archive, options).filter(|&other| other != track && is_present(other))
    {
        let mesh = archive.mesh(other, number)?;
        let their_positions = mesh.points().positions();
        // The same mesh is another run, not another piece.
        if their_positions == positions {
            continue;
        }
        let has_volume = mesh
            .cells()
            .iter()
            .any(|(vtk_type, nodes)| is_volume(vtk_type, nodes));
        if has_volume {
            let in_both = their_positions
                .iter()
                .filter_map(|position| nodes.get(&place_of(position)));
            shared.extend(in_both);
        }
    }
    Ok(shared)
}
