//! The case file, which says what files hold the geometry and the variables at each time.

use std::collections::HashMap;

use crate::error::{Result, bail, ensure, error};
use crate::limits::MAX_LISTED_STEPS;
use crate::series::Place;

/// Where a geometry or a variable is at one time.
#[derive(Clone)]
pub struct Occurrence {
    /// None if it never changes.
    pub time: Option<f64>,
    /// The number in its file's name.
    pub number: Option<i64>,
    /// From the case file's folder.
    pub file: String,
    /// Among the file's, if it holds several steps.
    pub section: Option<usize>,
}

pub struct Variable {
    pub name: String,
    pub place: Place,
    pub components: usize,
    pub occurrences: Vec<Occurrence>,
}

pub struct CaseFile {
    pub geometry: Vec<Occurrence>,
    /// If only the points change: the geometry that has the cells.
    pub cells_at: Option<usize>,
    pub variables: Vec<Variable>,
    /// The kinds of line whose files are not read.
    pub passed_over: Vec<String>,
}

#[derive(Default)]
struct TimeSet {
    steps: usize,
    start: Option<i64>,
    increment: i64,
    numbers: Vec<i64>,
    times: Vec<f64>,
}

/// The number in each file's name, if there are several, and the steps in it.
type FileSet = Vec<(Option<i64>, usize)>;

/// Splits at blanks, but not within quotes.
fn words(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = text.split(|letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    });
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.trim_matches('"').into())
        .collect()
}

/// Each keyword in lower case, with the words after it and on the lines that follow.
fn entries(text: &str) -> Vec<(String, Vec<String>)> {
    let mut entries: Vec<(String, Vec<String>)> = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = line
            .split_once(" #")
            .map_or(line, |(before, _)| before)
            .trim();
        match (line.split_once(':'), entries.last_mut()) {
            _ if line.starts_with('#') => {}
            (Some((keyword, rest)), _) => {
                entries.push((words(keyword).join(" ").to_lowercase(), words(rest)))
            }
            (None, Some((_, known))) if !line.starts_with(char::is_alphabetic) => {
                known.extend(words(line))
            }
            (None, _) => entries.push((line.to_lowercase(), Vec::new())),
        }
    }
    entries
}

fn numbers<T: std::str::FromStr>(keyword: &str, words: &[String]) -> Result<Vec<T>> {
    let parse = |word: &String| {
        word.parse()
            .map_err(|_| error!(Input, "its {keyword} has {word:.40} for a number"))
    };
    words.iter().map(parse).collect()
}

fn number<T: std::str::FromStr>(keyword: &str, words: &[String]) -> Result<T> {
    numbers(keyword, &words[..words.len().min(1)])?
        .pop()
        .ok_or_else(|| error!(Input, "its {keyword} has no number"))
}

/// The `pattern` with its asterisks filled in.
fn with_number(pattern: &str, number: Option<i64>) -> Result<String> {
    let (Some(first), Some(last)) = (pattern.find('*'), pattern.rfind('*')) else {
        return Ok(pattern.into());
    };
    let number = number.ok_or_else(|| error!(Input, "it gives no numbers for {pattern}"))?;
    Ok(format!(
        "{}{number:0width$}{}",
        &pattern[..first],
        &pattern[last + 1..],
        width = last + 1 - first
    ))
}

#[derive(Default)]
struct Sets {
    times: HashMap<usize, TimeSet>,
    files: HashMap<usize, FileSet>,
}

impl Sets {
    fn new(entries: &[(String, Vec<String>)]) -> Result<Self> {
        let mut sets = Self::default();
        let (mut time_set, mut file_set, mut index) = (1, None, None);
        for (keyword, words) in entries {
            let times = sets.times.entry(time_set).or_default();
            match (keyword.as_str(), file_set) {
                ("time set", _) => (time_set, file_set) = (number(keyword, words)?, None),
                ("file set", _) => file_set = Some(number(keyword, words)?),
                ("filename index", _) => index = Some(number(keyword, words)?),
                ("number of steps", Some(set)) => sets
                    .files
                    .entry(set)
                    .or_default()
                    .push((index.take(), number(keyword, words)?)),
                ("number of steps", None) => times.steps = number(keyword, words)?,
                ("filename start number", _) => times.start = Some(number(keyword, words)?),
                ("filename increment", _) => times.increment = number(keyword, words)?,
                ("filename numbers", _) => times.numbers = numbers(keyword, words)?,
                ("time values", _) => times.times = numbers(keyword, words)?,
                ("time values file" | "filename numbers file", _) => {
                    bail!(Input, "a {keyword} is not supported")
                }
                _ => {}
            }
        }
        Ok(sets)
    }

