//! Lossless floating-point values, each predicted from the tuple and the steps before it.
//!
//! Signs, exponents and the length of the mantissa's error are range coded. The bits below that
//! are noise, and go unmodelled into a stream of their own.

use crate::codec::range_coder::{BitModel, Coder, Decoder, Encoder, NumberModel};
use crate::error::{Result, ensure};
use crate::numeric::{fold_sign, unfold_sign};
use crate::record;
use crate::series::Scalar;

const PREDICTORS: usize = 6;
/// However well values are predicted, the streams hold a byte for this many.
const MOST_VALUES_PER_BYTE: usize = 1 << 12;

/// A stream of plain bits, lowest first.
#[derive(Default)]
struct PlainBits {
    bytes: Vec<u8>,
    at: usize,
}

impl PlainBits {
    /// Writes or reads the low `count` bits of `value`, at most 56.
    #[inline(always)]
    fn code<C: Coder>(&mut self, count: u32, value: u64) -> u64 {
        let (byte, shift, mask) = (self.at / 8, self.at % 8, (1 << count) - 1);
        self.at += count as usize;
        if self.bytes.len() < byte + 8 {
            self.bytes.resize(byte + 4096, 0);
        }
        let word = &mut self.bytes[byte..].as_chunks_mut::<8>().0[0];
        if C::ENCODES {
            *word = (u64::from_le_bytes(*word) | (value & mask) << shift).to_le_bytes();
        }
        u64::from_le_bytes(*word) >> shift & mask
    }
}

/// The shape of the values.
#[derive(Clone, Copy)]
struct Layout {
    is_double: bool,
    components: usize,
    /// Values per step.
    length: usize,
    /// Low mantissa bits that are zero in every value.
    padding: u32,
    /// Whether values are also predicted from their partners.
    is_matched: bool,
}

impl Layout {
    fn mantissa_bits(self) -> u32 {
        if self.is_double { 52 } else { 23 }
    }

    /// Sign, exponent, and mantissa without its padding.
    #[inline(always)]
    fn split(self, bits: u64) -> (bool, i64, i64) {
        let (mantissa, exponent) = if self.is_double { (52, 11) } else { (23, 8) };
        (
            bits >> (mantissa + exponent) != 0,
            (bits >> mantissa & ((1 << exponent) - 1)) as i64,
            ((bits & ((1 << mantissa) - 1)) >> self.padding) as i64,
        )
    }

    #[inline(always)]
    fn join(self, negative: bool, exponent: i64, mantissa: i64) -> u64 {
        let (mantissa_bits, exponent_bits) = if self.is_double { (52, 11) } else { (23, 8) };
        (u64::from(negative) << exponent_bits | exponent as u64 & ((1 << exponent_bits) - 1))
            << mantissa_bits
            | (mantissa as u64) << self.padding & ((1 << mantissa_bits) - 1)
    }

    /// As a number to predict from. NaN and infinities count as zero.
    #[inline(always)]
    fn number(self, bits: u64) -> f64 {
        let value = if self.is_double {
            f64::from_bits(bits)
        } else {
            f32::from_bits(bits as u32).into()
        };
        if value.is_finite() { value } else { 0.0 }
    }

    #[inline(always)]
    fn bits(self, prediction: f64) -> u64 {
        let prediction = if prediction.is_finite() {
            prediction
        } else {
            0.0
        };
        if self.is_double {
            prediction.to_bits()
        } else {
            (prediction as f32).to_bits().into()
        }
    }
}

/// For each value of a step, the earlier one that is closest in magnitude. A symmetric mesh has
/// nodes that mirror each other to many digits, step after step.
fn partners(step: &[u64], layout: Layout) -> Vec<usize> {
    let size = |at: usize| layout.number(step[at]).abs().to_bits();
    let mut sorted: Vec<_> = (0..step.len()).map(|at| (size(at), at)).collect();
    sorted.sort_unstable();
    // A list in order of magnitude, from which values leave from the last to the first.
    let mut links = vec![[None; 2]; step.len()];
    for pair in sorted.windows(2) {
        (links[pair[0].1][1], links[pair[1].1][0]) = (Some(pair[1].1), Some(pair[0].1));
    }
    let mut partners = vec![0; step.len()];
    for at in (1..step.len()).rev() {
        let [below, above] = links[at];
        partners[at] = below
            .into_iter()
            .chain(above)
            .min_by_key(|&other| size(other).abs_diff(size(at)))
            .unwrap_or(0);
        below.into_iter().for_each(|below| links[below][1] = above);
        above.into_iter().for_each(|above| links[above][0] = below);
    }
    partners
}

