//! The sequence that leads from an archive to its report.

use std::collections::{HashMap, HashSet};

use super::activity::Activity;
use super::boundary::{Boundary, Clues, outward_faces};
use super::fields::{Fields, flow_tracks};
use super::figures::Findings;
use super::interval::Schedule;
use super::options::ReportOptions;
use super::originals::tally_originals;
use super::passes::tally_archive;
use super::results::Report;
use super::rig::{Fluid, Rig};
use super::scrutiny::{self, Evidence};
use super::seams::Seams;
use super::solid::solid_cells;
use super::stresses::Stresses;
use super::surfaces::Surfaces;
use super::tally::Tallies;
use crate::archive::{Archive, Track};
use crate::error::{Result, bail};
use crate::format::StepRecord;
use crate::geometry::{Volume, place_of};
use crate::hemo::motion::Pose;
use crate::hemo::volumes::owned_cells;
use crate::layouts::load_faces;
use crate::numeric::in_default_mode;
use crate::series::{CellKind, Face, Place, vtk_type};

/// Works out the report for one track of an archive.
pub fn report(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    in_default_mode(|| work_out(archive, options))
}

fn work_out(archive: &Archive, options: &ReportOptions) -> Result<Report> {
    options.check()?;
    let mut others = flow_tracks(archive, options);
    let fields = Fields::choose(archive, &others, options)?;
    let track = fields.track;
    others.retain(|&other| other != track);
    let mut stresses = Stresses::new(archive, &fields, options)?;
    // Say so before the long work, if the density is wanting.
    stresses.factor(fields.pressure)?;

    let mut surfaces = Surfaces::find(archive, &fields, &others)?;
    let steps = whole_steps(&fields, &surfaces, options);
    let schedule = Schedule::new(options.interval, &steps, stresses.description.period)?;
    let first = schedule.averaged[0].number;
    let mesh = archive.mesh(track, track.steps()[0].number)?;
    let positions = mesh.points().positions();
    let rest = Pose::at_rest(&positions, stresses.description.mesh_scale());
    // The cells are as large as the mesh, so they are not held while steps are decoded.
    let list_cells = || owned_cells(archive, track, first, &mesh);
    ensure_linear(&list_cells()?)?;

    let activity = Activity::measure(archive, &fields, &schedule)?;
    let mut volume = list_cells()?;
    let solid = solid_cells(&volume, &activity, &positions);
    let has_solid = !solid.is_empty();
    volume.remove(|cell, _| solid.binary_search(&cell).is_ok());
    let seams = Seams::find(&volume, &positions, &activity);
    volume.weld(&seams.originals);
    let outside = outward_faces(&volume, &rest)?;
    surfaces.attach(&seams, &outside);
    let clues = Clues {
        pose: &rest,
        activity: &activity,
        surfaces: &surfaces,
        faces: &named_faces(archive, track, &seams, options)?,
        is_elastic: has_solid || fields.moves(),
    };
    let boundary = Boundary::new(outside, &clues)?;
    let evidence = Evidence {
        shared: nodes_of_other_pieces(archive, &others, first, &boundary, &clues)?,
        has_solid,
        has_gaps: volume
            .iter()
            .any(|(cell, _, nodes)| activity.has_gap_in(cell, nodes)),
        sides: boundary.sides.clone(),
        is_by_shape: boundary.is_by_shape,
        activity: &activity,
        pose: &rest,
    };
    let fluid = Fluid {
        fields: &fields,
        volume: &volume,
        activity: &activity,
        surfaces: &surfaces,
        is_rigid: !clues.is_elastic,
    };
    let rig = Rig::new(&fluid, boundary, &mut stresses)?;
    drop(volume);

    let of_originals = || tally_originals(archive, &options.against, &rig, &schedule, &rest);
    let tallies = Tallies {
        decoded: tally_archive(archive, track, &rig, &schedule, &rest)?,
        original: (!options.against.is_empty())
            .then(of_originals)
            .transpose()?,
    };
    let findings = Findings {
        archive,
        options,
        track,
        stresses: &stresses,
        schedule: &schedule,
        positions: &positions,
        rig: &rig,
        verdict: scrutiny::judge(&rig, &tallies.decoded, &evidence),
        tallies,
    };
    findings.report()
}

/// Those that have every field. Solvers leave derived ones out of the initial step.
fn whole_steps(fields: &Fields, surfaces: &Surfaces, options: &ReportOptions) -> Vec<StepRecord> {
    let mut needed = vec![fields.velocity, fields.pressure];
    needed.extend(fields.shear.into_iter().chain(fields.displacement));
    for surface in surfaces.iter() {
        for place in [Place::Cell, Place::Point] {
            needed.extend(surface.field(&[&fields.velocity.key().name], place, 3));
            needed.extend(surface.field(&[&fields.pressure.key().name], place, 1));
            needed.extend(surface.field(&fields.shear_names, place, 3));
        }
    }
    let is_whole = |step: &&StepRecord| needed.iter().all(|field| field.has_step(step.number));
    let timed = |step: &StepRecord| StepRecord {
        time: step.time.or(options.dt.map(|dt| dt * step.number as f64)),
        ..*step
    };
    let all = fields.track.steps().iter();
    all.filter(is_whole).map(timed).collect()
}

fn ensure_linear(volume: &Volume) -> Result<()> {
    for (_, cell_type, nodes) in volume.iter() {
        let is_any_shape = matches!(cell_type, vtk_type::POLYHEDRON | vtk_type::POLYGON);
        if nodes.len() > 2 && !is_any_shape && CellKind::of(cell_type, nodes).is_none() {
            bail!(
                Input,
                "a report needs linear cells or polyhedra, but there are some of VTK type {cell_type}"
            );
        }
    }
    Ok(())
}

fn named_faces(
    archive: &Archive,
    track: Track,
    seams: &Seams,
    options: &ReportOptions,
) -> Result<Vec<Face>> {
    let mut faces = match &options.faces {
        None => track.faces().to_vec(),
        Some(folder) => {
            let ids = archive.fields_named(Some(track), "GlobalNodeID");
            let first = track.steps()[0].number;
            let volume = archive.step_with(track, first, &ids.unwrap_or_default())?;
            load_faces(folder, &volume)?
        }
    };
    faces.iter_mut().for_each(|face| seams.move_face(face));
    Ok(faces)
}

/// The moving nodes of openings that one of the `others` has too, at the same step.
fn nodes_of_other_pieces(
    archive: &Archive,
    others: &[Track],
    number: i64,
    boundary: &Boundary,
    clues: &Clues,
) -> Result<HashSet<u32>> {
    let positions = clues.pose.rest;
    let nodes = boundary.openings.iter().flat_map(|patch| &patch.nodes);
    // A solid in a track of its own has the rims, which are wall.
    let is_on_wall = |node: &u32| boundary.wall.nodes.binary_search(node).is_ok();
    let moving = nodes.filter(|&node| !clues.activity.is_still(*node) && !is_on_wall(node));
    let by_place =
        HashMap::<_, _>::from_iter(moving.map(|&node| (place_of(&positions[node as usize]), node)));
    let mut shared = HashSet::new();
    for &other in others.iter().filter(|other| other.step(number).is_some()) {
        let mesh = archive.mesh(other, other.steps()[0].number)?;
        let theirs = mesh.points().positions();
        let in_both = theirs.iter().filter_map(|own| by_place.get(&place_of(own)));
        let in_both = HashSet::<u32>::from_iter(in_both.copied());
        // One that has all the openings is another run or another copy, not another piece.
        if in_both.len() < by_place.len() {
            shared.extend(in_both);
        }
    }
    Ok(shared)
}
