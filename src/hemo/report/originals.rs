//! Tallies the original files, to show the error that compression made.

use std::path::PathBuf;

use crate::error::{Result, bail};
use crate::hemo::tally::Tally;
use crate::layouts::{Inputs, Origin, ReadRequest, Reading, StepSink};
use crate::series::{Mesh, Place, Step, StepRange};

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

    /// The sums from the first series among `paths` that has all that is wanted.
    pub fn tally<'a>(&self, paths: &[PathBuf], empty: &Tally<'a>) -> Result<Tally<'a>> {
        let steps = StepRange {
            first: self.numbers.first().copied(),
            last: self.numbers.last().copied(),
            stride: 1,
        };
        let request = ReadRequest {
            steps,
            needs_last: false,
            memory: usize::MAX,
        };
        let mut search = Search {
            wanted: self,
            empty,
            tally: empty.clone(),
        };
        for mut finding in Inputs::discover(paths, &[])?.findings {
            while let Reading::StartAgain = finding.read(request, &mut search)? {
                search.tally = empty.clone();
            }
            if search.tally.is_complete() {
                return Ok(search.tally);
            }
        }
        let [velocity, pressure, _] = self.names;
        bail!(
            Input,
            "{}: it does not have this mesh with {velocity} and {pressure} at every step of the interval",
            paths[0].display()
        )
    }
}

/// Tallies one series after another, until one is complete.
struct Search<'s, 'a> {
    wanted: &'s Wanted<'s>,
    empty: &'s Tally<'a>,
    tally: Tally<'a>,
}

impl StepSink for Search<'_, '_> {
    fn push(&mut self, steps: Vec<(Origin, Step)>, _: usize) -> Result<Vec<usize>> {
        for (_, step) in &steps {
            self.wanted.offer(step, &mut self.tally)?;
        }
        // No archive is written, so the tracks do not matter.
        Ok(vec![0; steps.len()])
    }

    fn has_series(&self, _: &str) -> bool {
        false
    }

    fn keep(&mut self, _: &str, _: Vec<u8>) -> Result<()> {
        Ok(())
    }

    fn end_series(&mut self) -> Result<()> {
        if !self.tally.is_complete() {
            self.tally = self.empty.clone();
        }
        Ok(())
    }

    fn has_enough(&self) -> bool {
        self.tally.is_complete()
    }
}
