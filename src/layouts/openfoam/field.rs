//! Puts one field on the steps of the volume, its inner faces and its patches.

use std::sync::Arc;

use super::dictionary::Dictionary;
use super::domain::{Domain, Rank, Stretch};
use super::field_file::{Site, inner_values};
use super::scanner::{List, Values};
use crate::error::{Result, ensure, error};
use crate::layouts::templates::{Content, Slot};
use crate::series::{Array, FieldKey, Place, Places, Scalar, Step};

/// The places of the series among a time's steps.
pub const VOLUME: usize = 0;
pub const INNER_FACES: usize = 1;
const FIRST_PATCH: usize = 2;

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
pub struct Offer<'a> {
    pub file: usize,
    pub list: &'a List,
    pub step: usize,
    pub content: Content,
    pub places: Places,
}

/// One field while its arrays are made.
struct Field<'a> {
    name: &'a str,
    site: Site,
    components: usize,
    blocks: Vec<Block<'a>>,
    /// What `noSlip` stands for.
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

    pub fn holds(&self, steps: &[Step]) -> bool {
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

/// Adds the arrays of a field to the `steps`, and returns where its lists may be in them. `blocks`
/// has each rank's dictionary, with the index of its file.
pub fn add_field<'a>(
    name: &'a str,
    (site, components): (Site, usize),
    blocks: &[(usize, &'a Dictionary)],
    at_rest: &'a Values,
    domain: &'a Domain,
    steps: &mut [Step],
) -> Result<Vec<Offer<'a>>> {
    let block = |(&(file, dictionary), rank)| Block {
        file,
        rank,
        dictionary,
    };
    let mut field = Field {
        name,
        site,
        components,
        blocks: blocks.iter().zip(&domain.ranks).map(block).collect(),
        at_rest,
        offers: Vec::new(),
    };
    field.add_to(steps, domain)?;
    Ok(field.offers)
}
