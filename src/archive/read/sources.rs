//! Finds the arrays that a guide's formula reads, and hands it their values.

use std::collections::{BTreeMap, BTreeSet};

use super::meshes::MeshStore;
use super::stored::{Address, Stored, addresses_in};
use crate::codec::field::formula::{Formula, FormulaGuide, Operand, Site, Supply};
use crate::error::{Context, Result, error};
use crate::format::{FieldId, RunId};
use crate::kept::{self, Kept};
use crate::series::Array;

/// Arrays that were decoded, or why they could not be.
pub type Decoded = BTreeMap<Address, Result<Kept>>;

/// The arrays that one input can read, by ascending step.
struct Offer {
    field: FieldId,
    mesh: usize,
    numbers: Vec<i64>,
    addresses: Vec<Address>,
}

/// A formula with the arrays that it can read.
pub struct Sources<'a> {
    stored: &'a Stored,
    formula: &'a Formula,
    /// By input.
    offers: Vec<Offer>,
}

impl<'a> Sources<'a> {
    /// `runs` are those of one input after another.
    pub fn new(stored: &'a Stored, formula: &'a Formula, runs: &[RunId]) -> Self {
        let manifest = &stored.manifest;
        let mut offers = Vec::new();
        for (input, runs) in formula.inputs_with(runs) {
            let steps = runs.iter().flat_map(|&run| addresses_in(manifest, run));
            let steps = steps.filter(|&(number, _)| number <= input.last_step);
            let (numbers, addresses) = BTreeMap::from_iter(steps).into_iter().unzip();
            offers.push(Offer {
                field: runs[0].field,
                mesh: manifest.first_mesh(runs[0]),
                numbers,
                addresses,
            });
        }
        Self {
            stored,
            formula,
            offers,
        }
    }

    /// For each input, the arrays that some `windows` read. The guided run has arrays for the step
    /// `numbers`, in windows of these `sizes`.
    pub fn read_by(
        &self,
        numbers: &[i64],
        sizes: &[usize],
        windows: impl Iterator<Item = usize> + Clone,
    ) -> Vec<BTreeSet<Address>> {
        let terms = self.formula.terms.iter();
        let terms = terms.flat_map(|term| term.inputs.iter().map(move |_| term));
        let mut read = Vec::new();
        for (term, offer) in terms.zip(&self.offers) {
            let mut addresses = BTreeSet::new();
            for window in windows.clone().filter(|&window| self.formula.is_on(window)) {
                let start = sizes[..window].iter().sum();
                let taps = term.taps(numbers, start..start + sizes[window], &offer.numbers);
                let places = taps.into_iter().flatten().map(|(place, _)| place);
                addresses.extend(places.map(|place| offer.addresses[place]));
            }
            read.push(addresses);
        }
        read
    }

    /// The guide of a run of `field` on `mesh`, which has arrays for the step `numbers`.
    pub fn guide(
        &self,
        meshes: &MeshStore,
        field: FieldId,
        mesh: usize,
        numbers: &[i64],
    ) -> Result<FormulaGuide> {
        let operand = |field: FieldId, mesh: usize, numbers: &[i64]| {
            let key = &self.stored.manifest.field(field).key;
            let site = Site {
                body: meshes.body(self.stored, mesh)?,
                place: key.place,
            };
            Ok(Operand {
                site,
                components: key.components,
                numbers: numbers.into(),
            })
        };
        let offers = self.offers.iter();
        let inputs = offers.map(|offer| operand(offer.field, offer.mesh, &offer.numbers));
        let inputs = inputs.collect::<Result<_>>()?;
        FormulaGuide::new(self.formula.clone(), operand(field, mesh, numbers)?, inputs)
    }

    /// `shelf` has all the arrays that will be read.
    pub fn on(self, shelf: &'a Decoded) -> Shelved<'a> {
        Shelved {
            sources: self,
            shelf,
        }
    }
}

pub struct Shelved<'a> {
    sources: Sources<'a>,
    shelf: &'a Decoded,
}

impl Shelved<'_> {
    fn gather(&self, offer: &Offer, places: &[usize], nodes: &[u32]) -> Result<Vec<Array>> {
        let manifest = &self.sources.stored.manifest;
        let key = &manifest.field(offer.field).key;
        let tuples = manifest.meshes[offer.mesh].name.tuples(key.place);
        let mut arrays = Vec::new();
        for &place in places {
            let kept = self.shelf.get(&offer.addresses[place]);
            let kept = kept.ok_or_else(|| error!(Archive, "it was not decoded"))?;
            arrays.push(kept.as_ref().map_err(Clone::clone)?);
        }
        // An exact array can be of any length.
        let fits = |kept: &&Kept| kept.tuples() == tuples;
        let mut gathered = kept::gather(arrays.iter().copied().filter(fits), nodes)?.into_iter();
        let or_zeros = |kept: &&Kept| {
            let own = fits(kept).then(|| gathered.next()).flatten();
            own.unwrap_or_else(|| Array::zeros(key.scalar, key.components, nodes.len()))
        };
        Ok(arrays.iter().map(or_zeros).collect())
    }
}

impl Supply for Shelved<'_> {
    fn tuples(&self, input: usize, places: &[usize], nodes: &[u32]) -> Result<Vec<Array>> {
        let offer = &self.sources.offers[input];
        let field = self.sources.stored.field(offer.field);
        let source = format!("it is predicted from {}", field.label());
        match self.gather(offer, places, nodes) {
            // A chain of earlier beats is named once.
            Err(cause) if cause.to_string().starts_with(&format!("{source}:")) => Err(cause),
            result => result.within(|| source),
        }
    }
}
