//! Makes new memory valid for element types that contain a `bool`.
//!
//! A kernel reads `&[T]` through plain references, so each `bool` in a buffer must always be valid.
//! Stores and copies preserve that; memory from the driver or the pool holds arbitrary bytes.

use super::allocation::{Allocation, to_host_pointer};
use super::faults::WorkKind;
use super::recording;
use super::work::Work;
use crate::Result;

impl Allocation {
    /// Zeroes a new allocation, which the CPU device still counts as uninitialized.
    pub(super) fn zero_bytes(&self) -> Result<()> {
        let (device, address, bytes) = (&self.device, self.address, self.bytes);
        let zero = |work: Work<'_>| match device.gpu().zip(device.stream()) {
            Some((cuda, stream)) => {
                work.submit_to_gpu(&mut device.lock_state(), stream, |_, queue, _| {
                    // SAFETY: the allocation is freed only after the work of its stream, and after the
                    // graph that allocated it.
                    unsafe { device.context().enqueue_clear(cuda, queue, address, bytes) }
                })
            }
            None => work.submit_to_cpu(&mut device.lock_state(), move |_| {
                // SAFETY: the caller or the graph holds the allocation, and the device is locked.
                unsafe { to_host_pointer::<u8>(address).write_bytes(0, bytes) }
                Ok(())
            }),
        };
        // A graph's buffer is readable before the first replay, and each replay may use its memory
        // for another element type first.
        zero(Work::unrecorded(device, WorkKind::Copy))?;
        if recording::is_active() { zero(Work::new(device, WorkKind::Copy)) } else { Ok(()) }
    }
}
