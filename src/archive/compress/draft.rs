//! An archive being written: its file, its manifest so far, and the ledger of what went in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::job::{Job, Offer, Outcome, StoredGuide};
use super::maker::maker;
use super::meshes::{LENT, Meshes};
use super::options::{Event, Options};
use crate::archive::ledger::{Fingerprint, Ledger};
use crate::archive::read::{Archive, OpenOptions, Stored};
use crate::archive::store::Store;
use crate::codec::field::Guide;
use crate::error::Result;
use crate::fit::Fitter;
use crate::fit::coordinate::{self, Group, Progress, Target, Trained};
use crate::fit::exact::ExactWindow;
use crate::fit::field::Encoded;
use crate::fit::mesh::EncodedMesh;
use crate::fit::original::Original;
use crate::format::{
    Bounded, Coding, Contents, GuideKind, GuideRecord, Kind, Manifest, NetworkShare, record,
};
use crate::series::Description;

pub struct DraftArchive {
    pub store: Store,
    pub manifest: Manifest,
    pub meshes: Meshes,
    pub ledger: Ledger,
}

/// One network for `jobs`, which share their places and steps.
fn train_network(jobs: &[&mut Job], options: &Options, fitter: Fitter) -> Result<Trained> {
    let first = &jobs[0];
    let wholes = |job: &&mut Job| job.open.arrays.iter().map(Original::whole).collect();
    let arrays: Vec<Vec<_>> = jobs.iter().map(wholes).collect::<Result<_>>()?;
    let targets = jobs.iter().zip(&arrays).map(|(job, arrays)| Target {
        arrays,
        frames: &job.open.frames,
    });
    let group = Group {
        fields: targets.collect(),
        coordinates: &first.coordinates,
        numbers: &first.open.numbers,
    };
    let settings = if first.is_image {
        options.settings.for_image(first.coordinates.len())
    } else {
        options.settings.clone()
    };
    let observer = |Progress {
                        iteration,
                        iterations,
                        loss,
                    }| {
        options.tell(Event::Loss {
            iteration,
            iterations,
            loss,
        })
    };
    coordinate::train(&group, options.model, &settings, fitter, observer)
}

/// Fails unless every mesh that the archive only refers to is where it says.
fn find_referred_meshes(archive: &Archive) -> Result<()> {
    for (index, mesh) in archive.stored().manifest.meshes.iter().enumerate() {
        if mesh.reference().is_some_and(|file| file != LENT) {
            archive.stored_mesh(index)?;
        }
    }
    Ok(())
}

impl DraftArchive {
    pub fn create(output: &Path, options: &Options, inputs: Vec<PathBuf>) -> Result<Self> {
        let description = options.description.over(&Description::default());
        description.validate()?;
        Ok(Self {
            store: Store::create(output, options.overwrite, inputs)?,
            manifest: Manifest {
                model: options.model,
                description,
                makers: vec![maker(options)],
                ..Manifest::default()
            },
            meshes: Meshes::new(options.mesh.as_deref(), output)?,
            ledger: Ledger::default(),
        })
    }

