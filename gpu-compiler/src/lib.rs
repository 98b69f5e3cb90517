//! The compiler of `gpu-runtime`. It is a part of that crate, and changes with it.
//!
//! | Module | Stage |
//! |---|---|
//! | [`template`] | One function as the macro lowers it, with placeholders for types, constants and callees |
//! | [`describe`] | What fills the placeholders of one instance |
//! | [`instantiate`] | From templates to the typed IR of a kernel and all that it calls |
//! | [`ir`] | The typed IR, and its text form |
//! | [`validate`] | Type-checks the IR |
//! | [`analysis`] | Effects, closure captures, uniformity and local memory |
//! | [`transform`] | Passes over the IR |
//! | [`cuda`] | From the IR to CUDA C++ |
//! | [`program`] | The result: the source, and what a launch needs |
#![expect(missing_docs, reason = "only gpu-macros and gpu-runtime use these items")]

pub mod analysis;
pub mod cuda;
pub mod describe;
pub mod instantiate;
pub mod ir;
pub mod program;
pub mod template;
pub mod transform;
pub mod validate;

use describe::{Definition, GroupType};
use program::Program;

/// A value, or the reason why the kernel cannot run on a device.
pub type Result<T> = std::result::Result<T, String>;

/// The text of the IR of `kernel`, before any transform.
pub fn format_ir(kernel: Definition, groups: &[GroupType]) -> Result<String> {
    Ok(instantiate::instantiate_kernel(kernel, groups)?.to_string())
}

/// Runs every stage on `kernel`.
pub fn compile(kernel: Definition, groups: &[GroupType]) -> Result<Program> {
    let (name, options) = (kernel.source.name, kernel.options);
    let mut module = instantiate::instantiate_kernel(kernel, groups)?;
    validate::validate_module(&module)?;
    let launch_errors = analysis::uniformity::check_kernel(&module, options.threads)?;
    let local_memory = analysis::local_memory::measure_kernel(&module)?;
    let coarsening_obstacle = transform::run_passes(&mut module, &options)?;
    let parameters = program::Parameters::new(&module)?;
    let static_shared = program::measure_shared_memory(&module)?;
    let messages = program::MessageLayout::collect(&module)?;
    let cuda::Output { entry, coarsened_entry, source } = cuda::write_module(&module, &options)?;
    Ok(Program {
        name,
        entry,
        coarsened: coarsened_entry.zip(module.coarsening),
        coarsening_obstacle,
        source,
        options,
        static_shared,
        local_memory,
        parameters,
        launch_errors,
        files: module.files,
        messages,
    })
}
