//! Puts the fields of one time on the steps of the volume, its inner faces and its patches.

use std::sync::Arc;

use itertools::Itertools;

use super::dictionary::Dictionary;
use super::domain::{Domain, Rank, Stretch};
use super::field_file::{FieldFile, Site, inner_values};
use super::file::Cuts;
use super::scanner::{List, Values};
use super::units::units_of;
use crate::error::{Result, ensure, error};
use crate::layouts::reading::Origin;
use crate::layouts::templates::{Content, Cut, Recorder, Slot, series_name};
use crate::series::{Array, FieldKey, Place, Places, Scalar, Step};

/// The field data that says what `dimensions` does, as `p: m2 s-2`.
const UNITS: &str = "units";
pub const VOLUME: usize = 0;
pub const INNER_FACES: usize = 1;
const FIRST_PATCH: usize = 2;

/// What every series has at one time.
pub struct Time<'a> {
    domain: &'a Domain,
    /// The volume's, that of the inner faces, and those of the patches.
    pub steps: Vec<Step>,
    /// The fewest that any list will be printed with.
    digits: Option<usize>,
    units: Vec<String>,
}

/// One rank's part of a field.
struct Block<'a> {
    /// Among the field's.
    file: usize,
    rank: &'a Rank,
    dictionary: &'a Dictionary,
}

/// Values in a file, and where they go in an array.
struct Source<'a> {
    file: usize,
    values: &'a Values,
    places: Places,
}

/// A list that a slot may take the place of.
struct Offer<'a> {
    file: usize,
    list: &'a List,
    step: usize,
    content: Content,
    places: Places,
}

/// One field while its arrays are made.
struct Field<'a> {
    name: &'a str,
    site: Site,
    components: usize,
    blocks: Vec<Block<'a>>,
    at_rest: &'a Values,
    offers: Vec<Offer<'a>>,
}

impl<'a> Block<'a> {
    fn patch(&self, stretch: &Stretch) -> Option<&'a Dictionary> {
        self.dictionary.child("boundaryField")?.child(&stretch.name)
    }

    fn list_on(&self, stretch: &Stretch) -> Option<&'a List> {
        match self.patch(stretch)?.entry("value")?.values.as_ref()? {
            Values::Listed(list) => Some(list),
            Values::Uniform(_) => None,
        }
    }
}

impl Offer<'_> {
    fn slot(&self, series: usize) -> Slot {
        Slot {
            series,
            content: self.content.clone(),
            places: self.places.clone(),
            spelling: self.list.spelling.clone(),
        }
    }

    fn holds(&self, steps: &[Step]) -> bool {
        self.slot(0).gives(&steps[self.step], &self.list.values)
    }
}

impl<'a> Field<'a> {
    fn range(&self, tuples: &std::ops::Range<usize>) -> Places {
        Places::range(tuples.start * self.components..tuples.end * self.components)
    }

    fn listed(&self, tuples: &Arc<[u32]>) -> Places {
        Places::Listed {
            list: tuples.clone(),
            length: self.components,
        }
    }

    /// Values that are all uniform take the type that the field's lists have elsewhere.
    fn scalar(&self, sources: &[Source]) -> Scalar {
        let inner = self
            .blocks
            .iter()
            .filter_map(|block| inner_values(block.dictionary));
        let mut all = sources.iter().map(|source| source.values).chain(inner);
        let listed = all.find_map(|values| match values {
            Values::Listed(list) => Some(list.values.scalar()),
            Values::Uniform(_) => None,
        });
        listed.unwrap_or(Scalar::Float64)
    }

    /// Adds the array that the `sources` make to a step, and returns its key.
    fn add_array(
        &mut self,
        steps: &mut [Step],
        step: usize,
        place: Place,
        sources: Vec<Source<'a>>,
    ) -> Result<FieldKey> {
        let mesh = &steps[step].mesh;
        let tuples = if place == Place::Point {
            mesh.points().count()
        } else {
            mesh.topology().cell_count()
        };
        let mut array = Array::zeros(self.scalar(&sources), self.components, tuples);
        for Source { values, places, .. } in &sources {
            let repeated;
            let values = match values {
                Values::Listed(list) => &list.values,
                Values::Uniform(tuple) => {
                    let all = tuple.repeat(places.count() / self.components);
                    repeated = Array::from_f64(array.scalar(), 1, &all);
                    &repeated
                }
            };
            let fits = values.len() == places.count() && values.scalar() == array.scalar();
            ensure!(
                fits,
                Input,
                "it has {} values where the mesh needs {}",
                values.len(),
                places.count()
            );
            places.put(values, &mut array);
        }
        let key = FieldKey::new(self.name, place, &array);
        steps[step].arrays.push((key.clone(), Arc::new(array)));
        for Source {
            file,
            values,
            places,
        } in sources
        {
            if let Values::Listed(list) = values {
                self.offers.push(Offer {
                    file,
                    list,
                    step,
                    content: Content::Field(key.clone()),
                    places,
                });
            }
        }
        Ok(key)
    }

