//! Keeps what a command says to one screen, however much there is to say.

use std::collections::HashMap;
use std::fmt::Display;

use super::print;
use crate::Result;

/// For standard output and standard error together.
pub const LINES: usize = 24;
/// More warnings of one kind than this are folded even where they would fit.
const MOST_ALIKE: usize = 3;

/// Shares `room` evenly among parts that would like the `wanted` numbers of lines.
pub fn share<T: AsMut<[usize]>>(room: usize, mut wanted: T) -> T {
    let parts = wanted.as_mut();
    for part in parts.iter_mut() {
        *part = room.min(*part);
    }
    while parts.iter().sum::<usize>() > room {
        if let Some(largest) = parts.iter_mut().max() {
            *largest -= 1;
        }
    }
    wanted
}

/// The first of the `items`, which leave a line of `room` to count the others, and that count.
pub fn cut<T>(items: &[T], room: usize) -> (&[T], usize) {
    let shown = if items.len() <= room {
        items.len()
    } else {
        room.saturating_sub(1)
    };
    (&items[..shown], items.len() - shown)
}

/// As many of the `lines` as fit. `source` is the command or option that gives them all.
pub fn lines(lines: &[impl Display], room: usize, source: &str) -> Result<()> {
    let (shown, more) = cut(lines, room);
    shown.iter().try_for_each(print::line)?;
    rest(more, source)
}

/// Says that `more` were left out, if any were.
pub fn rest(more: usize, source: &str) -> Result<()> {
    if more == 0 {
        return Ok(());
    }
    print::line(format_args!("  and {more} more, which {source} lists"))
}

/// The lines that [`list`] would like.
pub fn list_lines<T>(names: &[T]) -> usize {
    names.len() + usize::from(!names.is_empty())
}

/// As many of the `names` as fit under `heading`.
pub fn list(heading: &str, names: &[impl Display], room: usize, source: &str) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    print::line(format_args!("{heading} ({}):", names.len()))?;
    if room <= 1 {
        return Ok(());
    }
    let indented: Vec<_> = names.iter().map(|name| format!("  {name}")).collect();
    lines(&indented, room - 1, source)
}

/// What a warning is about, and what it says of that.
fn subject_and_rest(warning: &str) -> (&str, &str) {
    warning.split_once(": ").unwrap_or(("", warning))
}

/// A warning's words, without its subject, and without numbers and the names of files.
fn kind_of(warning: &str) -> Vec<&str> {
    let is_general = |word: &&str| {
        let bare = word.trim_end_matches(['.', ',', ';', ':']);
        !bare.contains(|letter: char| letter.is_ascii_digit() || "./_".contains(letter))
    };
    let words = subject_and_rest(warning).1.split(' ');
    words.filter(is_general).collect()
}

/// The first in full, and the subjects of the next few.
fn folded(alike: &[&str]) -> String {
    let others = &alike[1..];
    let subjects = others.iter().map(|warning| subject_and_rest(warning).0);
    let named = subjects.take(MOST_ALIKE).filter(|name| !name.is_empty());
    let mut examples: String = named.map(|name| format!(", {name}")).collect();
    if !examples.is_empty() {
        examples.replace_range(
            ..1,
            if others.len() > MOST_ALIKE {
                ", such as"
            } else {
                ":"
            },
        );
    }
    format!("{} (and {} more like it{examples})", alike[0], others.len())
}

/// Warnings, gathered by their kinds.
pub struct Warnings<'a>(Vec<Vec<&'a str>>);

impl<'a> Warnings<'a> {
    pub fn new(warnings: impl IntoIterator<Item = &'a String>) -> Self {
        let mut kinds = Vec::<Vec<_>>::new();
        let mut places = HashMap::new();
        for warning in warnings {
            let place = *places.entry(kind_of(warning)).or_insert(kinds.len());
            kinds.resize(kinds.len().max(place + 1), Vec::new());
            kinds[place].push(warning.as_str());
        }
        Self(kinds)
    }

    fn lines(&self, most_alike: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for alike in &self.0 {
            if alike.len() > most_alike {
                lines.push(folded(alike));
            } else {
                lines.extend(alike.iter().map(|&warning| warning.to_owned()));
            }
        }
        lines
    }

    pub fn wanted_lines(&self) -> usize {
        self.lines(MOST_ALIKE).len()
    }

    pub fn show(&self, room: usize) {
        let fits = self.wanted_lines() <= room;
        let lines = self.lines(if fits { MOST_ALIKE } else { 1 });
        let (shown, more) = cut(&lines, room);
        for line in shown {
            print::note(format_args!("warning: {line}"));
        }
        if more > 0 {
            print::note(format_args!(
                "and {more} more kinds of warning, which --json lists"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_part_does_not_need_goes_to_the_others() {
        assert_eq!(share(10, [100, 0, 2, 100]), [4, 0, 2, 4]);
        assert_eq!(share(10, [3, 1]), [3, 1]);
    }

    #[test]
    fn warnings_that_differ_in_names_and_numbers_are_of_one_kind() {
        let missing = |run| format!("P{run}/a.pvd: it lists f_{run}.vtu, which is missing");
        let mut warnings: Vec<_> = (0..9).map(missing).collect();
        warnings.insert(2, "b.vtu: it is empty".into());
        assert_eq!(
            Warnings::new(&warnings).lines(MOST_ALIKE),
            [
                missing(0) + " (and 8 more like it, such as P1/a.pvd, P2/a.pvd, P3/a.pvd)",
                warnings[2].clone()
            ]
        );
    }
}
