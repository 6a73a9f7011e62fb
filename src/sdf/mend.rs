//! Makes a surface closed and outward-facing, or says why it has no inside.

use std::collections::{BTreeMap, HashMap, HashSet};

use parry3d_f64::math::Vector;

use super::Surface;
use crate::error::{Result, ensure, error};

/// What was done to a surface to give it an inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Repairs {
    pub flipped_triangles: usize,
    pub closed_openings: usize,
}

fn edges([a, b, c]: [u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

impl Surface {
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
        Ok((
            surface,
            Repairs {
                flipped_triangles,
                closed_openings,
            },
        ))
    }

    /// Joins vertices at one position, and drops unused ones, and collapsed or repeated triangles.
    fn welded(&self) -> Result<Self> {
        let (mut welded, mut indices, mut seen) = (Self::default(), HashMap::new(), HashSet::new());
        for triangle in &self.triangles {
            let positions = triangle.map(|vertex| self.vertices[vertex as usize].map(|x| x + 0.0));
            ensure!(
                positions.as_flattened().iter().all(|x| x.is_finite()),
                Input,
                "a vertex is not a finite number"
            );
            if positions[0] == positions[1]
                || positions[1] == positions[2]
                || positions[2] == positions[0]
            {
                continue;
            }
            let triangle = positions.map(|position| {
                *indices
                    .entry(position.map(f64::to_bits))
                    .or_insert_with(|| {
                        welded.vertices.push(position);
                        welded.vertices.len() as u32 - 1
                    })
            });
            let mut key = triangle;
            key.sort_unstable();
            welded
                .triangles
                .extend(seen.insert(key).then_some(triangle));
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
        let mut sharers = HashMap::<[u32; 2], Vec<usize>>::new();
        for (index, &triangle) in self.triangles.iter().enumerate() {
            edges(triangle)
                .into_iter()
                .for_each(|[a, b]| sharers.entry([a.min(b), a.max(b)]).or_default().push(index));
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
        let (mut visited, mut shells) = (vec![false; self.triangles.len()], Vec::new());
        for seed in 0..visited.len() {
            if std::mem::replace(&mut visited[seed], true) {
                continue;
            }
            let (mut shell, mut next) = (vec![seed], 0);
            while let Some(&index) = shell.get(next) {
                next += 1;
                for [a, b] in edges(self.triangles[index]) {
                    let [first, second] = sharers[&[a.min(b), a.max(b)]][..] else {
                        continue;
                    };
                    let other = first + second - index;
                    let clashes = edges(self.triangles[other]).contains(&[a, b]);
                    ensure!(
                        !(clashes && visited[other]),
                        Input,
                        "it has no inside: it is one-sided, like a Möbius strip"
                    );
                    if clashes {
                        self.triangles[other].swap(1, 2);
                    }
                    shell.extend((!std::mem::replace(&mut visited[other], true)).then_some(other));
                }
            }
            shells.push(shell);
        }
        Ok(shells)
    }

    /// Caps each of the shell's openings with a fan about its middle, and counts them.
    fn close(&mut self, shell: &mut Vec<usize>) -> Result<usize> {
        let mut surplus = BTreeMap::<[u32; 2], i32>::new();
        for [a, b] in shell.iter().flat_map(|&index| edges(self.triangles[index])) {
            *surplus.entry([a.min(b), a.max(b)]).or_default() += if a < b { 1 } else { -1 };
        }
        let mut onward = BTreeMap::<u32, Vec<u32>>::new();
        for ([low, high], count) in surplus {
            let (from, to) = if count > 0 { (low, high) } else { (high, low) };
            (0..count.abs()).for_each(|_| onward.entry(from).or_default().push(to));
        }
        let mut openings = 0;
        while let Some(start) = onward
            .iter()
            .find(|(_, targets)| !targets.is_empty())
            .map(|(&start, _)| start)
        {
            let mut rim = vec![start];
            while rim.len() == 1 || rim[rim.len() - 1] != start {
                let next = onward.get_mut(&rim[rim.len() - 1]).and_then(Vec::pop);
                rim.push(next.ok_or_else(|| {
                    error!(
                        Input,
                        "it has no inside: the rim of an opening does not close"
                    )
                })?);
            }
            let middle = rim[1..]
                .iter()
                .map(|&vertex| Vector::from_array(self.vertices[vertex as usize]))
                .sum::<Vector>()
                / (rim.len() - 1) as f64;
            self.vertices.push(middle.to_array());
            for edge in rim.windows(2) {
                shell.push(self.triangles.len());
                self.triangles
                    .push([edge[1], edge[0], self.vertices.len() as u32 - 1]);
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
            2.0 * a
                .dot(b.cross(c))
                .atan2(1.0 + a.dot(b) + b.dot(c) + c.dot(a))
        };
        shell.iter().map(solid_angle).sum::<f64>() / (4.0 * std::f64::consts::PI)
    }

    /// A shell inside an odd number of others is a cavity, and faces inward.
    fn face_outward(&mut self, shells: &[Vec<usize>]) -> Result<()> {
        for (at, shell) in shells.iter().enumerate() {
            let triangles = || shell.iter().map(|&index| self.triangles[index]);
            let (volume, area) = (
                self.volume_under(triangles()),
                triangles()
                    .map(|triangle| self.area_vector(triangle).length())
                    .sum::<f64>(),
            );
            ensure!(
                volume.abs() > 1e-6 * area.powf(1.5),
                Input,
                "it has no inside: {} a flat sheet that encloses no volume",
                if shells.len() > 1 {
                    "a part of it is"
                } else {
                    "it is"
                }
            );
            let probes: Vec<_> = triangles()
                .step_by(shell.len().div_ceil(8))
                .map(|triangle| self.corners(triangle).into_iter().sum::<Vector>() / 3.0)
                .collect();
            let depth = (0..shells.len())
                .filter(|&other| {
                    other != at
                        && probes
                            .iter()
                            .all(|&probe| self.winding(&shells[other], probe).abs() > 0.5)
                })
                .count();
            if (volume > 0.0) != (depth % 2 == 0) {
                shell
                    .iter()
                    .for_each(|&index| self.triangles[index].swap(1, 2));
            }
        }
        Ok(())
    }
}
