//! One CUDA thread as a coroutine with its own stack.

use super::abi::{Context, Region, Request, RunThread, ThreadYielder};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult};
use std::cell::RefCell;

/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 2 << 20;

thread_local! {
    /// Stacks are slow to map, so launches reuse them.
    static FREE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// The coroutine is `None` only during the drop.
pub struct Fiber(Option<Coroutine<u64, Request, ()>>);

impl Fiber {
    /// `create_context` gets the fiber's yielder and stack.
    ///
    /// # Safety
    ///
    /// `arguments` must match the kernel of `entry`, and both must be valid at each `resume`.
    pub unsafe fn new(
        entry: RunThread,
        arguments: *const *const u64,
        create_context: impl FnOnce(&ThreadYielder, Region) -> Context + 'static,
    ) -> Self {
        let stack = FREE_STACKS.with_borrow_mut(Vec::pop);
        let stack = stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).unwrap());
        let (start, end) = (stack.limit().get() as u64, stack.base().get() as u64);
        Self(Some(Coroutine::with_stack(stack, move |yielder: &ThreadYielder, _| {
            let context = create_context(yielder, Region { start, size: end - start });
            // SAFETY: the caller guarantees this.
            unsafe { entry(&context, arguments) }
        })))
    }

    /// Passes `reply` to the thread, and returns its next request, or `None` if it has returned.
    pub fn resume(&mut self, reply: u64) -> Option<Request> {
        match self.0.as_mut()?.resume(reply) {
            CoroutineResult::Yield(request) => Some(request),
            CoroutineResult::Return(()) => None,
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        let Some(mut coroutine) = self.0.take() else { return };
        if coroutine.started() {
            // SAFETY: nothing on the stack has a destructor. Its C++ frames cannot be unwound.
            unsafe { coroutine.force_reset() };
            FREE_STACKS.with_borrow_mut(|stacks| stacks.push(coroutine.into_stack()));
        }
    }
}
