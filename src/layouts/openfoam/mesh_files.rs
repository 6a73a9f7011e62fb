//! Reads the `polyMesh` of a time, and makes templates of those of its files that are new.

use itertools::Itertools;
use rayon::prelude::*;

use super::domain::Domain;
use super::fields::{INNER_FACES, Time, VOLUME};
use super::file::{Cuts, FoamFile};
use super::poly_mesh::{self, RankMesh};
use super::scanner::List;
use crate::disk::Root;
use crate::error::{Context, Result, ensure};
use crate::layouts::templates::{Content, Cut, Recorder, Slot};
use crate::series::{Array, Places};

/// The names of a mesh's files: for each of [`poly_mesh::MESH_FILES`], those of all ranks in turn.
pub type MeshNames = [Vec<String>; 5];
const POINTS: usize = 0;
const FACES: usize = 1;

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
                2 => rank.read_owners(&mut scanner),
                3 => rank.read_neighbours(&mut scanner),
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

/// The slots that may stand for a list: their step, their content, where they are in it, and the
/// list's values that they cover.
fn candidate(
    role: usize,
    index: usize,
    rank: usize,
    domain: &Domain,
    time: &Time,
) -> Option<(usize, Content, Places, usize)> {
    let is_whole = domain.ranks.len() == 1;
    let polygons = domain
        .inner_faces
        .topology()
        .group(crate::series::CellGroup::Polys);
    let points = &domain.ranks[rank].points;
    let of_faces = |name, length| {
        (is_whole && time.has_inner_faces()).then(|| {
            (
                INNER_FACES,
                Content::list(name, 0),
                Places::range(0..length),
            )
        })
    };
    match (role, index) {
        (POINTS, _) if is_whole => Some((
            VOLUME,
            Content::Points,
            Places::range(0..3 * points.len()),
            0,
        )),
        (POINTS, _) => Some((
            VOLUME,
            Content::Points,
            Places::Listed {
                list: points.clone(),
                length: 3,
            },
            0,
        )),
        // The first offset is a zero.
        (FACES, 0) => of_faces("Polys/offsets", polygons.ends.len())
            .map(|(step, content, places)| (step, content, places, 1)),
        (FACES, _) => of_faces("Polys/connectivity", polygons.nodes.len())
            .map(|(step, content, places)| (step, content, places, 0)),
        _ => None,
    }
}

impl MeshFile {
    /// `first_rank` is the one that its first block is of. The file comes back byte for byte.
    fn cuts(
        &self,
        first_rank: usize,
        domain: &Domain,
        time: &mut Time,
        recorder: &mut Recorder,
    ) -> Result<Cuts> {
        let mut cuts = Cuts::new();
        for (rank, lists) in (first_rank..).zip(&self.lists) {
            for (index, list) in lists
                .iter()
                .enumerate()
                .filter(|(_, list)| !list.bytes.is_empty())
            {
                let width = list.spelling.width();
                let mut rest = list.bytes.clone();
                if let Some((step, content, places, skipped)) =
                    candidate(self.role, index, rank, domain, time)
                {
                    let covered = skipped..skipped + places.count();
                    let bytes = match list.spelling.digits() {
                        Some(_) => rest.clone(),
                        None => {
                            rest.start + covered.start * width..rest.start + covered.end * width
                        }
                    };
                    let slot = Slot {
                        series: 0,
                        content,
                        places,
                        spelling: list.spelling.clone(),
                    };
                    let values =
                        (covered.end <= list.values.len()).then(|| list.values.part(covered));
                    let is_faithful = |values: Array| {
                        slot.gives(&time.steps[step], &values)
                            && list
                                .spelling
                                .spells(&values, &self.file.bytes[bytes.clone()])
                    };
                    if values.is_some_and(is_faithful) {
                        rest.start = bytes.end;
                        cuts.push((
                            bytes,
                            time.cut(step, slot.content, slot.places, list, recorder)?,
                        ));
                    }
                }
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
