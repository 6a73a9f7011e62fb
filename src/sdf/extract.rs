//! The zero level of a distance field as triangles, evaluating only near it.

use std::collections::{BTreeSet, HashMap};

use fast_surface_nets::ndshape::ConstShape3u32;
use fast_surface_nets::{SurfaceNetsBuffer, surface_nets};
use parry3d_f64::math::Vector;
use rayon::prelude::*;

use super::frame::Frame;
use super::surface::Surface;
use crate::error::{Result, ensure};
use crate::net::Network;

/// How many cells a grid may have along its longest side.
pub const GRID_CELLS: std::ops::RangeInclusive<usize> = 8..=4096;
/// Cells along a chunk. Its samples reach one cell further, to meet the next chunk's.
const CHUNK: i32 = 8;
const SAMPLES: u32 = CHUNK as u32 + 2;
type ChunkShape = ConstShape3u32<SAMPLES, SAMPLES, SAMPLES>;
/// How much steeper than a true distance the network may be before a surface could be missed.
const STEEPNESS: f64 = 1.5;

type Index = [i32; 3];

pub fn check_grid(cells: usize) -> Result<()> {
    ensure!(
        GRID_CELLS.contains(&cells),
        Usage,
        "the grid must have {} to {} cells",
        GRID_CELLS.start(),
        GRID_CELLS.end()
    );
    Ok(())
}

fn moved(corner: Index, offset: Index) -> Index {
    [0, 1, 2].map(|axis| corner[axis] + offset[axis])
}

/// `count` offsets along each axis, `stride` apart, with x changing fastest.
fn lattice(count: i32, stride: i32) -> impl Iterator<Item = Index> {
    (0..count.pow(3))
        .map(move |at| [at % count, at / count % count, at / count / count].map(|k| k * stride))
}

/// The surface within one chunk, in cells from its corner.
struct Piece {
    corner: Index,
    positions: Vec<[f32; 3]>,
    /// The cell of each position.
    cells: Vec<[u32; 3]>,
    indices: Vec<u32>,
}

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

    fn distances(&self, corner: Index, offsets: impl Iterator<Item = Index>) -> Vec<f64> {
        let points: Vec<_> = offsets
            .map(|offset| self.position(moved(corner, offset).map(f64::from)))
            .collect();
        self.frame.distances(self.network, &points)
    }

    /// Those of the boxes, `size` cells wide, whose centres are near enough to the surface.
    fn near_surface(&self, corners: Vec<Index>, size: i32) -> Vec<Index> {
        let distances = self.distances([size / 2; 3], corners.iter().copied());
        // Half the diagonal of a cube is 0.87 of its side.
        let reach = STEEPNESS * 0.87 * f64::from(size) * self.spacing;
        corners
            .into_iter()
            .zip(distances)
            .filter(|(_, distance)| distance.abs() < reach)
            .map(|(corner, _)| corner)
            .collect()
    }

    /// The chunks that may hold surface, found by halving ever smaller boxes.
    fn candidates(&self) -> BTreeSet<Index> {
        let longest = self.cells.into_iter().max().unwrap_or(1) as u32;
        let chunks = longest.div_ceil(CHUNK as u32).next_power_of_two();
        let mut size = CHUNK * chunks as i32;
        let mut boxes = vec![[0; 3]];
        let is_in_grid = |corner: &Index| (0..3).all(|axis| corner[axis] < self.cells[axis]);
        while size > CHUNK {
            size /= 2;
            let halves = |corner: Index| lattice(2, size).map(move |offset| moved(corner, offset));
            boxes = boxes
                .into_iter()
                .flat_map(halves)
                .filter(is_in_grid)
                .collect();
            // The network is least like a distance far from the surface, so keep all large boxes.
            if size <= 4 * CHUNK {
                boxes = self.near_surface(boxes, size);
            }
        }
        boxes.into_iter().collect()
    }

    /// Samples far from the surface take the value of a coarser one. That rule depends on no chunk,
    /// so neighbours agree on what they share.
    fn sample(&self, corner: Index) -> Vec<f32> {
        let half = SAMPLES as i32 / 2;
        let coarse = self.distances(corner, lattice(half, 2));
        let nearby = |[x, y, z]: Index| coarse[(x / 2 + half * (y / 2 + half * (z / 2))) as usize];
        let needs_own = |offset: &Index| {
            offset.iter().any(|k| k % 2 == 1) && nearby(*offset).abs() < 3.5 * self.spacing
        };
        let offsets = || lattice(SAMPLES as i32, 1);
        let mut fine = self
            .distances(corner, offsets().filter(needs_own))
            .into_iter();
        let value = |offset: Index| {
            let distance = if needs_own(&offset) {
                fine.next().unwrap_or_default()
            } else {
                nearby(offset)
            };
            let in_cells = distance / self.spacing;
            // The border is outside whatever the network says, so the surface is always closed.
            if self.is_border(moved(corner, offset)) {
                in_cells.max(0.5) as f32
            } else {
                in_cells as f32
            }
        };
        offsets().map(value).collect()
    }

    fn is_border(&self, at: Index) -> bool {
        (0..3).any(|axis| !(1..self.cells[axis]).contains(&at[axis]))
    }

    fn piece(&self, corner: Index) -> Piece {
        let samples = self.sample(corner);
        let mut buffer = SurfaceNetsBuffer::default();
        surface_nets(
            &samples,
            &ChunkShape {},
            [0; 3],
            [SAMPLES - 1; 3],
            &mut buffer,
        );
        Piece {
            corner,
            positions: buffer.positions,
            cells: buffer.surface_points,
            indices: buffer.indices,
        }
    }
}

