//! The five files of a `polyMesh`, and the mesh of one rank that they make.

use std::ops::Range;

use super::dictionary::Dictionary;
use super::scanner::{List, Scanner, Values};
use crate::error::{Result, bail, ensure, error};
use crate::limits::MAX_NODES;

pub const MESH_FILES: [&str; 5] = ["points", "faces", "owner", "neighbour", "boundary"];

pub struct Boundary {
    pub name: String,
    /// Such as `wall`, `empty` or `processor`.
    pub kind: String,
    pub faces: Range<usize>,
    /// The rank on its other side, if it lies between two.
    pub beyond: Option<usize>,
}

#[derive(Default)]
pub struct RankMesh {
    /// Face `f` has the points `face_points[face_starts[f]..face_starts[f + 1]]`.
    pub face_starts: Vec<i64>,
    pub face_points: Vec<i64>,
    pub owners: Vec<i64>,
    /// For the inner faces, which come first.
    pub neighbours: Vec<i64>,
    pub boundaries: Vec<Boundary>,
    pub cells: usize,
}

pub fn points(scanner: &mut Scanner) -> Result<List> {
    match scanner.floats(3)? {
        (_, Values::Listed(list)) => Ok(list),
        _ => bail!(Input, "its points are all in one place"),
    }
}

impl RankMesh {
    /// Each of these three returns the binary lists that it found.
    pub fn read_faces(&mut self, scanner: &mut Scanner, class: &str) -> Result<Vec<List>> {
        if class == "faceCompactList" {
            let starts = scanner.labels(&mut self.face_starts)?;
            let points = scanner.labels(&mut self.face_points)?;
            self.face_starts
                .extend(self.face_starts.is_empty().then_some(0));
            return Ok(starts.into_iter().chain(points).collect());
        }
        let count: usize = scanner.number()?;
        self.face_starts.push(0);
        scanner.takes(b'(');
        for _ in 0..count {
            scanner.labels(&mut self.face_points)?;
            self.face_starts.push(self.face_points.len() as i64);
            ensure!(
                self.face_points.len() <= 8 * scanner.at,
                Input,
                "its faces have too many points"
            );
        }
        Ok(Vec::new())
    }

    pub fn read_owners(&mut self, scanner: &mut Scanner) -> Result<Vec<List>> {
        Ok(Vec::from_iter(scanner.labels(&mut self.owners)?))
    }

    pub fn read_neighbours(&mut self, scanner: &mut Scanner) -> Result<Vec<List>> {
        let list = scanner.labels(&mut self.neighbours)?;
        // Early versions list the boundary's faces too, with no cell.
        let inner = self
            .neighbours
            .iter()
            .take_while(|&&cell| cell >= 0)
            .count();
        self.neighbours.truncate(inner);
        Ok(Vec::from_iter(list))
    }

    pub fn read_boundaries(&mut self, scanner: &mut Scanner) -> Result<()> {
        while !scanner.takes(b'(') {
            scanner.number::<usize>()?;
        }
        for (name, patch) in Dictionary::parse(scanner, Some(b')'), 0)?.children {
            let size = |keyword| {
                patch
                    .number::<usize>(keyword)
                    .ok_or_else(|| error!(Input, "the patch {name} has no {keyword}"))
            };
            let (first, count) = (size("startFace")?, size("nFaces")?);
            let kind = patch.word("type").unwrap_or("patch");
            self.boundaries.push(Boundary {
                faces: first..first.saturating_add(count),
                beyond: patch.number("neighbProcNo").filter(|_| kind == "processor"),
                kind: kind.into(),
                name,
            });
        }
        Ok(())
    }

    /// Counts the cells, and fails unless every label leads somewhere.
    pub fn settle(&mut self, points: usize) -> Result<()> {
        let faces = self.owners.len();
        let mut cells = self.owners.iter().chain(&self.neighbours);
        let mut ends = self.boundaries.iter().map(|own| &own.faces);
        let follows = |end: usize, own: &Range<usize>| (own.start >= end).then_some(own.end);
        let is_sound = self.face_starts.len() == faces + 1
            && faces.max(points) < MAX_NODES
            && self.face_starts[0] == 0
            && self
                .face_starts
                .array_windows()
                .all(|[start, end]| *end >= start.saturating_add(3))
            && self.face_starts[faces] == self.face_points.len() as i64
            && self
                .face_points
                .iter()
                .all(|&point| (point as u64) < points as u64)
            && cells.all(|&cell| (cell as u64) < faces as u64)
            && ends
                .try_fold(self.neighbours.len(), follows)
                .is_some_and(|end| end <= faces);
        ensure!(
            is_sound,
            Input,
            "its points, faces, owners, neighbours and boundary do not fit each other"
        );
        let last = self.owners.iter().chain(&self.neighbours).max();
        self.cells = last.map_or(0, |&last| last as usize + 1);
        Ok(())
    }

    pub fn face(&self, face: usize) -> &[i64] {
        &self.face_points[self.face_starts[face] as usize..self.face_starts[face + 1] as usize]
    }
}
