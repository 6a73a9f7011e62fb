//! Signed numbers as unsigned ones, so that small ones stay small.

/// Interleaves negative and positive numbers: 0, −1, 1, −2, …
#[inline(always)]
pub fn fold_sign(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub fn unfold_sign(folded: u64) -> i64 {
    (folded >> 1) as i64 ^ -((folded & 1) as i64)
}
