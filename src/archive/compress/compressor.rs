//! Sorts incoming steps into tracks and fields, and codes them whenever enough have gathered.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::meshes::Meshes;
use super::pending::{PendingField, bound_for, frame_for};
use super::{Compressed, Event, Options};
use crate::archive::ledger::Ledger;
use crate::archive::manifest::{Contents, Field, Manifest, StepRecord, Track};
use crate::archive::store::Store;
use crate::archive::{Archive, Face, FieldSummary};
use crate::codec::Bound;
use crate::codec::field::{Effort, Frame};
use crate::error::{Error, Result, ensure, error};
use crate::series::{FieldKey, Mesh, Place, Points, Step};
use crate::train::{Model, Trainer};

/// The most steps that wait at once, however small they are.
const MOST_PENDING_STEPS: usize = 512;
/// Flushing after a multiple of this many steps keeps windows whole.
const WHOLE_WINDOW: usize = 32;

/// An exact field this large, that nobody asked to be exact, is worth a warning.
const COSTLY_BYTES: u64 = 1 << 20;

/// Where a step comes from.
pub struct Source {
    pub series: String,
    /// The number of the series' last step, where it is known.
    pub last: Option<i64>,
    /// An image's integers are measurements, and may be bounded.
    pub is_image: bool,
}

/// The track that a series is on now.
pub struct OpenTrack {
    pub index: usize,
    pub mesh: Arc<Mesh>,
    pub fields: Vec<PendingField>,
    keys: HashMap<FieldKey, usize>,
    pub pending_steps: usize,
    pub is_image: bool,
}

pub struct Compressor<'a> {
    pub options: &'a Options,
    pub store: Store,
    pub ledger: Ledger,
    pub manifest: Manifest,
    pub trainer: Trainer,
    pub meshes: Meshes,
    pub open: BTreeMap<String, OpenTrack>,
    pub total_steps: usize,
    pub pending_bytes: usize,
    /// Why the faces did not fit the tracks so far.
    unfitted_faces: Option<Error>,
}

impl<'a> Compressor<'a> {
    pub fn create(
        output: &Path,
        options: &'a Options,
        mut inputs: Vec<PathBuf>,
        total_steps: usize,
    ) -> Result<Self> {
        options.validate()?;
        inputs.extend(options.mesh.iter().chain(&options.attach).cloned());
        let store = Store::create(output, options.overwrite, inputs)?;
        Ok(Self {
            options,
            manifest: Manifest {
                model: options.model,
                ..Manifest::default()
            },
            trainer: Trainer::new(
                options.device,
                options.model != Model::Field || options.effort == Effort::Max,
            )?,
            meshes: Meshes::new(options.mesh.as_deref(), output)?,
            store,
            ledger: Ledger::default(),
            open: BTreeMap::new(),
            total_steps,
            pending_bytes: 0,
            unfitted_faces: None,
        })
    }

    /// Returns the track of each step.
    pub fn push(&mut self, steps: Vec<(Source, Step)>) -> Result<Vec<usize>> {
        let frames = |(source, step): &(Source, Step)| {
            step.arrays
                .par_iter()
                .map(|(key, array)| frame_for(self.options, source, step, key, array))
                .collect()
        };
        let frames: Vec<Vec<_>> = steps.par_iter().map(frames).collect();
        steps
            .into_iter()
            .zip(frames)
            .map(|((source, step), frames)| self.push_one(&source, step, frames))
            .collect()
    }

