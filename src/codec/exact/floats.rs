//! Lossless floating-point values, each predicted from the tuple and the steps before it.
//!
//! Signs, exponents and the length of the mantissa's error are range coded. The bits below that
//! are noise, and go unmodelled into a stream of their own.
//!
//! The predictors and the constants are frozen. See "Predicted floats" in `spec/exact.md`.

use crate::codec::range_coder::{BitModel, Coder, Decoder, Encoder, NumberModel};
use crate::error::{Result, ensure};
use crate::numeric::{fold_sign, unfold_sign};

use crate::series::Scalar;

const PREDICTORS: usize = 6;
/// A predictor's cost at a value's own place counts this many times that at the tuple before.
const OWN_COST_WEIGHT: usize = 3;
/// The least cost chooses among this many sets of models, in steps of [`COST_PER_CONTEXT`].
const CONTEXTS: usize = 16;
const COST_PER_CONTEXT: usize = 12;
/// The bit length of a mantissa's error is coded in this many bits, and held to [`LONGEST_ERROR`].
const LENGTH_BITS: u32 = 6;
const LENGTHS: usize = 1 << LENGTH_BITS;
const LONGEST_ERROR: u32 = 54;
/// However well values are predicted, the streams hold a byte for this many.
const MOST_VALUES_PER_BYTE: usize = 1 << 12;

/// A recurrence's further weights do not count.
pub const MOST_RECURRENCE_WEIGHTS: usize = 12;

/// What the last two predictors draw on.
#[derive(Clone, Copy)]
pub enum Extra<'a> {
    None,
    Partners,
    /// For each step, the weights of the earlier ones.
    Recurrence(&'a [Vec<f64>]),
}

/// What each predictor has cost lately at one place, in bits.
type Costs = [u8; PREDICTORS];

#[inline(always)]
fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

