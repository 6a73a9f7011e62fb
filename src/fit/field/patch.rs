//! A region of a draft's mesh during one window, coded for real.

use std::ops::Range;
use std::sync::Arc;

use super::draft::Draft;
use super::targets::{Aim, targets};
use crate::codec::field::blocks::CODED;
use crate::codec::field::formula::{FormulaGuide, Rows, Supply, to_walk_scale};
use crate::codec::field::{Histories, Layout, Sampler, Scale, Tuning, Walk, corrections};
use crate::codec::range_coder::Encoder;
use crate::error::Result;
use crate::fit::original::gather;
use crate::net::Network;
use crate::series::Array;

/// A formula, and the values that it reads.
pub struct Guiding<'a> {
    pub guide: FormulaGuide,
    pub supply: &'a dyn Supply,
}

pub struct Patch {
    /// Ascending.
    pub nodes: Vec<u32>,
    pub window: usize,
    pub steps: Range<usize>,
    /// Of its nodes, at those steps.
    pub values: Vec<Array>,
    /// What a guide says of the same.
    predicted: Option<Histories>,
    pub trust: f32,
}

pub struct Coded {
    /// Of latents.
    pub bytes: usize,
    /// By rank: what a decoder sees, less the `baseline`.
    values: Histories,
    baseline: Option<Histories>,
    scales: Vec<Scale>,
}

impl Patch {
    /// A guide comes with its rows for the `nodes`.
    pub fn new(
        draft: &Draft,
        nodes: &[u32],
        window: usize,
        guiding: Option<(&Guiding, &[Arc<Rows>])>,
    ) -> Result<Self> {
        let start = draft.windows[..window].iter().sum();
        let steps = start..start + draft.windows[window];
        let predict = |(Guiding { guide, supply }, rows): (&Guiding, _)| {
            guide.predict(nodes, rows, steps.clone(), *supply)
        };
        Ok(Self {
            nodes: nodes.into(),
            window,
            values: gather(&draft.steps[steps.clone()], nodes)?,
            trust: guiding.map_or(0.0, |(own, _)| own.guide.formula.trusts[window]),
            predicted: guiding.map(predict).transpose()?,
            steps,
        })
    }

    pub fn coded_values(&self, draft: &Draft) -> usize {
        let is_coded = |node: &&u32| draft.roles[**node as usize] == CODED;
        self.nodes.iter().filter(is_coded).count() * self.steps.len() * draft.components()
    }

    fn place_of(&self, node: &u32) -> usize {
        self.nodes.partition_point(|other| other < node)
    }

    /// What the guide leaves of the values, and what it takes, for the ranks of a `layout`.
    fn aim(&self, draft: &Draft, layout: &Layout, is_centred: bool) -> Coded {
        let frames = &draft.frames[self.steps.clone()];
        let scale = |frame| Scale::new(frame, draft.scalar(), is_centred);
        let scales = Vec::from_iter(frames.iter().map(scale));
        let mut values = targets(
            &self.values,
            &Aim::all(frames, &scales),
            &self.nodes,
            layout,
        );
        let predicted = self.predicted.as_ref().filter(|_| self.trust != 0.0);
        let baseline = predicted.map(|predicted| {
            let mut baseline = predicted.select(layout.nodes.iter().map(|own| self.place_of(own)));
            to_walk_scale(&mut baseline, self.trust, frames, &scales);
            values.add(&baseline, -1.0);
            baseline
        });
        Coded {
            bytes: 0,
            values,
            baseline,
            scales,
        }
    }

    /// With corrections, whose ranks are those of [`Layout::plain`].
    pub fn correct(&self, draft: &Draft) -> Coded {
        let mut coded = self.aim(draft, &Layout::plain(&self.nodes, &draft.roles), true);
        let mut coder = Encoder::default();
        corrections::code(&mut coder, &mut coded.values);
        coded.bytes = coder.finish().len();
        coded
    }

    pub fn walk(
        &self,
        draft: &Draft,
        layout: &Layout,
        tuning: &Tuning,
        context: Option<&Network>,
        sampler: Option<&mut Sampler>,
    ) -> Coded {
        let mut coded = self.aim(draft, layout, !tuning.anchored);
        let walk = Walk {
            layout,
            tuning,
            context,
            scales: &coded.scales,
            baseline: coded.baseline.as_ref(),
        };
        let mut coder = Encoder::default();
        walk.run(&mut coder, &mut coded.values, sampler);
        coded.bytes = coder.finish().len();
        coded
    }

    /// What a decoder would give for its values, step by step, if it was `coded` with a `layout`.
    pub fn decoded(&self, draft: &Draft, layout: &Layout, mut coded: Coded) -> Vec<Vec<f64>> {
        if let Some(baseline) = &coded.baseline {
            coded.values.add(baseline, 1.0);
        }
        let components = draft.components();
        let frames = &draft.frames[self.steps.clone()];
        let mut steps = Vec::from_iter(self.values.iter().map(Array::to_f64));
        for (rank, node) in layout.nodes.iter().enumerate() {
            let first = self.place_of(node) * components;
            for component in 0..components {
                let history = coded.values.history_mut(rank, component);
                for (t, step) in steps.iter_mut().enumerate() {
                    let original = step[first + component];
                    let mut value = [0.0];
                    let sign = |_| original.signum();
                    coded.scales[t].restore(&history[t..=t], component, sign, &mut value);
                    // The rest are stored exactly.
                    if (value[0] - original).abs() < frames[t].tolerance.around(original) {
                        step[first + component] = value[0];
                    }
                }
            }
        }
        steps
    }
}
