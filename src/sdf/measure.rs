//! Distances to a surface, and between two.

use parry3d_f64::math::Vector;
use parry3d_f64::query::PointQuery;
use parry3d_f64::shape::{TriMesh, TriMeshFlags};
use rayon::prelude::*;

use super::surface::Surface;
use crate::error::{Result, error};
use crate::numeric::Cube;

/// The distance between an original surface and one extracted from a network, in both directions.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct SurfaceError {
    /// By area, over both surfaces.
    pub mean: f64,
    /// The larger of the two below.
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
    /// Negative inside, which needs a closed, outward-facing surface.
    pub fn signed(surface: &Surface) -> Result<Self> {
        Self::new(surface, TriMeshFlags::ORIENTED)
    }

    pub fn unsigned(surface: &Surface) -> Result<Self> {
        Self::new(surface, TriMeshFlags::empty())
    }

    fn new(surface: &Surface, flags: TriMeshFlags) -> Result<Self> {
        let cube = Cube::around(&surface.vertices);
        let centre = Vector::from_array(cube.centre);
        let radius = cube.radius();
        let vertices = surface
            .vertices
            .iter()
            .map(|&vertex| (Vector::from_array(vertex) - centre) / radius)
            .collect();
        let mesh = TriMesh::with_flags(vertices, surface.triangles.clone(), flags)
            .map_err(|_| error!(Training, "the network has no surface; train it for longer"))?;
        Ok(Self {
            mesh,
            centre,
            radius,
        })
    }

    /// Negative inside, if signed.
    pub fn to(&self, point: Vector) -> f64 {
        let point = (point - self.centre) / self.radius;
        let projection = self.mesh.project_local_point(point, false);
        let sign = if projection.is_inside { -1.0 } else { 1.0 };
        projection.point.distance(point) * self.radius * sign
    }
}

/// How far a point of one surface is from the other.
struct Gap {
    point: Vector,
    /// Its weight in the mean.
    area: f64,
    distance: f64,
}

/// The gaps at each triangle centre and vertex of `from`.
fn gaps(from: &Surface, to: &Distances) -> Vec<Gap> {
    let gap = |point: Vector, area: f64| Gap {
        point,
        area,
        distance: to.to(point).abs(),
    };
    let at_centres = from
        .triangles
        .par_iter()
        .map(|&triangle| gap(from.centre_of(triangle), from.area_of(triangle)));
    let at_vertices = from
        .vertices
        .par_iter()
        .map(|&vertex| gap(Vector::from_array(vertex), 0.0));
    at_centres.chain(at_vertices).collect()
}

fn widest(gaps: &[Gap]) -> f64 {
    gaps.iter().map(|gap| gap.distance).fold(0.0, f64::max)
}

pub struct Comparison {
    pub error: SurfaceError,
    /// The places where the distance is over half its maximum, or is notable.
    pub worst: Vec<Vector>,
}

pub fn compare(
    original: &Surface,
    to_original: &Distances,
    extracted: &Surface,
    notable: f64,
) -> Result<Comparison> {
    let of_original = gaps(original, &Distances::unsigned(extracted)?);
    let of_extracted = gaps(extracted, to_original);
    let all = || of_original.iter().chain(&of_extracted);
    let mut area = 0.0;
    let mut integral = 0.0;
    for gap in all() {
        area += gap.area;
        integral += gap.area * gap.distance;
    }
    let from_original = widest(&of_original);
    let from_extracted = widest(&of_extracted);
    let error = SurfaceError {
        mean: integral / area,
        maximum: from_original.max(from_extracted),
        from_original,
        from_extracted,
    };
    let threshold = notable.min(error.maximum / 2.0);
    let worst = all()
        .filter(|gap| gap.distance > threshold)
        .map(|gap| gap.point)
        .collect();
    Ok(Comparison { error, worst })
}
