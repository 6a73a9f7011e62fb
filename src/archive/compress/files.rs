//! Feeds a tree of files to the compressor, and records how to put it back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::attach::Attachments;
use super::compressor::Compressor;
use super::draft::DraftArchive;
use super::options::{Event, ExactSteps, Options};
use super::outcome::Compressed;
use super::tree::tree_of;
use crate::disk::{Found, Inventory, Stamp, extension};
use crate::error::{Error, Result, bail, ensure};
use crate::format::Tree;
use crate::layouts::{Claim, Inputs, ReadRequest, Reading};
use crate::series::StepRange;

pub fn compress_tree(paths: &[PathBuf], output: &Path, options: &Options) -> Result<Compressed> {
    let (mut inputs, fitted) = discover(paths, options)?;
    loop {
        if let Some(mut compressed) = attempt(&mut inputs, output, &fitted)? {
            compressed
                .warnings
                .splice(..0, input_warnings(&inputs, options));
            return Ok(compressed);
        }
    }
}

/// The inputs, and the `options` as they hold for those.
pub fn discover(paths: &[PathBuf], options: &Options) -> Result<(Inputs, Options)> {
    let inputs = Inputs::discover(paths, &options.exclude)?;
    let mut options = options.clone();
    options.description = options.description.over(&inputs.description());
    // Whoever deletes the inputs would delete the only copy.
    options.mesh.take_if(|mesh| inputs.inventory.holds(mesh));
    Ok((inputs, options))
}

pub fn input_warnings(inputs: &Inputs, options: &Options) -> Vec<String> {
    let of_layouts = inputs.findings.iter().flat_map(|own| own.warnings());
    let mut warnings = Vec::from_iter(of_layouts.cloned());
    if let Some(mesh) = &options.mesh
        && inputs.inventory.holds(mesh)
    {
        warnings.push(format!(
            "{}: it is among the inputs, so the archive holds the mesh itself",
            mesh.display()
        ));
    }
    warnings.extend(inventory_warnings(&inputs.inventory));
    warnings
}

/// The archives among the inputs that are none of its content.
pub struct OwnArchives {
    /// An earlier archive at the output's path, which is about to be replaced.
    earlier: Option<PathBuf>,
    /// Where a part is written. The archives there are its siblings, each of which would hold all
    /// the earlier ones.
    parts_folder: Option<PathBuf>,
}

impl OwnArchives {
    pub fn new(output: &Path, options: &Options) -> Result<Self> {
        let is_part = options.steps != StepRange::ALL;
        let output = std::path::absolute(output)?;
        let folder = output.parent().filter(|_| is_part);
        Ok(Self {
            earlier: output.canonicalize().ok(),
            parts_folder: folder.and_then(|folder| folder.canonicalize().ok()),
        })
    }

    fn is_earlier(&self, path: &Path) -> bool {
        extension(path) == "nrf"
            && self.earlier.is_some()
            && path.canonicalize().ok() == self.earlier
    }

    fn is_sibling(&self, path: &Path) -> bool {
        extension(path) == "nrf" && path.parent() == self.parts_folder.as_deref()
    }
}

/// The files that the layouts read.
#[derive(Default)]
pub struct Results {
    pub names: BTreeSet<String>,
    pub stamps: Vec<Stamp>,
    pub unreadable: BTreeMap<String, Error>,
}

/// Nothing if a layout must start again.
pub fn read_results(
    inputs: &mut Inputs,
    compressor: &mut Compressor,
    options: &Options,
) -> Result<Option<Results>> {
    let request = ReadRequest {
        steps: options.steps,
        needs_last: options.exact_steps == Some(ExactSteps::Last),
        memory: options.memory,
    };
    let mut results = Results::default();
    for finding in &mut inputs.findings {
        let Reading::Done {
            files,
            stamps,
            unreadable,
        } = finding.read(request, compressor)?
        else {
            return Ok(None);
        };
        let manifest = &mut compressor.draft.manifest;
        if !finding.claims().is_empty() {
            manifest.layouts.push(files.to_record());
        }
        manifest.input_bytes += stamps.iter().map(Stamp::length).sum::<u64>();
        results
            .names
            .extend(files.names().into_iter().map(String::from));
        results.stamps.extend(stamps);
        results.unreadable.extend(unreadable);
        for (name, claim) in finding.claims() {
            if let Claim::Unreadable(cause) = claim {
                results.unreadable.insert(name.clone(), cause.clone());
            }
        }
    }
    Ok(Some(results))
}

/// Nothing if it must be tried again.
fn attempt(inputs: &mut Inputs, output: &Path, options: &Options) -> Result<Option<Compressed>> {
    let own = OwnArchives::new(output, options)?;
    let paths = inputs
        .inventory
        .files()
        .filter(|path| !own.is_earlier(path));
    let mut compressor = Compressor::create(output, options, paths.cloned().collect(), 0)?;
    compressor.total_steps = survey(inputs, options)?;
    let Some(mut results) = read_results(inputs, &mut compressor, options)? else {
        return Ok(None);
    };
    ensure_worth_an_archive(inputs, &compressor.draft, &results)?;

    let attachments = usual_attachments(inputs, &own, &results, options)?;
    let with_path = |name: &String| (name.clone(), inputs.root.path_of(name));
    let mut stored = results.names.iter().map(with_path).collect();
    let draft = &mut compressor.draft;
    let warnings = attachments.store(draft, options, &mut results.stamps, &mut stored)?;
    draft.manifest.tree = tree_of(inputs, &stored);

    let left_out = left_out(inputs, &own, &draft.manifest.tree, |name| {
        stored.contains_key(name)
    });

    let mut compressed =
        compressor.finish(|| results.stamps.iter().try_for_each(Stamp::ensure_unchanged))?;
    compressed.left_out = left_out;
    compressed.warnings.splice(..0, warnings);
    Ok(Some(compressed))
}

