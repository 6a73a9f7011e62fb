//! Gathers the fields of one time, and puts slots in the place of their lists.

use std::sync::Arc;

use itertools::Itertools;

use super::dictionary::Dictionary;
use super::domain::Domain;
use super::field::{INNER_FACES, VOLUME, add_field};
use super::field_file::FieldFile;
use super::file::Cuts;
use super::scanner::{List, Values};
use super::units::units_of;
use crate::error::{Result, error};
use crate::layouts::reading::Origin;
use crate::layouts::templates::{Content, Cut, Recorder, Slot, series_name};
use crate::series::{Array, Place, Places, Scalar, Step, UNITS_NAME};

/// What every series has at one time.
pub struct Time<'a> {
    domain: &'a Domain,
    /// The volume's, that of the inner faces, and those of the patches.
    pub steps: Vec<Step>,
    /// The fewest that any list will be printed with.
    digits: Option<usize>,
    units: Vec<String>,
}

/// Every list in a dictionary and below it.
fn lists_in(dictionary: &Dictionary) -> Vec<&List> {
    let values = dictionary
        .entries
        .iter()
        .filter_map(|(_, entry)| entry.values.as_ref());
    let own = values.filter_map(|values| match values {
        Values::Listed(list) if !list.bytes.is_empty() => Some(list),
        _ => None,
    });
    own.chain(
        dictionary
            .children
            .iter()
            .flat_map(|(_, child)| lists_in(child)),
    )
    .collect()
}

impl<'a> Time<'a> {
    /// `folder` is what the names of its series start with.
    pub fn new(domain: &'a Domain, folder: &str, number: i64, time: f64) -> Self {
        let step = |series: String, mesh: &Arc<_>| {
            Step::new(number, Some(time), Arc::clone(mesh)).in_series(&series)
        };
        let mut steps = vec![
            step(series_name(folder, "internalMesh"), &domain.volume),
            step(series_name(folder, "internalFaces"), &domain.inner_faces),
        ];
        steps[VOLUME].faces = domain.named_faces.clone();
        for patch in &domain.patches {
            let group = series_name(folder, if patch.is_seams { "seams" } else { "boundary" });
            steps.push(step(series_name(&group, &patch.name), &patch.mesh));
        }
        Self {
            domain,
            steps,
            digits: None,
            units: Vec::new(),
        }
    }

    /// Puts a slot in the place of a `list` that will be printed with its own digits.
    pub fn cut(
        &mut self,
        step: usize,
        content: Content,
        places: Places,
        list: &List,
        recorder: &mut Recorder,
    ) -> Result<Cut> {
        self.digits = self.digits.into_iter().chain(list.spelling.digits()).min();
        let step = &self.steps[step];
        let series = recorder.series(&step.series);
        let slot = Slot {
            series,
            content,
            places,
            spelling: list.spelling.clone(),
        };
        recorder.values(&slot, step.number).map(Cut::Part)
    }

    /// Returns the cuts for each of the `files`, which have the field `name` for all ranks in turn.
    /// The outer error is the recorder's. After an inner one, no step has anything of the field.
    pub fn add(
        &mut self,
        name: &str,
        files: &[FieldFile],
        recorder: &mut Recorder,
    ) -> Result<Result<Vec<Cuts>>> {
        let mut cuts = Vec::from_iter(files.iter().map(|_| Cuts::new()));
        let Some((site, components)) = files.iter().find_map(|file| file.kind) else {
            return Ok(Ok(cuts));
        };
        let dictionaries = files
            .iter()
            .enumerate()
            .flat_map(|(file, own)| own.blocks.iter().map(move |block| (file, block)));
        let dictionaries = dictionaries.collect_vec();
        if dictionaries.len() != self.domain.ranks.len()
            || !files.iter().map(|file| file.kind).all_equal()
        {
            return Ok(Err(error!(
                Input,
                "some rank lacks this field, or has it cut off"
            )));
        }
        let at_rest = Values::Uniform(vec![0.0; components]);
        let offers = match add_field(
            name,
            (site, components),
            &dictionaries,
            &at_rest,
            self.domain,
            &mut self.steps,
        ) {
            Ok(offers) => offers,
            Err(cause) => {
                for step in &mut self.steps {
                    step.arrays.retain(|(key, _)| key.name != name);
                }
                return Ok(Err(cause));
            }
        };
        let mut offers = offers
            .into_iter()
            .into_group_map_by(|offer| (offer.file, offer.list.bytes.start));
        for &(file, dictionary) in &dictionaries {
            for list in lists_in(dictionary) {
                let own = offers.remove(&(file, list.bytes.start)).unwrap_or_default();
                let cut = match own.into_iter().find(|offer| offer.holds(&self.steps)) {
                    Some(offer) => {
                        self.cut(offer.step, offer.content, offer.places, list, recorder)?
                    }
                    None => Cut::Literal {
                        width: list.spelling.width(),
                    },
                };
                cuts[file].push((list.bytes.clone(), cut));
            }
        }
        let units = dictionaries[0]
            .1
            .entry("dimensions")
            .and_then(|own| units_of(&own.words));
        self.units
            .extend(units.map(|units| format!("{name}: {units}\0")));
        Ok(Ok(cuts))
    }

    /// Whether the series of the inner faces has this step.
    pub fn has_inner_faces(&self) -> bool {
        !self.steps[INNER_FACES].arrays.is_empty()
    }

    pub fn push(mut self, recorder: &mut Recorder) -> Result<()> {
        let origin = Origin {
            digits: self.digits,
            ..recorder.origin()
        };
        let mut volume = self.steps.remove(VOLUME);
        if !self.units.is_empty() {
            let units = Array::from_bytes(Scalar::String, 1, self.units.concat().into())?;
            volume = volume.with(UNITS_NAME, Place::Field, units);
        }
        let surfaces = self
            .steps
            .into_iter()
            .filter(|step| !step.arrays.is_empty());
        let surfaces = surfaces.map(|step| {
            (
                Origin {
                    is_patch: true,
                    ..origin
                },
                step,
            )
        });
        recorder.push(surfaces.chain([(origin, volume)]).collect())
    }
}
