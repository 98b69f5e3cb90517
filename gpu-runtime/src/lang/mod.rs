//! The intrinsics that kernels call. Each has CUDA text, and a Rust body for the CPU device.

mod atomic;
mod block;
mod cells;
pub(crate) mod closure;
mod copy;
#[expect(missing_docs, reason = "it is public only for the macros")]
pub(crate) mod indexing;
mod ordering;
mod prefetch;
mod semaphore;
pub(crate) mod shared;
mod strided;
mod thread;
mod warp;
mod whole_grid;
mod window;
mod words;

pub use atomic::{Atomic, AtomicInteger, AtomicNumber, fence};
pub use block::Block;
pub use cells::{CellRange, Cells, Readable};
pub use closure::{Closure, DeviceFn};
pub use copy::{commit_copies, wait_copies};
pub use ordering::*;
pub use semaphore::Semaphores;
pub use shared::dynamic_shared;
pub use thread::{
    Dim3, GridStride, block_dim, block_idx, grid_dim, grid_stride, multiprocessors, thread_idx,
};
pub use warp::{MatchKey, Warp};
pub use whole_grid::WholeGrid;
pub use words::{from_words, word_of};

/// Fails the launch with this message, and continues. The first read of each output returns it.
///
/// Unlike `panic!` it poisons no buffer, so it suits a kernel that validates its input and then
/// leaves its outputs unchanged. It takes the same arguments as `format!`.
#[macro_export]
macro_rules! reject {
    ($($message:tt)*) => {
        $crate::__private::reject(::std::format!($($message)*))
    };
}
