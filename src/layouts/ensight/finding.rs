//! Finds the cases among the inputs, and lays out what each has at each step.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::case_file::{CaseFile, Occurrence};
use super::reader::{Case, Moment};
use crate::disk::{Found, Input, Inventory, Root, without_dots};
use crate::error::{Context, Result, ensure};
use crate::layouts::reading::Claim;
use crate::layouts::templates::{CaseReader, Cases, files_with_extension, series_name};

fn occurrences_mut(file: &mut CaseFile) -> impl Iterator<Item = &mut Vec<Occurrence>> {
    let of_variables = file.variables.iter_mut().map(|own| &mut own.occurrences);
    [&mut file.geometry].into_iter().chain(of_variables)
}

/// The case at `path`, with each file's whole path. Its files join the inputs, and a run that
/// stopped early keeps the steps that it has.
fn load(path: &Path, inventory: &mut Inventory, warnings: &mut Vec<String>) -> Result<CaseFile> {
    let mut file = CaseFile::parse(&String::from_utf8_lossy(&Input::open(path)?.read_all()?))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut missing = Vec::new();
    for occurrences in occurrences_mut(&mut file) {
        occurrences.retain_mut(|own| {
            let path =
                inventory.past_links(&without_dots(&folder.join(own.file.replace('\\', "/"))));
            let is_there = path.exists() && matches!(inventory.add(&path), Some(Found::File(_)));
            missing.extend((!is_there).then(|| own.file.clone()));
            own.file = path.to_string_lossy().into();
            is_there
        });
    }
    ensure!(
        !file.geometry.is_empty(),
        Input,
        "its geometry {} is missing",
        missing[0]
    );
    if let Some(first) = missing.first() {
        warnings.push(format!(
            "{}: {} of the files that it lists are missing or excluded, such as {first}",
            path.display(),
            missing.iter().unique().count()
        ));
    }
    if let Some(kind) = file.passed_over.first() {
        warnings.push(format!("{}: {kind} is not supported; those files are stored byte for byte if they are among the inputs", path.display()));
    }
    Ok(file)
}

/// One for each time that anything is saved at. What never changes comes with the first.
fn moments(file: &CaseFile) -> Vec<Moment> {
    let all = || {
        [&file.geometry]
            .into_iter()
            .chain(file.variables.iter().map(|own| &own.occurrences))
    };
    let mut times = all()
        .flatten()
        .filter_map(|own| own.time)
        .sorted_by(f64::total_cmp)
        .dedup()
        .map(Some)
        .collect_vec();
    times.extend(times.is_empty().then_some(None));
    let own_numbers = |own: &Vec<Occurrence>| {
        let numbers: Vec<_> = own.iter().map(|own| own.number).collect::<Option<_>>()?;
        (own.iter().map(|own| own.time).eq(times.iter().copied())
            && numbers.is_sorted_by(|a, b| a < b))
        .then_some(numbers)
    };
    let numbers = all()
        .find_map(own_numbers)
        .unwrap_or_else(|| (0..times.len() as i64).collect());
    let moment = |(&time, number): (&Option<f64>, i64)| Moment {
        number,
        time,
        geometry: file
            .geometry
            .partition_point(|own| own.time <= time)
            .saturating_sub(1),
        variables: Vec::new(),
    };
    let mut moments = times.iter().zip(numbers).map(moment).collect_vec();
    for (variable, own) in file.variables.iter().enumerate() {
        let mut seen = BTreeSet::new();
        for (index, occurrence) in own.occurrences.iter().enumerate() {
            let step = times.partition_point(|&time| time < occurrence.time);
            if seen.insert(step) {
                moments[step].variables.push((variable, index));
            }
        }
    }
    moments
}

pub fn find(inventory: &mut Inventory, cases: &mut Cases) {
    let paths = files_with_extension(inventory, &["case", "encas"]);
    let loaded = |path: PathBuf| {
        let file = load(&path, inventory, &mut cases.warnings).in_file(&path);
        (path, file)
    };
    let files = paths.into_iter().map(loaded).collect_vec();
    let root = Root::of(inventory);
    let mut found: Vec<Case> = Vec::new();
    let mut taken = BTreeSet::new();
    for (path, file) in files {
        let name = root.name_of(&path);
        let mut file = match file {
            Ok(file) => file,
            Err(cause) => {
                cases.claims.insert(name, Claim::Unreadable(cause));
                continue;
            }
        };
        cases
            .claims
            .insert(name.clone(), Claim::Index { is_tidy: false });
        for own in occurrences_mut(&mut file).flatten() {
            own.file = root.name_of(Path::new(&own.file));
        }
        // A file has one template, so it is read for the first variable and case that name it.
        let mut seen = BTreeSet::from_iter(
            file.geometry
                .iter()
                .map(|own| (own.file.clone(), own.section)),
        );
        let names = BTreeSet::from_iter(file.geometry.iter().map(|own| own.file.clone()));
        for variable in &mut file.variables {
            variable.occurrences.retain(|own| {
                !taken.contains(&own.file)
                    && !names.contains(&own.file)
                    && seen.insert((own.file.clone(), own.section))
            });
        }
        let has_nothing_new =
            names.is_subset(&taken) && file.variables.iter().all(|own| own.occurrences.is_empty());
        if has_nothing_new {
            let owners = found
                .iter_mut()
                .filter(|own| own.file.geometry[0].file == file.geometry[0].file);
            owners.for_each(|owner| owner.indexes.push(name.clone()));
            continue;
        }
        let (folder, own_name) = name.rsplit_once('/').unwrap_or(("", &name));
        let case = Case {
            root: root.clone(),
            folder: series_name(
                folder,
                own_name.rsplit_once('.').map_or(own_name, |(stem, _)| stem),
            ),
            indexes: vec![name.clone()],
            moments: moments(&file),
            foreign: &names & &taken,
            file,
        };
        taken.extend(case.all_results());
        found.push(case);
    }
    found.into_iter().for_each(|case| cases.add(case));
}
