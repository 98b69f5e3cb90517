//! Compiles a CUDA source with the host's C++ compiler, and loads it into this process.

use super::abi::{Region, RunThread};
use super::ptx::translate_assembly;
use libloading::Library;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

/// `threads.hpp` has a handler for each of these checks, and for `alignment`.
const SANITIZERS: &str = "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,\
                          float-cast-overflow,unreachable,return,bool";

const HEADERS: &str =
    concat!(include_str!("cuda.hpp"), include_str!("threads.hpp"), include_str!("ptx.hpp"));

/// A compiled kernel.
pub struct KernelLibrary(Library);

impl KernelLibrary {
    /// Compiles `source` with `$CXX` or `g++`, with `architecture` as `__CUDA_ARCH__`.
    pub fn compile(source: &str, architecture: u32) -> Self {
        static LIBRARY_COUNT: AtomicUsize = AtomicUsize::new(0);
        let index = LIBRARY_COUNT.fetch_add(1, Ordering::Relaxed);
        let stem = std::env::temp_dir().join(format!("gpu-compare-{}-{index}", std::process::id()));
        let (source_path, library_path) = (stem.with_extension("cpp"), stem.with_extension("so"));
        let translated = translate_dynamic_shared(&translate_assembly(source));
        std::fs::write(&source_path, [HEADERS, &translated, include_str!("entry.hpp")].concat())
            .unwrap();

        let entries = list_entry_names(source);
        let output = Command::new(std::env::var_os("CXX").unwrap_or("g++".into()))
            .args(["-std=c++17", "-w", "-shared", "-fPIC", "-pipe", "-fvisibility=hidden"])
            .args(["-ffp-contract=off", "-fno-exceptions", "-fno-asynchronous-unwind-tables"])
            .args([SANITIZERS, "-fno-sanitize-recover=all"])
            // This check instruments every dereference, so only sources with wide accesses get it.
            .args(source.contains("uint4").then_some("-fsanitize=alignment"))
            .arg(format!("-D__CUDA_ARCH__={architecture}"))
            .arg(format!("-DEMULATED_KERNEL={}", entries[0]))
            .arg(format!("-DEMULATED_COARSENED={}", entries[entries.len() - 1]))
            .args([&source_path, &"-o".into(), &library_path])
            .args(["-nodefaultlibs", "-lm", "-lc", "-lgcc"])
            .output()
            .expect("these tests need a C++ compiler: install g++ 12 or later, or set CXX");
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "the C++ compiler rejected {}:\n{log}",
            source_path.display()
        );
        // SAFETY: the library's initializers have no side effects.
        let library = unsafe { Library::new(&library_path) }.unwrap();
        [source_path, library_path].iter().try_for_each(std::fs::remove_file).unwrap();
        Self(library)
    }

    /// Returns the function that runs one thread. It is valid while `self` lives.
    pub fn get_entry(&self, is_coarsened: bool) -> RunThread {
        // SAFETY: this is the signature in `entry.hpp`.
        *unsafe { self.0.get(if is_coarsened { "run_coarsened_thread" } else { "run_thread" }) }
            .unwrap()
    }

    /// Returns the total size of the kernel's parameters.
    pub fn get_parameter_bytes(&self) -> usize {
        // SAFETY: this is the signature in `entry.hpp`.
        let function = unsafe { self.0.get::<extern "C" fn() -> usize>("get_parameter_bytes") };
        function.unwrap()()
    }

    /// Returns the memory of the `__shared__` variables, for the calling OS thread.
    pub fn find_static_shared(&self) -> Region {
        // SAFETY: this is the signature in `entry.hpp`.
        let function = unsafe { self.0.get::<extern "C" fn() -> u64>("get_static_shared_pointer") };
        let address = function.unwrap()();
        let mut segments = list_thread_local_segments().into_iter();
        segments
            .find(|segment| segment.contains(address, 1))
            .expect("the library has a TLS segment")
    }
}

fn list_entry_names(source: &str) -> Vec<&str> {
    let entries = source.split("__global__").skip(1).map(|entry| {
        let mut words = entry.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.find(|word| word.ends_with("_kernel") || word.ends_with("_coarsened"))
    });
    entries.collect::<Option<_>>().expect("each entry's name has one of these suffixes")
}

/// Turns each `extern __shared__ T name[];` into a pointer to the block's dynamic shared memory.
fn translate_dynamic_shared(source: &str) -> String {
    let mut parts = source.split("extern __shared__ ");
    let mut translated = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (declaration, rest) = part.split_once("[]").expect("dynamic shared memory is an array");
        let (ty, name) = declaration.rsplit_once(' ').expect("a declaration has a type");
        translated +=
            &format!("{ty}* {name} = ({ty}*)::emulator::context.dynamic_shared.start{rest}");
    }
    translated
}

/// Lists the calling thread's thread-local storage, with one region for each loaded library.
#[cfg(target_os = "linux")]
fn list_thread_local_segments() -> Vec<Region> {
    unsafe extern "C" fn visit_library(
        info: *mut libc::dl_phdr_info,
        _: usize,
        segments: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the loader passes a valid `info`, and `segments` is the vector below.
        let (info, segments) = unsafe { (&*info, &mut *segments.cast::<Vec<Region>>()) };
        // SAFETY: `dlpi_phdr` points to `dlpi_phnum` headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_TLS) {
            segments.push(Region { start: info.dlpi_tls_data as u64, size: header.p_memsz });
        }
        0
    }
    let mut segments = Vec::<Region>::new();
    // SAFETY: the callback gets the type of pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit_library), (&raw mut segments).cast()) };
    segments
}

#[cfg(not(target_os = "linux"))]
fn list_thread_local_segments() -> Vec<Region> {
    panic!("the emulator needs Linux's dynamic loader")
}
