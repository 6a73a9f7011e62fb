//! What a run's values do not say of themselves: units, the fluid, the heartbeat and notes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::units::{LengthUnit, Units};
use crate::choice::choice;
use crate::error::{Result, ensure, error};

/// What is known of a run besides its values. Numbers are in its own `units`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// What a report calls the run.
    pub name: Option<String>,
    /// Those of the fields.
    pub units: Option<Units>,
    /// That of the mesh's points, where it is not the fields'.
    pub mesh_unit: Option<LengthUnit>,
    /// The fluid's density.
    pub density: Option<f64>,
    /// Its dynamic viscosity.
    pub viscosity: Option<f64>,
    /// That over the density, as OpenFOAM gives it.
    pub kinematic_viscosity: Option<f64>,
    /// The length of a heartbeat, in seconds.
    pub period: Option<f64>,
    /// Any text, by key.
    pub notes: BTreeMap<String, String>,
}

choice! {
    /// A part of a [`Description`] that can be taken out again.
    pub enum Fact {
        /// The run's name.
        Name = "name",
        /// The units of the fields.
        Units = "units",
        /// The unit of the mesh.
        MeshUnit = "mesh-unit",
        /// The density.
        Density = "density",
        /// The viscosity, dynamic and kinematic.
        Viscosity = "viscosity",
        /// The period.
        Period = "period",
    }
}

impl Description {
    /// Adds a note as the command line spells it: `solver=svSolver`.
    pub fn with_note(mut self, text: &str) -> Result<Self> {
        let (key, value) = text
            .split_once('=')
            .ok_or_else(|| error!(Usage, "{text:?} is not a note; write KEY=VALUE"))?;
        self.notes.insert(key.trim().into(), value.into());
        Ok(self)
    }

    /// All that it says, and for the rest what `other` does. An empty note takes one out.
    #[must_use]
    pub fn over(&self, other: &Self) -> Self {
        let mut notes = other.notes.clone();
        notes.extend(self.notes.clone());
        notes.retain(|_, value| !value.is_empty());
        Self {
            name: self.name.clone().or_else(|| other.name.clone()),
            units: self.units.or(other.units),
            mesh_unit: self.mesh_unit.or(other.mesh_unit),
            density: self.density.or(other.density),
            viscosity: self.viscosity.or(other.viscosity),
            kinematic_viscosity: self.kinematic_viscosity.or(other.kinematic_viscosity),
            period: self.period.or(other.period),
            notes,
        }
    }

    pub(crate) fn forget(&mut self, fact: Fact) {
        match fact {
            Fact::Name => self.name = None,
            Fact::Units => self.units = None,
            Fact::MeshUnit => self.mesh_unit = None,
            Fact::Density => self.density = None,
            Fact::Viscosity => {
                self.viscosity = None;
                self.kinematic_viscosity = None;
            }
            Fact::Period => self.period = None,
        }
    }

    /// The facts that both give, and give differently.
    pub(crate) fn disagreements(&self, other: &Self) -> Vec<Fact> {
        let [ours, theirs] = [self.over(other), other.over(self)];
        let viscosities = |own: &Self| (own.viscosity, own.kinematic_viscosity);
        let compared = [
            (Fact::Name, ours.name == theirs.name),
            (Fact::Units, ours.units == theirs.units),
            (Fact::MeshUnit, ours.mesh_unit == theirs.mesh_unit),
            (Fact::Density, ours.density == theirs.density),
            (Fact::Viscosity, viscosities(&ours) == viscosities(&theirs)),
            (Fact::Period, ours.period == theirs.period),
        ];
        let differing = compared.into_iter().filter(|(_, agrees)| !agrees);
        differing.map(|(fact, _)| fact).collect()
    }

    /// Only the facts that `other` gives too, and gives alike.
    pub(crate) fn shared_with(self, other: &Self) -> Self {
        fn shared<T: PartialEq>(ours: Option<T>, theirs: &Option<T>) -> Option<T> {
            ours.filter(|ours| Some(ours) == theirs.as_ref())
        }
        Self {
            name: shared(self.name, &other.name),
            units: shared(self.units, &other.units),
            mesh_unit: shared(self.mesh_unit, &other.mesh_unit),
            density: shared(self.density, &other.density),
            viscosity: shared(self.viscosity, &other.viscosity),
            kinematic_viscosity: shared(self.kinematic_viscosity, &other.kinematic_viscosity),
            period: shared(self.period, &other.period),
            notes: BTreeMap::new(),
        }
    }

    /// The viscosity as it is given, or else from the kinematic one and the density.
    pub fn dynamic_viscosity(&self) -> Option<f64> {
        self.viscosity
            .or_else(|| Some(self.kinematic_viscosity? * self.density?))
    }

    /// What turns the mesh's coordinates into the fields' unit of length.
    pub fn mesh_scale(&self) -> f64 {
        match self.mesh_unit.zip(self.units) {
            Some((mesh, fields)) => mesh.centimetres() / fields.length().centimetres(),
            None => 1.0,
        }
    }

    /// Each fact that it has but the name, with its value and unit in words.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let measure = |value: Option<f64>, unit: Option<&str>| {
            // A product such as 3.3e-6 × 1060 has digits that nobody gave.
            let rounded: f64 = format!("{:.11e}", value?).parse().ok()?;
            Some(format!("{rounded} {}", unit.unwrap_or("in file units")))
        };
        let area_per_second = self.units.map(|units| format!("{}²/s", units.length()));
        let density = measure(self.density, self.units.map(Units::of_density));
        let dynamic = measure(
            self.dynamic_viscosity(),
            self.units.map(Units::of_viscosity),
        );
        let kinematic = self.kinematic_viscosity.filter(|_| dynamic.is_none());
        let kinematic = measure(kinematic, area_per_second.as_deref());
        let facts = [
            ("units", self.units.map(Units::title).map(String::from)),
            ("mesh unit", self.mesh_unit.map(|unit| unit.to_string())),
            ("density", density),
            ("viscosity", dynamic),
            ("kinematic viscosity", kinematic),
            ("period", measure(self.period, Some("s"))),
        ];
        let known = facts.into_iter();
        known
            .filter_map(|(fact, value)| Some((fact, value?)))
            .collect()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let numbers = [
            ("density", self.density),
            ("viscosity", self.viscosity),
            ("viscosity", self.kinematic_viscosity),
            ("period", self.period),
        ];
        for (what, number) in numbers {
            let is_usable = number.is_none_or(|number| number > 0.0 && number.is_finite());
            ensure!(is_usable, Usage, "the {what} must be above zero");
        }
        ensure!(
            self.mesh_unit.is_none() || self.units.is_some(),
            Usage,
            "the mesh's unit means nothing without the fields'; give --units too"
        );
        ensure!(
            !self.notes.contains_key(""),
            Usage,
            "a note needs a key; write KEY=VALUE"
        );
        Ok(())
    }
}

/// One use of `compress` that went into an archive.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Maker {
    /// The release of nrf.
    pub version: String,
    /// As the command line spells them. Those that name a path, or only suit a machine, are left out.
    pub options: Vec<String>,
}
