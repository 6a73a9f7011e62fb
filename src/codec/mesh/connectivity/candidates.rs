//! The points that may come next in a cell, and the kind of each.

use super::links::{Links, SLOTS};
use crate::numeric::elementary::{at_least, at_most, nearest_integer};
use crate::numeric::{Position, squared_distance};

/// A candidate's kind is made of: how many points the cell has so far, how many of those it shares
/// no cell with, how far it is from them, and a detail. Each is held to this many values.
const STAGES: u32 = 3;
const STRANGERS: u32 = 4;
const DISTANCES: u32 = 8;
const DETAILS: u32 = 8;
/// After these come the kinds for picking no candidate, one per stage.
const CANDIDATE_KINDS: u32 = STAGES * STRANGERS * DISTANCES * DETAILS;
pub const KINDS: usize = (CANDIDATE_KINDS + STAGES) as usize;

#[derive(Clone, Copy)]
pub struct Point {
    pub position: Position,
    /// Where the point last stood in the list, plus one; zero if it has not yet.
    pub last_use: u32,
}

#[derive(Clone, Copy)]
pub struct Plane {
    origin: Position,
    normal: Position,
}

impl Plane {
    #[inline(always)]
    pub fn through([a, b, c]: [Position; 3]) -> Self {
        let u = [b[0] - a[0], b[1] - a[1], b[2] - a[2]];
        let v = [c[0] - a[0], c[1] - a[1], c[2] - a[2]];
        let normal = [
            u[1] * v[2] - u[2] * v[1],
            u[2] * v[0] - u[0] * v[2],
            u[0] * v[1] - u[1] * v[0],
        ];
        Self { origin: a, normal }
    }

    #[inline(always)]
    fn faces(self, position: Position) -> bool {
        let along = |axis: usize| (position[axis] - self.origin[axis]) * self.normal[axis];
        along(0) + along(1) + along(2) > 0.0
    }
}

/// Every slot is worked on, in use or not, which costs less than a branch.
pub struct Candidates {
    count: usize,
    points: [u32; SLOTS],
    axes: [[f32; SLOTS]; 3],
    /// How many cells each has shared with the anchor.
    with_anchor: [u32; SLOTS],
    /// The squared distance to the farthest of the cell's points.
    farthest: [f32; SLOTS],
    /// The anchor's.
    scale: f32,
    /// By point: how many of the cell's points it already shares a cell with.
    shared: Vec<u8>,
    kinds: [u32; SLOTS],
}

impl Candidates {
    /// None yet, in a mesh of so many `points`.
    pub fn among(points: usize) -> Self {
        Self {
            count: 0,
            points: [0; SLOTS],
            axes: [[0.0; SLOTS]; 3],
            with_anchor: [0; SLOTS],
            farthest: [0.0; SLOTS],
            scale: 0.0,
            shared: vec![0; points],
            kinds: [0; SLOTS],
        }
    }

    #[inline(always)]
    fn position(&self, slot: usize) -> Position {
        [self.axes[0][slot], self.axes[1][slot], self.axes[2][slot]]
    }

    /// Lists the points near the anchor, less those that would have been the anchor themselves.
    #[inline(always)]
    pub fn start_at(&mut self, anchor: u32, links: &Links, points: &[Point]) {
        let newest = points[anchor as usize].last_use;
        let mut count = 0;
        for (other, cells) in links.iter() {
            let Point { position, last_use } = points[other as usize];
            self.shared[other as usize] = u8::from(cells > 0);
            self.points[count] = other;
            self.with_anchor[count] = cells.into();
            for (axis, coordinate) in self.axes.iter_mut().zip(position) {
                axis[count] = coordinate;
            }
            count += usize::from((other != anchor) & (last_use <= newest));
        }
        self.count = count;
        self.scale = links.scale;
        self.farthest = [0.0; SLOTS];
        self.measure_from(points[anchor as usize].position);
    }

    #[inline(always)]
    fn measure_from(&mut self, position: Position) {
        for slot in 0..SLOTS {
            let distance = squared_distance(self.position(slot), position);
            self.farthest[slot] = at_least(distance, self.farthest[slot]);
        }
    }

    /// Takes note of a point that has joined the cell after the anchor.
    #[inline(always)]
    pub fn join(&mut self, position: Position, links: &Links) {
        self.measure_from(position);
        for (other, cells) in links.iter() {
            let shared = &mut self.shared[other as usize];
            *shared = shared.wrapping_add(u8::from(cells > 0));
        }
    }

    /// The kind of each, once the cell has `joined` points, and last that of picking none. With a
    /// `face`, half of a detail's values go to which side of that a candidate lies on.
    #[inline(always)]
    pub fn kinds(&mut self, joined: u32, face: Option<Plane>) -> &[u32] {
        const PER_SIDE: u32 = DETAILS / 2;
        for slot in 0..SLOTS {
            let cells = self.with_anchor[slot];
            let detail = match face {
                None => cells.min(DETAILS - 1),
                Some(face) => {
                    let side = u32::from(face.faces(self.position(slot)));
                    cells.div_ceil(2).min(PER_SIDE - 1) + PER_SIDE * side
                }
            };
            let distance = at_most(self.farthest[slot] * self.scale, (DISTANCES - 1) as f32);
            self.kinds[slot] = nearest_integer(distance.floor()) as u32 * DETAILS + detail;
        }
        let stage = joined.min(STAGES) - 1;
        for (kind, &point) in self.kinds.iter_mut().zip(&self.points[..self.count]) {
            let shared = self.shared[point as usize].into();
            let strangers = joined.saturating_sub(shared).min(STRANGERS - 1);
            *kind += (stage * STRANGERS + strangers) * DISTANCES * DETAILS;
        }
        self.kinds[self.count] = CANDIDATE_KINDS + stage;
        &self.kinds[..=self.count]
    }

    /// The choice that stands for `point`.
    #[inline(always)]
    pub fn choice_of(&self, point: u32) -> usize {
        let mut points = self.points[..self.count].iter();
        points
            .position(|&other| other == point)
            .unwrap_or(self.count)
    }

    /// The point that `choice` stands for, if any. The last candidate takes its place.
    #[inline(always)]
    pub fn take(&mut self, choice: usize) -> Option<u32> {
        let point = *self.points[..self.count].get(choice)?;
        self.count -= 1;
        let last = self.count;
        self.points[choice] = self.points[last];
        self.with_anchor[choice] = self.with_anchor[last];
        self.farthest[choice] = self.farthest[last];
        for axis in &mut self.axes {
            axis[choice] = axis[last];
        }
        Some(point)
    }
}
