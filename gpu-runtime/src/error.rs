//! The errors of host calls.

use crate::Fault;
use cudarc::driver::sys::CUresult;
use std::fmt;

/// The result of a call on the host.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call on the host failed.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A kernel failed or rejected its input. This comes from a read of data that depends on the
    /// launch, or from a wait for its stream.
    Fault(Box<Fault>),
    /// The data comes from a launch that failed, so it is invalid.
    Poisoned(Box<Fault>),
    /// A download includes memory that nothing has written. CPU device only.
    Uninitialized {
        /// The first such element, counted from the start of the downloaded view or of the
        /// [`Pinned`](crate::Pinned) memory.
        index: usize,
    },
    /// The GPU, its driver or NVRTC is missing or too old, or an environment variable is wrong.
    Setup(Box<crate::SetupError>),
    /// The system denies something that the device needs, such as a thread.
    Unavailable(String),
    /// An argument is invalid, such as a range or a length.
    InvalidArgument(String),
    /// A launch has too many blocks or threads, or too much shared memory, for its kernel or
    /// device.
    BadGrid {
        /// The kernel's name.
        kernel: &'static str,
        /// The exceeded limit, and a hint.
        reason: String,
    },
    /// Memory or an event belongs to another device than the one that was to use it.
    WrongDevice(String),
    /// A call cannot be part of a [recording](crate::Device::record).
    Unrecordable(String),
    /// The device cannot provide this much memory.
    OutOfMemory {
        /// The requested size, or `usize::MAX` if that overflows.
        bytes: usize,
    },
    /// A kernel uses something that the device lacks, in a way that rustc could not see.
    Unsupported {
        /// The kernel's name.
        kernel: &'static str,
        /// What it uses, and where.
        reason: String,
    },
    /// NVRTC failed to compile a kernel's CUDA source.
    Compile {
        /// The kernel's name.
        kernel: &'static str,
        /// NVRTC's messages.
        log: String,
    },
    /// A call of the CUDA driver failed.
    Driver(cudarc::driver::DriverError),
}

impl Error {
    /// The kernel's fault behind this error, if there is one.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) | Self::Poisoned(fault) => Some(fault),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault(fault) => fault.fmt(f),
            Self::Setup(error) => error.fmt(f),
            Self::Poisoned(fault) => {
                write!(
                    f,
                    "this buffer holds the output of a failed launch; overwrite it or make a new one. The failure: {fault}"
                )
            }
            Self::Uninitialized { index } => write!(
                f,
                "element {index} of the downloaded memory is uninitialized; write it first, download only the initialized range, or allocate with `zeroed`"
            ),
            Self::Unavailable(text) | Self::InvalidArgument(text) => f.write_str(text),
            Self::WrongDevice(text) | Self::Unrecordable(text) => f.write_str(text),
            Self::BadGrid { kernel, reason } => write!(f, "cannot launch `{kernel}`: {reason}"),
            Self::OutOfMemory { bytes } => write!(
                f,
                "out of device memory: cannot allocate {bytes} bytes; drop other buffers or process the data in chunks"
            ),
            Self::Unsupported { kernel, reason } => {
                write!(f, "kernel `{kernel}` cannot run on a device: {reason}")
            }
            Self::Compile { kernel, log } => {
                write!(f, "NVRTC failed to compile kernel `{kernel}`:\n{log}")
            }
            Self::Driver(error) => {
                write!(f, "the CUDA driver failed: {error:?}")?;
                get_driver_hint(error.0).map_or(Ok(()), |hint| write!(f, "; {hint}"))
            }
        }
    }
}

/// How to fix the driver error `code`, if it has a known cause.
pub(crate) fn get_driver_hint(code: CUresult) -> Option<&'static str> {
    use CUresult::*;
    Some(match code {
        CUDA_ERROR_NO_DEVICE => {
            "check CUDA_VISIBLE_DEVICES, and update the driver if the GPU is newer than it"
        }
        CUDA_ERROR_STUB_LIBRARY => "remove the toolkit's `stubs` directory from the library path",
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            "the driver's library and kernel module have different versions, so restart the machine"
        }
        CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            "this GPU does not support forward compatibility, so remove the `compat` directory \
             from the library path"
        }
        CUDA_ERROR_SYSTEM_NOT_READY => {
            "a system with NVSwitch needs the Fabric Manager of the driver's version, so start \
             the `nvidia-fabricmanager` service"
        }
        CUDA_ERROR_MPS_CONNECTION_FAILED
        | CUDA_ERROR_MPS_RPC_FAILURE
        | CUDA_ERROR_MPS_SERVER_NOT_READY => {
            "the MPS server does not answer, so restart `nvidia-cuda-mps-control` and check \
             CUDA_MPS_PIPE_DIRECTORY"
        }
        CUDA_ERROR_MPS_MAX_CLIENTS_REACHED | CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED => {
            "the MPS server is at its limit, so end some of its clients"
        }
        CUDA_ERROR_NOT_INITIALIZED => {
            "CUDA is unusable in the child of a `fork` whose parent has initialized it, so fork \
             before opening a device, or start the child with `std::process::Command`"
        }
        CUDA_ERROR_OUT_OF_MEMORY => {
            "drop some buffers, and call `device.trim()`. A launch also reserves its kernel's local \
             arrays for every thread that the GPU can hold"
        }
        CUDA_ERROR_ILLEGAL_ADDRESS | CUDA_ERROR_MISALIGNED_ADDRESS | CUDA_ERROR_LAUNCH_FAILED => {
            "`unsafe` device code or another library broke the context, which stays lost until \
             the process ends. The CPU device or compute-sanitizer can name the line"
        }
        CUDA_ERROR_LAUNCH_TIMEOUT => {
            "a GPU that drives a display stops long kernels, so split the work into shorter ones"
        }
        _ => return None,
    })
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Fault(fault) | Self::Poisoned(fault) => Some(&**fault),
            Self::Setup(error) => Some(&**error),
            Self::Driver(error) => Some(error),
            _ => None,
        }
    }
}

impl std::error::Error for Fault {}

impl From<cudarc::driver::DriverError> for Error {
    fn from(error: cudarc::driver::DriverError) -> Self {
        Self::Driver(error)
    }
}
