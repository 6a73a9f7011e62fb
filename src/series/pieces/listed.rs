//! Pieces that list their points and cells, which stand one after another once joined.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::runs::{Runs, assemble, outside};
use crate::error::Result;
use crate::series::{CellArray, CellGroup, Mesh, Points, Topology, vtk_type};

const CELL_NODES: &str = "Cells/connectivity";
const STREAMS: &str = "Cells/faces";
const STREAM_ENDS: &str = "Cells/faceoffsets";
const FACE_NODES: &str = "Cells/face_connectivity";
const FACE_ENDS: &str = "Cells/face_offsets";
const CELL_FACES: &str = "Cells/polyhedron_to_faces";
const CELL_FACE_ENDS: &str = "Cells/polyhedron_offsets";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ListedRegion {
    pub points: Range<usize>,
    /// A run for each group of cells that it has, since polydata numbers its cells group by group.
    pub cells: Runs,
    /// Its part of each of the joined topology's named lists.
    pub lists: Vec<(String, Range<usize>)>,
}

/// Whether lists go into the joined mesh, or come out of it.
#[derive(Clone, Copy)]
enum Way {
    In = 1,
    Out = -1,
}

/// Adds `shift` to the points in streams of polyhedra, and leaves their counts.
fn shift_streams(mut streams: &mut [i64], shift: i64) {
    while let Some(&mut faces) = streams.split_off_first_mut() {
        for _ in 0..faces {
            let size = streams.split_off_first_mut().map(|size| *size as usize);
            let Some(nodes) = size.and_then(|size| streams.split_off_mut(..size)) else {
                return;
            };
            shift_all(nodes, shift);
        }
    }
}

fn shift_all(values: &mut [i64], shift: i64) {
    for value in values {
        *value = value.wrapping_add(shift);
    }
}

/// Whether polyhedra have their streams in place of their nodes, as in legacy files.
fn has_streams_in_cells(topology: &Topology) -> bool {
    let is_polyhedron = |cell_type: i64| cell_type == i64::from(vtk_type::POLYHEDRON);
    !topology.polyhedra.are_apart_from_cells() && topology.types.iter().any(is_polyhedron)
}

fn shift_cells_with_streams(nodes: &mut [i64], piece: &Topology, shift: i64) {
    let cells = piece.group(CellGroup::Cells).ranges();
    for (cell_type, range) in piece.types.iter().zip(cells) {
        let nodes = nodes.get_mut(range).unwrap_or_default();
        if cell_type == i64::from(vtk_type::POLYHEDRON) {
            shift_streams(nodes, shift);
        } else {
            shift_all(nodes, shift);
        }
    }
}

impl ListedRegion {
    fn start_of(&self, list: &str) -> usize {
        let found = self.lists.iter().find(|(name, _)| name == list);
        found.map_or(0, |(_, range)| range.start)
    }

    /// Where, in the joined mesh, the things start that the list `name` counts.
    fn base(&self, name: &str) -> usize {
        match (name, name.strip_suffix("/offsets")) {
            (_, Some(group)) => self.start_of(&format!("{group}/connectivity")),
            (STREAM_ENDS, _) => self.start_of(STREAMS),
            (FACE_ENDS, _) => self.start_of(FACE_NODES),
            (CELL_FACES, _) => self.start_of(FACE_ENDS),
            (CELL_FACE_ENDS, _) => self.start_of(CELL_FACES),
            (STREAMS | FACE_NODES, _) => self.points.start,
            _ if CellGroup::of_connectivity(name).is_some() => self.points.start,
            _ => 0,
        }
    }

    /// `piece` has at least the piece's own types, offsets and faces, if `name` is its nodes.
    fn shift(&self, name: &str, list: &mut [i64], piece: &Topology, way: Way) {
        let shift = (self.base(name) as i64).wrapping_mul(way as i64);
        match name {
            STREAMS => shift_streams(list, shift),
            STREAM_ENDS => {
                for end in list.iter_mut().filter(|end| **end >= 0) {
                    *end = end.wrapping_add(shift);
                }
            }
            CELL_NODES if has_streams_in_cells(piece) => {
                shift_cells_with_streams(list, piece, shift);
            }
            _ => shift_all(list, shift),
        }
    }

    pub(super) fn topology(&self, whole: &Topology) -> Result<Topology> {
        let whole_lists = whole.named_lists();
        let mut piece = Topology::default();
        let mut lists = Vec::from_iter(self.lists.iter().filter(|(_, range)| !range.is_empty()));
        // The cells' nodes come last: the other lists say how to read them.
        lists.sort_by_key(|(name, _)| name == CELL_NODES);
        for (name, range) in lists {
            let whole_list = whole_lists.get(&**name);
            let whole_list = whole_list.filter(|list| range.end <= list.len());
            let values = whole_list.ok_or_else(outside)?.within(range.clone());
            let mut list: Vec<_> = values.collect();
            self.shift(name, &mut list, &piece, Way::Out);
            piece.set_named_list(name, list.into());
        }
        Ok(piece)
    }
}

