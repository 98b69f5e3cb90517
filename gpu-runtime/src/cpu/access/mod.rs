//! One access of a kernel to memory, as the checks and the memory report see it.

mod calls;
mod dispatch;

pub(crate) use calls::{
    apply_atomic, commit_copies, copy_async, fence, load, load_words, store, store_with_location,
    store_words, track_slice_read, wait_copies,
};

use super::{AccessKind, SourceLocation};

/// The scope of an atomic operation or a fence.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Block,
    Device,
}

/// The acquire and release semantics of a memory ordering.
#[derive(Clone, Copy)]
pub struct Effect {
    pub acquires: bool,
    pub releases: bool,
}

/// How an atomic operation uses the cell's previous value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AtomicKind {
    /// Overwrites it without reading it.
    Store,
    /// Updates it as PTX's `red` does, whose read can never be part of an acquire.
    Reduction,
    /// Returns it to the thread, and may update it.
    Read,
}

#[derive(Clone, Copy)]
pub(crate) struct AtomicOp {
    pub kind: AtomicKind,
    pub effect: Effect,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AccessMode {
    Plain,
    /// Part of an asynchronous copy, which any thread of the group may perform.
    Copy,
    Atomic(Scope),
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: usize,
    pub bytes: usize,
    /// The number of bytes that the GPU moves with one instruction.
    pub word_size: usize,
    pub reads: bool,
    pub writes: bool,
    pub mode: AccessMode,
    pub location: SourceLocation,
}

impl Access {
    #[inline]
    fn read(address: usize, bytes: usize, word_size: usize, location: SourceLocation) -> Self {
        Self {
            address,
            bytes,
            word_size,
            reads: true,
            writes: false,
            mode: AccessMode::Plain,
            location,
        }
    }

    #[inline]
    fn write(address: usize, bytes: usize, word_size: usize, location: SourceLocation) -> Self {
        Self { reads: false, writes: true, ..Self::read(address, bytes, word_size, location) }
    }

    pub fn kind(&self) -> AccessKind {
        match self.mode {
            AccessMode::Atomic(_) => AccessKind::Atomic,
            _ if self.writes => AccessKind::Store,
            _ => AccessKind::Load,
        }
    }
}
