//! A file's name without its step number, which is the same at every step.

use crate::error::Result;
use crate::format::record::malformed;

/// Stands for the number. The character after it is the number of digits.
const MARK: char = '\0';
const MOST_DIGITS: usize = 32;

pub fn pattern_of(name: &str, number: i64) -> String {
    let mut pattern = String::new();
    let same_kind = |a: &u8, b: &u8| a.is_ascii_digit() == b.is_ascii_digit();
    let mut rest = name;
    for length in name.as_bytes().chunk_by(same_kind).map(<[u8]>::len) {
        let (part, after) = rest.split_at(length);
        rest = after;
        if length <= MOST_DIGITS && part == format!("{number:0length$}") {
            pattern.extend([MARK, char::from(length as u8)]);
        } else {
            pattern += part;
        }
    }
    pattern
}

pub fn name_at(pattern: &str, number: i64) -> Result<String> {
    let mut name = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != MARK {
            name.push(character);
            continue;
        }
        let digits = characters.next().map(|digits| digits as usize);
        let digits = digits.filter(|&digits| digits <= MOST_DIGITS);
        name += &format!("{number:00$}", digits.ok_or_else(malformed)?);
    }
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_share_a_pattern_that_gives_their_names_back() {
        let pattern = pattern_of("é_007/é_007_17.vtu", 7);
        assert_eq!(pattern, pattern_of("é_120/é_120_17.vtu", 120));
        assert_eq!(name_at(&pattern, 7).unwrap(), "é_007/é_007_17.vtu");
        for (name, number) in [("a-3_3.vtu", -3), ("0", 0), ("a_12.vtu", 1)] {
            assert_eq!(name_at(&pattern_of(name, number), number).unwrap(), name);
        }
    }
}
