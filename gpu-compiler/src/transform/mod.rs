//! Passes over the IR. None changes a result, or which inputs fault.

mod coarsening;
mod guard;
mod inlining;
mod jump_threading;
mod large_copies;
mod lockstep;
mod ranges;
mod regions;
mod specialization;
mod splicing;
mod substitution;
mod unrolling;
mod versioning;

pub use large_copies::MAX_REGISTER_BYTES;

use crate::Result;
use crate::describe::KernelOptions;
use crate::ir::Module;

/// The largest `coarsen` of a kernel.
const MAX_COARSENING_FACTOR: u32 = 16;

/// Runs all passes and validates their result. Returns the reason if the kernel is not coarsened.
pub fn run_passes(module: &mut Module, options: &KernelOptions) -> Result<Option<&'static str>> {
    if let Some(factor) =
        options.coarsen.filter(|own| !own.is_power_of_two() || *own > MAX_COARSENING_FACTOR)
    {
        return Err(format!(
            "`coarsen` must be a power of two up to {MAX_COARSENING_FACTOR}, not {factor}"
        ));
    }
    jump_threading::thread_jumps(module);
    substitution::substitute_calls(module);
    let obstacle = coarsening::coarsen_kernel(module, options).err();
    if let Some(reason) = obstacle.filter(|_| options.coarsen > Some(1)) {
        return Err(format!("it cannot be coarsened, since {reason}; remove `coarsen`"));
    }
    versioning::version_loops(module);
    large_copies::copy_with_loops(module);
    inlining::choose_inlining(module);
    crate::validate::validate_module(module)?;
    Ok(obstacle)
}
