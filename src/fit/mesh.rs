//! Chooses how to code a mesh.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::exact;
use crate::codec::exact::Chunk;
use crate::codec::mesh::stretches::{own_ends, own_positions, place_of};
use crate::codec::mesh::{Joined, StoredCells, StoredList, StoredPoints, Stretch, connectivity};
use crate::error::{Result, ensure};
use crate::format::Version;
use crate::format::record::{Record, from_bytes, to_bytes};
use crate::numeric::Cube;
use crate::series::{Array, CellArray, CellGroup, Indices, Mesh, Points, Scalar};

/// A longer list is cut up. Each cut costs bytes, since a stretch knows nothing of the others' edges.
const CHUNK_VALUES: usize = 1 << 20;
/// The coding of a long connectivity is chosen on the starts of this many stretches,
const SAMPLES: usize = 4;
/// and on one part in this many of each.
const SAMPLE_SHARE: usize = 16;

/// The payloads of a mesh's two sections.
pub struct EncodedMesh {
    pub points: Vec<u8>,
    pub cells: Vec<u8>,
}

fn stored_bytes(record: &impl Record) -> usize {
    to_bytes(record).len()
}

/// How long lists are cut up.
#[derive(Clone, Copy)]
struct Chunking {
    /// About the most that a chunk has.
    values: usize,
    /// A forecast codes no more than this many chunks of a list.
    most: usize,
}

impl Chunking {
    fn of(values: usize) -> Self {
        Self {
            values,
            most: usize::MAX,
        }
    }

    /// `items` that have `values` between them, in even ranges.
    fn ranges(self, items: usize, values: usize) -> Vec<Range<usize>> {
        let count = values.div_ceil(self.values).min(items).max(1);
        let taken = count.min(self.most);
        let edge = |index: usize| index * items / count;
        let spread = (0..taken).map(|at| (2 * at + 1) * count / (2 * taken));
        spread.map(|index| edge(index)..edge(index + 1)).collect()
    }

    /// The size of a list of so many `values`, if its chunks that were coded take `bytes`.
    fn scaled(self, bytes: usize, values: usize) -> usize {
        let count = values.div_ceil(self.values).max(1);
        bytes * count / count.min(self.most)
    }
}

/// Codes `values` in tuples of `components`, of which `part` gives any range.
fn joined(
    values: usize,
    components: usize,
    chunking: Chunking,
    part: impl Fn(Range<usize>) -> Array + Sync,
) -> Joined {
    let chunk = |tuples: Range<usize>| {
        exact::chunk(&[part(tuples.start * components..tuples.end * components)])
    };
    let ranges = chunking.ranges(values / components, values);
    Joined(ranges.into_par_iter().map(chunk).collect())
}

fn store_points(points: &Points, chunking: Chunking) -> StoredPoints {
    match points {
        Points::Listed(array) => {
            let part = |range| array.part(range);
            StoredPoints::Listed(joined(array.len(), array.components(), chunking, part))
        }
        Points::Lattice(lattice) => StoredPoints::Lattice(lattice.clone()),
    }
}

fn store_plainly(list: &Indices, components: usize, chunking: Chunking) -> StoredList {
    let part = |range| list.to_array(range, list.scalar(), components);
    StoredList::Plain(joined(list.len(), components, chunking, part))
}

/// Under half a byte per cell is a regular numbering, which geometry would not beat.
fn is_regular(plain_bytes: usize, cells: usize) -> bool {
    plain_bytes <= cells / 2
}

/// Cells that [`connectivity::can_code`] accepts, and their points.
struct Connectivity<'a> {
    points: &'a Array,
    cells: &'a CellArray,
    /// Of a tuple in the plain coding.
    components: usize,
}

