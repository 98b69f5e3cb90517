//! Strided loads and stores, with one bounds check.

use super::cells::get_word_size_at;
use crate::{Cells, Element, cpu, device, from_words};
use std::panic::Location;

#[device]
impl<T: Element> Cells<T> {
    /// Loads the `min(count, N)` elements `start`, `start + stride` and so on. The rest of the
    /// array is zeroed.
    ///
    /// An element of narrow fields, or of over 16 bytes, moves in words as in [`load`](Self::load).
    #[track_caller]
    #[unsafe(cuda(
        "$T* first = rs::memory::strided<${N}>($self, $start, $stride, $count, $site);
        return rs::memory::load_strided<${N}>(first, $stride, $count);"
    ))]
    pub fn load_strided<const N: usize>(&self, start: usize, stride: u32, count: u32) -> [T; N] {
        let mut values = [from_words(|_| 0); N];
        for (value, index) in values.iter_mut().zip(iter_indices::<N>(start, stride, count)).rev() {
            let pointer = self.get_element_pointer(index);
            // SAFETY: `get_element_pointer` checks the index.
            *value = unsafe { cpu::load_words(pointer, get_strided_word_size(pointer)) };
        }
        values
    }

    /// Writes the first `count` of `values` where [`load_strided`](Self::load_strided) reads them.
    #[track_caller]
    #[unsafe(cuda(
        "$T* first = rs::memory::strided<${N}>($self, $start, $stride, $count, $site);
        rs::memory::store_strided(first, $stride, $count, $values);"
    ))]
    pub fn store_strided<const N: usize>(
        &mut self,
        start: usize,
        stride: u32,
        count: u32,
        values: [T; N],
    ) {
        if let Some(last) = iter_indices::<N>(start, stride, count).next_back() {
            self.get_element_pointer(last);
        }
        for (value, index) in values.into_iter().zip(iter_indices::<N>(start, stride, count)) {
            let pointer = self.get_element_pointer(index);
            // SAFETY: `get_element_pointer` checks the index.
            unsafe {
                cpu::store_words(pointer, value, get_strided_word_size(pointer), Location::caller())
            };
        }
    }
}

/// Returns the word size with which the GPU accesses the element at `pointer`.
fn get_strided_word_size<T>(pointer: *mut T) -> usize {
    if align_of::<T>() < 4 || size_of::<T>() > 16 {
        get_word_size_at(pointer)
    } else {
        align_of::<T>()
    }
}

fn iter_indices<const N: usize>(
    start: usize,
    stride: u32,
    count: u32,
) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
    (0..N.min(count as usize)).map(move |i| start.saturating_add(i * stride as usize))
}
