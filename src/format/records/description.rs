//! What an archive says of its run and of its making (`spec/container.md`).

use std::collections::BTreeMap;

use crate::error::Result;
use crate::format::record::{Cursor, Record, alternatives, record};
use crate::series::{Description, LengthUnit, Maker, Units};

record!(Description {
    name,
    units,
    mesh_unit,
    density,
    viscosity,
    kinematic_viscosity,
    period,
    notes
});
record!(Maker { version, options });

alternatives!(Units, "units", { 0 => Cgs, 1 => Si, 2 => Mm, 3 => KgMm });
alternatives!(LengthUnit, "a unit", { 0 => Metre, 1 => Centimetre, 2 => Millimetre, 3 => Micrometre });

impl Record for BTreeMap<String, String> {
    fn write(&self, out: &mut Vec<u8>) {
        Vec::from_iter(self.clone()).write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        cursor.read::<Vec<_>>().map(Self::from_iter)
    }
}
