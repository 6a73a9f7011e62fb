//! How figures are shown: in clinical units if the simulation's are known, and otherwise as they are.

use crate::series::Units;

/// A unit to show figures in.
#[derive(Clone, Copy, Debug)]
pub struct Shown {
    /// Multiplies a number in the file's units.
    pub factor: f64,
    /// Its symbol, such as `mmHg`.
    pub label: &'static str,
}

/// The unit for each kind of figure.
#[derive(Clone, Copy, Debug)]
pub struct ShownUnits {
    /// For the areas of caps and of the wall.
    pub area: Shown,
    /// For volumes per second.
    pub flow: Shown,
    /// For pressures and their differences.
    pub pressure: Shown,
    /// For wall shear stress.
    pub shear: Shown,
    /// A sentence that says what was assumed.
    pub statement: &'static str,
}

impl ShownUnits {
    /// Clinical units if the simulation's `units` are known, and otherwise the file's own.
    pub fn of(units: Option<Units>) -> Self {
        match units {
            Some(Units::Cgs) => Self::clinical(1.0, 1.0, "The files are taken to be in CGS units."),
            Some(Units::Mm) => Self::clinical(
                0.1,
                10.0,
                "The files are taken to be in millimetres, grams and seconds.",
            ),
            Some(Units::Si) => {
                Self::clinical(100.0, 10.0, "The files are taken to be in SI units.")
            }
            Some(Units::KgMm) => Self::clinical(
                0.1,
                1e4,
                "The files are taken to be in millimetres, kilograms and seconds.",
            ),
            None => Self::unconverted(),
        }
    }

    fn unconverted() -> Self {
        let own = Shown {
            factor: 1.0,
            label: "file units",
        };
        let statement =
            "These are the file's own numbers, in its own units; give --units to convert them.";
        Self {
            area: own,
            flow: own,
            pressure: own,
            shear: own,
            statement,
        }
    }

    /// The file's unit of length is `centimetres`, and its unit of stress is `dynes` per cm².
    fn clinical(centimetres: f64, dynes: f64, statement: &'static str) -> Self {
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
