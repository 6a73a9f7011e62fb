//! What an archive records of how it was made.

use std::fmt::Display;
use std::path::Path;

use super::options::{ExactSteps, Options};
use crate::fit::Settings;
use crate::series::{Maker, StepRange};

/// The option that makes a part of a run.
pub const STEPS_OPTION: &str = "--steps=";

fn spelled(name: &str, value: Option<impl Display>) -> Option<String> {
    value.map(|value| format!("--{name}={value}"))
}

fn network_options(settings: &Settings) -> impl Iterator<Item = String> {
    let all = [
        spelled("preset", settings.preset),
        spelled("width", settings.width),
        spelled("layers", settings.layers),
        spelled("iterations", settings.iterations),
        spelled("batch", settings.batch),
        spelled("learning-rate", settings.learning_rate),
        spelled("weight-bits", settings.weight_bits),
        spelled("frequencies", settings.frequencies),
        spelled("bandwidth", settings.bandwidth),
        spelled("omega", settings.omega),
        spelled("input-scale", settings.input_scale),
        spelled("levels", settings.levels),
        spelled("features", settings.features),
        spelled("table-bits", settings.table_bits),
        spelled("coarsest", settings.coarsest),
        spelled("finest", settings.finest),
    ];
    all.into_iter().flatten()
}

/// No path is among its options, since one may name a user or a host.
pub fn maker(options: &Options) -> Maker {
    let mut words = Vec::new();
    words.extend(spelled("bound", options.bound.as_option()));
    for (name, bound) in &options.named_bounds {
        let named = bound.as_option().map(|bound| format!("{name}={bound}"));
        words.extend(spelled("bound", named));
    }
    let exact_steps = options.exact_steps.map(|steps| match steps {
        ExactSteps::Last => "last".into(),
        ExactSteps::Range(range) => range.to_string(),
    });
    words.extend(spelled("exact-steps", exact_steps));
    if options.steps != StepRange::ALL {
        words.push(format!("{STEPS_OPTION}{}", options.steps));
    }
    words.extend(spelled("dt", options.dt));
    words.push(format!("--model={}", options.model));
    words.push(format!("--effort={}", options.effort));
    words.push(format!("--seed={}", options.seed));
    words.extend(network_options(&options.settings));
    for network in &options.disabled {
        words.push(format!("--disable={network}"));
    }
    if !options.guides {
        words.push("--disable=guides".into());
    }
    if !options.attach_rest {
        words.push("--attach-rest=no".into());
    }
    for pattern in &options.exclude {
        if !Path::new(pattern).has_root() {
            words.push(format!("--exclude={pattern}"));
        }
    }
    Maker {
        version: env!("CARGO_PKG_VERSION").into(),
        options: words,
    }
}

/// The values that a `maker` gave the option `name`.
pub fn values_of<'a>(maker: &'a Maker, name: &str) -> impl Iterator<Item = &'a str> {
    let start = format!("--{name}=");
    let words = maker.options.iter();
    words.filter_map(move |word| word.strip_prefix(&start))
}
