//! Write CUDA kernels in stable Rust, and run them on a GPU or on the CPU.
//!
//! ```
//! use gpu_runtime::prelude::*;
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
//!     for i in grid_stride(y.len()) {
//!         y[i] += a * x[i];
//!     }
//! }
//!
//! let device = Device::open()?;
//! let x = device.upload(&[1.0, 2.0, 3.0])?;
//! let mut y = device.upload(&[0.0; 3])?;
//! saxpy::launch(&device, Grid::covering(y.len()), 2.0, &x, &mut y)?;
//! assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```
//!
//! The host works with a [`Device`] and its [`Buffer`]s. Kernels work with [`Cells`], [`Block`],
//! [`Warp`], [`Atomic`] and [`Semaphores`].

// This crate uses its own macros, whose output refers to it by name.
extern crate self as gpu_runtime;

mod compilation;
mod cpu;
mod cuda;
#[expect(missing_docs, reason = "most of it is public only for the macros")]
mod describe;
mod error;
mod fault;
mod host;
mod lang;
#[expect(missing_docs, reason = "it is public only for the macros")]
mod standard;

pub use cpu::{AccessKind, CpuOptions, LineTraffic, MemoryReport, MemorySpace, SeedError};
pub use cuda::{CudaVersion, Setup, SetupError};
pub use cudarc;
pub use describe::{DeviceType, Element, ScalarValue, Value, are_bitwise_equal, to_scalars};
pub use error::{Error, Result};
pub use fault::{CellName, Fault, FaultKind, OtherAccess};
pub use half::{bf16, f16};
pub use host::*;
pub use lang::*;

/// Turns a function into a kernel.
///
/// The function stays, and a struct of the same name gains two functions:
///
/// - `launch(&device, grid, arguments..)` starts the kernel.
/// - `kernel()` returns a [`Kernel`], for [`Device::prepare`] or to print the CUDA source.
///
/// | Parameter | What the host passes |
/// |---|---|
/// | `&[T]` | any [`Input`], such as `&buffer` |
/// | `&mut Cells<T>` | any [`Output`], such as `&mut buffer` |
/// | `&Semaphores` | `&`[`SemaphoreArray`] |
/// | [`Block`], [`Warp`], [`WholeGrid`] | nothing |
/// | any other [`Value`] | the value |
///
/// | Option | Meaning |
/// |---|---|
/// | `threads = 256`, `threads = (32, 8)` | The only block shape that the kernel accepts; the compiler takes it as a constant |
/// | `max_threads = 256` | The maximum block size |
/// | `min_blocks = 2` | Limit register use so that this many blocks fit on one multiprocessor |
/// | `coarsen = 4` | Run this many logical threads in one hardware thread, on a grid of any size; 1 turns coarsening off |
/// | `fast_math` | Let the GPU fuse, flush subnormals and approximate, so that results differ from rustc's |
pub use gpu_macros::kernel;

/// Lets kernels in any crate use a function, struct, enum, trait or impl. The host still can.
///
/// Put it above `#[derive(..)]`, so that it sees `Clone`, `PartialEq` and `PartialOrd`.
pub use gpu_macros::device;

/// Makes a closure into a [`DeviceFn`], which the host can pass to a kernel or algorithm.
///
/// It captures by value, and each parameter needs its type.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// let limit = 0.5;
/// let is_small = device_fn!(move |x: f32| x < limit);
/// assert!(is_small.call((0.25,)));
/// ```
pub use gpu_macros::device_fn;

/// The items that most programs need.
pub mod prelude {
    pub use crate::lang::{
        AcqRel, Acquire, Atomic, Block, Cells, Dim3, Readable, Relaxed, Release, Semaphores, Warp,
        WholeGrid, block_dim, block_idx, commit_copies, dynamic_shared, fence, grid_dim,
        grid_stride, thread_idx, wait_copies,
    };
    pub use crate::{Buffer, Counted, Device, Element, Grid, Input, Output};
    pub use crate::{device, device_fn, kernel, reject, shared};
}

/// Items that macro-generated code calls. They are not a stable API.
#[doc(hidden)]
pub mod __private {
    pub use crate::cpu::read_tracking::{PatternTracking, ReadTracker, TrackingFallback};
    pub use crate::cpu::{format_output, reject};
    pub use crate::describe::*;
    pub use crate::host::launch::{Launch, kernel};
    pub use crate::lang::closure::device_fn;
    pub use crate::lang::indexing::{Indexing, Projecting, Reading, Writing};
    pub use crate::lang::shared::{shared, shared_witness};
    pub use crate::standard::shadowing::{Compound, operator_decoys};
    pub use crate::standard::{
        DeviceInto, DeviceIntoIterator, DeviceIterator, DeviceOrd, fallback, methods,
        push_iteration, traits,
    };
    pub use crate::{__check_receiver as check_receiver, __check_shadowing as check_shadowing};
    pub use crate::{__select_first as select_first, __select_second as select_second};
}
