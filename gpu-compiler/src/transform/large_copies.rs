//! Copies large values with a loop. NVRTC would move each word with an instruction of its own.

use crate::ir::{Body, Expr, ExprKind, Module, Types, visit_expressions_mut};

/// A thread has 255 registers, so a larger value lies in memory anyway.
pub const MAX_REGISTER_BYTES: usize = 1024;

pub fn copy_with_loops(module: &mut Module) {
    for function in module.functions.values_mut() {
        if let Body::Rust(block) = &mut function.body {
            visit_expressions_mut(block, &mut |expr, is_assigned| {
                rewrite_reads(expr, !is_assigned, &module.types);
            });
        }
    }
}

fn rewrite_reads(expr: &mut Expr, is_read: bool, types: &Types) {
    let takes_place = matches!(expr.kind, ExprKind::Borrow(_) | ExprKind::Length(_));
    let mut is_base = takes_place || expr.get_base().is_some();
    expr.kind.for_each_operand_mut(&mut |operand| {
        rewrite_reads(operand, !std::mem::take(&mut is_base), types);
    });
    if is_read && expr.is_place() && types.get_size(expr.ty) > MAX_REGISTER_BYTES {
        let place = std::mem::replace(expr, Expr::unit());
        let (ty, effects) = (place.ty, place.effects);
        *expr = Expr { kind: ExprKind::LoopCopy(Box::new(place)), ty, effects };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::testing::*;
    use crate::ir::{StatementKind, Type};

    fn is_copied_by_loop(byte_count: usize) -> bool {
        let mut module = create_module();
        let ty = module.types.intern(Type::Array(Types::BOOL, byte_count));
        let copy = StatementKind::Assign { place: read_local(0, ty), value: read_local(1, ty) };
        add_function(&mut module, &[ty, ty], [copy]);
        copy_with_loops(&mut module);
        let StatementKind::Assign { place, value } = &module.kernel().statements()[0].kind else {
            panic!("the assignment is gone")
        };
        assert!(place.is_place());
        matches!(value.kind, ExprKind::LoopCopy(_))
    }

    #[test]
    fn only_a_value_that_exceeds_the_registers_is_copied_by_a_loop() {
        assert!(!is_copied_by_loop(MAX_REGISTER_BYTES));
        assert!(is_copied_by_loop(MAX_REGISTER_BYTES + 1));
    }
}