impl Connectivity<'_> {
    fn plain_chunk(&self, range: &Range<usize>) -> Chunk {
        let nodes = &self.cells.nodes;
        let place = place_of(self.cells, range);
        exact::chunk(&[nodes.to_array(place, nodes.scalar(), self.components)])
    }

    fn stretch(&self, range: &Range<usize>) -> Stretch {
        let nodes = self.cells.nodes.within(place_of(self.cells, range));
        let mut used = Vec::from_iter(nodes.clone().map(|node| node as i32));
        used.sort_unstable();
        used.dedup();
        used.shrink_to_fit();
        let place = |node: i64| used.partition_point(|&other| i64::from(other) < node) as u32;
        let stream = connectivity::encode(
            nodes.map(place).collect(),
            &own_ends(self.cells, range.clone()),
            &own_positions(self.points, &used),
        );
        Stretch {
            cells: range.len(),
            points: exact::chunk(&[Array::from_integers(Scalar::Int32, 1, &used)]),
            stream,
        }
    }

    /// Whether a sample of the cells in `ranges` is smaller as stretches.
    fn gains_from_geometry(&self, ranges: &[Range<usize>]) -> bool {
        let start =
            |range: &Range<usize>| range.start..range.start + range.len().div_ceil(SAMPLE_SHARE);
        let spread = ranges.iter().step_by(ranges.len().div_ceil(SAMPLES));
        let samples = Vec::from_iter(spread.map(start));
        let cells = samples.iter().map(Range::len).sum();
        let plain = |range| stored_bytes(&self.plain_chunk(range));
        let geometric = |range| stored_bytes(&self.stretch(range));
        let plain_bytes = samples.par_iter().map(plain).sum();
        !is_regular(plain_bytes, cells)
            && samples.par_iter().map(geometric).sum::<usize>() < plain_bytes
    }

    /// For cells that fit in one chunk, which are tried both ways in full.
    fn store_whole(&self, points: &Points) -> StoredList {
        let CellArray { ends, nodes } = self.cells;
        let plain = self.plain_chunk(&(0..ends.len()));
        let plain_bytes = stored_bytes(&plain);
        if !is_regular(plain_bytes, ends.len()) {
            let nodes = nodes.iter().map(|node| node as u32).collect();
            let positions = Cube::fit(&points.positions());
            let stream = connectivity::encode(nodes, &ends.to_vec(), &positions);
            if stream.len() < plain_bytes {
                return StoredList::Geometric(stream);
            }
        }
        StoredList::Plain(Joined(vec![plain]))
    }
}

fn store_list(mesh: &Mesh, name: &str, list: &Indices, chunking: Chunking) -> StoredList {
    let Some(group) = CellGroup::of_connectivity(name) else {
        return store_plainly(list, 1, chunking);
    };
    let cells = mesh.topology().group(group);
    let components = cells.uniform_size().unwrap_or(1);
    let connectivity = match mesh.points() {
        Points::Listed(points) if connectivity::can_code(cells, points.tuples()) => Connectivity {
            points,
            cells,
            components,
        },
        _ => return store_plainly(list, components, chunking),
    };
    let ranges = chunking.ranges(cells.ends.len(), list.len());
    if ranges.len() == 1 {
        connectivity.store_whole(mesh.points())
    } else if connectivity.gains_from_geometry(&ranges) {
        let stretches = ranges.par_iter().map(|range| connectivity.stretch(range));
        StoredList::Stretches(stretches.collect())
    } else {
        store_plainly(list, components, chunking)
    }
}

fn store_cells(mesh: &Mesh, chunking: Chunking) -> StoredCells {
    let lists = Vec::from_iter(mesh.topology().named_lists());
    let stored = lists
        .par_iter()
        .map(|(name, list)| (name.to_string(), store_list(mesh, name, list, chunking)));
    StoredCells {
        lists: stored.collect(),
    }
}

/// About the bytes of a mesh's points and of its cells, from a few chunks of each list.
pub fn forecast(mesh: &Mesh) -> (usize, usize) {
    let chunking = Chunking {
        values: CHUNK_VALUES,
        most: 2,
    };
    let of_list = |(name, list): &(&&str, &Cow<Indices>)| {
        let stored = store_list(mesh, name, list, chunking);
        chunking.scaled(stored_bytes(&stored), list.len())
    };
    let lists = mesh.topology().named_lists();
    let (points, cells) = rayon::join(
        || stored_bytes(&store_points(mesh.points(), chunking)),
        || Vec::from_iter(&lists).par_iter().map(of_list).sum(),
    );
    match mesh.points() {
        Points::Listed(array) => (chunking.scaled(points, array.len()), cells),
        Points::Lattice(_) => (points, cells),
    }
}

impl EncodedMesh {
    /// Codes the mesh, and decodes it again to check it.
    pub fn new(mesh: &Mesh) -> Result<Self> {
        Self::in_chunks(mesh, CHUNK_VALUES)
    }

    fn in_chunks(mesh: &Mesh, chunk_values: usize) -> Result<Self> {
        let (points, cells) = rayon::join(
            || to_bytes(&store_points(mesh.points(), Chunking::of(chunk_values))),
            || to_bytes(&store_cells(mesh, Chunking::of(chunk_values))),
        );
        let encoded = Self { points, cells };
        let (points, cells) = encoded.parse()?;
        ensure!(
            points.matches(mesh.points()) && cells.matches(mesh),
            Archive,
            "the self-check decoded another mesh than was given"
        );
        Ok(encoded)
    }

