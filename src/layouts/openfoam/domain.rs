//! Joins the meshes of the ranks into the volume, its inner faces and its patches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::cells::add_cells;
use super::poly_mesh::{Boundary, RankMesh};
use crate::error::{Result, ensure};
use crate::limits::MAX_NODES;
use crate::series::{Array, CellWriter, Face, Mesh, Points, vtk_type};

/// The name of the patch that the faces between ranks make, each from both sides.
const SEAMS: &str = "processors";

pub struct Patch {
    pub name: String,
    pub is_seams: bool,
    pub mesh: Arc<Mesh>,
    /// Its points among the volume's.
    points: Vec<u32>,
}

/// Where a rank's patch lies in the whole.
pub struct Stretch {
    pub name: String,
    pub patch: usize,
    pub faces: Range<usize>,
    /// Its points among the volume's, in the order in which its faces first have them.
    pub points: Arc<[u32]>,
    pub seam: Option<Seam>,
}

/// For each face between two ranks.
pub struct Seam {
    pub cells_beyond: Arc<[u32]>,
    pub inner_faces: Arc<[u32]>,
    /// Whether those are wound the other way.
    pub is_reversed: bool,
}

pub struct Rank {
    /// Among the volume's.
    pub points: Arc<[u32]>,
    pub cells: Range<usize>,
    pub inner_faces: Range<usize>,
    /// Empty patches have none, since they have no values.
    pub stretches: Vec<Stretch>,
}

pub struct Domain {
    pub volume: Arc<Mesh>,
    /// It stays where the volume started, or a moving mesh would be stored twice.
    pub inner_faces: Arc<Mesh>,
    pub patches: Vec<Patch>,
    pub ranks: Vec<Rank>,
    /// The patches, as parts of the volume's boundary.
    pub named_faces: Arc<[Face]>,
}

/// Each rank's points among the volume's. Those between ranks are one wherever they coincide.
fn weld(ranks: &[RankMesh], positions: &[&Array]) -> Vec<Arc<[u32]>> {
    let mut at_place = HashMap::new();
    let mut count = 0;
    let weld_rank = |(rank, positions): (&RankMesh, &&Array)| {
        let mut is_shared = vec![false; positions.len() / 3];
        let seams = rank
            .boundaries
            .iter()
            .filter(|own| own.kind.starts_with("processor"));
        for face in seams.flat_map(|own| own.faces.clone()) {
            rank.face(face)
                .iter()
                .for_each(|&point| is_shared[point as usize] = true);
        }
        let number = |(point, is_shared): (usize, bool)| {
            let place = || [0, 1, 2].map(|axis| positions.value(3 * point + axis).to_bits());
            let number = if is_shared {
                *at_place.entry(place()).or_insert(count)
            } else {
                count
            };
            count += u32::from(number == count);
            number
        };
        is_shared.into_iter().enumerate().map(number).collect()
    };
    ranks.iter().zip(positions).map(weld_rank).collect()
}

fn joined_points(numbers: &[Arc<[u32]>], positions: &[&Array]) -> Result<Arc<Array>> {
    let count = numbers
        .iter()
        .flat_map(|own| own.iter())
        .max()
        .map_or(0, |&last| last as usize + 1);
    let mut points = Array::zeros(positions[0].scalar(), 3, count);
    for (numbers, positions) in numbers.iter().zip(positions) {
        let fits = positions.len() == 3 * numbers.len() && positions.scalar() == points.scalar();
        ensure!(
            fits,
            Input,
            "its points are not as many, or of the type, that the mesh has"
        );
        points.scatter(numbers, positions);
    }
    Ok(Arc::new(points))
}

/// The meshes of the ranks, with their points and cells numbered as the volume's.
struct Ranks<'a> {
    meshes: &'a [RankMesh],
    points: Vec<Arc<[u32]>>,
    first_cells: Vec<usize>,
}

