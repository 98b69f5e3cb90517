//! The CPU device: it runs a kernel's Rust body once for each thread.
//!
//! An [`Executor`](executor::Executor) runs a few resident blocks on one OS thread. Each of their
//! threads is a coroutine that yields at barriers, warp operations and atomics, so a seed
//! determines the schedule. With checks off there is an executor on each core, and they share a
//! [`LaunchState`](launch::LaunchState).

mod access;
mod check;
mod collectives;
mod current;
mod deadlock;
mod executor;
mod gpu_model;
mod hash;
mod launch;
mod memory;
mod options;
mod panics;
#[expect(missing_docs, reason = "it is public only for the macros")]
pub(crate) mod read_tracking;
mod rendezvous;
mod rerun;
mod schedule;
mod seeds;
mod stacks;
mod traffic;
mod workers;

pub(crate) use access::{
    AtomicKind, AtomicOp, Effect, Scope, apply_atomic, commit_copies, copy_async, fence, load,
    load_words, store, store_with_location, store_words, track_slice_read, wait_copies,
};
pub(crate) use collectives::{
    assert_same_in_group, assert_uniform, exchange_in_warp, have_same_bits, sync_block, sync_grid,
    sync_warp,
};
pub use current::reject;
pub(crate) use current::{fail, get_position, run_if_thread_independent};
pub(crate) use launch::{Job, resident_blocks, run};
pub(crate) use memory::{Binding, ElementType, Region, freeze, get_shared_memory};
pub use options::CpuOptions;
pub(crate) use rendezvous::Group;
pub use rerun::format_output;
pub use seeds::SeedError;
pub use traffic::{AccessKind, LineTraffic, MemoryReport, MemorySpace};

/// A location in the kernel's Rust source.
pub(crate) type SourceLocation = &'static std::panic::Location<'static>;

/// The number of lanes in a warp.
const WARP_SIZE: usize = 32;