/// Codes `count` values: those in `values` when encoding, and into it when decoding.
fn code<C: Coder>(
    coder: &mut C,
    plain: &mut PlainBits,
    layout: Layout,
    values: &mut Vec<u64>,
    count: usize,
) {
    let Layout {
        components, length, ..
    } = layout;
    let width = layout.mantissa_bits() - layout.padding;
    let (mut zeros, mut signs, mut exponents) = (
        [BitModel::default(); 4],
        [BitModel::default(); 16],
        vec![NumberModel::default(); 16],
    );
    let mut lengths = vec![[BitModel::default(); 64]; 16];
    // For each place in a step: what every predictor has cost there lately, in bits.
    let mut costs: Vec<[u8; PREDICTORS]> = Vec::new();
    let (mut place, mut partner_of) = (0, Vec::new());
    for at in 0..count {
        if layout.is_matched && place == 0 && (at / length).is_power_of_two() {
            partner_of = partners(&values[at - length..at], layout);
        }
        if at < length {
            costs.push(
                costs
                    .get(at.wrapping_sub(components))
                    .copied()
                    .unwrap_or_default(),
            );
        }
        let back = |distance: usize| {
            at.checked_sub(distance)
                .map_or(0.0, |earlier| layout.number(values[earlier]))
        };
        let (beside, before, diagonal) = (
            back(components),
            back(length),
            back(length.saturating_add(components)),
        );
        let trend = before - back(2 * length);
        let (mirrored, scaled) = match partner_of.get(place).filter(|_| place > 0) {
            Some(&partner) => {
                let (now, then) = (back(place - partner), back(place - partner + length));
                (
                    if (then < 0.0) == (before < 0.0) {
                        now
                    } else {
                        -now
                    },
                    before * (now / then),
                )
            }
            None => (before + (beside - diagonal), before * (beside / diagonal)),
        };
        let predictions = [
            beside,
            before,
            before + trend,
            before + (beside - diagonal),
            mirrored,
            scaled,
        ]
        .map(|prediction| layout.bits(prediction));
        let (own, near) = (
            costs[place],
            costs[place.checked_sub(components).unwrap_or(place)],
        );
        let (cost, best) = (0..PREDICTORS)
            .map(|k| (3 * usize::from(own[k]) + usize::from(near[k]), k))
            .min()
            .unwrap_or_default();
        let context = (cost / 12).min(15);

        let value = if C::ENCODES { values[at] } else { 0 };
        let mut coded = 0;
        if !coder.bit(
            &mut zeros[usize::from(beside == 0.0) + 2 * usize::from(before == 0.0)],
            value == 0,
        ) {
            let (negative, exponent, mantissa) = layout.split(value);
            let (expected_negative, expected_exponent, expected_mantissa) =
                layout.split(predictions[best]);
            let flipped = coder.bit(&mut signs[context], negative != expected_negative);
            let rise = unfold_sign(coder.number(
                &mut exponents[context],
                fold_sign(exponent - expected_exponent),
            ));
            let mantissa = if flipped || rise != 0 {
                plain.code::<C>(width, mantissa as u64) as i64
            } else {
                let error = fold_sign(mantissa - expected_mantissa);
                let mut node = 1;
                for bit in (0..6).rev() {
                    node = 2 * node
                        + usize::from(coder.bit(
                            &mut lengths[context][node],
                            (64 - error.leading_zeros()) >> bit & 1 == 1,
                        ));
                }
                let below = (node as u32 - 64).min(54).checked_sub(1);
                expected_mantissa
                    + below.map_or(0, |below| {
                        unfold_sign(1 << below | plain.code::<C>(below, error))
                    })
            };
            coded = layout.join(
                expected_negative != flipped,
                expected_exponent.wrapping_add(rise),
                mantissa,
            );
            for (cost, prediction) in costs[place].iter_mut().zip(predictions) {
                *cost = (*cost
                    + (64 - (coded.abs_diff(prediction) >> layout.padding).leading_zeros()) as u8)
                    / 2;
            }
        }
        if !C::ENCODES {
            values.push(coded);
            if coder.exhausted() {
                return;
            }
        }
        place = if place + 1 == length { 0 } else { place + 1 };
    }
}

/// `bytes` holds steps of `length` values each.
pub fn encode(
    bytes: &[u8],
    scalar: Scalar,
    components: usize,
    length: usize,
    is_matched: bool,
) -> Vec<u8> {
    let mut values: Vec<u64> = bytes
        .chunks(scalar.size())
        .map(|value| {
            value
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        })
        .collect();
    let mut layout = Layout {
        is_double: scalar == Scalar::Float64,
        components,
        length,
        padding: 0,
        is_matched,
    };
    layout.padding = values
        .iter()
        .fold(1 << layout.mantissa_bits(), |all, value| all | value)
        .trailing_zeros();
    let (mut coder, mut plain, count) = (Encoder::default(), PlainBits::default(), values.len());
    code(&mut coder, &mut plain, layout, &mut values, count);
    plain
        .bytes
        .resize(plain.at.div_ceil(8).max(count / MOST_VALUES_PER_BYTE), 0);
    record::to_bytes(&(layout.padding as u8, coder.finish(), plain.bytes))
}

pub fn decode(
    data: &[u8],
    scalar: Scalar,
    components: usize,
    length: usize,
    count: usize,
    is_matched: bool,
) -> Result<Vec<u8>> {
    let (padding, modelled, bytes): (u8, Vec<u8>, Vec<u8>) = record::from_bytes(data)?;
    let layout = Layout {
        is_double: scalar == Scalar::Float64,
        components,
        length,
        padding: padding.into(),
        is_matched,
    };
    let is_sound =
        scalar.is_float() && layout.padding <= layout.mantissa_bits() && (length > 0 || count == 0);
    ensure!(
        is_sound && count / MOST_VALUES_PER_BYTE <= bytes.len(),
        Archive,
        "a chunk of exact arrays claims more than it holds"
    );
    let mut values = Vec::new();
    code(
        &mut Decoder::new(&modelled),
        &mut PlainBits { bytes, at: 0 },
        layout,
        &mut values,
        count,
    );
    Ok(if layout.is_double {
        bytemuck::cast_slice(&values).to_vec()
    } else {
        values
            .iter()
            .flat_map(|&bits| (bits as u32).to_le_bytes())
            .collect()
    })
}
