//! Parses the library's choices.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::options::Choice;

pub fn offer<T: Choice>(value: &T) -> PossibleValue {
    PossibleValue::new(value.name()).help(value.description().trim_end_matches('.'))
}

pub fn one_of<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::ALL.iter().map(offer)).try_map(|name| T::from_name(&name))
}
