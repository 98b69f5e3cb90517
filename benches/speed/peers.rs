//! Runs the peers: those in CUDA as libraries on our own stream and buffers, and PyTorch as a
//! second process.

use crate::Result;
use crate::digest::Digest;
use crate::items::Item;
use gpu_runtime::Device;
use libloading::Library;
use std::cell::RefCell;
use std::ffi::c_void;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const SOURCES: [&str; 5] = ["blocks", "device", "floors", "matrices", "scatters"];

pub struct Peers {
    directory: PathBuf,
    libraries: Vec<Library>,
    stream: *mut c_void,
    /// The PyTorch process, which starts at its first use.
    torch: RefCell<Option<Child>>,
}

impl Peers {
    /// Builds each library next to its source, unless it is already built for this GPU's
    /// architecture.
    pub fn new(device: &Device, directory: &Path) -> Result<Self> {
        let (stream, (major, minor)) =
            device
                .cuda_stream()
                .zip(device.info().compute_capability)
                .ok_or("the benchmark needs a GPU, and this is the CPU device")?;
        let architecture = format!("sm_{major}{minor}");
        let built = std::thread::scope(|scope| {
            let builds = SOURCES
                .each_ref()
                .map(|name| scope.spawn(|| build_library(directory, name, &architecture)));
            builds.map(|build| build.join().expect("a build gives errors, and does not panic"))
        });
        // SAFETY: the libraries are ours, and only register their kernels when they load.
        let load = |path: Result<PathBuf, String>| Ok(unsafe { Library::new(path?) }?);
        Ok(Self {
            directory: directory.into(),
            libraries: built.into_iter().map(load).collect::<Result<_>>()?,
            stream: stream.cu_stream().cast(),
            torch: RefCell::new(None),
        })
    }

    /// Returns a closure that launches the CUDA peer `name`.
    ///
    /// # Safety
    ///
    /// `arguments` must be what that peer takes, and its buffers must outlive the call.
    pub unsafe fn cuda<const N: usize>(
        &self,
        name: &str,
        arguments: [u64; N],
    ) -> Result<impl Fn() -> Result<()> + use<'_, N>> {
        // SAFETY: every peer has this signature.
        let peer = self.libraries.iter().find_map(|library| unsafe {
            library.get::<unsafe extern "C" fn(*const u64, *mut c_void) -> i32>(name).ok()
        });
        let peer = peer.ok_or_else(|| format!("there is no peer named {name}"))?;
        // SAFETY: the caller guarantees that the arguments are valid.
        Ok(move || match unsafe { peer(arguments.as_ptr(), self.stream) } {
            0 => Ok(()),
            code => Err(format!("a peer failed with the CUDA error {code}").into()),
        })
    }

    /// Like [`cuda`](Self::cuda), for elements of the type `T`.
    ///
    /// # Safety
    ///
    /// As for [`cuda`](Self::cuda).
    pub unsafe fn cuda_for<T: Item, const N: usize>(
        &self,
        name: &str,
        arguments: [u64; N],
    ) -> Result<impl Fn() -> Result<()> + use<'_, T, N>> {
        // SAFETY: the caller upholds the same contract.
        unsafe { self.cuda(&format!("{name}_{}", T::NAME), arguments) }
    }

    /// Returns the milliseconds and the digest of a peer in torch_peers.py.
    pub fn torch(&self, request: &str) -> Result<(f64, Digest)> {
        let mut running = self.torch.borrow_mut();
        let python = match &mut *running {
            Some(python) => python,
            None => {
                let mut python = Command::new("python3");
                python
                    .arg(self.directory.join("torch_peers.py"))
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped());
                running.insert(
                    python
                        .spawn()
                        .map_err(|error| format!("the peers need python3 with PyTorch: {error}"))?,
                )
            }
        };
        writeln!(python.stdin.as_mut().ok_or("PyTorch has no input")?, "{request}")?;
        let mut response = String::new();
        BufReader::new(python.stdout.as_mut().ok_or("PyTorch has no output")?)
            .read_line(&mut response)?;
        let numbers =
            response.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let (milliseconds, sums) =
            numbers.split_first().ok_or_else(|| format!("PyTorch failed on `{request}`"))?;
        Ok((*milliseconds, Digest(sums.into())))
    }
}

/// Builds the library of the source file `name`, and returns its path.
fn build_library(directory: &Path, name: &str, architecture: &str) -> Result<PathBuf, String> {
    let (source, mut hasher) = (directory.join(format!("{name}.cu")), DefaultHasher::new());
    for file in [&source, &directory.join("common.cuh")] {
        let text = std::fs::read(file);
        text.map_err(|error| format!("cannot read {}: {error}", file.display()))?.hash(&mut hasher);
    }
    let built = directory.join(format!("{name}-{architecture}-{:016x}.so", hasher.finish()));
    if !built.exists() {
        eprintln!("building {name}.cu with nvcc");
        let status = Command::new("nvcc")
            .args(["-O3", "-std=c++17", "-shared", "-Xcompiler=-fPIC", "-arch", architecture, "-o"])
            .args([&built, &source])
            .status();
        if !status.map_err(|error| format!("the peers need nvcc on the PATH: {error}"))?.success() {
            return Err(format!("nvcc could not build {name}.cu"));
        }
    }
    Ok(built)
}
