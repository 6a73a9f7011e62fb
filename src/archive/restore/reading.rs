//! A scan, as a layout asks for it.

use std::sync::Arc;

use itertools::Itertools;

use crate::archive::read::{Archive, Field, Scan, Stored};
use crate::error::{Result, error};
use crate::layouts::{ArrayName, Pass};
use crate::series::{Array, Mesh};

pub struct Reading<'a> {
    stored: &'a Stored,
    scan: Scan<'a>,
}

fn requests<'a>(stored: &'a Stored, arrays: &[ArrayName]) -> Result<Vec<(Field<'a>, i64)>> {
    let request = |&ArrayName { track, key, number }: &ArrayName| {
        let field = stored.track(track).find(key);
        let field = field.ok_or_else(|| error!(Archive, "it lacks the field {}", key.name))?;
        Ok((field, number))
    };
    arrays.iter().map(request).collect()
}

pub fn batch_steps(stored: &Stored, arrays: &[ArrayName]) -> Result<usize> {
    let fields = requests(stored, arrays)?
        .into_iter()
        .map(|(field, _)| field);
    let sizes = fields.unique_by(|field| field.id).map(Field::step_bytes);
    Ok(stored.batch_steps(sizes.fold(1, usize::saturating_add)))
}

impl<'a> Reading<'a> {
    pub fn new(archive: &'a Archive, arrays: &[ArrayName], steps: &[(usize, i64)]) -> Result<Self> {
        let stored = archive.stored();
        let motion = |&(track, number): &(usize, i64)| {
            Some((stored.track(track).motion_at(number)?, number))
        };
        let mut planned = requests(stored, arrays)?;
        planned.extend(steps.iter().filter_map(motion));
        let scan = Scan::new(archive, planned);
        Ok(Self { stored, scan })
    }
}

impl Pass for Reading<'_> {
    fn batch_steps(&self) -> usize {
        self.scan.batch_steps()
    }

    fn mesh(&self, track: usize, number: i64) -> Result<Arc<Mesh>> {
        self.scan.mesh(self.stored.track(track), number)
    }

    fn read(&self, arrays: &[ArrayName]) -> Result<Vec<Arc<Array>>> {
        self.scan.read(&requests(self.stored, arrays)?)
    }
}
