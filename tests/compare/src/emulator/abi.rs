//! The types that the scheduler shares with `threads.hpp`.

use corosensei::Yielder;

/// What a thread asks of the scheduler.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "the C++ side constructs the variants")]
pub enum Operation {
    Yield,
    Exit,
    UndefinedBehaviour,
    // Operands: address, size. The reply is a pointer.
    AccessGeneric,
    AccessGlobal,
    AccessShared,
    // Operands: shared target address, global source address, size.
    CopyAsync,
    CommitCopies,
    // Operand: the number of groups that may stay pending.
    WaitCopies,
    // Operands of the collectives: value, lane selector, member mask.
    BlockBarrier,
    BlockCount,
    WarpBarrier,
    Ballot,
    MatchAny,
    MatchAll,
    WarpSum,
    Shuffle,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub operation: Operation,
    pub operands: [u64; 3],
}

/// A range of host addresses.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    pub start: u64,
    pub size: u64,
}

impl Region {
    pub fn contains(self, address: u64, size: u64) -> bool {
        address >= self.start && (address - self.start).saturating_add(size) <= self.size
    }
}

pub type ThreadYielder = Yielder<u64, Request>;

/// One thread's coordinates, memory and channel to the scheduler.
#[repr(C)]
pub struct Context {
    pub thread_index: [u32; 3],
    pub block_index: [u32; 3],
    pub block_size: [u32; 3],
    pub grid_size: [u32; 3],
    pub static_shared: Region,
    pub dynamic_shared: Region,
    pub stack: Region,
    pub yielder: *const ThreadYielder,
    pub suspend: extern "C" fn(&ThreadYielder, Operation, u64, u64, u64) -> u64,
}

pub extern "C" fn suspend_thread(
    yielder: &ThreadYielder,
    operation: Operation,
    a: u64,
    b: u64,
    c: u64,
) -> u64 {
    yielder.suspend(Request { operation, operands: [a, b, c] })
}

/// `run_thread` of `entry.hpp`. The second parameter has a pointer to each kernel argument.
pub type RunThread = unsafe extern "C" fn(&Context, *const *const u64);