    fn push_one(
        &mut self,
        source: &Source,
        mut step: Step,
        mut frames: Vec<Option<Frame>>,
    ) -> Result<usize> {
        let number = step.number;
        if let Some(open) = self.open.get(&source.series) {
            let latest = self.manifest.tracks[open.index]
                .steps
                .last()
                .map_or(i64::MIN, |step| step.number);
            ensure!(
                latest < number,
                Input,
                "step {number} follows step {latest}; steps must ascend"
            );
        }
        let carries_on = self.open.get(&source.series).is_some_and(|open| {
            Arc::ptr_eq(&open.mesh, &step.mesh) || can_follow(&open.mesh, &step.mesh)
        });
        if !carries_on {
            self.start_track(source, &step)?;
        }
        let open = self
            .open
            .get_mut(&source.series)
            .expect("the track was just started");
        let track = &mut self.manifest.tracks[open.index];
        if let (Points::Listed(points), false) =
            (step.mesh.points(), step.mesh.points() == open.mesh.points())
        {
            step.arrays.push((
                FieldKey::new("Points", Place::Motion, points),
                points.clone(),
            ));
            frames.push(None);
        }
        let mesh = track
            .steps
            .first()
            .map_or_else(|| self.meshes.add(&step.mesh), |first| first.mesh);
        track.steps.push(StepRecord {
            number,
            time: step.time.or(self.options.dt.map(|dt| dt * number as f64)),
            mesh,
        });
        self.ledger
            .note_step(open.index, number, self.meshes.name(mesh));
        for ((key, array), frame) in step.arrays.into_iter().zip(frames) {
            self.ledger.note_array(open.index, &key, number, &array);
            ensure!(
                (key.scalar, key.components) == (array.scalar(), array.components()),
                Input,
                "array {} at step {number} is not of its key's type",
                key.name
            );
            let at = *open.keys.entry(key).or_insert_with_key(|key| {
                track.fields.push(Field {
                    key: key.clone(),
                    bound: bound_for(self.options, key, source),
                    runs: Vec::new(),
                });
                open.fields.push(PendingField::default());
                track.fields.len() - 1
            });
            let field = &mut track.fields[at];
            ensure!(
                field
                    .runs
                    .iter()
                    .all(|run| run.steps.last() != Some(&number)),
                Input,
                "step {number} has two arrays named {}",
                field.key.name
            );
            self.pending_bytes += open.fields[at].add(field, number, array, frame);
        }
        open.pending_steps += 1;
        let (index, steps, memory) = (open.index, open.pending_steps, self.options.memory);
        if steps >= MOST_PENDING_STEPS
            || (self.pending_bytes >= memory && steps.is_multiple_of(WHOLE_WINDOW))
            || self.pending_bytes / 2 >= memory
        {
            self.flush()?;
        }
        Ok(index)
    }

    fn start_track(&mut self, source: &Source, step: &Step) -> Result<()> {
        if self.open.contains_key(&source.series) {
            self.flush()?;
        }
        let mut faces = Vec::new();
        if let Some(folder) = self
            .options
            .faces
            .as_ref()
            .filter(|_| !step.mesh.topology().group("Cells").1.is_empty())
        {
            match Face::load_all(folder, step) {
                Ok(found) => faces = found,
                Err(cause) => self.unfitted_faces = self.unfitted_faces.take().or(Some(cause)),
            }
        }
        let names: Vec<_> = step
            .arrays
            .iter()
            .map(|(key, _)| key.name.as_str())
            .collect();
        let (points, cells) = (
            step.mesh.points().count(),
            step.mesh.topology().cell_count(),
        );
        self.options.tell(Event::Found(format!(
            "{}: {points} points and {cells} cells from step {}, with {}",
            source.series,
            step.number,
            if names.is_empty() {
                "no arrays".into()
            } else {
                names.join(", ")
            }
        )));
        let open = OpenTrack {
            index: self.manifest.tracks.len(),
            mesh: step.mesh.clone(),
            fields: Vec::new(),
            keys: HashMap::new(),
            pending_steps: 0,
            is_image: source.is_image,
        };
        self.open.insert(source.series.clone(), open);
        self.manifest.tracks.push(Track {
            series: source.series.clone(),
            steps: Vec::new(),
            fields: Vec::new(),
            faces,
        });
        Ok(())
    }

    /// Says that the open tracks get no more steps. Small ones wait, to be coded side by side.
    pub fn end_series(&mut self) -> Result<()> {
        if self.pending_bytes + self.meshes.pending_bytes() >= self.options.memory / 8
            || self.open.len() >= 64
        {
            self.flush()?;
            self.open.clear();
        }
        Ok(())
    }

    fn ensure_faces_are_used(&self) -> Result<()> {
        if self.options.faces.is_none()
            || self
                .manifest
                .tracks
                .iter()
                .any(|track| !track.faces.is_empty())
        {
            return Ok(());
        }
        Err(self
            .unfitted_faces
            .clone()
            .unwrap_or_else(|| error!(Usage, "faces were given, but there is no volume mesh")))
    }

