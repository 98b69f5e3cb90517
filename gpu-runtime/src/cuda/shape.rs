//! CUDA's execution configuration, which the CPU device emulates too.

use crate::Dim3;

/// A grid that fits its kernel and device.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub blocks: Dim3,
    pub threads: Dim3,
    pub shared_bytes: usize,
}

impl Shape {
    /// The dynamic shared memory that a GPU reserves. An atomic on a narrow cell accesses its whole
    /// 4-byte word.
    pub fn reserved_bytes(self) -> u32 {
        self.shared_bytes.next_multiple_of(4) as u32
    }
}
