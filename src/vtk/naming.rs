//! Finding series and step numbers in file names.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use crate::error::{Error, Result, bail};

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
        run.start > 0 && bytes[run.start - 1].is_ascii_alphabetic() && run.len() < 3
    };
    runs.retain(|run| run.len() <= 18 && (Some(run) == last.as_ref() || !is_glued(run)));
    runs
}

/// `name` without its extension and without the given runs.
fn without(name: &str, runs: &[Range<usize>]) -> String {
    let separators = ['_', '-', '.', ' '];
    let (mut rest, mut at) = (String::new(), 0);
    for run in runs {
        rest += name[at..run.start].trim_end_matches(separators);
        at = run.end;
    }
    let rest = (rest + &name[at..stem_end(name)])
        .trim_matches(separators)
        .trim_matches('/')
        .to_owned();
    if rest.is_empty() {
        "result".into()
    } else {
        rest
    }
}

type Candidate<'a> = (usize, &'a str, Vec<Range<usize>>);

fn by_pattern<'a>(
    names: impl Iterator<Item = (usize, &'a str)>,
    whole_path: bool,
) -> impl Iterator<Item = Vec<Candidate<'a>>> {
    let mut groups = BTreeMap::<(String, usize), Vec<Candidate>>::new();
    for (index, name) in names {
        let runs = digit_runs(
            name,
            if whole_path {
                0
            } else {
                name.rfind('/').map_or(0, |slash| slash + 1)
            },
        );
        let mut pattern =
            name[..stem_end(name)].to_owned() + &name[stem_end(name)..].to_lowercase();
        runs.iter()
            .rev()
            .for_each(|run| pattern.replace_range(run.clone(), "\0"));
        groups
            .entry((pattern, runs.len()))
            .or_default()
            .push((index, name, runs));
    }
    groups.into_values()
}

fn family(group: &[Candidate]) -> Result<Family> {
    let (_, example, runs) = &group[0];
    let column = |run: usize| {
        group
            .iter()
            .map(move |(_, name, runs)| name[runs[run].clone()].parse::<i64>().unwrap_or(0))
    };
    let distinct = |run: usize| column(run).collect::<HashSet<_>>().len();
    let varying: Vec<_> = (0..runs.len()).filter(|&run| distinct(run) > 1).collect();
    let decimal = varying.iter().find(|&&run| {
        run > 0 && &example[runs[run - 1].end..runs[run].start] == "." && varying[0] + 1 >= run
    });
    let step = varying
        .iter()
        .copied()
        .find(|&run| distinct(run) == group.len());
    let text = |run: usize| &example[runs[run].clone()];
    let advice = "such files are kept as separate tracks unless a .pvd or .series index lists them";
    let step = match (step, decimal, &varying[..]) {
        (_, Some(&run), _) => bail!(
            Input,
            "{example} can be read two ways: as time {0}.{1}, or as step {0} of rank {1}; {advice}",
            text(run - 1),
            text(run)
        ),
        (Some(step), ..) => Some(step),
        (None, _, []) if group.len() == 1 => runs.len().checked_sub(1),
        (None, _, [first, second, ..]) => bail!(
            Input,
            "{example} can be read two ways: as step {0} of part {1}, or as step {1} of part {0}; {advice}",
            text(*first),
            text(*second)
        ),
        _ => bail!(
            Input,
            "files named like {example} share a step number; {advice}"
        ),
    };
    let mut members: Vec<_> = step
        .map_or(vec![0], |run| column(run).collect())
        .into_iter()
        .zip(group.iter().map(|member| member.0))
        .collect();
    members.sort_unstable();
    let removed: Vec<_> = (0..runs.len())
        .filter(|run| varying.contains(run) || Some(*run) == step)
        .map(|run| runs[run].clone())
        .collect();
    Ok(Family {
        name: without(example, &removed),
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
            Err(cause) => self
                .unclear
                .push((cause, group.iter().map(|member| member.0).collect())),
        }
    }
}

/// Groups relative paths into series. A file alone in its pattern may still be one step of a
/// series of folders, such as `case_100/internal.vtu`.
pub fn families(names: &[String]) -> Families {
    let (lone, several): (Vec<_>, Vec<_>) =
        by_pattern(names.iter().map(String::as_str).enumerate(), false)
            .partition(|group| group.len() == 1);
    let mut families = Families::default();
    several.iter().for_each(|group| families.add(group));
    for group in by_pattern(lone.iter().map(|group| (group[0].0, group[0].1)), true) {
        match family(&group) {
            Ok(family) if group.len() > 1 => families.clear.push(family),
            _ => {
                for (index, name, _) in group {
                    by_pattern([(index, name)].into_iter(), false)
                        .for_each(|alone| families.add(&alone));
                }
            }
        }
    }
    families
}

/// Whether a file's own name could give it a step.
pub fn has_number(name: &str) -> bool {
    !digit_runs(name, name.rfind('/').map_or(0, |slash| slash + 1)).is_empty()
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
