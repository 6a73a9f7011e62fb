//! The zero level of a distance field as triangles, evaluating only near it.

use std::collections::{BTreeSet, HashMap};

use fast_surface_nets::ndshape::ConstShape3u32;
use fast_surface_nets::{SurfaceNetsBuffer, surface_nets};
use parry3d_f64::math::Vector;
use rayon::prelude::*;

use super::Surface;
use super::anatomy::Frame;
use crate::net::Network;

/// Cells along a chunk. Its samples reach one cell further, to meet the next chunk's.
const CHUNK: i32 = 8;
const SAMPLES: u32 = CHUNK as u32 + 2;
type ChunkShape = ConstShape3u32<SAMPLES, SAMPLES, SAMPLES>;
/// How much steeper than a true distance the network may be before a surface could be missed.
const STEEPNESS: f64 = 1.5;

type Index = [i32; 3];

struct Grid<'a> {
    frame: &'a Frame,
    network: &'a Network,
    spacing: f64,
    cells: Index,
}

impl Grid<'_> {
    fn position(&self, at: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.frame.low[axis] + at[axis] * self.spacing)
    }

    /// The chunks that may hold surface, found by halving ever smaller boxes.
    fn candidates(&self) -> BTreeSet<Index> {
        let mut size = CHUNK
            * (self.cells.into_iter().max().unwrap_or(1) as u32)
                .div_ceil(CHUNK as u32)
                .next_power_of_two() as i32;
        let mut boxes = vec![[0; 3]];
        while size > CHUNK {
            size /= 2;
            let children = boxes.iter().flat_map(|corner: &Index| {
                (0..8).map(move |child| {
                    [0, 1, 2].map(|axis| corner[axis] + (child >> axis & 1) * size)
                })
            });
            boxes = children
                .filter(|corner| (0..3).all(|axis| corner[axis] < self.cells[axis]))
                .collect();
            // The network is least like a distance far from the surface, so keep all large boxes.
            if size <= 4 * CHUNK {
                let centres: Vec<_> = boxes
                    .iter()
                    .map(|corner| self.position(corner.map(|low| f64::from(low + size / 2))))
                    .collect();
                let mut distances = self.frame.distances(self.network, &centres).into_iter();
                boxes.retain(|_| {
                    distances.next().is_some_and(|distance| {
                        distance.abs() < STEEPNESS * 0.87 * f64::from(size) * self.spacing
                    })
                });
            }
        }
        boxes.into_iter().collect()
    }

    /// Samples far from the surface take the value of a coarser one. That rule depends on no chunk,
    /// so neighbours agree on what they share.
    fn sample(&self, corner: Index) -> Vec<f32> {
        let lattice = |count: i32, stride: i32| {
            (0..count.pow(3))
                .map(move |i| [i % count, i / count % count, i / count / count].map(|k| k * stride))
        };
        let evaluate = |offsets: &[Index]| {
            self.frame.distances(
                self.network,
                &offsets
                    .iter()
                    .map(|offset| {
                        self.position([0, 1, 2].map(|axis| f64::from(corner[axis] + offset[axis])))
                    })
                    .collect::<Vec<_>>(),
            )
        };
        let half = SAMPLES as i32 / 2;
        let coarse = evaluate(&lattice(half, 2).collect::<Vec<_>>());
        let nearby = |[x, y, z]: Index| coarse[(x / 2 + half * (y / 2 + half * (z / 2))) as usize];
        let needs_own = |offset: &Index| {
            offset.iter().any(|k| k % 2 == 1) && nearby(*offset).abs() < 3.5 * self.spacing
        };
        let mut fine = evaluate(
            &lattice(SAMPLES as i32, 1)
                .filter(needs_own)
                .collect::<Vec<_>>(),
        )
        .into_iter();
        let value = |offset: Index| {
            let distance = if needs_own(&offset) {
                fine.next().unwrap_or_default()
            } else {
                nearby(offset)
            } / self.spacing;
            // The border is outside whatever the network says, so the surface is always closed.
            let is_border =
                (0..3).any(|axis| !(1..self.cells[axis]).contains(&(corner[axis] + offset[axis])));
            if is_border {
                distance.max(0.5) as f32
            } else {
                distance as f32
            }
        };
        lattice(SAMPLES as i32, 1).map(value).collect()
    }
}

/// `cells` along the longest side of the frame.
pub fn zero_level(frame: &Frame, network: &Network, cells: usize) -> Surface {
    let spacing = 2.0 * frame.cube.radius() / cells as f64;
    let grid = Grid {
        frame,
        network,
        spacing,
        cells: frame
            .cube
            .reach
            .map(|reach| (2.0 * reach / spacing).ceil() as i32),
    };
    let mut seen = grid.candidates();
    let mut pending = Vec::from_iter(seen.iter().copied());
    let (mut surface, mut vertices) = (Surface::default(), HashMap::<Index, u32>::new());
    while !pending.is_empty() {
        let mesh = |&corner: &Index| {
            let mut buffer = SurfaceNetsBuffer::default();
            surface_nets(
                &grid.sample(corner),
                &ChunkShape {},
                [0; 3],
                [SAMPLES - 1; 3],
                &mut buffer,
            );
            (
                corner,
                buffer.positions,
                buffer.surface_points,
                buffer.indices,
            )
        };
        for (corner, positions, cells, indices) in std::mem::take(&mut pending)
            .par_iter()
            .map(mesh)
            .collect::<Vec<_>>()
        {
            let mut welded = Vec::new();
            for (position, cell) in positions.iter().zip(cells) {
                let cell = [0, 1, 2].map(|axis| corner[axis] + cell[axis] as i32);
                welded.push(*vertices.entry(cell).or_insert_with(|| {
                    surface.vertices.push(grid.position(
                        [0, 1, 2].map(|axis| f64::from(corner[axis]) + f64::from(position[axis])),
                    ));
                    surface.vertices.len() as u32 - 1
                }));
                // Follow the surface into every chunk that shares this cell.
                let sharers = (0..8).map(|side| {
                    [0, 1, 2].map(|axis| (cell[axis] - (side >> axis & 1)).max(0) / CHUNK * CHUNK)
                });
                pending.extend(sharers.filter(|&chunk| seen.insert(chunk)));
            }
            surface.triangles.extend(
                indices
                    .as_chunks::<3>()
                    .0
                    .iter()
                    .map(|triangle| triangle.map(|index| welded[index as usize])),
            );
        }
    }
    settle(&grid, &mut surface.vertices);
    surface
}

/// Surface nets cut corners. One Newton step puts each vertex back on the zero level.
fn settle(grid: &Grid, vertices: &mut [[f64; 3]]) {
    let step = grid.spacing / 8.0;
    let probes = |&vertex: &[f64; 3]| {
        [Vector::ZERO, Vector::X, Vector::Y, Vector::Z]
            .map(|axis| (Vector::from_array(vertex) + axis * step).to_array())
    };
    let distances = grid.frame.distances(
        grid.network,
        &vertices.iter().flat_map(probes).collect::<Vec<_>>(),
    );
    for (vertex, &[here, x, y, z]) in vertices.iter_mut().zip(distances.as_chunks::<4>().0) {
        let gradient = (Vector::new(x, y, z) - here) / step;
        let shift = gradient * (here / gradient.length_squared().max(1e-6));
        *vertex =
            (Vector::from_array(*vertex) - shift.clamp_length_max(grid.spacing / 2.0)).to_array();
    }
}