    /// `sets` are the numbers of its time set and its file set, where it has them.
    fn occurrences(&self, sets: &[usize], pattern: &str) -> Result<Vec<Occurrence>> {
        let time_set = sets.first().copied().or(pattern.contains('*').then_some(1));
        let is_static = sets.len() < 2 && !pattern.contains('*');
        let Some(set) = time_set.filter(|_| !is_static) else {
            return Ok(vec![Occurrence {
                time: None,
                number: None,
                file: pattern.into(),
                section: None,
            }]);
        };
        let set = self
            .times
            .get(&set)
            .filter(|set| set.steps > 0)
            .ok_or_else(|| error!(Input, "it has no time set {set}"))?;
        let is_sound = set.steps <= set.times.len().min(MAX_LISTED_STEPS)
            && set.times.iter().all(|time| time.is_finite());
        ensure!(is_sound, Input, "its times are not as many as its steps");
        let files = sets
            .get(1)
            .map(|set| {
                self.files
                    .get(set)
                    .ok_or_else(|| error!(Input, "it has no file set {set}"))
            })
            .transpose()?;
        let mut sections = files
            .into_iter()
            .flatten()
            .flat_map(|&(index, steps)| (0..steps).map(move |section| (index, section)));
        let occurrence = |step: usize| {
            let counted = set
                .start
                .map(|start| start.wrapping_add(set.increment.wrapping_mul(step as i64)));
            let number = set.numbers.get(step).copied().or(counted);
            let (index, section) = match files {
                Some(_) => sections
                    .next()
                    .map(|(index, section)| (index, Some(section)))
                    .ok_or_else(|| error!(Input, "its file set has too few steps"))?,
                None => (number, None),
            };
            Ok(Occurrence {
                time: Some(set.times[step]),
                number,
                file: with_number(pattern, index)?,
                section,
            })
        };
        (0..set.steps).map(occurrence).collect()
    }
}

/// The numbers of sets that a line starts with, and the rest, of which there are `least` words.
fn after_sets(words: &[String], least: usize) -> Result<(Vec<usize>, &[String])> {
    let most = words
        .len()
        .checked_sub(least)
        .ok_or_else(|| error!(Input, "a line lacks a name or a file"))?;
    let sets = Vec::from_iter(
        words
            .iter()
            .take(most.min(2))
            .map_while(|word| word.parse().ok()),
    );
    let rest = &words[sets.len()..];
    Ok((sets, rest))
}

fn kind_of(keyword: &str) -> Option<(usize, Place)> {
    let (kind, place) = keyword.split_once(" per ")?;
    let components = [
        ("scalar", 1),
        ("vector", 3),
        ("tensor symm", 6),
        ("tensor asym", 9),
        ("tensor", 6),
    ];
    let &(_, components) = components.iter().find(|(own, _)| *own == kind)?;
    match place {
        "node" => Some((components, Place::Point)),
        "element" => Some((components, Place::Cell)),
        _ => None,
    }
}

impl CaseFile {
    pub fn parse(text: &str) -> Result<Self> {
        let entries = entries(text);
        let kind = entries
            .iter()
            .find(|(keyword, _)| keyword == "type")
            .map(|(_, words)| words.join(" ").to_lowercase());
        match kind.as_deref() {
            Some("ensight gold") => {}
            Some(other) => bail!(
                Input,
                "the type {other:.40} is not supported, only ensight gold"
            ),
            None => bail!(Input, "it is not an EnSight case"),
        }
        let sets = Sets::new(&entries)?;
        let mut case = Self {
            geometry: Vec::new(),
            cells_at: None,
            variables: Vec::new(),
            passed_over: Vec::new(),
        };
        for (keyword, words) in &entries {
            if keyword == "model" {
                let flag = words.iter().position(|word| word == "change_coords_only");
                let (before, after) = words.split_at(flag.unwrap_or(words.len()));
                let (own_sets, rest) = after_sets(before, 1)?;
                case.geometry = sets.occurrences(&own_sets, &rest.join(" "))?;
                case.cells_at =
                    flag.map(|_| after.get(1).and_then(|step| step.parse().ok()).unwrap_or(0));
            } else if let Some((components, place)) = kind_of(keyword) {
                let (own_sets, rest) = after_sets(words, 2)?;
                let occurrences = sets.occurrences(&own_sets, &rest[1..].join(" "))?;
                case.variables.push(Variable {
                    name: rest[0].clone(),
                    place,
                    components,
                    occurrences,
                });
            } else if keyword.starts_with("complex") || keyword.contains("measured") {
                case.passed_over.push(keyword.clone());
            }
        }
        ensure!(!case.geometry.is_empty(), Input, "it names no geometry");
        case.cells_at = case.cells_at.filter(|&step| step < case.geometry.len());
        Ok(case)
    }
}
