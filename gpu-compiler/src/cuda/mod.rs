//! Writes the IR as CUDA C++. No other code writes C++, and none reads this output back.

mod entry;
mod expression;
mod function;
mod names;
mod operator;
mod source;
mod statement;
mod types;

pub use source::Source;

use crate::Result;
use crate::describe::KernelOptions;
use crate::ir::{Body, Class, Module, Piece, Type};
use crate::program::CHECKS;
use function::{FunctionWriter, Signature};
use names::NameScope;
use source::Lines;
use types::TypeNames;

pub struct Output {
    /// The name of the `__global__` function.
    pub entry: String,
    pub coarsened_entry: Option<String>,
    pub source: Source,
}

/// The names that all functions of a module share.
struct ModuleWriter<'a> {
    module: &'a Module,
    names: NameScope,
    types: TypeNames<'a>,
    globals: Vec<String>,
    /// Those of the functions written so far.
    signatures: Vec<Signature>,
    function_names: Vec<String>,
}

pub fn write_module(module: &Module, options: &KernelOptions) -> Result<Output> {
    let mut names = NameScope::default();
    let entry = names.claim(&format!("{}_kernel", module.kernel().name), None);
    let coarsened_entry = module
        .coarsening
        .map(|_| names.claim(&format!("{}_coarsened", module.kernel().name), None));
    let types = TypeNames::new(&module.types, &mut names);
    let function_names = module.functions.values().map(|f| names.claim(&f.name, None)).collect();
    let globals = module.globals.values().map(|_| names.claim("constant", None)).collect();
    let mut writer =
        ModuleWriter { module, names, types, globals, signatures: Vec::new(), function_names };

    let mut lines = Lines::default();
    writer.types.write_definitions(&mut lines);
    writer.write_globals(&mut lines);
    let mut definitions = Vec::new();
    for (id, function) in module.functions.iter() {
        let mut function_writer = FunctionWriter::new(&writer, function);
        let definition = match &coarsened_entry {
            _ if id == module.kernel_id() => function_writer.write_entry(&entry, options)?,
            Some(name) if id.index() > module.kernel_id().index() => {
                function_writer.write_entry(name, options)?
            }
            _ => function_writer.write_function(&writer.function_names[id.index()]),
        };
        let FunctionWriter { signature, callees, .. } = function_writer;
        writer.signatures.push(signature);
        definitions.push((definition, callees));
    }
    let mut is_called = vec![false; module.functions.len()];
    is_called[module.kernel_id().index()..].fill(true);
    for (index, (_, callees)) in definitions.iter().enumerate().rev() {
        if is_called[index] {
            callees.iter().for_each(|callee| is_called[callee.index()] = true);
        }
    }
    for ((definition, _), _) in
        definitions.into_iter().zip(is_called).filter(|(_, is_called)| *is_called)
    {
        lines.append(definition);
        lines.push_blank();
    }
    let source = Source::new(write_prelude(module, options), lines, module.files.clone());
    Ok(Output { entry, coarsened_entry, source })
}

impl ModuleWriter<'_> {
    fn write_globals(&self, lines: &mut Lines) {
        for (global, name) in self.module.globals.values().zip(&self.globals) {
            let ty = self.types.get_name(global.ty);
            lines.push(match &global.value {
                Some(value) => {
                    let mut writer = FunctionWriter::for_constant(self);
                    format!("__device__ const {ty} {name} = {};", writer.write_expression(value))
                }
                None => format!("static __device__ {ty} {name};"),
            });
            lines.push_blank();
        }
    }
}

/// The prelude, with the optional parts that `module` needs.
fn write_prelude(module: &Module, options: &KernelOptions) -> String {
    let checks = CHECKS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let [x, y, z] = options.threads.unwrap_or_default();
    let (axis, factor) = module.coarsening.map_or((0, 1), |own| (own.axis as u32, own.factor));
    let mut prelude = format!(
        "namespace rs {{\nenum : unsigned {{ {checks} }};\n\
         constexpr unsigned THREADS_X = {x}, THREADS_Y = {y}, THREADS_Z = {z};\n\
         constexpr unsigned COARSENED_AXIS = {axis}, COARSENING_FACTOR = {factor};\n}}\n\n{}",
        include_str!("prelude.cuh")
    );
    let is_named_by_hand = |namespace: &str| {
        module.functions.values().any(|function| match &function.body {
            Body::Cuda { pieces, .. } => pieces
                .iter()
                .any(|piece| matches!(piece, Piece::Text(text) if text.contains(namespace))),
            _ => false,
        })
    };
    let types = &module.types;
    let has_half =
        types.handles().any(|ty| matches!(types[ty], Type::Scalar(s) if s.class == Class::Half));
    for (is_needed, part) in [
        (is_named_by_hand("rs::atomic::"), include_str!("atomics.cuh")),
        (is_named_by_hand("rs::memory::"), include_str!("memory.cuh")),
        (has_half, include_str!("halves.cuh")),
    ] {
        prelude.extend(["\n", part].into_iter().filter(|_| is_needed));
    }
    prelude
}
