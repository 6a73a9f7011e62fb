//! Folders, links and attributes (`spec/container.md`).

use crate::disk::{Attributes, Timestamp};
use crate::error::Result;
use crate::format::record::{Cursor, Record, malformed, record};
use crate::format::tree::{Link, Tree};

record!(Link { text, target });

/// Attributes in columns, with each time as its difference from the one before, so that files
/// which were written one after another cost little.
#[derive(Default)]
struct Columns {
    modes: Vec<Option<u32>>,
    has_time: Vec<bool>,
    seconds: Vec<i64>,
    nanoseconds: Vec<i64>,
}

record!(Columns {
    modes,
    has_time,
    seconds,
    nanoseconds
});

impl Columns {
    fn new(attributes: &[Attributes]) -> Self {
        let mut columns = Self::default();
        let mut latest = Timestamp::default();
        for &Attributes { mode, modified } in attributes {
            columns.modes.push(mode);
            columns.has_time.push(modified.is_some());
            if let Some(time) = modified {
                columns
                    .seconds
                    .push(time.seconds.wrapping_sub(latest.seconds));
                columns
                    .nanoseconds
                    .push(time.nanoseconds.wrapping_sub(latest.nanoseconds));
                latest = time;
            }
        }
        columns
    }

    fn into_attributes(self) -> Result<Vec<Attributes>> {
        let times = self.has_time.iter().filter(|&&has_time| has_time).count();
        let lengths = [
            self.has_time.len(),
            self.seconds.len(),
            self.nanoseconds.len(),
        ];
        if lengths != [self.modes.len(), times, times] {
            return Err(malformed());
        }
        let mut differences = self.seconds.into_iter().zip(self.nanoseconds);
        let mut latest = Timestamp::default();
        let mut next_time = || {
            let (seconds, nanoseconds) = differences.next()?;
            latest.seconds = latest.seconds.wrapping_add(seconds);
            latest.nanoseconds = latest.nanoseconds.wrapping_add(nanoseconds);
            Some(latest)
        };
        let row = |(mode, has_time): (_, bool)| Attributes {
            mode,
            modified: has_time.then(&mut next_time).flatten(),
        };
        Ok(self.modes.into_iter().zip(self.has_time).map(row).collect())
    }
}

impl Record for Tree {
    fn write(&self, out: &mut Vec<u8>) {
        Vec::from_iter(self.folders.clone()).write(out);
        Vec::from_iter(self.links.clone()).write(out);
        Columns::new(&self.attributes).write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        Ok(Self {
            folders: cursor.read::<Vec<String>>()?.into_iter().collect(),
            links: cursor.read::<Vec<(String, Link)>>()?.into_iter().collect(),
            attributes: cursor.read::<Columns>()?.into_attributes()?,
        })
    }
}
