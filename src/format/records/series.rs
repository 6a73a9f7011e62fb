//! Arrays, keys and faces (`spec/container.md`, `spec/exact.md`).

use crate::error::{Result, error};
use crate::format::record::{Cursor, Record, alternatives, record, write_list};
use crate::series::{Array, Face, FieldKey, Lattice, Place, Scalar};

alternatives!(Scalar, "a type of value", {
    0 => Int8,
    1 => UInt8,
    2 => Int16,
    3 => UInt16,
    4 => Int32,
    5 => UInt32,
    6 => Int64,
    7 => UInt64,
    8 => Float32,
    9 => Float64,
    10 => Bit,
    11 => String,
});

alternatives!(Place, "a field's place", { 0 => Point, 1 => Cell, 2 => Field, 3 => Motion });

record!(FieldKey {
    name,
    place,
    scalar,
    components,
    copy
});
record!(Face {
    name,
    nodes,
    contested
});
record!(Lattice { axes, frame });

impl Record for Array {
    fn write(&self, out: &mut Vec<u8>) {
        self.scalar().write(out);
        self.components().write(out);
        write_list(self.bytes(), out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let scalar = cursor.read()?;
        let components = cursor.read()?;
        let bytes = cursor.read()?;
        Self::from_bytes(scalar, components, bytes).map_err(|cause| error!(Archive, "{cause}"))
    }
}
