//! Some regions of a mesh, with two layers of cells around them, as a mesh of its own.
//!
//! The regions' points and cells come first. A gradient there is the same as in the whole mesh, so
//! guides work on it as they would on that.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::regions::regions;
use crate::error::Result;
use crate::geometry::{Body, Region, has_solids};
use crate::series::{Array, CellWriter, Mesh, Place, Points, vtk_type};

/// The points, or the cells, that an excerpt has.
#[derive(Default)]
pub struct Choice {
    /// Their numbers in the whole mesh.
    kept: Vec<u32>,
    /// Among those.
    pub regions: Vec<Range<u32>>,
    /// How many the whole mesh has.
    pub whole: usize,
}

impl Choice {
    fn new(regions: Vec<Vec<u32>>, whole: usize) -> Self {
        let mut choice = Self {
            whole,
            ..Self::default()
        };
        for region in regions {
            let start = choice.kept.len() as u32;
            choice.kept.extend(region);
            choice.regions.push(start..choice.kept.len() as u32);
        }
        choice
    }

    /// The number that are in regions.
    pub fn inner(&self) -> usize {
        self.regions.last().map_or(0, |last| last.end as usize)
    }

    pub fn is_whole(&self) -> bool {
        self.inner() == self.whole
    }

    /// The region that one of the excerpt's points or cells is in.
    pub fn region_of(&self, index: u32) -> Option<usize> {
        self.regions.iter().position(|own| own.contains(&index))
    }
}

pub struct Excerpt {
    pub body: Arc<Body>,
    points: Choice,
    cells: Choice,
}

impl Excerpt {
    /// A patch takes its regions from the excerpt of the `volume` that it lies on, if they reach it.
    pub fn new(mesh: &Arc<Mesh>, volume: Option<&Self>) -> Result<Self> {
        let whole = Body::new(mesh.clone());
        if let Some(volume) = volume.filter(|_| !has_solids(mesh)) {
            let found = whole.points_in(&volume.body);
            let mut regions = vec![Vec::new(); volume.points.regions.len()];
            for (point, there) in (0..).zip(&found) {
                if let Some(region) = there.and_then(|own| volume.points.region_of(own)) {
                    regions[region].push(point);
                }
            }
            let excerpt = Self::around(&whole, regions)?;
            if excerpt.cells.inner() > 0 {
                return Ok(excerpt);
            }
        }
        Self::around(&whole, regions(mesh))
    }

    fn all_of(mesh: &Arc<Mesh>) -> Self {
        let all = |count: usize| Choice::new(vec![(0..count as u32).collect()], count);
        Self {
            body: Arc::new(Body::new(mesh.clone())),
            points: all(mesh.points().count()),
            cells: all(mesh.topology().cell_count()),
        }
    }

    fn around(whole: &Body, regions: Vec<Vec<u32>>) -> Result<Self> {
        let mut points = Choice::new(regions, whole.point_count());
        if points.is_whole() {
            return Ok(Self::all_of(&whole.mesh));
        }
        // A stress on the wall takes the normals at all the points of the cells around it.
        let near = whole.cells_around(whole.cells_around(&points.kept).nodes());
        let mut places = HashMap::<_, _>::from_iter(points.kept.iter().copied().zip(0..));
        // A cell is in a region if all of its points are. The last list is for the others.
        let mut lists = vec![Vec::new(); points.regions.len() + 1];
        for cell in near.iter() {
            let region_of = |node: &u32| points.region_of(*places.get(node)?);
            let first = region_of(&cell.nodes[0]);
            let region = first.filter(|_| cell.nodes.iter().all(|own| region_of(own) == first));
            lists[region.unwrap_or(points.regions.len())].push(cell.id);
        }
        let others = lists.pop().unwrap_or_default();
        let mut cells = Choice::new(lists, whole.cell_count());
        cells.kept.extend(others);
        for &node in near.nodes() {
            places.entry(node).or_insert_with(|| {
                points.kept.push(node);
                points.kept.len() as u32 - 1
            });
        }
        let mesh = renumbered(whole, &whole.cells(&cells.kept), &points.kept, &places)?;
        Ok(Self {
            body: Arc::new(Body::new(Arc::new(mesh))),
            points,
            cells,
        })
    }

    pub fn at(&self, place: Place) -> &Choice {
        match place {
            Place::Cell => &self.cells,
            _ => &self.points,
        }
    }

    /// Its part of an `array` of the whole mesh, if that has a tuple for each point or cell.
    pub fn part_of(&self, array: &Array, place: Place) -> Option<Array> {
        let choice = self.at(place);
        let fits = place != Place::Field && array.tuples() == choice.whole;
        fits.then(|| array.gather(&choice.kept))
    }
}

/// A mesh of some `cells` on some `points`, which have these `places`.
fn renumbered(
    whole: &Body,
    cells: &Region,
    points: &[u32],
    places: &HashMap<u32, u32>,
) -> Result<Mesh> {
    let moved = |nodes: &[u32]| {
        let known = nodes.iter().filter_map(|node| places.get(node));
        Vec::from_iter(known.map(|&place| i64::from(place)))
    };
    let mut writer = CellWriter::default();
    for cell in cells.iter() {
        if cell.vtk_type == vtk_type::POLYHEDRON {
            let mut faces = Vec::new();
            whole.for_each_face(cell, |face| faces.push(moved(face)));
            writer.push_polyhedron(&faces);
        } else {
            writer.push(cell.vtk_type, moved(cell.nodes));
        }
    }
    let topology = whole.mesh.topology();
    let is_polydata = !topology.is_unstructured() && topology.grid().is_none();
    let topology = if is_polydata {
        writer.into_polygons()
    } else {
        writer.into_unstructured()
    };
    let positions = points
        .iter()
        .flat_map(|&own| whole.position(own).to_array());
    let positions = Array::new(3, &Vec::from_iter(positions))?;
    Mesh::new(Points::Listed(Arc::new(positions)), topology)
}
