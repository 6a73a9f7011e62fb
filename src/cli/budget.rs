//! The memory and the scratch folder of a command that codes or decodes values.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::disk::Scratch;
use crate::options::OpenOptions;

#[derive(clap::Args)]
pub struct Budget {
    /// About how much to hold in memory, besides the mesh
    #[arg(long, value_name = "MB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
    /// The folder for what does not fit in memory [default: beside the output, or else the archive]
    #[arg(long, value_name = "DIR")]
    pub scratch: Option<PathBuf>,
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

#[cfg(unix)]
fn can_write_in(folder: &Path) -> bool {
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(not(unix))]
fn can_write_in(folder: &Path) -> bool {
    Scratch::try_folder(folder).is_ok()
}

impl Budget {
    pub fn bytes(&self) -> usize {
        (self.memory as usize) << 20
    }

    /// Unless a folder was named, scratch files go `beside` this path, which need not exist yet.
    pub fn options(&self, beside: &Path) -> Result<OpenOptions> {
        let scratch = match &self.scratch {
            Some(folder) => {
                Scratch::try_folder(folder)?;
                folder.clone()
            }
            None => folder_near(beside),
        };
        Ok(OpenOptions {
            cache_bytes: self.bytes(),
            scratch: Some(scratch),
            ..OpenOptions::default()
        })
    }
}
