//! Tallies the steps of an archive.

use std::collections::HashMap;

use super::interval::{Schedule, numbers};
use super::readings::{Instant, PER_VECTOR, ensure_covers};
use super::rig::Rig;
use super::tally::Tally;
use crate::archive::{Archive, Field, Track};
use crate::error::Result;
use crate::hemo::motion::Pose;
use crate::series::Place;

/// By step number.
fn bounds_of(field: Field) -> Result<HashMap<i64, f64>> {
    let errors = field.errors()?.into_iter();
    Ok(errors.map(|error| (error.number, error.bound)).collect())
}

pub fn tally_archive<'a>(
    archive: &Archive,
    track: Track,
    rig: &'a Rig,
    schedule: &Schedule,
    rest: &Pose,
) -> Result<Tally<'a>> {
    let fields = &rig.sources.fields;
    let bounds: Vec<_> = fields
        .iter()
        .copied()
        .map(bounds_of)
        .collect::<Result<_>>()?;
    let mut of_points = HashMap::new();
    for field in track.all_fields() {
        if field.key().place == Place::Motion {
            of_points.extend(bounds_of(field)?);
        }
    }
    let mut tally = Tally::new(rig);
    archive.for_each_step(fields, &numbers(&schedule.all), |number, arrays| {
        for (&field, array) in fields.iter().zip(arrays) {
            ensure_covers(field, array)?;
        }
        let bounds = Vec::from_iter(bounds.iter().map(|own| own[&number]));
        let mut pose = rest.clone();
        if let Some(field) = track.motion_at(number) {
            let points = archive.read(field, number)?;
            ensure_covers(field, &points)?;
            pose.moved = Some(points);
            pose.slack += PER_VECTOR * of_points[&number] * pose.scale;
        }
        if let Some(source) = rig.displacement {
            pose.displacement = Some(arrays[source].clone());
            pose.slack += PER_VECTOR * bounds[source];
        }
        let instant = Instant {
            arrays,
            bounds: &bounds,
            pose,
        };
        tally.add(&instant, schedule.weight_of(number))
    })?;
    Ok(tally)
}
