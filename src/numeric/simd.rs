//! The choice of vector instructions, made at run time.

use bytemuck::{cast_slice, pod_read_unaligned};
use pulp::{Arch, Simd};

/// The widest instruction set that this processor has.
#[inline]
pub(crate) fn arch() -> Arch {
    #[cfg(test)]
    if let Some(arch) = testing::FORCED.get() {
        return arch;
    }
    Arch::new()
}

/// Compiles `work` once for each instruction set and runs the best.
///
/// The closure and all that it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    arch().dispatch(work)
}

/// Whether any value passes the test, with no early exit to hinder vector instructions.
pub(crate) fn any(values: &[f64], test: impl Fn(f64) -> bool) -> bool {
    vectorized(
        #[inline(always)]
        || values.iter().fold(false, |found, &value| found | test(value)),
    )
}

/// One register of `values`, from `first` on.
#[inline(always)]
pub(crate) fn load<S: Simd>(values: &[u32], first: usize) -> S::u32s {
    pod_read_unaligned(cast_slice(&values[first..][..S::U32_LANES]))
}

/// The reverse of [`load`].
#[inline(always)]
pub(crate) fn store<S: Simd>(values: &mut [u32], first: usize, vector: S::u32s) {
    values[first..][..S::U32_LANES].copy_from_slice(cast_slice(&[vector]));
}

/// Room in `buffer` for `rows` rows, none of which straddles two cache lines.
pub(crate) fn aligned_rows<const N: usize>(buffer: &mut Vec<u32>, rows: usize) -> &mut [[u32; N]] {
    const PER_LINE: usize = 16;
    if buffer.len() < N * rows + PER_LINE {
        *buffer = vec![0; N * rows + PER_LINE];
    }
    let skip = buffer.as_ptr().align_offset(4 * PER_LINE).min(PER_LINE);
    buffer[skip..][..N * rows].as_chunks_mut().0
}

#[cfg(test)]
pub(crate) mod testing {
    use super::Arch;
    use std::cell::Cell;

    thread_local!(pub(super) static FORCED: Cell<Option<Arch>> = const { Cell::new(None) });

    /// Runs `test` on two threads under each instruction set that this processor has.
    pub(crate) fn for_each_arch(test: impl Fn() + Sync) {
        let arches = [
            Some(Arch::Scalar),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Arch::V3),
            Some(Arch::new()),
        ];
        for arch in arches.into_iter().flatten() {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(2);
            let pool = pool.start_handler(move |_| FORCED.set(Some(arch)));
            pool.build().unwrap().install(&test);
        }
    }
}
