//! OpenFOAM's `dimensions`, in words.

use itertools::Itertools;

const BASE_UNITS: [&str; 7] = ["kg", "m", "s", "K", "mol", "A", "cd"];

/// From the words of `[0 2 -2 0 0 0 0]`, as `m2 s-2`. None unless they are such powers.
pub fn units_of(words: &[String]) -> Option<String> {
    let powers = words.get(1..words.len().checked_sub(1)?)?;
    let powers: Vec<f64> = powers
        .iter()
        .map(|word| word.parse().ok())
        .collect::<Option<_>>()?;
    let factor = |(unit, power): (&str, f64)| match power {
        0.0 => None,
        1.0 => Some(unit.into()),
        _ => Some(format!("{unit}{power}")),
    };
    let units = BASE_UNITS
        .into_iter()
        .zip(powers)
        .filter_map(factor)
        .join(" ");
    Some(if units.is_empty() { "1".into() } else { units })
}
