//! Helpers that the example programs share: progress bars, output files and the exit code.

use gpu_runtime::Device;
use indicatif::ProgressBar;
use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Opens the default device, and prints its name.
pub fn open_device() -> Result<Device> {
    let device = Device::open()?;
    println!("Device: {}", device.info().name);
    Ok(device)
}

/// Returns a progress bar on standard error, if that is a terminal. It is cleared when dropped.
pub fn create_progress_bar(steps: u32) -> ProgressBar {
    ProgressBar::new(steps.into())
}

/// Creates the parent directory of `path`, and calls `write`.
pub fn save<E: Display>(
    path: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), E>,
) -> Result {
    let format_error = |cause: &dyn Display| format!("cannot write {}: {cause}", path.display());
    std::fs::create_dir_all(path.parent().unwrap_or(path)).map_err(|cause| format_error(&cause))?;
    write(path).map_err(|cause| format_error(&cause))?;
    println!("Wrote {}", path.display());
    Ok(())
}

pub fn exit(outcome: Result) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
