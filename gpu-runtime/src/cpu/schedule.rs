//! The scheduler, which selects the next thread to run.
//!
//! In each round, every resident block has a turn. It lasts until each of the block's threads has
//! ended, waits for others, or has yielded. A thread yields when it writes atomically or
//! polls, and now and then when it only reads, so that no loop can starve the others. In a
//! [`Rerun`](super::rerun::Rerun), it yields only when it polls, or after many atomic operations.

use super::executor::Executor;
use super::hash::mix;

/// The number of plain loads after which the current thread yields, normally and while the launch
/// makes no progress.
const LOADS_BETWEEN_YIELDS: u32 = 1 << 14;
const LOADS_WHILE_IDLE: u32 = 64;

/// One in this many atomic reads of a new value yields, so that a compare-and-swap occasionally
/// fails.
const ATOMIC_READS_PER_YIELD: u64 = 8;

pub(super) struct Schedule {
    is_shuffled: bool,
    rng_state: u64,
    loads_left: u32,
    pub yield_count: u64,
    /// In a rerun, each resident thread's count of atomic operations. It yields when that wraps.
    atomic_counts: Vec<u8>,
}

impl Schedule {
    pub fn new(seed: u64, resident_threads: usize) -> Self {
        Self {
            is_shuffled: seed != 0,
            rng_state: mix(seed),
            loads_left: LOADS_BETWEEN_YIELDS,
            yield_count: 0,
            atomic_counts: vec![0; resident_threads],
        }
    }

    /// Returns a pseudorandom number below `bound`.
    fn next_below(&mut self, bound: u64) -> u64 {
        self.rng_state = self.rng_state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.rng_state) % bound
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.next_below(last as u64 + 1) as usize);
        }
    }
}

impl Executor {
    /// Makes the next ready thread the current one, and returns its thread slot.
    #[inline]
    pub(super) fn select_next_thread(&mut self) -> Option<usize> {
        while !self.has_stopped {
            if self.pop_ready_thread() {
                return Some(self.get_thread_slot(self.current));
            }
            self.end_turn();
        }
        None
    }

    #[inline]
    fn pop_ready_thread(&mut self) -> bool {
        let block = self.get_current_block();
        let Some(rank) = block.ready.pop_front() else { return false };
        block.unstarted = block.unstarted.min(block.ready.len());
        self.current.rank = rank;
        true
    }

    /// Ends the current thread. If the next one has not begun, it becomes the current one, so that
    /// it can run on the same stack at once, and this returns true.
    #[inline]
    pub(super) fn end_thread(&mut self) -> bool {
        self.monitor.record_progress();
        let block = self.get_current_block();
        block.running -= 1;
        block.unstarted == block.ready.len() && !self.has_stopped && self.pop_ready_thread()
    }

    /// Queues the current thread for its block's next turn. The thread must then suspend.
    #[inline]
    pub(super) fn yield_thread(&mut self) {
        let rank = self.current.rank;
        self.get_current_block().yielded.push_back(rank);
        self.schedule.yield_count += 1;
    }

    /// Counts a plain load, and returns whether the thread should yield first.
    #[inline]
    pub(super) fn count_load(&mut self) -> bool {
        self.schedule.loads_left -= 1;
        let is_yield_due = self.schedule.loads_left == 0;
        if is_yield_due {
            self.schedule.loads_left =
                if self.monitor.is_idle() { LOADS_WHILE_IDLE } else { LOADS_BETWEEN_YIELDS };
        }
        is_yield_due
    }

    /// A deadlock probe looks for repeated states, so the schedule is deterministic during one.
    pub(super) fn is_shuffling(&self) -> bool {
        self.schedule.is_shuffled && !self.monitor.is_probing()
    }

    /// Whether the current thread yields after an atomic operation that is not a repeated poll.
    #[inline]
    pub(super) fn is_preempted_after_atomic(&mut self, changes_memory: bool) -> bool {
        if self.monitor.is_probing() {
            return true;
        }
        if self.launch.rerun.is_none() {
            return changes_memory || self.schedule.next_below(ATOMIC_READS_PER_YIELD) == 0;
        }
        let thread_slot = self.get_thread_slot(self.current);
        let count = &mut self.schedule.atomic_counts[thread_slot];
        *count = count.wrapping_add(1);
        *count == 0
    }

    /// Starts, in `slot`, the block at `position` in the launch order.
    pub(super) fn start_block(&mut self, slot: u16, position: u64) {
        let thread_count = self.threads.len();
        let block = &mut self.blocks[usize::from(slot)];
        block.yielded.extend(0..thread_count as u16);
        let mut block_number = position;
        if let Some(rerun) = self.launch.rerun {
            block_number = rerun.get_block_number(position, self.shape.blocks.volume());
            if rerun.has_descending_threads {
                block.yielded.make_contiguous().reverse();
            }
            self.schedule.atomic_counts[usize::from(slot) * thread_count..][..thread_count].fill(0);
        }
        (block.index, block.running) = (self.shape.blocks.delinearize(block_number), thread_count);
        block.unstarted = block.running;
        self.memory.start_block(slot);
        if let Some(checker) = &mut self.checker {
            checker.start_block(slot, block_number);
        }
    }

    pub(super) fn begin_turn(&mut self, slot: u16) {
        self.current.slot = slot;
        // A block skips turns at random, so that later blocks can overtake it.
        let is_shuffling = self.is_shuffling();
        if is_shuffling && self.schedule.next_below(2) == 0 {
            return;
        }
        let block = &mut self.blocks[usize::from(slot)];
        std::mem::swap(&mut block.ready, &mut block.yielded);
        if is_shuffling {
            self.schedule.shuffle(block.ready.make_contiguous());
        }
    }

    fn end_turn(&mut self) {
        let slot = self.current.slot;
        if self.get_current_block().running == 0 {
            if let Some(recorder) = &mut self.recorder {
                recorder.converge_block(slot);
            }
            if let Some(block_number) = self.launch.take_block() {
                self.start_block(slot, block_number);
            }
        } else if self.get_current_block().yielded.is_empty() {
            self.fail_if_block_diverged();
        }
        let next = (usize::from(slot) + 1) % self.blocks.len();
        if next == 0 {
            self.end_round();
        }
        self.begin_turn(next as u16);
    }

    fn end_round(&mut self) {
        if self.launch.has_failed() {
            self.has_stopped = true;
        } else if self.blocks.iter().all(|block| block.yielded.is_empty()) {
            self.fail_if_grid_diverged();
            self.has_stopped = true;
        } else if self
            .launch
            .rerun
            .is_some_and(|rerun| self.schedule.yield_count > rerun.yield_limit)
        {
            self.has_stopped = true;
        } else {
            self.end_checked_round();
            self.check_for_deadlock();
        }
    }
}
