//! Distances to a surface, and between two.

use bincode::{Decode, Encode};
use parry3d_f64::math::Vector;
use parry3d_f64::query::PointQuery;
use parry3d_f64::shape::{TriMesh, TriMeshFlags};
use rayon::prelude::*;

use super::Surface;
use crate::codec::Cube;
use crate::error::{Result, error};

/// The distance between an original surface and one extracted from a network, in both directions.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode, serde::Serialize)]
pub struct SurfaceError {
    /// By area, over both surfaces.
    pub mean: f64,
    pub maximum: f64,
    /// The farthest that the original strays from the extracted surface: a lost branch shows here.
    pub from_original: f64,
    /// The reverse: a stray blob shows here.
    pub from_extracted: f64,
}

/// Answers distance queries, in coordinates of unit size so that the library's tolerances suit.
pub struct Distances {
    mesh: TriMesh,
    centre: Vector,
    radius: f64,
}

impl Distances {
    /// Signs need a closed, outward-facing surface.
    pub fn new(surface: &Surface, signed: bool) -> Result<Self> {
        let cube = Cube::around(&surface.vertices);
        let (centre, radius) = (Vector::from_array(cube.centre), cube.radius());
        let vertices = surface
            .vertices
            .iter()
            .map(|&vertex| (Vector::from_array(vertex) - centre) / radius)
            .collect();
        let mesh = TriMesh::with_flags(
            vertices,
            surface.triangles.clone(),
            if signed {
                TriMeshFlags::ORIENTED
            } else {
                TriMeshFlags::empty()
            },
        );
        Ok(Self {
            mesh: mesh
                .map_err(|_| error!(Training, "the network has no surface; train it for longer"))?,
            centre,
            radius,
        })
    }

    /// Negative inside, if signed.
    pub fn to(&self, point: Vector) -> f64 {
        let point = (point - self.centre) / self.radius;
        let projection = self.mesh.project_local_point(point, false);
        projection.point.distance(point)
            * self.radius
            * if projection.is_inside { -1.0 } else { 1.0 }
    }
}

/// Each vertex and triangle centre of `from`, with its share of the area and its distance to `to`.
fn one_way(from: &Surface, to: &Distances) -> Vec<(Vector, f64, f64)> {
    let centres = from.triangles.par_iter().map(|&triangle| {
        (
            from.corners(triangle).into_iter().sum::<Vector>() / 3.0,
            from.area_vector(triangle).length(),
        )
    });
    let vertices = from
        .vertices
        .par_iter()
        .map(|&vertex| (Vector::from_array(vertex), 0.0));
    centres
        .chain(vertices)
        .map(|(point, area)| (point, area, to.to(point).abs()))
        .collect()
}

/// The error, and the places where it is over half its maximum or over `notable`.
pub fn compare(
    original: &Surface,
    to_original: &Distances,
    extracted: &Surface,
    notable: f64,
) -> Result<(SurfaceError, Vec<Vector>)> {
    let ways = [
        one_way(original, &Distances::new(extracted, false)?),
        one_way(extracted, to_original),
    ];
    let [from_original, from_extracted] = ways.each_ref().map(|way| {
        way.iter()
            .map(|(.., distance)| *distance)
            .fold(0.0, f64::max)
    });
    let (area, sum) = ways
        .iter()
        .flatten()
        .fold((0.0, 0.0), |(total, sum), (_, area, distance)| {
            (total + area, sum + area * distance)
        });
    let maximum = from_original.max(from_extracted);
    let worst = ways
        .iter()
        .flatten()
        .filter(|(.., distance)| *distance > notable.min(maximum / 2.0))
        .map(|(point, ..)| *point)
        .collect();
    Ok((
        SurfaceError {
            mean: sum / area,
            maximum,
            from_original,
            from_extracted,
        },
        worst,
    ))
}