    /// The lists on patches that may only be copies of the inner array `key`.
    fn copies(&self, key: &FieldKey) -> Vec<Offer<'a>> {
        let mut offers = Vec::new();
        for block in &self.blocks {
            for stretch in &block.rank.stretches {
                let (content, file) = (Content::Field(key.clone()), block.file);
                let Some(list) = block.list_on(stretch) else {
                    continue;
                };
                let offer = |step, content, tuples| Offer {
                    file,
                    list,
                    step,
                    content,
                    places: self.listed(tuples),
                };
                offers.push(match (self.site, &stretch.seam) {
                    (Site::Points, _) => offer(VOLUME, content, &stretch.points),
                    (Site::Cells, Some(seam)) => offer(VOLUME, content, &seam.cells_beyond),
                    // A flux changes its sign with the face's direction.
                    (Site::Faces, Some(seam)) if seam.is_reversed && self.components == 1 => offer(
                        INNER_FACES,
                        Content::NegatedField(key.clone()),
                        &seam.inner_faces,
                    ),
                    (Site::Faces, Some(seam)) => offer(INNER_FACES, content, &seam.inner_faces),
                    (_, None) => continue,
                });
            }
        }
        offers
    }

    /// None unless every rank gives the values on its part of the patch.
    fn on_patch(&self, patch: usize) -> Option<Vec<Source<'a>>> {
        let mut sources = Vec::new();
        for block in &self.blocks {
            for stretch in block.rank.stretches.iter().filter(|own| own.patch == patch) {
                let dictionary = block.patch(stretch)?;
                let at_rest = (dictionary.word("type") == Some("noSlip")).then_some(self.at_rest);
                let values = dictionary
                    .entry("value")
                    .and_then(|own| own.values.as_ref())
                    .or(at_rest)?;
                sources.push(Source {
                    file: block.file,
                    values,
                    places: self.range(&stretch.faces),
                });
            }
        }
        Some(sources)
    }

    fn inner_sources(&self) -> Result<Vec<Source<'a>>> {
        let mut sources = Vec::new();
        for block in &self.blocks {
            let Block {
                file,
                rank,
                dictionary,
            } = *block;
            let values = inner_values(dictionary)
                .ok_or_else(|| error!(Input, "it has no internalField of numbers"))?;
            let places = match self.site {
                Site::Cells => self.range(&rank.cells),
                Site::Faces => self.range(&rank.inner_faces),
                Site::Points if self.blocks.len() == 1 => self.range(&(0..rank.points.len())),
                Site::Points => self.listed(&rank.points),
            };
            sources.push(Source {
                file,
                values,
                places,
            });
            for stretch in rank.stretches.iter().filter(|_| self.site == Site::Faces) {
                let Some(seam) = stretch.seam.as_ref().filter(|seam| !seam.is_reversed) else {
                    continue;
                };
                let values = block
                    .patch(stretch)
                    .and_then(|own| own.entry("value")?.values.as_ref());
                let values =
                    values.ok_or_else(|| error!(Input, "it has no values on {}", stretch.name))?;
                sources.push(Source {
                    file,
                    values,
                    places: self.listed(&seam.inner_faces),
                });
            }
        }
        Ok(sources)
    }

    fn add_to(&mut self, steps: &mut [Step], domain: &Domain) -> Result<()> {
        let (step, place) = match self.site {
            Site::Cells => (VOLUME, Place::Cell),
            Site::Faces => (INNER_FACES, Place::Cell),
            Site::Points => (VOLUME, Place::Point),
        };
        let key = self.add_array(steps, step, place, self.inner_sources()?)?;
        let (copies, others): (Vec<_>, Vec<_>) = self
            .copies(&key)
            .into_iter()
            .partition(|offer| offer.holds(steps));
        self.offers.extend(copies);
        let has_uncoupled_seams = domain
            .ranks
            .iter()
            .flat_map(|rank| &rank.stretches)
            .any(|own| own.seam.is_none() && domain.patches[own.patch].is_seams);
        for (index, patch) in domain.patches.iter().enumerate() {
            let is_needed = !patch.is_seams || has_uncoupled_seams || !others.is_empty();
            if let Some(sources) = self
                .on_patch(index)
                .filter(|_| is_needed && self.site != Site::Points)
            {
                self.add_array(steps, FIRST_PATCH + index, Place::Cell, sources)?;
            }
        }
        Ok(())
    }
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
        let Some((site, components)) = files[0].kind else {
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
            return Ok(Err(error!(Input, "not every rank has it")));
        }
        let blocks = dictionaries.iter().zip(&self.domain.ranks);
        let mut field = Field {
            name,
            site,
            components,
            blocks: blocks
                .map(|(&(file, dictionary), rank)| Block {
                    file,
                    rank,
                    dictionary,
                })
                .collect(),
            at_rest: &Values::Uniform(vec![0.0; components]),
            offers: Vec::new(),
        };
        if let Err(cause) = field.add_to(&mut self.steps, self.domain) {
            self.steps
                .iter_mut()
                .for_each(|step| step.arrays.retain(|(key, _)| key.name != name));
            return Ok(Err(cause));
        }
        let mut offers = field
            .offers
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
            volume = volume.with(UNITS, Place::Field, units);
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
