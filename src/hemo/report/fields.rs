//! Finds the track and the fields that a report is about.

use itertools::Itertools;

use super::options::ReportOptions;
use crate::archive::{Archive, Field, Track, some_of};
use crate::error::{Result, bail, ensure, error};
use crate::hemo::motion::{displacement, is_on_nodes_in_space};
use crate::hemo::volumes::is_volume;
use crate::series::{FieldKey, Place};

pub const VELOCITY: [&str; 2] = ["velocity", "u"];
pub const PRESSURE: [&str; 2] = ["pressure", "p"];
pub const WSS: [&str; 3] = ["wss", "vwss", "wallshearstress"];

/// Those of the volume.
pub struct Fields<'a> {
    pub track: Track<'a>,
    pub velocity: Field<'a>,
    pub pressure: Field<'a>,
    /// The same two as the solver had them, where those on points are only means of these.
    pub on_cells: Option<[Field<'a>; 2]>,
    pub shear: Option<Field<'a>>,
    /// What shear is called, here or on a patch.
    pub shear_names: Vec<&'a str>,
    pub displacement: Option<Field<'a>>,
}

/// The field at `place` that has the earliest of the `names`, in any case.
pub fn called<'a>(track: Track<'a>, names: &[&str], place: Place) -> Option<Field<'a>> {
    let with_name = |name: &&str| {
        let own = || track.fields().filter(|field| field.key().place == place);
        let exactly = own().find(|field| field.key().name == *name);
        exactly.or_else(|| own().find(|field| field.key().name.eq_ignore_ascii_case(name)))
    };
    names.iter().find_map(with_name)
}

/// On points if it is there, and else on cells.
fn find<'a>(
    archive: &'a Archive,
    track: Track<'a>,
    named: Option<&str>,
    usual: &[&str],
) -> Result<Option<Field<'a>>> {
    let places = [Place::Point, Place::Cell];
    let Some(name) = named else {
        return Ok(places.iter().find_map(|&own| called(track, usual, own)));
    };
    let candidates = archive.fields_named(Some(track), name)?;
    let at = |place: &Place| candidates.iter().find(|own| own.key().place == *place);
    let found = places.iter().find_map(at).copied();
    ensure!(
        found.is_some(),
        Usage,
        "{name} is on neither the mesh's points nor its cells"
    );
    Ok(found)
}

/// The volumes that have a velocity.
pub fn flow_tracks<'a>(archive: &'a Archive, options: &ReportOptions) -> Vec<Track<'a>> {
    let has_flow = |&track: &Track| {
        let velocity = find(archive, track, options.velocity.as_deref(), &VELOCITY);
        matches!(velocity, Ok(Some(_))) && is_volume(archive, track)
    };
    archive.tracks().filter(has_flow).collect()
}

fn choose_track<'a>(
    archive: &'a Archive,
    flows: &[Track<'a>],
    options: &ReportOptions,
) -> Result<Track<'a>> {
    match (&options.track, flows) {
        (Some(name), _) => archive.track(Some(name)),
        (None, &[only]) => Ok(only),
        (None, []) => {
            let volume = archive.tracks().find(|&track| is_volume(archive, track));
            volume.ok_or_else(|| {
                error!(
                    Input,
                    "a report needs a mesh of volume cells, and no track has one"
                )
            })
        }
        (None, _) => {
            let names = Vec::from_iter(flows.iter().map(|track| track.name().to_owned()));
            bail!(
                Usage,
                "choose a track with --track from: {}",
                some_of(&names)
            )
        }
    }
}

/// Other solvers call a pressure `p` too, but not their velocity `U`.
pub fn is_openfoams(velocity: Field) -> bool {
    matches!(velocity.key().name.as_str(), "U" | "U_0" | "UMean")
}

fn ensure_components(field: Field, wanted: usize) -> Result<Field> {
    let components = field.key().components;
    ensure!(
        components == wanted,
        Input,
        "{} has {components} component(s), not {wanted}",
        field.label()
    );
    Ok(field)
}

impl<'a> Fields<'a> {
    /// `flows` are the [`flow_tracks`].
    pub fn choose(
        archive: &'a Archive,
        flows: &[Track<'a>],
        options: &'a ReportOptions,
    ) -> Result<Self> {
        let track = choose_track(archive, flows, options)?;
        let required = |named: &Option<String>, usual: &[&str], components: usize| {
            let missing = || {
                let labels = track.fields().map(Field::label).join(", ");
                error!(
                    Usage,
                    "no field is called {0}; name it with --{0}. The fields are: {labels}",
                    usual[0]
                )
            };
            let field = find(archive, track, named.as_deref(), usual)?;
            ensure_components(field.ok_or_else(missing)?, components)
        };
        let (shear, shear_names) = match options.wss.as_deref() {
            // In the cells of OpenFOAM's volume it is zero.
            None => (called(track, &WSS, Place::Point), WSS.into()),
            Some(name) => {
                // It may be on a patch alone.
                let anywhere = archive.fields_named(None, name)?;
                let own = find(archive, track, Some(name), &[]).ok().flatten();
                (own, vec![anywhere[0].key().name.as_str()])
            }
        };
        let displacement = match options.displacement.as_deref() {
            None => displacement(track),
            Some("none") => None,
            Some(name) => {
                let named = archive.fields_named(Some(track), name)?;
                let found = named.into_iter().find(is_on_nodes_in_space);
                let unfit = || error!(Usage, "{name} is no vector on the mesh's points");
                Some(found.ok_or_else(unfit)?)
            }
        };
        let velocity = required(&options.velocity, &VELOCITY, 3)?;
        let pressure = required(&options.pressure, &PRESSURE, 1)?;
        // `foamToVTK` writes every field twice.
        let twin = |field: Field| {
            let on_cells = FieldKey {
                place: Place::Cell,
                ..field.key().clone()
            };
            track
                .find(&on_cells)
                .filter(|own| own.steps() == field.steps())
        };
        let twins = twin(velocity).zip(twin(pressure));
        Ok(Self {
            track,
            velocity,
            pressure,
            on_cells: twins.filter(|_| is_openfoams(velocity)).map(Into::into),
            shear: shear.map(|own| ensure_components(own, 3)).transpose()?,
            shear_names,
            displacement,
        })
    }

    pub fn moves(&self) -> bool {
        self.track.moves() || self.displacement.is_some()
    }
}
