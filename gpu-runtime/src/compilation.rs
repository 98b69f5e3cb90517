//! Runs the compiler on a kernel.

use crate::describe::Function;
use crate::{Block, Error, Result, Warp, WholeGrid};
use gpu_compiler::describe::{Definition, GroupType};
use gpu_compiler::ir::Scope;
use gpu_compiler::program::Program;
use std::any::TypeId;
use std::thread;

/// The compiler recurses through nested calls and expressions. The limits on both fit this stack.
const STACK_BYTES: usize = 256 << 20;

const GROUPS: [GroupType; 3] = [
    GroupType { id: TypeId::of::<WholeGrid>(), scope: Scope::Grid },
    GroupType { id: TypeId::of::<Block>(), scope: Scope::Block },
    GroupType { id: TypeId::of::<Warp>(), scope: Scope::Warp },
];

pub(crate) fn compile_kernel(kernel: Function) -> Result<Program> {
    run_compiler(kernel, gpu_compiler::compile)
}

pub(crate) fn run_compiler<T: Send + 'static>(
    kernel: Function,
    run: fn(Definition, &[GroupType]) -> gpu_compiler::Result<T>,
) -> Result<T> {
    let definition = (kernel.define)();
    let name = definition.source.name;
    let builder = thread::Builder::new().name("gpu-compiler".into()).stack_size(STACK_BYTES);
    let compiled = match builder.spawn(move || run(definition, &GROUPS)) {
        Ok(compiler) => compiler.join().unwrap_or_else(|payload| {
            let message = crate::fault::get_panic_message(&*payload);
            Err(format!("the compiler panicked, which is a bug: {message}"))
        }),
        Err(error) => Err(format!("the compiler's thread did not start: {error}")),
    };
    compiled.map_err(|reason| Error::Unsupported { kernel: name, reason })
}
