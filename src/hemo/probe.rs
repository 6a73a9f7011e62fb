//! Histories and profiles: values between nodes by shape functions, and between steps linearly.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::ghosts::owned_cells;
use super::locate::{Location, locate};
use crate::archive::{Archive, Field, Track};
use crate::error::{Result, bail, ensure};
use crate::format::StepRecord;
use crate::numeric::in_default_mode;
use crate::series::{Array, FieldKey, Mesh, Place, Scalar};

/// Where to look.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Probe {
    /// A point of the mesh, counted from zero.
    Node(usize),
    /// Fixed points in space.
    Points(Vec<[f64; 3]>),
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
    /// One component of `array` here.
    fn value(&self, array: &Array, key: &FieldKey, component: usize) -> Option<f64> {
        let Location::Inside { cell, weights } = &self.location else {
            return None;
        };
        let at = |tuple: usize| {
            (tuple < array.tuples()).then(|| array.value(tuple * key.components + component))
        };
        if key.place == Place::Cell {
            return at(*cell);
        }
        weights
            .iter()
            .filter(|(_, weight)| *weight > 0.0)
            .map(|&(node, weight)| Some(weight * at(node as usize)?))
            .sum()
    }
}

/// A probe's sites in one mesh.
struct Placed {
    mesh: Arc<Mesh>,
    sites: Vec<Site>,
}

struct Prober<'a> {
    archive: &'a Archive,
    track: Track<'a>,
    probe: &'a Probe,
    fields: Vec<Field<'a>>,
    /// The mesh last looked in.
    placed: Option<Placed>,
}

impl Prober<'_> {
    fn sites_in(&self, mesh: &Mesh, number: i64) -> Result<Vec<Site>> {
        let positions = mesh.points().positions();
        match self.probe {
            &Probe::Node(node) => {
                ensure!(
                    node < positions.len(),
                    Usage,
                    "there is no node {node}: the mesh has {}, counted from 0",
                    positions.len()
                );
                // Cell fields are refused for a node, so the cell is never read.
                let location = Location::Inside {
                    cell: usize::MAX,
                    weights: vec![(node as u32, 1.0)],
                };
                Ok(vec![Site {
                    position: positions[node],
                    location,
                }])
            }
            Probe::Points(points) => {
                let cells = owned_cells(self.archive, self.track, number, mesh)?;
                let locations = locate(&cells, &positions, points);
                let site = |(&position, location)| Site { position, location };
                Ok(points.iter().zip(locations).map(site).collect())
            }
        }
    }

    /// `arrays` has one for each of the fields, where it exists at this step.
    fn at_step(
        &mut self,
        step: &StepRecord,
        arrays: &[Option<&Arc<Array>>],
    ) -> Result<Vec<ProbedRow>> {
        let mesh = self.archive.mesh(self.track, step.number)?;
        let sites = match self.placed.take() {
            Some(placed) if Arc::ptr_eq(&placed.mesh, &mesh) => placed.sites,
            _ => self.sites_in(&mesh, step.number)?,
        };
        let mut rows = Vec::new();
        for (point, site) in sites.iter().enumerate() {
            let position = site.position;
            if let Location::Unsupported(vtk_type) = site.location {
                bail!(
                    Input,
                    "the point {position:?} is at a cell of VTK type {vtk_type}, and only linear cells can be probed; use --node"
                );
            }
            let mut values = Vec::new();
            for (&field, array) in self.fields.iter().zip(arrays) {
                let key = field.key();
                for component in 0..key.components {
                    values.push(array.and_then(|array| site.value(array, key, component)));
                }
            }
            rows.push(ProbedRow {
                step: step.number as f64,
                time: step.time,
                point,
                position,
                is_inside: matches!(site.location, Location::Inside { .. }),
                values,
            });
        }
        self.placed = Some(Placed { mesh, sites });
        Ok(rows)
    }

    fn over(&mut self, steps: &[StepRecord]) -> Result<Vec<ProbedRow>> {
        let archive = self.archive;
        let wanted = self.fields.clone();
        let present_at = |step: &StepRecord| -> Vec<Field> {
            let is_present = |&field: &Field| field.has_step(step.number);
            wanted.iter().copied().filter(is_present).collect()
        };
        let mut rows = Vec::new();
        for stretch in steps.chunk_by(|a, b| present_at(a) == present_at(b)) {
            let present = present_at(&stretch[0]);
            let numbers: Vec<_> = stretch.iter().map(|step| step.number).collect();
            let mut records = stretch.iter();
            archive.for_each_step(&present, &numbers, |_, arrays| {
                let step = records.next().expect("there is a record for each number");
                let array_of = |field: &Field| {
                    let at = present.iter().position(|other| other == field)?;
                    Some(&arrays[at])
                };
                let arrays: Vec<_> = wanted.iter().map(array_of).collect();
                rows.extend(self.at_step(step, &arrays)?);
                Ok(())
            })?;
        }
        Ok(rows)
    }

    fn at_time(&mut self, steps: &[StepRecord], time: f64) -> Result<Vec<ProbedRow>> {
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
    let mut prober = Prober {
        archive,
        track,
        probe,
        fields,
        placed: None,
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
