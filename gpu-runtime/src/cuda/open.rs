//! Finds and opens a GPU.

use super::cache::Cache;
use super::platform::PLATFORM;
use super::{Cuda, CudaVersion, SetupError, StatusMemory, Stream, nvrtc};
use crate::Result;
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use libloading::Library;
use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// The minimum major CUDA version of a driver, and the minimum target, sm_75.
pub(super) const MIN_DRIVER_MAJOR: u32 = 12;
pub(super) const MIN_TARGET: i32 = 75;

/// cudarc panics if it finds no driver, so this comes before any call of it.
fn has_driver() -> bool {
    // SAFETY: loading the driver's library runs no code with requirements of its own.
    static LIBRARY: LazyLock<Option<Library>> =
        LazyLock::new(|| unsafe { Library::new(PLATFORM.get_driver_file_name()) }.ok());
    LIBRARY.is_some()
}

pub(super) fn get_driver_version() -> Result<CudaVersion> {
    if !has_driver() {
        return Err(SetupError::NoDriver.into());
    }
    let mut code = 0;
    // SAFETY: every driver has this call, which needs no `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut code) }.result().map_err(SetupError::DriverFails)?;
    let found = CudaVersion { major: code as u32 / 1000, minor: code as u32 % 1000 / 10 };
    if found.major < MIN_DRIVER_MAJOR {
        return Err(SetupError::OldDriver { found, needed: MIN_DRIVER_MAJOR }.into());
    }
    Ok(found)
}

/// The number of GPUs that a working driver has.
pub(crate) fn count_gpus() -> Result<usize> {
    get_driver_version()?;
    Ok(CudaContext::device_count().map_err(SetupError::DriverFails)? as usize)
}

struct GpuDescription {
    name: String,
    capability: (u32, u32),
    /// The target to compile for, such as `sm_90`.
    target: String,
}

/// Checks that GPU `ordinal`, its driver and NVRTC are compatible.
fn check_gpu(ordinal: usize) -> Result<GpuDescription> {
    let count = count_gpus()?;
    if ordinal >= count {
        return Err(SetupError::NoSuchGpu { ordinal, count }.into());
    }
    let device = result::device::get(ordinal as i32)?;
    // SAFETY: the driver has just given this device.
    let attribute = |name| unsafe { result::device::get_attribute(device, name) };
    let major = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let name = result::device::get_name(device)?;
    if 10 * major + minor < MIN_TARGET {
        return Err(SetupError::OldCard { name, target: format!("sm_{major}{minor}") }.into());
    }
    let (nvrtc, capability) = (nvrtc::load_library()?, (major as u32, minor as u32));
    let target = nvrtc.select_target(capability)?;
    // An invalid cache variable is reported now, and not at the first launch.
    Cache::from_env()?;
    let (found, needed) = (get_driver_version()?, nvrtc.version.major);
    if found.major < needed {
        return Err(SetupError::OldDriver { found, needed }.into());
    }
    Ok(GpuDescription { name, capability, target })
}

/// Whether this machine has an NVIDIA GPU that the process may use, working or not.
pub(crate) fn is_gpu_present() -> bool {
    static HAS_HARDWARE: LazyLock<bool> = LazyLock::new(|| PLATFORM.has_nvidia_gpu(Path::new("/")));
    match has_driver().then(result::init) {
        Some(Ok(())) => true,
        Some(Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)))
            if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() =>
        {
            false
        }
        None
        | Some(Err(DriverError(
            CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY,
        ))) => *HAS_HARDWARE,
        Some(Err(_)) => true,
    }
}

/// Returns the primary context of GPU `ordinal`, which is retained until the process ends, as in
/// the CUDA runtime. The driver would otherwise destroy it with the last device, and take up to
/// seconds to create it again.
fn get_primary_context(ordinal: usize) -> Result<Arc<CudaContext>> {
    static CONTEXTS: Mutex<BTreeMap<usize, Arc<CudaContext>>> = Mutex::new(BTreeMap::new());
    Ok(match CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner).entry(ordinal) {
        Entry::Occupied(entry) => entry.get().clone(),
        Entry::Vacant(entry) => entry.insert(CudaContext::new(ordinal)?).clone(),
    })
}

/// The properties of an open GPU, as the driver reports them.
pub(crate) struct GpuProperties {
    pub name: String,
    pub capability: (u32, u32),
    pub memory_bytes: usize,
    pub multiprocessors: usize,
    pub max_shared_bytes: usize,
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<(Self, GpuProperties)> {
        check_gpu(ordinal)?;
        Self::from_stream(get_primary_context(ordinal)?.new_stream()?)
    }

    pub fn from_stream(stream: Arc<CudaStream>) -> Result<(Self, GpuProperties)> {
        let context = stream.context();
        let GpuDescription { name, capability, target } = check_gpu(context.ordinal())?;
        let attribute = |name| context.attribute(name).map(|value| value as usize);
        let properties = GpuProperties {
            name,
            capability,
            memory_bytes: context.total_mem()?,
            multiprocessors: attribute(
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )?,
            max_shared_bytes: attribute(
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
        };
        let stream = Stream(stream);
        let status = StatusMemory::new(&stream)?;
        Ok((
            Self { stream, target, multiprocessors: properties.multiprocessors, status },
            properties,
        ))
    }
}