/// The corners of the chunks whose samples include `cell`, with repeats.
fn chunks_sharing(cell: Index) -> impl Iterator<Item = Index> {
    lattice(2, -1).map(move |back| moved(cell, back).map(|k| k.max(0) / CHUNK * CHUNK))
}

/// Joins pieces into one surface, with one vertex in each cell.
#[derive(Default)]
struct Welder {
    surface: Surface,
    vertex_in: HashMap<Index, u32>,
}

impl Welder {
    /// Returns the cells that the piece passes through.
    fn add(&mut self, piece: &Piece, grid: &Grid) -> Vec<Index> {
        let corner = piece.corner;
        let cells: Vec<_> = piece
            .cells
            .iter()
            .map(|cell| moved(corner, cell.map(|k| k as i32)))
            .collect();
        let mut welded = Vec::new();
        for (&cell, position) in cells.iter().zip(&piece.positions) {
            let vertex = self.vertex_in.entry(cell).or_insert_with(|| {
                let at = [0, 1, 2].map(|axis| f64::from(corner[axis]) + f64::from(position[axis]));
                self.surface.vertices.push(grid.position(at));
                self.surface.vertices.len() as u32 - 1
            });
            welded.push(*vertex);
        }
        let (triangles, _) = piece.indices.as_chunks::<3>();
        for triangle in triangles {
            let vertices = triangle.map(|index| welded[index as usize]);
            self.surface.triangles.push(vertices);
        }
        cells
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
    let mut welder = Welder::default();
    while !pending.is_empty() {
        let pieces: Vec<_> = pending.par_iter().map(|&at| grid.piece(at)).collect();
        pending.clear();
        for piece in pieces {
            let cells = welder.add(&piece, &grid);
            // Follow the surface into every chunk that shares one of its cells.
            for chunk in cells.into_iter().flat_map(chunks_sharing) {
                if seen.insert(chunk) {
                    pending.push(chunk);
                }
            }
        }
    }
    let mut surface = welder.surface;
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
    let points: Vec<_> = vertices.iter().flat_map(probes).collect();
    let distances = grid.frame.distances(grid.network, &points);
    for (vertex, &[here, x, y, z]) in vertices.iter_mut().zip(distances.as_chunks::<4>().0) {
        let gradient = (Vector::new(x, y, z) - here) / step;
        let shift = gradient * (here / gradient.length_squared().max(1e-6));
        let shift = shift.clamp_length_max(grid.spacing / 2.0);
        *vertex = (Vector::from_array(*vertex) - shift).to_array();
    }
}
