//! What a case's dictionaries say of its fluid.

use super::dictionary::Dictionary;
use super::file::FoamFile;
use crate::disk::Root;
use crate::series::{Description, Units};

/// The files in `constant` that may have the viscosity, in one line of OpenFOAM or the other.
pub const PROPERTY_FILES: [&str; 3] = [
    "transportProperties",
    "physicalProperties",
    "momentumTransport",
];

fn read(root: &Root, name: &str) -> Option<Dictionary> {
    let file = FoamFile::open(root, name).ok()?;
    Dictionary::parse(&mut file.scanners().next()?, None, 0).ok()
}

/// Whether one viscosity holds everywhere. Other models leave a `nu` in the file that is not used.
fn is_newtonian(dictionary: &Dictionary) -> bool {
    let models = ["transportModel", "viscosityModel"].map(|keyword| dictionary.word(keyword));
    let is_constant = |model| matches!(model, "Newtonian" | "constant");
    let laminar = dictionary.child("laminar");
    let stress = laminar.and_then(|own| own.word("model").or(own.word("laminarModel")));
    models.into_iter().flatten().all(is_constant) && stress.is_none_or(|own| own == "Stokes")
}

/// The number comes last, after any name and dimensions.
fn constant(dictionary: &Dictionary, keyword: &str) -> Option<f64> {
    let number: f64 = dictionary.entry(keyword)?.words.last()?.parse().ok()?;
    (number > 0.0 && number.is_finite()).then_some(number)
}

/// From those of the [`PROPERTY_FILES`] that a case has. Its `dimensions` are always in SI units.
pub fn description(root: &Root, names: &[String]) -> Description {
    let dictionaries = Vec::from_iter(names.iter().filter_map(|name| read(root, name)));
    let find = |keyword| dictionaries.iter().find_map(|own| constant(own, keyword));
    Description {
        units: Some(Units::Si),
        density: find("rho"),
        kinematic_viscosity: find("nu").filter(|_| dictionaries.iter().all(is_newtonian)),
        ..Description::default()
    }
}
