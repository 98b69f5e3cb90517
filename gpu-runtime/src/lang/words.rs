//! A value as the 32-bit words of its memory, for sending any type through atomics.

use crate::{Element, device};
use std::mem::MaybeUninit;

/// Returns the bytes of `value`. Padding has arbitrary values, as on the GPU.
fn as_bytes_mut<T: Element>(value: &mut MaybeUninit<T>) -> &mut [u8] {
    crate::cpu::freeze(value.as_mut_ptr().cast());
    // SAFETY: none of the bytes of `value` counts as uninitialised any more.
    unsafe { std::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>()) }
}

/// The 32-bit word `index` of `value`'s memory. Bytes past its end are zero, and padding is
/// arbitrary.
#[device]
#[track_caller]
#[unsafe(cuda(
    "auto words = rs::bits<rs::Array<u32, (sizeof($T) + 3) / 4>>($value);
    return rs::at(words, $index, $site);"
))]
#[unsafe(intrinsic(pure))]
pub fn word_of<T: Element>(value: T, index: usize) -> u32 {
    let () = vec![(); size_of::<T>().div_ceil(4)][index];
    let mut value = MaybeUninit::new(value);
    as_bytes_mut(&mut value)[4 * index..]
        .iter()
        .take(4)
        .rfold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// Builds a value from `word(0)`, `word(1)` and so on; the inverse of [`word_of()`]. A nonzero byte
/// in the position of a `bool` is `true`.
#[device]
#[unsafe(cuda(
    "rs::Array<u32, (sizeof($T) + 3) / 4> words;
    #pragma unroll
    for (usize i = 0; i < (sizeof($T) + 3) / 4; ++i) words.item[i] = $word(i);
    return rs::bits<$T>(words);"
))]
#[unsafe(intrinsic(result = Computed(Grid)))]
pub fn from_words<T: Element>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    for (index, chunk) in as_bytes_mut(&mut value).chunks_mut(4).enumerate() {
        chunk.copy_from_slice(&word(index).to_le_bytes()[..chunk.len()]);
    }
    // SAFETY: `repair` makes any bytes a valid element.
    unsafe {
        T::repair(value.as_mut_ptr());
        value.assume_init()
    }
}
