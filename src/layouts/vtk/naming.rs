//! The numbers in a file's name, and what is left without them.

use std::ops::Range;
use std::path::Path;

use super::format::vtk_extension;
use crate::disk::extension;

/// A number with more digits may not fit a step's `i64`.
const MOST_DIGITS: usize = 18;
/// This many digits may be a step even if they are glued to a word.
const LEAST_GLUED_DIGITS: usize = 3;
pub const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];

/// A number such as `007`, `-0.25`, `1e-05`, or the `0_25` of `t_0_25`.
pub struct Numeral {
    pub span: Range<usize>,
    pub value: f64,
    whole: Range<usize>,
    fraction: Option<Range<usize>>,
    exponent: Option<Range<usize>>,
}

/// How to read a numeral. `0.01` may be a time, or step 0 of rank 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// It is only digits.
    Integer,
    /// The digits before its dot.
    Whole,
    /// Those after it.
    Fraction,
    /// All of it.
    Decimal,
}

/// One reading of the numeral at the same place in each of some names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub numeral: usize,
    pub view: View,
}

/// A path with forward slashes.
pub struct Name<'a> {
    pub text: &'a str,
    pub numerals: Vec<Numeral>,
}

/// Where the extension starts. A step after it is not part of it.
fn stem_end(name: &str) -> usize {
    let path = Path::new(name);
    let has_step_last = vtk_extension(path) != extension(path);
    let dot = name.rfind('.').filter(|&dot| !name[dot..].contains('/'));
    dot.filter(|_| !has_step_last).unwrap_or(name.len())
}

/// `name` without its extension, unless a step follows that.
pub fn stem(name: &str) -> &str {
    &name[..stem_end(name)]
}

/// Whether a file's own name could give it a step.
pub fn has_number(name: &str) -> bool {
    Name::new(name).own_step(&[]).is_some()
}

/// The digits that follow one of `marks` at `at`.
fn digits_after(text: &str, at: usize, marks: &[&str]) -> Option<Range<usize>> {
    let mark = marks.iter().find(|mark| text[at..].starts_with(**mark))?;
    let start = at + mark.len();
    let length = text[start..].bytes().take_while(u8::is_ascii_digit).count();
    (length > 0).then_some(start..start + length)
}

/// What may be the point of a number that comes after `before`. Some writers keep dots out of names.
fn decimal_points(before: &str) -> &'static [&'static str] {
    let before = before.strip_suffix(SEPARATORS).unwrap_or(before);
    let word = before.rsplit(|c: char| !c.is_alphabetic()).next();
    match word {
        Some("t" | "time" | "Time") => &[".", "_"],
        _ => &["."],
    }
}

impl Numeral {
    /// The first in `text` from `from` on.
    fn find(text: &str, from: usize) -> Option<Self> {
        let first = from + text[from..].find(|c: char| c.is_ascii_digit())?;
        let whole = digits_after(text, first, &[""])?;
        let fraction = digits_after(text, whole.end, decimal_points(&text[..first]));
        let end = fraction.as_ref().unwrap_or(&whole).end;
        let exponent = digits_after(text, end, &["e-", "e+", "E-", "E+"]);
        let end = exponent.as_ref().map_or(end, |digits| digits.end);
        // After a word or a number, a dash only separates.
        let before_dash = text[..first].strip_suffix('-');
        let is_negative = before_dash.is_some_and(|text| !text.ends_with(char::is_alphanumeric));
        let span = first - usize::from(is_negative)..end;
        Some(Self {
            value: text[span.clone()].replace('_', ".").parse().ok()?,
            span,
            whole,
            fraction,
            exponent,
        })
    }

    pub fn is_negative(&self) -> bool {
        self.span.start < self.whole.start
    }

    fn last_digits(&self) -> &Range<usize> {
        let last = self.exponent.as_ref().or(self.fraction.as_ref());
        last.unwrap_or(&self.whole)
    }

