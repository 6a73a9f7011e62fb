//! A choice of steps.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, ensure, error};

/// `A:B[:STRIDE]` in the solver's step numbers, both ends included. Either end may be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepRange {
    /// The lowest number, if there is one.
    pub first: Option<i64>,
    /// The highest number, if there is one.
    pub last: Option<i64>,
    /// In step numbers, counted from `first`, or from zero without it.
    pub stride: u64,
}

impl StepRange {
    /// Every step.
    pub const ALL: Self = Self {
        first: None,
        last: None,
        stride: 1,
    };

    /// Whether the step `number` is among them.
    pub fn contains(&self, number: i64) -> bool {
        let from_first = number.abs_diff(self.first.unwrap_or(0));
        self.first.is_none_or(|first| first <= number)
            && self.last.is_none_or(|last| number <= last)
            && from_first.is_multiple_of(self.stride)
    }
}

impl Default for StepRange {
    fn default() -> Self {
        Self::ALL
    }
}

impl fmt::Display for StepRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |end: Option<i64>| end.map(|end| end.to_string()).unwrap_or_default();
        write!(f, "{}:{}", end(self.first), end(self.last))?;
        if self.stride > 1 {
            write!(f, ":{}", self.stride)?;
        }
        Ok(())
    }
}

impl FromStr for StepRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            error!(
                Usage,
                "{text:?} is not a range of steps; write A:B or A:B:STRIDE"
            )
        };
        let number = |part: &str| match part {
            "" => Ok(None),
            _ => part.parse::<i64>().map(Some).map_err(|_| malformed()),
        };
        let numbers = text.split(':').map(number).collect::<Result<Vec<_>>>()?;
        let range = match numbers[..] {
            [only @ Some(_)] => Self {
                first: only,
                last: only,
                stride: 1,
            },
            [first, last] => Self {
                first,
                last,
                stride: 1,
            },
            [first, last, Some(stride @ 1..)] => Self {
                first,
                last,
                stride: stride as u64,
            },
            _ => return Err(malformed()),
        };
        let ends = range.first.zip(range.last);
        ensure!(
            ends.is_none_or(|(first, last)| first <= last),
            Usage,
            "the steps {text} end before they start"
        );
        Ok(range)
    }
}
