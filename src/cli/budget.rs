//! The memory and the scratch folder of a command that decodes values.

use std::path::{Path, PathBuf};

use crate::options::OpenOptions;

#[derive(clap::Args)]
pub struct Budget {
    /// About how much to hold in memory, besides the mesh
    #[arg(long, value_name = "MB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
    /// The folder for what does not fit in memory [default: beside the output, or else the archive]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

#[cfg(unix)]
fn can_write_in(folder: &Path) -> bool {
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(not(unix))]
fn can_write_in(folder: &Path) -> bool {
    tempfile::tempfile_in(folder).is_ok()
}

/// `path` if it is a folder, or else the nearest that it is in. If that cannot be written, the
/// system's temporary folder.
fn folder_near(path: &Path) -> PathBuf {
    let nearest = path.ancestors().find(|folder| folder.is_dir());
    match nearest.unwrap_or(Path::new(".")) {
        folder if can_write_in(folder) => folder.into(),
        _ => std::env::temp_dir(),
    }
}

impl Budget {
    /// Unless a folder was named, scratch files go `beside` this path, which need not exist yet.
    pub fn options(&self, beside: &Path) -> OpenOptions {
        let scratch = self.scratch.clone();
        OpenOptions {
            cache_bytes: (self.memory as usize) << 20,
            scratch: Some(scratch.unwrap_or_else(|| folder_near(beside))),
            ..OpenOptions::default()
        }
    }
}