    /// Nothing if it cannot be read that way.
    fn range(&self, view: View) -> Option<Range<usize>> {
        match (view, &self.fraction, &self.exponent) {
            (View::Decimal, ..) => Some(self.span.clone()),
            (View::Integer, None, None) | (View::Whole, Some(_), None) => Some(self.whole.clone()),
            (View::Fraction, fraction, None) => fraction.clone(),
            _ => None,
        }
    }
}

impl<'a> Name<'a> {
    pub fn new(text: &'a str) -> Self {
        let stem = stem(text);
        let first = Numeral::find(stem, 0);
        let numerals = std::iter::successors(first, |last| Numeral::find(stem, last.span.end));
        let fits = |numeral: &Numeral| numeral.whole.len() <= MOST_DIGITS;
        Self {
            text,
            numerals: numerals.filter(fits).collect(),
        }
    }

    /// What the names of one series share: all but their numbers and the case of their extension.
    pub fn pattern(&self) -> String {
        let (stem, extension) = self.text.split_at(stem_end(self.text));
        let mut pattern = stem.to_owned() + &extension.to_lowercase();
        for numeral in self.numerals.iter().rev() {
            pattern.replace_range(numeral.span.clone(), "\0");
        }
        pattern
    }

    pub fn range(&self, column: Column) -> Option<Range<usize>> {
        self.numerals.get(column.numeral)?.range(column.view)
    }

    /// The number itself, or for a decimal one that sorts as it does.
    pub fn key(&self, column: Column) -> Option<i64> {
        let range = self.range(column)?;
        if column.view != View::Decimal {
            return self.text[range].parse().ok();
        }
        let value = self.numerals[column.numeral].value;
        let size = value.abs().to_bits() as i64;
        Some(if value < 0.0 { -size } else { size })
    }

    /// What comes before a numeral.
    pub fn before(&self, numeral: usize) -> &str {
        &self.text[..self.numerals[numeral].span.start]
    }

    pub fn after(&self, numeral: usize) -> &str {
        &self.text[self.numerals[numeral].span.end..]
    }

    pub fn is_in_folder(&self, numeral: usize) -> bool {
        self.after(numeral).contains('/')
    }

    pub fn is_glued(&self, numeral: usize) -> bool {
        self.before(numeral)
            .ends_with(|c: char| c.is_ascii_alphabetic())
    }

    /// As in `Re100` or `100rpm`.
    pub fn touches_word(&self, numeral: usize) -> bool {
        self.is_glued(numeral) || self.after(numeral).starts_with(char::is_alphabetic)
    }

    /// Whether it is a few digits glued to a word, as in `outlet2`.
    pub fn is_suffix(&self, numeral: usize) -> bool {
        self.is_glued(numeral) && self.numerals[numeral].whole.len() < LEAST_GLUED_DIGITS
    }

    /// The step of a file that is alone in its series, and where that stands: the last digits of its
    /// own name, apart from the numerals that are `kept` in the series' name.
    pub fn own_step(&self, kept: &[usize]) -> Option<(i64, Range<usize>)> {
        let count = self.numerals.len();
        let may_be_step = |&numeral: &usize| {
            let is_in_word = self.is_suffix(numeral) && numeral + 1 < count;
            !kept.contains(&numeral) && !self.is_in_folder(numeral) && !is_in_word
        };
        let digits = self.numerals[(0..count).rfind(may_be_step)?].last_digits();
        Some((self.text[digits.clone()].parse().ok()?, digits.clone()))
    }

    /// Without its extension, and without the `ranges`.
    pub fn without(&self, mut ranges: Vec<Range<usize>>) -> String {
        ranges.sort_by_key(|range| range.start);
        let end = stem_end(self.text);
        let mut rest = String::new();
        let mut at = 0;
        for range in ranges {
            rest += self.text[at.min(range.start)..range.start].trim_end_matches(SEPARATORS);
            at = at.max(range.end);
        }
        rest += &self.text[at..end];
        let had_step_last = end == self.text.len() && at == end;
        let rest = if had_step_last { stem(&rest) } else { &rest };
        match rest.trim_matches(SEPARATORS).trim_matches('/') {
            "" => "result".into(),
            trimmed => trimmed.into(),
        }
    }
}
