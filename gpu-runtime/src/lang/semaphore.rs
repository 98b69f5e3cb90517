//! The device side of semaphores.
//!
//! Each is a ticket queue with two counters. A thread takes the next ticket, and enters once the
//! last admitted ticket, which each release increments, has reached it. So a new lock is all zeros.

use crate::describe::{DeviceType, Shape};
use crate::{Acquire, Block, Cells, Relaxed, Release, cpu, device};

/// An array of counting semaphores, which the host passes as a
/// [`SemaphoreArray`](crate::SemaphoreArray). One with a single permit is a lock.
///
/// Waiters enter in FIFO order. A thread that enters sees the writes of the critical sections whose
/// releases admitted it.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn count(locks: &Semaphores, total: &mut Cells<u64>) {
///     locks.with(0, || total[0] += 1);
/// }
///
/// let device = Device::open()?;
/// let mut total = device.zeroed::<u64>(1)?;
/// count::launch(&device, Grid::new(2, 64), &device.locks(1)?, &mut total)?;
/// assert_eq!(total.to_vec()?, [128]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[repr(transparent)]
pub struct Semaphores(Cells<[u32; 2]>);

const TICKETS: usize = 0;
const ADMITTED: usize = 1;

impl Semaphores {
    pub(crate) fn new(counters: &Cells<[u32; 2]>) -> &Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &*(std::ptr::from_ref(counters) as *const Self) }
    }

    /// Returns the counters of a new semaphore with `permits` permits.
    pub(crate) fn get_initial_counters(permits: u32) -> [u32; 2] {
        [0, permits - 1]
    }
}

#[device]
impl Semaphores {
    /// The number of semaphores.
    #[unsafe(intrinsic(builtin = Length))]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Runs `section` while this thread holds a permit of the semaphore `index`.
    #[track_caller]
    #[unsafe(intrinsic(section = Thread))]
    pub fn with<R>(&self, index: usize, section: impl FnOnce() -> R) -> R {
        self.acquire(index);
        let result = section();
        self.release(index);
        result
    }

    /// Runs `section` in every thread of the block, which together hold one permit of the
    /// semaphore `index`. All threads make this call, with the same index.
    #[track_caller]
    #[unsafe(intrinsic(collective, section = Block))]
    pub fn with_block<R>(&self, block: Block, index: usize, section: impl FnOnce() -> R) -> R {
        self.assert_same_semaphore(index);
        if block.rank() == 0 {
            self.acquire(index);
        }
        block.sync();
        let result = section();
        block.sync();
        if block.rank() == 0 {
            self.release(index);
        }
        result
    }

    /// The number of free permits, or minus the number of waiters. It can be stale at once.
    #[track_caller]
    pub fn available(&self, index: usize) -> i32 {
        let counters = self.get_counters(index);
        let granted = counters.atomic(ADMITTED).load(Relaxed).wrapping_add(1);
        granted.wrapping_sub(counters.atomic(TICKETS).load(Relaxed)) as i32
    }

    /// On the CPU, checks that all threads of the block pass the same semaphore.
    #[track_caller]
    #[unsafe(cuda(""))]
    fn assert_same_semaphore(&self, index: usize) {
        let mismatch = "the semaphore passed to `with_block` differs from that of the first thread \
                        to arrive; a block takes one permit, so use `with` for one per thread";
        cpu::assert_same_in_group(cpu::Group::Block, [self.0.data().addr(), index], mismatch);
    }

    #[track_caller]
    fn acquire(&self, index: usize) {
        let counters = self.get_counters(index);
        let ticket = counters.atomic(TICKETS).fetch_add(1, Relaxed);
        loop {
            let queue_position =
                ticket.wrapping_sub(counters.atomic(ADMITTED).load(Acquire)) as i32;
            if queue_position <= 0 {
                return;
            }
            // Back off in proportion to `queue_position`, to reduce contention on `ADMITTED`.
            sleep((queue_position as u32 - 1).min(1 << 12) * 128);
        }
    }

    #[track_caller]
    fn release(&self, index: usize) {
        self.get_counters(index).atomic(ADMITTED).fetch_add(1, Release);
    }

    #[track_caller]
    #[expect(clippy::mut_from_ref, reason = "each thread has its own handle on the same cells")]
    #[unsafe(cuda("$Return(&rs::at($self, $index, $site))"))]
    #[unsafe(intrinsic(pure))]
    fn get_counters(&self, index: usize) -> &mut Cells<u32> {
        // SAFETY: `get_element_pointer` checked the index, and an element is two `u32`.
        unsafe { Cells::from_raw(self.0.get_element_pointer(index).cast(), 2) }
    }
}

#[device]
#[unsafe(cuda("__nanosleep($_nanoseconds)"))]
fn sleep(_nanoseconds: u32) {}

impl DeviceType for Semaphores {
    type Referent = ();

    fn shape() -> Shape {
        Cells::<[u32; 2]>::shape()
    }
}
