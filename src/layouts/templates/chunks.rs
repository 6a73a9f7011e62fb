//! An HDF5 dataset's chunks, read and written in the places that the file has for them.
//!
//! A band is the chunks that share their rows. It is the least that can be coded at once.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use hdf5_pure_format::__private::jenkins_lookup3;
use libdeflater::{CompressionLvl, Compressor, Decompressor};
use rayon::prelude::*;

use crate::disk::Input;
use crate::error::{Result, bail, ensure, error};
use crate::limits::{MAX_CHUNK_BYTES, MAX_DATASET_RANK};
use crate::numeric::{from_planes, to_planes};

/// Bands are coded side by side, up to this many bytes of them.
const BATCH_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Chunks {
    pub shape: Vec<usize>,
    pub chunk_shape: Vec<usize>,
    pub value_bytes: usize,
    pub is_shuffled: bool,
    pub is_deflated: bool,
    /// Last axis fastest.
    pub places: Vec<ChunkPlace>,
}

#[derive(Clone, Copy)]
pub struct ChunkPlace {
    pub address: u64,
    pub bytes: u64,
    /// A deflated chunk has one, for the rare case that it no longer fits.
    pub entry: Option<IndexEntry>,
}

/// Where the file says how large a chunk is, and where it is.
#[derive(Clone, Copy)]
pub struct IndexEntry {
    pub size_at: u64,
    pub address_at: u64,
}

fn product(sizes: impl IntoIterator<Item = usize>) -> usize {
    sizes.into_iter().fold(1, usize::saturating_mul)
}

impl Chunks {
    /// Makes one axis of the last two, for as long as no chunk cuts the last.
    pub fn simplified(mut self) -> Self {
        while let ([.., outer, inner], [.., chunk_outer, chunk_inner]) =
            (&mut self.shape[..], &mut self.chunk_shape[..])
            && inner == chunk_inner
        {
            *outer = outer.saturating_mul(*inner);
            *chunk_outer = chunk_outer.saturating_mul(*inner);
            self.shape.pop();
            self.chunk_shape.pop();
        }
        self
    }

    fn counts(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let sizes = self.shape.iter().zip(&self.chunk_shape);
        sizes.map(|(size, chunk)| size.div_ceil(*chunk))
    }

    pub fn is_sound(&self) -> bool {
        (1..=MAX_DATASET_RANK).contains(&self.shape.len())
            && self.shape.len() == self.chunk_shape.len()
            && !self.shape.contains(&0)
            && (1..=MAX_CHUNK_BYTES).contains(&self.chunk_bytes())
            && product(self.counts()) == self.places.len()
    }

    fn chunk_bytes(&self) -> usize {
        product(self.chunk_shape.iter().copied()).saturating_mul(self.value_bytes)
    }

    fn row_bytes(&self) -> usize {
        product(self.shape[1..].iter().copied()) * self.value_bytes
    }

    pub fn band_bytes(&self) -> usize {
        self.row_bytes() * self.chunk_shape[0]
    }

    pub fn total_bytes(&self) -> usize {
        self.row_bytes() * self.shape[0]
    }

    fn per_band(&self) -> usize {
        product(self.counts().skip(1))
    }

    fn batch_bytes(&self) -> usize {
        BATCH_BYTES.next_multiple_of(self.band_bytes())
    }

    /// Calls `copy` with the bytes of a band of `rows` that are in its chunk `index`, line by line,
    /// and with where each line starts in the chunk.
    fn for_each_line(
        &self,
        rows: usize,
        mut index: usize,
        mut copy: impl FnMut(Range<usize>, usize),
    ) {
        // For each axis from the last: the chunk's extent, and the strides of the band and the chunk.
        let mut axes = Vec::new();
        let (mut band_stride, mut chunk_stride) = (self.value_bytes, self.value_bytes);
        let mut corner = 0;
        for (axis, count) in self.counts().enumerate().rev() {
            let (size, first) = match axis {
                0 => (rows, 0),
                _ => (self.shape[axis], index % count * self.chunk_shape[axis]),
            };
            index /= count;
            corner += first * band_stride;
            axes.push((
                self.chunk_shape[axis].min(size - first),
                band_stride,
                chunk_stride,
            ));
            band_stride *= size;
            chunk_stride *= self.chunk_shape[axis];
        }
        let line_bytes = axes.remove(0).0 * self.value_bytes;
        for mut line in 0..product(axes.iter().map(|&(extent, ..)| extent)) {
            let (mut in_band, mut in_chunk) = (corner, 0);
            for &(extent, band_stride, chunk_stride) in &axes {
                in_band += line % extent * band_stride;
                in_chunk += line % extent * chunk_stride;
                line /= extent;
            }
            copy(in_band..in_band + line_bytes, in_chunk);
        }
    }

