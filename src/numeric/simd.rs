//! The run-time choice of instruction set.

use std::sync::atomic::{AtomicBool, Ordering};

static ENABLED: AtomicBool = AtomicBool::new(true);

/// Turns SIMD on or off for the whole process. Results are the same; only the speed changes.
pub fn set_simd(enabled: bool) {
    ENABLED.store(enabled, Ordering::Relaxed);
}

/// Runs `kernel` compiled for the best instruction set that this processor has.
///
/// Only inlined code is recompiled, so mark the closure and all it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    let arch = if ENABLED.load(Ordering::Relaxed) {
        pulp::Arch::new()
    } else {
        pulp::Arch::Scalar
    };
    arch.dispatch(kernel)
}

/// Whether [`vectorised`] has 32 registers that each hold a whole [`Lanes`](super::Lanes).
pub fn has_wide_registers() -> bool {
    #[cfg(target_arch = "x86_64")]
    return ENABLED.load(Ordering::Relaxed) && pulp::x86::V4::is_available();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Stops the compiler from vectorising the loop around this call. Where the body already works on
/// whole vectors, it would otherwise gather and scatter across them, at a fifth of the speed.
#[inline(always)]
#[allow(unsafe_code, reason = "Rust has no safe way to say this")]
pub(super) fn keep_loop_scalar() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn avx2() -> Option<pulp::x86::V3> {
    pulp::x86::V3::try_new().filter(|_| ENABLED.load(Ordering::Relaxed))
}

/// Asks for `values` to be brought into the cache.
#[inline(always)]
pub fn prefetch(values: &[super::Lanes]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = avx2() {
        for line in values {
            simd.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
                std::ptr::from_ref(line).cast(),
            );
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}

/// The one kernel that the compiler does not vectorise by itself: four 8×8 transposes.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn transpose(
    simd: pulp::x86::V3,
    rows: &[super::Lanes; 16],
    columns: &mut [super::Lanes; 16],
) {
    use std::arch::x86_64::__m256;
    let avx = simd.avx;
    let rows: &[__m256] = bytemuck::cast_slice(rows);
    let columns: &mut [__m256] = bytemuck::cast_slice_mut(columns);
    for (top, left) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut quarters = [[avx._mm256_setzero_ps(); 4]; 2];
        for (half, quarter) in quarters.iter_mut().enumerate() {
            let first = 16 * top + 8 * half + left;
            let [a, b, c, d] = [
                rows[first],
                rows[first + 2],
                rows[first + 4],
                rows[first + 6],
            ];
            let low = [avx._mm256_unpacklo_ps(a, b), avx._mm256_unpacklo_ps(c, d)];
            let high = [avx._mm256_unpackhi_ps(a, b), avx._mm256_unpackhi_ps(c, d)];
            *quarter = [
                avx._mm256_shuffle_ps::<0x44>(low[0], low[1]),
                avx._mm256_shuffle_ps::<0xee>(low[0], low[1]),
                avx._mm256_shuffle_ps::<0x44>(high[0], high[1]),
                avx._mm256_shuffle_ps::<0xee>(high[0], high[1]),
            ];
        }
        for i in 0..4 {
            columns[16 * left + 2 * i + top] =
                avx._mm256_permute2f128_ps::<0x20>(quarters[0][i], quarters[1][i]);
            columns[16 * left + 2 * i + 8 + top] =
                avx._mm256_permute2f128_ps::<0x31>(quarters[0][i], quarters[1][i]);
        }
    }
}
