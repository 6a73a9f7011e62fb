//! Tells true stresses from those that are divided by the density, as OpenFOAM's are.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::fields::{Fields, called, is_openfoams};
use super::options::ReportOptions;
use crate::archive::{Archive, Field};
use crate::error::{Result, error};
use crate::series::{Description, Place, Scalar, UNITS_NAME, Units};

/// OpenFOAM's names. Its incompressible solvers divide these fields by the density.
const KINEMATIC_NAMES: [&str; 6] = [
    "p",
    "p_0",
    "p_rgh",
    "pMean",
    "wallShearStress",
    "wallShearStressMean",
];
/// In CGS units.
const BLOOD_DENSITY: f64 = 1.06;
const BLOOD_VISCOSITY: f64 = 0.04;
const KINEMATIC_UNITS: &str = "m2 s-2";

pub struct Stresses {
    /// All that is known of the run, with the caller's word first.
    pub description: Description,
    /// What the files say of each field, by its name.
    stated: HashMap<String, String>,
    /// Whether the density may multiply a field that only has one of OpenFOAM's names.
    trusts_names: bool,
    multiplied: BTreeSet<String>,
}

fn stated_units(archive: &Archive, fields: &Fields) -> Result<HashMap<String, String>> {
    let field = called(fields.track, &[UNITS_NAME], Place::Field);
    let Some(field) = field.filter(|field| field.key().scalar == Scalar::String) else {
        return Ok(HashMap::new());
    };
    let last = field.steps().last().copied().unwrap_or_default();
    let array = archive.read(field, last)?;
    let text = String::from_utf8_lossy(array.bytes());
    let pairs = text.split('\0').filter_map(|line| line.rsplit_once(": "));
    Ok(pairs.map(|(a, b)| (a.into(), b.into())).collect())
}

impl Stresses {
    pub fn new(archive: &Archive, fields: &Fields, options: &ReportOptions) -> Result<Self> {
        let stated = stated_units(archive, fields)?;
        let velocity = &fields.velocity.key().name;
        let mut description = options.description().over(archive.description());
        if stated.get(velocity).is_some_and(|units| units == "m s-1") {
            description.units.get_or_insert(Units::Si);
        }
        description.validate()?;
        Ok(Self {
            description,
            stated,
            trusts_names: options.density.is_some() || is_openfoams(fields.velocity),
            multiplied: BTreeSet::new(),
        })
    }

    /// What turns a pressure or a shear into a true stress.
    pub fn factor(&mut self, field: Field) -> Result<f64> {
        let name = &field.key().name;
        let density = self.description.density;
        let density = match self.stated.get(name) {
            Some(units) if units == KINEMATIC_UNITS => density.ok_or_else(|| {
                error!(
                    Usage,
                    "{name} is in m²/s², a stress divided by the density; give --density in kg/m³"
                )
            })?,
            None if KINEMATIC_NAMES.contains(&name.as_str()) => {
                density.filter(|_| self.trusts_names).ok_or_else(|| {
                    error!(
                        Usage,
                        "{name} is OpenFOAM's name for a stress divided by the density; give --density in the file's units, or --density 1 if it is a true one"
                    )
                })?
            }
            _ => return Ok(1.0),
        };
        self.multiplied.insert(name.clone());
        Ok(density)
    }

    /// Numbers in the wrong units are out by a factor of ten at least.
    pub fn doubt(&self) -> Option<String> {
        let units = self.description.units?;
        let centimetres = units.length().centimetres();
        // A density of 1 only says that stresses are true ones.
        let density = self.description.density.filter(|&own| own != 1.0);
        let in_cgs = [
            density.map(|own| {
                (
                    "density",
                    own * units.dynes() / centimetres.powi(2) / BLOOD_DENSITY,
                )
            }),
            self.description
                .viscosity
                .map(|own| ("viscosity", own * units.dynes() / BLOOD_VISCOSITY)),
        ];
        let mut ratios = in_cgs.into_iter().flatten();
        let (what, _) = ratios.find(|(_, ratio)| !(0.15..7.0).contains(ratio))?;
        Some(format!(
            "The {what} is far from blood's. Check that it is in {} units.",
            units.title()
        ))
    }

    pub fn note(&self) -> Option<String> {
        let density = self.description.density?;
        let names = self.multiplied.iter().join(" and ");
        (!names.is_empty()).then(|| format!("The density, {density}, multiplies {names}."))
    }
}
