//! A triangle surface, and the files that it comes from and goes to.

use std::path::Path;
use std::sync::Arc;

use parry3d_f64::math::Vector;

use crate::disk::extension;
use crate::error::{Context, Result, error};
use crate::geometry::{Volume, fan, polygons};
use crate::layouts::{encode_step, read_step};
use crate::series::{CellGroup, Mesh, Step};

/// A surface of triangles.
#[derive(Clone, Debug, Default)]
pub struct Surface {
    /// Positions, in the file's units.
    pub vertices: Vec<[f64; 3]>,
    /// Indices into `vertices`, anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl Surface {
    /// Reads an `.stl`, the polygons of a VTK file, or else the boundary of its volume cells.
    pub fn read(path: &Path) -> Result<Self> {
        if extension(path) == "stl" {
            Self::read_stl(path).in_file(path)
        } else {
            Self::read_vtk(path)
        }
    }

    fn read_stl(path: &Path) -> Result<Self> {
        let mut file = std::io::Cursor::new(std::fs::read(path)?);
        let mesh =
            stl_io::read_stl(&mut file).map_err(|cause| error!(Input, "malformed STL: {cause}"))?;
        let vertices = mesh.vertices.iter().map(|vertex| vertex.0.map(f64::from));
        let triangles = mesh
            .faces
            .iter()
            .map(|face| face.vertices.map(|vertex| vertex as u32));
        Ok(Self {
            vertices: vertices.collect(),
            triangles: triangles.collect(),
        })
    }

    fn read_vtk(path: &Path) -> Result<Self> {
        let mesh = read_step(path)?.mesh;
        let faces = Volume::of(&mesh).in_file(path)?.boundary();
        let polygons = if faces.is_empty() {
            polygons(&mesh.cells())
        } else {
            faces.into_iter().map(|face| face.nodes).collect()
        };
        Ok(Self {
            vertices: mesh.points().positions(),
            triangles: polygons.iter().flat_map(|polygon| fan(polygon)).collect(),
        })
    }

    pub(super) fn corners(&self, triangle: [u32; 3]) -> [Vector; 3] {
        triangle.map(|vertex| Vector::from_array(self.vertices[vertex as usize]))
    }

    /// The triangle's normal, as long as its area.
    pub(super) fn area_vector(&self, triangle: [u32; 3]) -> Vector {
        let [a, b, c] = self.corners(triangle);
        (b - a).cross(c - a) * 0.5
    }

    pub(super) fn area_of(&self, triangle: [u32; 3]) -> f64 {
        self.area_vector(triangle).length()
    }

    pub(super) fn centre_of(&self, triangle: [u32; 3]) -> Vector {
        self.corners(triangle).into_iter().sum::<Vector>() / 3.0
    }

    /// The area of each triangle.
    pub(super) fn areas(&self) -> impl Iterator<Item = f64> {
        self.triangles
            .iter()
            .map(|&triangle| self.area_of(triangle))
    }

    /// The signed volume of the cone from the first vertex to `triangles`.
    pub(super) fn volume_under(&self, triangles: impl Iterator<Item = [u32; 3]>) -> f64 {
        let cone = |triangle: [u32; 3]| {
            let from_apex = self.corners(triangle)[0] - Vector::from_array(self.vertices[0]);
            self.area_vector(triangle).dot(from_apex) / 3.0
        };
        triangles.map(cone).sum()
    }

    /// The volume that a closed surface encloses. Negative if it faces inward.
    pub fn volume(&self) -> f64 {
        self.volume_under(self.triangles.iter().copied())
    }

    /// The surface as a step with no arrays.
    fn to_step(&self) -> Result<Step> {
        let mesh = Mesh::polydata(&self.vertices, CellGroup::Polys, &self.triangles)?;
        Ok(Step::new(0, None, Arc::new(mesh)))
    }

    /// The bytes of a `.vtp` file.
    pub fn to_vtp(&self) -> Result<Vec<u8>> {
        encode_step(&self.to_step()?)
    }

    /// The bytes of a binary `.stl` file, which has single precision.
    pub fn to_stl(&self) -> Result<Vec<u8>> {
        let single = |vector: Vector| stl_io::Vector::new(vector.to_array().map(|x| x as f32));
        let facet = |&triangle: &[u32; 3]| stl_io::Triangle {
            normal: single(self.area_vector(triangle).normalize_or_zero()),
            vertices: self.corners(triangle).map(single),
        };
        let mut bytes = Vec::new();
        stl_io::write_stl(&mut bytes, self.triangles.iter().map(facet))?;
        Ok(bytes)
    }
}
