//! Runs a network on the CPU, with the same bits on every machine.
//!
//! The order of the arithmetic is frozen. See "Operations" in `spec/networks.md`.

use std::ops::Range;

use super::hash_grid::{Level, MOST_AXES};
use super::{Activation, HashGrid, Matrix, Network, Operations, Start};
use crate::numeric::elementary::{exp, sin};
use crate::numeric::{LANES, Lanes, has_wide_registers, vectorised};

/// Holds the scratch space for running one network on sixteen rows at a time.
pub struct Evaluator<'a> {
    network: &'a Network,
    next_matrix: usize,
    /// Every value of the current pass, one column after another.
    arena: Vec<Lanes>,
    used: usize,
    has_wide_registers: bool,
}

/// The outputs of a layer that are still to be worked out.
struct Layer<'a> {
    weights: &'a [f32],
    biases: &'a [f32],
    x: &'a [Lanes],
}

impl Layer<'_> {
    /// Works out the next outputs, `N` at a time, and returns what is left of `y`.
    #[inline(always)]
    fn fill<'y, const N: usize>(&mut self, y: &'y mut [Lanes]) -> &'y mut [Lanes] {
        let (groups, rest) = y.as_chunks_mut::<N>();
        for group in groups {
            let mut rows = [&[][..]; N];
            let mut sums = [Lanes::ZERO; N];
            for ((row, sum), &bias) in rows.iter_mut().zip(&mut sums).zip(&self.biases[..N]) {
                (*row, self.weights) = self.weights.split_at(self.x.len());
                *sum = bias.into();
            }
            self.biases = &self.biases[N..];
            for (i, &input) in self.x.iter().enumerate() {
                for output in 0..N {
                    sums[output] = sums[output].plus_product(input, rows[output][i]);
                }
            }
            *group = sums;
        }
        rest
    }
}

/// Room in the arena for the result of an operation.
struct Room<'a> {
    /// The values so far.
    earlier: &'a [Lanes],
    y: &'a mut [Lanes],
    /// Where `y` is.
    range: Range<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self {
            network,
            next_matrix: 0,
            arena: Vec::new(),
            used: 0,
            has_wide_registers: has_wide_registers(),
        }
    }

    pub fn run(&mut self, inputs: &[Lanes]) -> &[Lanes] {
        let outputs = vectorised(
            #[inline(always)]
            || {
                self.next_matrix = 0;
                self.used = 0;
                let Room { y, range, .. } = self.allocate(inputs.len());
                y.copy_from_slice(inputs);
                self.network.architecture.forward(self, &range)
            },
        );
        &self.arena[outputs]
    }

    #[inline(always)]
    fn allocate(&mut self, columns: usize) -> Room<'_> {
        let range = self.used..self.used + columns;
        self.used = range.end;
        if self.arena.len() < range.end {
            self.arena.resize(range.end, Lanes::ZERO);
        }
        let (earlier, y) = self.arena[..range.end].split_at_mut(range.start);
        Room { earlier, y, range }
    }

    #[inline(always)]
    fn take(&mut self) -> &'a Matrix {
        self.next_matrix += 1;
        &self.network.matrices[self.next_matrix - 1]
    }
}

