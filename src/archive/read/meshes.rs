//! An archive's meshes, whether it holds them or refers to them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Archive;
use crate::archive::manifest::{MeshName, MeshStorage};
use crate::codec::mesh::{decode_mesh, decode_points};
use crate::container::Kind;
use crate::error::{Context, Result, ensure, error};
use crate::numeric::in_default_mode;
use crate::series::{Array, Mesh, Place, Points};
use crate::vtk::{DatasetKind, Document, Outline, extension, in_current_order};

/// The meshes that a VTK file or an archive holds itself. References are not followed, so they
/// cannot form a loop.
pub fn meshes_in(path: &Path) -> Result<Vec<Arc<Mesh>>> {
    if extension(path) != "nrf" {
        let document = Document::open(path)?;
        return (0..document.piece_count())
            .map(|piece| document.mesh(piece, &Default::default()))
            .collect::<Result<_>>()
            .in_file(path);
    }
    let archive = Archive::open(path)?;
    let embedded = archive
        .manifest
        .meshes
        .iter()
        .enumerate()
        .filter(|(_, record)| matches!(record.storage, MeshStorage::Embedded { .. }));
    embedded
        .map(|(index, _)| archive.stored_mesh(index))
        .collect::<Result<_>>()
        .in_file(path)
}

impl Archive {
    /// The track's mesh, with its points where they are at this step.
    pub fn mesh(&self, track: usize, number: i64) -> Result<Arc<Mesh>> {
        in_default_mode(|| {
            let mesh = self.mesh_as_filed(track, number)?;
            match self.outline_of(track) {
                Some(outline) => in_current_order(mesh, outline),
                None => Ok(mesh),
            }
        })
    }

    /// Which of VTK's datasets the track's `mesh` is.
    pub fn dataset_kind(&self, track: usize, mesh: &Mesh) -> Result<DatasetKind> {
        self.outline_of(track)
            .map_or(Ok(DatasetKind::of_mesh(mesh)), |outline| {
                DatasetKind::of_file(outline, mesh)
            })
    }

    fn outline_of(&self, track: usize) -> Option<&Outline> {
        self.track_outlines[track].map(|index| &self.manifest.outlines[index])
    }

    /// The mesh with its cells spelled as its files spell them.
    pub(in crate::archive) fn mesh_as_filed(&self, track: usize, number: i64) -> Result<Arc<Mesh>> {
        let step = self.manifest.tracks[track]
            .step(number)
            .ok_or_else(|| error!(Usage, "track {} has no step {number}", self.names[track]))?;
        let mesh = self.stored_mesh(step.mesh).in_file(&self.path)?;
        match self
            .all_fields(track)
            .find(|&id| self.key(id).place == Place::Motion && self.has_step(id, number))
        {
            Some(motion) => Ok(Arc::new(
                mesh.moved(Points::Listed(self.read(motion, number)?))?,
            )),
            None => Ok(mesh),
        }
    }

    /// Whether the track's points are not the same at every step.
    pub fn moves(&self, track: usize) -> bool {
        self.manifest.tracks[track].moves()
    }

    pub(in crate::archive) fn stored_mesh(&self, index: usize) -> Result<Arc<Mesh>> {
        let record = &self.manifest.meshes[index];
        let load = || match &record.storage {
            MeshStorage::Embedded { cells, .. } => {
                let mesh =
                    decode_mesh(self.points(index)?, &cells.read(&self.reader, Kind::Cells)?)?;
                ensure!(
                    MeshName::of(&mesh) == record.name,
                    Archive,
                    "the decoded cells do not match their hash"
                );
                Ok(mesh)
            }
            MeshStorage::Reference(file) => self.referred_mesh(index, file),
        };
        self.meshes.get_or_make(
            index,
            || load().within(|| "mesh"),
            |mesh| {
                mesh.topology()
                    .lists()
                    .map(|(_, list)| size_of_val(list))
                    .sum::<usize>()
                    + mesh.points().count().min(1 << 24) * 24
            },
        )
    }

    /// The files that the archive cannot be read without, because its meshes are in them.
    pub fn mesh_files(&self) -> Vec<PathBuf> {
        let referred = self
            .manifest
            .meshes
            .iter()
            .filter_map(|record| match &record.storage {
                MeshStorage::Reference(stored) => Some(self.mesh_path(stored)),
                MeshStorage::Embedded { .. } => None,
            });
        BTreeSet::from_iter(referred).into_iter().collect()
    }

    /// Fails unless every mesh that the archive only refers to is where it says.
    pub(in crate::archive) fn find_referred_meshes(&self) -> Result<()> {
        for (index, record) in self.manifest.meshes.iter().enumerate() {
            if let MeshStorage::Reference(file) = &record.storage {
                self.referred_mesh(index, file)?;
            }
        }
        Ok(())
    }

    /// A stored path starts from the archive's real folder, not from that of a link to it.
    pub(in crate::archive) fn mesh_path(&self, stored: &str) -> PathBuf {
        let real_path = || {
            self.path
                .canonicalize()
                .ok()
                .filter(|_| self.path.is_symlink())
        };
        self.mesh_file.clone().unwrap_or_else(|| {
            real_path()
                .unwrap_or(self.path.clone())
                .with_file_name(stored)
        })
    }

    fn referred_mesh(&self, index: usize, stored: &str) -> Result<Mesh> {
        let record = &self.manifest.meshes[index];
        let file = self.mesh_path(stored);
        let advice = format!(
            "the archive needs the mesh {}, which was in {stored}; name its file with --mesh",
            record.name
        );
        ensure!(
            file.is_file(),
            Input,
            "{} is missing: {advice}",
            file.display()
        );
        let mesh = meshes_in(&file)?
            .into_iter()
            .find(|mesh| MeshName::of(mesh) == record.name)
            .ok_or_else(|| error!(Input, "{} holds another mesh: {advice}", file.display()))?;
        match (mesh.points(), record.point_type) {
            (Points::Listed(points), Some(scalar)) if points.scalar() != scalar => {
                mesh.moved(Points::Listed(Arc::new(Array::from_f64(
                    scalar,
                    points.components(),
                    &points.to_f64(),
                ))))
            }
            _ => Ok(Arc::unwrap_or_clone(mesh)),
        }
    }

    fn points(&self, index: usize) -> Result<Points> {
        let record = &self.manifest.meshes[index];
        let MeshStorage::Embedded { points, .. } = &record.storage else {
            return Ok(self.stored_mesh(index)?.points().clone());
        };
        let points = decode_points(&points.read(&self.reader, Kind::Points)?)?;
        ensure!(
            points.count() == record.name.points && points.hash() == record.name.points_hash,
            Archive,
            "the decoded points do not match their hash"
        );
        Ok(points)
    }

    /// Where a field's tuples are. Point data does not need the cells.
    pub(super) fn coordinates(&self, mesh: usize, place: Place) -> Result<Arc<Vec<[f64; 3]>>> {
        let locate = || {
            Ok(if place == Place::Cell {
                self.stored_mesh(mesh)?.centroids()
            } else {
                self.points(mesh).within(|| "mesh")?.positions()
            })
        };
        self.coordinates
            .get_or_make((mesh, place), locate, |coordinates| {
                size_of_val(&coordinates[..])
            })
    }
}
