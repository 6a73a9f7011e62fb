//! Opens an archive from a path, or from bytes that Python fetches.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use nrf::options::OpenOptions;
use nrf::{Archive, Cancel};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

#[derive(FromPyObject)]
enum Place {
    Path(PathBuf),
    /// A function from an offset and a count to bytes, and the length of the whole.
    Elsewhere(Py<PyAny>, u64),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Source {
    place: Place,
    mesh: Option<PathBuf>,
    cache_bytes: usize,
    scratch: Option<PathBuf>,
    salvage: bool,
}

struct Fetcher {
    fetch: Py<PyAny>,
    length: u64,
    position: u64,
}

impl Read for Fetcher {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let fetch = |py: Python| -> PyResult<PyBackedBytes> {
            let fetched = self.fetch.call1(py, (self.position, buffer.len()))?;
            Ok(fetched.extract(py)?)
        };
        let count = (&*Python::attach(fetch)?).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Fetcher {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

impl Source {
    pub fn options(&self, cancel: &Cancel) -> OpenOptions {
        let mut options = OpenOptions::default();
        options.mesh = self.mesh.clone();
        options.cache_bytes = self.cache_bytes;
        options.scratch = self.scratch.clone().or(options.scratch);
        options.salvage = self.salvage;
        options.cancel = cancel.clone();
        options
    }

    pub fn open(self, cancel: &Cancel) -> nrf::Result<Archive> {
        let options = self.options(cancel);
        match self.place {
            Place::Path(path) => Archive::open_with(path, &options),
            Place::Elsewhere(fetch, length) => {
                let fetcher = Fetcher {
                    fetch,
                    length,
                    position: 0,
                };
                Archive::from_reader(fetcher, &options)
            }
        }
    }
}
