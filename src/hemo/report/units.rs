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
    /// For speeds.
    pub speed: Shown,
    /// For pressures and their differences.
    pub pressure: Shown,
    /// For wall shear stress.
    pub shear: Shown,
    /// For the relative residence time, which is one over a stress.
    pub residence: Shown,
    /// A sentence that says what was assumed.
    pub statement: &'static str,
}

impl ShownUnits {
    /// Clinical units if the simulation's `units` are known, and otherwise the file's own.
    pub fn of(units: Option<Units>) -> Self {
        units.map_or_else(Self::unconverted, Self::clinical)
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
            speed: own,
            shear: own,
            residence: own,
            statement,
        }
    }

    fn clinical(units: Units) -> Self {
        let centimetres = units.length().centimetres();
        let dynes = units.dynes();
        let statement = match units {
            Units::Cgs => "The files are taken to be in CGS units.",
            Units::Si => "The files are taken to be in SI units.",
            Units::Mm => "The files are taken to be in millimetres, grams and seconds.",
            Units::KgMm => "The files are taken to be in millimetres, kilograms and seconds.",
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
            speed: Shown {
                factor: centimetres / 100.0,
                label: "m/s",
            },
            residence: Shown {
                factor: 1.0 / dynes,
                label: "cm²/dyn",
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
