//! Reads the `polyMesh` of a time, and makes templates of those of its files that are new.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use super::domain::Domain;
use super::field::{INNER_FACES, VOLUME};
use super::file::{Cuts, FoamFile};
use super::poly_mesh::{self, RankMesh};
use super::scanner::List;
use super::time::Time;
use crate::disk::Root;
use crate::error::{Context, Result, ensure};
use crate::layouts::templates::{Content, Cut, Recorder, Slot, Spelling};
use crate::series::{Array, CellGroup, Places};

/// The names of a mesh's files: for each of [`poly_mesh::MESH_FILES`], those of all ranks in turn.
pub type MeshNames = [Vec<String>; 5];
const POINTS: usize = 0;
const FACES: usize = 1;
const OWNER: usize = 2;
const NEIGHBOUR: usize = 3;

/// A file, with the lists of each of its ranks.
pub struct MeshFile {
    /// Among [`poly_mesh::MESH_FILES`].
    role: usize,
    pub file: FoamFile,
    lists: Vec<Vec<List>>,
}

pub fn has_same_cells(a: &MeshNames, b: &MeshNames) -> bool {
    a[FACES..] == b[FACES..]
}

fn open_all(root: &Root, names: &[String]) -> Result<Vec<FoamFile>> {
    names
        .par_iter()
        .map(|name| FoamFile::open(root, name))
        .collect()
}

fn read_points(root: &Root, names: &[String]) -> Result<Vec<MeshFile>> {
    let parse = |file: FoamFile| {
        let lists: Result<_> = file
            .scanners()
            .map(|mut own| Ok(vec![poly_mesh::points(&mut own)?]))
            .collect();
        Ok(MeshFile {
            role: POINTS,
            lists: lists.in_file(&file.path)?,
            file,
        })
    };
    open_all(root, names)?.into_par_iter().map(parse).collect()
}

fn positions(files: &[MeshFile]) -> Vec<&Array> {
    let of_points = files.iter().filter(|own| own.role == POINTS);
    of_points
        .flat_map(|own| &own.lists)
        .map(|lists| &lists[0].values)
        .collect()
}

/// Moves the `domain` to the points in these files.
pub fn read_motion(root: &Root, names: &MeshNames, domain: &mut Domain) -> Result<Vec<MeshFile>> {
    let files = read_points(root, &names[POINTS])?;
    domain
        .move_to(&positions(&files))
        .in_file(&files[0].file.path)?;
    Ok(files)
}

pub fn read_mesh(root: &Root, names: &MeshNames) -> Result<(Domain, Vec<MeshFile>)> {
    let mut files = read_points(root, &names[POINTS])?;
    let path = files[0].file.path.with_file_name("");
    let mut ranks = Vec::from_iter(positions(&files).iter().map(|_| RankMesh::default()));
    for (role, names) in names.iter().enumerate().skip(FACES) {
        let mut rest = ranks.iter_mut();
        for file in open_all(root, names)? {
            let read = |(mut scanner, rank): (_, &mut RankMesh)| match role {
                FACES => rank.read_faces(&mut scanner, &file.class),
                OWNER => rank.read_owners(&mut scanner),
                NEIGHBOUR => rank.read_neighbours(&mut scanner),
                _ => rank.read_boundaries(&mut scanner).map(|()| Vec::new()),
            };
            let lists: Result<_> = file.scanners().zip(&mut rest).map(read).collect();
            files.push(MeshFile {
                role,
                lists: lists.in_file(&file.path)?,
                file,
            });
        }
    }
    let positions = positions(&files);
    let mut join = || {
        ensure!(!ranks.is_empty(), Input, "it has no ranks");
        for (rank, own) in ranks.iter_mut().zip(&positions) {
            rank.settle(own.len() / 3)?;
        }
        Domain::new(&ranks, &positions)
    };
    Ok((join().in_file(&path)?, files))
}

/// Where a step may have some of a list's values.
struct Candidate {
    step: usize,
    content: Content,
    places: Places,
    /// The list's values that come before those.
    skipped: usize,
}

