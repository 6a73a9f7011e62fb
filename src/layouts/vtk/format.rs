//! Telling kinds of file apart by their extensions.

use std::path::Path;

use crate::disk::extension;
use crate::error::{Error, error};

/// Some editors put this before a text file of any kind.
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const DATA_EXTENSIONS: [&str; 6] = ["vtu", "vtp", "vti", "vtr", "vts", "vtk"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Xml,
    LegacyAscii,
    LegacyBinary,
    Png,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Xml,
    Legacy,
    Png,
    /// Lists other files, each with a time.
    TimeIndex,
    /// Lists the pieces or blocks of one step.
    PartIndex,
    /// It has no mesh, but an index may list it.
    Table,
    Unsupported(&'static str),
    Other,
}

/// In lower case, and looking past a step that follows it, as in `out.vtk.12`.
pub fn vtk_extension(path: &Path) -> String {
    let last = extension(path);
    let is_step = !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
    let inner = is_step.then(|| extension(&path.with_extension("")));
    inner
        .filter(|inner| DATA_EXTENSIONS.contains(&inner.as_str()))
        .unwrap_or(last)
}

impl FileKind {
    pub fn of(path: &Path) -> Self {
        // macOS leaves these beside files that it copies to other file systems.
        if path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        {
            return Self::Other;
        }
        match vtk_extension(path).as_str() {
            "vtk" => Self::Legacy,
            other if DATA_EXTENSIONS.contains(&other) => Self::Xml,
            "png" => Self::Png,
            "pvd" | "series" => Self::TimeIndex,
            "pvtu" | "pvtp" | "pvti" | "pvtr" | "pvts" => Self::PartIndex,
            "vtm" | "vtmb" | "vtpd" | "vtpc" | "vthb" | "vth" => Self::PartIndex,
            "exo" | "e" => Self::Unsupported("Exodus"),
            "cgns" => Self::Unsupported("CGNS"),
            "htg" => Self::Unsupported("HyperTreeGrid"),
            "vtt" => Self::Table,
            _ => Self::Other,
        }
    }

    pub fn is_index(self) -> bool {
        matches!(self, Self::TimeIndex | Self::PartIndex)
    }

    pub fn refusal(self) -> Error {
        match self {
            Self::Unsupported(name) => error!(Input, "{name} is not supported"),
            Self::Table => error!(Input, "a VTK table is not supported"),
            Self::TimeIndex | Self::PartIndex => {
                error!(Input, "it is an index; name one of the files that it lists")
            }
            _ => error!(
                Input,
                "it is not a VTK result (.vtu, .vtp, .vti, .vtr, .vts, .vtk or an index of them)"
            ),
        }
    }
}

/// Whether the name is that of a VTK file with a mesh in it.
pub fn is_data_file(path: &Path) -> bool {
    matches!(FileKind::of(path), FileKind::Xml | FileKind::Legacy)
}

/// Whether the name is one that this layout claims.
pub fn has_vtk_name(path: &Path) -> bool {
    !matches!(FileKind::of(path), FileKind::Other | FileKind::Png)
}

pub fn is_index_file(path: &Path) -> bool {
    FileKind::of(path).is_index()
}

/// Whether the name is that of an index of steps, and not of the parts of one step.
pub fn is_time_index(path: &Path) -> bool {
    FileKind::of(path) == FileKind::TimeIndex
}
