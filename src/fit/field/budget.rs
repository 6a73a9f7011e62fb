//! How much work each effort allows on one large segment. Smaller ones take less.

use crate::fit::choices::Effort;

/// How many patches to code, and of how many nodes.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub patches: usize,
    pub nodes: usize,
    /// Of a small segment, they take no more than about one part in this many.
    pub one_in: usize,
}

pub struct Budget {
    /// The most steps in a window.
    pub window: usize,
    /// The sizes of the walk's model, as in `Tuning`.
    pub neighbours: usize,
    pub kernels: usize,
    pub tracked: usize,
    pub lull: f32,
    /// How many of the moves to try, and how often to repeat one that pays.
    pub moves: usize,
    pub repeats: usize,
    /// For comparing parameters, and for sampling the context network's data.
    pub trial: Sampling,
    pub pilot: Sampling,
    pub metric_nodes: usize,
    pub metric_iterations: usize,
    /// Hidden layers to choose from, largest first.
    pub metric_shapes: &'static [&'static [usize]],
    pub context_shapes: &'static [&'static [usize]],
    /// Rounds of sampling and training, and the iterations in each.
    pub rounds: usize,
    pub context_iterations: usize,
    /// Whether to search again once the context network is trained.
    pub polishes: bool,
    /// A segment with fewer bytes of latents than this has less to gain, and trains for less long.
    pub full_training_bytes: f64,
}

const FAST: Budget = Budget {
    window: 32,
    neighbours: 16,
    kernels: 2,
    tracked: 3,
    lull: 0.3,
    moves: 2,
    repeats: 2,
    trial: Sampling {
        patches: 4,
        nodes: 1500,
        one_in: 4,
    },
    pilot: Sampling {
        patches: 0,
        nodes: 1500,
        one_in: 4,
    },
    metric_nodes: 6000,
    metric_iterations: 200,
    metric_shapes: &[&[24, 24], &[12, 12]],
    context_shapes: &[],
    rounds: 0,
    context_iterations: 0,
    polishes: false,
    full_training_bytes: 250_000.0,
};

const DEFAULT: Budget = Budget {
    window: 32,
    neighbours: 24,
    kernels: 2,
    tracked: 4,
    lull: 0.3,
    moves: 5,
    repeats: 2,
    trial: Sampling {
        patches: 6,
        nodes: 1500,
        one_in: 4,
    },
    pilot: Sampling {
        patches: 8,
        nodes: 1500,
        one_in: 4,
    },
    metric_nodes: 12_000,
    metric_iterations: 500,
    metric_shapes: &[&[32, 32], &[20, 20], &[12, 12]],
    context_shapes: &[&[12], &[8]],
    rounds: 3,
    context_iterations: 350,
    polishes: false,
    full_training_bytes: 250_000.0,
};

const MAX: Budget = Budget {
    window: 160,
    neighbours: 32,
    kernels: 5,
    tracked: 28,
    lull: 0.15,
    moves: usize::MAX,
    repeats: 4,
    trial: Sampling {
        patches: 8,
        nodes: 1500,
        one_in: 1,
    },
    pilot: Sampling {
        patches: 8,
        nodes: 6000,
        one_in: 1,
    },
    metric_nodes: 100_000,
    metric_iterations: 6000,
    metric_shapes: &[
        &[64, 64, 64],
        &[40, 40, 40],
        &[32, 32],
        &[20, 20],
        &[12, 12],
    ],
    context_shapes: &[&[48, 32], &[32, 16], &[16], &[8]],
    rounds: 4,
    context_iterations: 5000,
    polishes: true,
    full_training_bytes: 25_000.0,
};

impl Budget {
    pub fn of(effort: Effort) -> &'static Self {
        match effort {
            Effort::Fast => &FAST,
            Effort::Default => &DEFAULT,
            Effort::Max => &MAX,
        }
    }
}
