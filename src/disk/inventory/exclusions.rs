//! The patterns that leave files out.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::name_of;
use crate::error::{Result, error};

#[derive(Clone, Debug)]
pub struct Exclusions {
    pub patterns: Vec<Pattern>,
    /// The folders that patterns start from, each with the ways in which the user spelled it.
    bases: HashMap<PathBuf, BTreeSet<PathBuf>>,
}

fn pattern(text: &str) -> Result<Pattern> {
    let plain = text.trim_start_matches("./").trim_end_matches('/');
    Pattern::new(plain).map_err(|cause| error!(Usage, "{text:?} is not a pattern: {}", cause.msg))
}

impl Exclusions {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let patterns = patterns.iter().map(|text| pattern(text));
        Ok(Self {
            patterns: patterns.collect::<Result<_>>()?,
            bases: HashMap::new(),
        })
    }

    pub fn add_base(&mut self, resolved: &Path, spelled: &Path) {
        let spellings = self.bases.entry(resolved.into()).or_default();
        spellings.insert(spelled.into());
    }

    /// A pattern may match a name at any depth, or a path from a base, with or without that.
    pub fn matches(&self, pattern: &Pattern, path: &Path) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let is_match = |path: &Path| pattern.matches_with(&path.to_string_lossy(), options);
        let matches_from = |base: &Path| {
            let (Some(spellings), Ok(relative)) = (self.bases.get(base), path.strip_prefix(base))
            else {
                return false;
            };
            let is_spelled = |part| spellings.iter().any(|base| is_match(&base.join(part)));
            let mut parts = relative
                .ancestors()
                .filter(|part| part.file_name().is_some());
            parts.any(|part| is_match(name_of(part)) || is_match(part) || is_spelled(part))
        };
        is_match(name_of(path)) || path.ancestors().any(matches_from)
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.patterns
            .iter()
            .any(|pattern| self.matches(pattern, path))
    }
}
