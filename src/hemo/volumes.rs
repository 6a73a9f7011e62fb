//! The tracks that are volumes, and the cells that count in them.

use crate::archive::{Archive, Track};
use crate::error::Result;
use crate::geometry::{Volume, has_solids};
use crate::series::{GHOST_ARRAY, Mesh, Place};

/// VTK's flag for a cell that another piece owns.
const DUPLICATE: i64 = 1;

pub fn is_volume(archive: &Archive, track: Track) -> bool {
    let mesh = archive.mesh(track, track.steps()[0].number);
    mesh.is_ok_and(|mesh| has_solids(&mesh))
}

/// The only track or, among patches, the only volume. Otherwise the error lists the tracks.
pub fn main_track(archive: &Archive) -> Result<Track<'_>> {
    archive.track(None).or_else(|cause| {
        let volumes = archive.tracks().filter(|&track| is_volume(archive, track));
        match Vec::from_iter(volumes.take(2))[..] {
            [only] => Ok(only),
            _ => Err(cause),
        }
    })
}

/// The cells of the track's `mesh`, but for those that a piece only borrows from its neighbours at
/// this step. Solvers often leave those unfilled.
pub fn owned_cells(archive: &Archive, track: Track, number: i64, mesh: &Mesh) -> Result<Volume> {
    let mut volume = Volume::of(mesh)?;
    let mut fields = track.fields().filter(|field| field.has_step(number));
    let flags =
        fields.find(|field| field.key().name == GHOST_ARRAY && field.key().place == Place::Cell);
    if let Some(flags) = flags {
        let flags = archive.read(flags, number)?.to_i64();
        volume.remove(|cell, _| flags.get(cell).is_some_and(|flag| flag & DUPLICATE != 0));
    }
    Ok(volume)
}
