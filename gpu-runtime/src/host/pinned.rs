//! Host memory for copies that the host does not wait for.

use super::allocation::{Allocation, Backing, compute_byte_size, to_host_pointer};
use super::dependencies::StreamDependencies;
use super::faults::{Access, Usage};
use super::recording;
use super::streams::reject_wait_if_recording;
use crate::cpu::Region;
use crate::cuda::PageLocked;
use crate::{Device, Element, Error, Result, View};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// An array in the host's page-locked memory, which a GPU copies by itself while the host and
/// other streams go on.
///
/// [`upload_from`](crate::Output::upload_from) and [`download_to`](crate::Input::download_to)
/// start such copies. The host reaches the elements only through [`wait`](Self::wait), so it never
/// races with a copy. It is slow to allocate and free, so reuse it.
pub struct Pinned<T> {
    allocation: Arc<Allocation>,
    len: usize,
    /// The streams that have downloaded to it since the last wait.
    downloads: Vec<Device>,
    element: PhantomData<T>,
}

impl Device {
    /// Page-locked host memory for `len` elements whose bytes are all zero.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        let bytes = compute_byte_size::<T>(len)?;
        let mut allocation = Allocation::from_raw_parts(self, 0, bytes, Backing::Nothing);
        if let Some(stream) = self.stream() {
            // SAFETY: an allocation waits for all uses of its pinned memory before it drops that.
            let memory = unsafe { PageLocked::new(stream, bytes) }?;
            allocation.dependencies = Some(StreamDependencies::of_host_memory(stream));
            (allocation.address, allocation.backing) = (memory.address, Backing::Pinned(memory));
        } else {
            let region = Region::new(bytes, self.cpu_options().checks)
                .ok_or(Error::OutOfMemory { bytes })?;
            region.mark_written(region.data().addr(), bytes);
            allocation.address = region.data().expose_provenance() as u64;
            allocation.region = Some(Arc::new(region));
        }
        Ok(Pinned {
            allocation: Arc::new(allocation),
            len,
            downloads: Vec::new(),
            element: PhantomData,
        })
    }
}

impl<T: Element> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for the copies to and from this memory, and for no later work, and returns the
    /// elements.
    ///
    /// After a download it returns failures as any read does. What came from a failed launch stays
    /// poisoned until successful downloads have replaced it. On the CPU device, an element that was
    /// downloaded from uninitialized memory is an error until a download replaces it.
    pub fn wait(&mut self) -> Result<&mut [T]> {
        reject_wait_if_recording()?;
        self.allocation.dependencies.as_ref().map_or(Ok(()), StreamDependencies::wait)?;
        let data = to_host_pointer::<T>(self.allocation.address);
        if !self.downloads.is_empty() {
            // SAFETY: these are the elements, and no copy is in flight.
            (0..self.len).for_each(|index| unsafe { T::repair(data.add(index)) });
        }
        let range = self.allocation.get_whole_range();
        for stream in self.downloads.drain(..) {
            // The stream may have later work, so this retires none.
            stream.resolve_completed(0)?.report_read(stream.stream_index(), &[range])?;
        }
        self.allocation
            .device
            .lock_faults()
            .check_inputs(&[Access { range, usage: Usage::Read }])?;
        View::<T>::new(&self.allocation, self.len, None).check_initialized(self.len)?;
        // SAFETY: the elements are zeros, the host's own or repaired. No graph holds the memory,
        // so a copy can start only through `self`, which the slice borrows.
        Ok(unsafe { std::slice::from_raw_parts_mut(data, self.len) })
    }

    /// The elements from `start` on that a copy to or from `other` takes.
    fn subview<'a>(&'a self, start: usize, other: View<'a, T>) -> Result<View<'a, T>> {
        recording::reject_if_recording(
            "copy pinned memory",
            "start the copy before or after `replay`",
        )?;
        if !other.device.shares_memory_with(&self.allocation.device) {
            return Err(Error::WrongDevice(
                "the pinned memory belongs to another device; allocate it with this device's `pinned`".into(),
            ));
        }
        let all = View::new(&self.allocation, self.len, None).with_stream(other.device)?;
        all.subview(start..start.saturating_add(other.len()))
    }

    pub(super) fn upload(&self, start: usize, to: View<'_, T>) -> Result<()> {
        to.copy(self.subview(start, to)?)
    }

    pub(super) fn download(&mut self, start: usize, from: View<'_, T>) -> Result<()> {
        self.subview(start, from)?.copy(from)?;
        self.downloads.retain(|stream| stream != from.device);
        self.downloads.push(from.device.clone());
        Ok(())
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned").field("len", &self.len).finish()
    }
}