/// Polygons on points of their own.
#[derive(Default)]
struct PatchWriter {
    polygons: Vec<Vec<u32>>,
}

impl PatchWriter {
    fn finish(&self, name: &str, is_seams: bool, volume: &Array) -> Result<Patch> {
        let points = self
            .polygons
            .iter()
            .flatten()
            .copied()
            .unique()
            .collect_vec();
        let own_number: HashMap<_, _> = points.iter().copied().zip(0..).collect();
        let mut cells = CellWriter::default();
        for polygon in &self.polygons {
            cells.push(
                vtk_type::POLYGON,
                polygon.iter().map(|point| own_number[point]),
            );
        }
        let mesh = Mesh::new(
            Points::Listed(Arc::new(volume.gather(&points))),
            cells.into_polygons(),
        )?;
        Ok(Patch {
            name: name.into(),
            is_seams,
            mesh: Arc::new(mesh),
            points,
        })
    }

    fn named_face(&self, patch: &Patch) -> Face {
        let sorted = |points: &Vec<u32>| points.iter().copied().sorted_unstable().collect();
        Face {
            name: patch.name.clone(),
            nodes: sorted(&patch.points),
            contested: self.polygons.iter().map(sorted).collect(),
        }
    }
}

impl Ranks<'_> {
    fn face(&self, rank: usize, face: usize) -> impl Iterator<Item = u32> {
        let points = self.meshes[rank].face(face).iter();
        points.map(move |&point| self.points[rank][point as usize])
    }

    /// The rank on the other side of a `boundary`, and its own faces there.
    fn other_side(&self, rank: usize, boundary: &Boundary) -> Option<(usize, &Boundary)> {
        let other = boundary.beyond.filter(|&other| other != rank)?;
        let leading_to = |from: usize, to: usize| {
            self.meshes.get(from).map(|own| {
                own.boundaries
                    .iter()
                    .filter(move |own| own.beyond == Some(to))
            })
        };
        let theirs = leading_to(other, rank)?.exactly_one().ok()?;
        leading_to(rank, other)?.exactly_one().ok()?;
        (theirs.faces.len() == boundary.faces.len()).then_some((other, theirs))
    }

    /// The polygons, the range that each rank's own have, and where those between two ranks start.
    fn inner_faces(&self) -> (CellWriter, Vec<Range<usize>>, HashMap<[usize; 2], usize>) {
        let mut polygons = CellWriter::default();
        let mut count = 0;
        let mut add = |rank: usize, faces: Range<usize>| {
            faces.clone().for_each(|face| {
                polygons.push(vtk_type::POLYGON, self.face(rank, face).map(i64::from))
            });
            count += faces.len();
            count - faces.len()..count
        };
        let mut ranges = Vec::new();
        let mut seams = HashMap::new();
        for (rank, mesh) in self.meshes.iter().enumerate() {
            ranges.push(add(rank, 0..mesh.neighbours.len()));
            for boundary in &mesh.boundaries {
                if let Some((other, _)) = self
                    .other_side(rank, boundary)
                    .filter(|&(other, _)| rank < other)
                {
                    seams.insert([rank, other], add(rank, boundary.faces.clone()).start);
                }
            }
        }
        (polygons, ranges, seams)
    }

    fn seam(
        &self,
        rank: usize,
        boundary: &Boundary,
        starts: &HashMap<[usize; 2], usize>,
    ) -> Option<Seam> {
        let (other, theirs) = self.other_side(rank, boundary)?;
        let first = starts[&[rank.min(other), rank.max(other)]];
        let owners = &self.meshes[other].owners[theirs.faces.clone()];
        Some(Seam {
            cells_beyond: owners
                .iter()
                .map(|&cell| (self.first_cells[other] + cell as usize) as u32)
                .collect(),
            inner_faces: (first..first + theirs.faces.len())
                .map(|face| face as u32)
                .collect(),
            is_reversed: rank > other,
        })
    }
}

