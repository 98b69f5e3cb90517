//! The memory in which a kernel reports a fault. The layouts are those of the CUDA prelude.

use super::abi::Region;
use std::cell::UnsafeCell;

#[repr(C, align(16))]
pub struct Report {
    pub values: [u8; 256],
    is_taken: u32,
    pub code: u32,
    kernel: u32,
    /// The file's index above 22 bits, and the line.
    pub source_location: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[repr(C)]
struct Outcome {
    fault: Report,
    rejection: Report,
    grid_barrier_counter: u32,
}

/// `rs::Status` with a log of size 0, followed by the memory that it points to.
#[repr(C)]
struct Record {
    has_fault: u32,
    is_notified: u32,
    log_length: u64,
    log_capacity: u64,
    flags_pointer: *mut [u8; 3],
    outcome_pointer: *mut Outcome,
    flags: [u8; 3],
    outcome: Outcome,
}

/// The status of one launch.
pub struct Status(Box<UnsafeCell<Record>>);

impl Status {
    pub fn new() -> Self {
        // SAFETY: all fields are integers or raw pointers.
        let status = Self(unsafe { Box::new_zeroed().assume_init() });
        let record = status.0.get();
        // SAFETY: `record` is valid, and no reference to it exists.
        unsafe {
            (*record).flags_pointer = &raw mut (*record).flags;
            (*record).outcome_pointer = &raw mut (*record).outcome;
        }
        status
    }

    pub fn get_region(&self) -> Region {
        Region { start: self.0.get() as u64, size: size_of::<Record>() as u64 }
    }

    /// Returns the words of the kernel's `rs::Site` argument. `padding_bytes` is what rounds the
    /// dynamic shared memory up to a word, and `block_count` is along the coarsened axis.
    pub fn encode_site(&self, padding_bytes: usize, block_count: u32) -> [u64; 3] {
        [self.0.get() as u64, 0, padding_bytes as u64 | u64::from(block_count) << 32]
    }

    /// Returns the first fault, or else of the first rejection.
    pub fn into_report(self) -> Option<Report> {
        let Outcome { fault, rejection, .. } = self.0.into_inner().outcome;
        [fault, rejection].into_iter().find(|report| report.is_taken != 0)
    }
}
