//! Works out which of a case's files to write, or whether VTK files must stand for them.

use std::collections::HashSet;

use rayon::prelude::*;

use super::record::{Case, Part, Template};
use super::shelf::Store;
use crate::disk::{OutputTree, folders_above};
use crate::error::Result;
use crate::layouts::restoring::{Conversion, Plan, PlannedFile, Source};
use crate::series::{Places, StepRange};

impl<'a> Store<'a> {
    fn can_write(&self, file: &Template) -> bool {
        let is_intact =
            |part: &Part| !matches!(*part, Part::Literal(own) if !self.literals.is_intact(own));
        let has_list = |places: &Places<usize>| !matches!(*places, Places::Listed { list, .. } if !self.literals.is_intact(list));
        file.all_parts().all(is_intact)
            && self
                .case
                .uses(file)
                .all(|used| has_list(&used.slot.places) && self.track_for(used).is_some())
    }

    /// A case of one step is a static part, and comes with any steps.
    fn is_wanted(&self, number: i64) -> bool {
        self.case.numbers.len() == 1 || self.source.request().steps.contains(number)
    }

    /// Whether the archive has the step, and it is wanted.
    fn gives_step(&self, number: i64) -> bool {
        self.is_wanted(number)
            && self
                .case
                .tracks()
                .any(|track| self.source.has_mesh(track, number))
    }

    /// Those of its own files that were asked for. None if it has to come back as VTK's.
    fn own_files(&self) -> Option<Vec<&'a Template>> {
        let request = self.source.request();
        let mut files = Vec::from_iter(&self.case.files);
        files.retain(|file| {
            file.number().is_none_or(|own| self.is_wanted(own)) && self.can_write(file)
        });
        let is_whole = files.len() == self.case.files.len()
            && self.case.numbers.iter().all(|&own| self.gives_step(own));
        (!request.splits_steps && (is_whole || self.case.is_divisible)).then_some(files)
    }

    fn write_all(
        &self,
        files: &[&'a Template],
        tree: &OutputTree,
        progress: &mut dyn FnMut(usize),
    ) -> Result<()> {
        let (of_one_step, shared): (Vec<_>, Vec<&Template>) =
            files.iter().partition(|file| file.number().is_some());
        for file in shared {
            tree.write(&file.name, |out| self.write(file, None, out))?;
            progress(1);
        }
        self.in_batches_of_files(&of_one_step, |shelf, files| {
            let write =
                |file: &&Template| tree.write(&file.name, |out| self.write(file, Some(shelf), out));
            files.par_iter().try_for_each(write)?;
            progress(files.len());
            Ok(())
        })
    }
}

/// The stored files that are among these `paths`, or in them.
fn stored_within(paths: &HashSet<&str>, source: &dyn Source) -> Vec<String> {
    let names = source.stored_files().into_iter().map(|file| file.name);
    let within = names.filter(|name| {
        folders_above(name)
            .chain([*name])
            .any(|own| paths.contains(own))
    });
    within.map(String::from).collect()
}

/// What some `files` of a case are of no use without. In a divisible one, a step has its own folder.
fn needed_by(files: &[&Template], case: &Case, source: &dyn Source) -> Vec<String> {
    let mut paths = HashSet::from_iter(case.companions.iter().map(String::as_str));
    if !case.is_divisible {
        return stored_within(&paths, source);
    }
    let of_one_step = files.iter().filter(|file| file.number().is_some());
    paths.extend(of_one_step.filter_map(|file| folders_above(&file.name).last()));
    let mut needed = stored_within(&paths, source);
    needed.retain(|name| source.is_chosen(name));
    needed
}

pub fn plan<'a>(cases: &'a [Case], source: &'a dyn Source) -> Plan<'a> {
    let request = source.request();
    let mut plan = Plan {
        results: Vec::new(),
        write_results: Box::new(|_, _| Ok(())),
        indexes: Vec::new(),
        taken_over: HashSet::new(),
        listed: HashSet::new(),
        needed: HashSet::new(),
        conversions: Vec::new(),
    };
    let mut jobs = Vec::new();
    for case in cases {
        let store = Store::new(case, source, StepRange::ALL);
        let has_track = request
            .track
            .is_none_or(|track| case.tracks().any(|own| own == track));
        // An index brings the files that it lists.
        let mut indexes = case.companions.iter().filter(|_| !case.is_divisible);
        let chosen_index = indexes.find(|name| source.is_chosen(name));
        let mut names = case.files.iter().map(|file| &file.name);
        let chosen = chosen_index.or_else(|| names.find(|name| source.is_chosen(name)));
        let first = case.numbers.iter().find(|&&own| store.gives_step(own));
        let (Some(chosen), Some(&first), true) = (chosen, first, has_track) else {
            continue;
        };
        let Some(mut files) = store.own_files() else {
            if !case.is_divisible {
                plan.taken_over.extend(case.companions.iter().cloned());
            }
            plan.conversions.push(Conversion {
                stored_name: chosen,
                tracks: case.tracks().collect(),
            });
            continue;
        };
        files.retain(|file| chosen_index.is_some() || source.is_chosen(&file.name));
        if case.is_divisible || chosen_index.is_some() {
            plan.needed.extend(needed_by(&files, case, source));
        }
        plan.results.extend(files.iter().map(|file| PlannedFile {
            name: file.name.clone(),
            number: file.number().unwrap_or(first),
            lacks_arrays: false,
        }));
        jobs.push((store, files));
    }
    plan.write_results = Box::new(move |tree, progress| {
        jobs.iter()
            .try_for_each(|(store, files)| store.write_all(files, tree, progress))
    });
    plan
}