impl Operations for Evaluator<'_> {
    type Rows = Range<usize>;

    #[inline(always)]
    fn layer(
        &mut self,
        x: &Range<usize>,
        outputs: usize,
        activation: Activation,
        _: Start,
    ) -> Range<usize> {
        let weights = &self.take().values;
        let biases = &self.take().values;
        let has_wide_registers = self.has_wide_registers;
        let Room { earlier, y, range } = self.allocate(outputs);
        let x = &earlier[x.clone()];
        let mut layer = Layer { weights, biases, x };
        // As many outputs at a time as there are registers for keep the multipliers busy.
        let mut rest = &mut *y;
        if has_wide_registers {
            if outputs.is_multiple_of(12) {
                rest = layer.fill::<12>(rest);
            }
            rest = layer.fill::<8>(rest);
        } else if outputs.is_multiple_of(6) {
            rest = layer.fill::<6>(rest);
        }
        rest = layer.fill::<4>(rest);
        layer.fill::<1>(rest);
        activation.apply(bytemuck::cast_slice_mut(y));
        range
    }

    #[inline(always)]
    fn envelope(&mut self, x: &Range<usize>, outputs: usize) -> Range<usize> {
        let centres = self.take();
        let sharpness = self.take();
        let Room { earlier, y, range } = self.allocate(outputs);
        let centres = centres.values.chunks(x.len());
        for ((y, centre), gamma) in y.iter_mut().zip(centres).zip(&sharpness.values) {
            let mut squared = Lanes::ZERO;
            for (&input, &mu) in earlier[x.clone()].iter().zip(centre) {
                squared = squared.plus_product(input - mu, input - mu);
            }
            *y = (squared * (gamma.abs() * -0.5)).map(exp);
        }
        range
    }

    #[inline(always)]
    fn hash_features(&mut self, x: &Range<usize>, grid: &HashGrid) -> Range<usize> {
        let table = &self.take().values;
        let Room { earlier, y, range } = self.allocate(grid.resolutions.len() * grid.features);
        y.fill(Lanes::ZERO);
        for (level, features) in grid.levels(x.len()).iter().zip(y.chunks_mut(grid.features)) {
            interpolate(level, table, &earlier[x.clone()], features);
        }
        range
    }

    #[inline(always)]
    fn waves(
        &mut self,
        x: &Range<usize>,
        frequencies: &[f32],
        phase: f32,
        gain: f32,
    ) -> Range<usize> {
        let Room { earlier, y, range } = self.allocate(frequencies.len());
        for (y, &frequency) in y.iter_mut().zip(frequencies) {
            *y = Lanes::from(phase)
                .plus_product(earlier[x.start], frequency)
                .map(sin)
                * gain;
        }
        range
    }

    #[inline(always)]
    fn multiply(&mut self, a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
        let Room { earlier, y, range } = self.allocate(a.len());
        let factors = earlier[a.clone()].iter().zip(&earlier[b.clone()]);
        for (y, (&a, &b)) in y.iter_mut().zip(factors) {
            *y = a * b;
        }
        range
    }

    fn column(&mut self, x: &Range<usize>, index: usize) -> Range<usize> {
        x.start + index..x.start + index + 1
    }

    fn concatenate(&mut self, parts: &[Range<usize>]) -> Range<usize> {
        let Room { earlier, y, range } = self.allocate(parts.iter().map(Range::len).sum());
        let sources = parts.iter().flat_map(Range::clone);
        for (y, from) in y.iter_mut().zip(sources) {
            *y = earlier[from];
        }
        range
    }
}

/// Adds to `features` those of one level at `x`, from the corners of the cell around it.
#[inline(always)]
fn interpolate(level: &Level, table: &[f32], x: &[Lanes], features: &mut [Lanes]) {
    let resolution = level.resolution as f32;
    let mut base = [0; LANES];
    let mut fractions = [Lanes::ZERO; MOST_AXES];
    for (axis, &input) in x.iter().enumerate() {
        let scaled = (input.within(1.0) + 1.0) * (resolution * 0.5);
        let cell = scaled.map(f32::floor).at_most(resolution - 1.0);
        fractions[axis] = scaled - cell;
        for (base, cell) in base.iter_mut().zip(cell.0) {
            *base += cell as u32 * level.strides[axis];
        }
    }
    let width = features.len();
    for corner in 0..1 << x.len() {
        let mut weight = Lanes::ONE;
        let mut offset = 0;
        for (axis, &fraction) in fractions[..x.len()].iter().enumerate() {
            let is_far = corner >> axis & 1 == 1;
            let share = if is_far {
                fraction
            } else {
                Lanes::ONE - fraction
            };
            weight = weight * share;
            offset += u32::from(is_far) * level.strides[axis];
        }
        for (index, feature) in features.iter_mut().enumerate() {
            let entries = Lanes::from_fn(
                #[inline(always)]
                |lane| {
                    let entry = level.first + ((base[lane] + offset) & level.mask);
                    table[entry as usize * width + index]
                },
            );
            *feature = feature.plus_product(weight, entries);
        }
    }
}
