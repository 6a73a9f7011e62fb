//! An adaptive binary range coder. Encoder and decoder share one trait, so that each model is
//! written once for both directions.
//!
//! Every constant is frozen. See "The range coder" in `spec/arithmetic.md`.

use std::hint::select_unpredictable;

/// A chance is a whole number of parts in [`CERTAIN`].
const CHANCE_BITS: u32 = 16;
pub const CERTAIN: u32 = 1 << CHANCE_BITS;
const EVEN: u32 = CERTAIN / 2;
/// A model keeps this many bits below those of its chance, so that small updates add up.
const FINE_BITS: u32 = 15;
/// How many bits of evidence a model's even start is worth.
const FIRST_EVIDENCE: u32 = 2;
/// Past this many bits a model forgets at a steady rate.
const MEMORY: u32 = 1023;
/// The greatest bit length of a number.
const LONGEST: usize = 64;
/// A number's bits are modelled while those before them come to less than this.
const PREFIXES: usize = 4;
/// A range under this takes in another byte.
const LEAST_RANGE: u32 = 1 << 24;

/// The chance that a bit is one, and how much evidence stands behind it.
#[derive(Clone, Copy)]
pub struct BitModel {
    /// In units of 2⁻³¹.
    one: i32,
    seen: u32,
}

impl Default for BitModel {
    fn default() -> Self {
        Self {
            one: (EVEN << FINE_BITS) as i32,
            seen: FIRST_EVIDENCE,
        }
    }
}

impl BitModel {
    /// A model that starts at `chance`, held as firmly as if it had seen `seen` bits.
    pub fn expecting(chance: f32, seen: u32) -> Self {
        let parts = (chance * CERTAIN as f32) as i32;
        Self {
            one: parts.clamp(1, CERTAIN as i32 - 1) << FINE_BITS,
            seen,
        }
    }

    #[inline(always)]
    fn chance(self) -> u32 {
        (self.one >> FINE_BITS) as u32 | 1
    }

    #[inline(always)]
    fn learn(&mut self, bit: bool) {
        let target = if bit { i32::MAX } else { 0 };
        let slowness = (self.seen | 1).ilog2();
        self.one += (target - self.one) >> slowness;
        self.seen += u32::from(self.seen <= MEMORY);
    }
}

/// Models for a whole number of any size: its bit length in unary, then its two leading bits.
#[derive(Clone)]
pub struct NumberModel {
    longer: [BitModel; LONGEST],
    leading: [[BitModel; PREFIXES]; LONGEST + 1],
}

impl Default for NumberModel {
    fn default() -> Self {
        Self {
            longer: [BitModel::default(); LONGEST],
            leading: [[BitModel::default(); PREFIXES]; LONGEST + 1],
        }
    }
}

/// Every method takes the value to write and returns the value coded. A decoder ignores the first.
pub trait Coder {
    const ENCODES: bool;

    /// Codes a bit that is one with `chance` in [`CERTAIN`].
    fn code(&mut self, chance: u32, bit: bool) -> bool;

    /// The same for a caller who branches on the bit, so that what follows need not wait for it.
    #[inline(always)]
    fn code_branching(&mut self, chance: u32, bit: bool) -> bool {
        self.code(chance, bit)
    }

    /// Runs `work` on a copy that nothing else can see, which the compiler can keep out of memory.
    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(self);
    }

    /// Whether the stream ended before its reader did.
    fn exhausted(&self) -> bool {
        false
    }

    #[inline(always)]
    fn bit(&mut self, model: &mut BitModel, bit: bool) -> bool {
        let bit = self.code(model.chance(), bit);
        model.learn(bit);
        bit
    }

    /// As [`Self::bit`], for a caller who branches on it.
    #[inline(always)]
    fn gate(&mut self, model: &mut BitModel, bit: bool) -> bool {
        if self.code_branching(model.chance(), bit) {
            model.learn(true);
            true
        } else {
            model.learn(false);
            false
        }
    }

    /// The low `count` bits of `value`, highest first, each at even odds.
    #[inline(always)]
    fn even_bits(&mut self, count: u32, value: u64) -> u64 {
        let mut coded = 0;
        for place in (0..count).rev() {
            let bit = self.code(EVEN, value >> place & 1 == 1);
            coded = coded << 1 | u64::from(bit);
        }
        coded
    }

    #[inline(always)]
    fn number(&mut self, model: &mut NumberModel, value: u64) -> u64 {
        let mut length = 0;
        while length < LONGEST as u32
            && self.bit(&mut model.longer[length as usize], value >> length != 0)
        {
            length += 1;
        }
        if length == 0 {
            return 0;
        }
        let leading = &mut model.leading[length as usize];
        let mut coded = 1;
        let mut left = length - 1;
        while left > 0 && coded < PREFIXES as u64 {
            left -= 1;
            let bit = self.bit(&mut leading[coded as usize], value >> left & 1 == 1);
            coded = coded << 1 | u64::from(bit);
        }
        coded << left | self.even_bits(left, value)
    }
}

