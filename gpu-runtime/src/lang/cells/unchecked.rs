//! Accesses that are unchecked on a GPU. The CPU device still checks them.

use super::get_max_word_size;
use crate::{Cells, Element, FaultKind, cpu, device};

#[device]
impl<T: Element> Cells<T> {
    /// `self[index]`, with no bounds check on a GPU.
    ///
    /// # Safety
    ///
    /// `index` must be less than the length.
    #[track_caller]
    #[unsafe(cuda("return rs::read($self.item[$index]);"))]
    pub unsafe fn get_unchecked(&self, index: usize) -> T {
        // SAFETY: `get_element_pointer` checks the index.
        unsafe { cpu::load(self.get_element_pointer(index)) }
    }

    /// `self[index] = value`, with no bounds check on a GPU.
    ///
    /// # Safety
    ///
    /// `index` must be less than the length.
    #[track_caller]
    #[unsafe(cuda("$self.item[$index] = $value;"))]
    pub unsafe fn set_unchecked(&mut self, index: usize, value: T) {
        // SAFETY: `get_element_pointer` checks the index.
        unsafe { cpu::store(self.get_element_pointer(index), value) }
    }

    /// [`load`](Self::load), with no bounds or alignment check on a GPU.
    ///
    /// # Safety
    ///
    /// The elements must exist, and their address must be a multiple of the largest power of two,
    /// up to 16, that divides their size in bytes. See [`misalignment`](Self::misalignment).
    #[track_caller]
    #[unsafe(cuda(
        "return rs::memory::load_words<rs::memory::Word<${get_access_size::<T, N>()}>, false, $Return>($self.item + $start);"
    ))]
    pub unsafe fn load_aligned<const N: usize>(&self, start: usize) -> [T; N] {
        assert_aligned(self.get_array_pointer::<N>(start));
        self.load(start)
    }

    /// [`store`](Self::store), with no bounds or alignment check on a GPU.
    ///
    /// # Safety
    ///
    /// As for [`load_aligned`](Self::load_aligned).
    #[track_caller]
    #[unsafe(cuda(
        "rs::memory::store_words<rs::memory::Word<${get_access_size::<T, N>()}>, false>($self.item + $start, $values);"
    ))]
    pub unsafe fn store_aligned<const N: usize>(&mut self, start: usize, values: [T; N]) {
        assert_aligned(self.get_array_pointer::<N>(start));
        self.store(start, values);
    }
}

fn get_access_size<T, const N: usize>() -> Result<usize, String> {
    match size_of::<[T; N]>() {
        0 => Err("an aligned load or store must move at least one byte".into()),
        bytes => Ok(bytes),
    }
}

#[track_caller]
fn assert_aligned<T>(pointer: *mut T) {
    let word_size = get_max_word_size::<T>();
    if let misalignment @ 1.. = pointer.addr() % word_size {
        let message = format!(
            "misaligned access: the word size is {word_size} bytes, and the address is {misalignment} past a multiple of {word_size}"
        );
        cpu::fail(FaultKind::Misaligned, message);
    }
}