    fn parse(&self) -> Result<(StoredPoints, StoredCells)> {
        Ok((
            from_bytes(&self.points, Version::CURRENT)?,
            from_bytes(&self.cells, Version::CURRENT)?,
        ))
    }

    pub fn decode(&self) -> Result<Mesh> {
        let (points, cells) = self.parse()?;
        cells.decode(points.decode()?)
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::*;
    use crate::series::CellKind;

    fn fixture(name: &str) -> PathBuf {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/chunks");
        folder.join(name)
    }

    fn tetrahedra() -> Mesh {
        Mesh::clone(&crate::read_step(&fixture("mesh.vtu")).unwrap().mesh)
    }

    fn stored_tetrahedra() -> EncodedMesh {
        EncodedMesh {
            points: std::fs::read(fixture("points.bin")).unwrap(),
            cells: std::fs::read(fixture("cells.bin")).unwrap(),
        }
    }

    #[test]
    fn a_mesh_comes_back_from_chunks_of_any_size() {
        let mesh = tetrahedra();
        for chunk_values in [3, 100, 1000, 5000, CHUNK_VALUES] {
            let encoded = EncodedMesh::in_chunks(&mesh, chunk_values).unwrap();
            assert_eq!(encoded.decode().unwrap(), mesh, "{chunk_values}");
        }
    }

    #[test]
    fn a_regular_numbering_stays_plain() {
        let points = Vec::from_iter((0..3 * 40_001).map(|at| (at / 3) as f32));
        let nodes = (0..40_000).flat_map(|node| [node, node + 1]).collect();
        let mesh = Mesh::uniform(Array::new(3, &points).unwrap(), CellKind::Line, nodes).unwrap();
        let encoded = EncodedMesh::in_chunks(&mesh, 40_000).unwrap();
        let (_, cells) = encoded.parse().unwrap();
        assert!(
            matches!(&cells.lists[0].1, StoredList::Plain(Joined(chunks)) if chunks.len() == 2)
        );
        assert_eq!(encoded.decode().unwrap(), mesh);
    }

    #[test]
    fn the_stored_chunks_match_their_mesh_and_no_other() {
        let mesh = tetrahedra();
        assert_eq!(stored_tetrahedra().decode().unwrap(), mesh);
        let (points, cells) = stored_tetrahedra().parse().unwrap();
        assert!(matches!(&cells.lists[0].1, StoredList::Stretches(all) if all.len() > 1));
        assert!(points.matches(mesh.points()) && cells.matches(&mesh));

        let Points::Listed(array) = mesh.points() else {
            panic!("the points are listed");
        };
        let mut moved = Array::clone(array);
        *moved.bytes_mut().last_mut().unwrap() ^= 1;
        assert!(!points.matches(&Points::Listed(moved.into())));
        for name in ["Cells/connectivity", "Cells/types"] {
            let mut topology = mesh.topology().clone();
            let mut list = topology.named_lists()[name].to_vec();
            *list.last_mut().unwrap() ^= 1;
            topology.set_named_list(name, list.into());
            let other = Mesh::new(mesh.points().clone(), topology).unwrap();
            assert!(!cells.matches(&other), "{name}");
        }
    }

    #[test]
    fn chunks_that_do_not_fit_together_are_refused() {
        let refusal = |spoil: fn(&mut Vec<Stretch>)| {
            let (points, mut cells) = stored_tetrahedra().parse().unwrap();
            if let StoredList::Stretches(stretches) = &mut cells.lists[0].1 {
                spoil(stretches);
            }
            let decoded = cells.decode(points.decode().unwrap());
            decoded.unwrap_err().to_string()
        };
        assert!(refusal(|all| all[0].cells = usize::MAX).contains("does not fit its offsets"));
        assert!(refusal(|all| all.truncate(1)).contains("does not fit its offsets"));
        assert!(refusal(|all| all[0].points.lengths[0] = 1 << 40).contains("more points"));
        assert!(refusal(|all| all[1].stream.truncate(9)).contains("malformed"));
        let stranger = |all: &mut Vec<Stretch>| {
            all[0].points = exact::chunk(&[Array::new(1, &[-1]).unwrap()]);
        };
        assert!(refusal(stranger).contains("does not exist"));
    }
}
