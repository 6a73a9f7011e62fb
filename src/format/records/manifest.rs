//! The manifest (`spec/container.md`).

use super::attachment::read_attachments;
use crate::codec::squeeze::squeeze;
use crate::error::Result;
use crate::format::blob::Blob;
use crate::format::container::Reader;
use crate::format::manifest::{
    Bounded, Carried, Coding, Contents, FieldId, FieldRecord, GuideKind, GuideRecord, LayoutRecord,
    Manifest, MeshName, MeshRecord, MeshStorage, NetworkShare, Run, RunId, StepRecord, TrackRecord,
};
use crate::format::record::{Cursor, Record, alternatives, record, unpack};
use crate::format::v1;
use crate::format::validation::validate;
use crate::format::version::Version;

impl Contents {
    pub fn load(reader: &mut Reader) -> Result<Self> {
        let packed = reader.read_manifest()?;
        reader.settle_version(|version| {
            let contents = unpack(&packed, version)?;
            if let Self::Results(manifest) = &contents {
                validate(manifest)?;
            }
            Ok(contents)
        })
    }
}

alternatives!(Contents, "contents", {
    0 => Results(manifest),
    1 => Anatomy(network, details),
    2 => Ffr(network, details),
});

impl Manifest {
    /// About how much of the packed manifest is on attachments and the tree.
    pub fn bytes_of_file_records(&self) -> u64 {
        if self.attachments.is_empty() && self.tree.attributes.is_empty() {
            return 0;
        }
        let mut records = Vec::new();
        self.write_file_records(&mut records);
        squeeze(&records).len() as u64
    }

    fn write_file_records(&self, out: &mut Vec<u8>) {
        self.attachments.write(out);
        self.packs.write(out);
        self.tree.write(out);
    }
}

impl Record for Manifest {
    fn write(&self, out: &mut Vec<u8>) {
        self.model.write(out);
        self.input_bytes.write(out);
        self.meshes.write(out);
        self.tracks.write(out);
        self.layouts.write(out);
        self.write_file_records(out);
        self.description.write(out);
        self.makers.write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let mut manifest = Self {
            model: cursor.read()?,
            input_bytes: cursor.read()?,
            meshes: cursor.read()?,
            tracks: cursor.read()?,
            ..Self::default()
        };
        match cursor.version {
            Version::One => {
                manifest.layouts = v1::read_layouts(cursor)?;
                manifest.attachments = v1::read_attachments(cursor)?;
            }
            Version::Two => {
                manifest.layouts = cursor.read()?;
                manifest.attachments = read_attachments(cursor)?;
                manifest.packs = cursor.read()?;
                manifest.tree = cursor.read()?;
                manifest.description = cursor.read()?;
                manifest.makers = cursor.read()?;
            }
        }
        Ok(manifest)
    }
}

alternatives!(Blob, "a blob", { 0 => Inline(bytes), 1 => Section(id) });

record!(MeshRecord {
    name,
    point_type,
    storage
});
record!(MeshName {
    points_hash,
    cells_hash,
    points,
    cells
});

alternatives!(MeshStorage, "a mesh", {
    0 => Embedded { points, cells },
    1 => Reference(file),
});

record!(TrackRecord {
    series,
    steps,
    fields,
    faces
});
record!(StepRecord { number, time, mesh });
record!(FieldRecord { key, bound, runs });

impl Record for Run {
    fn write(&self, out: &mut Vec<u8>) {
        self.steps.write(out);
        self.repeats.write(out);
        self.windows.write(out);
        self.units.write(out);
        self.coding.write(out);
        self.carried.write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        Ok(Self {
            steps: cursor.read()?,
            repeats: cursor.read()?,
            windows: cursor.read()?,
            units: cursor.read()?,
            coding: cursor.read()?,
            carried: match cursor.version {
                Version::One => None,
                Version::Two => cursor.read()?,
            },
        })
    }
}

record!(Carried { worst, total });

alternatives!(Coding, "a coding", { 0 => Exact(hashes), 1 => Bounded(bounded) });

record!(Bounded {
    header,
    mesh,
    guide,
    errors,
    weight_bytes
});

impl Record for GuideRecord {
    fn write(&self, out: &mut Vec<u8>) {
        self.kind.write(out);
        self.sources.write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        match cursor.version {
            Version::One => v1::read_guide(cursor),
            Version::Two => Ok(Self {
                kind: cursor.read()?,
                sources: cursor.read()?,
            }),
        }
    }
}

alternatives!(GuideKind, "a guide", { 0 => Network(share), 1 => Formula(formula) });

record!(NetworkShare {
    network,
    first_output,
    times
});
record!(RunId { field, run });
record!(FieldId { track, field });

record!(LayoutRecord { kind, record });
