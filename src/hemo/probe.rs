//! Histories and profiles: values between nodes by shape functions, and between steps linearly.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::locate::{Location, locate};
use super::motion::{Pose, displacement};
use super::volumes::owned_cells;
use crate::archive::{Archive, Field, Track};
use crate::error::{Result, bail, ensure};
use crate::format::StepRecord;
use crate::numeric::in_default_mode;
use crate::series::{Array, Mesh, Place, Scalar};

/// Where to look.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Probe {
    /// A point of the mesh, counted from zero.
    Node(usize),
    /// Fixed points in space, past which the mesh may move or be displaced.
    Points(Vec<[f64; 3]>),
    /// Points of the mesh as its files have it, whatever its `Displacement`.
    Undisplaced(Vec<[f64; 3]>),
}

/// A table with a row for each time and point.
#[non_exhaustive]
pub struct Probed {
    /// `step`, `time`, `point`, `x`, `y`, `z`, `inside`, and each component of each field.
    pub columns: Vec<String>,
    /// In order of time, and then of the points.
    pub rows: Vec<ProbedRow>,
    /// The points that were outside the mesh at some step.
    pub outside: Vec<usize>,
}

/// The values at one point and one time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProbedRow {
    /// The step's number, which has a fraction between two steps.
    pub step: f64,
    /// None where steps have no times.
    pub time: Option<f64>,
    /// Which of the probe's points this is, counted from zero.
    pub point: usize,
    /// Where the point is.
    pub position: [f64; 3],
    /// Whether the point is in the mesh.
    pub is_inside: bool,
    /// Each component of each field. None where the point is outside, or the field is absent.
    pub values: Vec<Option<f64>>,
}

/// The names of the cells that come before a row's values.
const LEADING_COLUMNS: [&str; 7] = ["step", "time", "point", "x", "y", "z", "inside"];

impl ProbedRow {
    /// A cell for each of [`Probed::columns`].
    pub fn cells(&self) -> impl Iterator<Item = Option<f64>> {
        let [x, y, z] = self.position.map(Some);
        let point = Some(self.point as f64);
        let inside = Some(f64::from(self.is_inside));
        let leading = [Some(self.step), self.time, point, x, y, z, inside];
        leading.into_iter().chain(self.values.iter().copied())
    }

    /// The row at `time`, which is `share` of the way to `after`.
    fn towards(&self, after: &Self, share: f64, time: f64) -> Self {
        let blend = |before: f64, after: f64| before + share * (after - before);
        let pairs = self.values.iter().zip(&after.values);
        let has_times = self.time.is_some() && after.time.is_some();
        Self {
            step: blend(self.step, after.step),
            time: has_times.then_some(time),
            point: self.point,
            position: [0, 1, 2].map(|axis| blend(self.position[axis], after.position[axis])),
            is_inside: self.is_inside && after.is_inside,
            values: pairs
                .map(|(&before, &after)| Some(blend(before?, after?)))
                .collect(),
        }
    }
}

/// A point of a probe, and where that is in a mesh.
struct Site {
    position: [f64; 3],
    location: Location,
}

impl Site {
    /// The tuples that make a field's value here, with their weights. None if it has no value.
    fn weights(&self, place: Place) -> Option<Vec<(u32, f64)>> {
        let Location::Inside { cell, weights } = &self.location else {
            return None;
        };
        if place == Place::Cell {
            return Some(vec![(*cell as u32, 1.0)]);
        }
        let weights = weights.iter().copied();
        Some(weights.filter(|&(_, weight)| weight > 0.0).collect())
    }
}

/// The sites of a probe at one step. Steps with one mesh share them.
type Sites = Arc<Vec<Site>>;

/// One field's values at the tuples that some sites need.
struct Samples {
    /// Ascending.
    tuples: Vec<u32>,
    /// By step number. One stops short of tuples that the field does not have.
    arrays: HashMap<i64, Arc<Array>>,
}

impl Samples {
    fn value(&self, number: i64, weights: &[(u32, f64)], component: usize) -> Option<f64> {
        let array = self.arrays.get(&number)?;
        let share = |&(tuple, weight): &(u32, f64)| {
            let at = self.tuples.binary_search(&tuple).ok()?;
            (at < array.tuples()).then(|| weight * array.value(at * array.components() + component))
        };
        weights.iter().map(share).sum()
    }
}

/// Where the mesh moves, each step needs other tuples, so only so many are read together.
const MOST_MOVING_STEPS: usize = 128;

