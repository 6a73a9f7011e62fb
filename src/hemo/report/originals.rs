//! Tallies the original files, to show the error that compression made.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::interval::Schedule;
use super::readings::{Instant, ensure_covers};
use super::rig::Rig;
use super::tally::Tally;
use crate::archive::{Archive, Field, Track};
use crate::error::{Result, bail};
use crate::hemo::motion::Pose;
use crate::layouts::{Inputs, Origin, ReadRequest, Reading, StepSink};
use crate::series::{Array, Mesh, Points, Step, StepRange};

/// A track that the report reads, and the original series that stands for it.
struct Counterpart<'a> {
    track: Track<'a>,
    mesh: Arc<Mesh>,
    /// Unless the originals have the track's name, it is the first that fits.
    series: Option<String>,
}

/// What has come of one step so far.
#[derive(Default)]
struct Arrived {
    /// By source.
    arrays: BTreeMap<usize, Arc<Array>>,
    moved: Option<Arc<Array>>,
}

/// Gathers each step from the series that hold it, in whatever order those are read.
struct Gatherer<'g, 'a> {
    rig: &'a Rig<'a>,
    schedule: &'g Schedule,
    rest: &'g Pose<'g>,
    /// The volume's comes first.
    counterparts: Vec<Counterpart<'a>>,
    waiting: BTreeMap<i64, Arrived>,
    tally: Tally<'a>,
}

fn array_of(step: &Step, field: Field) -> Option<Arc<Array>> {
    step.array(&field.key().name, field.key().place).cloned()
}

impl Counterpart<'_> {
    fn fits(&self, step: &Step) -> bool {
        if self.track.moves() {
            self.mesh.can_move_to(&step.mesh)
        } else {
            self.mesh == step.mesh
        }
    }
}

impl Gatherer<'_, '_> {
    fn take(&mut self, step: &Step) -> Result<()> {
        for (index, own) in self.counterparts.iter_mut().enumerate() {
            let fields = self.rig.sources.fields.iter().copied().enumerate();
            let wanted = fields.filter(|(_, field)| field.track() == own.track);
            let with_array = |(source, field)| Some((source, array_of(step, field)?));
            let is_its_series = own.series.as_ref().is_none_or(|name| *name == step.series);
            let arrays: Option<Vec<_>> = wanted.map(with_array).collect();
            let Some(arrays) = arrays.filter(|_| is_its_series && own.fits(step)) else {
                continue;
            };
            own.series = Some(step.series.clone());
            for (source, array) in &arrays {
                ensure_covers(self.rig.sources.fields[*source], array)?;
            }
            let arrived = self.waiting.entry(step.number).or_default();
            arrived.arrays.extend(arrays);
            if let Points::Listed(points) = step.mesh.points()
                && index == 0
                && own.track.moves()
            {
                arrived.moved = Some(points.clone());
            }
        }
        Ok(())
    }

    /// The next step of the interval, if all of it has come.
    fn next_whole(&mut self) -> Option<Arrived> {
        let number = self.schedule.averaged.get(self.tally.moments.len())?.number;
        let is_whole = self.waiting.get(&number)?.arrays.len() == self.rig.sources.fields.len();
        is_whole.then(|| self.waiting.remove(&number))?
    }

    fn tally_what_is_whole(&mut self) -> Result<()> {
        while let Some(Arrived { arrays, moved }) = self.next_whole() {
            let arrays = Vec::from_iter(arrays.into_values());
            let pose = Pose {
                moved,
                displacement: self.rig.displacement.map(|source| arrays[source].clone()),
                ..self.rest.clone()
            };
            let instant = Instant {
                arrays: &arrays,
                bounds: &vec![0.0; arrays.len()],
                pose,
            };
            let weight = self.schedule.weights[self.tally.moments.len()];
            self.tally.add(&instant, Some(weight))?;
        }
        Ok(())
    }
}

impl StepSink for Gatherer<'_, '_> {
    fn push(&mut self, steps: Vec<(Origin, Step)>, _: usize) -> Result<Vec<usize>> {
        for (_, step) in &steps {
            if self.schedule.weight_of(step.number).is_some() && !self.has_enough() {
                self.take(step)?;
                self.tally_what_is_whole()?;
            }
        }
        // No archive is written, so the tracks do not matter.
        Ok(vec![0; steps.len()])
    }

    fn has_enough(&self) -> bool {
        self.tally.moments.len() == self.schedule.averaged.len()
    }
}

fn counterparts<'a>(
    archive: &Archive,
    rig: &Rig<'a>,
    inputs: &Inputs,
) -> Result<Vec<Counterpart<'a>>> {
    let surveys = inputs
        .findings
        .iter()
        .flat_map(|own| own.survey(StepRange::ALL));
    let names = HashSet::<_>::from_iter(surveys.map(|survey| survey.series));
    let volume = rig.sources.fields[rig.velocity].track();
    let has_the_names = names.contains(&volume.record().series);
    let counterpart = |track: Track<'a>| {
        Ok(Counterpart {
            track,
            mesh: archive.mesh(track, track.steps()[0].number)?,
            series: has_the_names.then(|| track.record().series.clone()),
        })
    };
    let tracks = rig.sources.fields.iter().map(|field| field.track());
    tracks.unique().map(counterpart).collect()
}

pub fn tally_originals<'a>(
    archive: &Archive,
    paths: &[PathBuf],
    rig: &'a Rig,
    schedule: &Schedule,
    rest: &Pose,
) -> Result<Tally<'a>> {
    let inputs = Inputs::discover(paths, &[])?;
    let request = ReadRequest {
        steps: StepRange {
            first: schedule.averaged.first().map(|step| step.number),
            last: schedule.averaged.last().map(|step| step.number),
            stride: 1,
        },
        needs_last: false,
        memory: usize::MAX,
    };
    let mut gatherer = Gatherer {
        rig,
        schedule,
        rest,
        counterparts: counterparts(archive, rig, &inputs)?,
        waiting: BTreeMap::new(),
        tally: Tally::new(rig),
    };
    for mut finding in inputs.findings {
        while let Reading::StartAgain = finding.read(request, &mut gatherer)? {
            gatherer.tally = Tally::new(rig);
        }
        if gatherer.has_enough() {
            return Ok(gatherer.tally);
        }
    }
    let mut names = rig
        .sources
        .fields
        .iter()
        .map(|own| &own.key().name)
        .unique();
    bail!(
        Input,
        "{}: it does not have this mesh with {} at every step of the interval",
        paths[0].display(),
        names.join(" and ")
    )
}
