//! A file for what does not fit in memory. It has no name, so it goes with the process.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Context, Result, ensure, error};

/// Any number of threads may use it at once.
pub struct Scratch {
    file: File,
    folder: PathBuf,
    end: AtomicU64,
}

/// Some bytes in a [`Scratch`].
#[derive(Clone, Copy, Debug)]
pub struct Stashed {
    start: u64,
    length: usize,
    hash: u64,
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, start)
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, start)
}

/// A short write or read shows in the hash.
#[cfg(windows)]
fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    std::os::windows::fs::FileExt::seek_write(file, bytes, start).map(drop)
}

#[cfg(windows)]
fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    std::os::windows::fs::FileExt::seek_read(file, bytes, start).map(drop)
}

fn in_scratch<T>(result: io::Result<T>, folder: &Path) -> Result<T> {
    result
        .within(|| "a scratch file, for which --scratch can name another folder")
        .in_file(folder)
}

impl Scratch {
    /// Fails unless one can be made in `folder`, so that no long job finds that out halfway.
    pub fn try_folder(folder: &Path) -> Result<()> {
        let unusable = |cause| {
            error!(
                Usage,
                "{}: it cannot hold scratch files: {cause}",
                folder.display()
            )
        };
        tempfile::tempfile_in(folder).map(drop).map_err(unusable)
    }

    pub fn create(folder: &Path) -> Result<Self> {
        Ok(Self {
            file: in_scratch(tempfile::tempfile_in(folder), folder)?,
            folder: folder.into(),
            end: AtomicU64::new(0),
        })
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Stashed> {
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        in_scratch(write_at(&self.file, bytes, start), &self.folder)?;
        Ok(Stashed {
            start,
            length: bytes.len(),
            hash: xxh3_64(bytes),
        })
    }

    /// Fails unless the bytes are those that were written, since values are checked against them.
    pub fn read(&self, stashed: Stashed) -> Result<Vec<u8>> {
        let mut bytes = vec![0; stashed.length];
        in_scratch(read_at(&self.file, &mut bytes, stashed.start), &self.folder)?;
        ensure!(
            xxh3_64(&bytes) == stashed.hash,
            Io,
            "{}: a scratch file there gave back other bytes than it was given",
            self.folder.display()
        );
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_no_name_and_notices_a_changed_byte() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Scratch::create(folder.path()).unwrap();
        let [first, second] = [b"abc", b"def"].map(|bytes| scratch.write(bytes).unwrap());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        write_at(&scratch.file, b"x", 1).unwrap();
        assert!(scratch.read(first).is_err());
        assert_eq!(scratch.read(second).unwrap(), b"def");
    }
}
