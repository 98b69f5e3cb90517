//! One thread's access to the elements and chunks of a `Cells`.

use gpu_runtime::from_words;
use gpu_runtime::prelude::*;

/// Returns a `T` of all zero bytes, as a placeholder for array elements that are never read.
#[device]
pub fn zeroed<T: Element>() -> T {
    from_words(|_| 0)
}

/// Whether a vector access moves a `T` in wider words than indexing does, as for `[u8; 4]`.
const fn has_wider_words<T>() -> bool {
    1 << (size_of::<T>() | 16).trailing_zeros() > align_of::<T>()
}

/// Returns `cells[index]`, loaded in the widest possible words.
#[device]
pub fn load_element<T: Element>(cells: &Cells<T>, index: usize) -> T {
    if const { has_wider_words::<T>() } && index < cells.len() {
        cells.load::<1>(index)[0]
    } else {
        cells[index]
    }
}

/// Sets `cells[index]` to `value`, stored in the widest possible words.
#[device]
pub fn store_element<T: Element>(cells: &mut Cells<T>, index: usize, value: T) {
    if const { has_wider_words::<T>() } && index < cells.len() {
        cells.store(index, [value])
    } else {
        cells[index] = value
    }
}

/// Stores the first `count` of `values`, or all four, at `cells[start..]`.
#[device]
pub fn store_four<T: Element>(cells: &mut Cells<T>, start: usize, count: usize, values: [T; 4]) {
    if count >= 4 {
        cells.store(start, values)
    } else {
        cells.store_strided(start, 1, count as u32, values)
    }
}

/// Returns the chunk `index` of `cells`, in chunks of `len` elements. It is empty past the end.
#[device]
pub fn get_chunk<T: Element>(cells: &Cells<T>, index: usize, len: usize) -> &Cells<T> {
    let start = cells.len().min(index * len);
    &cells[start..][..len.min(cells.len() - start)]
}

/// Like [`get_chunk()`], for writing.
#[device]
pub fn get_chunk_mut<T: Element>(cells: &mut Cells<T>, index: usize, len: usize) -> &mut Cells<T> {
    let start = cells.len().min(index * len);
    let len = len.min(cells.len() - start);
    &mut cells[start..][..len]
}
