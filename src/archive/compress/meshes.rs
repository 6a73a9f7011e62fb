//! The distinct meshes of an archive being written.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::archive::ledger::{Fingerprint, Ledger};
use crate::archive::read::meshes_in;
use crate::archive::store::Store;
use crate::disk::with_slashes;
use crate::error::{Context, Result, ensure};
use crate::fit::mesh::EncodedMesh;
use crate::format::{Blob, Kind, Manifest, MeshName, MeshRecord, MeshStorage, point_type};
use crate::series::{Mesh, Scalar};

/// What a part gives as the file of a mesh that the archive which it will go into has already.
pub const LENT: &str = "";

/// The file that was offered in place of storing meshes.
struct Reference {
    file: String,
    meshes: Vec<MeshName>,
}

#[derive(Default)]
pub struct Meshes {
    records: Vec<MeshRecord>,
    known: HashMap<(MeshName, Vec<Scalar>), usize>,
    /// Meshes that have a record but are not stored yet.
    pending: Vec<(usize, Arc<Mesh>)>,
    reference: Option<Reference>,
    /// With the types of their points.
    lent: HashSet<(MeshName, Option<Scalar>)>,
}

/// `file` as seen from the folder of `archive`.
pub fn relative_to_archive(file: &Path, archive: &Path) -> Result<String> {
    let archive = std::path::absolute(archive)?;
    let file = file.canonicalize().in_file(file)?;
    let folder = archive.parent().unwrap_or(&archive);
    let folder = folder.canonicalize().in_file(&archive)?;
    Ok(with_slashes(
        &pathdiff::diff_paths(&file, folder).unwrap_or(file),
    ))
}

impl Meshes {
    pub fn new(reference: Option<&Path>, output: &Path) -> Result<Self> {
        let mut meshes = Self::default();
        if let Some(path) = reference {
            meshes.reference = Some(Reference {
                file: relative_to_archive(path, output)?,
                meshes: meshes_in(path)?
                    .iter()
                    .map(|mesh| MeshName::of(mesh))
                    .collect(),
            });
        }
        Ok(meshes)
    }

    /// Leaves out the meshes that another archive has. Grids take next to nothing, and stay.
    pub fn borrow_from(&mut self, other: &Manifest) {
        let listed = other.meshes.iter().filter(|own| own.point_type.is_some());
        self.lent = listed.map(|own| (own.name, own.point_type)).collect();
    }

    /// The index of the mesh's record.
    pub fn add(&mut self, mesh: &Arc<Mesh>) -> usize {
        let name = MeshName::of(mesh);
        let point_type = point_type(mesh.points());
        let identity = (name, mesh.points().scalars());
        if let Some(&index) = self.known.get(&identity) {
            return index;
        }
        let index = self.records.len();
        let storage = match &self.reference {
            _ if self.lent.contains(&(name, point_type)) => MeshStorage::Reference(LENT.into()),
            Some(reference) if reference.meshes.contains(&name) && point_type.is_some() => {
                MeshStorage::Reference(reference.file.clone())
            }
            _ => {
                self.pending.push((index, mesh.clone()));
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
        self.known.insert(identity, index);
        index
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
            .map(|(_, mesh)| mesh.topology().bytes())
            .sum()
    }

    pub fn ensure_reference_fits(&self) -> Result<()> {
        let Some(Reference { file, meshes }) = &self.reference else {
            return Ok(());
        };
        // A grid is stored even so: it takes hardly more bytes than its name.
        let fits = self
            .records
            .iter()
            .any(|record| meshes.contains(&record.name));
        ensure!(
            fits,
            Usage,
            "{file}: it does not hold the input's mesh, {}",
            self.name(0)
        );
        Ok(())
    }

    pub fn encode_pending(&self) -> Result<Vec<EncodedMesh>> {
        self.pending
            .par_iter()
            .map(|(_, mesh)| EncodedMesh::new(mesh))
            .collect()
    }

    pub fn store_pending(
        &mut self,
        encoded: Vec<EncodedMesh>,
        store: &mut Store,
        ledger: &mut Ledger,
    ) -> Result<()> {
        for ((index, _), EncodedMesh { points, cells }) in self.pending.drain(..).zip(encoded) {
            let record = &mut self.records[index];
            ledger.note_checked_mesh(Fingerprint::of(&[&points, &cells]), record.name);
            record.storage = MeshStorage::Embedded {
                points: store.put(Kind::Points, points)?,
                cells: store.put(Kind::Cells, cells)?,
            };
        }
        Ok(())
    }

    pub fn records(&self) -> &[MeshRecord] {
        &self.records
    }
}
