//! The distinct meshes of an archive being written.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::archive::ledger::{Fingerprint, Ledger};
use crate::archive::manifest::{Blob, MeshName, MeshRecord, MeshStorage, point_type};
use crate::archive::read::meshes_in;
use crate::archive::store::Store;
use crate::codec::mesh::{decode_mesh, decode_points, encode_cells, encode_points};
use crate::container::Kind;
use crate::error::{Context, Result, bail, ensure};
use crate::series::{Mesh, Scalar};

pub struct Meshes {
    records: Vec<MeshRecord>,
    known: HashMap<(MeshName, Option<Scalar>), usize>,
    /// Meshes that have a record but are not stored yet.
    pending: Vec<(usize, Arc<Mesh>)>,
    /// The file that was offered in place of storing meshes, and the meshes in it.
    reference: Option<(String, Vec<MeshName>)>,
}

/// `file` as seen from the folder of `archive`.
pub fn relative_to_archive(file: &Path, archive: &Path) -> Result<String> {
    let archive = std::path::absolute(archive)?;
    let (file, folder) = (
        file.canonicalize().in_file(file)?,
        archive
            .parent()
            .unwrap_or(&archive)
            .canonicalize()
            .in_file(&archive)?,
    );
    Ok(pathdiff::diff_paths(&file, folder)
        .unwrap_or(file)
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/"))
}

/// The mesh's points and cells, decoded once to check them.
pub fn encode_mesh(mesh: &Mesh) -> Result<[Vec<u8>; 2]> {
    let (points, cells) = rayon::join(|| encode_points(mesh.points()), || encode_cells(mesh));
    let decoded = decode_mesh(decode_points(&points)?, &cells)?;
    ensure!(
        decoded.has_cells_of(mesh) && decoded.points().hash() == mesh.points().hash(),
        Archive,
        "the self-check decoded another mesh than was given"
    );
    Ok([points, cells])
}

impl Meshes {
    pub fn new(reference: Option<&Path>, output: &Path) -> Result<Self> {
        let load = |file: &Path| {
            Ok::<_, crate::Error>((
                relative_to_archive(file, output)?,
                meshes_in(file)?
                    .iter()
                    .map(|mesh| MeshName::of(mesh))
                    .collect(),
            ))
        };
        Ok(Self {
            records: Vec::new(),
            known: HashMap::new(),
            pending: Vec::new(),
            reference: reference.map(load).transpose()?,
        })
    }

    /// The index of the mesh's record.
    pub fn add(&mut self, mesh: &Arc<Mesh>) -> usize {
        let (name, point_type) = (MeshName::of(mesh), point_type(mesh.points()));
        *self.known.entry((name, point_type)).or_insert_with(|| {
            let storage = match &self.reference {
                Some((file, names)) if names.contains(&name) && point_type.is_some() => {
                    MeshStorage::Reference(file.clone())
                }
                _ => {
                    self.pending.push((self.records.len(), mesh.clone()));
                    MeshStorage::Embedded {
                        points: Blob::Inline(Vec::new()),
                        cells: Blob::Inline(Vec::new()),
                    }
                }
            };
            self.records.push(MeshRecord {
                name,
                point_type,
                storage,
            });
            self.records.len() - 1
        })
    }

    pub fn name(&self, index: usize) -> MeshName {
        self.records[index].name
    }

    pub fn has_points(&self) -> bool {
        self.records.iter().any(|record| record.name.points > 0)
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending
            .iter()
            .flat_map(|(_, mesh)| mesh.topology().lists())
            .map(|(_, list)| size_of_val(list))
            .sum()
    }

    pub fn ensure_reference_is_used(&self) -> Result<()> {
        let is_used = self
            .records
            .iter()
            .any(|record| matches!(record.storage, MeshStorage::Reference(_)));
        if let (Some((file, _)), false) = (&self.reference, is_used) {
            bail!(
                Usage,
                "{file}: it does not hold the input's mesh, {}",
                self.records[0].name
            );
        }
        Ok(())
    }

    pub fn encode_pending(&self) -> Result<Vec<[Vec<u8>; 2]>> {
        self.pending
            .par_iter()
            .map(|(_, mesh)| encode_mesh(mesh))
            .collect()
    }

    pub fn store_pending(
        &mut self,
        encoded: Vec<[Vec<u8>; 2]>,
        store: &mut Store,
        ledger: &mut Ledger,
    ) -> Result<()> {
        for ((record, _), [points, cells]) in self.pending.drain(..).zip(encoded) {
            ledger.note_checked_mesh(
                Fingerprint::of(&[&points, &cells]),
                self.records[record].name,
            );
            self.records[record].storage = MeshStorage::Embedded {
                points: store.put(Kind::Points, points)?,
                cells: store.put(Kind::Cells, cells)?,
            };
        }
        Ok(())
    }

    pub fn into_records(self) -> Vec<MeshRecord> {
        self.records
    }
}
