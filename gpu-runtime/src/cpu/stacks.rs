//! The stacks that threads run on.
//!
//! Stacks are slow to allocate, so they are pooled. Each takes two memory mappings, of which Linux
//! allows about 65,000 per process, so a launch first reserves its stacks from a fixed total.

use crate::{Error, Result};
use corosensei::stack::DefaultStack;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(super) const MAX_STACKS: usize = 16384;

/// The size of the pooled stacks. Only the pages that are touched take memory.
const DEFAULT_STACK_BYTES: usize = 1 << 20;
const MAX_STACK_BYTES: usize = 64 << 20;
/// Without optimization, each call that passes or returns a value has several copies of it.
const COPIES_PER_VALUE: usize = 128;

/// The stack size for a kernel whose variables, or whose largest value, take `value_bytes`.
pub(super) fn choose_stack_size(value_bytes: usize) -> usize {
    value_bytes.saturating_mul(COPIES_PER_VALUE).clamp(DEFAULT_STACK_BYTES, MAX_STACK_BYTES)
}

struct Pool {
    reserved: usize,
    unused: Vec<DefaultStack>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { reserved: 0, unused: Vec::new() });
static RESERVATION_ENDED: Condvar = Condvar::new();

fn lock_pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to take a number of stacks.
pub(super) struct Reservation(usize);

impl Reservation {
    pub fn wait_for(count: usize) -> Self {
        let mut pool = RESERVATION_ENDED
            .wait_while(lock_pool(), |pool| pool.reserved + count > MAX_STACKS)
            .unwrap_or_else(PoisonError::into_inner);
        pool.reserved += count;
        Self(count)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock_pool().reserved -= self.0;
        RESERVATION_ENDED.notify_all();
    }
}

pub(super) fn acquire(bytes: usize) -> Result<DefaultStack> {
    // A larger stack replaces a pooled one, so that their number stays within the limit.
    let unused = lock_pool().unused.pop().filter(|_| bytes == DEFAULT_STACK_BYTES);
    unused.map_or_else(|| DefaultStack::new(bytes), Ok).map_err(|_| Error::OutOfMemory { bytes })
}

/// Returns `stacks` to the pool if their size, `bytes`, is the default.
pub(super) fn release(stacks: impl Iterator<Item = DefaultStack>, bytes: usize) {
    let stacks: Vec<_> = stacks.filter(|_| bytes == DEFAULT_STACK_BYTES).collect();
    lock_pool().unused.extend(stacks);
}
