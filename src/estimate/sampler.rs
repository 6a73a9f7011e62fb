//! Takes the steps as they are read, and rehearses them whenever enough have gathered.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::costs::Work;
use super::excerpt::Excerpt;
use super::field::Cast;
use super::sample::TrackSample;
use super::sums::Sums;
use crate::archive::{Event, Options};
use crate::codec::squeeze::squeeze_quickly;
use crate::error::Result;
use crate::fit::{Effort, guides, mesh};
use crate::format::MeshName;
use crate::layouts::{Origin, StepSink};
use crate::series::{Mesh, Step};

/// No more steps than this are held. Half of them stay, for the next to be predicted from.
const MOST_STEPS: usize = 512;

pub struct Sampler<'a> {
    rows: &'a [Options],
    /// What the velocity may be called.
    velocity: &'a [&'a str],
    total_steps: usize,
    /// By series.
    open: BTreeMap<String, TrackSample>,
    /// The steps of patches whose volume has not come yet.
    early: Vec<(Origin, Step)>,
    /// The series of each track so far.
    series: Vec<String>,
    known_meshes: HashSet<MeshName>,
    known_points: HashSet<u128>,
    new_meshes: Vec<Arc<Mesh>>,
    known_literals: HashSet<String>,
    /// For each row.
    pub sums: Vec<Sums>,
    pub mesh_bytes: usize,
    /// Of the parts of files that templates keep.
    pub literal_bytes: usize,
    pub steps: usize,
    /// The time that was not spent on reading.
    pub own_time: Duration,
}

impl<'a> Sampler<'a> {
    pub fn new(rows: &'a [Options], velocity: &'a [&'a str], total_steps: usize) -> Self {
        Self {
            rows,
            velocity,
            total_steps,
            open: BTreeMap::new(),
            early: Vec::new(),
            series: Vec::new(),
            known_meshes: HashSet::new(),
            known_points: HashSet::new(),
            new_meshes: Vec::new(),
            known_literals: HashSet::new(),
            sums: vec![Sums::default(); rows.len()],
            mesh_bytes: 0,
            literal_bytes: 0,
            steps: 0,
            own_time: Duration::ZERO,
        }
    }

    /// Starts a track for the step, unless its series has one on that mesh.
    fn open_track(&mut self, step: &Step, volume: Option<&str>) -> Result<()> {
        match self.open.get(&step.series) {
            Some(track) if track.can_take(&step.mesh) => return Ok(()),
            Some(_) => self.rehearse(0)?,
            None => {}
        }
        let volume = volume.and_then(|series| self.open.get(series));
        let excerpt = Excerpt::new(&step.mesh, volume.map(|own| &own.excerpt))?;
        let track = TrackSample::new(self.series.len(), step.mesh.clone(), excerpt);
        self.series.push(step.series.clone());
        self.new_meshes.push(step.mesh.clone());
        self.open.insert(step.series.clone(), track);
        Ok(())
    }

    /// The steps of patches lie on the `volume`.
    fn add(&mut self, mut steps: Vec<(Origin, Step)>, volume: Option<&str>) -> Result<()> {
        let are_alike = |(_, a): &(Origin, Step), (_, b): &(Origin, Step)| {
            a.series == b.series && (Arc::ptr_eq(&a.mesh, &b.mesh) || a.mesh.can_move_to(&b.mesh))
        };
        for alike in steps.chunk_by_mut(are_alike) {
            self.open_track(&alike[0].1, volume)?;
            let track = self.open.get_mut(&alike[0].1.series);
            track.expect("it was just opened").add(self.rows, alike);
        }
        Ok(())
    }

    fn take(&mut self, steps: Vec<(Origin, Step)>) -> Result<()> {
        let (patches, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(|own| own.0.is_patch);
        self.early.extend(patches);
        let Some(volume) = others.last().map(|(_, step)| step.series.clone()) else {
            return Ok(());
        };
        self.add(others, None)?;
        let patches = std::mem::take(&mut self.early);
        self.add(patches, Some(&volume))?;
        // Patches are read some steps ahead, and guides need them level with their volume.
        let newest = |track: &TrackSample| track.numbers.last().copied();
        let own = &self.open[&volume];
        let is_level = self.open.values().all(|other| newest(other) <= newest(own));
        if own.numbers.len() >= MOST_STEPS * if is_level { 1 } else { 2 } {
            self.rehearse(MOST_STEPS / 2)?;
        }
        Ok(())
    }

    /// Returns their bytes, and the work.
    fn forecast_meshes(&mut self) -> impl FnOnce() -> (usize, Work) + Send + use<> {
        let mut distinct = Vec::new();
        for mesh in self.new_meshes.drain(..) {
            let name = MeshName::of(&mesh);
            if self.known_meshes.insert(name) {
                distinct.push((mesh, self.known_points.insert(name.points_hash)));
            }
        }
        move || {
            let bytes = distinct.par_iter().map(|(mesh, has_new_points)| {
                let (points, cells) = mesh::forecast(mesh);
                cells + usize::from(*has_new_points) * points
            });
            let lists = distinct
                .iter()
                .flat_map(|(mesh, _)| mesh.topology().named_lists());
            let indices = lists.map(|(_, list)| list.len()).sum();
            (bytes.sum(), Work::of_mesh(indices))
        }
    }

    /// Adds up all that is new, and then keeps no more than so many `steps` of each track.
    fn rehearse(&mut self, steps: usize) -> Result<()> {
        let forecast_meshes = self.forecast_meshes();
        let mut tracks = Vec::from_iter(self.open.values().filter(|own| !own.numbers.is_empty()));
        tracks.sort_by_key(|track| track.index);
        let rehearse_fields = || {
            let trails = Vec::from_iter(tracks.iter().map(|track| track.trail()));
            let cast = Cast {
                plans: guides::plan(&trails, Effort::Default, steps == 0)?,
                tracks: &tracks,
                rows: self.rows,
                velocity: self.velocity,
            };
            cast.rehearse()
        };
        let (of_fields, (mesh_bytes, mesh_work)) = rayon::join(rehearse_fields, forecast_meshes);
        self.mesh_bytes += mesh_bytes;
        for (sums, new) in self.sums.iter_mut().zip(of_fields?) {
            sums.add(new);
            sums.work.add(mesh_work);
        }
        self.open.values_mut().for_each(|track| track.age(steps));
        Ok(())
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.own_time += start.elapsed();
        result
    }
}

impl StepSink for Sampler<'_> {
    fn push(&mut self, steps: Vec<(Origin, Step)>, saved_steps: usize) -> Result<Vec<usize>> {
        self.rows[0].cancel.check()?;
        self.steps += steps.len();
        // A layout's record takes about as much whichever tracks it names.
        let tracks = vec![0; steps.len()];
        self.timed(|sampler| sampler.take(steps))?;
        self.rows[0].tell(Event::Advanced {
            steps: saved_steps as f64,
            total: self.total_steps,
        });
        Ok(tracks)
    }

    fn has_series(&self, name: &str) -> bool {
        self.series.iter().any(|own| own == name)
    }

    fn keep(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        if self.known_literals.insert(name.into()) {
            self.literal_bytes += squeeze_quickly(&bytes).len();
        }
        Ok(())
    }

    fn end_series(&mut self) -> Result<()> {
        self.timed(|sampler| {
            let patches = std::mem::take(&mut sampler.early);
            sampler.add(patches, None)?;
            sampler.rehearse(0)?;
            sampler.open.clear();
            Ok(())
        })
    }
}
