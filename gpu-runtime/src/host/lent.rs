//! Zero-copy use of a buffer as an argument of cudarc and its libraries.

use super::allocation::Backing;
use super::faults::{Access, ByteRange, Usage, WorkKind};
use super::foreign::check_no_bool;
use super::recording;
use crate::cuda::Stream;
use crate::{Element, Error, Result, View};
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use std::sync::Arc;

/// Memory that cudarc can read, from [`Input::lend`](crate::Input::lend).
///
/// A library that works on the buffer's own [`cuda_stream`](crate::Device::cuda_stream) costs no
/// wait. On any other stream its call returns only when its work has ended.
pub struct Lent<'a, T> {
    view: View<'a, T>,
    stream: &'a Stream,
}

/// Memory that cudarc can write, from [`Output::lend_mut`](crate::Output::lend_mut).
pub struct LentMut<'a, T>(Lent<'a, T>);

impl<'a, T: Element> Lent<'a, T> {
    pub(super) fn new(view: View<'a, T>) -> Result<Self> {
        Self::with_usage(view, Usage::Read)
    }

    fn with_usage(view: View<'a, T>, usage: Usage) -> Result<Self> {
        recording::reject_if_recording(
            "hold another library's work",
            "call it before or after `replay`",
        )?;
        let (stream, memory) =
            (view.device.require_gpu()?, view.require_uncounted("lend")?.allocation);
        check_no_bool::<T>()?;
        if matches!(memory.backing, Backing::Borrowed) {
            return Err(Error::InvalidArgument(
                "this is a view of a slice of cudarc's; drop it, and pass the slice".into(),
            ));
        }
        let mut state = view.device.lock_state();
        view.order_access(usage, &mut state)?;
        memory.dependencies.iter().for_each(|dependencies| dependencies.mark_lent());
        let lent = Self { view, stream };
        lent.track_flow(usage);
        Ok(lent)
    }

    /// Records that the library may compute any of its outputs from any of its inputs.
    fn track_flow(&self, usage: Usage) {
        let (device, range) = (self.view.device, self.view.get_range());
        let accesses =
            [Access { range, usage }, Access { range: ByteRange::LIBRARY, usage: Usage::Write }];
        device.lock_faults().start_work(device.stream_index(), WorkKind::Copy, &accesses);
    }

    fn get_pointer<'b>(&self, stream: &'b CudaStream, usage: Usage) -> (u64, SyncOnDrop<'b>) {
        self.track_flow(usage);
        if *stream == *self.stream.0 {
            return (self.view.address(), SyncOnDrop::Sync(None));
        }
        // cudarc has no way to return an error from here; it keeps one for its next call.
        stream.context().record_err(stream.join(&self.stream.0));
        (self.view.address(), SyncOnDrop::sync_stream(stream))
    }
}

impl<'a, T: Element> LentMut<'a, T> {
    pub(super) fn new(view: View<'a, T>) -> Result<Self> {
        Lent::with_usage(view, Usage::Write).map(Self)
    }
}

impl<T: Element> DeviceSlice<T> for Lent<'_, T> {
    fn len(&self) -> usize {
        self.view.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream.0
    }
}

impl<T: Element> DeviceSlice<T> for LentMut<'_, T> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl<T: Element> DevicePtr<T> for Lent<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.get_pointer(stream, Usage::Read)
    }
}

impl<T: Element> DevicePtr<T> for LentMut<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.get_pointer(stream, Usage::Read)
    }
}

impl<T: Element> DevicePtrMut<T> for LentMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.get_pointer(stream, Usage::Write)
    }
}
