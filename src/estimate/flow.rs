//! What the errors of a velocity do to the quantities that are worked out from it.

use glamx::{DMat3 as Matrix, DVec3 as Vector};
use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::results::FlowErrors;
use crate::error::Result;
use crate::fit::field::Rehearsed;
use crate::fit::guides::Subject;
use crate::geometry::{
    BoundaryFace, FaceKey, Sides, Volume, has_solids, outer, tangential_traction, trace,
};
use crate::hemo::Cell;
use crate::series::Place;

/// Gradients are worked out at one step in this many.
const STEP_STRIDE: usize = 8;
/// A face is on the wall if less than this share of the speed beside it is across it.
const MOST_CROSSING: f64 = 0.5;

/// The squares of a quantity's errors, and of the quantity.
#[derive(Clone, Copy, Default)]
struct Squares {
    errors: f64,
    signal: f64,
}

impl Squares {
    fn record(&mut self, original: Vector, decoded: Vector, weight: f64) {
        if original.is_finite() {
            self.errors += weight * original.distance_squared(decoded);
            self.signal += weight * original.length_squared();
        }
    }

    fn share(self) -> Option<f64> {
        (self.signal > 0.0).then(|| (self.errors / self.signal).sqrt())
    }
}

#[derive(Clone, Copy, Default)]
pub struct FlowSums {
    wss: Squares,
    vorticity: Squares,
    q: Squares,
    acceleration: Squares,
    components: [Squares; 3],
}

impl FlowSums {
    fn all(&mut self) -> [&mut Squares; 7] {
        let [x, y, z] = &mut self.components;
        [
            &mut self.wss,
            &mut self.vorticity,
            &mut self.q,
            &mut self.acceleration,
            x,
            y,
            z,
        ]
    }

    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.all().into_iter().zip(other.clone().all()) {
            own.errors += other.errors;
            own.signal += other.signal;
        }
    }

    pub fn shares(&self) -> FlowErrors {
        let of_components = self.components.iter().filter_map(|own| own.share());
        FlowErrors {
            wss: self.wss.share(),
            vorticity: self.vorticity.share(),
            q: self.q.share(),
            acceleration: self.acceleration.share(),
            weakest_component: of_components.reduce(f64::max),
        }
    }
}

/// Tuples of a region, each with what it adds to a gradient.
struct Stencil(Vec<(usize, Vector)>);

impl Stencil {
    fn gradient(&self, velocities: &[[f64; 3]]) -> Matrix {
        let part = |&(tuple, weight): &(usize, Vector)| outer(velocities[tuple].into(), weight);
        self.0.iter().map(part).sum()
    }
}

#[derive(Default)]
struct RegionGauges {
    cells: Vec<Stencil>,
    /// Each with the normal of its face.
    walls: Vec<(Stencil, Vector)>,
}

/// The gradients that can be worked out within each region of an excerpt.
pub struct Gauges(Vec<RegionGauges>);

/// Builds stencils on an excerpt.
struct Builder<'a> {
    excerpt: &'a Excerpt,
    volume: Volume,
    place: Place,
}

impl Builder<'_> {
    fn middle(&self, cell: usize) -> Vector {
        self.excerpt.body.middle(self.volume.get(cell).1)
    }

    /// With tuples counted from the start of the `region`, if all are in it.
    fn within(&self, region: usize, terms: Vec<(u32, Vector)>) -> Option<Stencil> {
        let range = &self.excerpt.at(self.place).regions[region];
        let local = |(tuple, weight): (u32, Vector)| {
            range
                .contains(&tuple)
                .then(|| ((tuple - range.start) as usize, weight))
        };
        terms
            .into_iter()
            .map(local)
            .collect::<Option<_>>()
            .map(Stencil)
    }

    fn by_shape_functions(&self, cell: usize, at: Vector) -> Option<Vec<(u32, Vector)>> {
        let position = |node| self.excerpt.body.position(node);
        Cell::new(&self.volume, cell)?.gradients_at(at, position)
    }

    /// The gradient that best fits the cells beyond its faces.
    fn by_neighbours(&self, cell: usize, sides: &Sides) -> Option<Vec<(u32, Vector)>> {
        let mut reaches = Vec::new();
        self.volume.for_each_face(cell, |face| {
            let others = sides.owners(FaceKey::of(face)).filter(|&own| own != cell);
            reaches
                .extend(others.map(|other| (other as u32, self.middle(other) - self.middle(cell))));
        });
        let weighted = |reach: Vector| reach / reach.length_squared();
        let moments: Matrix = reaches
            .iter()
            .map(|&(_, own)| outer(weighted(own), own))
            .sum();
        // Neighbours that lie nearly in a plane say nothing across it.
        let inverse = (moments.determinant() > 0.05).then(|| moments.inverse())?;
        let mut terms = Vec::from_iter(
            reaches
                .iter()
                .map(|&(other, own)| (other, inverse * weighted(own))),
        );
        let total: Vector = terms.iter().map(|&(_, weight)| weight).sum();
        terms.push((cell as u32, -total));
        Some(terms)
    }

    /// None if the flow, of which there are some `samples`, passes through the face.
    fn on_wall(
        &self,
        face: &BoundaryFace,
        samples: &[Vec<f64>],
    ) -> Option<(Vec<(u32, Vector)>, Vector)> {
        let polygon = self.excerpt.body.polygon(&face.nodes);
        let normal = polygon.area.normalize_or_zero();
        let terms = match self.place {
            Place::Point => self.by_shape_functions(face.cell, polygon.centre)?,
            _ => {
                let depth = (polygon.centre - self.middle(face.cell)).dot(normal);
                vec![(face.cell as u32, normal / depth)]
            }
        };
        let [mut speed, mut across] = [0.0; 2];
        for (values, &(tuple, _)) in itertools::iproduct!(samples, &terms) {
            let velocity = Vector::from_array(values.as_chunks().0[tuple as usize]);
            speed += velocity.length();
            across += velocity.dot(normal).abs();
        }
        (across < MOST_CROSSING * speed).then_some((terms, normal))
    }
}

