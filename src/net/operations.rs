//! The few operations that all our networks are made of.

use super::HashGrid;
use crate::numeric::elementary::{cos, exp, sigmoid, sin, tanh};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Linear,
    Relu,
    Tanh,
    Sigmoid,
    Silu,
    Exp,
    /// sin(ωx).
    Sine(f32),
}

/// Runs `$body` with `$fixed` bound to an activation that the compiler knows, so that the choice
/// is made once, outside any loop.
macro_rules! with_fixed {
    ($activation:expr, $fixed:ident => $body:expr) => {
        with_fixed!($activation, $fixed => $body; Linear, Relu, Tanh, Sigmoid, Silu, Exp, Sine(omega))
    };
    ($activation:expr, $fixed:ident => $body:expr; $($name:ident $(($field:ident))?),+) => {
        match $activation {
            $(Activation::$name $(($field))? => {
                let $fixed = Activation::$name $(($field))?;
                $body
            })+
        }
    };
}

impl Activation {
    #[inline(always)]
    fn value_and_slope(self, x: f32) -> (f32, f32) {
        match self {
            Self::Linear => (x, 1.0),
            // On integers, because a float comparison compiles to a slow masked store.
            Self::Relu => (
                f32::from_bits((x.to_bits() as i32).max(0) as u32),
                f32::from(x > 0.0),
            ),
            Self::Tanh => (tanh(x), 1.0 - tanh(x) * tanh(x)),
            Self::Sigmoid => (sigmoid(x), sigmoid(x) * (1.0 - sigmoid(x))),
            Self::Silu => (x * sigmoid(x), sigmoid(x) * (1.0 + x * (1.0 - sigmoid(x)))),
            Self::Exp => (exp(x), exp(x)),
            Self::Sine(omega) => (sin(omega * x), omega * cos(omega * x)),
        }
    }

    #[inline(always)]
    pub fn apply(self, values: &mut [f32]) {
        with_fixed!(self, fixed => for x in values {
            *x = fixed.value_and_slope(*x).0;
        });
    }

    /// Applies the activation to `values + biases`, and gives its derivative there.
    #[cfg(feature = "train")]
    #[inline(always)]
    pub fn apply_with_slopes(self, values: &mut [f32], biases: &[f32], slopes: &mut [f32]) {
        with_fixed!(self, fixed => for ((x, bias), slope) in values.iter_mut().zip(biases).zip(slopes) {
            (*x, *slope) = fixed.value_and_slope(*x + bias);
        });
    }
}

/// How a layer's weights are drawn before training, and so how fast they then move. `n` is its number of inputs.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    Zero,
    /// Uniform in ±√(6 / (inputs + outputs)).
    Xavier,
    /// Uniform in ±1/n.
    FirstSine,
    /// Uniform in ±√(6/n)/ω.
    Sine(f32),
    /// Uniform in ±1/√n.
    Linear,
    /// The same, between two filters.
    Mixing,
    /// Uniform in ±scale/√n, with phases all round the circle.
    Filter(f32),
}

/// Operations that have weights take the network's next matrices, in the order of the calls.
pub trait Operations {
    /// A batch of rows.
    type Rows: Clone;

    /// activation(W x + b). Takes W, with a row per output, and b.
    fn layer(
        &mut self,
        x: &Self::Rows,
        outputs: usize,
        activation: Activation,
        start: Start,
    ) -> Self::Rows;

    /// exp(−|γ| ‖x − μ‖² / 2). Takes μ, with a row per output, and γ.
    fn envelope(&mut self, x: &Self::Rows, outputs: usize) -> Self::Rows;

    /// The features of every level, interpolated at `x`. Takes the table.
    fn hash_features(&mut self, x: &Self::Rows, grid: &HashGrid) -> Self::Rows;

    /// gain × sin(f x + phase) for each frequency f, of a single column.
    fn waves(&mut self, x: &Self::Rows, frequencies: &[f32], phase: f32, gain: f32) -> Self::Rows;

    fn multiply(&mut self, a: &Self::Rows, b: &Self::Rows) -> Self::Rows;

    fn column(&mut self, x: &Self::Rows, index: usize) -> Self::Rows;

    fn concatenate(&mut self, parts: &[Self::Rows]) -> Self::Rows;
}
