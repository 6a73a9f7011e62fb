//! The cells that a piece only borrows from its neighbours. Solvers often leave them unfilled.

use crate::archive::{Archive, Track};
use crate::error::Result;
use crate::series::{CellList, GHOST_ARRAY, Mesh, Place};

/// VTK's flag for a cell that another piece owns.
const DUPLICATE: i64 = 1;
/// VTK's type for a cell of no points.
const EMPTY_CELL: u8 = 0;

/// The cells of the track's `mesh`, with those that are ghosts at this step made empty.
pub fn owned_cells(archive: &Archive, track: Track, number: i64, mesh: &Mesh) -> Result<CellList> {
    let cells = mesh.cells();
    let mut fields = track.fields().filter(|field| field.has_step(number));
    let flags =
        fields.find(|field| field.key().name == GHOST_ARRAY && field.key().place == Place::Cell);
    let Some(flags) = flags else {
        return Ok(cells);
    };
    let flags = archive.read(flags, number)?.to_i64();
    let mut owned = CellList::empty();
    for (cell, (cell_type, nodes)) in cells.iter().enumerate() {
        if flags.get(cell).is_some_and(|flag| flag & DUPLICATE != 0) {
            owned.push(EMPTY_CELL, []);
        } else {
            owned.push(cell_type, nodes.iter().copied());
        }
    }
    Ok(owned)
}
