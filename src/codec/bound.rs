//! Error bounds: as users write them, as they apply to one step, and as they turn out.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error};

/// How far a decoded value may be from its original.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// In the field's own units, per component. Zero is exact.
    Absolute(f64),
    /// A percentage of each step's range, outliers aside; for a vector, of its widest component's.
    Range(f64),
    /// A percentage of the value itself.
    Pointwise(f64),
    /// No bound: a coordinate network's weights alone.
    None,
    /// 0.1% of the range. A positive step that spans over two decades is held to this pointwise.
    Default,
}

impl Bound {
    /// No error at all.
    pub const EXACT: Self = Self::Absolute(0.0);
    pub(crate) const DEFAULT_PERCENT: f64 = 0.1;

    pub(crate) fn is_percentage(self) -> bool {
        matches!(self, Self::Range(_) | Self::Pointwise(_) | Self::Default)
    }

    /// As `--bound` takes it. The default has no spelling of its own.
    pub(crate) fn as_option(self) -> Option<String> {
        match self {
            Self::Default => None,
            Self::EXACT => Some("0".into()),
            _ => Some(self.to_string()),
        }
    }

    /// The same, but never pointwise unless that was asked for.
    pub(crate) fn plain(self) -> Self {
        if self == Self::Default {
            Self::Range(Self::DEFAULT_PERCENT)
        } else {
            self
        }
    }
}

impl FromStr for Bound {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| {
            text.trim()
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite() && *number >= 0.0)
        };
        let percent = |text: &str| number(text.strip_suffix('%')?);
        let trimmed = text.trim();
        let bound = if trimmed == "none" {
            Some(Self::None)
        } else if let Some(share) = trimmed.strip_prefix("pointwise:") {
            percent(share)
                .filter(|&percent| percent < 100.0)
                .map(Self::Pointwise)
        } else {
            percent(trimmed)
                .map(Self::Range)
                .or(number(trimmed).map(Self::Absolute))
        };
        bound.ok_or_else(|| {
            error!(
                Usage,
                "{text:?} is not a bound; write it like 0.5, 1%, pointwise:1% or none"
            )
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.plain() {
            Self::Absolute(0.0) => "exact".into(),
            Self::Absolute(bound) => bound.to_string(),
            Self::Range(percent) => format!("{percent}%"),
            Self::Pointwise(percent) => format!("pointwise:{percent}%"),
            Self::None | Self::Default => "none".into(),
        })
    }
}

impl serde::Serialize for Bound {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A bound at one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// Infinite where there is no bound.
    Absolute(f64),
    /// A fraction of each value's magnitude.
    Relative(f64),
}

impl Tolerance {
    /// The largest error allowed at `value`.
    #[inline(always)]
    pub fn around(self, value: f64) -> f64 {
        match self {
            Self::Absolute(bound) => bound,
            Self::Relative(share) => share * value.abs(),
        }
    }
}

/// Errors measured over finite values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Errors {
    pub worst: f64,
    /// The sum of the squared errors.
    pub squares: f64,
    /// The sum of the squared originals.
    pub signal: f64,
    pub count: u64,
}

impl Errors {
    #[inline(always)]
    pub fn record(&mut self, original: f64, error: f64) {
        self.worst = if error > self.worst {
            error
        } else {
            self.worst
        };
        self.squares += error * error;
        self.signal += original * original;
        self.count += 1;
    }

    #[must_use]
    pub fn joined(self, other: Self) -> Self {
        Self {
            worst: self.worst.max(other.worst),
            squares: self.squares + other.squares,
            signal: self.signal + other.signal,
            count: self.count.saturating_add(other.count),
        }
    }

    pub fn rmse(&self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }
}
