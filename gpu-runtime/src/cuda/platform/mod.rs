//! What differs between operating systems: library names and locations, and how to detect a GPU
//! whose driver does not load.
//!
//! The platform is a value and file paths are relative to a `root`, so every branch compiles
//! everywhere and can be tested on Linux.

use super::CudaVersion;
use libloading::Library;
use std::ffi::c_char;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The prefix of the instance ID that Windows gives to a PCI device from NVIDIA.
const NVIDIA_INSTANCE_PREFIX: &str = r"PCI\VEN_10DE&";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Platform {
    /// Also any other Unix, where none of the probed files exists.
    Linux,
    Jetson,
    Wsl,
    Windows,
}

/// The platform of this process.
pub(super) static PLATFORM: LazyLock<Platform> = LazyLock::new(|| {
    if cfg!(windows) { Platform::Windows } else { Platform::detect_linux_variant(Path::new("/")) }
});

impl Platform {
    fn detect_linux_variant(root: &Path) -> Self {
        let contains = |path, pattern| read_text(&root.join(path)).contains(pattern);
        if contains("proc/sys/kernel/osrelease", "microsoft") {
            Self::Wsl
        } else if contains("proc/device-tree/compatible", "nvidia,tegra")
            // Containers mask the device tree.
            || contains("sys/devices/soc0/family", "Tegra")
        {
            Self::Jetson
        } else {
            Self::Linux
        }
    }

    /// Whether the machine has an NVIDIA GPU, according to the operating system and not the driver.
    pub fn has_nvidia_gpu(self, root: &Path) -> bool {
        match self {
            Self::Linux => has_nvidia_pci_device(root),
            // The GPU is part of the SoC, and not on the PCI bus.
            Self::Jetson => true,
            // The PCI bus has only Microsoft's virtual adapter. Windows mounts its driver's
            // libraries if it has a driver, and otherwise only Windows knows of the GPU.
            Self::Wsl => {
                root.join("usr/lib/wsl/lib/libcuda.so.1").exists()
                    || list_wsl_host_devices(root).contains(NVIDIA_INSTANCE_PREFIX)
            }
            Self::Windows => list_windows_devices(Path::new("cfgmgr32.dll"))
                .is_some_and(|devices| devices.contains(NVIDIA_INSTANCE_PREFIX)),
        }
    }

    pub fn get_driver_file_name(self) -> &'static str {
        if self == Self::Windows { "nvcuda.dll" } else { "libcuda.so.1" }
    }

    /// What to do if the driver's library does not load.
    pub fn get_missing_driver_hint(self) -> &'static str {
        match self {
            Self::Linux | Self::Windows => "install it",
            Self::Jetson => "install JetPack, and start containers with `--runtime nvidia`",
            Self::Wsl => {
                "install it on Windows and not inside WSL, and keep /usr/lib/wsl/lib on the library path"
            }
        }
    }

    /// The paths to try for NVRTC `major`: the loader's search path, then the toolkit, which is at
    /// `cuda_path` if that is set.
    pub fn list_nvrtc_paths(self, major: u32, cuda_path: Option<&Path>) -> Vec<PathBuf> {
        let (file_name, toolkit, directories) = match self {
            // CUDA 13 has its DLLs in `bin\x64`, and CUDA 12 in `bin`.
            Self::Windows => {
                (format!("nvrtc64_{major}0_0.dll"), cuda_path, &["bin/x64", "bin"][..])
            }
            _ => {
                let toolkit = cuda_path.or(Some(Path::new("/usr/local/cuda")));
                (format!("libnvrtc.so.{major}"), toolkit, &["lib64"][..])
            }
        };
        let in_toolkit = directories.iter().filter_map(|directory| {
            // Collecting the components turns each `/` into the native separator.
            Some(toolkit?.join(directory).join(&file_name).components().collect())
        });
        [PathBuf::from(&file_name)].into_iter().chain(in_toolkit).collect()
    }

    pub fn format_builtins_file_name(self, CudaVersion { major, minor }: CudaVersion) -> String {
        match self {
            Self::Windows => format!("nvrtc-builtins64_{major}{minor}.dll"),
            _ => format!("libnvrtc-builtins.so.{major}.{minor}"),
        }
    }
}

/// The contents of `path`, or an empty string if it is unreadable.
fn read_text(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// Whether sysfs lists a display controller from NVIDIA.
fn has_nvidia_pci_device(root: &Path) -> bool {
    fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten().any(|device| {
        let read_attribute = |name| read_text(&device.path().join(name));
        read_attribute("vendor").starts_with("0x10de")
            && read_attribute("class").starts_with("0x03")
    })
}

/// Windows' description of its connected devices, or an empty string if WSL cannot run its programs.
fn list_wsl_host_devices(root: &Path) -> String {
    let output = Command::new(root.join("mnt/c/Windows/System32/pnputil.exe"))
        .args(["/enum-devices", "/connected"])
        .output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default()
}

/// The NUL-separated instance IDs of the connected PCI devices, from Windows' configuration manager
/// in `library`.
fn list_windows_devices(library: &Path) -> Option<String> {
    /// `CM_GETIDLIST_FILTER_ENUMERATOR | CM_GETIDLIST_FILTER_PRESENT`
    const FLAGS: u32 = 0x101;
    type GetSize = unsafe extern "system" fn(*mut u32, *const c_char, u32) -> u32;
    type GetList = unsafe extern "system" fn(*const c_char, *mut u8, u32, u32) -> u32;
    let (enumerator, mut len) = (c"PCI".as_ptr(), 0);
    // SAFETY: these are the signatures in cfgmgr32.h, and `ids` has `len` bytes.
    unsafe {
        let library = Library::new(library).ok()?;
        let get_size = library.get::<GetSize>("CM_Get_Device_ID_List_SizeA").ok()?;
        let get_list = library.get::<GetList>("CM_Get_Device_ID_ListA").ok()?;
        (get_size(&mut len, enumerator, FLAGS) == 0).then_some(())?;
        let mut ids = vec![0; len as usize];
        (get_list(enumerator, ids.as_mut_ptr(), len, FLAGS) == 0)
            .then(|| String::from_utf8_lossy(&ids).into())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
