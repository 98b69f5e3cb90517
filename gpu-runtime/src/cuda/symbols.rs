//! The driver's calls that cudarc names after the CUDA version of the build.
//!
//! It panics where the driver is older than that. Every driver has the first version of each call,
//! so those are looked up here.

use super::platform::PLATFORM;
use crate::{Error, Result};
use cudarc::driver::CudaEvent;
use cudarc::driver::sys::{CUevent, CUfunction, CUgraph, CUgraphNode, CUresult};
use libloading::Library;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::LazyLock;
use std::time::Duration;

/// `CUDA_KERNEL_NODE_PARAMS_v1` of cuda.h.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: CUfunction,
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

/// The union `CUkernelNodeAttrValue`, for an attribute that is one integer.
#[repr(C, align(8))]
pub(super) struct Attribute(pub [c_int; 16]);

pub(super) struct Symbols {
    elapsed: unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult,
    pub add_kernel_node: unsafe extern "C" fn(
        *mut CUgraphNode,
        CUgraph,
        *const CUgraphNode,
        usize,
        *const KernelNode,
    ) -> CUresult,
    pub set_node_attribute: unsafe extern "C" fn(CUgraphNode, c_int, *const Attribute) -> CUresult,
    _library: Library,
}

pub(super) fn load_symbols() -> Result<&'static Symbols> {
    // SAFETY: the library is the driver, which is loaded already, and these are the signatures
    // in cuda.h.
    static SYMBOLS: LazyLock<Result<Symbols, libloading::Error>> = LazyLock::new(|| unsafe {
        let library = Library::new(PLATFORM.get_driver_file_name())?;
        Ok(Symbols {
            elapsed: *library.get("cuEventElapsedTime")?,
            add_kernel_node: *library.get("cuGraphAddKernelNode")?,
            set_node_attribute: *library.get("cuGraphKernelNodeSetAttribute")?,
            _library: library,
        })
    });
    SYMBOLS.as_ref().map_err(|error| {
        let driver = PLATFORM.get_driver_file_name();
        Error::Unavailable(format!("{driver} is incomplete ({error}); reinstall the NVIDIA driver"))
    })
}

/// The time between two completed events, or zero if `end` came first.
pub(crate) fn get_elapsed_time(begin: &CudaEvent, end: &CudaEvent) -> Result<Duration> {
    end.context().bind_to_thread()?;
    let mut milliseconds = 0.0;
    // SAFETY: both events are alive.
    unsafe { (load_symbols()?.elapsed)(&mut milliseconds, begin.cu_event(), end.cu_event()) }
        .result()?;
    Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
}