    fn decode(&self, input: &Input, place: &ChunkPlace) -> Result<Vec<u8>> {
        let mut bytes = input.read(place.address..place.address.saturating_add(place.bytes))?;
        if self.is_deflated {
            let mut inflated = vec![0; self.chunk_bytes()];
            let length = Decompressor::new().zlib_decompress(&bytes, &mut inflated);
            inflated.truncate(length.unwrap_or(0));
            bytes = inflated;
        }
        ensure!(
            bytes.len() == self.chunk_bytes(),
            Input,
            "the chunk at byte {} is damaged or cut off",
            place.address
        );
        if self.is_shuffled {
            bytes = from_planes(&bytes, self.value_bytes);
        }
        Ok(bytes)
    }

    fn read_band(&self, input: &Input, band: usize) -> Result<Vec<u8>> {
        let rows = self.chunk_shape[0].min(self.shape[0] - band * self.chunk_shape[0]);
        let places = &self.places[band * self.per_band()..][..self.per_band()];
        let chunks = places.par_iter().map(|place| self.decode(input, place));
        let chunks: Vec<_> = chunks.collect::<Result<_>>()?;
        let mut bytes = vec![0; rows * self.row_bytes()];
        for (index, chunk) in chunks.iter().enumerate() {
            self.for_each_line(rows, index, |line, start| {
                bytes[line.clone()].copy_from_slice(&chunk[start..][..line.len()]);
            });
        }
        Ok(bytes)
    }

    /// Some `bands` of the dataset, row by row.
    pub fn read(&self, input: &Input, bands: Range<usize>) -> Result<Vec<u8>> {
        let bands = bands
            .into_par_iter()
            .map(|band| self.read_band(input, band));
        Ok(bands.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The chunk `index` of a `band`. It is padded to fill its `room`, since inflating stops in time.
    fn encode(&self, band: &[u8], index: usize, room: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.chunk_bytes()];
        self.for_each_line(band.len() / self.row_bytes(), index, |line, start| {
            bytes[start..][..line.len()].copy_from_slice(&band[line]);
        });
        if self.is_shuffled {
            bytes = to_planes(&bytes, self.value_bytes);
        }
        if !self.is_deflated {
            return Ok(bytes);
        }
        let mut deflated = deflate(&bytes, CompressionLvl::default())?;
        if deflated.len() > room {
            deflated = deflate(&bytes, CompressionLvl::best())?;
        }
        deflated.resize(deflated.len().max(room.min(2 * MAX_CHUNK_BYTES)), 0);
        Ok(deflated)
    }
}

fn deflate(bytes: &[u8], level: CompressionLvl) -> Result<Vec<u8>> {
    let mut compressor = Compressor::new(level);
    let mut deflated = vec![0; compressor.zlib_compress_bound(bytes.len())];
    let length = compressor.zlib_compress(bytes, &mut deflated);
    deflated.truncate(length.map_err(|cause| error!(Io, "{cause}"))?);
    Ok(deflated)
}

/// The dataset's bytes, row by row.
pub struct ChunkReader<'a> {
    chunks: &'a Chunks,
    input: &'a Input,
    next_band: usize,
    ready: std::io::Cursor<Vec<u8>>,
}

impl<'a> ChunkReader<'a> {
    pub fn new(chunks: &'a Chunks, input: &'a Input) -> Self {
        Self {
            chunks,
            input,
            next_band: 0,
            ready: Default::default(),
        }
    }
}

