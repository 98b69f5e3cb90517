//! Reads a tile into registers with aligned vector loads.

use crate::access::zeroed;
use crate::alignment::find_vector_range;
use gpu_runtime::prelude::*;

/// The number of bytes that a thread loads at once in [`for_each()`], if it has the registers.
pub const BYTES_IN_FLIGHT: usize = 128;

/// Calls `visit` for this thread's elements of `source`, in no fixed order, with up to `bytes` of
/// vector loads in flight. `source` must have fewer than 2^31 elements.
#[device]
pub fn for_each<T: Element>(block: Block, source: &Cells<T>, bytes: usize, visit: impl FnMut(T)) {
    match size_of::<T>() {
        1 => for_each_vector::<T, 16>(block, source, bytes.min(32), visit),
        2 => for_each_vector::<T, 8>(block, source, bytes, visit),
        _ => for_each_vector::<T, 4>(block, source, bytes, visit),
    }
}

#[device]
fn for_each_vector<T: Element, const VECTOR_WIDTH: usize>(
    block: Block,
    source: &Cells<T>,
    bytes: usize,
    mut visit: impl FnMut(T),
) {
    const MAX_VECTORS: usize = 4;
    let count = (bytes / size_of::<[T; VECTOR_WIDTH]>()).clamp(1, MAX_VECTORS) as u32;
    let (len, stride) = (source.len() as u32, VECTOR_WIDTH as u32 * block.size());
    let (head, tail) = find_vector_range(source, VECTOR_WIDTH);
    let mut first = head + VECTOR_WIDTH as u32 * block.rank();
    while first < tail {
        // A vector past the end reloads the first one, since a branch between the loads would
        // serialize them.
        let mut vectors = [[zeroed::<T>(); VECTOR_WIDTH]; MAX_VECTORS];
        #[unroll]
        for vector in 0..count {
            let index = first + vector * stride;
            vectors[vector as usize] =
                source.load(if index < tail { index } else { first } as usize);
        }
        #[unroll]
        for vector in 0..count {
            if first + vector * stride < tail {
                #[unroll]
                for component in 0..VECTOR_WIDTH {
                    visit(vectors[vector as usize][component]);
                }
            }
        }
        first += count * stride;
    }
    #[unroll(1)]
    for i in (block.rank()..head + len - tail).step_by(block.size() as usize) {
        visit(source[if i < head { i } else { tail + i - head } as usize]);
    }
}
