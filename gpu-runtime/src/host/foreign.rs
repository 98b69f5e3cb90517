//! Zero-copy conversions between cudarc's slices and buffers or views.

use super::allocation::{Allocation, Backing};
use super::dependencies::StreamDependencies;
use super::lock;
use super::view::ViewMut;
use crate::cuda::Stream;
use crate::{Buffer, Device, Element, Error, Input, Output, Result, View};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use cudarc::driver::{DevicePtr, DevicePtrMut, SyncOnDrop};
use std::marker::PhantomData;
use std::sync::Arc;

/// Anyone may implement `DevicePtr` with any address, so only cudarc's own types are trusted.
mod sealed {
    pub trait Sealed {}
}

/// cudarc's `CudaSlice`, `CudaView` and `CudaViewMut`.
pub trait CudarcSlice<T>: DevicePtr<T> + sealed::Sealed {}

/// cudarc's `CudaSlice` and `CudaViewMut`.
pub trait CudarcSliceMut<T>: DevicePtrMut<T> + sealed::Sealed {}

impl<T> sealed::Sealed for CudaSlice<T> {}
impl<T> sealed::Sealed for CudaView<'_, T> {}
impl<T> sealed::Sealed for CudaViewMut<'_, T> {}
impl<T> CudarcSlice<T> for CudaSlice<T> {}
impl<T> CudarcSlice<T> for CudaView<'_, T> {}
impl<T> CudarcSlice<T> for CudaViewMut<'_, T> {}
impl<T> CudarcSliceMut<T> for CudaSlice<T> {}
impl<T> CudarcSliceMut<T> for CudaViewMut<'_, T> {}

/// A slice of cudarc's as an [`Input`], from [`Device::view_of`].
pub struct Foreign<'a, T> {
    /// It is dropped first, which makes the stream follow all uses.
    allocation: Arc<Allocation>,
    len: usize,
    /// Dropped second, which updates cudarc's own event tracking.
    _release: SyncOnDrop<'a>,
    element: PhantomData<T>,
}

/// A slice of cudarc's as an [`Output`], from [`Device::view_of_mut`].
pub struct ForeignMut<'a, T>(Foreign<'a, T>);

impl Device {
    /// Lets kernels and algorithms read a slice of cudarc's, after the work that cudarc started on
    /// it. The slice may be of any stream in this device's context.
    pub fn view_of<'a, T: Element>(
        &'a self,
        slice: &'a impl CudarcSlice<T>,
    ) -> Result<Foreign<'a, T>> {
        let (stream, owner) = self.get_streams(slice.stream())?;
        self.wrap_foreign(stream, owner, slice.len(), slice.device_ptr(&stream.0))
    }

    /// Like [`view_of`](Self::view_of), for writing. The slice itself cannot be poisoned, so call
    /// [`sync`](Self::sync) to learn of a fault before you trust it.
    pub fn view_of_mut<'a, T: Element>(
        &'a self,
        slice: &'a mut impl CudarcSliceMut<T>,
    ) -> Result<ForeignMut<'a, T>> {
        check_no_bool::<T>()?;
        let ((stream, owner), len) = (self.get_streams(slice.stream())?, slice.len());
        self.wrap_foreign(stream, owner, len, slice.device_ptr_mut(&stream.0)).map(ForeignMut)
    }

    /// Makes a slice of cudarc's into a buffer of this stream.
    pub fn adopt<T: Element>(&self, slice: CudaSlice<T>) -> Result<Buffer<T>> {
        let (stream, owner) = self.get_streams(slice.stream())?;
        // From here on its own stream follows all of its uses.
        let (len, bytes, address) = (slice.len(), slice.num_bytes(), slice.leak());
        stream.join(&owner)?;
        let backing = if address == 0 { Backing::Nothing } else { Backing::Adopted };
        Ok(Buffer::from_raw_parts(
            Arc::new(Allocation::from_raw_parts(self, address, bytes, backing)),
            len,
        ))
    }

    /// This device's stream, and that of a slice.
    fn get_streams(&self, owner: &Arc<CudaStream>) -> Result<(&Stream, Stream)> {
        let owner = Stream(owner.clone());
        let Some(stream) = self.stream().filter(|stream| stream.context() == owner.context())
        else {
            return Err(Error::WrongDevice(
                "the slice is of another CUDA context; use `Device::from_cudarc` with its stream"
                    .into(),
            ));
        };
        Ok((stream, owner))
    }

    fn wrap_foreign<'a, T>(
        &self,
        stream: &Stream,
        owner: Stream,
        len: usize,
        (address, release): (u64, SyncOnDrop<'a>),
    ) -> Result<Foreign<'a, T>> {
        let mut memory =
            Allocation::from_raw_parts(self, address, len * size_of::<T>(), Backing::Borrowed);
        memory.dependencies = Some(StreamDependencies::of_foreign_memory(stream, owner)?);
        Ok(Foreign { allocation: Arc::new(memory), len, _release: release, element: PhantomData })
    }
}

impl<T: Element> Buffer<T> {
    /// Waits, and makes the buffer into a slice of cudarc's on the same stream. That fails, and
    /// drops the buffer, if it is poisoned or a graph uses it.
    pub fn into_cudarc(self) -> Result<CudaSlice<T>> {
        let (device, len) = (self.device().clone(), self.len());
        let stream = device.require_gpu()?;
        check_no_bool::<T>()?;
        let mut memory = Arc::into_inner(self.allocation).ok_or_else(|| {
            Error::InvalidArgument("a graph uses this buffer; drop the graph, or `lend` it".into())
        })?;
        memory.dependencies.as_ref().map_or(Ok(()), StreamDependencies::join_into_owner)?;
        let latest = device.get_latest_number();
        stream.wait()?;
        device
            .resolve_completed(latest)?
            .report_read(device.stream_index(), &[memory.get_whole_range()])?;
        // cudarc would panic below on an error that it has kept from an earlier call.
        stream.0.context().check_err()?;
        if let Backing::Pool(block) = std::mem::replace(&mut memory.backing, Backing::Nothing) {
            lock(&device.context().pool).subtract_used(&block);
        }
        // SAFETY: the memory is the driver's, or none, and has `len` elements for which any bits
        // are valid. No work on it is in flight, and nothing here frees it any more.
        Ok(unsafe { stream.0.upgrade_device_ptr(memory.address, len) })
    }
}

impl Device {
    pub(super) fn require_gpu(&self) -> Result<&Stream> {
        self.stream().ok_or_else(|| {
            Error::WrongDevice("cudarc cannot use the CPU device's memory; open a GPU".into())
        })
    }
}

/// Rejects element types with invalid bit patterns, since cudarc downloads bytes without validating
/// them.
pub(super) fn check_no_bool<T: Element>() -> Result<()> {
    if T::HAS_BOOL {
        return Err(Error::InvalidArgument(format!(
            "cannot share `{}` with cudarc, which does not validate a `bool`; use `u8`",
            std::any::type_name::<T>()
        )));
    }
    Ok(())
}

impl<T: Element> Input<T> for Foreign<'_, T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        View::new(&self.allocation, self.len, None)
    }
}

impl<T: Element> Input<T> for ForeignMut<'_, T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        self.0.view()
    }
}

impl<T: Element> Output<T> for ForeignMut<'_, T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0.view())
    }
}
