//! Where to ask for distances to train on.

use parry3d_f64::math::Vector;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::{StandardNormal, weighted::WeightedIndex};

use super::Surface;
use super::anatomy::Frame;

/// The paper's δ: perturbed points stray by the model's radius over this.
const DELTA: f64 = 1024.0;

/// The mix of training points. The paper's mixes have Many of one kind and Some of the others, in
/// the order uniform, surface, perturbed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Sampling {
    /// Near the surface at several distances, then more where the error is largest.
    #[default]
    Adaptive,
    MssLarge,
    SmsLarge,
    SsmLarge,
    MssSmall,
    SmsSmall,
    SsmSmall,
}

pub struct Sampler<'a> {
    surface: &'a Surface,
    frame: Frame,
    by_area: WeightedIndex<f64>,
    random: StdRng,
}

impl<'a> Sampler<'a> {
    /// The surface has been mended, so it has area.
    pub fn new(surface: &'a Surface, frame: Frame, seed: u64) -> Self {
        let by_area = WeightedIndex::new(
            surface
                .triangles
                .iter()
                .map(|&triangle| surface.area_vector(triangle).length()),
        )
        .expect("a mended surface has area");
        Self {
            surface,
            frame,
            by_area,
            random: StdRng::seed_from_u64(seed),
        }
    }

    fn uniform(&mut self) -> Vector {
        let Frame { low, high, .. } = self.frame;
        Vector::from_array([0, 1, 2].map(|axis| self.random.random_range(low[axis]..=high[axis])))
    }

    /// A point of the surface, moved along its normal by a normal deviate of `spread` radii.
    fn near(&mut self, triangle: usize, spread: f64) -> Vector {
        let triangle = self.surface.triangles[triangle];
        let [a, b, c] = self.surface.corners(triangle);
        let (u, v) = (
            self.random.random::<f64>().sqrt(),
            self.random.random::<f64>(),
        );
        let offset =
            self.random.sample::<f64, _>(StandardNormal) * spread * self.frame.cube.radius();
        a.lerp(b.lerp(c, v), u) + self.surface.area_vector(triangle).normalize_or_zero() * offset
    }

    fn near_by_area(&mut self, count: usize, spread: f64) -> Vec<Vector> {
        (0..count)
            .map(|_| self.random.sample(&self.by_area))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|triangle| self.near(triangle, spread))
            .collect()
    }

    /// `count` points scattered about `centres` by `spread` radii.
    pub fn around(&mut self, centres: &[Vector], count: usize, spread: f64) -> Vec<Vector> {
        let spread = spread * self.frame.cube.radius();
        let point = |_| {
            centres[self.random.random_range(0..centres.len())]
                + Vector::from_array([(); 3].map(|()| self.random.sample(StandardNormal))) * spread
        };
        (0..if centres.is_empty() { 0 } else { count })
            .map(point)
            .collect()
    }

    /// The paper's mixes have their own sizes, and ignore `count`.
    pub fn draw(&mut self, sampling: Sampling, count: usize) -> Vec<Vector> {
        let ([uniform, on_surface, perturbed], scale) = match sampling {
            Sampling::Adaptive => {
                let mut points: Vec<_> = (0..count / 8).map(|_| self.uniform()).collect();
                for (share, spread) in [(3, 0.001), (5, 0.004), (8, 0.015), (12, 0.05)] {
                    points.extend(self.near_by_area(count / share, spread));
                }
                // Meshers put small triangles where the shape is fine.
                let triangles: Vec<_> = (0..count / 8)
                    .map(|_| self.random.random_range(0..self.surface.triangles.len()))
                    .collect();
                points.extend(
                    triangles
                        .into_iter()
                        .map(|triangle| self.near(triangle, 0.003)),
                );
                return points;
            }
            Sampling::MssLarge => ([500, 40, 40], 1000),
            Sampling::SmsLarge => ([40, 500, 40], 1000),
            Sampling::SsmLarge => ([40, 40, 500], 1000),
            Sampling::MssSmall => ([500, 40, 40], 200),
            Sampling::SmsSmall => ([40, 500, 40], 200),
            Sampling::SsmSmall => ([40, 40, 500], 200),
        };
        let uniform = (0..uniform * scale).map(|_| self.uniform()).collect();
        [
            uniform,
            self.near_by_area(on_surface * scale, 0.0),
            self.near_by_area(perturbed * scale, 1.0 / DELTA),
        ]
        .concat()
    }
}
