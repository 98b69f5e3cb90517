//! Orders the work of several streams on one allocation.
//!
//! Memory that only its owner stream uses needs no synchronization, and costs one flag test. After
//! the first use by another stream, each use records an event: a read waits for the last write, and
//! a write for all uses. The device's lock orders the calls here.

use super::lock;
use crate::Result;
use crate::cuda::Stream;
use cudarc::driver::CudaEvent;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub(super) struct StreamDependencies {
    owner_stream: Stream,
    is_shared: AtomicBool,
    /// Whether the memory was lent to another library. Its work records no event, so the next
    /// stream waits for all work of the streams that used the memory before.
    was_lent: AtomicBool,
    /// The stream on which another library will free the memory. It waits for each use.
    foreign_stream: Option<Stream>,
    last_accesses: Mutex<Vec<LastAccess>>,
}

/// The events at the end of one stream's last use and last write.
struct LastAccess {
    stream: Stream,
    use_event: Arc<CudaEvent>,
    write_event: Option<Arc<CudaEvent>>,
}

impl StreamDependencies {
    /// For memory that may have work in flight on `owner_stream`.
    pub fn new(owner_stream: &Stream) -> Self {
        Self {
            owner_stream: owner_stream.clone(),
            is_shared: false.into(),
            was_lent: false.into(),
            foreign_stream: None,
            last_accesses: Mutex::default(),
        }
    }

    /// For new memory that the host will wait for, so that every use must record an event.
    pub fn of_host_memory(owner_stream: &Stream) -> Self {
        Self { is_shared: true.into(), ..Self::new(owner_stream) }
    }

    /// For memory that stays with another library, which works on `foreign_stream`.
    pub fn of_foreign_memory(owner_stream: &Stream, foreign_stream: Stream) -> Result<Self> {
        owner_stream.join(&foreign_stream)?;
        let dependencies = Self { foreign_stream: Some(foreign_stream), ..Self::new(owner_stream) };
        if dependencies.foreign_stream.as_ref() != Some(owner_stream) {
            dependencies.start_tracking()?;
        }
        Ok(dependencies)
    }

    /// Whether a use on `stream` needs `wait_for_dependencies` and `record_use`.
    #[inline]
    pub fn is_cross_stream(&self, stream: &Stream) -> bool {
        !Arc::ptr_eq(&self.owner_stream.0, &stream.0) || self.is_shared.load(Relaxed)
    }

    pub fn mark_lent(&self) {
        self.was_lent.store(true, Relaxed);
    }

    fn start_tracking(&self) -> Result<()> {
        if !self.is_shared.load(Relaxed) {
            let event = Arc::new(self.owner_stream.0.record_event(None)?);
            let access = LastAccess {
                stream: self.owner_stream.clone(),
                use_event: event.clone(),
                write_event: Some(event),
            };
            lock(&self.last_accesses).push(access);
            self.is_shared.store(true, Relaxed);
        }
        Ok(())
    }

    /// Makes `stream` wait for the uses that its next one must follow.
    pub fn wait_for_dependencies(&self, stream: &Stream, writes: bool) -> Result<()> {
        self.start_tracking()?;
        for access in lock(&self.last_accesses).iter().filter(|access| access.stream != *stream) {
            if self.was_lent.load(Relaxed) {
                stream.join(&access.stream)?;
            } else if let Some(end) =
                writes.then_some(&access.use_event).or(access.write_event.as_ref())
            {
                stream.wait_for_event(end)?;
            }
        }
        Ok(())
    }

    /// Records a use on `stream` that ends at `end`.
    pub fn record_use(&self, stream: &Stream, writes: bool, end: &Arc<CudaEvent>) -> Result<()> {
        let mut last_accesses = lock(&self.last_accesses);
        let index = last_accesses.iter().position(|access| access.stream == *stream);
        let write_event = index.and_then(|index| last_accesses.swap_remove(index).write_event);
        if writes && !self.was_lent.load(Relaxed) {
            last_accesses.clear();
        }
        let write_event = if writes { Some(end.clone()) } else { write_event };
        last_accesses.push(LastAccess {
            stream: stream.clone(),
            use_event: end.clone(),
            write_event,
        });
        self.foreign_stream
            .iter()
            .filter(|other| *other != stream)
            .try_for_each(|other| other.wait_for_event(end))
    }

    /// Makes the owner stream wait for all uses.
    pub fn join_into_owner(&self) -> Result<()> {
        if self.is_cross_stream(&self.owner_stream) {
            self.wait_for_dependencies(&self.owner_stream, true)
        } else {
            Ok(())
        }
    }

    /// Waits for all uses of [host memory](Self::of_host_memory).
    pub fn wait(&self) -> Result<()> {
        lock(&self.last_accesses)
            .iter()
            .try_for_each(|access| Ok(access.use_event.synchronize()?))
    }
}
