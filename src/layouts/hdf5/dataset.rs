//! Where a dataset's numbers lie, and reading some of them.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hdf5_pure::{
    ChunkIndex, DType, Datatype, DatatypeByteOrder, FileAccessProperties, FilterDisposition,
    FilterId, Layout, MetadataCacheConfig,
};

use crate::cache::lock;
use crate::disk::{Input, Stamp};
use crate::error::{Context, Error, Result, bail, ensure, error};
use crate::layouts::templates::{ChunkPlace, Chunks, Spelling};
use crate::limits::MAX_CHUNK_BYTES;
use crate::series::Scalar;

const METADATA_CACHE_BYTES: usize = 8 << 20;

pub fn unreadable(cause: impl Display) -> Error {
    error!(Input, "it cannot be read as HDF5: {cause}")
}

/// An HDF5 file among the inputs.
pub struct Container {
    pub path: PathBuf,
    pub stamp: Stamp,
}

pub enum Storage {
    Contiguous {
        address: u64,
    },
    Chunked(Chunks),
    /// New values cannot be put in place of the old, because of this.
    Other(String),
}

/// A dataset of numbers. It holds no file open, since a run may have thousands.
pub struct Dataset {
    pub container: Arc<Container>,
    pub name: String,
    pub shape: Vec<usize>,
    pub scalar: Scalar,
    pub is_big_endian: bool,
    pub storage: Storage,
    /// The band that the last read ended within, and its index.
    rest: Mutex<Option<(usize, Vec<u8>)>>,
}

pub fn open(path: &Path) -> Result<hdf5_pure::File> {
    let cache = MetadataCacheConfig::new(METADATA_CACHE_BYTES);
    let properties = FileAccessProperties::new().with_metadata_cache(cache);
    hdf5_pure::File::open_streaming_with_options(path, properties).map_err(unreadable)
}

fn scalar_of(handle: &hdf5_pure::Dataset) -> Result<(Scalar, bool)> {
    let scalar = match handle.dtype().map_err(unreadable)? {
        DType::F32 => Scalar::Float32,
        DType::F64 => Scalar::Float64,
        DType::I8 => Scalar::Int8,
        DType::I16 => Scalar::Int16,
        DType::I32 => Scalar::Int32,
        DType::I64 => Scalar::Int64,
        DType::U8 => Scalar::UInt8,
        DType::U16 => Scalar::UInt16,
        DType::U32 => Scalar::UInt32,
        DType::U64 => Scalar::UInt64,
        other => bail!(Input, "values of the type {other} are not supported"),
    };
    let order = match handle.datatype().map_err(unreadable)? {
        Datatype::FixedPoint(integer) => integer.byte_order(),
        Datatype::FloatingPoint(float) => float.byte_order(),
        _ => bail!(Input, "its values are no numbers"),
    };
    Ok((scalar, order == DatatypeByteOrder::BigEndian))
}

fn sizes(numbers: &[u64]) -> Vec<usize> {
    numbers.iter().map(|&number| number as usize).collect()
}

fn chunked(
    handle: &hdf5_pure::Dataset,
    shape: &[usize],
    chunk_shape: &[u64],
    index: ChunkIndex,
    value_bytes: usize,
    file_bytes: u64,
) -> Result<Storage> {
    use FilterId::{Deflate, Shuffle};
    let mut all = handle.chunks().map_err(unreadable)?;
    // The library would take memory for whatever a chunk claims.
    let chunk_bytes = chunk_shape
        .iter()
        .fold(value_bytes as u64, |all, &own| all.saturating_mul(own));
    let is_in_file =
        |chunk: &hdf5_pure::Chunk| chunk.address.saturating_add(chunk.storage_size) <= file_bytes;
    ensure!(
        chunk_bytes <= MAX_CHUNK_BYTES as u64 && all.iter().all(is_in_file),
        Input,
        "a chunk is cut off, or is too large"
    );
    let filters = handle.filters().map_err(unreadable)?;
    if !matches!(filters[..], [] | [Deflate] | [Shuffle] | [Shuffle, Deflate]) {
        return Ok(Storage::Other(format!("the filters {filters:?}")));
    }
    let is_deflated = filters.contains(&Deflate);
    if is_deflated && index != ChunkIndex::BTreeV1 {
        return Ok(Storage::Other(
            "deflate with the chunk indexes of HDF5 1.10".into(),
        ));
    }
    all.sort_by(|a, b| a.offset.cmp(&b.offset));
    let is_filtered = |chunk: &hdf5_pure::Chunk| {
        chunk
            .filters()
            .dispositions()
            .all(|(_, own)| own == FilterDisposition::Applied)
    };
    let is_on_grid = |chunk: &hdf5_pure::Chunk| {
        let mut axes = chunk.offset.iter().zip(chunk_shape).zip(shape);
        axes.all(|((&offset, &stride), &size)| {
            offset.is_multiple_of(stride) && offset < size as u64
        })
    };
    let place = |chunk: &hdf5_pure::Chunk| ChunkPlace {
        address: chunk.address,
        bytes: chunk.storage_size,
        entry: None,
    };
    let chunks = Chunks {
        shape: shape.into(),
        chunk_shape: sizes(chunk_shape),
        value_bytes,
        is_shuffled: filters.contains(&Shuffle),
        is_deflated,
        places: all
            .iter()
            .filter(|chunk| is_on_grid(chunk))
            .map(place)
            .collect(),
    };
    if !chunks.is_sound() || chunks.band_bytes() > MAX_CHUNK_BYTES || !all.iter().all(is_filtered) {
        return Ok(Storage::Other(
            "chunks that are missing, unfiltered or very large".into(),
        ));
    }
    Ok(Storage::Chunked(chunks.simplified()))
}

