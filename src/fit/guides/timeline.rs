//! A track's steps, with a place for each that is missing, so that later beats stay in phase.

/// A longer gap is left closed.
const MOST_MISSING_STEPS: u64 = 1024;

#[derive(Default)]
pub struct Timeline {
    numbers: Vec<i64>,
    /// The solver steps between the last two saved ones.
    latest_stride: Option<u64>,
    /// The last of those that came twice running.
    usual_stride: Option<u64>,
}

impl Timeline {
    pub fn numbers(&self) -> &[i64] {
        &self.numbers
    }

    /// Takes a step that is later than all so far, and returns its place.
    pub fn push(&mut self, number: i64) -> usize {
        if let Some(&before) = self.numbers.last() {
            let stride = number.abs_diff(before);
            if self.latest_stride.replace(stride) == Some(stride) {
                self.usual_stride = Some(stride);
            }
            let usual = self.usual_stride.unwrap_or(stride);
            if stride.is_multiple_of(usual) && stride / usual <= MOST_MISSING_STEPS {
                let missing = (1..stride / usual).map(|k| before.wrapping_add_unsigned(k * usual));
                self.numbers.extend(missing);
            }
        }
        self.numbers.push(number);
        self.numbers.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(numbers: &[i64]) -> Vec<i64> {
        let mut timeline = Timeline::default();
        for &number in numbers {
            timeline.push(number);
        }
        timeline.numbers
    }

    #[test]
    fn only_gaps_in_even_steps_are_filled() {
        assert_eq!(filled(&[0, 5, 10, 25, 30]), [0, 5, 10, 15, 20, 25, 30]);
        assert_eq!(filled(&[0, 1, 2, 4, 6, 8]), [0, 1, 2, 3, 4, 6, 8]);
        for uneven in [[0, 3, 9, 12], [0, 5, 10, 22], [0, 1, 2, i64::MAX]] {
            assert_eq!(filled(&uneven), uneven);
        }
    }
}
