//! The installed CUDA components, and the errors for missing ones.

use super::cache::Cache;
use super::platform::PLATFORM;
use super::{nvrtc, open};
use crate::error::get_driver_hint;
use crate::{Error, Result};
use cudarc::driver::DriverError;
use std::fmt;
use std::path::PathBuf;

/// A release of CUDA, such as 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the field names are self-explanatory")]
pub struct CudaVersion {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The CUDA components that this process finds. `cargo run --example doctor` prints them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The latest CUDA that the driver supports.
    pub driver: Result<CudaVersion>,
    /// The number of GPUs that it has.
    pub gpus: Result<usize>,
    /// The version and the file of the NVRTC that compiles the kernels.
    pub nvrtc: Result<(CudaVersion, PathBuf)>,
    /// The directory of compiled kernels, and its limit in bytes; none if there is no cache.
    pub cache: Result<Option<(PathBuf, u64)>>,
}

impl Setup {
    /// Loads the libraries, but opens no GPU.
    pub fn find() -> Self {
        Self {
            driver: open::get_driver_version(),
            gpus: open::count_gpus(),
            nvrtc: nvrtc::load_library().map(|nvrtc| (nvrtc.version, nvrtc.path.clone())),
            cache: Cache::from_env()
                .map(|cache| cache.map(|cache| (cache.directory, cache.max_bytes))),
        }
    }
}

/// Why the machine or its environment does not allow a device. The message includes a hint.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SetupError {
    /// The NVIDIA driver's library is missing.
    NoDriver,
    /// The driver is older than CUDA 12, or than the only NVRTC.
    OldDriver {
        /// The latest CUDA that it supports.
        found: CudaVersion,
        /// The major version that it must support.
        needed: u32,
    },
    /// The driver fails to initialize, as when it is older than the GPU or after a `fork`.
    DriverFails(DriverError),
    /// No GPU has this ordinal.
    NoSuchGpu {
        /// The requested ordinal.
        ordinal: usize,
        /// The number of GPUs.
        count: usize,
    },
    /// The GPU is older than sm_75.
    OldCard {
        /// Its name.
        name: String,
        /// Such as `sm_70`.
        target: String,
    },
    /// No NVRTC from 12.8 to 13.x is there, or a part of it is missing.
    NoNvrtc {
        /// What could not be loaded.
        cause: String,
    },
    /// NVRTC has no target that is compatible with the GPU, or is older than the requested target.
    OldNvrtc {
        /// Its version.
        found: CudaVersion,
        /// Such as `sm_120`.
        target: String,
    },
    /// An environment variable has an invalid value.
    BadVariable {
        /// Its name.
        name: &'static str,
        /// Its value.
        value: String,
        /// The valid values.
        choices: String,
    },
}

impl SetupError {
    pub(crate) fn variable(name: &'static str, value: &str, choices: &str) -> Error {
        Self::BadVariable { name, value: value.into(), choices: choices.into() }.into()
    }
}

impl std::error::Error for SetupError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::DriverFails(error) => Some(error),
            _ => None,
        }
    }
}

impl From<SetupError> for Error {
    fn from(error: SetupError) -> Self {
        Self::Setup(Box::new(error))
    }
}

const CPU_HINT: &str = "or set GPU_DEVICE=cpu to run on the CPU";
const NVRTC_HINT: &str = "install a current CUDA toolkit, or run `pip install nvidia-cuda-nvrtc` \
    (`nvidia-cuda-nvrtc-cu12` for a driver before 580) and set GPU_NVRTC to its libnvrtc";

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver => {
                let file_name = PLATFORM.get_driver_file_name();
                let hint = PLATFORM.get_missing_driver_hint();
                write!(f, "the NVIDIA driver ({file_name}) was not found; {hint}, {CPU_HINT}")
            }
            Self::OldDriver { found, needed } if found.major >= open::MIN_DRIVER_MAJOR => write!(
                f,
                "the NVIDIA driver supports CUDA {found}, and cannot load what NVRTC {needed} compiles; \
                 update the driver, or install NVRTC {}",
                found.major
            ),
            Self::OldDriver { found, needed } => write!(
                f,
                "the NVIDIA driver supports only CUDA {found}; update it to one for CUDA {needed} or \
                 later, {CPU_HINT}"
            ),
            Self::DriverFails(DriverError(code)) => {
                let hint = get_driver_hint(*code)
                    .unwrap_or("run `nvidia-smi` to check the driver and the GPU");
                write!(f, "the NVIDIA driver cannot reach a GPU ({code:?}); {hint}, {CPU_HINT}")
            }
            Self::NoSuchGpu { ordinal, count } => {
                write!(f, "there is no GPU {ordinal}; choose one below {count}, {CPU_HINT}")
            }
            Self::OldCard { name, target } => {
                write!(f, "the {name} is {target}; use a GPU of sm_75 or later, {CPU_HINT}")
            }
            Self::NoNvrtc { cause } => {
                write!(
                    f,
                    "no NVRTC from {} to 13.x was found ({cause}); {NVRTC_HINT}",
                    nvrtc::MIN_VERSION
                )
            }
            Self::OldNvrtc { found, target } => {
                write!(f, "NVRTC {found} is too old to compile for {target}; {NVRTC_HINT}")
            }
            Self::BadVariable { name, value, choices } => {
                write!(f, "{name} is `{value}`; set it to {choices}, or unset it")
            }
        }
    }
}
