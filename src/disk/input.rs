//! Random access to a file, or to bytes in memory.

use std::fs::{File, Metadata};
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::Xxh3;

use crate::cache::lock;
use crate::error::{Context, Result, ensure};

trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

/// A file's size and time of change when it was opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    path: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn new(path: &Path, metadata: &Metadata) -> Self {
        Self {
            path: path.into(),
            length: metadata.len(),
            modified: metadata.modified().ok(),
        }
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file had changed within the `span` before now.
    pub fn is_younger_than(&self, span: Duration) -> bool {
        // Another machine's clock may be ahead of ours.
        let is_young = |time: SystemTime| time.elapsed().unwrap_or_default() < span;
        self.modified.is_some_and(is_young)
    }

    pub fn ensure_unchanged(&self) -> Result<()> {
        let now = Self::new(&self.path, &self.path.metadata().in_file(&self.path)?);
        ensure!(
            now == *self,
            Input,
            "{}: it changed while it was read; wait for its writer to finish",
            self.path.display()
        );
        Ok(())
    }
}

#[cfg(unix)]
const PART_BYTES: usize = 4 << 20;

/// Fills `bytes` from `start` on, with all cores. It does without the file's position, which forked
/// processes share.
#[cfg(unix)]
fn read_in_parts(file: &File, start: u64, bytes: &mut [u8]) -> std::io::Result<()> {
    use std::os::unix::fs::FileExt;

    use rayon::prelude::*;

    if bytes.len() <= PART_BYTES {
        return file.read_exact_at(bytes, start);
    }
    let read = |(index, part)| file.read_exact_at(part, start + (index * PART_BYTES) as u64);
    crate::numeric::in_default_mode(|| {
        bytes
            .par_chunks_mut(PART_BYTES)
            .enumerate()
            .try_for_each(read)
    })
}

pub struct Input {
    source: Mutex<Box<dyn Seekable>>,
    /// The same, if it is a file.
    file: Option<Arc<File>>,
    stamp: Stamp,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for a writer, and opening a device can set it going.
        let kind = path.metadata()?.file_type();
        ensure!(!kind.is_dir(), Input, "it is a folder, not a file");
        ensure!(
            kind.is_file(),
            Input,
            "it is a pipe, a socket or a device, not a file"
        );
        let file = Arc::new(File::open(path)?);
        let metadata = file.metadata()?;
        Ok(Self {
            stamp: Stamp::new(path, &metadata),
            source: Mutex::new(Box::new(file.clone())),
            file: Some(file),
        })
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let stamp = Stamp {
            path: PathBuf::new(),
            length: bytes.len() as u64,
            modified: None,
        };
        Self {
            stamp,
            source: Mutex::new(Box::new(Cursor::new(bytes))),
            file: None,
        }
    }

    /// The bytes of `source`, from its start.
    pub fn from_reader(mut source: impl Read + Seek + Send + 'static) -> Result<Self> {
        let mut input = Self::from_bytes(Vec::new());
        input.stamp.length = source.seek(SeekFrom::End(0))?;
        input.source = Mutex::new(Box::new(source));
        Ok(input)
    }

    /// The same open file, with no lock in common. None unless it is a file.
    pub fn duplicate(&self) -> Option<Self> {
        let file = self.file.clone()?;
        Some(Self {
            source: Mutex::new(Box::new(file.clone())),
            file: Some(file),
            stamp: self.stamp.clone(),
        })
    }

    pub fn length(&self) -> u64 {
        self.stamp.length
    }

    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Lends out a reader placed at `start`.
    pub fn stream<T>(
        &self,
        start: u64,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let mut source = lock(&self.source);
        source.seek(SeekFrom::Start(start))?;
        read(&mut *source)
    }

    /// The bytes in `range`, or as many of them as exist.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; range.end.min(self.length()).saturating_sub(range.start) as usize];
        #[cfg(unix)]
        if let Some(file) = &self.file {
            read_in_parts(file, range.start, &mut bytes)?;
            return Ok(bytes);
        }
        self.stream(range.start.min(self.length()), |source| {
            Ok(source.read_exact(&mut bytes)?)
        })?;
        Ok(bytes)
    }

    /// The XXH3-128 of all the bytes. `visit` sees them on the way, `chunk_bytes` at a time.
    pub fn hash(
        &self,
        chunk_bytes: usize,
        mut visit: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<u128> {
        let mut hash = Xxh3::new();
        for start in (0..self.length()).step_by(chunk_bytes) {
            let bytes = self.read(start..start + chunk_bytes as u64)?;
            hash.update(&bytes);
            visit(bytes)?;
        }
        Ok(hash.digest128())
    }

    pub fn read_all(&self) -> Result<Vec<u8>> {
        self.read(0..self.length())
    }
}
