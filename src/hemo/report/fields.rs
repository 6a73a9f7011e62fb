//! Finds the track and the fields that a report is about.

use super::options::ReportOptions;
use crate::archive::{Archive, Field, Track};
use crate::error::{Result, ensure, error};
use crate::hemo::tally::Factors;
use crate::series::Place;

const VELOCITY: [&str; 2] = ["velocity", "u"];
const PRESSURE: [&str; 2] = ["pressure", "p"];
const WSS: [&str; 3] = ["wss", "vwss", "wallshearstress"];
/// OpenFOAM's names. Its incompressible solvers divide these fields by the density.
const KINEMATIC: [&str; 6] = [
    "p",
    "p_0",
    "p_rgh",
    "pMean",
    "wallShearStress",
    "wallShearStressMean",
];

pub struct Fields<'a> {
    pub track: Track<'a>,
    pub velocity: Field<'a>,
    pub pressure: Field<'a>,
    pub stored_shear: Option<Field<'a>>,
    pub factors: Factors,
    /// The names of the fields that the density multiplies.
    pub kinematic: Vec<String>,
}

fn find<'a>(
    archive: &'a Archive,
    track: Track<'a>,
    named: Option<&str>,
    usual: &[&str],
) -> Result<Option<Field<'a>>> {
    let is_on_points = |field: &Field| field.key().place == Place::Point;
    if let Some(name) = named {
        let candidates = archive.fields_named(Some(track), name)?;
        let found = candidates.into_iter().find(is_on_points);
        ensure!(found.is_some(), Usage, "{name} is not on the mesh's points");
        return Ok(found);
    }
    let called = |name: &&str| {
        track
            .fields()
            .filter(is_on_points)
            .find(|&field| field.key().name.eq_ignore_ascii_case(name))
    };
    Ok(usual.iter().find_map(called))
}

/// The tracks that have a velocity on an unstructured mesh.
pub fn flow_tracks<'a>(
    archive: &'a Archive,
    options: &ReportOptions,
) -> impl Iterator<Item = Track<'a>> {
    archive.tracks().filter(|&track| {
        let velocity = find(archive, track, options.velocity.as_deref(), &VELOCITY);
        let mesh = || archive.mesh(track, track.steps()[0].number);
        matches!(velocity, Ok(Some(_)))
            && mesh().is_ok_and(|mesh| mesh.topology().is_unstructured())
    })
}

fn choose_track<'a>(archive: &'a Archive, options: &ReportOptions) -> Result<Track<'a>> {
    if options.track.is_none() && archive.tracks().len() > 1 {
        let candidates: Vec<_> = flow_tracks(archive, options).collect();
        if let [only] = candidates[..] {
            return Ok(only);
        }
    }
    archive.track(options.track.as_deref())
}

impl<'a> Fields<'a> {
    pub fn choose(archive: &'a Archive, options: &ReportOptions) -> Result<Self> {
        let track = choose_track(archive, options)?;
        let required = |named: &Option<String>, usual: &[&str]| {
            find(archive, track, named.as_deref(), usual)?.ok_or_else(|| {
                error!(
                    Usage,
                    "no point field is called {0}; name it with --{0}. Values on cells will not do",
                    usual[0]
                )
            })
        };
        let velocity = required(&options.velocity, &VELOCITY)?;
        let pressure = required(&options.pressure, &PRESSURE)?;
        let stored_shear = find(archive, track, options.wss.as_deref(), &WSS)?;
        let components = velocity.key().components;
        ensure!(
            components == 3,
            Input,
            "the velocity has {components} components, not 3"
        );

        let mut kinematic = Vec::new();
        let mut factor = |field: Field| {
            let name = &field.key().name;
            if !KINEMATIC.contains(&name.as_str()) {
                return Ok(1.0);
            }
            kinematic.push(name.clone());
            options.density.ok_or_else(|| {
                error!(
                    Usage,
                    "{name} is OpenFOAM's name for a stress divided by the density; give --density in the file's units, or --density 1 if it is a true one"
                )
            })
        };
        let factors = Factors {
            pressure: factor(pressure)?,
            shear: stored_shear.map_or(Ok(1.0), factor)?,
        };
        Ok(Self {
            track,
            velocity,
            pressure,
            stored_shear,
            factors,
            kinematic,
        })
    }

    /// Velocity, pressure, and the field that shear comes from.
    pub fn all(&self) -> [Field<'a>; 3] {
        [
            self.velocity,
            self.pressure,
            self.stored_shear.unwrap_or(self.velocity),
        ]
    }
}
