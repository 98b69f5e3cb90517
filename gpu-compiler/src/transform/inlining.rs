//! Decides which functions are inlined.
//!
//! A call costs registers and prevents constant folding, so a function is inlined unless its copies would
//! add much code. That bounds the inlined program by a multiple of the source.

use super::regions::walk_block;
use crate::ir::{Body, ExprKind, Handle, InlineHint, Module};

/// The most expressions that the extra copies of one function may add.
const MAX_GROWTH: usize = 8192;

/// The factor by which `#[inline]` raises that limit.
const HINT_FACTOR: usize = 8;

/// A function of up to this many expressions is always inlined.
const SMALL_SIZE: usize = 64;

/// What hand-written CUDA counts as.
const INTRINSIC_SIZE: usize = 4;

pub fn choose_inlining(module: &mut Module) {
    let mut call_counts = vec![0usize; module.functions.len()];
    for function in module.functions.values() {
        walk_block(function.statements(), &mut |expr| {
            if let ExprKind::Call { function, .. } = &expr.kind {
                call_counts[function.index()] += 1;
            }
        });
    }
    // What a call of each function adds to its caller.
    let mut call_sizes: Vec<usize> = Vec::new();
    for (index, call_count) in call_counts.into_iter().enumerate() {
        let function = &mut module.functions[Handle::new(index)];
        let mut size = if let Body::Rust(_) = function.body { 0 } else { INTRINSIC_SIZE };
        walk_block(function.statements(), &mut |expr| {
            let added = if let ExprKind::Call { function, .. } = &expr.kind {
                call_sizes[function.index()]
            } else {
                1
            };
            size = size.saturating_add(added);
        });
        let growth = size.saturating_mul(call_count.saturating_sub(1));
        let is_inlined = match function.inline {
            InlineHint::Always => true,
            InlineHint::Never => false,
            InlineHint::Preferred => size <= SMALL_SIZE || growth <= MAX_GROWTH * HINT_FACTOR,
            InlineHint::Unspecified => size <= SMALL_SIZE || growth <= MAX_GROWTH,
        };
        function.inline = if is_inlined { InlineHint::Always } else { InlineHint::Never };
        call_sizes.push(if is_inlined { size } else { 1 });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::testing::*;
    use crate::ir::{Expr, StatementKind};

    fn choose(size: usize, call_count: usize, hint: InlineHint) -> InlineHint {
        let mut module = create_module();
        let callee =
            add_function(&mut module, &[], vec![StatementKind::Evaluate(Expr::unit()); size]);
        module.functions[callee].inline = hint;
        add_function(&mut module, &[], vec![create_call(callee); call_count]);
        choose_inlining(&mut module);
        module.functions[callee].inline
    }

    #[test]
    fn a_function_is_inlined_unless_its_copies_exceed_the_limit() {
        use InlineHint::*;
        assert_eq!(choose(SMALL_SIZE, 1000, Unspecified), Always);
        assert_eq!(choose(2 * MAX_GROWTH, 1, Unspecified), Always);
        assert_eq!(choose(MAX_GROWTH, 3, Unspecified), Never);
        assert_eq!(choose(MAX_GROWTH, 3, Preferred), Always);
        assert_eq!(choose(1, 1, Never), Never);
    }
}
