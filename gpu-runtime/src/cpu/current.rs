//! Thread-local access to the executor of the running kernel, and the fallbacks for the host, which
//! has no executor.

use super::executor::{Executor, ORIGIN, Position};
use super::workers::suspend;
use crate::{Dim3, FaultKind};
use std::cell::Cell;
use std::panic::Location;

thread_local! {
    static EXECUTOR: Cell<*mut Executor> = const { Cell::new(std::ptr::null_mut()) };
}

/// Runs `access` on the executor of the launch that this OS thread is running, if there is one.
/// `access` must not call this again, nor suspend.
#[inline]
pub(super) fn try_with<R>(access: impl FnOnce(&mut Executor) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `enter` holds the executor, and the rule above keeps
    // this reference the only one.
    unsafe { EXECUTOR.get().as_mut() }.map(access)
}

#[inline]
pub(super) fn with<R>(access: impl FnOnce(&mut Executor) -> R) -> R {
    try_with(access).expect("only a kernel can call this, not the host")
}

/// Makes `executor` the current one while `run` runs.
pub(super) fn enter<R>(executor: &mut Executor, run: impl FnOnce() -> R) -> R {
    struct Restore(*mut Executor);
    impl Drop for Restore {
        fn drop(&mut self) {
            EXECUTOR.set(self.0);
        }
    }
    let _restore = Restore(EXECUTOR.replace(executor));
    run()
}

#[cfg_attr(not(debug_assertions), inline)]
pub(crate) fn get_position() -> Position {
    let unit_extent = Dim3 { x: 1, y: 1, z: 1 };
    let host_position =
        Position { thread: ORIGIN, block: ORIGIN, block_dim: unit_extent, grid_dim: unit_extent };
    try_with(|executor| executor.get_position(executor.current)).unwrap_or_else(|| {
        HOST_READ_POSITION.set(true);
        host_position
    })
}

thread_local! {
    static HOST_READ_POSITION: Cell<bool> = const { Cell::new(false) };
}

/// Runs `compute` on the host. Returns `None` if it read the thread's position, and so may differ
/// between threads.
pub(crate) fn run_if_thread_independent<T>(compute: impl FnOnce() -> T) -> Option<T> {
    HOST_READ_POSITION.set(false);
    let value = compute();
    (!HOST_READ_POSITION.get()).then_some(value)
}

/// Fails the launch, and ends the current thread. On the host it panics.
#[track_caller]
pub(crate) fn fail(kind: FaultKind, message: String) -> ! {
    let location = Location::caller();
    if try_with(|executor| executor.fail(kind, message.clone(), location)).is_none() {
        panic!("{message}");
    }
    // Nothing resumes the thread, or runs its destructors.
    drop(message);
    loop {
        suspend();
    }
}

/// The CPU implementation of `reject!`.
#[track_caller]
pub fn reject(message: String) {
    let location = Location::caller();
    with(|executor| executor.reject(message, location));
}