impl Read for ChunkReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            let chunks = self.chunks;
            let all = chunks.places.len() / chunks.per_band();
            let end = all.min(self.next_band + chunks.batch_bytes() / chunks.band_bytes());
            let bytes = chunks.read(self.input, std::mem::replace(&mut self.next_band, end)..end);
            self.ready = std::io::Cursor::new(bytes.map_err(std::io::Error::other)?);
        }
        self.ready.read(buffer)
    }
}

/// Takes the dataset's bytes row by row, for a `file` that is otherwise whole.
pub struct ChunkWriter<'a> {
    chunks: &'a Chunks,
    file: &'a mut File,
    written_bytes: usize,
    waiting: Vec<u8>,
}

fn write_at(file: &mut File, address: u64, bytes: &[u8]) -> Result<()> {
    file.seek(SeekFrom::Start(address))?;
    Ok(file.write_all(bytes)?)
}

/// HDF5 reads nothing beyond the end that the superblock gives.
fn set_end(file: &mut File, end: u64) -> Result<()> {
    const VERSION_AT: usize = 8;
    const CHECKSUM_AT: usize = 44;
    let mut superblock = [0; 52];
    file.rewind()?;
    file.read_exact(&mut superblock)?;
    let version = superblock[VERSION_AT];
    let end_at = match version {
        0 => 40,
        1 => 44,
        _ => 28,
    };
    superblock[end_at..][..8].copy_from_slice(&end.to_le_bytes());
    if version > 1 {
        let checksum = jenkins_lookup3(&superblock[..CHECKSUM_AT]);
        superblock[CHECKSUM_AT..][..4].copy_from_slice(&checksum.to_le_bytes());
    }
    write_at(file, 0, &superblock)
}

impl<'a> ChunkWriter<'a> {
    pub fn new(chunks: &'a Chunks, file: &'a mut File) -> Self {
        Self {
            chunks,
            file,
            written_bytes: 0,
            waiting: Vec::new(),
        }
    }

    /// One that has outgrown its place goes to the end of the file.
    fn put(&mut self, place: &ChunkPlace, bytes: &[u8]) -> Result<()> {
        if bytes.len() as u64 == place.bytes {
            return write_at(self.file, place.address, bytes);
        }
        let Some(entry) = place.entry else {
            bail!(Archive, "a chunk does not fit its place");
        };
        let address = self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(bytes)?;
        write_at(
            self.file,
            entry.size_at,
            &(bytes.len() as u32).to_le_bytes(),
        )?;
        write_at(self.file, entry.address_at, &address.to_le_bytes())?;
        set_end(self.file, address + bytes.len() as u64)
    }

    /// Writes the first `length` bytes that wait, which end where a band does.
    fn write_bands(&mut self, length: usize) -> Result<()> {
        let chunks = self.chunks;
        let (band_bytes, per_band) = (chunks.band_bytes(), chunks.per_band());
        let first = self.written_bytes / band_bytes * per_band;
        self.written_bytes += length;
        ensure!(
            self.written_bytes <= chunks.total_bytes(),
            Archive,
            "a dataset is too long"
        );
        let bands = Vec::from_iter(self.waiting[..length].chunks(band_bytes));
        let places = &chunks.places[first..][..bands.len() * per_band];
        let encode = |(at, place): (usize, &ChunkPlace)| {
            chunks.encode(bands[at / per_band], at % per_band, place.bytes as usize)
        };
        let encoded: Vec<_> = places
            .par_iter()
            .enumerate()
            .map(encode)
            .collect::<Result<_>>()?;
        self.waiting.drain(..length);
        places
            .iter()
            .zip(encoded)
            .try_for_each(|(place, bytes)| self.put(place, &bytes))
    }

    pub fn finish(mut self) -> Result<()> {
        let is_whole = self.written_bytes + self.waiting.len() == self.chunks.total_bytes();
        ensure!(is_whole, Archive, "a dataset is not of its shape");
        self.write_bands(self.waiting.len())
    }
}

impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let batch_bytes = self.chunks.batch_bytes();
        let taken = bytes.len().min(batch_bytes - self.waiting.len());
        self.waiting.extend_from_slice(&bytes[..taken]);
        if self.waiting.len() == batch_bytes {
            self.write_bands(batch_bytes)
                .map_err(std::io::Error::other)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
