//! A topology as named lists of integers, which is how it is hashed and stored.
//!
//! The names are frozen format (`spec/exact.md`, "Cells"). They are those of VTK's XML.

use std::borrow::Cow;
use std::collections::BTreeMap;

use xxhash_rust::xxh3::Xxh3;

use super::indices::Indices;
use super::scalar::Scalar;
use super::topology::{CellGroup, Topology};

const EXTENT: &str = "extent";

/// The place of each list that has a meaning, behind `&` or `&mut`.
macro_rules! places {
    ($topology:expr, $($borrow:tt)+) => {{
        let Topology { groups: [cells, verts, lines, polys, strips], types, polyhedra, .. } = $topology;
        [
            ("Cells/connectivity", $($borrow)+ cells.nodes),
            ("Cells/offsets", $($borrow)+ cells.ends),
            ("Cells/types", types),
            ("Cells/faces", $($borrow)+ polyhedra.streams),
            ("Cells/faceoffsets", $($borrow)+ polyhedra.stream_ends),
            ("Cells/face_connectivity", $($borrow)+ polyhedra.faces.nodes),
            ("Cells/face_offsets", $($borrow)+ polyhedra.faces.ends),
            ("Cells/polyhedron_to_faces", $($borrow)+ polyhedra.faces_of_cells.nodes),
            ("Cells/polyhedron_offsets", $($borrow)+ polyhedra.faces_of_cells.ends),
            ("Verts/connectivity", $($borrow)+ verts.nodes),
            ("Verts/offsets", $($borrow)+ verts.ends),
            ("Lines/connectivity", $($borrow)+ lines.nodes),
            ("Lines/offsets", $($borrow)+ lines.ends),
            ("Polys/connectivity", $($borrow)+ polys.nodes),
            ("Polys/offsets", $($borrow)+ polys.ends),
            ("Strips/connectivity", $($borrow)+ strips.nodes),
            ("Strips/offsets", $($borrow)+ strips.ends),
        ]
    }};
}

impl CellGroup {
    /// The group whose points the list `name` holds, if it is such a list.
    pub(crate) fn of_connectivity(name: &str) -> Option<Self> {
        let group_name = name.strip_suffix("/connectivity")?;
        Self::ALL
            .into_iter()
            .find(|group| group.name() == group_name)
    }
}

impl Topology {
    /// The lists that are not empty.
    pub(crate) fn named_lists(&self) -> BTreeMap<&str, Cow<'_, Indices>> {
        let unknown = self
            .unknown
            .iter()
            .map(|(name, list)| (name.as_str(), list));
        let mut lists: BTreeMap<_, _> = places!(self, &)
            .into_iter()
            .chain(unknown)
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| (name, Cow::Borrowed(list)))
            .collect();
        if let Some(extent) = self.extent {
            lists.insert(EXTENT, Cow::Owned(extent.into_iter().collect()));
        }
        lists
    }

    /// An empty list is the same as none.
    pub(crate) fn set_named_list(&mut self, name: &str, list: Indices) {
        if list.is_empty() {
            return;
        }
        if name == EXTENT && list.len() == 6 {
            self.extent = list.to_vec().try_into().ok();
            return;
        }
        for (known, place) in places!(&mut *self, &mut) {
            if known == name {
                *place = list;
                return;
            }
        }
        self.unknown.insert(name.into(), list);
    }

    /// Names the cells, whatever the width of their integers.
    pub fn hash(&self) -> u128 {
        const CHUNK: usize = 4096;
        let mut hash = Xxh3::new();
        for (name, list) in self.named_lists() {
            hash.update(name.as_bytes());
            hash.update(&(list.len() as u64).to_le_bytes());
            for start in (0..list.len()).step_by(CHUNK) {
                let range = start..list.len().min(start + CHUNK);
                hash.update(list.to_array(range, Scalar::Int64, 1).bytes());
            }
        }
        hash.digest128()
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.named_lists().values().map(|list| list.bytes()).sum()
    }
}
