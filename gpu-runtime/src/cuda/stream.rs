//! The driver calls that enqueue work on a stream, apart from launches.

use crate::{Error, Result};
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaEvent, CudaStream, DriverError, result};
use std::sync::Arc;

#[derive(Clone, PartialEq)]
pub(crate) struct Stream(pub Arc<CudaStream>);

impl Stream {
    pub fn context(&self) -> sys::CUcontext {
        self.0.context().cu_ctx()
    }

    /// Binds the stream's context to this thread, and returns the stream's handle.
    #[inline]
    pub(super) fn bind_context(&self) -> Result<sys::CUstream> {
        // cudarc's own binding executes a locked instruction, which adds launch latency, and it
        // would consume an error that the application has yet to see.
        if result::ctx::get_current()? != Some(self.context()) {
            // SAFETY: the stream keeps its context alive.
            unsafe { result::ctx::set_current(self.context()) }?;
        }
        Ok(self.0.cu_stream())
    }

    /// Allocates memory for this stream's later work. Some GPUs, such as virtual ones, lack the
    /// stream-ordered allocator.
    pub fn allocate(&self, bytes: usize) -> Result<u64> {
        let (stream, is_ordered) = (self.bind_context()?, self.0.context().has_async_alloc());
        // SAFETY: the stream is alive, and nothing reads the memory as a Rust value.
        let address = unsafe {
            if is_ordered {
                result::malloc_async(stream, bytes)
            } else {
                result::malloc_sync(bytes)
            }
        };
        address.map_err(map_allocation_error(bytes))
    }

    /// # Safety
    ///
    /// `address` must be an allocation of the driver's, and all work that uses it must come before
    /// this point of the stream.
    pub unsafe fn free(&self, address: u64) {
        // This fails only if the context is lost, and then the memory is gone too.
        if !self.0.context().has_async_alloc() {
            // SAFETY: the work that uses it has ended.
            let _ = self.wait().map(|()| unsafe { result::free_sync(address) });
        } else if let Ok(stream) = self.bind_context() {
            // SAFETY: the stream frees it after the work that uses it.
            let _ = unsafe { result::free_async(address, stream) };
        }
    }

    /// # Safety
    ///
    /// The range must stay allocated until the stream has passed this point.
    pub unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees the range.
        Ok(unsafe { result::memset_d8_async(address, 0, bytes, self.bind_context()?) }?)
    }

    /// Copies between any two addresses, of the host or of this context.
    ///
    /// # Safety
    ///
    /// The ranges must not overlap, and must stay allocated until the stream has passed this point.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes > 0 {
            // SAFETY: the caller guarantees the ranges; the driver infers their memory types from
            // the addresses.
            unsafe { sys::cuMemcpyAsync(to, from, bytes, self.bind_context()?) }.result()?;
        }
        Ok(())
    }

    /// Copies and waits. `from` lies in the context of `source`, which may be another GPU's.
    ///
    /// # Safety
    ///
    /// The ranges must be allocated and disjoint.
    pub unsafe fn copy_from_peer(
        &self,
        to: u64,
        source: &Self,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        let (target_context, source_context) = (self.context(), source.context());
        if bytes > 0 {
            // SAFETY: the caller guarantees the ranges, and the wait follows immediately.
            unsafe {
                result::memcpy_peer_async(
                    target_context,
                    to,
                    source_context,
                    from,
                    bytes,
                    self.bind_context()?,
                )
            }?;
        }
        self.wait()
    }

    /// Makes later work wait for the latest recording of `event`.
    pub fn wait_for_event(&self, event: &CudaEvent) -> Result<()> {
        Ok(self.0.wait(event)?)
    }

    /// Makes later work wait for all work that is enqueued on `other`.
    pub fn join(&self, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Ok(self.0.join(&other.0)?) }
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        Ok(unsafe { result::stream::synchronize(self.bind_context()?) }?)
    }

    pub fn is_idle(&self) -> bool {
        // SAFETY: the stream is alive.
        self.bind_context()
            .is_ok_and(|stream| unsafe { sys::cuStreamQuery(stream) }.result().is_ok())
    }
}

/// Maps an allocation error to `OutOfMemory`. The driver reports an impossible size as an invalid
/// value.
pub(super) fn map_allocation_error(bytes: usize) -> impl Fn(DriverError) -> Error {
    move |error| match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE => {
            Error::OutOfMemory { bytes }
        }
        _ => error.into(),
    }
}
