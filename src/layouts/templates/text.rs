//! Lists of doubles as text.

use std::fmt::Write;
use std::io::BufRead;

use crate::error::{Result, ensure, error};
use crate::series::Array;

/// Fewer digits than this are the luck of round numbers, and more say nothing about a double.
const DIGITS: std::ops::RangeInclusive<usize> = 6..=17;
/// Text with no more digits than this always comes back from a double as it was.
const SAFE_DIGITS: usize = 15;
const LONGEST_NUMBER: usize = 64;
/// What `-1.00000e+00` has besides its digits.
const EXPONENT_EXTRAS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Notation {
    /// As C's `%g`.
    General,
    /// As `%12.5e`, or wider for more digits.
    Exponent,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TextForm {
    pub notation: Notation,
    /// Significant ones.
    pub digits: usize,
    /// A row of several stands in brackets.
    pub per_row: usize,
    /// Between rows.
    pub separator: String,
}

impl TextForm {
    pub fn is_sound(&self) -> bool {
        DIGITS.contains(&self.digits) && self.per_row > 0 && self.separator.len() <= LONGEST_NUMBER
    }

    /// As `1.50000e-3`.
    fn scientific(&self, value: f64) -> String {
        let text = format!("{value:.*e}", self.digits - 1);
        if self.digits > SAFE_DIGITS && text.parse() != Ok(value) {
            return format!("{value:.*e}", DIGITS.end() - 1);
        }
        text
    }

    fn push_number(&self, text: &mut String, value: f64) {
        let width = match self.notation {
            Notation::General => 0,
            Notation::Exponent => self.digits + EXPONENT_EXTRAS,
        };
        if !value.is_finite() {
            let sign = if value.is_sign_negative() { "-" } else { "" };
            let word = if value.is_nan() { "nan" } else { "inf" };
            let _ = write!(text, "{:>width$}", format!("{sign}{word}"));
            return;
        }
        let scientific = self.scientific(value);
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
        let exponent: i32 = exponent.parse().unwrap_or_default();
        if self.notation == Notation::Exponent {
            let _ = write!(text, "{:>width$}", format!("{mantissa}e{exponent:+03}"));
            return;
        }
        let mantissa = mantissa.trim_end_matches('0').trim_end_matches('.');
        if (-4..self.digits as i32).contains(&exponent) {
            push_plain(text, mantissa, exponent);
        } else {
            let _ = write!(text, "{mantissa}e{exponent:+03}");
        }
    }

    pub(super) fn rows(&self, values: &[f64]) -> String {
        let is_bracketed = self.per_row > 1;
        let mut text = String::new();
        for row in values.chunks(self.per_row) {
            if !text.is_empty() {
                text += &self.separator;
            }
            text.extend(is_bracketed.then_some('('));
            for (at, &value) in row.iter().enumerate() {
                text.extend((at > 0).then_some(' '));
                self.push_number(&mut text, value);
            }
            text.extend(is_bracketed.then_some(')'));
        }
        text
    }
}

/// Moves the point of a `mantissa` such as `-1.5` by `exponent` places.
fn push_plain(text: &mut String, mantissa: &str, exponent: i32) {
    text.extend(mantissa.starts_with('-').then_some('-'));
    let digits = mantissa.replace(['-', '.'], "");
    let whole = exponent + 1;
    let _ = if whole <= 0 {
        let width = digits.len() + whole.unsigned_abs() as usize;
        write!(text, "0.{digits:0>width$}")
    } else if digits.len() <= whole as usize {
        write!(text, "{digits:0<width$}", width = whole as usize)
    } else {
        let (whole, fraction) = digits.split_at(whole as usize);
        write!(text, "{whole}.{fraction}")
    };
}

/// Consumes bytes for as long as `takes` does.
fn take_while(source: &mut dyn BufRead, mut takes: impl FnMut(u8) -> bool) -> Result<()> {
    loop {
        let buffer = source.fill_buf()?;
        let taken = buffer.iter().take_while(|&&byte| takes(byte)).count();
        let is_done = taken < buffer.len() || buffer.is_empty();
        source.consume(taken);
        if is_done {
            return Ok(());
        }
    }
}

fn expect_bracket(source: &mut dyn BufRead, bracket: u8) -> Result<()> {
    take_while(source, |byte| byte.is_ascii_whitespace())?;
    let is_there = source.fill_buf()?.first() == Some(&bracket);
    ensure!(is_there, Input, "a list lacks a {}", bracket as char);
    source.consume(1);
    Ok(())
}

/// Leaves the next number's text in `word`. In fixed columns, no blank need come before a minus.
fn next_word(source: &mut dyn BufRead, word: &mut Vec<u8>) -> Result<()> {
    word.clear();
    take_while(source, |byte| {
        if byte.is_ascii_whitespace() {
            return word.is_empty();
        }
        let starts_next = byte == b'-' && word.last().is_some_and(u8::is_ascii_digit);
        let is_taken = !starts_next && byte != b')' && word.len() <= LONGEST_NUMBER;
        word.extend(is_taken.then_some(byte));
        is_taken
    })?;
    ensure!(!word.is_empty(), Input, "a list ends too soon");
    ensure!(
        word.len() <= LONGEST_NUMBER,
        Input,
        "a list holds something that is no number"
    );
    Ok(())
}

fn significant_digits(word: &[u8]) -> usize {
    let mantissa = word.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
    let digits = mantissa.filter(|byte| byte.is_ascii_digit());
    digits.skip_while(|&&digit| digit == b'0').count()
}

/// Reads `count` numbers and no further. Returns them with the digits that they need.
pub fn read_text(source: &mut dyn BufRead, count: usize, per_row: usize) -> Result<(Array, usize)> {
    let mut values = Vec::new();
    let mut digits = *DIGITS.start();
    let mut word = Vec::new();
    for _ in 0..count / per_row {
        if per_row > 1 {
            expect_bracket(source, b'(')?;
        }
        for _ in 0..per_row {
            next_word(source, &mut word)?;
            let value: f64 = fast_float2::parse(&word).map_err(|_| {
                error!(
                    Input,
                    "{:?} is not a number",
                    String::from_utf8_lossy(&word)
                )
            })?;
            values.push(value);
            digits = digits.max(significant_digits(&word));
        }
        if per_row > 1 {
            expect_bracket(source, b')')?;
        }
    }
    Ok((Array::new(1, &values)?, digits.min(*DIGITS.end())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(text: &str, notation: Notation, count: usize, per_row: usize) -> String {
        let (values, digits) = read_text(&mut text.as_bytes(), count, per_row).unwrap();
        let separator = "\n".into();
        let form = TextForm {
            notation,
            digits,
            per_row,
            separator,
        };
        form.rows(&values.to_f64())
    }

    #[test]
    fn text_as_c_prints_it_comes_back_unchanged() {
        let general =
            "(0 -0 1)\n(0.000190206 -4.39942e-05 123456)\n(1e+06 100 -12.5)\n(1e-300 nan -inf)";
        assert_eq!(round_trip(general, Notation::General, 12, 3), general);
        let long = "0.10000000000000001\n1234567.5";
        assert_eq!(round_trip(long, Notation::General, 2, 1), long);
        let columns = " 5.00000e+00\n-1.23456e-12\n 0.00000e+00";
        assert_eq!(round_trip(columns, Notation::Exponent, 3, 1), columns);
    }

    #[test]
    fn numbers_may_touch_but_not_be_missing() {
        let touching = round_trip("-1.00000e-01-2.00000e+00", Notation::Exponent, 2, 1);
        assert_eq!(touching, "-1.00000e-01\n-2.00000e+00");
        for text in ["(1 2)", "(1 2 3 4)", "(1 2 x)", "1 2 3"] {
            assert!(read_text(&mut text.as_bytes(), 3, 3).is_err(), "{text}");
        }
    }
}
