//! Parses the library's choices.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::options::Choice;

pub fn one_of<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let offer = |value: &T| {
        PossibleValue::new(value.name()).help(value.description().trim_end_matches('.'))
    };
    PossibleValuesParser::new(T::ALL.iter().map(offer)).try_map(|name| T::from_name(&name))
}
