//! The one error type.

use std::fmt::Display;
use std::path::Path;

/// A result whose error is an [`Error`] unless it says otherwise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request cannot be met as it stands: an unknown field, a bad bound.
    Usage,
    /// An input file or array is malformed or unsupported.
    Input,
    /// An archive is damaged, or is not one that this version can read.
    Archive,
    /// The operating system refused a read or a write.
    Io(std::io::ErrorKind),
    /// Training diverged, missed its tolerance, or found no device.
    Training,
    /// A GPU that was asked for failed at its work.
    Device,
    /// The caller stopped the work with a [`Cancel`](crate::Cancel).
    Cancelled,
}

/// A failure, with a one-line message that names the file, field and step where they apply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// For a caller whose source of steps fails.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    fn within(self, place: impl Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {}", self.message))
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.within(path.display())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error)
    }
}

/// Puts the place where an error happened in front of its message.
pub trait Context<T>: Sized {
    fn within<D: Display>(self, place: impl FnOnce() -> D) -> Result<T>;

    fn in_file(self, path: &Path) -> Result<T> {
        self.within(|| path.display())
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn within<D: Display>(self, place: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().within(place()))
    }
}

/// An [`Error`] of the named kind, with a formatted message.
macro_rules! error {
    (Io, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::Io(std::io::ErrorKind::Other), format_args!($($message)+))
    };
    (Exists, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::Io(std::io::ErrorKind::AlreadyExists), format_args!($($message)+))
    };
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

/// Fails unless the condition is true, so a comparison with NaN fails too.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($error)+);
        }
    };
}

pub(crate) use {bail, ensure, error};