    /// Trains and stores coordinate networks, and makes them the guides of the bounded `jobs`.
    pub fn add_networks(
        &mut self,
        jobs: &mut [Job],
        options: &Options,
        fitter: Fitter,
    ) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<&mut Job>>::new();
        for job in jobs.iter_mut().filter(|job| !job.is_exact()) {
            let shared = (job.id.field.track, job.key.place, job.open.numbers.clone());
            groups.entry(shared).or_default().push(job);
        }
        for group in groups.into_values() {
            let Trained { network, guides } = train_network(&group, options, fitter)?;
            let bytes = record::to_bytes(&network);
            let fingerprint = Fingerprint::of(&[&bytes]);
            let blob = self.store.put(Kind::Network, bytes)?;
            for (job, guide) in group.into_iter().zip(guides) {
                let share = NetworkShare {
                    network: blob.clone(),
                    first_output: guide.first_output,
                    times: guide.times.clone(),
                };
                job.network = Some(StoredGuide {
                    fingerprint: Fingerprint::of_network_share(
                        fingerprint,
                        guide.first_output,
                        &guide.times,
                    ),
                    record: GuideRecord {
                        kind: GuideKind::Network(share),
                        sources: Vec::new(),
                    },
                    guide: Guide::Network(guide),
                });
            }
        }
        Ok(())
    }

    /// What is written so far, for reading.
    pub fn as_stored(&self, options: &OpenOptions) -> Result<Stored> {
        let manifest = Manifest {
            meshes: self.meshes.records().into(),
            tracks: self.manifest.tracks.clone(),
            ..Manifest::default()
        };
        Ok(Stored::without_files(
            self.store.path(),
            self.store.reader()?,
            manifest,
            options,
        ))
    }

    pub fn store_meshes(&mut self, encoded: Vec<EncodedMesh>) -> Result<()> {
        self.meshes
            .store_pending(encoded, &mut self.store, &mut self.ledger)
    }

    pub fn store_run(&mut self, job: Job, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Exact(windows) => self.store_exact(&job, windows),
            Outcome::Bounded(encoded, offer) => self.store_bounded(job, encoded, offer),
        }
    }

    fn store_exact(&mut self, job: &Job, windows: Vec<ExactWindow>) -> Result<()> {
        let mut originals = job.open.arrays.iter();
        let run = self.manifest.run_mut(job.id);
        run.coding = Coding::Exact(windows.iter().map(|window| window.hash).collect());
        for ExactWindow {
            arrays,
            hash,
            payload,
        } in windows
        {
            let fingerprint = Fingerprint::EXACT_RUN.and(&[&payload, &hash.to_le_bytes()[..]]);
            self.ledger
                .note_checked(fingerprint, originals.by_ref().take(arrays));
            run.windows.push(arrays);
            run.units.push(self.store.put(Kind::Exact, payload)?);
        }
        Ok(())
    }

    fn store_bounded(&mut self, job: Job, encoded: Encoded, offer: Option<Offer>) -> Result<()> {
        let mesh = self.manifest.tracks[job.id.field.track].steps[0].mesh;
        let of_formula = |Offer { formula, sources }| {
            let fingerprint = Fingerprint::of_formula(&self.manifest, &formula, &sources);
            let kind = GuideKind::Formula(formula);
            (GuideRecord { kind, sources }, fingerprint)
        };
        let network = job.network.map(|own| (own.record, own.fingerprint));
        let (guide, of_guide) = network.or(offer.map(of_formula)).unzip();
        let shared = Fingerprint::of_bounded_run(&encoded.header, self.meshes.name(mesh), of_guide);
        let mut originals = job.open.arrays.iter();
        let blocks = encoded.units.len() / encoded.windows.len();
        for (&count, units) in encoded.windows.iter().zip(encoded.units.chunks(blocks)) {
            self.ledger
                .note_checked(shared.and(units), originals.by_ref().take(count));
        }

        let run = self.manifest.run_mut(job.id);
        run.coding = Coding::Bounded(Box::new(Bounded {
            header: self.store.put(Kind::Segment, encoded.header)?,
            mesh,
            guide,
            errors: encoded.errors,
            weight_bytes: encoded.weight_bytes as u64,
        }));
        run.windows = encoded.windows;
        for unit in encoded.units {
            run.units.push(self.store.put(Kind::Unit, unit)?);
        }
        Ok(())
    }

    /// Reads the archive back, and gives it its name.
    pub fn finish(mut self, before_rename: impl FnOnce() -> Result<()>) -> Result<()> {
        self.manifest.meshes = self.meshes.records().into();
        let read_back = |written: &Path| {
            self.ledger.read_back(written)?;
            find_referred_meshes(&Archive::open(written)?)
        };
        self.store
            .finish(&Contents::Results(self.manifest), read_back, before_rename)
    }
}
