//! Reads and writes of cells that are defined on the host even if the kernel has a race.
//!
//! Memory that several cores reach is *contended*. Every access to it is a relaxed atomic on single
//! bytes, since Rust forbids races between atomics of different sizes. A kernel's own atomics hold
//! a lock around that, which also provides every memory ordering.

use crate::Element;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Freezes the padding in the allocation at `data` to an arbitrary fixed value, so that it may be
/// read.
#[inline]
pub(crate) fn freeze(data: *mut u8) {
    // SAFETY: the code is empty. The compiler must assume that it writes through `data`.
    unsafe { std::arch::asm!("/* {0} */", in(reg) data, options(nostack, preserves_flags)) }
}

/// # Safety
///
/// `pointer` must be aligned and allocated. Unless `is_contended`, no other core may write it.
#[inline]
pub unsafe fn read<T: Element>(pointer: *const T, is_contended: bool) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    let (from, to) = (pointer.cast::<u8>().cast_mut(), value.as_mut_ptr().cast::<u8>());
    // SAFETY: both can hold a `T`; contended memory is frozen, and reached only by atomics
    // of one byte; and `repair` makes any bits valid.
    unsafe {
        if is_contended {
            for byte in 0..size_of::<T>() {
                to.add(byte).write(AtomicU8::from_ptr(from.add(byte)).load(Relaxed));
            }
        } else {
            to.copy_from_nonoverlapping(from, size_of::<T>());
        }
        T::repair(value.as_mut_ptr());
        value.assume_init()
    }
}

/// Calls `inspect` with the bytes of `value`.
#[inline]
pub fn inspect<T: Element, R>(value: T, inspect: impl FnOnce(&[u8]) -> R) -> R {
    let mut value = MaybeUninit::new(value);
    let data = value.as_mut_ptr().cast::<u8>();
    freeze(data);
    // SAFETY: these are the bytes of `value`, and all are initialized now.
    inspect(unsafe { std::slice::from_raw_parts(data, size_of::<T>()) })
}

/// Writes `value`, and returns whether any byte changed.
///
/// # Safety
///
/// `pointer` must lie in a [`Region`](super::Region). Unless `is_contended`, no other core may use
/// it.
#[inline]
pub unsafe fn write<T: Element>(pointer: *mut T, value: T, is_contended: bool) -> bool {
    // SAFETY: the caller upholds the same contract.
    inspect(value, |new| unsafe { write_part(pointer.cast(), new, is_contended) })
}

/// Like `write`, for some bytes of an element.
///
/// # Safety
///
/// As for `write`, for `new.len()` bytes at `to`.
#[inline(always)]
pub unsafe fn write_part(to: *mut u8, new: &[u8], is_contended: bool) -> bool {
    if !is_contended {
        // SAFETY: a region's bytes are initialized, and nothing else uses these right now.
        let old = unsafe { std::slice::from_raw_parts_mut(to, new.len()) };
        let differs = old != new;
        old.copy_from_slice(new);
        return differs;
    }
    new.iter().enumerate().fold(false, |differs, (index, &byte)| {
        // SAFETY: the byte is initialized, and reached only by atomics of its own size.
        let cell = unsafe { AtomicU8::from_ptr(to.add(index)) };
        let old = cell.load(Relaxed);
        cell.store(byte, Relaxed);
        differs | (old != byte)
    })
}

/// The lock for atomic operations on the word that holds `address`.
pub fn lock_word(address: usize) -> MutexGuard<'static, ()> {
    #[repr(align(64))]
    struct CacheLine(Mutex<()>);
    static LOCKS: [CacheLine; 251] = [const { CacheLine(Mutex::new(())) }; _];
    LOCKS[address / 8 % LOCKS.len()].0.lock().unwrap_or_else(PoisonError::into_inner)
}
