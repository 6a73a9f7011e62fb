//! A region of one field that is rehearsed, with what it keeps from one draft to the next.

use std::sync::Arc;

use super::draft::Draft;
use super::patch::Guiding;
use crate::codec::field::formula::{Rows, Term};
use crate::codec::field::{Layout, Tuning, blocks};

type RowsByTerm = Arc<[Arc<Rows>]>;

#[derive(Default)]
pub struct Stage {
    /// Ascending.
    pub nodes: Vec<u32>,
    /// Each with its tuning, and the roles of the nodes.
    layouts: Vec<(Tuning, Vec<u8>, Arc<Layout>)>,
    /// Each for a formula with these terms, but for their lags.
    rows: Vec<(Vec<Term>, RowsByTerm)>,
    halves: Vec<Self>,
}

impl Stage {
    pub fn new(nodes: Vec<u32>) -> Self {
        Self {
            nodes,
            ..Self::default()
        }
    }

    pub fn halves(&mut self, draft: &Draft) -> &mut [Self] {
        if self.halves.is_empty() {
            let halves = blocks::split(&draft.positions, self.nodes.clone(), 1);
            self.halves = halves.into_iter().map(Self::new).collect();
        }
        &mut self.halves
    }

    /// For a walk, or else for corrections.
    pub fn layout(&mut self, draft: &Draft, tuning: Option<&Tuning>) -> Arc<Layout> {
        let Some(tuning) = tuning else {
            return Arc::new(Layout::plain(&self.nodes, &draft.roles));
        };
        let roles = Vec::from_iter(self.nodes.iter().map(|&node| draft.roles[node as usize]));
        let shape = |own: &Tuning| (own.anchored, own.neighbours);
        let is_alike = |own: &Tuning| shape(own) == shape(tuning) && own.kernels == tuning.kernels;
        let mut known = self.layouts.iter();
        if let Some((.., layout)) = known.find(|own| is_alike(&own.0) && own.1 == roles) {
            return layout.clone();
        }
        let mut layout = Layout::ordered(&draft.positions, &self.nodes, &draft.roles, tuning);
        layout.solve(tuning, None);
        let layout = Arc::new(layout);
        self.layouts.push((tuning.clone(), roles, layout.clone()));
        layout
    }

    pub fn rows(&mut self, guiding: &Guiding) -> RowsByTerm {
        let mut terms = guiding.guide.formula.terms.clone();
        terms.iter_mut().for_each(|term| term.lags.clear());
        if let Some((_, rows)) = self.rows.iter().find(|(own, _)| *own == terms) {
            return rows.clone();
        }
        let rows = RowsByTerm::from(guiding.guide.rows(&self.nodes));
        self.rows.push((terms, rows.clone()));
        rows
    }
}
