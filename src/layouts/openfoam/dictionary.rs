//! OpenFOAM's dictionaries, as far as finding their lists takes.

use super::scanner::{Scanner, Values};
use crate::error::{Result, ensure};
use crate::limits::MAX_DEPTH;

#[derive(Default)]
pub struct Dictionary {
    pub entries: Vec<(String, Entry)>,
    pub children: Vec<(String, Dictionary)>,
}

#[derive(Default)]
pub struct Entry {
    /// The first few of its tokens.
    pub words: Vec<String>,
    /// If it is `uniform` or a list of numbers.
    pub values: Option<Values>,
}

/// The numbers in a value of a type such as `vector`, in any case.
pub fn components_of(kind: &str) -> Option<usize> {
    match kind.to_lowercase().as_str() {
        "scalar" => Some(1),
        "vector" => Some(3),
        "symmtensor" => Some(6),
        "tensor" => Some(9),
        _ => None,
    }
}

fn text(token: &[u8]) -> String {
    String::from_utf8_lossy(token).trim_matches('"').into()
}

impl Entry {
    /// From after its keyword, to after its semicolon.
    fn parse(scanner: &mut Scanner) -> Result<Self> {
        const MOST_WORDS: usize = 16;
        let mut entry = Self::default();
        let mut depth = 0usize;
        loop {
            let token = scanner.token()?;
            let listed = token
                .strip_prefix(b"List<")
                .and_then(|rest| rest.strip_suffix(b">"));
            let has_count =
                listed.is_some() && scanner.peek().is_some_and(|byte| byte.is_ascii_digit());
            let dialect = scanner.dialect;
            match (token, listed.filter(|_| has_count).map(text).as_deref()) {
                (b";", _) if depth == 0 => return Ok(entry),
                (b"(" | b"{" | b"[", _) => depth += 1,
                (b")" | b"}" | b"]", _) => depth = depth.saturating_sub(1),
                (b"uniform", _) if entry.words.is_empty() => {
                    // A macro may stand for the value.
                    let start = scanner.at;
                    entry.values = scanner.tuple().ok().map(Values::Uniform);
                    scanner.at = start;
                }
                (_, Some(kind)) if let Some(components) = components_of(kind) => {
                    let (_, values) = scanner.floats(components)?;
                    entry.values = (entry.words == ["nonuniform"]).then_some(values);
                }
                (_, Some("label")) if dialect.is_binary => {
                    scanner.skip_list(dialect.label.size())?
                }
                (_, Some("bool")) if dialect.is_binary => scanner.skip_list(1)?,
                (_, Some("sphericalTensor")) if dialect.is_binary => {
                    scanner.skip_list(dialect.scalar.size())?
                }
                _ => {}
            }
            if entry.words.len() < MOST_WORDS {
                entry.words.push(text(token));
            }
        }
    }
}

impl Dictionary {
    /// Reads entries up to the `end`, which it takes too, or else up to the end of the file.
    pub fn parse(scanner: &mut Scanner, end: Option<u8>, depth: usize) -> Result<Self> {
        ensure!(
            depth < MAX_DEPTH,
            Input,
            "its dictionaries are nested more than {MAX_DEPTH} deep"
        );
        let mut dictionary = Self::default();
        while scanner.peek() != end {
            match scanner.token()? {
                b";" => {}
                [b'#', ..] => scanner.skip_past(b"\n"),
                keyword if scanner.takes(b'{') => {
                    let child = Self::parse(scanner, Some(b'}'), depth + 1)?;
                    dictionary.children.push((text(keyword), child));
                }
                keyword => dictionary
                    .entries
                    .push((text(keyword), Entry::parse(scanner)?)),
            }
        }
        scanner.at += usize::from(end.is_some());
        Ok(dictionary)
    }

    /// The last counts, as in OpenFOAM.
    pub fn entry(&self, keyword: &str) -> Option<&Entry> {
        let found = self.entries.iter().rfind(|(own, _)| own == keyword);
        found.map(|(_, entry)| entry)
    }

    pub fn word(&self, keyword: &str) -> Option<&str> {
        Some(self.entry(keyword)?.words.first()?)
    }

    pub fn number<T: std::str::FromStr>(&self, keyword: &str) -> Option<T> {
        self.word(keyword)?.parse().ok()
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        let found = self.children.iter().rfind(|(own, _)| own == name);
        found.map(|(_, child)| child)
    }
}