impl Dataset {
    pub fn new(container: Arc<Container>, name: &str, handle: &hdf5_pure::Dataset) -> Result<Self> {
        /// Deflate, which is the most that we undo ourselves, gains no more than this.
        const MOST_GAIN: u64 = 1100;
        let (scalar, is_big_endian) = scalar_of(handle)?;
        let shape = sizes(&handle.shape().map_err(unreadable)?);
        let bytes = shape
            .iter()
            .fold(scalar.size(), |all, &own| all.saturating_mul(own)) as u64;
        let length = container.stamp.length();
        ensure!(
            bytes / MOST_GAIN <= length,
            Input,
            "it claims more values than its file can hold"
        );
        let storage = match handle.layout().map_err(unreadable)? {
            Layout::Contiguous {
                address: Some(address),
                ..
            } => {
                ensure!(
                    address.saturating_add(bytes) <= length,
                    Input,
                    "it is cut off"
                );
                Storage::Contiguous { address }
            }
            Layout::Chunked { chunk_shape, index } => {
                chunked(handle, &shape, &chunk_shape, index, scalar.size(), length)?
            }
            Layout::Virtual => bail!(Input, "virtual datasets are not supported"),
            _ => Storage::Other("compact or unwritten storage".into()),
        };
        Ok(Self {
            container,
            name: name.into(),
            shape,
            scalar,
            is_big_endian,
            storage,
            rest: Mutex::default(),
        })
    }

    /// The number of its values.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The values in each entry of its first axis.
    pub fn row_values(&self) -> usize {
        self.shape.iter().skip(1).product()
    }

    pub fn spelling(&self) -> Spelling {
        Spelling::Binary {
            scalar: self.scalar,
            is_big_endian: self.is_big_endian,
        }
    }

    /// Where in the file its values are.
    pub fn extents(&self) -> Vec<Range<u64>> {
        match &self.storage {
            &Storage::Contiguous { address } => {
                let bytes = (self.count() * self.scalar.size()) as u64;
                let extent = address..address + bytes;
                vec![extent]
            }
            Storage::Chunked(chunks) => {
                let extent = |own: &ChunkPlace| own.address..own.address.saturating_add(own.bytes);
                chunks.places.iter().map(extent).collect()
            }
            Storage::Other(_) => Vec::new(),
        }
    }

    /// Steps are read in order, so a band that holds several is decoded only once.
    fn read_chunks(&self, chunks: &Chunks, input: &Input, wanted: Range<usize>) -> Result<Vec<u8>> {
        let band_bytes = chunks.band_bytes();
        let (first, end) = (wanted.start / band_bytes, wanted.end.div_ceil(band_bytes));
        let known = lock(&self.rest).take().filter(|(band, _)| *band == first);
        let mut bytes = match known {
            Some((_, mut bytes)) => {
                bytes.extend(chunks.read(input, first + 1..end)?);
                bytes
            }
            None => chunks.read(input, first..end)?,
        };
        let start = first * band_bytes;
        let values = bytes[wanted.start - start..wanted.end - start].to_vec();
        if wanted.end < start + bytes.len() {
            bytes.drain(..(end - 1 - first) * band_bytes);
            bytes.shrink_to_fit();
            *lock(&self.rest) = Some((end - 1, bytes));
        }
        Ok(values)
    }

    fn read_by_library(&self, wanted: Range<usize>) -> Result<Vec<u8>> {
        let row_bytes = self.row_values() * self.scalar.size();
        let (first, end) = (wanted.start / row_bytes, wanted.end.div_ceil(row_bytes));
        let handle = open(&self.container.path)?
            .dataset(&self.name)
            .map_err(unreadable)?;
        let rows = handle
            .read_raw_rows(first as u64, (end - first) as u64)
            .map_err(unreadable)?;
        let start = first * row_bytes;
        let bytes = rows.get(wanted.start - start..wanted.end - start);
        Ok(bytes.ok_or_else(|| error!(Input, "it is cut off"))?.into())
    }

    /// The bytes of some of its `values`, as the file orders them.
    pub fn read_bytes(&self, values: Range<usize>) -> Result<Vec<u8>> {
        let wanted = values.start * self.scalar.size()..values.end * self.scalar.size();
        let read = || match &self.storage {
            _ if wanted.is_empty() => Ok(Vec::new()),
            Storage::Contiguous { address } => {
                let input = Input::open(&self.container.path)?;
                let bytes =
                    input.read(address + wanted.start as u64..address + wanted.end as u64)?;
                ensure!(bytes.len() == wanted.len(), Input, "it is cut off");
                Ok(bytes)
            }
            Storage::Chunked(chunks) => {
                self.read_chunks(chunks, &Input::open(&self.container.path)?, wanted.clone())
            }
            Storage::Other(_) => self.read_by_library(wanted.clone()),
        };
        read()
            .within(|| format!("dataset {}", self.name))
            .in_file(&self.container.path)
    }
}
