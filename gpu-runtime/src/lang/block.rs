//! Block-level collectives.

use super::thread::{get_block_size, get_rank};
use crate::{Value, cpu, device};

/// The threads of one block. A kernel gets it as a parameter that the host does not pass.
///
/// Every thread of the block must call each collective: [`sync`](Self::sync),
/// [`count`](Self::count), [`any`](Self::any) and [`all`](Self::all).
#[device]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Block;

#[device]
impl Block {
    /// This thread's linear index in the block: `x` varies fastest, then `y`, then `z`.
    pub fn rank(self) -> u32 {
        get_rank()
    }

    /// The number of threads in the block.
    pub fn size(self) -> u32 {
        get_block_size()
    }

    /// Waits for all threads of the block. Afterwards each sees what the others wrote before.
    #[track_caller]
    #[unsafe(cuda("$polls __syncthreads()"))]
    #[unsafe(intrinsic(collective))]
    pub fn sync(self) {
        cpu::sync_block(None);
    }

    /// Like [`sync`](Self::sync), and returns the number of threads whose `vote` is true.
    #[track_caller]
    #[unsafe(cuda("$polls u32(__syncthreads_count($vote))"))]
    #[unsafe(intrinsic(collective, result = Fixed(Block)))]
    pub fn count(self, vote: bool) -> u32 {
        cpu::sync_block(Some(vote))
    }

    /// Like [`sync`](Self::sync), and returns whether any thread's `vote` is true.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Fixed(Block)))]
    pub fn any(self, vote: bool) -> bool {
        self.count(vote) != 0
    }

    /// Like [`sync`](Self::sync), and returns whether every thread's `vote` is true.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Fixed(Block)))]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// Returns `value`, and asserts that it is the same in all threads of the block, so that a
    /// barrier may depend on it. Every thread of the block must make this call.
    ///
    /// The CPU device compares the bits. On a GPU it costs nothing, and it orders no memory.
    #[track_caller]
    #[unsafe(cuda("$value"))]
    #[unsafe(intrinsic(collective, result = Agreed(Block)))]
    pub fn uniform<T: Value>(self, value: T) -> T {
        cpu::assert_uniform(cpu::Group::Block, value)
    }
}
