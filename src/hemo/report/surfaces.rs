//! The tracks that lie on a volume's boundary, as OpenFOAM's patches do. They name its parts, and
//! have the values that the solver used there.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::fields::{Fields, called};
use super::seams::Seams;
use crate::archive::{Archive, Field, Track};
use crate::error::Result;
use crate::geometry::{Body, BoundaryFace, has_solids};
use crate::series::{CellList, Place};

pub struct Surface<'a> {
    pub track: Track<'a>,
    /// Not if it could as well be another volume's, on the same mesh.
    lends_values: bool,
    /// For each of its points, the volume's at the same place.
    nodes: Vec<Option<u32>>,
    cells: CellList,
    is_at_rest: bool,
}

#[derive(Default)]
pub struct Surfaces<'a> {
    all: Vec<Surface<'a>>,
    /// For a node of the volume: surfaces, each with one of its cells that has the node.
    cells_at: HashMap<u32, Vec<(usize, u32)>>,
    /// The same with its point there.
    points_at: HashMap<u32, Vec<(usize, u32)>>,
}

/// How alike the names of a surface and a volume are. None unless it is in that one's folder.
fn kinship(surface: Track, volume: Track) -> Option<usize> {
    let folder_end = volume.name().rfind('/').map_or(0, |slash| slash + 1);
    let pairs = surface.name().bytes().zip(volume.name().bytes());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    (shared >= folder_end).then_some(shared)
}

/// The initial step may lack a field, and so may the last few of a run that was killed.
fn is_nearly_all(steps: usize, all: usize) -> bool {
    2 * steps > all && steps + (all / 10).max(2) >= all
}

fn first_body(archive: &Archive, track: Track) -> Result<Body> {
    archive.mesh(track, track.steps()[0].number).map(Body::new)
}

impl<'a> Surface<'a> {
    /// Its field of one of these `names`, if it may lend that.
    pub fn field(&self, names: &[&str], place: Place, components: usize) -> Option<Field<'a>> {
        let is_usable = |field: &Field| {
            let keeps_pace = is_nearly_all(field.steps().len(), self.track.steps().len());
            self.lends_values && field.key().components == components && keeps_pace
        };
        called(self.track, names, place).filter(is_usable)
    }

    fn has_node(&self, cell: u32, node: u32) -> bool {
        let mut points = self.cells.get(cell as usize).1.iter();
        points.any(|&point| self.nodes[point as usize] == Some(node))
    }
}

impl<'a> Surfaces<'a> {
    /// `rivals` are the other volumes.
    pub fn find(archive: &'a Archive, fields: &Fields<'a>, rivals: &[Track]) -> Result<Self> {
        let volume = fields.track;
        let number = volume.steps()[volume.steps().len() - 1].number;
        let mut candidates = Vec::new();
        for track in archive.tracks() {
            let is_alongside = track != volume && !rivals.contains(&track);
            let Some(own) = kinship(track, volume).filter(|_| is_alongside) else {
                continue;
            };
            // A surface that is saved only now and then, or once, gives no more than its name.
            let steps = volume.steps().iter();
            let shared = steps.filter(|own| track.step(own.number).is_some()).count();
            let keeps_pace = is_nearly_all(shared, volume.steps().len());
            let present = rivals.iter().filter(|rival| rival.step(number).is_some());
            let theirs = present.filter_map(|&rival| kinship(track, rival)).max();
            if theirs <= Some(own) {
                candidates.push((Reverse(own), track, keeps_pace && theirs < Some(own)));
            }
        }
        candidates.sort_by_key(|&(kinship, ..)| kinship);

        let mut all = Vec::new();
        for (_, track, lends_values) in candidates {
            let body = first_body(archive, track)?;
            if has_solids(&body.mesh) {
                continue;
            }
            let mut surface = Surface {
                track,
                lends_values,
                nodes: body.points_in(&first_body(archive, volume)?),
                cells: body.mesh.cells(),
                is_at_rest: false,
            };
            let mut points = surface.cells.nodes.iter();
            if points.all(|&point| surface.nodes[point as usize].is_some()) {
                let velocity = surface.field(&[&fields.velocity.key().name], Place::Cell, 3);
                surface.is_at_rest = velocity.map_or(Ok(false), |own| is_zero(archive, own))?;
                all.push(surface);
            }
        }
        Ok(Self {
            all,
            ..Self::default()
        })
    }

    /// Puts them on the nodes that the volume's closed cells use. Until then, they cover nothing.
    pub fn attach(&mut self, seams: &Seams, boundary: &[BoundaryFace]) {
        let outer = HashSet::<u32>::from_iter(boundary.iter().flat_map(|face| face.nodes.clone()));
        for (index, surface) in self.all.iter_mut().enumerate() {
            for (point, node) in (0..).zip(&mut surface.nodes) {
                let original = node.map(|node| seams.originals[node as usize]);
                *node = original.filter(|node| outer.contains(node));
                if let Some(node) = *node {
                    self.points_at.entry(node).or_default().push((index, point));
                }
            }
            for (cell, (_, points)) in (0..).zip(surface.cells.iter()) {
                for node in points.iter().filter_map(|&own| surface.nodes[own as usize]) {
                    self.cells_at.entry(node).or_default().push((index, cell));
                }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Surface<'a>> {
        self.all.iter()
    }

    /// Each one's index, and the last part of its name.
    pub fn names(&self) -> impl Iterator<Item = (usize, String)> {
        let name = |surface: &Surface| {
            let series = &surface.track.record().series;
            series.rsplit('/').next().unwrap_or(series).to_owned()
        };
        self.all.iter().map(name).enumerate()
    }

    /// Indices of surfaces, each with its cell that has all of a `face`.
    pub fn cells_on(&self, face: &BoundaryFace) -> impl Iterator<Item = (usize, u32)> {
        let near = self.cells_at.get(&face.nodes[0]).into_iter().flatten();
        near.copied().filter(|&(index, cell)| {
            let mut nodes = face.nodes.iter();
            nodes.all(|&node| self.all[index].has_node(cell, node))
        })
    }

    /// The same with the point at a `node`.
    pub fn points_on(&self, node: u32) -> impl Iterator<Item = (usize, u32)> {
        self.points_at.get(&node).into_iter().flatten().copied()
    }

    pub fn covers(&self, surface: usize, face: &BoundaryFace) -> bool {
        self.cells_on(face).any(|(index, _)| index == surface)
    }

    /// Whether a surface says that the velocity on a `face` is always zero.
    pub fn is_at_rest(&self, face: &BoundaryFace) -> bool {
        self.cells_on(face)
            .any(|(index, _)| self.all[index].is_at_rest)
    }
}

fn is_zero(archive: &Archive, field: Field) -> Result<bool> {
    for number in field.steps().into_iter().rev() {
        let array = archive.read(field, number)?;
        if array.as_f64().iter().any(|&value| value != 0.0) {
            return Ok(false);
        }
    }
    Ok(true)
}
