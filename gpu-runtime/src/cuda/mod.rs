//! The CUDA device: a context, its streams, and the status that its kernels report to.

mod cache;
mod compile;
mod flags;
mod graph;
mod module;
mod nvrtc;
mod open;
mod page_locked;
mod platform;
mod setup;
mod shape;
mod status;
mod stream;
mod symbols;

pub(crate) use compile::{compile, targets_from_env};
pub(crate) use flags::StatusFlags;
pub(crate) use graph::{Executable, GraphBuilder, Queue};
pub(crate) use module::Module;
pub(crate) use open::{GpuProperties, count_gpus, is_gpu_present};
pub(crate) use page_locked::PageLocked;
pub use setup::{CudaVersion, Setup, SetupError};
pub(crate) use shape::Shape;
pub(crate) use status::SLOT_COUNT;
pub(crate) use stream::Stream;
pub(crate) use symbols::get_elapsed_time;

use crate::Result;
use cudarc::driver::sys;
use status::StatusMemory;

pub(crate) struct Cuda {
    /// The device's first stream.
    pub stream: Stream,
    /// The target to compile for, such as `sm_90`.
    pub target: String,
    multiprocessors: usize,
    /// Where kernels record faults and printed values.
    pub status: StatusMemory,
}

impl Cuda {
    fn bind_context(&self) -> Result<sys::CUstream> {
        self.stream.bind_context()
    }
}
