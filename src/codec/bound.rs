//! Error bounds: as users write them, as they apply to one step, and as they turn out.

use std::fmt;
use std::str::FromStr;

use bincode::{Decode, Encode};

use super::outliers::{self, Ends};
use crate::error::{Error, Result, error};
use crate::series::Array;

/// How far a decoded value may be from its original.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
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
    pub const EXACT: Self = Self::Absolute(0.0);
    const DEFAULT_PERCENT: f64 = 0.1;

    /// What the bound is measured against. A percentage leaves outliers out, to be kept exactly.
    pub(crate) fn extent_of(self, array: &Array) -> Extent {
        let is_percentage = matches!(self, Self::Range(_) | Self::Pointwise(_) | Self::Default);
        let values = array.to_f64();
        let mut extent = Extent::of_values(&values, array.components());
        if is_percentage && array.scalar().is_float() {
            extent.components = outliers::body(&values, &extent.components);
        }
        extent
    }

    /// What the bound means for a step with this extent.
    pub(crate) fn at(self, extent: &Extent) -> Tolerance {
        // A hair less than asked, however someone else rounds the same product.
        let share = |percent: f64| percent * 0.009_999_999_999_99;
        let (low, high) = extent
            .components
            .iter()
            .fold((f64::INFINITY, 0.0), |(low, high): (f64, f64), ends| {
                (low.min(ends[0]), high.max(ends[1]))
            });
        match self {
            Self::Absolute(bound) => Tolerance::Absolute(bound),
            Self::Pointwise(percent) => Tolerance::Relative(share(percent)),
            Self::None => Tolerance::Absolute(f64::INFINITY),
            Self::Default if low > 0.0 && high > 100.0 * low => Tolerance::Relative(
                share(Self::DEFAULT_PERCENT) * (extent.half_range() / high * 2.0),
            ),
            Self::Default => Self::Range(Self::DEFAULT_PERCENT).at(extent),
            Self::Range(percent) => {
                Tolerance::Absolute((share(percent) * 2.0 * extent.half_range()).min(f64::MAX))
            }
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
        let bound = match text.trim() {
            "none" => Some(Self::None),
            text if text.starts_with("pointwise:") => percent(&text["pointwise:".len()..])
                .filter(|&percent| percent < 100.0)
                .map(Self::Pointwise),
            text => percent(text)
                .map(Self::Range)
                .or(number(text).map(Self::Absolute)),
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

/// What one step of a field spans.
#[derive(Clone, Debug)]
pub struct Extent {
    /// The lowest and highest finite value of each component; zeros where it has none.
    pub components: Vec<Ends>,
    pub is_whole_numbers: bool,
}

impl Extent {
    pub fn of(array: &Array) -> Self {
        Self::of_values(&array.to_f64(), array.components())
    }

    fn of_values(values: &[f64], components: usize) -> Self {
        let ends = |component: usize| {
            let column = values.iter().skip(component).step_by(components).copied();
            outliers::ends_within(column, [f64::MIN, f64::MAX]).unwrap_or_default()
        };
        Self {
            components: (0..components).map(ends).collect(),
            is_whole_numbers: values
                .iter()
                .all(|value| !value.is_finite() || value.fract() == 0.0),
        }
    }

    /// Half the range of the widest component. The whole might overflow.
    pub fn half_range(&self) -> f64 {
        self.components
            .iter()
            .map(|[low, high]| high * 0.5 - low * 0.5)
            .fold(0.0, f64::max)
    }
}

/// Errors measured over finite values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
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
