//! Finding series and step numbers in file names.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use crate::error::{Error, Result, bail};

/// A number with more digits may not fit a step's `i64`.
const MOST_DIGITS: usize = 18;
/// This many digits may be a step even if they are glued to a word.
const LEAST_GLUED_DIGITS: usize = 3;
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];
const ADVICE: &str =
    "such files are kept as separate tracks unless a .pvd or .series index lists them";

/// Files that differ only in their step number.
#[derive(Debug, PartialEq)]
pub struct Family {
    pub name: String,
    /// Step numbers, ascending, each with an index into the names given.
    pub members: Vec<(i64, usize)>,
}

fn stem_end(name: &str) -> usize {
    name.rfind('.')
        .filter(|&dot| !name[dot..].contains('/'))
        .unwrap_or(name.len())
}

fn file_name_start(name: &str) -> usize {
    name.rfind('/').map_or(0, |slash| slash + 1)
}

/// The runs of digits from `start` on that may be a step. Digits glued to a word, as in
/// `outlet2_010`, are part of the name unless they come last.
fn digit_runs(name: &str, start: usize) -> Vec<Range<usize>> {
    let bytes = &name.as_bytes()[..stem_end(name)];
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in (start..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let last = runs.last().cloned();
    let is_glued = |run: &Range<usize>| {
        run.start > 0
            && bytes[run.start - 1].is_ascii_alphabetic()
            && run.len() < LEAST_GLUED_DIGITS
    };
    runs.retain(|run| {
        let is_last = Some(run) == last.as_ref();
        run.len() <= MOST_DIGITS && (is_last || !is_glued(run))
    });
    runs
}

/// `name` without its extension and without the given runs.
fn without(name: &str, runs: &[Range<usize>]) -> String {
    let mut rest = String::new();
    let mut at = 0;
    for run in runs {
        rest += name[at..run.start].trim_end_matches(SEPARATORS);
        at = run.end;
    }
    rest += &name[at..stem_end(name)];
    match rest.trim_matches(SEPARATORS).trim_matches('/') {
        "" => "result".into(),
        trimmed => trimmed.into(),
    }
}

/// A name, and the numbers in it that may be its step.
struct Candidate<'a> {
    /// Among the names given.
    index: usize,
    name: &'a str,
    runs: Vec<Range<usize>>,
}

impl<'a> Candidate<'a> {
    /// Looks for numbers in the file's own name only.
    fn by_file_name(index: usize, name: &'a str) -> Self {
        let runs = digit_runs(name, file_name_start(name));
        Self { index, name, runs }
    }

    /// Looks for numbers in the names of its folders too.
    fn by_whole_path(index: usize, name: &'a str) -> Self {
        let runs = digit_runs(name, 0);
        Self { index, name, runs }
    }

    fn digits(&self, run: usize) -> &str {
        &self.name[self.runs[run].clone()]
    }

    fn number(&self, run: usize) -> i64 {
        self.digits(run).parse().unwrap_or(0)
    }

    /// Whether just a dot lies between `run` and the run before it.
    fn is_after_dot(&self, run: usize) -> bool {
        run > 0 && &self.name[self.runs[run - 1].end..self.runs[run].start] == "."
    }

    /// What the names of one series share: all but their numbers and the case of their extension.
    fn pattern(&self) -> String {
        let (stem, extension) = self.name.split_at(stem_end(self.name));
        let mut pattern = stem.to_owned() + &extension.to_lowercase();
        for run in self.runs.iter().rev() {
            pattern.replace_range(run.clone(), "\0");
        }
        pattern
    }
}

fn by_pattern<'a>(
    candidates: impl Iterator<Item = Candidate<'a>>,
) -> impl Iterator<Item = Vec<Candidate<'a>>> {
    let mut groups = BTreeMap::<(String, usize), Vec<Candidate>>::new();
    for candidate in candidates {
        let key = (candidate.pattern(), candidate.runs.len());
        groups.entry(key).or_default().push(candidate);
    }
    groups.into_values()
}

/// How many different numbers the names have in `run`.
fn distinct(group: &[Candidate], run: usize) -> usize {
    let numbers: HashSet<_> = group.iter().map(|member| member.number(run)).collect();
    numbers.len()
}

/// The run that holds the step, given the runs that vary. A lone name without numbers has none.
fn step_run(group: &[Candidate], varying: &[usize]) -> Result<Option<usize>> {
    let example = &group[0];
    let name = example.name;
    // Decimals do no harm after another number that varies, as in `a_ts_1_t_0.5`.
    let decimals = varying
        .iter()
        .find(|&&run| example.is_after_dot(run) && run <= varying[0] + 1);
    if let Some(&run) = decimals {
        bail!(
            Input,
            "{name} can be read two ways: as time {0}.{1}, or as step {0} of rank {1}; {ADVICE}",
            example.digits(run - 1),
            example.digits(run)
        );
    }
    let unique = varying
        .iter()
        .find(|&&run| distinct(group, run) == group.len());
    if let Some(&run) = unique {
        return Ok(Some(run));
    }
    match *varying {
        [] if group.len() == 1 => Ok(example.runs.len().checked_sub(1)),
        [first, second, ..] => bail!(
            Input,
            "{name} can be read two ways: as step {0} of part {1}, or as step {1} of part {0}; {ADVICE}",
            example.digits(first),
            example.digits(second)
        ),
        _ => bail!(
            Input,
            "files named like {name} share a step number; {ADVICE}"
        ),
    }
}

