//! A mock home directory and libraries, in which a test reruns itself as a child process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const IS_CHILD: &str = "STARTUP_TEST_CHILD";
const RESULT_MARKER: &str = "\nresult: ";

/// In the process that [`Environment::run_child`] starts, prints the result of `work` and exits. A
/// test calls this first.
pub fn run_if_child(work: impl FnOnce() -> String) {
    if std::env::var_os(IS_CHILD).is_some() {
        println!("{RESULT_MARKER}{}", work());
        std::process::exit(0);
    }
}

pub struct Environment {
    pub directory: PathBuf,
    test: String,
    variables: BTreeMap<&'static str, OsString>,
}

/// The mock library of a version.
fn build_mock_library(major: u32, minor: u32) -> Vec<u8> {
    static BUILT: Mutex<BTreeMap<(u32, u32), Vec<u8>>> = Mutex::new(BTreeMap::new());
    let build = || {
        let path = create_scratch_path();
        let status = Command::new(std::env::var_os("CXX").unwrap_or("g++".into()))
            .args(["-std=c++17", "-shared", "-fPIC"])
            .args([format!("-DMAJOR={major}"), format!("-DMINOR={minor}")])
            .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/startup/mock.cpp"), "-o"])
            .arg(&path)
            .status();
        assert!(status.expect("the tests need g++").success());
        let library = fs::read(&path).unwrap();
        fs::remove_file(path).unwrap();
        library
    };
    BUILT.lock().unwrap().entry((major, minor)).or_insert_with(build).clone()
}

fn create_scratch_path() -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("startup-{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed));
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

impl Environment {
    /// Creates an environment with no driver and no NVRTC. Empty files shadow the real libraries.
    pub fn new() -> Self {
        let directory = create_scratch_path();
        fs::create_dir_all(&directory).unwrap();
        for name in ["libcuda.so", "libcuda.so.1", "libnvrtc.so.12", "libnvrtc.so.13"] {
            fs::write(directory.join(name), []).unwrap();
        }
        let variables =
            ["HOME", "LD_LIBRARY_PATH", "CUDA_PATH"].map(|n| (n, directory.clone().into()));
        let test = std::thread::current().name().unwrap().into();
        Self { directory, test, variables: variables.into() }
    }

    pub fn with_driver(self, major: u32, minor: u32) -> Self {
        for name in ["libcuda.so", "libcuda.so.1"] {
            fs::write(self.directory.join(name), build_mock_library(major, minor)).unwrap();
        }
        self
    }

    pub fn with_nvrtc(self, major: u32, minor: u32) -> Self {
        fs::write(
            self.directory.join(format!("libnvrtc.so.{major}")),
            build_mock_library(major, minor),
        )
        .unwrap();
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name, value.into());
        self
    }

    /// Reruns the current test in this environment, and returns the result of its [`run_if_child`].
    pub fn run_child(&self) -> String {
        let output = Command::new(std::env::current_exe().unwrap())
            .args([&self.test, "--exact", "--nocapture"])
            .env_clear()
            .envs(&self.variables)
            .env(IS_CHILD, "1")
            .output()
            .unwrap();
        let [out, errors] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        let result = out.split_once(RESULT_MARKER).filter(|_| output.status.success());
        result.unwrap_or_else(|| panic!("{out}{errors}")).1.trim_end().into()
    }
}

impl Drop for Environment {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.directory).unwrap();
    }
}
