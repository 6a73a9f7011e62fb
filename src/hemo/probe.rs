//! Histories and profiles: values between nodes by shape functions, and between steps linearly.

use std::sync::Arc;

use super::shape::{Location, locate};
use crate::archive::{Archive, FieldId, StepRecord};
use crate::error::{Result, bail, ensure};
use crate::numeric::in_default_mode;
use crate::series::{Array, Mesh, Place, Scalar};

/// Where to look.
#[derive(Clone, Debug)]
pub enum Probe {
    /// A point of the mesh, counted from zero.
    Node(usize),
    /// Fixed points in space.
    Points(Vec<[f64; 3]>),
}

/// A table with a row for each time and point.
pub struct Probed {
    /// `step`, `time`, `point`, `x`, `y`, `z`, `inside`, and each component of each field.
    pub columns: Vec<String>,
    /// Nothing where a point is outside the mesh, or a field is absent.
    pub rows: Vec<Vec<Option<f64>>>,
    /// The points that were outside the mesh at some step.
    pub outside: Vec<usize>,
}

/// Each point's position, and where that is in a mesh.
type Placed = Vec<([f64; 3], Location)>;

struct Prober<'a> {
    archive: &'a Archive,
    track: usize,
    probe: &'a Probe,
    fields: Vec<FieldId>,
    /// The mesh last looked in.
    placed: Option<(Arc<Mesh>, Placed)>,
}

impl Prober<'_> {
    fn place(&self, mesh: &Mesh) -> Result<Placed> {
        let positions = mesh.points().positions();
        match self.probe {
            &Probe::Node(node) => {
                ensure!(
                    node < positions.len(),
                    Usage,
                    "there is no node {node}: the mesh has {}, counted from 0",
                    positions.len()
                );
                Ok(vec![(
                    positions[node],
                    Location::Inside {
                        cell: usize::MAX,
                        weights: vec![(node as u32, 1.0)],
                    },
                )])
            }
            Probe::Points(points) => Ok(points
                .iter()
                .copied()
                .zip(locate(&mesh.cells(), &positions, points))
                .collect()),
        }
    }

    /// `arrays` has one for each of the fields, where it exists at this step.
    fn rows(
        &mut self,
        step: &StepRecord,
        arrays: &[Option<&Arc<Array>>],
    ) -> Result<Vec<Vec<Option<f64>>>> {
        let mesh = self.archive.mesh(self.track, step.number)?;
        let placed = match self.placed.take() {
            Some((known, placed)) if Arc::ptr_eq(&known, &mesh) => placed,
            _ => self.place(&mesh)?,
        };
        let mut rows = Vec::new();
        for (index, (position, location)) in placed.iter().enumerate() {
            let inside = match location {
                Location::Unsupported(vtk_type) => bail!(
                    Input,
                    "the point {position:?} is at a cell of VTK type {vtk_type}, and only linear cells can be probed; use --node"
                ),
                Location::Inside { cell, weights } => Some((*cell, weights)),
                Location::Outside => None,
            };
            let mut row: Vec<_> = [Some(step.number as f64), step.time, Some(index as f64)]
                .into_iter()
                .chain(position.map(Some))
                .chain([Some(f64::from(inside.is_some()))])
                .collect();
            for (&id, array) in self.fields.iter().zip(arrays) {
                let key = self.archive.key(id);
                let value = |tuple: usize, component: usize| {
                    array
                        .filter(|array| tuple < array.tuples())
                        .map(|array| array.value(tuple * key.components + component))
                };
                row.extend((0..key.components).map(|component| {
                    match inside? {
                        (cell, _) if key.place == Place::Cell => value(cell, component),
                        (_, weights) => weights
                            .iter()
                            .filter(|(_, weight)| *weight > 0.0)
                            .map(|&(node, weight)| Some(weight * value(node as usize, component)?))
                            .sum(),
                    }
                }));
            }
            rows.push(row);
        }
        self.placed = Some((mesh, placed));
        Ok(rows)
    }

    fn over(&mut self, steps: &[StepRecord]) -> Result<Vec<Vec<Option<f64>>>> {
        let (archive, mut rows) = (self.archive, Vec::new());
        let present = |step: &StepRecord| {
            self.fields
                .iter()
                .copied()
                .filter(|&id| archive.has_step(id, step.number))
                .collect::<Vec<_>>()
        };
        let stretches: Vec<_> = steps
            .chunk_by(|a, b| present(a) == present(b))
            .map(|steps| (present(&steps[0]), steps))
            .collect();
        for (fields, steps) in stretches {
            let mut records = steps.iter();
            archive.for_each_step(
                &fields,
                &steps.iter().map(|step| step.number).collect::<Vec<_>>(),
                |_, arrays| {
                    let arrays: Vec<_> = self
                        .fields
                        .iter()
                        .map(|id| {
                            fields
                                .iter()
                                .position(|other| other == id)
                                .map(|at| &arrays[at])
                        })
                        .collect();
                    rows.extend(self.rows(
                        records.next().expect("there is a record for each number"),
                        &arrays,
                    )?);
                    Ok(())
                },
            )?;
        }
        Ok(rows)
    }
}