struct Prober<'a> {
    archive: &'a Archive,
    track: Track<'a>,
    probe: &'a Probe,
    fields: Vec<Field<'a>>,
    /// If it counts.
    displacement: Option<Field<'a>>,
}

impl Prober<'_> {
    fn sites_of_node(&self, node: usize, numbers: &[i64]) -> Result<Vec<Sites>> {
        let sites = |position| {
            // Cell fields are refused for a node, so the cell is never read.
            let location = Location::Inside {
                cell: usize::MAX,
                weights: vec![(node as u32, 1.0)],
            };
            Arc::new(vec![Site { position, location }])
        };
        let path = self.archive.path_of_node(self.track, numbers, node)?;
        Ok(path.into_iter().map(sites).collect())
    }

    fn displacement_at(&self, number: i64) -> Option<Field<'_>> {
        self.displacement.filter(|field| field.has_step(number))
    }

    /// In the mesh's own unit, as the probe's points are.
    fn positions(&self, mesh: &Mesh, number: i64) -> Result<Vec<[f64; 3]>> {
        let rest = mesh.points().positions();
        let Some(field) = self.displacement_at(number) else {
            return Ok(rest);
        };
        let shifts = self.archive.read(field, number)?;
        ensure!(
            shifts.tuples() >= rest.len(),
            Input,
            "{} is not given at every point",
            field.label()
        );
        let pose = Pose {
            displacement: Some(shifts),
            ..Pose::at_rest(&rest, self.archive.description().mesh_scale())
        };
        let position = |node: usize| (pose.position(node as u32) / pose.scale).to_array();
        Ok((0..rest.len()).map(position).collect())
    }

    fn sites_in(&self, mesh: &Mesh, points: &[[f64; 3]], number: i64) -> Result<Sites> {
        let cells = owned_cells(self.archive, self.track, number, mesh)?;
        let locations = locate(&cells, &self.positions(mesh, number)?, points);
        let mut sites = Vec::new();
        for (&position, location) in points.iter().zip(locations) {
            if let Location::Unsupported(vtk_type) = location {
                bail!(
                    Input,
                    "the point {position:?} is at a cell of VTK type {vtk_type}, and only linear cells and polyhedra can be probed; use --node"
                );
            }
            sites.push(Site { position, location });
        }
        Ok(Arc::new(sites))
    }

    fn sites_of_points(&self, points: &[[f64; 3]], numbers: &[i64]) -> Result<Vec<Sites>> {
        let mut all = Vec::new();
        let mut placed: Option<(Arc<Mesh>, Sites)> = None;
        for &number in numbers {
            let mesh = self.archive.mesh(self.track, number)?;
            let sites = match placed {
                Some((last, sites)) if Arc::ptr_eq(&last, &mesh) && self.displacement.is_none() => {
                    sites
                }
                _ => self.sites_in(&mesh, points, number)?,
            };
            all.push(sites.clone());
            placed = Some((mesh, sites));
        }
        Ok(all)
    }

    fn sample(&self, field: Field, numbers: &[i64], sites: &[Sites]) -> Result<Samples> {
        let distinct = sites.chunk_by(Arc::ptr_eq).flat_map(|same| &*same[0]);
        let weights = distinct.filter_map(|site| site.weights(field.key().place));
        let tuples: BTreeSet<_> = weights.flatten().map(|(tuple, _)| tuple).collect();
        let tuples = Vec::from_iter(tuples);
        let mut numbers = numbers.to_vec();
        numbers.retain(|&number| field.has_step(number));
        let picked = self.archive.pick(field, &numbers, &tuples)?;
        let arrays = picked.into_iter().map(|picked| picked.array);
        let arrays = numbers.into_iter().zip(arrays).collect();
        Ok(Samples { tuples, arrays })
    }

    /// `samples` has those of each field.
    fn row(&self, step: &StepRecord, point: usize, site: &Site, samples: &[Samples]) -> ProbedRow {
        let mut values = Vec::new();
        for (field, samples) in self.fields.iter().zip(samples) {
            let weights = site.weights(field.key().place);
            let value = |component| samples.value(step.number, weights.as_ref()?, component);
            values.extend((0..field.key().components).map(value));
        }
        ProbedRow {
            step: step.number as f64,
            time: step.time,
            point,
            position: site.position,
            is_inside: matches!(site.location, Location::Inside { .. }),
            values,
        }
    }

    fn over(&self, steps: &[StepRecord]) -> Result<Vec<ProbedRow>> {
        let moves = self.track.moves() || self.displacement.is_some();
        let together = if moves && !matches!(self.probe, Probe::Node(_)) {
            MOST_MOVING_STEPS
        } else {
            usize::MAX
        };
        let mut rows = Vec::new();
        for steps in steps.chunks(together) {
            let numbers: Vec<_> = steps.iter().map(|step| step.number).collect();
            let sites = match self.probe {
                &Probe::Node(node) => self.sites_of_node(node, &numbers)?,
                Probe::Points(points) | Probe::Undisplaced(points) => {
                    self.sites_of_points(points, &numbers)?
                }
            };
            let sample = |&field: &Field| self.sample(field, &numbers, &sites);
            let samples = self
                .fields
                .par_iter()
                .map(sample)
                .collect::<Result<Vec<_>>>()?;
            for (step, sites) in steps.iter().zip(&sites) {
                let sites = sites.iter().enumerate();
                rows.extend(sites.map(|(point, site)| self.row(step, point, site, &samples)));
            }
        }
        Ok(rows)
    }

    fn at_time(&self, steps: &[StepRecord], time: f64) -> Result<Vec<ProbedRow>> {
        let clock = |at: usize| steps[at].time.unwrap_or(steps[at].number as f64);
        let slack = 1e-9 * time.abs();
        let next = (0..steps.len()).find(|&at| clock(at) >= time - slack);
        match next {
            Some(at) if clock(at) <= time + slack => self.over(&steps[at..=at]),
            Some(at @ 1..) => {
                let rows = self.over(&steps[at - 1..=at])?;
                let share = (time - clock(at - 1)) / (clock(at) - clock(at - 1));
                let (before, after) = rows.split_at(rows.len() / 2);
                let pairs = before.iter().zip(after);
                Ok(pairs
                    .map(|(before, after)| before.towards(after, share, time))
                    .collect())
            }
            _ => bail!(
                Usage,
                "the time {time} is outside the run, which goes from {} to {}",
                clock(0),
                clock(steps.len() - 1)
            ),
        }
    }
}

