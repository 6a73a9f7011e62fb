//! How figures are shown: in clinical units if the simulation's are known, and otherwise as they are.

use serde::Serialize;

/// The units of the simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// Centimetres, grams and seconds.
    Cgs,
    /// Millimetres, grams and seconds.
    Mm,
    /// Metres, kilograms and seconds.
    Si,
}

/// A unit to show figures in.
#[derive(Clone, Copy, Debug)]
pub struct Shown {
    /// Multiplies a number in the file's units.
    pub factor: f64,
    pub label: &'static str,
}

/// The unit for each kind of figure.
#[derive(Clone, Copy, Debug)]
pub struct ShownUnits {
    pub area: Shown,
    pub flow: Shown,
    pub pressure: Shown,
    pub shear: Shown,
    /// A sentence that says what was assumed.
    pub statement: &'static str,
}

impl ShownUnits {
    pub fn of(units: Option<Units>) -> Self {
        let (centimetres, dynes, statement): (f64, _, _) = match units {
            Some(Units::Cgs) => (1.0, 1.0, "The files are taken to be in CGS units."),
            Some(Units::Mm) => (
                0.1,
                10.0,
                "The files are taken to be in millimetres, grams and seconds.",
            ),
            Some(Units::Si) => (100.0, 10.0, "The files are taken to be in SI units."),
            None => {
                let own = Shown {
                    factor: 1.0,
                    label: "file units",
                };
                let statement = "These are the file's own numbers, in its own units; give --units to convert them.";
                return Self {
                    area: own,
                    flow: own,
                    pressure: own,
                    shear: own,
                    statement,
                };
            }
        };
        Self {
            area: Shown {
                factor: centimetres.powi(2),
                label: "cm²",
            },
            flow: Shown {
                factor: centimetres.powi(3),
                label: "mL/s",
            },
            pressure: Shown {
                factor: dynes / 1333.22,
                label: "mmHg",
            },
            shear: Shown {
                factor: dynes,
                label: "dyn/cm²",
            },
            statement,
        }
    }
}
