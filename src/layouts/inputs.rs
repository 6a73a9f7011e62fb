//! The files that a user names, and what each layout makes of them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::reading::{Claim, Finding};
use super::registry::LAYOUTS;
use crate::disk::{Inventory, Root, folders_above};
use crate::error::Result;
use crate::series::Description;

pub struct Inputs {
    pub inventory: Inventory,
    pub root: Root,
    pub findings: Vec<Box<dyn Finding>>,
}

fn find_all(inventory: &mut Inventory) -> Result<Vec<Box<dyn Finding>>> {
    let mut findings = Vec::new();
    for layout in LAYOUTS {
        let root = Root::of(inventory);
        findings.push(layout.find(inventory)?);
        // A file that is referred to may lie higher up, which changes every name found so far.
        if findings.len() > 1 && Root::of(inventory) != root {
            return find_all(inventory);
        }
    }
    Ok(findings)
}

impl Inputs {
    /// `paths` are folders, files or indexes. Only indexes are read.
    pub fn discover(paths: &[PathBuf], exclude: &[String]) -> Result<Self> {
        let mut inventory = Inventory::take(paths, exclude)?;
        let findings = find_all(&mut inventory)?;
        Ok(Self {
            root: Root::of(&inventory),
            inventory,
            findings,
        })
    }

    pub fn name_of(&self, path: &Path) -> String {
        self.root.name_of(path)
    }

    pub fn claim(&self, name: &str) -> Option<&Claim> {
        self.findings
            .iter()
            .find_map(|finding| finding.claims().get(name))
    }

    /// What the files say of all the results. Runs that differ, or say nothing, share no facts.
    pub fn description(&self) -> Description {
        let statements = self.findings.iter().flat_map(|own| own.statements());
        let folders = HashSet::<_>::from_iter(statements.clone().map(|own| own.folder.as_str()));
        let is_covered = |(name, claim): (&String, &Claim)| {
            !matches!(claim, Claim::Result) || folders_above(name).any(|own| folders.contains(own))
        };
        let mut claims = self.findings.iter().flat_map(|own| own.claims());
        if !claims.all(is_covered) {
            return Description::default();
        }
        let descriptions = statements.map(|own| own.description.clone());
        descriptions
            .reduce(|all, next| all.shared_with(&next))
            .unwrap_or_default()
    }

    /// Every file by its name, with any layout's claim on it.
    pub fn claims(&self) -> BTreeMap<String, Option<&Claim>> {
        let with_claim = |path: &PathBuf| {
            let name = self.name_of(path);
            let claim = self.claim(&name);
            (name, claim)
        };
        self.inventory.files().map(with_claim).collect()
    }
}