/// Probes `fields`, or all floating-point ones if none is given, at every step or at one `time`.
/// Where steps have no times, `time` counts in step numbers.
pub fn probe(
    archive: &Archive,
    track: Track,
    probe: &Probe,
    fields: &[Field],
    time: Option<f64>,
) -> Result<Probed> {
    in_default_mode(|| tabulate(archive, track, probe, fields, time))
}

fn tabulate(
    archive: &Archive,
    track: Track,
    probe: &Probe,
    fields: &[Field],
    time: Option<f64>,
) -> Result<Probed> {
    let fields = choose_fields(track, probe, fields)?;
    let columns = column_names(&fields);
    let prober = Prober {
        archive,
        track,
        probe,
        fields,
        displacement: displacement(track).filter(|_| matches!(probe, Probe::Points(_))),
    };
    let rows = match time {
        Some(time) => prober.at_time(&track.timeline(), time)?,
        None => prober.over(track.steps())?,
    };
    let outside: BTreeSet<_> = rows
        .iter()
        .filter(|row| !row.is_inside)
        .map(|row| row.point)
        .collect();
    Ok(Probed {
        columns,
        rows,
        outside: outside.into_iter().collect(),
    })
}

fn choose_fields<'a>(
    track: Track<'a>,
    probe: &Probe,
    named: &[Field<'a>],
) -> Result<Vec<Field<'a>>> {
    let is_node = matches!(probe, Probe::Node(_));
    let can_probe = |field: Field| {
        let key = field.key();
        let has_value = key.place == Place::Point || (key.place == Place::Cell && !is_node);
        has_value && key.scalar != Scalar::String
    };
    if named.is_empty() {
        let is_usual = |&field: &Field| can_probe(field) && field.key().scalar.is_float();
        return Ok(track.fields().filter(is_usual).collect());
    }
    let site = if is_node { "node" } else { "point" };
    for &field in named {
        ensure!(
            can_probe(field),
            Usage,
            "{} has no value at a {site}",
            field.label()
        );
    }
    Ok(named.to_vec())
}

fn column_names(fields: &[Field]) -> Vec<String> {
    let mut columns = Vec::from(LEADING_COLUMNS.map(String::from));
    for &field in fields {
        let label = field.label();
        match field.key().components {
            1 => columns.push(label),
            components => columns.extend((0..components).map(|at| format!("{label}:{at}"))),
        }
    }
    columns
}