fn family(group: &[Candidate]) -> Result<Family> {
    let example = &group[0];
    let all_runs = 0..example.runs.len();
    let varying: Vec<_> = all_runs
        .clone()
        .filter(|&run| distinct(group, run) > 1)
        .collect();
    let step = step_run(group, &varying)?;
    let mut members: Vec<_> = match step {
        Some(run) => group
            .iter()
            .map(|member| (member.number(run), member.index))
            .collect(),
        None => vec![(0, example.index)],
    };
    members.sort_unstable();
    let removed: Vec<_> = all_runs
        .filter(|run| varying.contains(run) || Some(*run) == step)
        .map(|run| example.runs[run].clone())
        .collect();
    Ok(Family {
        name: without(example.name, &removed),
        members,
    })
}

/// Names sorted into series.
#[derive(Debug, Default)]
pub struct Families {
    pub clear: Vec<Family>,
    /// Each group of names that could be read two ways: why, and an index for each name.
    pub unclear: Vec<(Error, Vec<usize>)>,
}

impl Families {
    fn add(&mut self, group: &[Candidate]) {
        match family(group) {
            Ok(family) => self.clear.push(family),
            Err(cause) => {
                let indices = group.iter().map(|member| member.index).collect();
                self.unclear.push((cause, indices));
            }
        }
    }
}

/// Groups relative paths into series. A file alone in its pattern may still be one step of a
/// series of folders, such as `case_100/internal.vtu`.
pub fn families(names: &[String]) -> Families {
    let candidates = names
        .iter()
        .enumerate()
        .map(|(index, name)| Candidate::by_file_name(index, name));
    let mut families = Families::default();
    let mut lone = Vec::new();
    for group in by_pattern(candidates) {
        match &group[..] {
            [only] => lone.push(Candidate::by_whole_path(only.index, only.name)),
            several => families.add(several),
        }
    }
    for group in by_pattern(lone.into_iter()) {
        match family(&group) {
            Ok(family) if group.len() > 1 => families.clear.push(family),
            _ => {
                for member in group {
                    families.add(&[Candidate::by_file_name(member.index, member.name)]);
                }
            }
        }
    }
    families
}

/// Whether a file's own name could give it a step.
pub fn has_number(name: &str) -> bool {
    !digit_runs(name, file_name_start(name)).is_empty()
}

/// `name` without its extension.
pub fn stem(name: &str) -> &str {
    &name[..stem_end(name)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(names: &[&str]) -> Result<Vec<(String, Vec<i64>)>> {
        let mut families = families(&names.iter().map(|&name| name.into()).collect::<Vec<_>>());
        if let Some((cause, _)) = families.unclear.pop() {
            return Err(cause);
        }
        Ok(families
            .clear
            .into_iter()
            .map(|family| {
                (
                    family.name,
                    family.members.iter().map(|member| member.0).collect(),
                )
            })
            .collect())
    }

    #[test]
    fn steps_sort_by_number() {
        assert_eq!(
            read(&["4-procs/result_1000.vtu", "4-procs/result_999.VTU"]).unwrap(),
            [("4-procs/result".into(), vec![999, 1000])]
        );
        assert_eq!(
            read(&["case_20/internal.vtu", "case_100/internal.vtu"]).unwrap(),
            [("case/internal".into(), vec![20, 100])]
        );
        assert_eq!(
            read(&["a_ts_1_t_0.5.vtu", "a_ts_2_t_1.0.vtu"]).unwrap()[0].1,
            [1, 2]
        );
    }

    #[test]
    fn digits_glued_to_a_word_name_a_series() {
        let found = read(&[
            "outlet1_10.vtp",
            "outlet1_20.vtp",
            "outlet2_10.vtp",
            "outlet2_20.vtp",
        ])
        .unwrap();
        assert_eq!(
            found,
            [
                ("outlet1".into(), vec![10, 20]),
                ("outlet2".into(), vec![10, 20])
            ]
        );
    }

    #[test]
    fn two_readings_are_both_named() {
        let message = read(&["out_0.01.vtu", "out_0.02.vtu"])
            .unwrap_err()
            .to_string();
        assert!(
            message.contains("time 0.01") && message.contains("step 0 of rank 01"),
            "{message}"
        );
        assert!(
            read(&["u_0_0.vtu", "u_0_1.vtu", "u_1_0.vtu", "u_1_1.vtu"])
                .unwrap_err()
                .to_string()
                .contains("two ways")
        );
    }
}
