//! Tallies the original files, to show the error that compression made.

use std::path::PathBuf;

use crate::error::{Result, bail};
use crate::hemo::tally::Tally;
use crate::series::{Mesh, Place, Step, StepRange};
use crate::vtk::{Catalog, SeriesReader};

/// What the originals must have.
pub struct Wanted<'a> {
    pub mesh: &'a Mesh,
    /// Of the velocity, the pressure, and the field that shear comes from.
    pub names: [&'a str; 3],
    pub numbers: &'a [i64],
}

impl Wanted<'_> {
    /// Adds `step` to `tally`, if it is wanted and has the fields.
    fn offer(&self, step: &Step, tally: &mut Tally) -> Result<()> {
        let is_wanted =
            self.numbers.binary_search(&step.number).is_ok() && *step.mesh == *self.mesh;
        if !is_wanted || tally.is_complete() {
            return Ok(());
        }
        match self.names.map(|name| step.array(name, Place::Point)) {
            [Some(velocity), Some(pressure), Some(shear)] => tally.add(velocity, pressure, shear),
            _ => Ok(()),
        }
    }

    /// The sums from the first series among `inputs` that has all that is wanted.
    pub fn tally<'a>(&self, inputs: &[PathBuf], empty: &Tally<'a>) -> Result<Tally<'a>> {
        let catalog = Catalog::discover(inputs, &[])?;
        let range = StepRange {
            first: self.numbers.first().copied(),
            last: self.numbers.last().copied(),
            stride: 1,
        };
        for series in &catalog.series {
            let reader = SeriesReader::new(&catalog, series, range);
            let mut tally = empty.clone();
            reader.for_each_batch(|batch| {
                for step in batch.iter().flat_map(|loaded| &loaded.pieces) {
                    self.offer(step, &mut tally)?;
                }
                Ok(())
            })?;
            if tally.is_complete() {
                return Ok(tally);
            }
        }
        let [velocity, pressure, _] = self.names;
        bail!(
            Input,
            "{}: it does not have this mesh with {velocity} and {pressure} at every step of the interval",
            inputs[0].display()
        )
    }
}
