//! Wall shear stress: stored, or from the velocity gradient.

use glamx::{DMat3 as Matrix, DVec3 as Vector};
use rayon::prelude::*;

use super::activity::Activity;
use super::patch::{Patch, area_vector};
use super::readings::{Instant, PER_VECTOR, Reading, Tap};
use crate::error::{Error, Result, error};
use crate::geometry::{BoundaryFace, Volume, outer, tangential_traction};
use crate::hemo::motion::Pose;
use crate::hemo::shape::Cell;
use crate::series::Place;

/// Nodes that are off distort a cell by a small share. That moves its shear by at most this many
/// times the share of the gradient's size: 2 through the gradient, 4 through the normal, and the
/// rest through the areas that weigh a mean.
const DISTORTION_GAIN: f64 = 12.0;

/// A shear, and how far the original's can be from it.
#[derive(Clone, Copy, Default)]
pub struct Stress {
    pub vector: Vector,
    pub slack: f64,
}

impl Stress {
    pub fn add(&mut self, other: Self, factor: f64) {
        self.vector += other.vector * factor;
        self.slack += other.slack * factor;
    }
}

/// One velocity's part in a gradient.
struct Term {
    tap: Tap,
    gradient: Vector,
    /// A node that is always at rest comes back exactly.
    is_exact: bool,
}

/// What one face needs, in one pose, to turn velocities into shear.
pub struct Gauge {
    area: Vector,
    terms: Vec<Term>,
    /// The share by which its cell can be out of shape.
    distortion: f64,
}

impl Gauge {
    /// The tangential part of (∇u + ∇uᵀ)n, as the fluid pulls on the wall.
    fn read(&self, instant: &Instant) -> Stress {
        let normal = self.area.normalize_or_zero();
        let mut gradient = Matrix::ZERO;
        let mut slack = 0.0;
        for term in &self.terms {
            gradient += outer(instant.vector(term.tap), term.gradient);
            // A velocity error e adds e_t (g·n) + g_t (e·n), which is at most |e| |g| long.
            if !term.is_exact {
                slack += term.gradient.length() * PER_VECTOR * instant.bound(term.tap);
            }
        }
        if self.distortion > 0.0 {
            let squares = gradient.to_cols_array().map(|entry| entry * entry);
            let size = squares.iter().sum::<f64>().sqrt() + slack;
            slack += DISTORTION_GAIN * self.distortion * size;
        }
        Stress {
            vector: -tangential_traction(gradient, normal),
            slack,
        }
    }
}

/// Works shear out from the velocity in the cells along the wall.
pub struct Gradient {
    pub viscosity: f64,
    /// The volume's velocity.
    source: usize,
    place: Place,
    /// For each face of the wall: its cell, and which of that one's nodes are always at rest.
    cells: Vec<(Cell, Vec<u32>)>,
    /// For values on cells, the wall's own velocity on each face, unless it is at rest.
    of_wall: Option<Vec<Tap>>,
}

fn degenerate(face: &BoundaryFace) -> Error {
    error!(
        Input,
        "cell {} is degenerate, so it has no velocity gradient", face.cell
    )
}

impl Gradient {
    pub fn new(
        wall: &Patch,
        volume: &Volume,
        activity: &Activity,
        (source, place): (usize, Place),
        of_wall: Option<Vec<Tap>>,
        viscosity: f64,
    ) -> Result<Self> {
        let cell_of = |face: &BoundaryFace| {
            let cell = Cell::new(volume, face.cell).ok_or_else(|| degenerate(face))?;
            let mut still = cell.nodes().to_vec();
            still.retain(|&node| activity.is_still(node));
            Ok((cell, still))
        };
        Ok(Self {
            viscosity,
            source,
            place,
            cells: wall.faces.iter().map(cell_of).collect::<Result<_>>()?,
            of_wall,
        })
    }

    fn tap(&self, tuple: u32) -> Tap {
        Tap {
            source: self.source,
            tuple,
        }
    }

