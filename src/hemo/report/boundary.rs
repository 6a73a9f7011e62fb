//! Divides a volume's boundary into the wall, and patches that may be caps.

use std::collections::HashSet;

use super::activity::Activity;
use super::patch::{Patch, area_vector};
use super::regions::{between_rims, between_still_nodes};
use super::surfaces::Surfaces;
use crate::error::{Result, ensure};
use crate::geometry::{BoundaryFace, Volume};
use crate::hemo::motion::Pose;
use crate::series::{Face, Place};

/// A patch is flat above this [flatness](super::patch::Shares::flatness).
const FLAT: f64 = 0.9;
/// The share of the speed that is across an opening: a flat one with a name, and any other.
const LEAST_CROSSING: [f64; 2] = [0.15, 0.5];
/// A patch is slow up to this many times the usual speed on the boundary, which is the wall's.
const SLOW: f64 = 3.0;
/// A slow patch can be a cap only if it has a share of the boundary in this range, and some faces.
const CAP_SIZES: std::ops::Range<f64> = 0.001..0.1;
const LEAST_CAP_FACES: usize = 3;
/// A smaller share of the boundary is no plane of symmetry.
const LEAST_SIDE: f64 = 0.05;
/// Faces meet at a rim at over so many degrees: on a rigid wall, and on one that moves. There a
/// facet of a coarse mesh has flow across it, and could pass for a cap.
const RIM_DEGREES: [f64; 2] = [30.0, 50.0];
/// A track that is at rest on more than this share of its faces, but not on all, has wall and caps.
const MIXED: f64 = 0.2;

enum Role {
    Wall,
    Opening,
    /// A plane that the flow passes along, as one of symmetry.
    Side,
}

/// What a patch looks like, and what the fluid does there.
struct Character {
    is_flat: bool,
    /// Also if it is two planes back to back, as the sides of a flat model are.
    is_planar: bool,
    crossing: f64,
    is_slow: bool,
    has_a_caps_size: bool,
    /// Of the whole boundary.
    share: f64,
}

/// All that tells a wall from a cap.
pub struct Clues<'a> {
    pub pose: &'a Pose<'a>,
    pub activity: &'a Activity,
    pub surfaces: &'a Surfaces<'a>,
    /// Those stored or given. If there are none, surfaces give the names.
    pub faces: &'a [Face],
    /// Whether the mesh moves, or a solid lies around the fluid.
    pub is_elastic: bool,
}

pub struct Boundary {
    pub openings: Vec<Patch>,
    pub wall: Patch,
    /// The names of patches that are neither.
    pub sides: Vec<String>,
    /// Whether some of the wall is known by its shape alone.
    pub is_by_shape: bool,
    /// Whether the wall may have a speed of its own.
    pub is_elastic: bool,
}

/// The volume's boundary, wound to face outward.
pub fn outward_faces(volume: &Volume, pose: &Pose) -> Result<Vec<BoundaryFace>> {
    let mut faces = volume.boundary();
    ensure!(
        !faces.is_empty(),
        Input,
        "a report needs a mesh of volume cells"
    );
    for BoundaryFace { nodes, cell } in &mut faces {
        let away = pose.middle(nodes) - pose.middle(volume.get(*cell).1);
        if area_vector(nodes, pose).dot(away) < 0.0 {
            nodes.reverse();
        }
    }
    Ok(faces)
}

/// Takes the polygons on the nodes of `face`, except those that only another of `faces` claims.
fn take_face(rest: &mut Vec<BoundaryFace>, face: &Face, faces: &[Face]) -> Vec<BoundaryFace> {
    let nodes: HashSet<_> = face.nodes.iter().collect();
    let claims = |face: &Face, polygon: &[u32]| {
        face.contested
            .iter()
            .any(|own| own.iter().all(|node| polygon.contains(node)))
    };
    let is_claimed = |polygon: &[u32]| faces.iter().any(|other| claims(other, polygon));
    let is_taken = |BoundaryFace { nodes: polygon, .. }: &mut BoundaryFace| {
        let is_on_face = polygon.iter().all(|node| nodes.contains(node));
        is_on_face && (claims(face, polygon) || !is_claimed(polygon))
    };
    rest.extract_if(.., is_taken).collect()
}

