//! Borrowed parts of buffers, and the traits of whatever a kernel can read or write.

use super::allocation::Allocation;
use crate::{Buffer, Counted, Device, Element, Error, Lent, LentMut, OwnedBuffer, Pinned, Result};
use std::marker::PhantomData;
use std::ops::{Bound, Deref, RangeBounds};
use std::sync::Arc;

/// A part of a buffer, borrowed for reading.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    pub(super) allocation: &'a Arc<Allocation>,
    /// The stream on which work runs that names no other. It is one of the allocation's device.
    pub(super) device: &'a Device,
    start: usize,
    len: usize,
    /// The length on the device, if it has one; `len` is then only a bound.
    pub(super) count: Option<&'a Buffer<usize>>,
    element: PhantomData<T>,
}

/// A part of a buffer, borrowed for writing.
pub struct ViewMut<'a, T>(pub(super) View<'a, T>);

/// A [`View`] of a [`Counted`], which [`Counted::on`] returns.
#[derive(Clone, Copy)]
pub struct CountedView<'a, T>(pub(super) View<'a, T>);

impl<'a, T> Deref for CountedView<'a, T> {
    type Target = View<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a, T: Element> View<'a, T> {
    pub(super) fn new(
        allocation: &'a Arc<Allocation>,
        len: usize,
        count: Option<&'a Buffer<usize>>,
    ) -> Self {
        Self { allocation, device: &allocation.device, start: 0, len, count, element: PhantomData }
    }

    pub(super) fn with_stream(self, device: &'a Device) -> Result<Self> {
        device.check_same_device(self.device, "self").map(|()| Self { device, ..self })
    }

    /// The number of elements; for a [`Counted`], its capacity.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the true length lives on the device.
    pub fn is_counted(&self) -> bool {
        self.count.is_some()
    }

    /// Returns all [`len`](Self::len) elements, and the count if the length lives on the device.
    pub fn into_parts(self) -> (Self, Option<View<'a, usize>>) {
        let count = self.count.map(|count| View { device: self.device, ..count.view() });
        (Self { count: None, ..self }, count)
    }

    /// Returns the first `count[0]` of the [`len`](Self::len) elements. `count` replaces any
    /// earlier count, and must have one element.
    pub fn with_count(self, count: &'a Buffer<usize>) -> Result<Self> {
        count.check_count(self.device).map(|()| Self { count: Some(count), ..self })
    }

    /// Returns at most the first `max_len` elements. Unlike [`slice`](Input::slice), it keeps a
    /// count.
    pub fn truncate(self, max_len: usize) -> Self {
        Self { len: self.len.min(max_len), ..self }
    }

    /// The address of the first element on its device. Nothing orders the work that uses it, as
    /// [`lend`](Input::lend) does.
    pub fn address(&self) -> u64 {
        self.allocation.address + (self.start * size_of::<T>()) as u64
    }

    pub(super) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub(super) fn require_uncounted(self, action: &str) -> Result<Self> {
        let create_error = || {
            Error::InvalidArgument(format!(
                "cannot {action} a buffer whose length lives on the device; use its parts"
            ))
        };
        self.count.is_none().then_some(self).ok_or_else(create_error)
    }

    pub(super) fn subview(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::InvalidArgument(format!(
                "the range {start}..{end} does not fit a buffer of length {}",
                self.len
            )));
        }
        Ok(Self { start: self.start + start, len: end - start, ..self.require_uncounted("slice")? })
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// As [`View::len`].
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// As [`View::into_parts`], for a kernel that writes the elements and their count.
    pub fn into_parts(self) -> (Self, Option<ViewMut<'a, usize>>) {
        let (items, count) = self.0.into_parts();
        (Self(items), count.map(ViewMut))
    }

    /// As [`View::with_count`]. It borrows `count` mutably, since
    /// [`into_parts`](Self::into_parts) can then write it.
    pub fn with_count(self, count: &'a mut Buffer<usize>) -> Result<Self> {
        self.0.with_count(count).map(Self)
    }

    /// As [`View::truncate`].
    pub fn truncate(self, max_len: usize) -> Self {
        Self(self.0.truncate(max_len))
    }
}

