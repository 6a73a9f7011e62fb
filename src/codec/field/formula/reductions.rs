//! Functions of one tuple, taken at many steps at once.

use super::terms::Reduction;
use crate::numeric::Lanes;

/// Of a vector's gradient, in which `3 * i + j` is the derivative of component `i` along axis `j`.
const GRADIENT_COMPONENTS: usize = 9;

impl Reduction {
    /// The components that come of so many, if it can take them.
    pub fn components(self, given: usize) -> Option<usize> {
        match self {
            Self::Magnitude => Some(1),
            Self::Component(component) => (component < given).then_some(1),
            _ if given != GRADIENT_COMPONENTS => None,
            Self::Curl => Some(3),
            Self::Divergence | Self::Q | Self::SecondInvariant => Some(1),
            Self::Transposed => Some(GRADIENT_COMPONENTS),
        }
    }

    /// Replaces `tuple`, which has `chunks` lanes for each of its `components`, and returns how
    /// many it has then.
    #[inline(always)]
    pub(super) fn apply(self, tuple: &mut [Lanes], components: usize, chunks: usize) -> usize {
        for chunk in 0..chunks {
            let at = |component: usize| component * chunks + chunk;
            match self {
                Self::Magnitude => {
                    let mut squares = Lanes::ZERO;
                    for component in 0..components {
                        squares = squares.plus_product(tuple[at(component)], tuple[at(component)]);
                    }
                    tuple[chunk] = squares.sqrt();
                }
                Self::Component(component) => tuple[chunk] = tuple[at(component)],
                Self::Curl => {
                    let curl = [(7, 5), (2, 6), (3, 1)].map(
                        #[inline(always)]
                        |(a, b)| tuple[at(a)] - tuple[at(b)],
                    );
                    for (component, value) in curl.into_iter().enumerate() {
                        tuple[at(component)] = value;
                    }
                }
                Self::Divergence => tuple[chunk] = tuple[at(0)] + tuple[at(4)] + tuple[at(8)],
                Self::Q | Self::SecondInvariant => {
                    let mut sum = Lanes::ZERO;
                    if self == Self::SecondInvariant {
                        let divergence = tuple[at(0)] + tuple[at(4)] + tuple[at(8)];
                        sum = divergence * divergence;
                    }
                    for entry in 0..GRADIENT_COMPONENTS {
                        let mirrored = entry % 3 * 3 + entry / 3;
                        sum = sum.plus_product(-tuple[at(entry)], tuple[at(mirrored)]);
                    }
                    tuple[chunk] = sum * 0.5;
                }
                Self::Transposed => {
                    for (a, b) in [(1, 3), (2, 6), (5, 7)] {
                        tuple.swap(at(a), at(b));
                    }
                }
            }
        }
        self.components(components).unwrap_or(components)
    }
}
