//! Runs threads on coroutines. A thread keeps its coroutine only while it waits, so a kernel
//! that never waits needs just one.

use super::executor::Executor;
use super::hash::WordHasher;
use super::{current, panics, stacks};
use crate::Result;
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::cell::Cell;
use std::hash::Hasher;
use std::hint::black_box;

/// An upper bound on the frames of a context switch, including the saved registers.
const SWITCH_BYTES: usize = 1024;
/// An upper bound on the stack that the executor's own functions use.
const SCRUBBED_BYTES: usize = 4 * SWITCH_BYTES;

enum Suspension {
    /// With an address in the thread's innermost frame.
    Waiting(usize),
    Ended,
}

thread_local! {
    static YIELDER: Cell<*const Yielder<(), Suspension>> = const { Cell::new(std::ptr::null()) };
}

/// Suspends the current thread until it is made ready.
#[cfg_attr(not(debug_assertions), inline)]
pub(super) fn suspend() {
    scrub_stack_if_probing();
    switch_context();
    scrub_stack_if_probing();
}

/// Runs `work` on the current executor, if there is one, and scrubs the stack that it used.
/// Otherwise changing executor state would remain in unused slots of the thread's later frames, and
/// no two fingerprints would be equal.
#[inline]
pub(super) fn with_executor<R>(work: impl FnOnce(&mut Executor) -> R) -> Option<R> {
    let result = current::try_with(work);
    scrub_stack_if_probing();
    result
}

#[cfg_attr(not(debug_assertions), inline)]
fn scrub_stack_if_probing() {
    #[inline(never)]
    fn scrub_stack() {
        black_box(&mut [0u8; SCRUBBED_BYTES]);
        // Frames spill scratch registers as padding, so those get fixed values too.
        // SAFETY: the code is empty.
        unsafe {
            std::arch::asm!(
                "/* {} {} {} {} {} {} {} {} {} {} {} {} */",
                in(reg) 1usize,
                in(reg) 2usize,
                in(reg) 3usize,
                in(reg) 4usize,
                in(reg) 5usize,
                in(reg) 6usize,
                in(reg) 7usize,
                in(reg) 8usize,
                in(reg) 9usize,
                in(reg) 10usize,
                in(reg) 11usize,
                in(reg) 12usize,
                options(nomem, nostack, preserves_flags),
            );
        }
    }
    if current::try_with(|executor| executor.monitor.is_probing()) == Some(true) {
        scrub_stack();
    }
}

#[inline(never)]
fn switch_context() {
    let yielder = YIELDER.get();
    let stack_top = (&raw const yielder).addr();
    // SAFETY: a thread is running, so its coroutine set this, and lives until it returns.
    unsafe { &*yielder }.suspend(Suspension::Waiting(stack_top));
    YIELDER.set(yielder);
}

/// A coroutine that runs one thread after another.
struct Worker {
    coroutine: Coroutine<(), Suspension, ()>,
    stack_base: usize,
}

impl Worker {
    /// # Safety
    ///
    /// The worker must not be resumed once `body` is gone.
    unsafe fn new(stack: DefaultStack, body: &dyn Fn()) -> Self {
        // SAFETY: only the lifetime changes, and the caller guarantees that `body` is alive.
        let body: &'static dyn Fn() = unsafe { std::mem::transmute(body) };
        let stack_base = stack.base().get();
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| {
            loop {
                YIELDER.set(yielder);
                panics::catch_panic(body);
                if !current::with(Executor::end_thread) {
                    yielder.suspend(Suspension::Ended);
                }
            }
        });
        Self { coroutine, stack_base }
    }

    /// Hashes the stack of a suspended thread, which holds its variables and its program counter.
    fn compute_fingerprint(&self, stack_top: usize) -> u64 {
        let mut hasher = WordHasher::default();
        for address in ((stack_top - SWITCH_BYTES).next_multiple_of(8)..self.stack_base).step_by(8)
        {
            // SAFETY: the address is mapped, since the thread scrubbed it, and the thread is
            // suspended. The context switch is assembly that may have written any byte, so none
            // counts as uninitialized.
            hasher.write_u64(unsafe {
                std::ptr::with_exposed_provenance::<u64>(address).read_volatile()
            });
        }
        hasher.write_usize(stack_top);
        hasher.finish()
    }

    fn into_stack(mut self) -> DefaultStack {
        // SAFETY: device code has no destructors, so a suspended thread's stack can be dropped.
        unsafe { self.coroutine.force_reset() };
        self.coroutine.into_stack()
    }
}

/// Runs `body` as each thread that `executor` schedules, until all have ended or one fails.
pub(super) fn run(executor: &mut Executor, body: &dyn Fn(), stack_bytes: usize) -> Result<()> {
    // `waiting` maps each thread slot to an index in `workers`, and `idle` lists the unused
    // workers.
    let (mut workers, mut waiting, mut idle) =
        (Vec::new(), vec![None; executor.thread_slot_count()], Vec::new());
    let outcome = current::enter(executor, || {
        while let Some(thread_slot) = current::with(Executor::select_next_thread) {
            let worker_index =
                waiting[thread_slot].take().or_else(|| idle.pop()).unwrap_or(workers.len());
            if worker_index == workers.len() {
                // SAFETY: all workers are destroyed before this function returns.
                workers.push(unsafe { Worker::new(stacks::acquire(stack_bytes)?, body) });
            }
            let worker = &mut workers[worker_index];
            match worker.coroutine.resume(()) {
                CoroutineResult::Yield(Suspension::Waiting(stack_top)) => {
                    current::with(|executor| {
                        executor.monitor.sample(|| worker.compute_fingerprint(stack_top));
                        waiting[executor.get_thread_slot(executor.current)] = Some(worker_index);
                    })
                }
                _ => idle.push(worker_index),
            }
        }
        Ok(())
    });
    stacks::release(workers.into_iter().map(Worker::into_stack), stack_bytes);
    outcome
}
