//! Subslices of cells whose bounds checks and addressing use 32-bit arithmetic.

use crate::{Cells, Element, device};

#[device]
impl<T: Element> Cells<T> {
    /// The `len` elements from `start` on, or as many of them as there are.
    ///
    /// In a hot loop this is cheaper to index than `cells[start..]`: the compiler knows that its
    /// length has 32 bits, and computes its address once.
    pub fn window(&self, start: usize, len: u32) -> &Self {
        let start = start.min(self.len());
        self.get_opaque_subslice(start, (self.len() - start).min(len as usize) as u32)
    }

    /// As [`window`](Self::window), for writing.
    pub fn window_mut(&mut self, start: usize, len: u32) -> &mut Self {
        let start = start.min(self.len());
        self.get_opaque_subslice(start, (self.len() - start).min(len as usize) as u32)
    }

    // The empty `asm` is an optimization barrier: it keeps the compiler from rematerializing the
    // address and `len`.
    #[unsafe(cuda(
        r#"$T* first = $self.item + $start;
        asm("" : "+r"($len));
        if (!__isShared(first) && __isGlobal(first)) {
        usize address = __cvta_generic_to_global(first);
        asm("" : "+l"(address));
        first = ($T*)__cvta_global_to_generic(address);
        }
        return {first, $len};"#
    ))]
    #[unsafe(intrinsic(pure))]
    fn get_opaque_subslice(&self, start: usize, len: u32) -> &mut Self {
        self.get_subslice(start..start + len as usize)
    }
}