/// Probes `fields`, or all floating-point ones if none is given, at every step or at one `time`.
/// Where steps have no times, `time` counts in step numbers.
pub fn probe(
    archive: &Archive,
    track: usize,
    probe: &Probe,
    fields: &[FieldId],
    time: Option<f64>,
) -> Result<Probed> {
    in_default_mode(|| tabulate(archive, track, probe, fields, time))
}

fn tabulate(
    archive: &Archive,
    track: usize,
    probe: &Probe,
    fields: &[FieldId],
    time: Option<f64>,
) -> Result<Probed> {
    let can_probe = |id: &FieldId| {
        archive.key(*id).scalar != Scalar::String
            && (archive.key(*id).place == Place::Point
                || (archive.key(*id).place == Place::Cell && matches!(probe, Probe::Points(_))))
    };
    if let Some(&id) = fields.iter().find(|id| !can_probe(id)) {
        bail!(
            Usage,
            "{} has no value at a {}",
            archive.label(id),
            if matches!(probe, Probe::Node(_)) {
                "node"
            } else {
                "point"
            }
        );
    }
    let fields = if fields.is_empty() {
        archive
            .fields(track)
            .filter(|id| can_probe(id) && archive.key(*id).scalar.is_float())
            .collect()
    } else {
        fields.to_vec()
    };
    let mut columns =
        Vec::from(["step", "time", "point", "x", "y", "z", "inside"].map(String::from));
    for &id in &fields {
        let (label, components) = (archive.label(id), archive.key(id).components);
        columns.extend((0..components).map(|component| {
            if components == 1 {
                label.clone()
            } else {
                format!("{label}:{component}")
            }
        }));
    }

    let (steps, mut prober) = (
        archive.steps(track),
        Prober {
            archive,
            track,
            probe,
            fields,
            placed: None,
        },
    );
    let clock = |step: &StepRecord| step.time.unwrap_or(step.number as f64);
    let rows = match time.map(|time| {
        (
            time,
            steps
                .iter()
                .position(|step| clock(step) >= time - 1e-9 * time.abs()),
        )
    }) {
        None => prober.over(steps)?,
        Some((time, Some(at))) if clock(&steps[at]) <= time + 1e-9 * time.abs() => {
            prober.over(&steps[at..=at])?
        }
        Some((time, Some(at @ 1..))) => {
            let (rows, share) = (
                prober.over(&steps[at - 1..=at])?,
                (time - clock(&steps[at - 1])) / (clock(&steps[at]) - clock(&steps[at - 1])),
            );
            let between = |(before, after): (&Vec<Option<f64>>, &Vec<Option<f64>>)| {
                let mut row: Vec<_> = before
                    .iter()
                    .zip(after)
                    .map(|(before, after)| Some((*before)? + share * ((*after)? - (*before)?)))
                    .collect();
                (row[1], row[6]) = (row[1].map(|_| time), row[6].map(f64::floor));
                row
            };
            rows.iter()
                .zip(&rows[rows.len() / 2..])
                .map(between)
                .collect()
        }
        Some((time, _)) => bail!(
            Usage,
            "the time {time} is outside the run, which goes from {} to {}",
            clock(&steps[0]),
            clock(&steps[steps.len() - 1])
        ),
    };
    let outside: std::collections::BTreeSet<_> = rows
        .iter()
        .filter(|row| row[6] == Some(0.0))
        .filter_map(|row| Some(row[2]? as usize))
        .collect();
    Ok(Probed {
        columns,
        rows,
        outside: outside.into_iter().collect(),
    })
}
