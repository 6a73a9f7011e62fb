//! The units of a field, from its files or from its name.

use super::fields::{PRESSURE, VELOCITY, WSS, is_openfoams};
use crate::archive::{Archive, Field};
use crate::error::Result;
use crate::series::{Place, UNITS_NAME, Units};

/// What a layout has recorded, as `p: m2 s-2`.
fn stated(archive: &Archive, field: Field) -> Result<Option<String>> {
    let is_list = |own: &Field| own.key().name == UNITS_NAME && own.key().place == Place::Field;
    let first = field.steps().first().copied().unwrap_or_default();
    let mut fields = field.track().fields();
    let Some(list) = fields.find(|own| is_list(own) && own.has_step(first)) else {
        return Ok(None);
    };
    let list = archive.read(list, first)?;
    let text = String::from_utf8_lossy(list.bytes());
    let start = format!("{}: ", field.key().name);
    let units = text.split('\0').find_map(|line| line.strip_prefix(&start));
    Ok(units.map(String::from))
}

fn of_stress(units: Units) -> &'static str {
    match units {
        Units::Cgs => "dyn cm-2",
        Units::Si | Units::Mm => "Pa",
        Units::KgMm => "kPa",
    }
}

fn by_name(field: Field, units: Units) -> Option<String> {
    let name = field.key().name.to_lowercase();
    let is_stress = PRESSURE.contains(&&*name) || WSS.contains(&&*name);
    // OpenFOAM divides them by the density in some solvers, and not in others.
    let may_be_kinematic = field.track().fields().any(is_openfoams);
    match &*name {
        _ if VELOCITY.contains(&&*name) => Some(format!("{} s-1", units.length())),
        _ if is_stress && !may_be_kinematic => Some(of_stress(units).into()),
        "vorticity" => Some("s-1".into()),
        _ => None,
    }
}

/// As UDUNITS spells them, such as `cm s-1`. They are known if the field's files gave them, or if
/// the archive says its units and the field has a usual name.
pub fn units_of(archive: &Archive, field: Field) -> Result<Option<String>> {
    let described = archive.description().units;
    Ok(stated(archive, field)?.or_else(|| by_name(field, described?)))
}
