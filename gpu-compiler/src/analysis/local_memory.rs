//! How much local memory one thread of a kernel needs.
//!
//! The size comes from the Rust source and not from NVRTC, so both devices apply the same limit.

use crate::Result;
use crate::ir::{ExprKind, Function, Module, Ty, Type, Types, visit_expressions};

/// The local memory that every GPU allows one thread.
pub const MAX_LOCAL_BYTES: usize = 512 << 10;

/// Sizes in bytes for a kernel and all that it calls.
#[derive(Clone, Copy, Default)]
pub struct LocalMemory {
    /// The sum of the variables along the call chain that has the most.
    variables: usize,
    /// The largest type that the code mentions, which may be that of a constant or an element.
    largest_type: usize,
}

impl LocalMemory {
    /// The size by which the CPU device scales a thread's stack.
    pub fn get_largest_size(self) -> usize {
        self.variables.max(self.largest_type)
    }
}

/// The reason not to run a kernel that needs `byte_count` bytes of local memory.
pub fn describe_excess(byte_count: usize) -> String {
    format!(
        "its local variables take {byte_count} bytes in each thread, and the limit is {MAX_LOCAL_BYTES}; \
         keep large arrays in a buffer, and borrow a large constant instead of copying it"
    )
}

fn get_host_size(types: &Types, ty: Ty) -> usize {
    match types[ty] {
        Type::Unit => 0,
        Type::Array(element, length) => get_host_size(types, element).saturating_mul(length),
        _ => {
            let layout = types.get_record(ty).and_then(|record| record.host_layout);
            layout.unwrap_or_else(|| types.get_layout(ty)).size()
        }
    }
}

fn measure_variables(function: &Function, types: &Types) -> usize {
    // One variable of the result's type can live in the caller's memory.
    let mut result = Some(function.result);
    let locals = function.locals.values().skip(function.parameter_count);
    let variables = locals.filter(|local| !local.is_temporary);
    let variables = variables.filter(|local| result.take_if(|ty| *ty == local.ty).is_none());
    variables.map(|local| get_host_size(types, local.ty)).fold(0, usize::saturating_add)
}

pub fn measure_kernel(module: &Module) -> Result<LocalMemory> {
    let types = &module.types;
    let (mut totals, mut largest_temporary) = (Vec::<usize>::new(), 0);
    for function in module.functions.values() {
        let mut largest_callee = 0;
        largest_temporary = largest_temporary.max(get_host_size(types, function.result));
        visit_expressions(function.statements(), &mut |expr, _| {
            expr.walk(&mut |expr| match expr.kind {
                ExprKind::Call { function, .. } => {
                    largest_callee = largest_callee.max(totals[function.index()]);
                }
                ExprKind::Repeat(_) => {
                    largest_temporary = largest_temporary.max(get_host_size(types, expr.ty));
                }
                _ => {}
            });
        });
        totals.push(measure_variables(function, types).saturating_add(largest_callee));
    }
    let variables = totals[module.kernel_id().index()];
    let largest_type = types.handles().map(|ty| get_host_size(types, ty)).max().unwrap_or(0);
    match variables.max(largest_temporary) {
        ..=MAX_LOCAL_BYTES => Ok(LocalMemory { variables, largest_type }),
        byte_count => Err(describe_excess(byte_count)),
    }
}