#[inline(always)]
fn bit_length(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// A stream of plain bits, lowest first.
#[derive(Default)]
struct PlainBits {
    bytes: Vec<u8>,
    at: usize,
}

impl PlainBits {
    /// Bytes added at a time. Not frozen.
    const GROWTH: usize = 4096;

    /// Writes or reads the low `count` bits of `value`, at most 56.
    #[inline(always)]
    fn code<C: Coder>(&mut self, count: u32, value: u64) -> u64 {
        let byte = self.at / 8;
        let shift = self.at % 8;
        let mask = low_bits(count);
        self.at += count as usize;
        if self.bytes.len() < byte + 8 {
            self.bytes.resize(byte + Self::GROWTH, 0);
        }
        let word = &mut self.bytes[byte..].as_chunks_mut::<8>().0[0];
        if C::ENCODES {
            *word = (u64::from_le_bytes(*word) | (value & mask) << shift).to_le_bytes();
        }
        u64::from_le_bytes(*word) >> shift & mask
    }
}

/// A float taken apart.
struct Parts {
    is_negative: bool,
    exponent: i64,
    /// Without its padding.
    mantissa: i64,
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
}

impl Layout {
    #[inline(always)]
    fn mantissa_bits(self) -> u32 {
        if self.is_double { 52 } else { 23 }
    }

    #[inline(always)]
    fn exponent_bits(self) -> u32 {
        if self.is_double { 11 } else { 8 }
    }

    #[inline(always)]
    fn split(self, bits: u64) -> Parts {
        let head = bits >> self.mantissa_bits();
        let mantissa = bits & low_bits(self.mantissa_bits());
        Parts {
            is_negative: head >> self.exponent_bits() != 0,
            exponent: (head & low_bits(self.exponent_bits())) as i64,
            mantissa: (mantissa >> self.padding) as i64,
        }
    }

    #[inline(always)]
    fn join(self, parts: Parts) -> u64 {
        let exponent = parts.exponent as u64 & low_bits(self.exponent_bits());
        let head = u64::from(parts.is_negative) << self.exponent_bits() | exponent;
        let mantissa = (parts.mantissa as u64) << self.padding & low_bits(self.mantissa_bits());
        head << self.mantissa_bits() | mantissa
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
        let (_, below) = pair[0];
        let (_, above) = pair[1];
        links[below][1] = Some(above);
        links[above][0] = Some(below);
    }
    let mut partners = vec![0; step.len()];
    for at in (1..step.len()).rev() {
        let [below, above] = links[at];
        partners[at] = below
            .into_iter()
            .chain(above)
            .min_by_key(|&other| size(other).abs_diff(size(at)))
            .unwrap_or(0);
        if let Some(below) = below {
            links[below][1] = above;
        }
        if let Some(above) = above {
            links[above][0] = below;
        }
    }
    partners
}

struct Predictions {
    /// As bits of the values' own type.
    bits: [u64; PREDICTORS],
    /// Which are zero, of the values in the tuple before and in the step before.
    zero_context: usize,
}

/// The value that follows `earlier`, from its own at the steps before.
#[inline(always)]
fn recur(earlier: &[u64], weights: &[f64], layout: Layout) -> f64 {
    let own = earlier
        .iter()
        .rev()
        .skip(layout.length - 1)
        .step_by(layout.length);
    let mut own = own.map(|&bits| layout.number(bits));
    let latest = own.next().unwrap_or(0.0);
    let terms = own.zip(weights).take(MOST_RECURRENCE_WEIGHTS);
    latest + terms.fold(0.0, |sum, (value, weight)| sum + (value - latest) * weight)
}

/// Predicts the value that follows `earlier`. Its partner, if it has one, is `partner_distance` back.
/// `recurred` is what a recurrence says of it, and said of the tuple before.
#[inline(always)]
fn predict(
    earlier: &[u64],
    partner_distance: Option<usize>,
    recurred: Option<[f64; 2]>,
    layout: Layout,
) -> Predictions {
    let back = |distance: usize| {
        let at = earlier.len().checked_sub(distance);
        at.map_or(0.0, |at| layout.number(earlier[at]))
    };
    let beside = back(layout.components);
    let before = back(layout.length);
    let diagonal = back(layout.length.saturating_add(layout.components));
    let trend = before - back(2 * layout.length);
    let parallel = before + (beside - diagonal);
    let (mirrored, growth) = match partner_distance {
        Some(distance) => {
            let now = back(distance);
            let then = back(distance + layout.length);
            let had_same_sign = (then < 0.0) == (before < 0.0);
            let mirrored = if had_same_sign { now } else { -now };
            (mirrored, now / then)
        }
        None => (parallel, beside / diagonal),
    };
    let [fifth, sixth] = match recurred {
        Some([own, at_beside]) => [own, own + (beside - at_beside)],
        None => [mirrored, before * growth],
    };
    let predictions = [beside, before, before + trend, parallel, fifth, sixth];
    Predictions {
        bits: predictions.map(|prediction| layout.bits(prediction)),
        zero_context: usize::from(beside == 0.0) + 2 * usize::from(before == 0.0),
    }
}

/// The first predictor with the least cost, and the context that its cost gives.
#[inline(always)]
fn cheapest(own: Costs, near: Costs) -> (usize, usize) {
    let cost = |k: usize| OWN_COST_WEIGHT * usize::from(own[k]) + usize::from(near[k]);
    let (least, best) = (0..PREDICTORS)
        .map(|k| (cost(k), k))
        .min()
        .unwrap_or_default();
    (best, (least / COST_PER_CONTEXT).min(CONTEXTS - 1))
}

/// The models of one context, for how a value that is not zero differs from its prediction.
#[derive(Clone)]
struct ErrorModels {
    sign: BitModel,
    exponent: NumberModel,
    /// A binary tree with its root at 1.
    length: [BitModel; LENGTHS],
}

impl ErrorModels {
    fn new() -> Self {
        Self {
            sign: BitModel::default(),
            exponent: NumberModel::default(),
            length: [BitModel::default(); LENGTHS],
        }
    }

    #[inline(always)]
    fn code<C: Coder>(
        &mut self,
        coder: &mut C,
        plain: &mut PlainBits,
        layout: Layout,
        prediction: u64,
        value: u64,
    ) -> u64 {
        let wanted = layout.split(value);
        let expected = layout.split(prediction);
        let is_flipped = coder.bit(&mut self.sign, wanted.is_negative != expected.is_negative);
        let rise = fold_sign(wanted.exponent - expected.exponent);
        let rise = unfold_sign(coder.number(&mut self.exponent, rise));
        let mantissa = if is_flipped || rise != 0 {
            let width = layout.mantissa_bits() - layout.padding;
            plain.code::<C>(width, wanted.mantissa as u64) as i64
        } else {
            let error = wanted.mantissa - expected.mantissa;
            expected.mantissa + self.code_mantissa_error(coder, plain, error)
        };
        layout.join(Parts {
            is_negative: expected.is_negative != is_flipped,
            exponent: expected.exponent.wrapping_add(rise),
            mantissa,
        })
    }

    #[inline(always)]
    fn code_mantissa_error<C: Coder>(
        &mut self,
        coder: &mut C,
        plain: &mut PlainBits,
        error: i64,
    ) -> i64 {
        let folded = fold_sign(error);
        let mut node = 1;
        for place in (0..LENGTH_BITS).rev() {
            let wanted = bit_length(folded) >> place & 1 == 1;
            let bit = coder.bit(&mut self.length[node], wanted);
            node = 2 * node + usize::from(bit);
        }
        let length = ((node - LENGTHS) as u32).min(LONGEST_ERROR);
        // The leading one follows from the length.
        match length.checked_sub(1) {
            Some(below) => unfold_sign(1 << below | plain.code::<C>(below, folded)),
            None => 0,
        }
    }
}

/// Codes `count` values: those in `values` when encoding, and into it when decoding.
fn code<C: Coder>(
    coder: &mut C,
    plain: &mut PlainBits,
    layout: Layout,
    extra: Extra,
    values: &mut Vec<u64>,
    count: usize,
) {
    let Layout {
        components, length, ..
    } = layout;
    let mut zeros = [BitModel::default(); 4];
    let mut errors = vec![ErrorModels::new(); CONTEXTS];
    // For each place in a step.
    let mut costs: Vec<Costs> = Vec::new();
    let mut partner_of = Vec::new();
    // At each place of this step so far.
    let mut recurrences = Vec::new();
    let mut place = 0;
    for at in 0..count {
        if matches!(extra, Extra::Partners) && place == 0 && (at / length).is_power_of_two() {
            partner_of = partners(&values[at - length..at], layout);
        }
        if at < length {
            let inherited = costs.get(at.wrapping_sub(components));
            costs.push(inherited.copied().unwrap_or_default());
        }
        let partner = partner_of.get(place).filter(|_| place > 0);
        let partner_distance = partner.map(|partner| place - partner);
        let near = place.checked_sub(components).unwrap_or(place);
        let mut recurred = None;
        if let Extra::Recurrence(weights) = extra {
            let weights = weights.get(at / length).map_or(&[][..], Vec::as_slice);
            recurrences.truncate(place);
            recurrences.push(recur(&values[..at], weights, layout));
            recurred = Some([recurrences[place], recurrences[near]]);
        }
        let predictions = predict(&values[..at], partner_distance, recurred, layout);
        let (best, context) = cheapest(costs[place], costs[near]);

        let value = if C::ENCODES { values[at] } else { 0 };
        let is_zero = coder.bit(&mut zeros[predictions.zero_context], value == 0);
        let mut coded = 0;
        if !is_zero {
            coded = errors[context].code(coder, plain, layout, predictions.bits[best], value);
            for (cost, prediction) in costs[place].iter_mut().zip(predictions.bits) {
                let error = coded.abs_diff(prediction) >> layout.padding;
                *cost = (*cost + bit_length(error) as u8) / 2;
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

#[derive(Clone, Debug)]
pub struct Streams {
    /// The low bits that are zero in every value.
    pub padding: u8,
    /// Range coded.
    pub modelled: Vec<u8>,
    /// The bits that no model could predict.
    pub plain: Vec<u8>,
}

/// `bytes` holds steps of `length` values each.
pub fn encode(
    bytes: &[u8],
    scalar: Scalar,
    components: usize,
    length: usize,
    extra: Extra,
) -> Streams {
    let little_endian = |value: &[u8]| {
        let highest_first = value.iter().rev();
        highest_first.fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    };
    let mut values: Vec<u64> = bytes.chunks(scalar.size()).map(little_endian).collect();
    let mut layout = Layout {
        is_double: scalar == Scalar::Float64,
        components,
        length,
        padding: 0,
    };
    layout.padding = values
        .iter()
        .fold(1 << layout.mantissa_bits(), |all, value| all | value)
        .trailing_zeros();
    let mut coder = Encoder::default();
    let mut plain = PlainBits::default();
    let count = values.len();
    code(&mut coder, &mut plain, layout, extra, &mut values, count);
    let plain_size = plain.at.div_ceil(8).max(count / MOST_VALUES_PER_BYTE);
    plain.bytes.resize(plain_size, 0);
    Streams {
        padding: layout.padding as u8,
        modelled: coder.finish(),
        plain: plain.bytes,
    }
}

pub fn decode(
    streams: &Streams,
    scalar: Scalar,
    components: usize,
    length: usize,
    count: usize,
    extra: Extra,
) -> Result<Vec<u8>> {
    let layout = Layout {
        is_double: scalar == Scalar::Float64,
        components,
        length,
        padding: streams.padding.into(),
    };
    let is_sound =
        scalar.is_float() && layout.padding <= layout.mantissa_bits() && (length > 0 || count == 0);
    ensure!(
        is_sound && count / MOST_VALUES_PER_BYTE <= streams.plain.len(),
        Archive,
        "a chunk of exact arrays claims more than it holds"
    );
    let mut values = Vec::new();
    let mut coder = Decoder::new(&streams.modelled);
    let mut plain = PlainBits {
        bytes: streams.plain.clone(),
        at: 0,
    };
    code(&mut coder, &mut plain, layout, extra, &mut values, count);
    Ok(if layout.is_double {
        bytemuck::cast_slice(&values).to_vec()
    } else {
        values
            .iter()
            .flat_map(|&bits| (bits as u32).to_le_bytes())
            .collect()
    })
}
