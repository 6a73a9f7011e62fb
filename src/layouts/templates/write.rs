//! Fills a template in.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::chunks::ChunkWriter;
use super::record::{Part, Template};
use super::shelf::{Shelf, Store, Whole};
use crate::error::{Result, bail, error};

const BUFFER_BYTES: usize = 1 << 16;

/// Where parts go.
trait Output: Write {
    fn leave_room(&mut self, _bytes: u64) -> Result<()> {
        bail!(Archive, "a template leaves room where there can be none")
    }
}

impl Output for Vec<u8> {}
impl Output for ChunkWriter<'_> {}
impl Output for GzEncoder<&mut File> {}

impl Output for BufWriter<&mut File> {
    fn leave_room(&mut self, bytes: u64) -> Result<()> {
        Ok(self.seek_relative(bytes as i64)?)
    }
}

impl<'a> Store<'a> {
    fn write_part(
        &self,
        file: &Template,
        part: &Part,
        shelf: &Shelf<'a>,
        out: &mut dyn Output,
    ) -> Result<()> {
        match *part {
            Part::Literal(literal) => self
                .literals
                .with(literal, |bytes| Ok(out.write_all(bytes)?)),
            Part::Room(bytes) => out.leave_room(bytes),
            _ => {
                let filled = self
                    .case
                    .use_in(file, part)
                    .and_then(|used| Some((self.track_for(used)?, used)));
                let (track, used) =
                    filled.ok_or_else(|| error!(Archive, "its template cannot be filled"))?;
                let slot = self.slot(used)?;
                let values = match shelf.whole(track, used) {
                    Whole::Field(array) => slot.of_array(array)?,
                    Whole::Mesh(mesh) => slot.of_mesh(mesh)?,
                };
                slot.spelling.write(values, out)
            }
        }
    }

    fn write_parts(
        &self,
        file: &Template,
        parts: &[Part],
        at_hand: Option<&Shelf<'a>>,
        out: &mut dyn Output,
    ) -> Result<()> {
        // A block's length stands before it.
        let mut block = None;
        self.in_stretches(file, parts, at_hand, &mut |shelf, parts| {
            for part in parts {
                match (part, &mut block) {
                    (Part::BlockStart, None) => block = Some(Vec::new()),
                    (Part::BlockEnd, Some(bytes)) => {
                        write!(out, "{}\n(", bytes.len())?;
                        out.write_all(bytes)?;
                        block = None;
                    }
                    (_, Some(bytes)) => self.write_part(file, part, shelf, bytes)?,
                    (_, None) => self.write_part(file, part, shelf, out)?,
                }
            }
            Ok(())
        })
    }

    /// The values are decoded on the way, unless a shelf is `at_hand` with them all.
    pub fn write(
        &self,
        file: &Template,
        at_hand: Option<&Shelf<'a>>,
        out: &mut File,
    ) -> Result<()> {
        if file.is_gzipped {
            let mut encoder = GzEncoder::new(out, Compression::default());
            self.write_parts(file, &file.parts, at_hand, &mut encoder)?;
            return Ok(encoder.try_finish()?);
        }
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, &mut *out);
        self.write_parts(file, &file.parts, at_hand, &mut buffered)?;
        // It may end in room.
        let length = buffered.stream_position()?;
        buffered.into_inner().map_err(|cause| cause.into_error())?;
        out.set_len(length)?;
        for dataset in &file.datasets {
            let mut writer = ChunkWriter::new(&dataset.chunks, out);
            self.write_parts(file, &dataset.parts, at_hand, &mut writer)?;
            writer.finish()?;
        }
        Ok(())
    }
}