    pub fn finish(mut self, before_rename: impl FnOnce() -> Result<()>) -> Result<Compressed> {
        let tracks = &self.manifest.tracks;
        let fields = || tracks.iter().flat_map(|track| &track.fields);
        if tracks.is_empty() {
            ensure!(
                !self.manifest.attachments.is_empty(),
                Usage,
                "there are no steps to compress"
            );
        } else {
            self.options.check_names(
                &fields()
                    .map(|field| field.key.name.clone())
                    .collect::<BTreeSet<_>>(),
            )?;
            self.ensure_faces_are_used()?;
            self.meshes.ensure_reference_is_used()?;
        }
        let mut warnings: Vec<_> = tracks.iter().filter_map(Track::gap).collect();
        let is_unbounded = |name: &str| {
            !tracks.is_empty()
                && fields()
                    .filter(|field| field.key.name == name)
                    .all(|field| field.bound == Bound::EXACT)
        };
        let pointless = self
            .options
            .named_bounds
            .iter()
            .filter(|(name, bound)| *bound != Bound::EXACT && is_unbounded(name));
        warnings.extend(pointless.map(|(name, _)| {
            format!("{name} is stored exactly: only floating-point data on points or cells takes a bound")
        }));

        self.flush()?;
        self.manifest.meshes = self.meshes.into_records();
        let path = self.store.path().to_owned();
        let read_back = |written: &Path| {
            self.ledger.read_back(written)?;
            Archive::open(written)?.find_referred_meshes()
        };
        self.store
            .finish(&Contents::Results(self.manifest), read_back, before_rename)?;
        let summary = Archive::open(&path)?.summary();
        let is_costly = |field: &&FieldSummary| {
            field.bound == Bound::EXACT
                && field.bytes > COSTLY_BYTES
                && field.key.scalar.is_float()
                && field.key.place != Place::Motion
        };
        let was_not_asked = |field: &&FieldSummary| {
            self.options.bound != Bound::EXACT
                && self.options.named_bound(&field.key.name).is_none()
        };
        let costly = summary
            .tracks
            .iter()
            .flat_map(|track| &track.fields)
            .filter(is_costly)
            .filter(was_not_asked);
        warnings.extend(costly.map(|field| {
            format!(
                "{} is stored exactly; whole numbers count as ids unless a bound names their field",
                field.label
            )
        }));
        Ok(Compressed {
            summary,
            device: self.trainer.device_name(),
            left_out: Vec::new(),
            warnings,
        })
    }
}

/// Whether `next` is the same mesh, perhaps with its points moved.
fn can_follow(mesh: &Mesh, next: &Mesh) -> bool {
    let are_listed = matches!(
        (mesh.points(), next.points()),
        (Points::Listed(_), Points::Listed(_))
    );
    mesh.has_cells_of(next) && (are_listed || mesh.points() == next.points())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::manifest::Coding;
    use crate::series::{Array, CellKind};

    /// Compresses two windows of two fields, with a slip in the bookkeeping after they were checked.
    fn compress_with(slip: impl FnOnce(&mut Track)) -> Result<Compressed> {
        let points: Vec<_> = (0..1500).map(|at| f64::from(at / 3)).collect();
        let mesh = Arc::new(Mesh::uniform(
            Array::new(3, &points)?,
            CellKind::Vertex,
            (0..500).collect(),
        )?);
        let wave = |phase: i64| {
            Array::new(
                1,
                &Vec::from_iter((0..500).map(|at| ((at + phase) as f64 / 40.0).sin())),
            )
        };
        let folder = tempfile::tempdir()?;
        let options = Options {
            effort: Effort::Fast,
            ..Options::default()
        };
        let mut compressor =
            Compressor::create(&folder.path().join("a.nrf"), &options, Vec::new(), 0)?;
        for number in 0..64 {
            let step = Step::new(number, None, mesh.clone());
            let step = step.with("p", Place::Point, wave(number)?).with(
                "q",
                Place::Point,
                wave(-3 * number)?,
            );
            compressor.push(vec![(
                Source {
                    series: "result".into(),
                    last: None,
                    is_image: false,
                },
                step,
            )])?;
        }
        compressor.flush()?;
        slip(&mut compressor.manifest.tracks[0]);
        let result = compressor.finish(|| Ok(()));
        assert_eq!(
            folder.path().read_dir()?.count(),
            usize::from(result.is_ok())
        );
        result
    }

    #[test]
    fn an_archive_that_leads_to_other_units_than_were_checked_gets_no_name() {
        assert!(compress_with(|_| {}).is_ok());
        let slips: [fn(&mut Track); 5] = [
            |track| track.fields[0].runs[0].units.reverse(),
            |track| track.fields[0].runs[0].steps.swap(3, 4),
            |track| track.fields[0].runs = track.fields[1].runs.clone(),
            |track| drop(track.fields[1].runs.pop()),
            |track| {
                track.fields[0].runs[0].coding =
                    Coding::Exact(vec![0; track.fields[0].runs[0].windows.len()])
            },
        ];
        for slip in slips {
            let message = compress_with(slip).unwrap_err().to_string();
            assert!(
                message.contains("reading it back failed: field"),
                "{message}"
            );
        }
    }
}
