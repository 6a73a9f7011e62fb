//! From a rehearsal to the bytes and the time of the real thing.
//!
//! The factors are fitted to real archives. `benches/estimates.py` shows how well they hold.

use crate::fit::field::Rehearsal;

/// What tuning and the two networks leave of a large run's latents.
const AFTER_TRAINING: f64 = 0.87;
/// A run with this many bytes of latents trains in full, and one with the second not at all.
const FULL_TRAINING_BYTES: f64 = 250_000.0;
const UNTRAINED_BYTES: f64 = 5_000.0;
const NETWORK_BYTES: f64 = 1_300.0;
/// A region's rim lacks neighbours. Doubling a region saves this share of what the doubling before
/// it saved.
const RIM_DECAY: f64 = 0.82;
/// A unit's hash, its section and its place in the manifest.
const UNIT_BYTES: f64 = 48.0;
const BLOCK_NODES: usize = 1 << 16;
/// Up to this size, a header's parity is a second copy of it.
const DOUBLED_HEADER_BYTES: usize = 512;

/// Times, as multiples of what a full walk of the rehearsal takes for one value. Each value is
/// coded, decoded and checked.
const FOR_FULL_WALK: f64 = 4.0;
const FOR_LIGHT_WALK: f64 = 3.0;
const FOR_CORRECTIONS: f64 = 1.5;
const FOR_EXACT_VALUE: f64 = 1.0;
const FOR_STENCIL: f64 = 100.0;
const FOR_TRAINING: f64 = 20e6;
const FOR_TRYING_A_GUIDE: f64 = 1e6;
const FOR_MESH_INDEX: f64 = 10.0;
/// What that takes if the rehearsal had no such walk.
const USUAL_SECONDS: f64 = 100e-9;
/// Shorter windows take longer for each value, so they do not show the speed.
const LEAST_TIMED_STEPS: usize = 16;
/// A light walk has no more neighbours than this.
const LIGHT_NEIGHBOURS: usize = 8;

/// How long compressing takes, in terms of this machine's speed.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// In those multiples.
    pub amount: f64,
    /// The values that the rehearsal's full walks took, and their seconds.
    timed_values: f64,
    timed_seconds: f64,
}

impl Work {
    pub fn of_exact(values: usize) -> Self {
        Self::of(FOR_EXACT_VALUE * values as f64)
    }

    pub fn of_mesh(indices: usize) -> Self {
        Self::of(FOR_MESH_INDEX * indices as f64)
    }

    fn of(amount: f64) -> Self {
        Self {
            amount,
            ..Self::default()
        }
    }

    pub fn add(&mut self, other: Self) {
        self.amount += other.amount;
        self.timed_values += other.timed_values;
        self.timed_seconds += other.timed_seconds;
    }

    /// On all threads.
    pub fn seconds(self) -> f64 {
        let per_value = match self.timed_values {
            0.0 => USUAL_SECONDS,
            values => self.timed_seconds / values,
        };
        self.amount * per_value / rayon::current_num_threads() as f64
    }
}

/// One run of a field, of which a rehearsal coded a part.
pub struct Run {
    pub nodes: usize,
    pub windows: usize,
    /// Its values, over those that the rehearsal had.
    pub scale: f64,
    /// The usual size of the regions.
    pub region_nodes: f64,
    /// The guides that it tries.
    pub guides: usize,
}

impl Run {
    /// How many times as much the regions take as the blocks that they stand for.
    fn cost_of_rims(&self, cost_of_halving: f64) -> f64 {
        let doublings = (self.nodes.min(BLOCK_NODES) as f64 / self.region_nodes).log2();
        let series = RIM_DECAY * (1.0 - RIM_DECAY.powf(doublings)) / (1.0 - RIM_DECAY);
        cost_of_halving.max(1.0).powf(series)
    }

    /// Its bytes, and the work.
    pub fn cost(&self, rehearsal: &Rehearsal) -> (f64, Work) {
        let patches = || rehearsal.patches.iter();
        let sampled_values = patches().map(|own| own.coded_values as f64).sum::<f64>();
        let values = self.scale * sampled_values;
        let mut latents = self.scale * patches().map(|own| own.bytes as f64).sum::<f64>();
        let mut work = Work::of(FOR_TRYING_A_GUIDE * self.guides as f64);
        if let Some(neighbours) = rehearsal.neighbours {
            let is_light = neighbours <= LIGHT_NEIGHBOURS;
            latents /= self.cost_of_rims(rehearsal.cost_of_halving);
            for patch in patches().filter(|own| !is_light && own.steps.len() >= LEAST_TIMED_STEPS) {
                work.timed_values += patch.coded_values as f64;
                work.timed_seconds += patch.seconds;
            }
            let training = (latents / UNTRAINED_BYTES).log(FULL_TRAINING_BYTES / UNTRAINED_BYTES);
            let training = training.clamp(0.0, 1.0);
            work.amount += FOR_TRAINING * (latents / FULL_TRAINING_BYTES).sqrt().min(1.0);
            work.amount += FOR_STENCIL * self.nodes as f64;
            work.amount += values
                * if is_light {
                    FOR_LIGHT_WALK
                } else {
                    FOR_FULL_WALK
                };
            latents += training * (NETWORK_BYTES - (1.0 - AFTER_TRAINING) * latents);
        } else {
            work.amount += FOR_CORRECTIONS * values;
        }
        let units = self.windows * self.nodes.div_ceil(BLOCK_NODES).next_power_of_two();
        let header = rehearsal.header_bytes + rehearsal.header_bytes.min(DOUBLED_HEADER_BYTES);
        (latents + UNIT_BYTES * units as f64 + header as f64, work)
    }
}
