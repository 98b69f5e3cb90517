use super::*;
use std::os::unix::fs::PermissionsExt;

const WSL_KERNEL: (&str, &str) =
    ("proc/sys/kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2\n");
const NVIDIA_ID: &str = r"PCI\VEN_10DE&DEV_2684&SUBSYS_167C10DE&REV_A1\4&1F3A&0&0008";
const INTEL_ID: &str = r"PCI\VEN_8086&DEV_A780&SUBSYS_10DE1043&REV_04\3&1158&0&10";

/// A temporary directory that stands in for `/`.
struct MockRoot(PathBuf);

impl MockRoot {
    fn new(files: &[(&str, &str)]) -> Self {
        let name = format!("gpu-platform-{}-{:?}", std::process::id(), std::thread::current().id());
        let root = std::env::temp_dir().join(name);
        fs::create_dir(&root).unwrap();
        for (path, contents) in files {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, contents).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
        }
        Self(root)
    }
}

impl Drop for MockRoot {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

/// The platform of a machine with these `files`, and whether it has a GPU.
fn probe_machine(files: &[(&str, &str)]) -> (Platform, bool) {
    let root = MockRoot::new(files);
    let platform = Platform::detect_linux_variant(&root.0);
    (platform, platform.has_nvidia_gpu(&root.0))
}

#[test]
fn linux_finds_a_gpu_on_the_pci_bus() {
    let probe_device = |vendor, class| {
        probe_machine(&[
            ("sys/bus/pci/devices/0000:01:00.0/vendor", vendor),
            ("sys/bus/pci/devices/0000:01:00.0/class", class),
        ])
    };
    assert_eq!(probe_device("0x10de\n", "0x030200\n"), (Platform::Linux, true));
    assert_eq!(probe_device("0x10de\n", "0x060400\n"), (Platform::Linux, false));
    assert_eq!(probe_device("0x8086\n", "0x030000\n"), (Platform::Linux, false));
    assert_eq!(probe_machine(&[]), (Platform::Linux, false));
}

#[test]
fn a_jetson_has_a_gpu() {
    let probe_device_tree = |boards| probe_machine(&[("proc/device-tree/compatible", boards)]);
    assert_eq!(probe_device_tree("nvidia,p3701-0000\0nvidia,tegra234\0"), (Platform::Jetson, true));
    assert_eq!(probe_device_tree("raspberrypi,5-model-b\0"), (Platform::Linux, false));
    assert_eq!(probe_machine(&[("sys/devices/soc0/family", "Tegra\n")]), (Platform::Jetson, true));
}

// One test, because a script cannot be executed while a process that another test forks has
// inherited the handle that wrote it.
#[test]
fn wsl_and_windows_find_a_gpu_among_the_devices_of_windows() {
    assert_eq!(probe_machine(&[WSL_KERNEL]), (Platform::Wsl, false));
    let driver = ("usr/lib/wsl/lib/libcuda.so.1", "");
    assert_eq!(probe_machine(&[WSL_KERNEL, driver]), (Platform::Wsl, true));
    for (id, expected) in [(NVIDIA_ID, true), (INTEL_ID, false)] {
        let script = format!("#!/bin/sh\nprintf 'Instance ID: %s\\r\\n' '{id}'\n");
        let pnputil = ("mnt/c/Windows/System32/pnputil.exe", script.as_str());
        assert_eq!(probe_machine(&[WSL_KERNEL, pnputil]), (Platform::Wsl, expected));
    }

    let source = format!(
        r#"#include <cstring>
        static const char IDS[] = {INTEL_ID:?} "\0" {NVIDIA_ID:?} "\0";
        extern "C" int CM_Get_Device_ID_List_SizeA(unsigned* len) {{ return *len = sizeof IDS, 0; }}
        extern "C" int CM_Get_Device_ID_ListA(const char*, char* ids, unsigned len) {{
            return std::memcpy(ids, IDS, len), 0;
        }}"#
    );
    let root = MockRoot::new(&[("mock.cpp", &source)]);
    let status = Command::new(std::env::var_os("CXX").unwrap_or("g++".into()))
        .args(["-shared", "-fPIC", "mock.cpp", "-o", "cfgmgr32.dll"])
        .current_dir(&root.0)
        .status();
    assert!(status.expect("the tests need g++").success());
    let devices = list_windows_devices(&root.0.join("cfgmgr32.dll"));
    assert_eq!(devices, Some(format!("{INTEL_ID}\0{NVIDIA_ID}\0\0")));
}

#[test]
fn nvrtc_is_searched_for_in_the_directories_of_each_toolkit() {
    let toolkit = Some(Path::new("/cuda"));
    assert_eq!(
        Platform::Windows.list_nvrtc_paths(13, toolkit),
        ["nvrtc64_130_0.dll", "/cuda/bin/x64/nvrtc64_130_0.dll", "/cuda/bin/nvrtc64_130_0.dll"]
            .map(PathBuf::from)
    );
    assert_eq!(Platform::Windows.list_nvrtc_paths(12, None), [PathBuf::from("nvrtc64_120_0.dll")]);
    assert_eq!(
        Platform::Linux.list_nvrtc_paths(13, None),
        ["libnvrtc.so.13", "/usr/local/cuda/lib64/libnvrtc.so.13"].map(PathBuf::from)
    );
}
