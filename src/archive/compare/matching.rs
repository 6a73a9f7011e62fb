//! Pairs the files in an archive with those among the inputs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::archive::read::Stored;
use crate::layouts::Inputs;

/// The folder that the archive's names start from. It need not be the one that is given now: a
/// user may check one of its folders, or one that holds it.
fn stored_root<'a>(stored: &Stored, inputs: &'a Inputs) -> &'a Path {
    let names: HashSet<_> = stored.file_names().map(Path::new).collect();
    let mut matches = BTreeMap::<&Path, usize>::new();
    for path in inputs.inventory.files() {
        for root in path.ancestors().skip(1) {
            if path
                .strip_prefix(root)
                .is_ok_and(|name| names.contains(name))
            {
                *matches.entry(root).or_default() += 1;
            }
        }
    }
    let given = inputs.root.path();
    let best = matches
        .into_iter()
        .max_by_key(|&(root, count)| (count, root == given));
    best.map_or(given, |(root, _)| root)
}

/// Each input, by the name that it would have in the archive.
pub fn originals(stored: &Stored, inputs: &Inputs) -> HashMap<PathBuf, PathBuf> {
    let root = stored_root(stored, inputs);
    let mut originals = HashMap::new();
    for path in inputs.inventory.files() {
        if let Ok(name) = path.strip_prefix(root) {
            originals.insert(name.into(), path.clone());
        } else if inputs.inventory.named.contains(path) {
            // A file that was attached from elsewhere has only its own name.
            let name = path.file_name().unwrap_or_default();
            originals.entry(name.into()).or_insert(path.clone());
        }
    }
    originals
}
