//! An adaptive binary range coder. Encoder and decoder share one trait, so that each model is
//! written once for both directions.

/// The chance that a bit is one, and how much evidence stands behind it.
#[derive(Clone, Copy)]
pub struct BitModel {
    /// In units of 2⁻³¹.
    one: i32,
    seen: u32,
}

/// Past this many bits a model forgets at a steady rate.
const MEMORY: u32 = 1023;

impl Default for BitModel {
    fn default() -> Self {
        Self {
            one: 1 << 30,
            seen: 2,
        }
    }
}

impl BitModel {
    /// A model that starts at `chance`, held as firmly as if it had seen `seen` bits.
    pub fn expecting(chance: f32, seen: u32) -> Self {
        Self {
            one: ((chance * 65536.0) as i32).clamp(1, 65535) << 15,
            seen,
        }
    }

    #[inline(always)]
    fn chance(self) -> u32 {
        (self.one >> 15) as u32 | 1
    }

    #[inline(always)]
    fn learn(&mut self, bit: bool) {
        let target = if bit { i32::MAX } else { 0 };
        self.one += (target - self.one) >> (self.seen | 1).ilog2();
        self.seen += u32::from(self.seen <= MEMORY);
    }
}

/// Models for a whole number of any size: its bit length in unary, then its two leading bits.
#[derive(Clone)]
pub struct NumberModel {
    longer: [BitModel; 64],
    leading: [[BitModel; 4]; 65],
}

impl Default for NumberModel {
    fn default() -> Self {
        Self {
            longer: [BitModel::default(); 64],
            leading: [[BitModel::default(); 4]; 65],
        }
    }
}

/// Every method takes the value to write and returns the value coded. A decoder ignores the first.
pub trait Coder {
    const ENCODES: bool;

    /// Codes a bit that is one with `chance` in 65536.
    fn code(&mut self, chance: u32, bit: bool) -> bool;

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

    /// The low `count` bits of `value`, highest first, each at even odds.
    #[inline(always)]
    fn even_bits(&mut self, count: u32, value: u64) -> u64 {
        let mut coded = 0;
        for place in (0..count).rev() {
            coded = coded << 1 | u64::from(self.code(1 << 15, value >> place & 1 == 1));
        }
        coded
    }

    fn number(&mut self, model: &mut NumberModel, value: u64) -> u64 {
        let mut length = 0;
        while length < 64 && self.bit(&mut model.longer[length as usize], value >> length != 0) {
            length += 1;
        }
        if length == 0 {
            return 0;
        }
        let (mut coded, mut left) = (1, length - 1);
        while left > 0 && coded < 4 {
            left -= 1;
            let bit = self.bit(
                &mut model.leading[length as usize][coded as usize],
                value >> left & 1 == 1,
            );
            coded = coded << 1 | u64::from(bit);
        }
        coded << left | self.even_bits(left, value)
    }
}

const TOP: u32 = 1 << 24;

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
        let split = ((u64::from(self.range) * u64::from(chance)) >> 16) as u32;
        let carried;
        (self.low, carried) = self
            .low
            .overflowing_add(if bit { self.range - split } else { 0 });
        self.range = if bit { split } else { self.range - split };
        if carried {
            self.carry();
        }
        while self.range < TOP {
            self.bytes.push((self.low >> 24) as u8);
            self.low <<= 8;
            self.range <<= 8;
        }
        bit
    }
}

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
}

impl Coder for Decoder<'_> {
    const ENCODES: bool = false;

    #[inline(always)]
    fn code(&mut self, chance: u32, _: bool) -> bool {
        let split = ((u64::from(self.range) * u64::from(chance)) >> 16) as u32;
        let zero_range = self.range - split;
        let bit = self.offset >= zero_range;
        self.offset -= if bit { zero_range } else { 0 };
        self.range = if bit { split } else { zero_range };
        while self.range < TOP {
            self.offset =
                self.offset << 8 | u32::from(self.bytes.get(self.at).copied().unwrap_or(0));
            self.at += 1;
            self.range <<= 8;
        }
        bit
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
        let (mut encoder, mut model) = (Encoder::default(), NumberModel::default());
        values
            .iter()
            .for_each(|&value| assert_eq!(encoder.number(&mut model, value), value));
        let bytes = encoder.finish();
        let (mut decoder, mut model) = (Decoder::new(&bytes), NumberModel::default());
        values
            .iter()
            .for_each(|&value| assert_eq!(decoder.number(&mut model, 0), value));
        assert!(!decoder.exhausted());
    }
}