fn is_called_wall(name: &str) -> bool {
    name.to_lowercase().contains("wall")
}

struct Divider<'a> {
    clues: &'a Clues<'a>,
    area: f64,
    usual_speed: f64,
    /// Whether a wall may have a speed of its own.
    is_elastic: bool,
    has_named_wall: bool,
}

impl Clues<'_> {
    fn is_still(&self, face: &BoundaryFace) -> bool {
        let mut nodes = face.nodes.iter();
        nodes.all(|&node| self.activity.is_still(node)) || self.surfaces.is_at_rest(face)
    }

    fn has_named_wall(&self) -> bool {
        self.faces.iter().any(|face| is_called_wall(&face.name))
            || self.surfaces.names().any(|(_, name)| is_called_wall(&name))
    }

    /// Takes the faces that have names out of the `rest`.
    fn take_named(&self, rest: &mut Vec<BoundaryFace>) -> Vec<Patch> {
        let mut named = Vec::new();
        let is_wall = |face: &&Face| {
            let mut nodes = face.nodes.iter();
            is_called_wall(&face.name) || nodes.all(|&node| self.activity.is_still(node))
        };
        let (walls, others): (Vec<_>, Vec<_>) = self.faces.iter().partition(is_wall);
        for face in others.into_iter().chain(walls) {
            let taken = take_face(rest, face, self.faces);
            named.push(Patch::new(Some(face.name.clone()), taken));
        }
        let all = rest.len();
        for (index, name) in self.surfaces.names().filter(|_| self.faces.is_empty()) {
            let is_on_it = |face: &BoundaryFace| self.surfaces.covers(index, face);
            let own = Vec::from_iter(rest.iter().filter(|face| is_on_it(face)));
            let still = own.iter().filter(|face| self.is_still(face)).count();
            let is_mixed = still < own.len() && still as f64 > MIXED * own.len() as f64;
            // A surface of the whole volume, as svPost writes, names no part of it.
            if own.len() < all && !is_mixed {
                let taken = rest.extract_if(.., |face| is_on_it(face)).collect();
                named.push(Patch::new(Some(name), taken));
            }
        }
        named.retain(|patch| !patch.faces.is_empty());
        named
    }
}

impl<'a> Divider<'a> {
    fn new(clues: &'a Clues, faces: &[BoundaryFace]) -> Self {
        let area_of = |face: &BoundaryFace| area_vector(&face.nodes, clues.pose).length();
        let with_speed = |face| (clues.activity.speed_on(face), area_of(face));
        let mut speeds = Vec::from_iter(faces.iter().map(with_speed));
        speeds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let area: f64 = speeds.iter().map(|(_, area)| area).sum();
        let mut slower = 0.0;
        let median = speeds.iter().find(|(_, own)| {
            slower += own;
            slower >= area / 2.0
        });
        let has_no_rest = clues.activity.velocity.place == Place::Point
            && !faces.iter().any(|face| clues.is_still(face));
        Self {
            clues,
            area,
            usual_speed: median.map_or(0.0, |&(speed, _)| speed),
            is_elastic: clues.is_elastic || has_no_rest,
            has_named_wall: clues.has_named_wall(),
        }
    }

    fn character(&self, patch: &Patch) -> Character {
        let activity = self.clues.activity;
        let shares = patch.shares(self.clues.pose);
        let area = shares.area().value;
        let first_normal = shares.at(Place::Cell)[0].outward.normalize_or_zero();
        let [mut stirring, mut crossing, mut along_first] = [0.0; 3];
        for (face, share) in patch.faces.iter().zip(shares.at(Place::Cell)) {
            stirring += activity.speed_on(face) * share.area.value;
            crossing += activity.speed_along(face, share.outward);
            along_first += share.outward.dot(first_normal).abs();
        }
        Character {
            is_flat: shares.flatness() > FLAT,
            is_planar: along_first > 0.99 * area,
            crossing: crossing / stirring,
            is_slow: stirring / area <= SLOW * self.usual_speed,
            share: area / self.area,
            has_a_caps_size: CAP_SIZES.contains(&(area / self.area))
                && patch.faces.len() >= LEAST_CAP_FACES,
        }
    }

