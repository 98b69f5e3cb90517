//! Typed memory that a device owns.

use super::allocation::{Allocation, compute_byte_size};
use super::view::{CountedView, View, ViewMut};
use crate::{Device, Element, Error, Input, Output, Result};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// An array in a device's memory. [`Input`] and [`Output`] have most of its methods.
pub struct Buffer<T> {
    pub(super) allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

impl Device {
    /// A buffer with a copy of `values`.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.unwritten(values.len())?;
        buffer.copy_from_slice(values)?;
        Ok(buffer)
    }

    /// A buffer of `len` elements whose bytes are all zero.
    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.unwritten(len)?;
        buffer.fill_zero()?;
        Ok(buffer)
    }

    /// A buffer of `len` elements that are uninitialized until a kernel writes them. On the CPU
    /// device, a kernel or a download that reads one before then fails.
    #[doc(alias = "uninit")]
    pub fn unwritten<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let allocation = Allocation::new(self, compute_byte_size::<T>(len)?)?;
        if T::HAS_BOOL {
            allocation.zero_bytes()?;
        }
        Ok(Buffer::from_raw_parts(allocation, len))
    }

    /// An empty [`Counted`] with a capacity of `capacity` elements.
    pub fn counted<T: Element>(&self, capacity: usize) -> Result<Counted<T>> {
        Counted::new(self.unwritten(capacity)?, self.zeroed(1)?)
    }
}

impl<T> Buffer<T> {
    pub(super) fn from_raw_parts(allocation: Arc<Allocation>, len: usize) -> Self {
        Self { allocation, len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl Buffer<usize> {
    /// Checks that this can be the count of a buffer on `device`.
    pub(super) fn check_count(&self, device: &Device) -> Result<()> {
        device.check_same_device(self.device(), "count")?;
        if self.len != 1 {
            return Err(Error::InvalidArgument("the count must be a buffer of one element".into()));
        }
        Ok(())
    }
}

impl<T: Element, const N: usize> Buffer<[T; N]> {
    /// The arrays flattened into one view of their elements.
    pub fn as_flattened(&self) -> View<'_, T> {
        View::new(&self.allocation, self.len.saturating_mul(N), None)
    }

    /// Like [`as_flattened`](Self::as_flattened), for writing.
    pub fn as_flattened_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.as_flattened())
    }
}

impl<T: Element> Input<T> for Buffer<T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        View::new(&self.allocation, self.len, None)
    }
}

impl<T: Element> Output<T> for Buffer<T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(Self::view(self))
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("len", &self.len)
            .field("device", &self.allocation.device)
            .finish()
    }
}

/// A buffer whose length lives on the device, such as the result of a compaction.
///
/// Kernels and algorithms take it like any other buffer and see only its first `count`
/// elements, so the host need not wait to learn how many there are.
#[derive(Debug)]
pub struct Counted<T> {
    items: Buffer<T>,
    count: Buffer<usize>,
}

impl<T: Element> Counted<T> {
    /// The first `count[0]` of `items`, or all of them if that is more than there are.
    pub fn new(items: Buffer<T>, count: Buffer<usize>) -> Result<Self> {
        count.check_count(items.device()).map(|()| Self { items, count })
    }

    /// As [`Input::on`], with a result whose type still says that it has a count.
    pub fn on<'a>(&'a self, stream: &'a Device) -> Result<CountedView<'a, T>> {
        self.view().with_stream(stream).map(CountedView)
    }

    /// Waits, and returns the number of elements.
    pub fn count(&self) -> Result<usize> {
        Self::view(self).read_len()
    }

    /// The maximum number of elements.
    pub fn capacity(&self) -> usize {
        self.items.len
    }

    /// All `capacity` elements, and the count, for a kernel that fills them.
    pub fn parts_mut(&mut self) -> (ViewMut<'_, T>, ViewMut<'_, usize>) {
        (self.items.view_mut(), self.count.view_mut())
    }

    /// The two buffers that [`new`](Self::new) took.
    pub fn into_parts(self) -> (Buffer<T>, Buffer<usize>) {
        (self.items, self.count)
    }
}

impl<T: Element> Input<T> for Counted<T> {
    type Owned<U: Element> = Counted<U>;

    fn view(&self) -> View<'_, T> {
        View::new(&self.items.allocation, self.items.len, Some(&self.count))
    }
}

impl<T: Element> Output<T> for Counted<T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(Self::view(self))
    }
}

/// A [`Buffer`] or a [`Counted`], as [`Input::Owned`] selects.
pub trait OwnedBuffer<T: Element>: Output<T> + Send + Sync + Sized + 'static {
    /// Allocates `capacity` uninitialized elements. A [`Counted`] starts empty.
    fn allocate(device: &Device, capacity: usize) -> Result<Self>;
}

impl<T: Element> OwnedBuffer<T> for Buffer<T> {
    fn allocate(device: &Device, capacity: usize) -> Result<Self> {
        device.unwritten(capacity)
    }
}

impl<T: Element> OwnedBuffer<T> for Counted<T> {
    fn allocate(device: &Device, capacity: usize) -> Result<Self> {
        device.counted(capacity)
    }
}
