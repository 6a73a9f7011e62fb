//! Names for what nrf makes up, which must leave room for all that is stored.

use std::collections::HashSet;

use super::root::folders_above;

/// The longest name within a folder that the common file systems take.
const LONGEST_NAME_BYTES: usize = 255;

#[derive(Default)]
pub struct FreeNames {
    /// Of files and links.
    leaves: HashSet<String>,
    folders: HashSet<String>,
}

fn own_bytes(name: &str) -> usize {
    name.rsplit('/').next().map_or(0, str::len)
}

/// `stem` and `ending` joined, with as much of the stem as a file system takes.
fn fitted(stem: &str, ending: &str) -> String {
    let excess = (own_bytes(stem) + ending.len()).saturating_sub(LONGEST_NAME_BYTES);
    let mut name = stem.to_owned();
    while name.len() > stem.len().saturating_sub(excess) {
        name.pop();
    }
    name + ending
}

impl FreeNames {
    /// All but those of the `leaves`, which are files and links, and of the `folders`.
    pub fn besides<'a>(
        leaves: impl IntoIterator<Item = &'a str>,
        folders: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut names = Self::default();
        leaves.into_iter().for_each(|name| names.take(name));
        for name in folders {
            let lineage = folders_above(name).chain([name]);
            names.folders.extend(lineage.map(String::from));
        }
        names
    }

    fn take(&mut self, name: &str) {
        self.leaves.insert(name.into());
        self.folders.extend(folders_above(name).map(String::from));
    }

    fn is_free(&self, name: &str) -> bool {
        !self.leaves.contains(name) && !self.folders.contains(name)
    }

    /// Takes `name`, and returns whether it was to be had.
    pub fn claim(&mut self, name: &str) -> bool {
        let is_usable = self.is_free(name) && own_bytes(name) <= LONGEST_NAME_BYTES;
        if is_usable {
            self.take(name);
        }
        is_usable
    }

    /// Takes the first free one of `name.~1~`, `name.~2~` and so on.
    pub fn claim_backup(&mut self, name: &str) -> String {
        let mut backups = (1u64..).map(|number| fitted(name, &format!(".~{number}~")));
        let found = backups.find(|backup| self.claim(backup));
        found.expect("only so many names are taken")
    }

    /// Takes a name for each of the `endings`. They follow `stem`, or else all follow `stem~2` or a
    /// later one, so that they still read as one series.
    pub fn claim_series(&mut self, stem: &str, endings: &[String]) -> Vec<String> {
        let is_blocked = folders_above(stem).any(|folder| self.leaves.contains(folder));
        let stem = stem.replace('/', if is_blocked { "_" } else { "/" });
        let marks = (2u64..).map(|number| format!("~{number}"));
        let marked = |mark: String| -> Vec<_> {
            let name = |ending| fitted(&stem, &format!("{mark}{ending}"));
            endings.iter().map(name).collect()
        };
        let mut choices = std::iter::once(String::new()).chain(marks).map(marked);
        let found = choices.find(|names| names.iter().all(|name| self.is_free(name)));
        let names = found.expect("only so many names are taken");
        names.iter().for_each(|name| self.take(name));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_avoids_files_folders_earlier_claims_and_links_on_its_way() {
        let mut names = FreeNames::besides(["u_2", "u~2_1/log", "caps"], ["u~3_2"]);
        let mut claim = |stem| names.claim_series(stem, &["_1".into(), "_2".into()]);
        assert_eq!(claim("u"), ["u~4_1", "u~4_2"]);
        assert_eq!(claim("u"), ["u~5_1", "u~5_2"]);
        assert_eq!(claim("caps/inlet"), ["caps_inlet_1", "caps_inlet_2"]);
    }

    #[test]
    fn no_name_is_too_long_for_a_file_system() {
        let mut names = FreeNames::default();
        let long = |letters| format!("folder/{}", "\u{e9}".repeat(letters));
        assert!(!names.claim(&long(128)));
        assert_eq!(names.claim_backup(&long(127)), long(125) + ".~1~");
        assert_eq!(names.claim_backup(&long(126)), long(125) + ".~2~");
    }
}
