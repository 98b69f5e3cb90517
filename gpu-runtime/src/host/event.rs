//! Points in a stream's work, to wait for and to measure between.

use super::recording;
use super::streams::reject_wait_if_recording;
use crate::{Device, Error, Result, cuda};
use cudarc::driver::CudaEvent;
use cudarc::driver::sys::CUevent_flags;
use std::time::{Duration, Instant};

/// The point at which the work that a stream had at [`Device::event`] has ended.
#[derive(Debug)]
pub struct Event {
    device: Device,
    /// The number of the last of that work.
    work_number: u64,
    /// `None` on the CPU device, where the work has ended already.
    cuda: Option<CudaEvent>,
    created_at: Instant,
}

impl Device {
    /// Marks the end of the work that was started on this stream so far.
    pub fn event(&self) -> Result<Event> {
        self.record_event(self.create_timing_event()?)
    }

    fn create_timing_event(&self) -> Result<Option<CudaEvent>> {
        reject_event_if_recording()?;
        let flags = Some(CUevent_flags::CU_EVENT_DEFAULT);
        Ok(self.cuda_stream().map(|stream| stream.context().new_event(flags)).transpose()?)
    }

    fn record_event(&self, cuda: Option<CudaEvent>) -> Result<Event> {
        let (work_number, created_at) = (self.get_latest_number(), Instant::now());
        if let Some((event, stream)) = cuda.as_ref().zip(self.cuda_stream()) {
            event.record(stream)?;
        }
        Ok(Event { device: self.clone(), work_number, cuda, created_at })
    }

    /// Makes this stream's later work start after `event`, which may be another device's. Between
    /// GPUs the host does not wait. Buffers need none of this, as they order their own uses.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        reject_event_if_recording()?;
        match (self.stream(), &event.cuda) {
            (Some(stream), Some(event)) => stream.wait_for_event(event),
            _ => event.synchronize(),
        }
    }

    /// Returns the time that this stream takes for the work that `start` starts. It waits for that
    /// work.
    pub fn time(&self, start: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let (end, begin) = (self.create_timing_event()?, self.event()?);
        start()?;
        self.record_event(end)?.since(&begin)
    }
}

fn reject_event_if_recording() -> Result<()> {
    recording::reject_if_recording("hold an event", "put the event before or after `replay`")
}

impl Event {
    /// Whether the work has ended, successfully or not. This does not wait.
    pub fn is_done(&self) -> Result<bool> {
        let Some(event) = &self.cuda else { return Ok(true) };
        event.context().bind_to_thread()?;
        Ok(event.try_is_complete()?)
    }

    /// Waits for the work before the event, and not for what came after. Like
    /// [`Device::sync`], it returns the stream's failure.
    pub fn wait(&self) -> Result<()> {
        reject_wait_if_recording()?;
        self.synchronize()?;
        self.device.resolve_completed(self.work_number)?.report_stream(self.device.stream_index())
    }

    /// Waits for both events, and returns the time from `earlier` to this one, or zero if it came
    /// later. They must be of one device.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        if !self.device.shares_memory_with(&earlier.device) {
            return Err(Error::WrongDevice(
                "the events are of two devices, whose clocks differ; time each by itself".into(),
            ));
        }
        self.wait()?;
        earlier.wait()?;
        match earlier.cuda.as_ref().zip(self.cuda.as_ref()) {
            Some((begin, end)) => cuda::get_elapsed_time(begin, end),
            None => Ok(self.created_at.saturating_duration_since(earlier.created_at)),
        }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.cuda.as_ref().map_or(Ok(()), CudaEvent::synchronize)?)
    }
}
