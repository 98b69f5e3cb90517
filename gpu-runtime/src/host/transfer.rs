//! Copies to, from and between buffers.
//!
//! A blocking copy is ordered with other work under the device's lock, and then runs without the
//! lock, so that other threads can continue.

use super::allocation::{Allocation, to_host_pointer};
use super::device::State;
use super::faults::{ByteRange, Usage, WorkKind};
use super::streams::reject_wait_if_recording;
use super::work::Work;
use crate::cpu::{ElementType, freeze};
use crate::{Element, Error, Input, Result, View};
use std::ops::DerefMut;

impl<T: Element> View<'_, T> {
    #[inline]
    pub(super) fn get_range(self) -> ByteRange {
        self.allocation.get_range(self.address(), self.bytes())
    }

    fn check_len(self, source_len: usize) -> Result<()> {
        let create_error = || {
            Error::InvalidArgument(format!(
                "cannot copy {source_len} elements into a buffer of length {}",
                self.len()
            ))
        };
        (source_len == self.len()).then_some(()).ok_or_else(create_error)
    }

    /// Orders an access with this memory's other uses, for work that the caller starts itself.
    pub(super) fn order_access(self, usage: Usage, state: &mut State) -> Result<()> {
        let mut work = Work::unrecorded(self.device, WorkKind::Copy);
        work.add(self, usage, "self")?;
        work.start(state, |_, _| Ok(()))
    }

    /// Orders a host read of these elements, and returns its work number. The CPU device calls
    /// `read_on_cpu` under the lock.
    fn start_read(self, read_on_cpu: impl FnOnce()) -> Result<u64> {
        reject_wait_if_recording()?;
        let mut work = Work::unrecorded(self.device, WorkKind::Copy);
        let mut state = self.device.lock_state();
        // The range is empty, since `end_read` checks for failures after the wait.
        work.add_range(self.allocation, ByteRange::EMPTY, Usage::Read);
        work.start(&mut state, |_, _| Ok(()))?;
        if !self.device.is_gpu() {
            read_on_cpu();
        }
        Ok(self.device.lock_faults().get_latest_number(self.device.stream_index()))
    }

    /// Returns the outcome of the completed read `work_number`.
    fn end_read(self, work_number: u64) -> Result<()> {
        self.device
            .resolve_completed(work_number)?
            .report_read(self.device.stream_index(), &[self.get_range()])
    }

    /// The number of elements. For a length on the device, this waits. The count and the elements
    /// are one result, so a failure that both hold is reported once.
    pub(super) fn read_len(self) -> Result<usize> {
        let Some(count) = self.count else { return Ok(self.len()) };
        let count = count.on(self.device)?;
        let (values, work_number) = count.download(1)?;
        let ranges = [count.get_range(), self.get_range()];
        self.device
            .resolve_completed(work_number)?
            .report_read(self.device.stream_index(), &ranges)?;
        count.check_initialized(1)?;
        Ok(values[0].min(self.len()))
    }

    /// Waits, and returns the first `len` elements, or all if there are fewer.
    pub(super) fn read(self, len: usize) -> Result<Vec<T>> {
        let values = self.read_maybe_uninitialized(len)?;
        self.check_initialized(values.len()).map(|()| values)
    }

    /// Fails if the CPU device knows one of the first `len` elements to be uninitialized.
    pub(super) fn check_initialized(self, len: usize) -> Result<()> {
        let Some(region) = &self.allocation.region else { return Ok(()) };
        let _state = self.device.lock_state();
        let index = region.find_uninitialized(self.address() as usize, len, ElementType::of::<T>());
        index.map_or(Ok(()), |index| Err(Error::Uninitialized { index }))
    }

    fn read_maybe_uninitialized(self, len: usize) -> Result<Vec<T>> {
        let (values, work_number) = self.download(len)?;
        self.end_read(work_number).map(|()| values)
    }

    /// Downloads up to `len` elements without checking for failures, and returns them with the
    /// read's work number.
    fn download(self, len: usize) -> Result<(Vec<T>, u64)> {
        let (len, mut values) = (len.min(self.len()), Vec::<T>::new());
        let bytes = len * size_of::<T>();
        values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
        let (to, from) = (values.as_mut_ptr(), self.address());
        // SAFETY: both hold `len` elements, and the device's lock keeps kernels off the buffer.
        let work_number =
            self.start_read(|| unsafe { to.copy_from_nonoverlapping(to_host_pointer(from), len) })?;
        if let Some(stream) = self.device.stream() {
            // SAFETY: both hold `len` elements, and the wait follows immediately.
            unsafe { stream.copy(to.expose_provenance() as u64, from, bytes) }?;
            stream.wait()?;
        }
        // SAFETY: the copy wrote `len` elements, and `repair` makes each valid.
        unsafe {
            (0..len).for_each(|index| T::repair(to.add(index)));
            values.set_len(len);
        }
        Ok((values, work_number))
    }

    /// Returns once `values` is no longer needed.
    pub(super) fn write(self, values: &[T], state: impl DerefMut<Target = State>) -> Result<()> {
        self.require_uncounted("overwrite")?.check_len(values.len())?;
        if !super::recording::is_active() {
            return self.write_now(values, state);
        }
        // The graph keeps the values in a buffer of its own, and each replay copies them.
        let (staging, mut state) = (Allocation::from_pool(self.device, self.bytes())?, state);
        let staging = View::new(&staging, values.len(), None);
        staging.write_now(values, &mut *state)?;
        self.copy_with(staging, &mut state)
    }

    fn write_now(self, values: &[T], mut state: impl DerefMut<Target = State>) -> Result<()> {
        self.order_access(Usage::Replace, &mut state)?;
        let to = self.address();
        if let Some(region) = &self.allocation.region {
            // SAFETY: both have as many elements, and the device's lock keeps kernels off the
            // buffer.
            unsafe {
                to_host_pointer::<T>(to).copy_from_nonoverlapping(values.as_ptr(), values.len())
            }
            freeze(region.data());
            region.mark_written(to as usize, self.bytes());
        }
        drop(state);
        let Some(stream) = self.device.stream() else { return Ok(()) };
        // SAFETY: both have as many elements, and the wait follows immediately.
        unsafe { stream.copy(to, values.as_ptr().expose_provenance() as u64, self.bytes()) }?;
        stream.wait()
    }

    pub(super) fn clear(self, state: &mut State) -> Result<()> {
        let mut work = Work::new(self.device, WorkKind::Copy);
        work.add(self.require_uncounted("overwrite")?, Usage::Replace, "self")?;
        let (to, bytes, region) = (self.address(), self.bytes(), self.allocation.region.clone());
        match self.device.gpu().zip(self.device.stream()) {
            Some((cuda, stream)) => {
                // SAFETY: a view lies inside its allocation, which is freed only after the work on
                // it.
                work.submit_to_gpu(state, stream, |_, queue, _| unsafe {
                    self.device.context().enqueue_clear(cuda, queue, to, bytes)
                })
            }
            None => work.submit_to_cpu(state, move |_| {
                // SAFETY: the range lies in `region`, and a step runs under the device's lock.
                unsafe { to_host_pointer::<u8>(to).write_bytes(0, bytes) }
                region.iter().for_each(|region| region.mark_written(to as usize, bytes));
                Ok(())
            }),
        }
    }

    /// Copies from memory that does not overlap these elements.
    pub(super) fn copy(self, source: View<'_, T>) -> Result<()> {
        self.require_uncounted("overwrite")?.check_len(source.require_uncounted("copy")?.len())?;
        if self.device.shares_memory_with(source.device) {
            return self.copy_with(source, &mut self.device.lock_state());
        }
        let Some((stream, other)) = self.device.stream().zip(source.device.stream()) else {
            let values = source.read_maybe_uninitialized(source.len())?;
            self.write(&values, self.device.lock_state())?;
            let _state = self.device.lock_state();
            if let Some((to, from)) =
                self.allocation.region.as_ref().zip(source.allocation.region.as_ref())
            {
                to.mark_copied(
                    self.address() as usize,
                    from,
                    source.address() as usize,
                    self.bytes(),
                );
            }
            return Ok(());
        };
        // A fault stays on its device, so the source must be checked for failures first.
        let work_number = source.start_read(|| ())?;
        other.wait()?;
        source.end_read(work_number)?;
        self.order_access(Usage::Replace, &mut self.device.lock_state())?;
        // SAFETY: the views have the same length, in two allocations that they borrow.
        unsafe { stream.copy_from_peer(self.address(), other, source.address(), self.bytes()) }
    }

    /// The views must have the same length, and not overlap.
    pub(super) fn copy_with(self, source: View<'_, T>, state: &mut State) -> Result<()> {
        let mut work = Work::new(self.device, WorkKind::Copy);
        work.add(source, Usage::Read, "source")?;
        work.add(self, Usage::Replace, "self")?;
        let (to, from, bytes) = (self.address(), source.address(), self.bytes());
        let regions = self.allocation.region.clone().zip(source.allocation.region.clone());
        match self.device.stream() {
            Some(stream) => {
                // SAFETY: a view for writing overlaps no other, and an allocation is freed only
                // after the work on it.
                work.submit_to_gpu(state, stream, |_, queue, _| unsafe {
                    queue.copy(to, from, bytes)
                })
            }
            None => work.submit_to_cpu(state, move |_| {
                // SAFETY: the ranges are disjoint in `regions`, and a step runs under the device's
                // lock.
                unsafe {
                    to_host_pointer::<u8>(to).copy_from_nonoverlapping(to_host_pointer(from), bytes)
                }
                if let Some((target, source)) = &regions {
                    freeze(target.data());
                    target.mark_copied(to as usize, source, from as usize, bytes);
                }
                Ok(())
            }),
        }
    }
}
