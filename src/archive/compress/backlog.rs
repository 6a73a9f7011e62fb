//! Decides when the steps that wait are coded, and when they leave memory until then.

use super::options::Options;
use crate::net::Model;

/// The most steps that wait at once, however small they are.
const MOST_STEPS: usize = 512;
/// Steps that do not fit in memory wait until there are this many, which then share their stencils.
const STAGED_STEPS: usize = 128;
/// Coding after a multiple of this many steps keeps windows whole.
const WHOLE_WINDOW: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Wait,
    Stage,
    Code,
}

pub struct Backlog {
    /// Of the series that has just had one.
    pub steps: usize,
    /// Of all series, in memory or not.
    pub bytes: usize,
    /// Of that last step.
    pub step_bytes: usize,
    pub is_staged: bool,
}

impl Backlog {
    pub fn next_move(&self, options: &Options) -> Move {
        let memory = options.memory;
        let is_full = self.bytes >= memory;
        let ends_window = self.steps.is_multiple_of(WHOLE_WINDOW);
        let is_long = self.steps >= STAGED_STEPS;
        if self.steps >= MOST_STEPS || (is_full && ends_window && (is_long || !self.is_staged)) {
            return Move::Code;
        }
        // A coordinate network trains on all of its steps at once.
        if options.model != Model::Field {
            return if self.bytes / 2 >= memory {
                Move::Code
            } else {
                Move::Wait
            };
        }
        // Where no window will fit, there is no use in filling memory first.
        let will_overflow = self.step_bytes > memory / WHOLE_WINDOW && self.bytes >= memory / 4;
        if self.is_staged || will_overflow || (is_full && !is_long) {
            Move::Stage
        } else {
            Move::Wait
        }
    }
}
