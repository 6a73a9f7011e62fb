//! An archive's meshes, whether it holds them or refers to them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::OpenOptions;
use super::stored::Stored;
use crate::cache::Cache;
use crate::codec::mesh::{StoredCells, StoredPoints};
use crate::disk::extension;
use crate::error::{Context, Result, ensure, error};
use crate::format::{Blob, Kind, MeshName, MeshRecord, MeshStorage};
use crate::geometry::Body;
use crate::layouts::read_meshes;
use crate::series::{Array, Mesh, Place, Points};

/// The meshes that a result file or an archive holds itself. References are not followed, so they
/// cannot form a loop.
pub fn meshes_in(path: &Path) -> Result<Vec<Arc<Mesh>>> {
    if extension(path) != "nrf" {
        return read_meshes(path);
    }
    let options = OpenOptions::default();
    let stored = Stored::open(path, &options)?;
    let store = MeshStore::new(&stored, &options);
    let mut meshes = Vec::new();
    for (index, record) in stored.manifest.meshes.iter().enumerate() {
        if record.reference().is_none() {
            meshes.push(store.mesh(&stored, index).in_file(path)?);
        }
    }
    Ok(meshes)
}

/// Decodes meshes, and keeps the latest.
pub struct MeshStore {
    /// Where the caller says that a mesh which is only referred to is.
    mesh_file: Option<PathBuf>,
    /// Those that the writer of an unfinished archive has at hand.
    pub(super) given: HashMap<usize, Arc<Body>>,
    meshes: Cache<usize, Body>,
    coordinates: Cache<(usize, Place), Vec<[f64; 3]>>,
}

fn mesh_bytes(mesh: &Mesh) -> usize {
    let point_bytes = match mesh.points() {
        Points::Listed(points) => points.bytes().len(),
        Points::Lattice(_) => 0,
    };
    size_of::<Mesh>() + mesh.topology().bytes() + point_bytes
}

/// The mesh with its points in the type that they were compressed in.
fn with_recorded_type(mesh: Arc<Mesh>, record: &MeshRecord) -> Result<Mesh> {
    match (mesh.points(), record.point_type) {
        (Points::Listed(points), Some(scalar)) if points.scalar() != scalar => {
            let cast = Array::from_f64(scalar, points.components(), &points.to_f64());
            mesh.moved(Points::Listed(Arc::new(cast)))
        }
        _ => Ok(Arc::unwrap_or_clone(mesh)),
    }
}

fn decode_points(stored: &Stored, record: &MeshRecord, points: &Blob) -> Result<Points> {
    let points: StoredPoints = points.parse(&stored.reader, Kind::Points)?;
    let points = points.decode()?;
    let is_right = points.count() == record.name.points && points.hash() == record.name.points_hash;
    ensure!(
        is_right,
        Archive,
        "the decoded points do not match their hash"
    );
    Ok(points)
}

impl MeshStore {
    pub fn new(stored: &Stored, options: &OpenOptions) -> Self {
        Self {
            mesh_file: options.mesh.clone(),
            given: HashMap::new(),
            meshes: Cache::new(stored.budget.meshes),
            coordinates: Cache::new(stored.budget.coordinates),
        }
    }

    /// `other` is of the same file. Coordinates hold no locks, so the two can share them.
    pub fn inherit_coordinates(&self, other: &Self) {
        self.coordinates.inherit(&other.coordinates);
    }

    pub fn mesh(&self, stored: &Stored, index: usize) -> Result<Arc<Mesh>> {
        Ok(self.body(stored, index)?.mesh.clone())
    }

    pub fn body(&self, stored: &Stored, index: usize) -> Result<Arc<Body>> {
        if let Some(body) = self.given.get(&index) {
            return Ok(body.clone());
        }
        let load = || {
            Ok(Body::new(Arc::new(
                self.load(stored, index).within(|| "mesh")?,
            )))
        };
        self.meshes
            .get_or_make(index, load, |body| mesh_bytes(&body.mesh))
    }

    fn load(&self, stored: &Stored, index: usize) -> Result<Mesh> {
        stored.cancel.check()?;
        let record = &stored.manifest.meshes[index];
        match &record.storage {
            MeshStorage::Embedded { points, cells } => {
                let points = decode_points(stored, record, points)?;
                let cells: StoredCells = cells.parse(&stored.reader, Kind::Cells)?;
                let mesh = cells.decode(points)?;
                ensure!(
                    MeshName::of(&mesh) == record.name,
                    Archive,
                    "the decoded cells do not match their hash"
                );
                Ok(mesh)
            }
            MeshStorage::Reference(file) => self.referred_mesh(stored, record, file),
        }
    }

    /// A stored path starts from the archive's real folder, not from that of a link to it.
    pub fn path_of(&self, stored: &Stored, reference: &str) -> PathBuf {
        if let Some(file) = &self.mesh_file {
            return file.clone();
        }
        match stored.path.canonicalize() {
            Ok(real) if stored.path.is_symlink() => real.with_file_name(reference),
            _ => stored.path.with_file_name(reference),
        }
    }

    fn referred_mesh(&self, stored: &Stored, record: &MeshRecord, reference: &str) -> Result<Mesh> {
        let file = self.path_of(stored, reference);
        let advice = format!(
            "the archive needs the mesh {}, which was in {reference}; name its file with --mesh",
            record.name
        );
        ensure!(
            file.is_file(),
            Input,
            "{} is missing: {advice}",
            file.display()
        );
        let mut meshes = meshes_in(&file)?.into_iter();
        let found = meshes.find(|mesh| MeshName::of(mesh) == record.name);
        let mesh = found
            .ok_or_else(|| error!(Input, "{} holds another mesh: {advice}", file.display()))?;
        with_recorded_type(mesh, record)
    }

    /// Where a field's tuples are. Point data does not need the cells.
    pub fn coordinates(
        &self,
        stored: &Stored,
        mesh: usize,
        place: Place,
    ) -> Result<Arc<Vec<[f64; 3]>>> {
        let record = &stored.manifest.meshes[mesh];
        let locate = || match (place, &record.storage) {
            (Place::Cell, _) => Ok(self.mesh(stored, mesh)?.centroids()),
            (_, MeshStorage::Embedded { points, .. }) if !self.given.contains_key(&mesh) => {
                let points = decode_points(stored, record, points).within(|| "mesh")?;
                Ok(points.positions())
            }
            _ => Ok(self.mesh(stored, mesh)?.points().positions()),
        };
        self.coordinates
            .get_or_make((mesh, place), locate, |all| size_of_val(&all[..]))
    }
}
