//! Sizes tiles and batches from the size of an element, and estimates what fits in the cache.

use gpu_runtime::prelude::*;

/// The cache capacity per multiprocessor that is assumed to persist from one kernel to the next.
const CACHED_BYTES: usize = 128 << 10;

/// Returns the number of `T` that fit in `bytes`, but at least 1 and at most `max_count`.
pub const fn count_items_fitting<T>(bytes: usize, max_count: usize) -> usize {
    match bytes.checked_div(size_of::<T>()) {
        Some(0) => 1,
        Some(count) if count < max_count => count,
        _ => max_count,
    }
}

/// Like [`count_items_fitting()`], rounded down to a power of two.
pub const fn count_items_fitting_pow2<T>(bytes: usize, max_count: usize) -> usize {
    count_items_fitting::<T>(bytes, max_count).isolate_highest_one()
}

/// Estimates the number of registers that hold a `T`. Each narrow field takes one.
pub const fn count_registers<T>() -> usize {
    size_of::<T>() / if align_of::<T>() < 4 { align_of::<T>() } else { 4 }
}

/// Whether `len` elements stay in the cache between kernels.
pub fn fits_in_cache<T>(device: &Device, len: usize) -> bool {
    len * size_of::<T>() <= CACHED_BYTES * device.info().multiprocessors
}