/// The files to store byte for byte beside the `results`.
pub fn usual_attachments<'a>(
    inputs: &'a Inputs,
    own: &OwnArchives,
    results: &Results,
    options: &Options,
) -> Result<Attachments<'a>> {
    let mut attachments = Attachments::new(inputs);
    attachments.add_indexes_and(&results.unreadable);
    attachments.add_named(&options.attach, &results.names)?;
    if options.attach_rest {
        attachments.add_rest(|path| !own.is_earlier(path) && !own.is_sibling(path));
    }
    Ok(attachments)
}

/// The names of all among the inputs that is neither a link in the `tree` nor `is_stored`.
pub fn left_out(
    inputs: &Inputs,
    own: &OwnArchives,
    tree: &Tree,
    is_stored: impl Fn(&str) -> bool,
) -> Vec<String> {
    let found = inputs.inventory.found.keys();
    let others = found.filter(|path| !own.is_earlier(path));
    let mut names: Vec<_> = others.map(|path| inputs.name_of(path)).collect();
    names.retain(|name| !is_stored(name) && !tree.links.contains_key(name));
    names
}

fn inventory_warnings(inventory: &Inventory) -> Vec<String> {
    let mut warnings = Vec::new();
    for (path, found) in &inventory.found {
        let (cause, outcome) = match found {
            Found::Unstorable(cause) => (*cause, "it is left out"),
            // Its user may believe that there is data behind it, as on a disk that is not mounted.
            Found::Link { target: None, .. } => ("it leads nowhere", "only the link is stored"),
            _ => continue,
        };
        warnings.push(format!("{}: {cause}; {outcome}", path.display()));
    }
    for pattern in inventory.unused_patterns() {
        warnings.push(format!("the pattern {pattern:?} excludes nothing"));
    }
    warnings
}

/// A folder is archived even if none of its results can be read. Anything else without a result
/// is a mistake.
fn ensure_worth_an_archive(inputs: &Inputs, draft: &DraftArchive, results: &Results) -> Result<()> {
    let tracks = &draft.manifest.tracks;
    if tracks.iter().any(|track| !track.fields.is_empty()) || draft.meshes.has_points() {
        return Ok(());
    }
    let claims = inputs
        .findings
        .iter()
        .flat_map(|finding| finding.claims().values());
    let unsupported = claims.filter_map(|claim| match claim {
        Claim::Unsupported(cause) => Some(cause),
        _ => None,
    });
    let first_cause = results.unreadable.values().chain(unsupported).next();
    let inventory = &inputs.inventory;
    if !inventory.folders.is_empty() && (first_cause.is_some() || !tracks.is_empty()) {
        return Ok(());
    }
    let first_input = inventory.folders.iter().chain(&inventory.named).next();
    let input = first_input
        .map_or(Path::new(""), PathBuf::as_path)
        .display();
    match first_cause {
        Some(cause) => Err(cause.clone()),
        None if !tracks.is_empty() => bail!(Input, "{input}: it has no points and no arrays"),
        None => bail!(
            Input,
            "{input}: it holds no results in VTK, XDMF, VTKHDF, OpenFOAM or EnSight files"
        ),
    }
}

/// Counts the steps, and checks the names in the bounds before any long work starts.
pub fn survey(inputs: &Inputs, options: &Options) -> Result<usize> {
    let mut steps = 0;
    let mut has_step_in_range = options.steps == StepRange::ALL;
    let mut names = BTreeSet::new();
    for survey in inputs
        .findings
        .iter()
        .flat_map(|finding| finding.survey(options.steps))
    {
        let numbers = &survey.numbers;
        steps += numbers.len();
        has_step_in_range |= numbers.iter().any(|&number| options.steps.contains(number));
        if let Some(field_names) = survey.field_names {
            let range = format!("{} to {}", numbers[0], numbers[numbers.len() - 1]);
            options.tell(Event::Found(format!(
                "{}: {} step(s), {range}",
                survey.series,
                numbers.len()
            )));
            names.extend(field_names);
        }
    }
    ensure!(
        has_step_in_range,
        Usage,
        "none of the input's steps is in the range asked for"
    );
    // Most fields are in the first step of a series. Look further only for one that is not.
    for finding in &inputs.findings {
        let missing = &options.bounded_names() - &names;
        if !missing.is_empty() {
            names.extend(finding.search_fields(options.steps, &missing));
        }
    }
    // Where no file can be read, there is nothing for a bound to name.
    if !names.is_empty() {
        options.check_names(&names)?;
    }
    Ok(steps)
}
