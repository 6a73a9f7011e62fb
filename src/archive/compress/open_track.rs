//! A track that is still taking steps, with its runs that wait to be coded.

use std::collections::HashMap;
use std::sync::Arc;

use super::bounds::bound_for;
use super::job::Job;
use super::options::Options;
use super::pending::{OpenRun, PendingField};
use crate::codec::field::Warp;
use crate::codec::field::formula::Site;
use crate::disk::Scratch;
use crate::error::Result;
use crate::fit::guides::Timeline;
use crate::fit::original::tiling;
use crate::fit::warp;
use crate::format::{FieldId, FieldRecord, Manifest, RunId, TrackRecord};
use crate::geometry::Body;
use crate::kept::Tiling;
use crate::layouts::Origin;
use crate::series::{Array, FieldKey, MOTION_NAME, Mesh, Place, Points};

/// The track that a series is on now.
pub struct OpenTrack {
    pub index: usize,
    pub body: Arc<Body>,
    warp: Option<Warp>,
    pub origin: Origin,
    pub fields: Vec<PendingField>,
    keys: HashMap<FieldKey, usize>,
    pub timeline: Timeline,
    pub pending_steps: usize,
    /// What its latest step added.
    pub step_bytes: usize,
    /// For the places that have had fields staged.
    tilings: HashMap<Place, Arc<Tiling>>,
}

impl OpenTrack {
    pub fn new(index: usize, mesh: Arc<Mesh>, origin: Origin) -> Self {
        Self {
            index,
            warp: warp::evening(&mesh),
            body: Arc::new(Body::new(mesh)),
            origin,
            fields: Vec::new(),
            keys: HashMap::new(),
            timeline: Timeline::default(),
            pending_steps: 0,
            step_bytes: 0,
            tilings: HashMap::new(),
        }
    }

    /// Whether `next` is the same mesh, perhaps with its points moved.
    pub fn can_take(&self, next: &Arc<Mesh>) -> bool {
        let mesh = &self.body.mesh;
        Arc::ptr_eq(mesh, next) || mesh.can_move_to(next)
    }

    /// The points of `mesh`, if they are not where they were at the track's first step.
    pub fn motion(&self, mesh: &Mesh) -> Option<(FieldKey, Arc<Array>)> {
        match mesh.points() {
            Points::Listed(points) if mesh.points() != self.body.mesh.points() => Some((
                FieldKey::new(MOTION_NAME, Place::Motion, points),
                points.clone(),
            )),
            _ => None,
        }
    }

    pub fn field_index(
        &mut self,
        track: &mut TrackRecord,
        key: FieldKey,
        options: &Options,
    ) -> usize {
        *self.keys.entry(key).or_insert_with_key(|key| {
            track.fields.push(FieldRecord {
                key: key.clone(),
                bound: bound_for(options, key, self.origin),
                runs: Vec::new(),
            });
            self.fields.push(PendingField::default());
            track.fields.len() - 1
        })
    }

    /// A job for each run that waits and `is_taken`. Its `steps`, windows and offers are yet to be set.
    pub fn take_jobs(&mut self, manifest: &Manifest, is_taken: fn(&OpenRun) -> bool) -> Vec<Job> {
        let mut jobs = Vec::new();
        let mut coordinates = HashMap::new();
        for (field, pending) in self.fields.iter_mut().enumerate() {
            let field = FieldId {
                track: self.index,
                field,
            };
            let key = &manifest.field(field).key;
            let locate = || Arc::new(site(&self.body, key.place).coordinates());
            for open in pending.open.extract_if(.., |open| is_taken(open)) {
                jobs.push(Job {
                    id: RunId {
                        field,
                        run: open.run,
                    },
                    key: key.clone(),
                    steps: 0.0,
                    is_image: self.origin.is_image,
                    coordinates: if open.is_exact() {
                        Arc::default()
                    } else {
                        coordinates.entry(key.place).or_insert_with(locate).clone()
                    },
                    warp: self.warp,
                    windows: Vec::new(),
                    network: None,
                    offers: Vec::new(),
                    open,
                });
            }
        }
        jobs
    }

    /// Moves the arrays of its bounded runs to the `scratch` file.
    pub fn stage(&mut self, manifest: &Manifest, scratch: &Arc<Scratch>) -> Result<()> {
        let records = &manifest.tracks[self.index].fields;
        for (pending, record) in self.fields.iter_mut().zip(records) {
            let place = record.key.place;
            for open in pending.open.iter_mut().filter(|open| !open.is_exact()) {
                let tile = || Arc::new(tiling(&site(&self.body, place).coordinates()));
                let tiling = self.tilings.entry(place).or_insert_with(tile);
                for array in &mut open.arrays {
                    array.stage(scratch, tiling)?;
                }
            }
        }
        Ok(())
    }
}

pub fn site(body: &Arc<Body>, place: Place) -> Site {
    Site {
        body: body.clone(),
        place,
    }
}
