//! Where the search for a segment's parameters starts, and the steps that it can take.

use super::budget::Budget;
use crate::codec::field::{Kernel, Tuning};
use crate::fit::choices::Effort;

/// How far a vector is taken to be free of divergence, where it is at all.
const SOLENOIDAL: f32 = 0.98;

/// A change to try. It is applied again and again for as long as that pays.
pub type Move = fn(&mut Tuning);

/// Groups of alternatives, the most rewarding first.
pub const MOVES: &[&[Move]] = &[
    &[|tuning| tuning.anchored = !tuning.anchored],
    &[
        |tuning| tuning.kernels[0].nugget *= 0.03,
        |tuning| tuning.kernels[0].nugget *= 30.0,
    ],
    &[toggle_solenoidal],
    &[
        |tuning| tuning.time_nugget *= 0.1,
        |tuning| tuning.time_nugget *= 4.0,
    ],
    &[
        |tuning| tuning.node_gain *= 3.0,
        |tuning| tuning.node_gain *= 0.3,
    ],
    &[
        |tuning| tuning.kernels[0].anisotropy += 0.2,
        |tuning| tuning.kernels[0].anisotropy -= 0.2,
    ],
    &[
        |tuning| tuning.kernels[0].length *= 1.5,
        |tuning| tuning.kernels[0].length *= 0.6,
    ],
    &[
        |tuning| tuning.time_length *= 1.6,
        |tuning| tuning.time_length *= 0.6,
    ],
    &[|tuning| tuning.prior *= 3.0, |tuning| tuning.prior *= 0.3],
    &[
        |tuning| tuning.step_gain *= 2.5,
        |tuning| tuning.step_gain *= 0.4,
    ],
    &[
        |tuning| tuning.kernels[0].nugget *= 0.3,
        |tuning| tuning.kernels[0].nugget *= 3.0,
    ],
    &[
        |tuning| tuning.kernels[0].solenoidal = tuning.kernels[0].solenoidal.sqrt().sqrt(),
        |tuning| tuning.kernels[0].solenoidal *= 0.9,
    ],
];

/// Those whose worth depends on the context network, which the others are tried without.
pub const LAST_MOVES: &[&[Move]] = &[
    &[|tuning| tuning.lull *= 0.65, |tuning| tuning.lull *= 1.4],
    &[
        |tuning| tuning.node_gain *= 2.0,
        |tuning| tuning.node_gain *= 0.5,
    ],
    &[
        |tuning| tuning.step_gain *= 2.0,
        |tuning| tuning.step_gain *= 0.5,
    ],
];

fn toggle_solenoidal(tuning: &mut Tuning) {
    let solenoidal = &mut tuning.kernels[0].solenoidal;
    *solenoidal = if *solenoidal > 0.0 { 0.0 } else { SOLENOIDAL };
}

pub fn start(effort: Effort, components: usize, anchored: bool) -> Tuning {
    let budget = Budget::of(effort);
    let kernel = |anisotropy, length, nugget| Kernel {
        anisotropy,
        length,
        nugget,
        solenoidal: 0.0,
    };
    let mut kernels = vec![
        kernel(0.75, 2.0, 1e-4),
        kernel(1.0, 1.4, 0.03),
        kernel(0.5, 0.7, 0.03),
        kernel(0.2, 3.0, 1e-5),
        kernel(1.2, 1.0, 1e-3),
    ];
    kernels.truncate(budget.kernels);
    if components == 3 && effort != Effort::Fast {
        kernels[0].solenoidal = SOLENOIDAL;
    }
    Tuning {
        anchored,
        neighbours: budget.neighbours,
        kernels,
        tracked: budget.tracked,
        prior: 0.1,
        node_gain: 0.1,
        step_gain: 0.1,
        time_length: 2.0,
        time_nugget: 0.03,
        lull: budget.lull,
        is_hinted: false,
        inheritance: 0.75,
    }
}

/// Where the search starts for what a guide leaves. That is mostly the noise of its sources, which
/// few neighbours predict better than many, and far sooner.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Light,
    LightAndHinted,
    Hinted,
}

impl Start {
    pub fn applied_to(self, mut tuning: Tuning) -> Tuning {
        tuning.is_hinted = self != Self::Light;
        if self == Self::Hinted {
            return tuning;
        }
        let kernel = Kernel {
            anisotropy: 0.75,
            length: 1.0,
            nugget: 0.3,
            solenoidal: 0.0,
        };
        Tuning {
            neighbours: 8,
            kernels: vec![kernel],
            tracked: 3,
            time_nugget: 0.5,
            ..tuning
        }
    }
}
