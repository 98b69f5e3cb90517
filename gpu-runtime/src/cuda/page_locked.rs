//! Page-locked host memory, which the GPU can access directly.

use super::Stream;
use super::stream::map_allocation_error;
use crate::Result;
use cudarc::driver::{result, sys};

/// Zeroed bytes, which have the same address on the host and on the GPU.
pub(crate) struct PageLocked {
    pub address: u64,
    /// It keeps the context alive.
    stream: Stream,
}

impl PageLocked {
    /// # Safety
    ///
    /// The work that uses the memory must end before this is dropped.
    pub unsafe fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        stream.bind_context()?;
        // Not write-combined, as cudarc's is by default, which the host reads very slowly.
        let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the context is bound, and the write stays inside the new memory.
        let data = unsafe {
            let data =
                result::malloc_host(bytes.max(1), flags).map_err(map_allocation_error(bytes))?;
            data.cast::<u8>().write_bytes(0, bytes);
            data
        };
        Ok(Self { address: data.expose_provenance() as u64, stream: stream.clone() })
    }

    pub fn data<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }
}

impl Drop for PageLocked {
    fn drop(&mut self) {
        if self.stream.bind_context().is_ok() {
            // SAFETY: `new` allocated it, and its caller promised that no work uses it now.
            let _ = unsafe { result::free_host(self.data()) };
        }
    }
}