fn curl(gradient: Matrix) -> Vector {
    let spin = gradient - gradient.transpose();
    Vector::new(spin.y_axis.z, spin.z_axis.x, spin.x_axis.y)
}

fn q_criterion(gradient: Matrix) -> Vector {
    Vector::X * -0.5 * trace(gradient * gradient)
}

impl RegionGauges {
    fn add_gradients(&self, sums: &mut FlowSums, pair: [&[[f64; 3]]; 2], weight: f64) {
        for stencil in &self.cells {
            let [original, decoded] = pair.map(|own| stencil.gradient(own));
            sums.vorticity.record(curl(original), curl(decoded), weight);
            sums.q
                .record(q_criterion(original), q_criterion(decoded), weight);
        }
        for (stencil, normal) in &self.walls {
            let [original, decoded] =
                pair.map(|own| tangential_traction(stencil.gradient(own), *normal));
            sums.wss.record(original, decoded, weight);
        }
    }

    fn measure(&self, patch: &Rehearsed, weight: f64) -> FlowSums {
        let mut sums = FlowSums::default();
        let originals = Vec::from_iter(patch.originals.iter().map(|own| own.as_f64()));
        let pair_at =
            |t: usize| [&originals[t][..], &patch.decoded[t]].map(|own| own.as_chunks().0);
        let stride = STEP_STRIDE.min(originals.len());
        for t in (patch.stage % stride..originals.len()).step_by(stride) {
            self.add_gradients(&mut sums, pair_at(t), weight * stride as f64);
        }
        for t in 0..originals.len() {
            let now = pair_at(t);
            let before = pair_at(t.saturating_sub(1));
            for tuple in 0..now[0].len() {
                let [original, decoded] = now.map(|own| Vector::from_array(own[tuple]));
                let earlier = before.map(|own| Vector::from_array(own[tuple]));
                sums.acceleration
                    .record(original - earlier[0], decoded - earlier[1], weight);
                for (squares, axis) in sums.components.iter_mut().zip(Vector::AXES) {
                    squares.record(original * axis, decoded * axis, weight);
                }
            }
        }
        sums
    }
}

impl Gauges {
    /// None unless the `velocity` is on a volume.
    pub fn new(excerpt: &Excerpt, velocity: &Subject) -> Result<Option<Self>> {
        let body = &excerpt.body;
        if !has_solids(&body.mesh) {
            return Ok(None);
        }
        let builder = Builder {
            excerpt,
            volume: Volume::of(&body.mesh)?,
            place: velocity.key.place,
        };
        let cells = excerpt.at(Place::Cell);
        let sides = (builder.place == Place::Cell)
            .then(|| Sides::of(body, &body.cells_in(0..body.cell_count())));
        let snapshots = velocity
            .snapshots
            .iter()
            .step_by(velocity.snapshots.len().div_ceil(4));
        let samples = snapshots.map(|own| Ok(own.values.whole()?.to_f64()));
        let samples: Vec<_> = samples.collect::<Result<_>>()?;
        let boundary = builder.volume.boundary();

        let gauges_in = |(region, range): (usize, &std::ops::Range<u32>)| {
            let stencil = |cell: usize| {
                let terms = match &sides {
                    Some(sides) => builder.by_neighbours(cell, sides),
                    None => builder.by_shape_functions(cell, builder.middle(cell)),
                };
                builder.within(region, terms?)
            };
            let wall = |face: &BoundaryFace| {
                let (terms, normal) = builder.on_wall(face, &samples)?;
                Some((builder.within(region, terms)?, normal))
            };
            let solids = range.clone().map(|cell| cell as usize);
            let solids = solids.filter(|&cell| builder.volume.is_solid(cell));
            // A region's own cells have all their neighbours, so these faces are the whole mesh's too.
            let faces = boundary
                .iter()
                .filter(|face| range.contains(&(face.cell as u32)));
            RegionGauges {
                cells: solids.filter_map(stencil).collect(),
                walls: faces.filter_map(wall).collect(),
            }
        };
        let regions = cells.regions.par_iter().enumerate();
        Ok(Some(Self(regions.map(gauges_in).collect())))
    }

    /// For a velocity that is exact.
    pub fn exact(&self) -> FlowSums {
        let mut sums = FlowSums::default();
        for squares in sums.all() {
            squares.signal = f64::MIN_POSITIVE;
        }
        sums
    }

    /// Each of the `patches` stands for `scale` times as much.
    pub fn measure(
        &self,
        patches: &[Rehearsed],
        region_of: impl Fn(usize) -> usize + Sync,
        scale: f64,
    ) -> FlowSums {
        let measure = |patch: &Rehearsed| self.0[region_of(patch.stage)].measure(patch, scale);
        let measured: Vec<_> = patches.par_iter().map(measure).collect();
        let mut sums = FlowSums::default();
        measured.iter().for_each(|own| sums.add(own));
        sums
    }
}
