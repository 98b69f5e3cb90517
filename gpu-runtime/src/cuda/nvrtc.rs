//! Finds NVRTC, and calls it.
//!
//! It is loaded here and not through cudarc, whose build looks for one major version only.

use super::platform::PLATFORM;
use super::{CudaVersion, SetupError, open};
use crate::{Error, Result};
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

/// The supported major versions, in order of preference.
const SUPPORTED_MAJORS: [u32; 2] = [13, 12];
/// On our own algorithms, 12.0 reads a register before it writes it, and 12.1 to 12.6 crash.
pub(super) const MIN_VERSION: CudaVersion = CudaVersion { major: 12, minor: 8 };

/// `NVRTC_ERROR_BUILTIN_OPERATION_FAILURE`.
const NO_BUILTINS: c_int = 7;

type Handle = *mut c_void;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetData = unsafe extern "C" fn(Handle, *mut u8) -> c_int;
type GetInts = unsafe extern "C" fn(*mut c_int) -> c_int;

pub(super) struct Nvrtc {
    pub version: CudaVersion,
    pub path: PathBuf,
    /// The file size, which distinguishes the patch releases of one version.
    bytes: u64,
    /// Such as 90 for `sm_90`.
    targets: Vec<c_int>,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        *const c_void,
        *const c_void,
    ) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, GetData),
    cubin: (GetSize, GetData),
    _libraries: (Library, Option<Library>),
}

/// The file of the library that holds `code`.
#[cfg(unix)]
fn find_library_path(code: *const c_void) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: zeros are a valid `Dl_info`. If the call succeeds, the name is a string that lasts
    // as long as the library.
    unsafe {
        let mut info = std::mem::zeroed();
        let name = (libc::dladdr(code, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))?;
        Some(OsStr::from_bytes(name.to_bytes()).into())
    }
}

#[cfg(not(unix))]
fn find_library_path(_: *const c_void) -> Option<PathBuf> {
    None
}

/// The files to try, in order.
fn list_candidate_paths() -> Vec<PathBuf> {
    if let Some(path_override) = std::env::var_os("GPU_NVRTC").filter(|path| !path.is_empty()) {
        return vec![path_override.into()];
    }
    let cuda_path = std::env::var_os("CUDA_PATH").map(PathBuf::from);
    // A driver loads nothing from an NVRTC of a later major version.
    let (mut majors, driver) = (SUPPORTED_MAJORS, open::get_driver_version());
    majors.sort_by_key(|&major| driver.as_ref().is_ok_and(|driver| driver.major < major));
    majors
        .into_iter()
        .flat_map(|major| PLATFORM.list_nvrtc_paths(major, cuda_path.as_deref()))
        .collect()
}

pub(super) fn load_library() -> Result<&'static Nvrtc> {
    static NVRTC: LazyLock<Result<Nvrtc>> = LazyLock::new(|| {
        let mut causes = Vec::new();
        for path in list_candidate_paths() {
            match Nvrtc::load(&path) {
                Ok(nvrtc)
                    if nvrtc.version >= MIN_VERSION
                        && SUPPORTED_MAJORS.contains(&nvrtc.version.major) =>
                {
                    return Ok(nvrtc);
                }
                Ok(other) => causes.push(format!("{} is NVRTC {}", path.display(), other.version)),
                Err(_) => causes.push(format!("cannot load {}", path.display())),
            }
        }
        Err(SetupError::NoNvrtc { cause: causes.join(", ") }.into())
    });
    NVRTC.as_ref().map_err(Error::clone)
}

