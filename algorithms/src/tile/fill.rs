//! Writes a tile with aligned vector stores.

use crate::alignment::find_vector_range;
use gpu_runtime::prelude::*;

/// Sets `target[i] = value(i)` with aligned vector stores. `threads` threads share the indices, and
/// this one has `rank`.
#[device]
pub fn fill_with<T: Element>(
    rank: u32,
    threads: u32,
    target: &mut Cells<T>,
    value: impl Fn(u32) -> T,
) {
    // A vector of more than 16 bytes takes several stores, which each fill only part of a sector.
    match size_of::<T>().trailing_zeros() {
        0..3 => fill_vectors::<T, 4>(rank, threads, target, value),
        3 => fill_vectors::<T, 2>(rank, threads, target, value),
        _ => fill_vectors::<T, 1>(rank, threads, target, value),
    }
}

#[device]
fn fill_vectors<T: Element, const VECTOR_WIDTH: usize>(
    rank: u32,
    threads: u32,
    target: &mut Cells<T>,
    value: impl Fn(u32) -> T,
) {
    let (len, (head, tail)) = (target.len() as u32, find_vector_range(target, VECTOR_WIDTH));
    let mut i = head + VECTOR_WIDTH as u32 * rank;
    while i < tail {
        target.store::<VECTOR_WIDTH>(
            i as usize,
            std::array::from_fn(|component| value(i + component as u32)),
        );
        i += VECTOR_WIDTH as u32 * threads;
    }
    // At most three elements precede or follow the vectors.
    if rank < head + len - tail {
        let i = if rank < head { rank } else { tail + rank - head };
        target[i as usize] = value(i);
    }
}
