//! Makes a surface closed and outward-facing, or says why it has no inside.

use std::collections::{BTreeMap, HashMap, HashSet};

use parry3d_f64::math::Vector;

use super::surface::Surface;
use crate::error::{Result, ensure, error};

/// What was done to a surface to give it an inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Repairs {
    /// Triangles that were turned to face outward.
    pub flipped_triangles: usize,
    /// Open ends that were given a flat cap.
    pub closed_openings: usize,
}

fn edges([a, b, c]: [u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// The same for an edge in either direction.
fn undirected([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

/// The triangles at each undirected edge.
type Sharers = HashMap<[u32; 2], Vec<usize>>;

/// For each vertex, where the edges of openings lead from it.
type OpenEdges = BTreeMap<u32, Vec<u32>>;

/// Removes one loop of edges, and gives its vertices with the first repeated at the end.
fn take_rim(open: &mut OpenEdges) -> Result<Option<Vec<u32>>> {
    let Some((&start, _)) = open.iter().find(|(_, targets)| !targets.is_empty()) else {
        return Ok(None);
    };
    let mut rim = vec![start];
    let mut at = start;
    while let Some(next) = open.get_mut(&at).and_then(Vec::pop) {
        rim.push(next);
        if next == start {
            return Ok(Some(rim));
        }
        at = next;
    }
    Err(error!(
        Input,
        "it has no inside: the rim of an opening does not close"
    ))
}

impl Surface {
    /// The surface closed and facing outward. Fails if it has no inside.
    pub fn mended(self) -> Result<(Self, Repairs)> {
        let mut surface = self.welded()?;
        let before = surface.triangles.clone();
        let mut shells = surface.orient()?;
        let mut closed_openings = 0;
        for shell in &mut shells {
            closed_openings += surface.close(shell)?;
        }
        surface.face_outward(&shells)?;
        let flipped_triangles = before
            .iter()
            .zip(&surface.triangles)
            .filter(|(before, after)| before != after)
            .count();
        let repairs = Repairs {
            flipped_triangles,
            closed_openings,
        };
        Ok((surface, repairs))
    }

    /// Joins vertices at one position, and drops unused ones, and collapsed or repeated triangles.
    fn welded(&self) -> Result<Self> {
        let mut welded = Self::default();
        let mut indices = HashMap::new();
        let mut seen = HashSet::new();
        for triangle in &self.triangles {
            // Adding zero makes -0 and 0 one position.
            let positions = triangle.map(|vertex| self.vertices[vertex as usize].map(|x| x + 0.0));
            ensure!(
                positions.as_flattened().iter().all(|x| x.is_finite()),
                Input,
                "a vertex is not a finite number"
            );
            let [a, b, c] = positions;
            if a == b || b == c || c == a {
                continue;
            }
            let vertex_at = |position: [f64; 3]| {
                let key = position.map(f64::to_bits);
                *indices.entry(key).or_insert_with(|| {
                    welded.vertices.push(position);
                    welded.vertices.len() as u32 - 1
                })
            };
            let triangle = positions.map(vertex_at);
            let mut key = triangle;
            key.sort_unstable();
            if seen.insert(key) {
                welded.triangles.push(triangle);
            }
        }
        ensure!(
            !welded.triangles.is_empty(),
            Input,
            "it has no inside: there are no triangles, only points or lines"
        );
        Ok(welded)
    }

    /// Winds each connected shell one way, and returns the triangles of each.
    fn orient(&mut self) -> Result<Vec<Vec<usize>>> {
        let mut sharers = Sharers::new();
        for (index, &triangle) in self.triangles.iter().enumerate() {
            for edge in edges(triangle) {
                sharers.entry(undirected(edge)).or_default().push(index);
            }
        }
        let forks = sharers
            .values()
            .filter(|sharers| sharers.len() > 2 && sharers.len() % 2 == 1)
            .count();
        ensure!(
            forks == 0,
            Input,
            "it has no clear inside: {forks} edge(s) join three or more sheets"
        );
        let mut visited = vec![false; self.triangles.len()];
        let mut shells = Vec::new();
        for seed in 0..visited.len() {
            if !visited[seed] {
                shells.push(self.orient_shell(seed, &sharers, &mut visited)?);
            }
        }
        Ok(shells)
    }

    /// Winds all that is connected to the triangle `seed` the same way as it.
    fn orient_shell(
        &mut self,
        seed: usize,
        sharers: &Sharers,
        visited: &mut [bool],
    ) -> Result<Vec<usize>> {
        visited[seed] = true;
        let mut shell = vec![seed];
        let mut next = 0;
        while let Some(&index) = shell.get(next) {
            next += 1;
            for edge in edges(self.triangles[index]) {
                let [first, second] = sharers[&undirected(edge)][..] else {
                    continue;
                };
                let other = if first == index { second } else { first };
                // Neighbours that are wound alike run along their edge in opposite directions.
                if edges(self.triangles[other]).contains(&edge) {
                    ensure!(
                        !visited[other],
                        Input,
                        "it has no inside: it is one-sided, like a Möbius strip"
                    );
                    self.triangles[other].swap(1, 2);
                }
                if !visited[other] {
                    visited[other] = true;
                    shell.push(other);
                }
            }
        }
        Ok(shell)
    }

    /// The edges of `shell` that none runs back along.
    fn open_edges(&self, shell: &[usize]) -> OpenEdges {
        let mut surplus = BTreeMap::<[u32; 2], i32>::new();
        for [a, b] in shell.iter().flat_map(|&index| edges(self.triangles[index])) {
            *surplus.entry(undirected([a, b])).or_default() += if a < b { 1 } else { -1 };
        }
        let mut open = OpenEdges::new();
        for ([low, high], count) in surplus {
            let (from, to) = if count > 0 { (low, high) } else { (high, low) };
            for _ in 0..count.abs() {
                open.entry(from).or_default().push(to);
            }
        }
        open
    }

    /// Caps each of the shell's openings with a fan about its middle, and counts them.
    fn close(&mut self, shell: &mut Vec<usize>) -> Result<usize> {
        let mut open = self.open_edges(shell);
        let mut openings = 0;
        while let Some(rim) = take_rim(&mut open)? {
            let position = |&vertex: &u32| Vector::from_array(self.vertices[vertex as usize]);
            let middle = rim[1..].iter().map(position).sum::<Vector>() / (rim.len() - 1) as f64;
            let hub = self.vertices.len() as u32;
            self.vertices.push(middle.to_array());
            for edge in rim.windows(2) {
                shell.push(self.triangles.len());
                self.triangles.push([edge[1], edge[0], hub]);
            }
            openings += 1;
        }
        Ok(openings)
    }

    /// How many times `shell` wraps around `point`.
    fn winding(&self, shell: &[usize], point: Vector) -> f64 {
        let solid_angle = |&index: &usize| {
            let [a, b, c] = self
                .corners(self.triangles[index])
                .map(|corner| (corner - point).normalize_or_zero());
            let volume = a.dot(b.cross(c));
            2.0 * volume.atan2(1.0 + a.dot(b) + b.dot(c) + c.dot(a))
        };
        shell.iter().map(solid_angle).sum::<f64>() / (4.0 * std::f64::consts::PI)
    }

    /// How many of the other shells enclose the one `at`.
    fn depth(&self, shells: &[Vec<usize>], at: usize) -> usize {
        let shell = &shells[at];
        let probes: Vec<_> = shell
            .iter()
            .step_by(shell.len().div_ceil(8))
            .map(|&index| self.centre_of(self.triangles[index]))
            .collect();
        let encloses = |other: &[usize]| {
            probes
                .iter()
                .all(|&probe| self.winding(other, probe).abs() > 0.5)
        };
        (0..shells.len())
            .filter(|&other| other != at && encloses(&shells[other]))
            .count()
    }

    /// A shell inside an odd number of others is a cavity, and faces inward.
    fn face_outward(&mut self, shells: &[Vec<usize>]) -> Result<()> {
        let subject = if shells.len() > 1 {
            "a part of it"
        } else {
            "it"
        };
        for (at, shell) in shells.iter().enumerate() {
            let triangles = || shell.iter().map(|&index| self.triangles[index]);
            let volume = self.volume_under(triangles());
            let area: f64 = triangles().map(|triangle| self.area_of(triangle)).sum();
            ensure!(
                volume.abs() > 1e-6 * area.powf(1.5),
                Input,
                "it has no inside: {subject} is a flat sheet that encloses no volume"
            );
            let faces_outward = volume > 0.0;
            let is_cavity = self.depth(shells, at) % 2 == 1;
            if faces_outward == is_cavity {
                for &index in shell {
                    self.triangles[index].swap(1, 2);
                }
            }
        }
        Ok(())
    }
}
