//! Where to ask for distances to train on.

use parry3d_f64::math::Vector;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::{StandardNormal, weighted::WeightedIndex};

use super::frame::Frame;
use super::surface::Surface;
use crate::choice::choice;

/// The paper's δ: perturbed points stray by the model's radius over this.
const DELTA: f64 = 1024.0;
/// A mix of the paper's has `MANY` or `SOME` points of each kind, times `LARGE` or `SMALL`.
const MANY: usize = 500;
const SOME: usize = 40;
const LARGE: usize = 1000;
const SMALL: usize = 200;

choice! {
    /// The mix of training points. The paper's mixes have Many of one kind and Some of the others, in
    /// the order uniform, surface, perturbed.
    pub enum Sampling {
        /// Near the surface at several distances, then more where the error is largest.
        Adaptive = "adaptive",
        /// 500,000 uniform points, and 40,000 of each other kind.
        MssLarge = "mss-large",
        /// 500,000 surface points, and 40,000 of each other kind.
        SmsLarge = "sms-large",
        /// 500,000 perturbed points, and 40,000 of each other kind.
        SsmLarge = "ssm-large",
        /// 100,000 uniform points, and 8,000 of each other kind.
        MssSmall = "mss-small",
        /// 100,000 surface points, and 8,000 of each other kind.
        SmsSmall = "sms-small",
        /// 100,000 perturbed points, and 8,000 of each other kind.
        SsmSmall = "ssm-small",
    }
    default = Adaptive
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
        let by_area = WeightedIndex::new(surface.areas()).expect("a mended surface has area");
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
        let u = self.random.random::<f64>().sqrt();
        let v = self.random.random::<f64>();
        let on_surface = a.lerp(b.lerp(c, v), u);
        let deviate: f64 = self.random.sample(StandardNormal);
        let offset = deviate * spread * self.frame.cube.radius();
        on_surface + self.surface.area_vector(triangle).normalize_or_zero() * offset
    }

    fn near_each(&mut self, triangles: Vec<usize>, spread: f64) -> Vec<Vector> {
        triangles
            .into_iter()
            .map(|triangle| self.near(triangle, spread))
            .collect()
    }

    fn near_by_area(&mut self, count: usize, spread: f64) -> Vec<Vector> {
        let triangles = (0..count)
            .map(|_| self.random.sample(&self.by_area))
            .collect();
        self.near_each(triangles, spread)
    }

    /// `count` points scattered about `centres` by `spread` radii.
    pub fn around(&mut self, centres: &[Vector], count: usize, spread: f64) -> Vec<Vector> {
        if centres.is_empty() {
            return Vec::new();
        }
        let spread = spread * self.frame.cube.radius();
        let point = |_| {
            let centre = centres[self.random.random_range(0..centres.len())];
            let deviates = [(); 3].map(|()| self.random.sample(StandardNormal));
            centre + Vector::from_array(deviates) * spread
        };
        (0..count).map(point).collect()
    }

    /// The paper's mixes have their own sizes, and ignore `count`.
    pub fn draw(&mut self, sampling: Sampling, count: usize) -> Vec<Vector> {
        match sampling {
            Sampling::Adaptive => self.adaptive(count),
            Sampling::MssLarge => self.mix([MANY, SOME, SOME], LARGE),
            Sampling::SmsLarge => self.mix([SOME, MANY, SOME], LARGE),
            Sampling::SsmLarge => self.mix([SOME, SOME, MANY], LARGE),
            Sampling::MssSmall => self.mix([MANY, SOME, SOME], SMALL),
            Sampling::SmsSmall => self.mix([SOME, MANY, SOME], SMALL),
            Sampling::SsmSmall => self.mix([SOME, SOME, MANY], SMALL),
        }
    }

    fn adaptive(&mut self, count: usize) -> Vec<Vector> {
        let mut points: Vec<_> = (0..count / 8).map(|_| self.uniform()).collect();
        for (divisor, spread) in [(3, 0.001), (5, 0.004), (8, 0.015), (12, 0.05)] {
            points.extend(self.near_by_area(count / divisor, spread));
        }
        // Meshers put small triangles where the shape is fine.
        let triangles = (0..count / 8)
            .map(|_| self.random.random_range(0..self.surface.triangles.len()))
            .collect();
        points.extend(self.near_each(triangles, 0.003));
        points
    }

    fn mix(&mut self, [uniform, on_surface, perturbed]: [usize; 3], scale: usize) -> Vec<Vector> {
        let mut points: Vec<_> = (0..uniform * scale).map(|_| self.uniform()).collect();
        points.extend(self.near_by_area(on_surface * scale, 0.0));
        points.extend(self.near_by_area(perturbed * scale, 1.0 / DELTA));
        points
    }
}