/// The upper part of `range`, which stands for a one.
#[inline(always)]
fn part_for_one(range: u32, chance: u32) -> u32 {
    ((u64::from(range) * u64::from(chance)) >> CHANCE_BITS) as u32
}

pub struct Encoder {
    low: u32,
    range: u32,
    bytes: Vec<u8>,
}

impl Default for Encoder {
    fn default() -> Self {
        Self {
            low: 0,
            range: u32::MAX,
            bytes: Vec::new(),
        }
    }
}

impl Encoder {
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(self.low.to_be_bytes());
        self.bytes
    }

    fn carry(&mut self) {
        for byte in self.bytes.iter_mut().rev() {
            *byte = byte.wrapping_add(1);
            if *byte != 0 {
                break;
            }
        }
    }
}

impl Coder for Encoder {
    const ENCODES: bool = true;

    #[inline(always)]
    fn code(&mut self, chance: u32, bit: bool) -> bool {
        let split = part_for_one(self.range, chance);
        let zero_range = self.range - split;
        let (low, carried) = self.low.overflowing_add(if bit { zero_range } else { 0 });
        self.low = low;
        self.range = if bit { split } else { zero_range };
        if carried {
            self.carry();
        }
        while self.range < LEAST_RANGE {
            self.bytes.push((self.low >> 24) as u8);
            self.low <<= 8;
            self.range <<= 8;
        }
        bit
    }
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    offset: u32,
    range: u32,
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let offset = bytes
            .first_chunk()
            .map_or(0, |first| u32::from_be_bytes(*first));
        Self {
            offset,
            range: u32::MAX,
            bytes,
            at: 4,
        }
    }

    #[inline(always)]
    fn refill(&mut self) {
        while self.range < LEAST_RANGE {
            let byte = self.bytes.get(self.at).copied().unwrap_or(0);
            self.offset = self.offset << 8 | u32::from(byte);
            self.at += 1;
            self.range <<= 8;
        }
    }
}

impl Coder for Decoder<'_> {
    const ENCODES: bool = false;

    #[inline(always)]
    fn code(&mut self, chance: u32, _: bool) -> bool {
        let split = part_for_one(self.range, chance);
        let zero_range = self.range - split;
        let bit = self.offset >= zero_range;
        self.offset -= select_unpredictable(bit, zero_range, 0);
        self.range = select_unpredictable(bit, split, zero_range);
        self.refill();
        bit
    }

    #[inline(always)]
    fn code_branching(&mut self, chance: u32, _: bool) -> bool {
        let split = part_for_one(self.range, chance);
        let zero_range = self.range - split;
        if self.offset < zero_range {
            self.range = zero_range;
            self.refill();
            return false;
        }
        self.offset -= zero_range;
        self.range = split;
        self.refill();
        true
    }

    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        let mut copy = *self;
        work(&mut copy);
        *self = copy;
    }

    fn exhausted(&self) -> bool {
        self.at > self.bytes.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_round_trip() {
        let values: Vec<u64> = (0..5000u64)
            .map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (i % 64))
            .chain([u64::MAX])
            .collect();
        let mut encoder = Encoder::default();
        let mut model = NumberModel::default();
        for &value in &values {
            assert_eq!(encoder.number(&mut model, value), value);
        }
        let bytes = encoder.finish();
        let mut decoder = Decoder::new(&bytes);
        let mut model = NumberModel::default();
        for &value in &values {
            assert_eq!(decoder.number(&mut model, 0), value);
        }
        assert!(!decoder.exhausted());
    }
}
