//! The loads, stores, atomics, copies and fences that the intrinsics call.
//!
//! Kernels are monomorphized in the user's crate for each element type. To keep that cheap, an
//! access is one call there, and closures are in non-generic functions. A debug build does not
//! inline those, so they are compiled at this crate's opt-level and not at the user's.

use super::dispatch::AccessStatus;
use super::{Access, AccessMode, AtomicKind, AtomicOp, Scope};
use crate::Element;
use crate::cpu::memory::bytes;
use crate::cpu::workers::with_executor;
use crate::cpu::{SourceLocation, current};
use std::ops::Range;
use std::panic::Location;

/// # Safety
///
/// `pointer` must lie inside `Cells`.
#[inline]
#[track_caller]
pub(crate) unsafe fn load<T: Element>(pointer: *const T) -> T {
    // SAFETY: the caller upholds the same contract.
    unsafe { load_words(pointer, align_of::<T>()) }
}

/// Like `load`, where the GPU moves `word_size` bytes at once.
///
/// # Safety
///
/// As for `load`.
#[inline(never)]
#[track_caller]
pub(crate) unsafe fn load_words<T: Element>(pointer: *const T, word_size: usize) -> T {
    let status = dispatch_load(pointer.addr(), size_of::<T>(), word_size, Location::caller());
    // SAFETY: the caller guarantees the address, and `status` says whether it is contended.
    let value = unsafe { bytes::read(pointer, status.is_contended()) };
    status.suspend_if_due();
    value
}

/// # Safety
///
/// `pointer` must lie inside `&mut Cells`.
#[inline]
#[track_caller]
pub(crate) unsafe fn store<T: Element>(pointer: *mut T, value: T) {
    // SAFETY: the caller upholds the same contract.
    unsafe { store_with_location(pointer, value, Location::caller()) }
}

/// # Safety
///
/// As for `store`.
#[inline]
pub(crate) unsafe fn store_with_location<T: Element>(
    pointer: *mut T,
    value: T,
    location: SourceLocation,
) {
    // SAFETY: the caller upholds the same contract.
    unsafe { store_words(pointer, value, align_of::<T>(), location) }
}

/// Like `store_with_location`, where the GPU moves `word_size` bytes at once. A store never
/// suspends, so it can run while a panic unwinds.
///
/// # Safety
///
/// As for `store`.
#[inline(never)]
pub(crate) unsafe fn store_words<T: Element>(
    pointer: *mut T,
    value: T,
    word_size: usize,
    location: SourceLocation,
) {
    // SAFETY: the caller upholds the same contract.
    bytes::inspect(value, |new| unsafe { store_bytes(pointer.cast(), new, word_size, location) });
}

/// # Safety
///
/// As for `store`, for `new.len()` bytes at `pointer`.
#[inline(always)]
unsafe fn store_bytes(pointer: *mut u8, new: &[u8], word_size: usize, location: SourceLocation) {
    let status = dispatch_store(pointer.addr(), new.len(), word_size, location);
    // SAFETY: the caller guarantees the address, and `status` says whether it is contended.
    if unsafe { bytes::write_part(pointer, new, status.is_contended()) } {
        record_change(pointer.addr(), new);
    }
}

#[cfg_attr(not(debug_assertions), inline)]
fn dispatch_load(
    address: usize,
    byte_count: usize,
    word_size: usize,
    location: SourceLocation,
) -> AccessStatus {
    AccessStatus::from_executor(|executor| {
        executor.dispatch_load(address, byte_count, word_size, location)
    })
}

#[cfg_attr(not(debug_assertions), inline)]
fn dispatch_store(
    address: usize,
    byte_count: usize,
    word_size: usize,
    location: SourceLocation,
) -> AccessStatus {
    AccessStatus::from_executor(|executor| {
        executor.dispatch_store(address, byte_count, word_size, location)
    })
}

#[cfg_attr(not(debug_assertions), inline)]
fn record_change(address: usize, new: &[u8]) {
    with_executor(|executor| executor.monitor.record_change(address, new));
}

/// Records a read through a plain reference, which may point into a buffer.
#[inline]
pub(crate) fn track_slice_read<T: ?Sized>(part: &T, location: SourceLocation) {
    if is_tracking_slice_reads() {
        dispatch_slice_read(
            (&raw const *part).addr(),
            size_of_val(part),
            align_of_val(part),
            location,
        );
    }
}

