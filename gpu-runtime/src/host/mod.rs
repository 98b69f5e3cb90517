//! The host API: devices, their memory, and launches.

mod allocation;
mod buffer;
mod checkpoint;
mod clear;
mod dependencies;
mod device;
mod event;
mod faults;
mod foreign;
mod graph;
mod grid;
mod kernel;
#[expect(missing_docs, reason = "it is public only for the macros")]
pub(crate) mod launch;
mod lent;
mod pinned;
mod pool;
mod recording;
mod seeds;
mod semaphores;
mod streams;
mod transfer;
mod view;
mod work;
mod zeroing;

pub use buffer::{Buffer, Counted, OwnedBuffer};
pub use device::{Device, DeviceInfo};
pub use event::Event;
pub use foreign::{CudarcSlice, CudarcSliceMut, Foreign, ForeignMut};
pub use graph::Graph;
pub use grid::{Extent, Grid};
pub use kernel::Kernel;
pub use lent::{Lent, LentMut};
pub use pinned::Pinned;
pub use pool::MemoryUse;
pub use semaphores::SemaphoreArray;
pub use view::{CountedView, Input, Output, View, ViewMut};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`, ignoring poison: a panic never leaves an update under these locks incomplete.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