/// What is left over at the end of a list would become part of the next piece's first cell.
fn has_no_leftovers(topology: &Topology) -> bool {
    let is_used_up =
        |cells: &CellArray| cells.ranges().last().unwrap_or(0..0).end == cells.nodes.len();
    let faces = &topology.polyhedra;
    let stream_end = faces.stream_ends.iter().fold(0, i64::max);
    let groups = CellGroup::ALL.map(|group| topology.group(group));
    groups.into_iter().all(is_used_up)
        && is_used_up(&faces.faces)
        && is_used_up(&faces.faces_of_cells)
        && stream_end as usize == faces.streams.len()
}

/// Whether they are one kind of dataset, and spell any polyhedra one way.
fn are_alike(pieces: &[&Topology]) -> bool {
    let any = |test: fn(&Topology) -> bool| pieces.iter().any(|piece| test(piece));
    let is_polydata = |piece: &Topology| piece.cell_count() > piece.types.len();
    let spellings = [
        any(has_streams_in_cells),
        any(|piece| !piece.polyhedra.streams.is_empty()),
        any(|piece| !piece.polyhedra.faces.ends.is_empty()),
    ];
    let is_mixed = any(Topology::is_unstructured) && any(is_polydata);
    !is_mixed && spellings.into_iter().filter(|&is_used| is_used).count() <= 1
}

/// The joined topology's lists, as they grow piece by piece.
struct Lists<'a> {
    lists: BTreeMap<&'a str, Vec<i64>>,
    points: usize,
    /// By group: the joined mesh's number for the next cell.
    next_cells: [usize; 5],
}

impl<'a> Lists<'a> {
    fn for_pieces(pieces: &[&'a Topology]) -> Self {
        let names = pieces
            .iter()
            .flat_map(|piece| piece.named_lists().into_keys());
        let names: BTreeSet<_> = names.collect();
        let mut cells = 0;
        let first_cell = |group: CellGroup| {
            let first = cells;
            let counts = pieces.iter().map(|piece| piece.group(group).ends.len());
            cells += counts.sum::<usize>();
            first
        };
        Self {
            lists: names.into_iter().map(|name| (name, Vec::new())).collect(),
            points: 0,
            next_cells: CellGroup::ALL.map(first_cell),
        }
    }

    fn take_cells(&mut self, piece: &Topology) -> Runs {
        let mut runs = Runs::new();
        for (group, next) in CellGroup::ALL.into_iter().zip(&mut self.next_cells) {
            let first = *next;
            *next += piece.group(group).ends.len();
            runs.push(first..*next);
        }
        runs.retain(|run| !run.is_empty());
        runs
    }

    fn add(&mut self, points: usize, piece: &Topology) -> ListedRegion {
        let own = piece.named_lists();
        let place = |(&name, list): (&&str, &Vec<i64>)| {
            let length = own.get(name).map_or(0, |own| own.len());
            (name.to_owned(), list.len()..list.len() + length)
        };
        let region = ListedRegion {
            points: self.points..self.points + points,
            lists: self.lists.iter().map(place).collect(),
            cells: self.take_cells(piece),
        };
        self.points += points;
        let cells = piece.types.len();
        for (&name, list) in &mut self.lists {
            let start = list.len();
            match (own.get(name), name) {
                (Some(own), _) => list.extend(own.iter()),
                // A piece without polyhedra needs these too, once it stands beside one with some.
                (None, STREAM_ENDS) => list.resize(start + cells, -1),
                (None, CELL_FACE_ENDS) => list.resize(start + cells, 0),
                (None, _) => {}
            }
            region.shift(name, &mut list[start..], piece, Way::In);
        }
        region
    }

    fn into_topology(self) -> Topology {
        let mut topology = Topology::default();
        for (name, list) in self.lists {
            topology.set_named_list(name, list.into());
        }
        topology
    }
}

/// Nothing unless the pieces are alike, and some have points.
pub fn join(pieces: &[&Mesh]) -> Option<(Mesh, Vec<ListedRegion>)> {
    let topologies: Vec<_> = pieces.iter().map(|piece| piece.topology()).collect();
    let is_regular = |piece: &&Topology| piece.extent().is_none() && has_no_leftovers(piece);
    if !topologies.iter().all(is_regular) || !are_alike(&topologies) {
        return None;
    }
    let mut lists = Lists::for_pieces(&topologies);
    let mut regions = Vec::new();
    let mut parts = Vec::new();
    for piece in pieces {
        let Points::Listed(points) = piece.points() else {
            return None;
        };
        let region = lists.add(points.tuples(), piece.topology());
        if !points.is_empty() {
            parts.push((&**points, vec![region.points.clone()]));
        }
        regions.push(region);
    }
    let points = Points::Listed(Arc::new(assemble(lists.points, &parts)?));
    let mesh = Mesh::new(points, lists.into_topology()).ok()?;
    Some((mesh, regions))
}
