//! Says in words what a field was predicted from.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::read::Field;
use crate::codec::field::formula::{Operator, Reduction, Term};

/// One thing that a field was predicted from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// What was made of the source, such as `curl`, `mean` or `earlier beat`.
    pub how: &'static str,
    /// The source's [label](Field::label).
    pub field: String,
    /// The name of its track, if that is another.
    pub track: Option<String>,
}

impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.how, self.field)?;
        let Some(track) = &self.track else {
            return Ok(());
        };
        write!(f, " in {}", track.rsplit('/').next().unwrap_or(track))
    }
}

fn how(term: &Term) -> &'static str {
    match (&term.reductions[..], term.operator) {
        (_, Operator::AcrossFace) => "flux",
        ([Reduction::Curl, Reduction::Magnitude], _) => "size of the curl",
        ([Reduction::Curl, ..], _) => "curl",
        ([Reduction::Divergence, ..], _) => "divergence",
        ([Reduction::Q | Reduction::SecondInvariant, ..], _) => "Q",
        (_, Operator::FaceStress | Operator::WallStress) => "wall stress",
        (_, Operator::WallShear) => "wall shear",
        (_, Operator::WallPressure) => "wall force",
        (
            _,
            Operator::CentreGradient
            | Operator::CornerGradient
            | Operator::LumpedGradient
            | Operator::GaussGradient
            | Operator::FaceGradient,
        ) => "gradient",
        ([Reduction::Magnitude, ..], _) => "magnitude",
        ([Reduction::Component(_), ..], _) => "component",
        _ if !term.lags.is_empty() => "nearby steps",
        (_, Operator::One | Operator::Same | Operator::AtPositions | Operator::CellBehind) => {
            "copy"
        }
        _ => "mean",
    }
}

/// Of each term, the main input.
pub fn predictions(field: Field) -> Vec<Prediction> {
    let stored = field.track().stored();
    let mut predictions = Vec::new();
    for run in &field.record().runs {
        let Some(formula) = run.formula() else {
            continue;
        };
        let mut inputs = formula.inputs_with(run.sources());
        for term in &formula.terms {
            let own: Vec<_> = inputs.by_ref().take(term.inputs.len()).collect();
            let Some((_, runs)) = own.first() else {
                continue;
            };
            let source = stored.field(runs[0].field);
            let track = Some(source.track()).filter(|&track| track != field.track());
            predictions.push(Prediction {
                how: if source == field {
                    "earlier beat"
                } else {
                    how(term)
                },
                field: source.label(),
                track: track.map(|track| track.name().into()),
            });
        }
    }
    predictions.into_iter().unique().collect()
}
