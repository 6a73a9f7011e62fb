//! The systems of units that simulations use.

use serde::{Serialize, Serializer};

use crate::choice::{Choice, choice};

choice! {
    /// The units of a simulation's fields. Time is in seconds in all of them.
    pub enum Units {
        /// Centimetres and grams: stress in dyn/cm².
        Cgs = "cgs",
        /// Metres and kilograms: stress in Pa.
        Si = "si",
        /// Millimetres and grams: stress in Pa.
        Mm = "g-mm-s",
        /// Millimetres and kilograms: stress in kPa.
        KgMm = "kg-mm-s",
    }
}

choice! {
    /// A unit of length.
    pub enum LengthUnit {
        /// Metres.
        Metre = "m",
        /// Centimetres.
        Centimetre = "cm",
        /// Millimetres.
        Millimetre = "mm",
        /// Micrometres.
        Micrometre = "um",
    }
}

impl LengthUnit {
    /// How long it is.
    pub fn centimetres(self) -> f64 {
        match self {
            Self::Metre => 100.0,
            Self::Centimetre => 1.0,
            Self::Millimetre => 0.1,
            Self::Micrometre => 1e-4,
        }
    }
}

impl Units {
    /// Its unit of length.
    pub fn length(self) -> LengthUnit {
        match self {
            Self::Cgs => LengthUnit::Centimetre,
            Self::Si => LengthUnit::Metre,
            Self::Mm | Self::KgMm => LengthUnit::Millimetre,
        }
    }

    /// Its unit of stress, in dyn/cm².
    pub fn dynes(self) -> f64 {
        match self {
            Self::Cgs => 1.0,
            Self::Si | Self::Mm => 10.0,
            Self::KgMm => 1e4,
        }
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Cgs => "CGS",
            Self::Si => "SI",
            Self::Mm | Self::KgMm => self.name(),
        }
    }

    /// The symbol of its unit of density, such as `g/cm³`.
    pub fn of_density(self) -> &'static str {
        match self {
            Self::Cgs => "g/cm³",
            Self::Si => "kg/m³",
            Self::Mm => "g/mm³",
            Self::KgMm => "kg/mm³",
        }
    }

    /// The same for dynamic viscosity.
    pub fn of_viscosity(self) -> &'static str {
        match self {
            Self::Cgs => "poise",
            Self::Si | Self::Mm => "Pa·s",
            Self::KgMm => "kPa·s",
        }
    }
}

impl Serialize for Units {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for LengthUnit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
