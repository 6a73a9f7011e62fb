//! The payloads of sections (`spec/exact.md`, `spec/field.md`).

use super::pieces::{from_gaps, to_gaps};
use crate::codec::exact::{Chunk, Data, Method, Streams};
use crate::codec::field::{
    CoordinateMap, CoordinateNetwork, Exceptions, Header, Kernel, Placement, Splitting, Tuning,
    Unit,
};
use crate::codec::mesh::{Joined, StoredCells, StoredList, StoredPoints, Stretch};
use crate::codec::{Bound, Errors};
use crate::error::Result;
use crate::format::record::{
    Cursor, Record, alternatives, pack, record, unknown, unpack, write_nested,
};
use crate::numeric::Cube;

alternatives!(Bound, "a bound", {
    0 => Absolute(bound),
    1 => Range(percent),
    2 => Pointwise(percent),
    3 => None,
    4 => Default,
});

record!(Errors {
    worst,
    squares,
    signal,
    count
});
record!(Cube { centre, reach });

impl Record for Chunk {
    fn write(&self, out: &mut Vec<u8>) {
        self.scalar.write(out);
        self.components.write(out);
        self.lengths.write(out);
        self.method.write(out);
        match &self.data {
            Data::Frame(frame) => frame.write(out),
            Data::Predicted(streams) => write_nested(streams, out),
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let scalar = cursor.read()?;
        let components = cursor.read()?;
        let lengths = cursor.read()?;
        let method = cursor.read()?;
        let data = match method {
            Method::Predicted | Method::Matched | Method::Recurrent(_) => {
                Data::Predicted(cursor.read_nested()?)
            }
            Method::Bytes | Method::Planes | Method::Differences => Data::Frame(cursor.read()?),
        };
        Ok(Self {
            scalar,
            components,
            lengths,
            method,
            data,
        })
    }
}

record!(Streams {
    padding,
    modelled,
    plain
});

alternatives!(Method, "a coding of exact values", {
    0 => Bytes,
    1 => Planes,
    2 => Differences,
    3 => Predicted,
    4 => Matched,
    5 => Recurrent(weights),
});

/// Version 1 had only the number of splits in this byte, and merged archives keep its headers.
const GATHERS_REPEATS: u8 = 1 << 7;

impl Record for Splitting {
    fn write(&self, out: &mut Vec<u8>) {
        let flag = u8::from(self.gathers_repeats) * GATHERS_REPEATS;
        (self.splits | flag).write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let byte: u8 = cursor.read()?;
        Ok(Self {
            splits: byte & !GATHERS_REPEATS,
            gathers_repeats: byte & GATHERS_REPEATS != 0,
        })
    }
}

impl Record for Header {
    fn write(&self, out: &mut Vec<u8>) {
        self.scalar.write(out);
        self.components.write(out);
        self.is_relative.write(out);
        self.windows.write(out);
        self.splitting.write(out);
        self.tuning.write(out);
        self.metric.write(out);
        self.context.write(out);
        self.frames.write(out);
        self.roles.write(out);
        Vec::from_iter(self.pieces.iter().map(|runs| to_gaps(runs))).write(out);
        self.placement.write(out);
        if let Some(tuning) = &self.tuning {
            tuning.lull.write(out);
            tuning.is_hinted.write(out);
            tuning.inheritance.write(out);
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let mut header = Self {
            scalar: cursor.read()?,
            components: cursor.read()?,
            is_relative: cursor.read()?,
            windows: cursor.read()?,
            splitting: cursor.read()?,
            tuning: cursor.read()?,
            metric: cursor.read()?,
            context: cursor.read()?,
            frames: cursor.read()?,
            roles: cursor.read()?,
            pieces: Vec::new(),
            placement: Placement::default(),
        };
        // Version 1's headers end here, and merged archives keep them.
        if !cursor.is_at_end() {
            let pieces: Vec<Vec<_>> = cursor.read()?;
            header.pieces = pieces.iter().map(|gaps| from_gaps(gaps)).collect();
            header.placement = cursor.read()?;
            if let Some(tuning) = &mut header.tuning {
                tuning.lull = cursor.read()?;
                tuning.is_hinted = cursor.read()?;
                tuning.inheritance = cursor.read()?;
            }
        }
        Ok(header)
    }
}

record!(Tuning {
    anchored,
    neighbours,
    kernels,
    tracked,
    prior,
    node_gain,
    step_gain,
    time_length,
    time_nugget;
    lull,
    is_hinted,
    inheritance
});
record!(Placement { warp, cube });
record!(Kernel {
    anisotropy,
    length,
    nugget,
    solenoidal
});
record!(Unit {
    hash,
    latents,
    signs,
    exceptions
});
record!(CoordinateNetwork { map, weights });
record!(CoordinateMap {
    cube,
    has_time,
    outputs
});
record!(StoredCells { lists });

impl Record for Exceptions {
    fn write(&self, out: &mut Vec<u8>) {
        write_nested(&self.indices, out);
        write_nested(&self.values, out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        Ok(Self {
            indices: cursor.read_nested()?,
            values: cursor.read_nested()?,
        })
    }
}

record!(Stretch {
    cells,
    points,
    stream
});

/// Points and lists have the same tags for one chunk and for several.
fn write_joined(Joined(chunks): &Joined, out: &mut Vec<u8>) {
    if let [only] = &chunks[..] {
        0u32.write(out);
        write_nested(only, out);
    } else {
        2u32.write(out);
        chunks.write(out);
    }
}

impl Record for StoredPoints {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Listed(chunks) => write_joined(chunks, out),
            Self::Lattice(lattice) => {
                1u32.write(out);
                pack(lattice).write(out);
            }
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        match cursor.read()? {
            0 => Ok(Self::Listed(Joined(vec![cursor.read_nested()?]))),
            1 => unpack(&cursor.read::<Vec<u8>>()?, cursor.version).map(Self::Lattice),
            2 => cursor.read().map(Joined).map(Self::Listed),
            tag => Err(unknown("a coding of points", tag)),
        }
    }
}

impl Record for StoredList {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Plain(chunks) => write_joined(chunks, out),
            Self::Geometric(stream) => {
                1u32.write(out);
                stream.write(out);
            }
            Self::Stretches(stretches) => {
                3u32.write(out);
                stretches.write(out);
            }
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        match cursor.read()? {
            0 => Ok(Self::Plain(Joined(vec![cursor.read_nested()?]))),
            1 => cursor.read().map(Self::Geometric),
            2 => cursor.read().map(Joined).map(Self::Plain),
            3 => cursor.read().map(Self::Stretches),
            tag => Err(unknown("a coding of cells", tag)),
        }
    }
}