impl Candidate {
    fn of_points(rank: usize, domain: &Domain) -> Self {
        let list = domain.ranks[rank].points.clone();
        let places = match domain.ranks.len() {
            1 => Places::range(0..3 * list.len()),
            _ => Places::Listed { list, length: 3 },
        };
        Self {
            step: VOLUME,
            content: Content::Points,
            places,
            skipped: 0,
        }
    }

    /// For the first or the second list of a `faceCompactList`, whose inner faces come first.
    fn of_faces(is_first: bool, domain: &Domain) -> Self {
        let polygons = domain.inner_faces.topology().group(CellGroup::Polys);
        let (name, list) = if is_first {
            ("Polys/offsets", &polygons.ends)
        } else {
            ("Polys/connectivity", &polygons.nodes)
        };
        Self {
            step: INNER_FACES,
            content: Content::list(name, 0),
            places: Places::range(0..list.len()),
            // The first offset is a zero.
            skipped: usize::from(is_first),
        }
    }

    /// The bytes of the `file` that it would give exactly, if it would.
    fn bytes_in(&self, list: &List, file: &FoamFile, time: &Time) -> Option<Range<usize>> {
        let covered = self.skipped..self.skipped + self.places.count();
        let values =
            (covered.end <= list.values.len()).then(|| list.values.part(covered.clone()))?;
        let offset_of = |value: usize| list.bytes.start + value * list.spelling.width();
        let bytes = match list.spelling {
            Spelling::Text(_) => list.bytes.clone(),
            Spelling::Binary { .. } => offset_of(covered.start)..offset_of(covered.end),
        };
        let slot = Slot {
            series: 0,
            content: self.content.clone(),
            places: self.places.clone(),
            spelling: list.spelling.clone(),
        };
        let is_faithful = slot.gives(&time.steps[self.step], &values)
            && list.spelling.spells(&values, &file.bytes[bytes.clone()]);
        is_faithful.then_some(bytes)
    }
}

impl MeshFile {
    /// `first_rank` is the one that its first block is of.
    fn cuts(
        &self,
        first_rank: usize,
        domain: &Domain,
        time: &mut Time,
        recorder: &mut Recorder,
    ) -> Result<Cuts> {
        let has_own_faces = domain.ranks.len() == 1 && time.has_inner_faces();
        let mut cuts = Cuts::new();
        for (rank, lists) in (first_rank..).zip(&self.lists) {
            for (index, list) in lists.iter().enumerate() {
                let candidate = match self.role {
                    _ if list.bytes.is_empty() => None,
                    POINTS => Some(Candidate::of_points(rank, domain)),
                    FACES if has_own_faces => Some(Candidate::of_faces(index == 0, domain)),
                    _ => None,
                };
                let mut rest = list.bytes.clone();
                if let Some(own) = candidate
                    && let Some(bytes) = own.bytes_in(list, &self.file, time)
                {
                    rest.start = bytes.end;
                    cuts.push((
                        bytes,
                        time.cut(own.step, own.content, own.places, list, recorder)?,
                    ));
                }
                let width = list.spelling.width();
                cuts.extend((!rest.is_empty()).then_some((rest, Cut::Literal { width })));
            }
        }
        Ok(cuts)
    }
}

/// `owner_of` says whether a file is new, and then the step that it belongs to if only one needs it.
pub fn record(
    files: Vec<MeshFile>,
    domain: &Domain,
    time: &mut Time,
    recorder: &mut Recorder,
    mut owner_of: impl FnMut(&str) -> Option<Option<i64>>,
) -> Result<()> {
    for (_, files) in &files.into_iter().chunk_by(|own| own.role) {
        let mut rank = 0;
        for file in files {
            if let Some(number) = owner_of(&file.file.name) {
                let cuts = file.cuts(rank, domain, time, recorder)?;
                file.file.record(cuts, number, recorder)?;
            }
            rank += file.lists.len();
        }
    }
    Ok(())
}
