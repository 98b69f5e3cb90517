//! Prefetching into the L2 cache.

use crate::{Cells, Element, device};

#[device]
impl<T: Element> Cells<T> {
    /// Prefetches these cells of global memory into the L2 cache. It is only a hint: it does not
    /// block, and does not count as an access. One thread can prefetch a whole tile.
    #[unsafe(cuda(
        r#"usize start = (usize($self.item) + 15) / 16 * 16, end = usize($self.item + $self.len) / 16 * 16;
        if (!__isGlobal($self.item) || start >= end) return;
        #if __CUDA_ARCH__ >= 900
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(start), "r"(u32(end - start)));
        #else
        for (; start < end; start += 128) asm volatile("prefetch.global.L2 [%0];" :: "l"(start));
        #endif"#
    ))]
    pub fn prefetch(&self) {}
}