impl Domain {
    /// `positions` are those of each rank's points, one value to a tuple.
    pub fn new(meshes: &[RankMesh], positions: &[&Array]) -> Result<Self> {
        let faces: usize = meshes.iter().map(|mesh| mesh.owners.len()).sum();
        let all_points: usize = positions.iter().map(|own| own.len() / 3).sum();
        ensure!(
            faces.max(all_points) < MAX_NODES,
            Input,
            "the mesh has more than {MAX_NODES} points or faces"
        );
        let first_cells = meshes.iter().scan(0, |count, mesh| {
            Some(std::mem::replace(count, *count + mesh.cells))
        });
        let all = Ranks {
            meshes,
            points: weld(meshes, positions),
            first_cells: first_cells.collect(),
        };
        let points = joined_points(&all.points, positions)?;
        let (inner_faces, inner_ranges, seam_starts) = all.inner_faces();

        let mut cells = CellWriter::default();
        let mut writers: Vec<((&str, bool), PatchWriter)> = Vec::new();
        let mut ranks = Vec::new();
        for ((rank, mesh), inner_faces) in meshes.iter().enumerate().zip(inner_ranges) {
            add_cells(mesh, &all.points[rank], &mut cells);
            let mut stretches = Vec::new();
            for boundary in mesh
                .boundaries
                .iter()
                .filter(|own| own.kind != "empty" && !own.faces.is_empty())
            {
                let is_seams = boundary.kind.starts_with("processor");
                let key = (if is_seams { SEAMS } else { &boundary.name }, is_seams);
                let patch = writers
                    .iter()
                    .position(|(own, _)| *own == key)
                    .unwrap_or_else(|| {
                        writers.push((key, PatchWriter::default()));
                        writers.len() - 1
                    });
                let polygons = &mut writers[patch].1.polygons;
                let first = polygons.len();
                polygons.extend(
                    boundary
                        .faces
                        .clone()
                        .map(|face| all.face(rank, face).collect_vec()),
                );
                stretches.push(Stretch {
                    name: boundary.name.clone(),
                    patch,
                    faces: first..polygons.len(),
                    points: polygons[first..]
                        .iter()
                        .flatten()
                        .copied()
                        .unique()
                        .collect(),
                    seam: all.seam(rank, boundary, &seam_starts),
                });
            }
            let first = all.first_cells[rank];
            ranks.push(Rank {
                points: all.points[rank].clone(),
                cells: first..first + mesh.cells,
                inner_faces,
                stretches,
            });
        }

        let patches: Vec<_> = writers
            .iter()
            .map(|&((name, is_seams), ref writer)| writer.finish(name, is_seams, &points))
            .try_collect()?;
        let outer = patches
            .iter()
            .zip(&writers)
            .filter(|(patch, _)| !patch.is_seams);
        let mut named_faces = outer
            .map(|(patch, (_, writer))| writer.named_face(patch))
            .collect_vec();
        Face::keep_only_contested(&mut named_faces);
        let on_points =
            |topology| Mesh::new(Points::Listed(points.clone()), topology).map(Arc::new);
        Ok(Self {
            volume: on_points(cells.into_unstructured())?,
            inner_faces: on_points(inner_faces.into_polygons())?,
            patches,
            ranks,
            named_faces: named_faces.into(),
        })
    }

    pub fn move_to(&mut self, positions: &[&Array]) -> Result<()> {
        ensure!(
            positions.len() == self.ranks.len(),
            Input,
            "its points are not those of every rank"
        );
        let numbers = self
            .ranks
            .iter()
            .map(|rank| rank.points.clone())
            .collect_vec();
        let points = joined_points(&numbers, positions)?;
        for patch in &mut self.patches {
            let own = Arc::new(points.gather(&patch.points));
            patch.mesh = Arc::new(patch.mesh.moved(Points::Listed(own))?);
        }
        self.volume = Arc::new(self.volume.moved(Points::Listed(points))?);
        Ok(())
    }
}
