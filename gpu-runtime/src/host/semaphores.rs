//! The host side of semaphores.

use super::device::State;
use crate::{Buffer, Device, Error, Input, Result, Semaphores};

/// Counting semaphores in a device's memory. A kernel takes them as [`&Semaphores`](Semaphores).
///
/// Each launch starts with all permits free, so a failed launch does not affect the next one.
#[derive(Debug)]
pub struct SemaphoreArray {
    pub(super) counters: Buffer<[u32; 2]>,
    /// The initial counters, unless they are all zero.
    initial: Option<Buffer<[u32; 2]>>,
}

impl Device {
    /// `count` semaphores, each of which lets `permits` holders in at once.
    pub fn semaphores(&self, count: usize, permits: u32) -> Result<SemaphoreArray> {
        if !(1..=i32::MAX as u32).contains(&permits) {
            return Err(Error::InvalidArgument(format!(
                "a semaphore has 1 to {} permits, not {permits}",
                i32::MAX
            )));
        }
        let counters = self.unwritten(count)?;
        if Semaphores::get_initial_counters(permits) == [0; 2] {
            return Ok(SemaphoreArray { counters, initial: None });
        }
        let (mut initial, bytes) = (Vec::new(), counters.view().bytes());
        initial.try_reserve_exact(count).map_err(|_| Error::OutOfMemory { bytes })?;
        initial.resize(count, Semaphores::get_initial_counters(permits));
        Ok(SemaphoreArray { counters, initial: Some(self.upload(&initial)?) })
    }

    /// `count` semaphores with one permit each.
    pub fn locks(&self, count: usize) -> Result<SemaphoreArray> {
        self.semaphores(count, 1)
    }
}

impl SemaphoreArray {
    /// The number of semaphores.
    pub fn len(&self) -> usize {
        self.counters.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.counters.is_empty()
    }

    /// Frees all permits before a launch on `device`. A thread that faults inside a section never
    /// releases, and the host may not know yet whether one did.
    pub(super) fn reset(&self, device: &Device, state: &mut State) -> Result<()> {
        let counters = self.counters.on(device)?;
        match &self.initial {
            Some(initial) => counters.copy_with(initial.view(), state),
            None => counters.clear(state),
        }
    }
}