impl Nvrtc {
    fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the library is NVRTC, these are the signatures in nvrtc.h, and `targets` has the
        // length that NVRTC asked for.
        unsafe {
            let library = Library::new(path)?;
            let version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int =
                *library.get("nvrtcVersion")?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            version(&mut major, &mut minor);
            library.get::<GetInts>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut targets = vec![0; count as usize];
            library.get::<GetInts>("nvrtcGetSupportedArchs")?(targets.as_mut_ptr());

            let path = find_library_path(version as *const c_void).unwrap_or_else(|| path.into());
            let version = CudaVersion { major: major as u32, minor: minor as u32 };
            // Some versions find their builtins library only if it is loaded or on the library
            // path.
            let builtins_path = path.with_file_name(PLATFORM.format_builtins_file_name(version));
            let builtins = Library::new(builtins_path).ok();
            Ok(Self {
                version,
                bytes: path.metadata().map_or(0, |file| file.len()),
                path,
                targets,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                _libraries: (library, builtins),
            })
        }
    }

    pub fn format_identity(&self) -> String {
        format!("NVRTC {} of {} bytes", self.version, self.bytes)
    }

    /// The target for a GPU of compute capability `major.minor`: its own if this NVRTC lists it,
    /// and else `major.0`, whose CUBINs run on all later minor versions. A minor version in between
    /// may be a Tegra's (sm_87, sm_101), whose CUBINs do not.
    pub fn select_target(&self, (major, minor): (u32, u32)) -> Result<String> {
        let mut candidates = [10 * major + minor, 10 * major].into_iter();
        match candidates.find(|&number| self.targets.contains(&(number as c_int))) {
            Some(number) => Ok(format!("sm_{number}")),
            None => {
                let target = format!("sm_{major}{minor}");
                Err(SetupError::OldNvrtc { found: self.version, target }.into())
            }
        }
    }

    /// Checks that this NVRTC supports `target`. If no later NVRTC would either, the error is
    /// `create_error` of the valid choices.
    pub fn check_target(
        &self,
        target: &str,
        create_error: impl FnOnce(String) -> Error,
    ) -> Result<()> {
        let digits =
            target.strip_prefix("sm_").map(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest));
        let number = digits.and_then(|digits| digits.parse::<c_int>().ok());
        let usable = self.targets.iter().filter(|&&listed| listed >= open::MIN_TARGET);
        if usable.clone().any(|&listed| Some(listed) == number) {
            Ok(())
        } else if number > self.targets.iter().copied().max() {
            Err(SetupError::OldNvrtc { found: self.version, target: target.into() }.into())
        } else {
            let names: Vec<_> = usable.map(|listed| format!("sm_{listed}")).collect();
            Err(create_error(format!("one of {}", names.join(", "))))
        }
    }

    pub fn compile(
        &self,
        kernel: &'static str,
        source: &str,
        options: &[String],
    ) -> Result<Vec<u8>> {
        let create_compile_error = |log: String| Error::Compile { kernel, log };
        let to_c_string = |text: &str| {
            CString::new(text).map_err(|error| create_compile_error(error.to_string()))
        };
        let source = to_c_string(source)?;
        let options =
            options.iter().map(|option| to_c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut handle, name) = (null_mut(), c"kernel.cu");
        // SAFETY: the strings outlive the calls, the handle is destroyed last, and each buffer has
        // the size that NVRTC asked for.
        unsafe {
            if (self.create)(&mut handle, source.as_ptr(), name.as_ptr(), 0, null(), null()) != 0 {
                return Err(create_compile_error("it could not create a program".into()));
            }
            let fetch = |(size, fetch): (GetSize, GetData)| {
                let mut length = 0;
                size(handle, &mut length);
                let mut bytes = vec![0; length];
                (length > 0 && fetch(handle, bytes.as_mut_ptr()) == 0).then_some(bytes)
            };
            let outcome = match (self.compile)(handle, options.len() as c_int, options.as_ptr()) {
                0 => fetch(self.cubin)
                    .ok_or_else(|| create_compile_error("it returned no CUBIN".into())),
                NO_BUILTINS => {
                    let builtins = PLATFORM.format_builtins_file_name(self.version);
                    let cause = format!("{} lacks its {builtins}", self.path.display());
                    Err(SetupError::NoNvrtc { cause }.into())
                }
                _ => {
                    let log = fetch(self.log).unwrap_or_default();
                    Err(create_compile_error(
                        String::from_utf8_lossy(&log).trim_end_matches('\0').into(),
                    ))
                }
            };
            (self.destroy)(&mut handle);
            outcome
        }
    }
}
