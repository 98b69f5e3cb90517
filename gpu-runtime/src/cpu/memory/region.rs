//! Allocations of the CPU device.

use super::ElementType;
use super::initialization::InitializationBitmap;
use std::alloc::{self, Layout};
use std::cell::LazyCell;
use std::ptr::NonNull;
use std::sync::Arc;

/// The alignment of a GPU buffer.
const ALIGNMENT: usize = 256;

/// Zeroed bytes, aligned as on the GPU.
pub(crate) struct Region {
    allocation: NonNull<u8>,
    layout: Layout,
    /// `None` with checks off.
    pub(super) initialization: Option<Arc<InitializationBitmap>>,
}

// SAFETY: a region owns its bytes, and exposes only raw pointers to them.
unsafe impl Send for Region {}
// SAFETY: `&self` exposes only raw pointers, whose users are responsible for their accesses.
unsafe impl Sync for Region {}

impl Region {
    pub fn new(bytes: usize, is_checked: bool) -> Option<Self> {
        // The allocator returns untouched zero pages only for small alignments, so `data` aligns.
        let layout = Layout::array::<u8>(bytes.checked_add(ALIGNMENT)?).ok()?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        let mut region = Self { allocation, layout, initialization: None };
        region.initialization =
            is_checked.then(|| Arc::new(InitializationBitmap::new(region.data().addr(), bytes)));
        Some(region)
    }

    pub fn data(&self) -> *mut u8 {
        self.allocation.as_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT))
    }

    /// Makes all bytes count as unwritten again.
    pub fn mark_unwritten(&self) {
        if let Some(initialization) = &self.initialization {
            initialization.reset();
        }
    }

    /// Records that the host wrote these bytes.
    pub fn mark_written(&self, address: usize, bytes: usize) {
        if let Some(initialization) = &self.initialization {
            initialization.mark(address, bytes);
        }
    }

    /// Returns the index of the first of the `len` elements at `address` that has an uninitialized
    /// byte other than padding. With checks off there is none.
    pub fn find_uninitialized(
        &self,
        address: usize,
        len: usize,
        element: ElementType,
    ) -> Option<usize> {
        let padding = LazyCell::new(|| element.ty.find_padding());
        let addresses =
            self.initialization.as_ref()?.iter_uninitialized(address, len * element.size);
        let offset =
            addresses.map(|byte| byte - address).find(|offset| !padding[offset % element.size])?;
        Some(offset / element.size)
    }

    /// Records that the bytes at `to` are now copies of those at `from` in `source`.
    pub fn mark_copied(&self, to: usize, source: &Self, from: usize, bytes: usize) {
        self.mark_written(to, bytes);
        if let Some((target, source)) =
            self.initialization.as_ref().zip(source.initialization.as_ref())
        {
            source
                .iter_uninitialized(from, bytes)
                .for_each(|address| target.unmark(address - from + to));
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) }
    }
}
