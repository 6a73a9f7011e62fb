//! Parity that mends one burst of damage in a payload.
//!
//! The payload is cut into stripes, each with a checksum. The even stripes are XORed into one
//! parity stripe and the odd ones into another, so a burst may straddle two neighbours. A payload
//! of at most two stripes is thereby simply stored twice.

use xxhash_rust::xxh3::xxh3_64;

const MOST_STRIPES: u64 = 64;
const SHORTEST_STRIPE: u64 = 128;
const CHECKSUM_BYTES: usize = 4;

fn stripe_bytes(length: u64) -> u64 {
    length.div_ceil(MOST_STRIPES).max(SHORTEST_STRIPE)
}

/// The size of the parity for a payload of `length` bytes.
pub fn size(length: u64) -> u64 {
    let stripe = stripe_bytes(length);
    length.div_ceil(stripe) * CHECKSUM_BYTES as u64 + length.min(2 * stripe)
}

fn checksum(stripe: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (xxh3_64(stripe) as u32).to_le_bytes()
}

fn xor_into(sum: &mut [u8], bytes: &[u8]) {
    sum.iter_mut()
        .zip(bytes)
        .for_each(|(sum, byte)| *sum ^= byte);
}

/// The two parity stripes, then the checksums.
pub fn compute(payload: &[u8]) -> Vec<u8> {
    let stripe = stripe_bytes(payload.len() as u64) as usize;
    let mut parity = vec![0; payload.len().min(2 * stripe)];
    payload
        .chunks(2 * stripe)
        .for_each(|pair| xor_into(&mut parity, pair));
    parity.extend(payload.chunks(stripe).flat_map(checksum));
    parity
}

/// Rebuilds the stripes whose checksums fail. The caller checks whether that was enough.
pub fn mend(payload: &mut [u8], parity: &[u8]) {
    let stripe = stripe_bytes(payload.len() as u64) as usize;
    let (sums, checksums) = parity.split_at(payload.len().min(2 * stripe));
    let mut difference = compute(payload);
    xor_into(&mut difference, sums);
    for (index, (bytes, expected)) in payload
        .chunks_mut(stripe)
        .zip(checksums.chunks(CHECKSUM_BYTES))
        .enumerate()
    {
        if checksum(bytes) != expected {
            xor_into(bytes, &difference[index % 2 * stripe..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_one_stripe_is_mended_anywhere() {
        for length in [1, 127, 200, 257, 9000, 100_001] {
            let payload: Vec<u8> = (0..length).map(|i| (i * i / 7) as u8).collect();
            let parity = compute(&payload);
            assert_eq!(parity.len() as u64, size(length));
            for start in (0..length as usize).step_by(length as usize / 50 + 1) {
                let mut damaged = payload.clone();
                damaged
                    .iter_mut()
                    .skip(start)
                    .take(stripe_bytes(length) as usize)
                    .for_each(|byte| *byte = !*byte);
                mend(&mut damaged, &parity);
                assert_eq!(damaged, payload);
            }
        }
    }
}