    /// By the shape functions of the face's cell.
    fn terms_on_nodes(&self, index: usize, face: &BoundaryFace, pose: &Pose) -> Option<Vec<Term>> {
        let (cell, still) = &self.cells[index];
        let gradients = cell.gradients_at(pose.middle(&face.nodes), |node| pose.position(node))?;
        let term = |(node, gradient)| Term {
            tap: self.tap(node),
            gradient,
            is_exact: still.contains(&node),
        };
        Some(gradients.into_iter().map(term).collect())
    }

    /// By the difference between the face and the middle of its cell.
    fn terms_on_cells(&self, index: usize, face: &BoundaryFace, pose: &Pose) -> Option<Vec<Term>> {
        let normal = area_vector(&face.nodes, pose).normalize_or_zero();
        let inside = pose.middle(self.cells[index].0.nodes());
        let depth = (pose.middle(&face.nodes) - inside).dot(normal);
        let term = |tap, sign: f64| Term {
            tap,
            gradient: normal * sign / depth,
            is_exact: false,
        };
        let mut terms = vec![term(self.tap(face.cell as u32), -1.0)];
        terms.extend(self.of_wall.as_ref().map(|taps| term(taps[index], 1.0)));
        (depth > 0.0).then_some(terms)
    }

    pub fn gauges(&self, wall: &Patch, pose: &Pose) -> Result<Vec<Gauge>> {
        let gauge = |(index, face): (usize, &BoundaryFace)| {
            let terms = match self.place {
                Place::Point => self.terms_on_nodes(index, face, pose),
                _ => self.terms_on_cells(index, face, pose),
            };
            let terms = terms.ok_or_else(|| degenerate(face))?;
            let steepness: f64 = terms.iter().map(|term| term.gradient.length()).sum();
            let share = pose.slack * steepness;
            Ok(Gauge {
                area: area_vector(&face.nodes, pose),
                terms,
                distortion: share / (1.0 - share).max(0.0),
            })
        };
        wall.faces.par_iter().enumerate().map(gauge).collect()
    }
}

/// Averages a value on each face onto the nodes, by area.
fn onto_nodes(wall: &Patch, gauges: &[Gauge], on_faces: &[Stress]) -> Vec<Stress> {
    let mut sums = vec![(Stress::default(), 0.0); wall.nodes.len()];
    for ((face, gauge), &stress) in wall.faces.iter().zip(gauges).zip(on_faces) {
        let share = gauge.area.length() / face.nodes.len() as f64;
        for &node in &face.nodes {
            let (sum, area) = &mut sums[wall.index_of(node)];
            sum.add(stress, share);
            *area += share;
        }
    }
    let mean = |(sum, area): (Stress, f64)| Stress {
        vector: sum.vector / area,
        slack: sum.slack / area,
    };
    sums.into_iter().map(mean).collect()
}

pub enum Shear {
    /// The factor makes it a true stress.
    Stored(Reading, f64),
    Derived(Gradient),
}

impl Shear {
    /// Whether it has a value for each of the wall's nodes, or for each face.
    pub fn place(&self) -> Place {
        match self {
            Self::Stored(reading, _) => reading.place,
            Self::Derived(gradient) => gradient.place,
        }
    }

    /// What turns its values into true stresses.
    pub fn factor(&self) -> f64 {
        match self {
            Self::Stored(_, factor) => *factor,
            Self::Derived(gradient) => gradient.viscosity,
        }
    }

    /// `gauges` are those of its gradient, in the instant's pose.
    pub fn read(&self, wall: &Patch, gauges: &[Gauge], instant: &Instant) -> Vec<Stress> {
        if let Self::Stored(reading, _) = self {
            let stress = |&tap: &Tap| Stress {
                vector: instant.vector(tap),
                slack: PER_VECTOR * instant.bound(tap),
            };
            return reading.taps.iter().map(stress).collect();
        }
        let on_faces: Vec<_> = gauges.par_iter().map(|own| own.read(instant)).collect();
        match self.place() {
            Place::Point => onto_nodes(wall, gauges, &on_faces),
            _ => on_faces,
        }
    }
}
