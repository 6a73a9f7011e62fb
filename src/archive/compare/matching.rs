//! Pairs the files in an archive with those among the inputs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::archive::read::Stored;
use crate::disk::{Found, Inventory, folders_above};
use crate::error::Result;
use crate::layouts::Inputs;

/// The folder that the archive's names start from. It need not be the one that is given now: a
/// user may check one of its folders, or one that holds it.
pub fn stored_root(stored: &Stored, inputs: &Inputs) -> PathBuf {
    let links = stored.manifest.tree.links.keys().map(String::as_str);
    let names: HashSet<_> = stored.file_names().chain(links).map(Path::new).collect();
    let mut matches = BTreeMap::<&Path, usize>::new();
    for path in inputs.inventory.found.keys() {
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
    best.map_or(given, |(root, _)| root).into()
}

/// Follows just the links that were followed when the archive was made. That depended on the inputs
/// then, which may have been more or fewer, or have lain elsewhere.
pub fn follow_links_as_stored(
    stored: &Stored,
    root: &Path,
    inventory: &mut Inventory,
) -> Result<()> {
    for (name, link) in &stored.manifest.tree.links {
        // Behind any other link there is now data that the archive never saw.
        if link.target.is_some() {
            inventory.stop_following(&root.join(name))?;
        }
    }
    let files = stored.file_names();
    let data: BTreeSet<_> = files
        .flat_map(|name| folders_above(name).chain([name]))
        .collect();
    // In this order, a link comes before those that following it brings to light.
    for name in data {
        let path = root.join(name);
        if let Some(Found::Link {
            target: Some(_), ..
        }) = inventory.found.get(&path)
        {
            inventory.follow(&path)?;
        }
    }
    Ok(())
}

/// Each input, by the name that it would have in the archive.
pub fn originals(root: &Path, inputs: &Inputs) -> HashMap<PathBuf, PathBuf> {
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
