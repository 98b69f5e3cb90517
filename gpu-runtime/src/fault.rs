//! A failure inside a kernel, in the same form from both devices.

use crate::Dim3;
use std::fmt;

/// Where and why a kernel failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The Rust file.
    pub file: String,
    /// The line in that file.
    pub line: u32,
    /// The failing thread's block.
    pub block: Dim3,
    /// The failing thread's index in its block.
    pub thread: Dim3,
    /// What kind of failure it is.
    pub kind: FaultKind,
    /// What happened, with the values involved.
    pub message: String,
}

/// The first fault and the first rejection of a launch.
#[derive(Default)]
pub(crate) struct Reports {
    pub fault: Option<Fault>,
    pub rejection: Option<Fault>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index was past the end of a slice, array or `Cells`.
    OutOfBounds {
        /// The index.
        index: usize,
        /// The length.
        len: usize,
    },
    /// Anything else that panics in Rust: `panic!`, `assert!`, `unwrap`, division, overflow.
    Panic,
    /// The kernel rejected its input with [`reject!`](crate::reject). Its outputs return this error
    /// from one read, and are not poisoned.
    Rejected,
    /// Not all threads of a group reached the same collective with matching arguments. CPU device
    /// only.
    Divergence,
    /// Threads wait for something that can no longer happen. CPU device only.
    Deadlock,
    /// Two threads used one cell, one of them to write, and nothing orders the two accesses. CPU
    /// device only.
    Race {
        /// The cell.
        cell: CellName,
        /// The access that ran first. The fault's own line and thread are those of the second.
        other: OtherAccess,
    },
    /// A thread read a cell that nothing had written. CPU device only.
    Unwritten {
        /// The cell.
        cell: CellName,
    },
    /// The address of an `unsafe` vectorized access was not a multiple of its word size. CPU device
    /// only.
    Misaligned,
}

/// An element of a kernel's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CellName {
    /// The name of the kernel's parameter, or `shared!` or `dynamic_shared`.
    pub buffer: &'static str,
    /// The index there.
    pub index: usize,
}

/// The other side of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OtherAccess {
    /// The Rust file.
    pub file: &'static str,
    /// The line in that file.
    pub line: u32,
    /// The thread's block.
    pub block: Dim3,
    /// The thread's index in its block.
    pub thread: Dim3,
}

impl FaultKind {
    /// The kind of a panic with Rust's own `message`.
    pub(crate) fn of_panic(message: &str) -> Self {
        let numbers = message
            .strip_prefix("index out of bounds: the len is ")
            .and_then(|rest| rest.split_once(" but the index is "));
        match numbers.map(|(len, index)| (len.parse(), index.parse())) {
            Some((Ok(len), Ok(index))) => Self::OutOfBounds { index, len },
            _ => Self::Panic,
        }
    }
}

/// The message in a panic's `payload`.
pub(crate) fn get_panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("explicit panic")
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, file, line, block, thread, message, .. } = self;
        write!(
            f,
            "kernel `{kernel}` failed at {file}:{line}, in thread {thread} of block {block}: {message}"
        )
    }
}