/// Memory that a kernel can read: a buffer, a part of one, or a reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory of `{T}`",
    note = "pass `&buffer`, `buffer.slice(..)?` or another `Input<{T}>`; `device.upload` makes a buffer"
)]
pub trait Input<T: Element> {
    /// The type of a result with one `U` for each element: `Counted<U>` for a [`Counted`], and
    /// `Buffer<U>` for the others.
    type Owned<U: Element>: OwnedBuffer<U>;

    /// All of it, borrowed.
    fn view(&self) -> View<'_, T>;

    /// The device that holds it, as the stream on which algorithms and copies run for it.
    fn device(&self) -> &Device {
        self.view().device
    }

    /// The same memory, for algorithms and copies on another [stream](Device::new_stream) of its
    /// device. A launch names its own stream, and needs none of this.
    fn on<'a>(&'a self, stream: &'a Device) -> Result<View<'a, T>> {
        self.view().with_stream(stream)
    }

    /// A part of it.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().subview(range)
    }

    /// Waits, and copies the elements to the host.
    fn to_vec(&self) -> Result<Vec<T>> {
        let view = self.view();
        view.read(view.read_len()?)
    }

    /// Starts a copy of the elements to those of `target` from `start` on, with no wait.
    fn download_to(&self, target: &mut Pinned<T>, start: usize) -> Result<()> {
        target.download(start, self.view())
    }

    /// The same memory as cudarc's `DevicePtr`, for cuBLAS, NCCL and the like to read.
    fn lend(&self) -> Result<Lent<'_, T>> {
        Lent::new(self.view())
    }
}

/// Memory that a kernel can write: a buffer, a part of one, or a `&mut` to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory of `{T}` that a kernel may write",
    note = "pass `&mut buffer`, `buffer.slice_mut(..)?` or another `Output<{T}>`"
)]
pub trait Output<T: Element>: Input<T> {
    /// All of it, borrowed.
    fn view_mut(&mut self) -> ViewMut<'_, T>;

    /// A part of it.
    fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view_mut().0.subview(range).map(ViewMut)
    }

    /// The first `middle` elements, and the rest.
    fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        let all = self.view_mut().0;
        Ok((ViewMut(all.subview(..middle)?), ViewMut(all.subview(middle..)?)))
    }

    /// As [`on`](Input::on), for writing.
    fn on_mut<'a>(&'a mut self, stream: &'a Device) -> Result<ViewMut<'a, T>> {
        self.view_mut().0.with_stream(stream).map(ViewMut)
    }

    /// Sets every byte to zero.
    fn fill_zero(&mut self) -> Result<()> {
        let view = self.view_mut().0;
        view.clear(&mut view.device.lock_state())
    }

    /// Replaces the elements by as many from the host.
    fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        let view = self.view_mut().0;
        view.write(values, view.device.lock_state())
    }

    /// Replaces the elements by as many from a buffer. It waits only if that is another device's.
    fn copy_from(&mut self, source: impl Input<T>) -> Result<()> {
        self.view_mut().0.copy(source.view())
    }

    /// Starts to replace the elements by those of `source` from `start` on, with no wait.
    fn upload_from(&mut self, source: &Pinned<T>, start: usize) -> Result<()> {
        source.upload(start, self.view_mut().0)
    }

    /// The same memory as cudarc's `DevicePtrMut`, for cuBLAS, NCCL and the like to write.
    fn lend_mut(&mut self) -> Result<LentMut<'_, T>> {
        LentMut::new(self.view_mut().0)
    }
}

impl<T: Element> Input<T> for CountedView<'_, T> {
    type Owned<U: Element> = Counted<U>;

    fn view(&self) -> View<'_, T> {
        self.0
    }
}

impl<T: Element> Input<T> for View<'_, T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        *self
    }
}

impl<T: Element> Input<T> for ViewMut<'_, T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        self.0
    }
}

impl<T: Element> Output<T> for ViewMut<'_, T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }
}

impl<T: Element, I: Input<T>> Input<T> for &I {
    type Owned<U: Element> = I::Owned<U>;

    fn view(&self) -> View<'_, T> {
        I::view(self)
    }
}

impl<T: Element, I: Input<T>> Input<T> for &mut I {
    type Owned<U: Element> = I::Owned<U>;

    fn view(&self) -> View<'_, T> {
        I::view(self)
    }
}

impl<T: Element, O: Output<T>> Output<T> for &mut O {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        O::view_mut(self)
    }
}