#[cfg_attr(not(debug_assertions), inline)]
fn is_tracking_slice_reads() -> bool {
    current::try_with(|executor| executor.tracks_slice_reads) == Some(true)
}

#[inline(never)]
fn dispatch_slice_read(
    address: usize,
    byte_count: usize,
    word_size: usize,
    location: SourceLocation,
) {
    let access = Access::read(address, byte_count, word_size, location);
    with_executor(|executor| executor.dispatch_access(&access));
}

/// Replaces the value if `change` returns a new one, and returns the old value.
///
/// # Safety
///
/// As for `store`.
#[inline(never)]
#[track_caller]
pub(crate) unsafe fn apply_atomic<T: Element>(
    pointer: *mut T,
    op: AtomicOp,
    change: impl FnOnce(T) -> Option<T>,
) -> T {
    let is_contended = has_several_cores();
    let lock = is_contended.then(|| bytes::lock_word(pointer.addr()));
    // SAFETY: the caller guarantees the address, and only several executors can contend for it.
    let (old, new) = unsafe {
        let old = bytes::read(pointer, is_contended);
        (old, change(old).map(|new| (new, bytes::write(pointer, new, is_contended))))
    };
    drop(lock);
    dispatch_atomic(pointer.addr(), op, old, new, Location::caller()).suspend_if_due();
    old
}

#[cfg_attr(not(debug_assertions), inline)]
fn has_several_cores() -> bool {
    current::with(|executor| executor.launch.executor_count > 1)
}

/// `new` is the value that the operation wrote, and whether it differs from `old`.
#[inline]
fn dispatch_atomic<T: Element>(
    address: usize,
    op: AtomicOp,
    old: T,
    new: Option<(T, bool)>,
    location: SourceLocation,
) -> AccessStatus {
    let access = Access {
        reads: op.kind != AtomicKind::Store,
        writes: new.is_some(),
        mode: AccessMode::Atomic(op.scope),
        ..Access::read(address, size_of::<T>(), size_of::<T>(), location)
    };
    let bits = bytes::inspect(old, |element_bytes| {
        element_bytes.iter().fold(0, |bits, &b| bits << 8 | u64::from(b))
    });
    let (new, differs) = new.unwrap_or((old, false));
    bytes::inspect(new, |new| {
        AccessStatus::from_executor(|executor| {
            executor.dispatch_atomic(&access, op, bits, differs.then_some(new))
        })
    })
}

/// Copies the byte range `word` of the elements at `from` to the same bytes of those at `to`. To
/// the checks, the copy runs until the thread has waited for it.
///
/// # Safety
///
/// The elements that `word` touches must lie inside `Cells` at `from`, and `&mut Cells` at `to`.
#[track_caller]
pub(crate) unsafe fn copy_async<T: Element>(to: *mut T, from: *const T, word: Range<usize>) {
    let (len, size, location) = (word.len(), size_of::<T>(), Location::caller());
    let accesses = [
        Access::read(from.addr() + word.start, len, len, location),
        Access::write(to.addr() + word.start, len, len, location),
    ];
    let [source, target] = accesses.map(|access| {
        AccessStatus::from_executor(|executor| {
            executor.dispatch_access(&Access { mode: AccessMode::Copy, ..access })
        })
        .is_contended()
    });
    // Whole elements are read, so that each `bool` arrives as 0 or 1.
    for index in word.start / size..word.end.div_ceil(size) {
        let part = word.start.saturating_sub(index * size)..size.min(word.end - index * size);
        // SAFETY: the caller guarantees the addresses; `source` and `target` say if they are
        // contended.
        let differs = unsafe {
            let to = to.add(index).cast::<u8>().add(part.start);
            let element = bytes::read(from.add(index), source);
            bytes::inspect(element, |element_bytes| {
                bytes::write_part(to, &element_bytes[part], target)
            })
        };
        if differs {
            current::with(|executor| executor.monitor.record_progress());
        }
    }
}

pub(crate) fn commit_copies() {
    with_executor(|executor| {
        executor.checker.as_mut().map(|checker| checker.copies.commit(executor.current))
    });
}

pub(crate) fn wait_copies(pending: usize) {
    with_executor(|executor| {
        let checker = executor.checker.as_mut()?;
        checker.wait_copies(executor.current, pending, &mut executor.memory);
        Some(())
    });
}

pub(crate) fn fence(scope: Scope) {
    with_executor(|executor| {
        executor.checker.as_mut().map(|checker| checker.order.fence(executor.current, scope))
    });
}
