//! The streams of a device, and waiting for them.

use super::device::{Device, DeviceContext, State};
use super::faults::FaultTracker;
use super::{lock, recording};
use crate::Result;
use crate::cuda::Stream;
use cudarc::driver::{CudaEvent, CudaStream};
use std::sync::{Arc, MutexGuard, Weak};

/// The shared state behind a [`Device`] and its clones.
pub(super) struct Handle {
    context: Arc<DeviceContext>,
    /// The stream's index in its context.
    stream_index: usize,
    /// `None` on the CPU.
    stream: Option<Stream>,
}

/// A context's entry for one stream. Once it has no handle and is idle, `new_stream` reuses it.
pub(super) struct StreamEntry {
    handle: Weak<Handle>,
    pub stream: Option<Stream>,
    /// An event, and the number of the last work before it.
    pub checkpoint: Option<(CudaEvent, u64)>,
}

impl StreamEntry {
    fn is_reusable(&self) -> bool {
        self.handle.strong_count() == 0 && self.stream.as_ref().is_none_or(Stream::is_idle)
    }
}

impl DeviceContext {
    /// Registers `stream` at `stream_index`, which is a reusable entry or the next new one.
    pub(super) fn register_stream(
        self: &Arc<Self>,
        stream_index: usize,
        stream: Option<Stream>,
    ) -> Device {
        let handle =
            Arc::new(Handle { context: self.clone(), stream_index, stream: stream.clone() });
        let (mut streams, new_entry) = (
            lock(&self.streams),
            StreamEntry { handle: Arc::downgrade(&handle), stream, checkpoint: None },
        );
        match streams.get_mut(stream_index) {
            Some(reusable) => *reusable = new_entry,
            None => streams.push(new_entry),
        }
        lock(&self.faults).open_stream(stream_index);
        Device(handle)
    }

    /// Waits for the work that is enqueued on all streams.
    pub(super) fn wait_all_streams(&self) -> Result<()> {
        let streams: Vec<_> = lock(&self.streams)
            .iter()
            .flat_map(|stream_index| stream_index.stream.clone())
            .collect();
        streams.iter().try_for_each(Stream::wait)
    }

    /// Collects the reports and printed output of completed kernels. If there are any, this waits
    /// for all streams, while the lock on `state` keeps new work from starting.
    pub(super) fn collect_reports(&self, state: &mut State) -> Result<()> {
        match &self.cuda {
            Some(cuda) if cuda.status.flags.has_reports() => {
                self.wait_all_streams()?;
                let reports = cuda.status.collect(|number| &state.kernels[number as usize].0)?;
                // The watchdog sets flags under this lock, and only for entries of the log.
                let mut faults = lock(&self.faults);
                faults.resolve_pending(reports);
                cuda.status.flags.clear();
            }
            _ => lock(&self.faults).publish(),
        }
        Ok(())
    }
}

impl Device {
    /// Another stream of this device, whose work may overlap with that of the others.
    ///
    /// The streams share their buffers and their compiled kernels. Work on a buffer
    /// keeps the order in which it was started, whichever streams it is on. A buffer belongs to the
    /// stream that made it, and algorithms and copies run there unless [`on`](crate::Input::on)
    /// says otherwise.
    pub fn new_stream(&self) -> Result<Self> {
        let (context, mut state) = (&self.0.context, self.lock_state());
        let streams = lock(&context.streams);
        // The first stream may be the application's own.
        let reusable = (1..streams.len()).find(|&stream_index| streams[stream_index].is_reusable());
        let (stream_index, stream) = match (reusable, self.cuda_stream()) {
            (Some(stream_index), _) => (stream_index, streams[stream_index].stream.clone()),
            (None, Some(current)) => (streams.len(), Some(Stream(current.context().new_stream()?))),
            (None, None) => (streams.len(), None),
        };
        drop(streams);
        if reusable.is_some() {
            // The new stream must not report the failures of the old one.
            context.collect_reports(&mut state)?;
        }
        Ok(context.register_stream(stream_index, stream))
    }

    /// Whether `other` is a stream of the same device, so that each can use the other's buffers.
    #[inline]
    pub fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.context, &other.0.context)
    }

    /// The stream on which a GPU's work runs, for other CUDA libraries.
    pub fn cuda_stream(&self) -> Option<&Arc<CudaStream>> {
        self.stream().map(|stream| &stream.0)
    }

    /// Waits for all work that was started on this stream. Returns the first failure in that work
    /// which no wait on this stream has returned yet.
    pub fn sync(&self) -> Result<()> {
        reject_wait_if_recording()?;
        let latest = self.get_latest_number();
        self.stream().map_or(Ok(()), Stream::wait)?;
        self.resolve_completed(latest)?.report_stream(self.stream_index())
    }

    /// The number of the last work whose start on this stream is complete.
    pub(super) fn get_latest_number(&self) -> u64 {
        let _state = self.lock_state();
        self.lock_faults().get_latest_number(self.stream_index())
    }

    /// Call this once the stream's work up to `number` has completed. The tracker that it returns
    /// knows the outcome of that work.
    pub(super) fn resolve_completed(&self, number: u64) -> Result<MutexGuard<'_, FaultTracker>> {
        let mut state = self.lock_state();
        self.context().collect_reports(&mut state)?;
        let mut faults = self.lock_faults();
        faults.retire(self.stream_index(), number);
        Ok(faults)
    }

    #[inline]
    pub(super) fn context(&self) -> &DeviceContext {
        &self.0.context
    }

    #[inline]
    pub(super) fn stream_index(&self) -> usize {
        self.0.stream_index
    }

    #[inline]
    pub(super) fn stream(&self) -> Option<&Stream> {
        self.0.stream.as_ref()
    }
}

pub(super) fn reject_wait_if_recording() -> Result<()> {
    recording::reject_if_recording("wait for the device", "wait and read after `replay`")
}
