//! Options that take one of a few named values.

use crate::error::{Result, error};

/// An option with a few values, each of which has a name on the command line and in Python.
pub trait Choice: Copy + 'static {
    /// Every value.
    const ALL: &[Self];

    /// The value's name, such as `mfn-gabor`.
    fn name(self) -> &'static str;

    /// A line that says what the value means.
    fn description(self) -> &'static str;

    /// The value with this name. The error lists them all.
    fn from_name(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|value| value.name() == name);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|value| value.name()).collect();
            error!(Usage, "{name:?} is not one of: {}", names.join(", "))
        })
    }
}

/// Declares an enum that is a [`Choice`]. Each variant's doc comment is its description.
macro_rules! choice {
    (
        $(#[$attribute:meta])*
        pub enum $type:ident {
            $($(#[doc = $doc:literal])+ $variant:ident = $name:literal,)+
        }
        $(default = $default:ident)?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[doc = $doc])+ $variant,)+
        }

        impl $crate::choice::Choice for $type {
            const ALL: &[Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($($doc),+).trim(),)+
                }
            }
        }

        $(impl Default for $type {
            fn default() -> Self {
                Self::$default
            }
        })?

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::choice::Choice::name(*self))
            }
        }
    };
}

pub(crate) use choice;
