//! One launch, copy or replay, with the memory that it uses.
//!
//! All work passes through here, under the device's lock. It is rejected if its memory is poisoned
//! or belongs to another device. Otherwise it is added to this thread's recording, or gets a number
//! and starts after the other streams' work on that memory.

use super::allocation::Allocation;
use super::dependencies::StreamDependencies;
use super::device::State;
use super::faults::{Access, ByteRange, Started, Usage, WorkKind};
use super::recording::{self, Steps};
use crate::cuda::{Queue, Stream};
use crate::{Device, Element, Error, Result, View};
use cudarc::driver::CudaEvent;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Work<'a> {
    pub device: &'a Device,
    pub is_recorded: bool,
    pub kind: WorkKind,
    /// The memory that it uses, and at the same index how it uses that.
    pub allocations: SmallVec<&'a Arc<Allocation>, 8>,
    pub accesses: SmallVec<Access, 8>,
    crosses_streams: bool,
}

impl<'a> Work<'a> {
    #[inline]
    pub fn new(device: &'a Device, kind: WorkKind) -> Self {
        Self { is_recorded: recording::is_active(), ..Self::unrecorded(device, kind) }
    }

    /// Work that runs now, even if this thread is recording.
    #[inline]
    pub fn unrecorded(device: &'a Device, kind: WorkKind) -> Self {
        let (allocations, accesses) = (SmallVec::new(), SmallVec::new());
        Self { device, is_recorded: false, kind, allocations, accesses, crosses_streams: false }
    }

    /// Adds an access to `view`. `name` identifies it in error messages.
    #[inline]
    pub fn add<T: Element>(&mut self, view: View<'a, T>, usage: Usage, name: &str) -> Result<()> {
        self.device.check_same_device(&view.allocation.device, name)?;
        self.add_range(view.allocation, view.get_range(), usage);
        Ok(())
    }

    /// For memory of this device. With an empty `range`, the work is only ordered with its other
    /// uses.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_range(&mut self, allocation: &'a Arc<Allocation>, range: ByteRange, usage: Usage) {
        if let Some((dependencies, stream)) =
            allocation.dependencies.as_ref().zip(self.device.stream())
        {
            self.crosses_streams |= dependencies.is_cross_stream(stream);
        }
        if usage != Usage::Read {
            allocation.was_written.store(true, Relaxed);
        }
        self.allocations.push(allocation);
        self.accesses.push(Access { range, usage });
    }

    /// `issue` gets the work's slot, or in a graph that slot's address, and puts the work in the
    /// queue.
    #[inline]
    pub fn submit_to_gpu(
        &self,
        state: &mut State,
        stream: &Stream,
        issue: impl FnOnce(&mut State, Queue<'_>, u64) -> Result<()>,
    ) -> Result<()> {
        if self.is_recorded {
            return recording::add(self, |steps| match steps {
                Steps::Gpu(nodes, slot) => issue(state, Queue::Graph(nodes), slot.address),
                Steps::Cpu(_) => Err(recording::create_two_devices_error()),
            });
        }
        self.start(state, |state, started| issue(state, Queue::Stream(stream), started.slot as u64))
    }

    /// `step` does the work, and adds any failure to the state's `reports`.
    pub fn submit_to_cpu(
        &self,
        state: &mut State,
        step: impl Fn(&mut State) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        if self.is_recorded {
            return recording::add(self, |steps| match steps {
                Steps::Cpu(steps) => {
                    steps.push(Box::new(step));
                    Ok(())
                }
                Steps::Gpu(..) => Err(recording::create_two_devices_error()),
            });
        }
        self.start(state, |state, _| step(state))
    }

    /// Starts work that is not recorded.
    #[inline]
    pub fn start(
        &self,
        state: &mut State,
        issue: impl FnOnce(&mut State, Started) -> Result<()>,
    ) -> Result<()> {
        let stream = self.device.stream().filter(|_| self.crosses_streams);
        let end = stream.map(|stream| self.wait_for_other_streams(stream)).transpose()?.flatten();
        let started = self.register(state)?;
        if !started.has_failed_input {
            issue(state, started).inspect_err(|_| state.reports = Default::default())?;
        }
        if state.reports.fault.is_some() || state.reports.rejection.is_some() {
            self.add_reports(state, started);
        }
        stream
            .zip(end)
            .map_or(Ok(()), |(stream, end)| self.record_end_event(stream, &Arc::new(end)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn register(&self, state: &mut State) -> Result<Started> {
        let mut faults = self.device.lock_faults();
        if faults.pending.as_ref().is_some_and(|pending| pending.is_checkpoint_due()) {
            drop(faults);
            self.device.context().run_checkpoint(state)?;
            faults = self.device.lock_faults();
        }
        faults.check_inputs(&self.accesses)?;
        Ok(faults.start_work(self.device.stream_index(), self.kind, &self.accesses))
    }

    #[cold]
    fn add_reports(&self, state: &mut State, started: Started) {
        let (stream, reports) = (self.device.stream_index(), std::mem::take(&mut state.reports));
        self.device.lock_faults().add_outcome(stream, started.number, &self.accesses, reports);
    }

    /// The memory that other streams use too, and whether this work writes it.
    fn cross_stream_uses(
        &self,
        stream: &'a Stream,
    ) -> impl Iterator<Item = (&StreamDependencies, bool)> {
        let uses = self.allocations.iter().zip(&self.accesses);
        let tracked = uses.filter_map(|(allocation, access)| {
            Some((allocation.dependencies.as_ref()?, access.usage != Usage::Read))
        });
        tracked.filter(|(dependencies, _)| dependencies.is_cross_stream(stream))
    }

    /// Makes `stream` wait for its dependencies, and returns an event for the end of the work if
    /// one is needed. The event is created first, so that no work starts whose end cannot be
    /// recorded.
    #[cold]
    fn wait_for_other_streams(&self, stream: &'a Stream) -> Result<Option<CudaEvent>> {
        self.cross_stream_uses(stream).try_for_each(|(dependencies, writes)| {
            dependencies.wait_for_dependencies(stream, writes)
        })?;
        let end = self.cross_stream_uses(stream).next().map(|_| stream.0.context().new_event(None));
        Ok(end.transpose()?)
    }

    #[cold]
    fn record_end_event(&self, stream: &'a Stream, end: &Arc<CudaEvent>) -> Result<()> {
        end.record(&stream.0)?;
        self.cross_stream_uses(stream)
            .try_for_each(|(dependencies, writes)| dependencies.record_use(stream, writes, end))
    }
}

impl Device {
    /// Fails unless `other` is a stream of this device.
    #[inline]
    pub(super) fn check_same_device(&self, other: &Self, name: &str) -> Result<()> {
        #[cold]
        fn create_error(name: &str) -> Error {
            Error::WrongDevice(format!(
                "`{name}` lives on another device; make one on this device, and `copy_from` it"
            ))
        }
        if self.shares_memory_with(other) { Ok(()) } else { Err(create_error(name)) }
    }
}