    fn is_on_cells(&self) -> bool {
        self.clues.activity.velocity.place == Place::Cell
    }

    /// Whether a patch may have no more than the speed of a wall that moves.
    fn may_be_elastic_wall(&self, own: &Character) -> bool {
        // A cell beside the wall can be as fast as one at a cap, so there the size says nothing.
        let is_like_a_cap = own.is_flat && (own.has_a_caps_size || self.is_on_cells());
        self.is_elastic && own.is_slow && !is_like_a_cap
    }

    fn role_of_named(&self, patch: &Patch, name: &str) -> Role {
        if patch.faces.iter().all(|face| self.clues.is_still(face)) {
            return Role::Wall;
        }
        let own = self.character(patch);
        let is_crossed = own.crossing > LEAST_CROSSING[usize::from(!own.is_flat)];
        let is_plainly_open = own.is_flat && !own.is_slow && own.crossing > LEAST_CROSSING[1];
        // Where another patch is called the wall, this one was set apart from it on purpose.
        let may_move = self.clues.is_elastic || (self.is_elastic && !self.has_named_wall);
        if (is_called_wall(name) && !is_plainly_open)
            || (may_move && self.may_be_elastic_wall(&own))
        {
            Role::Wall
        } else if is_crossed || own.crossing.is_nan() {
            Role::Opening
        } else if own.is_planar && !(may_move && own.is_slow) {
            Role::Side
        } else if self.is_on_cells() || may_move || own.crossing < LEAST_CROSSING[0] {
            Role::Wall
        } else {
            Role::Opening
        }
    }

    /// For a region between rims.
    fn is_wall(&self, patch: &Patch) -> bool {
        let own = self.character(patch);
        let is_open = own.crossing > LEAST_CROSSING[1]
            && (patch.faces.len() >= LEAST_CAP_FACES || !own.is_slow)
            && !self.may_be_elastic_wall(&own);
        // A plane of symmetry is large, and the flow along it is fast.
        let may_be_a_side = !own.is_slow && own.share > LEAST_SIDE;
        !own.is_flat || !(is_open || may_be_a_side)
    }
}

impl Boundary {
    /// Names outrank stillness, and that outranks shape.
    pub fn new(mut rest: Vec<BoundaryFace>, clues: &Clues) -> Result<Self> {
        let divider = Divider::new(clues, &rest);
        let mut wall = Vec::new();
        let mut openings = Vec::new();
        let mut sides = Vec::new();
        for patch in clues.take_named(&mut rest) {
            match divider.role_of_named(&patch, patch.name.as_deref().unwrap_or_default()) {
                Role::Wall => wall.extend(patch.faces),
                Role::Opening => openings.push(patch),
                Role::Side => sides.extend(patch.name),
            }
        }
        wall.extend(rest.extract_if(.., |face| clues.is_still(face)));

        let goes_by_shape = divider.is_elastic || divider.is_on_cells();
        let regions = if goes_by_shape {
            between_rims(
                rest,
                clues.pose,
                RIM_DEGREES[usize::from(divider.is_elastic)],
            )
        } else {
            between_still_nodes(rest, |node| clues.activity.is_still(node))
        };
        let regions = regions.into_iter().map(|faces| Patch::new(None, faces));
        let (walls, mut unnamed): (Vec<_>, Vec<_>) =
            regions.partition(|patch| goes_by_shape && divider.is_wall(patch));
        let is_by_shape = !walls.is_empty();
        wall.extend(walls.into_iter().flat_map(|patch| patch.faces));
        // The largest first. Single precision leaves equal ones in their order.
        let size = |patch: &Patch| (patch.shares(clues.pose).area().value as f32).to_bits();
        unnamed.sort_by_cached_key(|patch| std::cmp::Reverse(size(patch)));
        openings.extend(unnamed);
        ensure!(
            !openings.is_empty(),
            Input,
            "no inlet or outlet was found: the whole boundary is at rest, or has no flat opening; --faces can name them"
        );
        Ok(Self {
            openings,
            wall: Patch::new(None, wall),
            sides,
            is_by_shape,
            is_elastic: divider.is_elastic,
        })
    }
}
