//! Finds the elements at which vector accesses and 16-byte copies are aligned.

use gpu_runtime::prelude::*;

/// Returns the maximum result of [`compute_alignment_offset()`], in elements.
pub const fn alignment_padding<T>() -> usize {
    15usize.unbounded_shr(size_of::<T>().trailing_zeros())
}

/// Returns the element count whose size is congruent to `bytes` modulo `modulus`, a power of two up
/// to 32.
#[device]
pub fn bytes_to_elements<T: Element>(bytes: usize, modulus: usize) -> usize {
    let power_of_two = const { size_of::<T>().trailing_zeros() };
    // Modulo 32, the seventh power of an odd number is its inverse.
    let inverse = const { ((size_of::<T>() >> size_of::<T>().trailing_zeros()) % 32).pow(7) % 32 };
    (bytes % modulus * inverse % modulus) >> power_of_two
}

/// Returns the number of elements of `cells` before the first aligned vector of `vector_width`
/// elements.
#[device]
pub fn count_until_aligned<T: Element>(cells: &Cells<T>, vector_width: usize) -> usize {
    let alignment = 1 << (vector_width * size_of::<T>()).trailing_zeros().min(4);
    bytes_to_elements::<T>(16 - cells.misalignment(16), alignment)
}

/// Returns the start and end index of the aligned vectors of `vector_width` elements in `cells`.
#[device]
pub fn find_vector_range<T: Element>(cells: &Cells<T>, vector_width: usize) -> (u32, u32) {
    let len = cells.len() as u32;
    let head = len.min(count_until_aligned(cells, vector_width) as u32);
    (head, len - (len - head) % vector_width as u32)
}

/// Returns the offset in `scratch` that has the same alignment as `source`, so that a copy between
/// them moves 16 bytes at a time.
#[device]
pub fn compute_alignment_offset<T: Element, S: Element>(
    scratch: &Cells<T>,
    source: &Cells<S>,
) -> usize {
    bytes_to_elements::<T>(16 + source.misalignment(16) - scratch.misalignment(16), 16)
}
