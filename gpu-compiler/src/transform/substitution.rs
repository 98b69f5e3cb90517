//! Replaces the call of a function that is one expression, such as `y * width + x`, by that
//! expression, so that the range analysis can see it.

use super::splicing::rewrite_bodies;
use crate::ir::{
    Effects, Expr, ExprKind, InlineHint, Module, StatementKind, visit_expressions_mut,
};

/// The most expressions that replace one call.
const MAX_SIZE: usize = 48;

pub fn substitute_calls(module: &mut Module) {
    rewrite_bodies(module, |module, _, body| {
        visit_expressions_mut(body, &mut |expr, _| rewrite(expr, module));
    });
}

fn rewrite(expr: &mut Expr, module: &Module) {
    expr.kind.for_each_operand_mut(&mut |operand| rewrite(operand, module));
    if let Some(value) = expand_call(expr, module) {
        *expr = value;
    }
}

fn expand_call(call: &Expr, module: &Module) -> Option<Expr> {
    let ExprKind::Call { function, arguments, .. } = &call.kind else { return None };
    let callee = &module.functions[*function];
    let is_integer = module.types.get_scalar(call.ty).is_some_and(|scalar| scalar.is_integer());
    if call.effects != Effects::NONE
        || !is_integer
        || callee.intrinsic.is_some()
        || callee.inline == InlineHint::Never
    {
        return None;
    }
    let mut values: Vec<_> = arguments.iter().cloned().map(Some).collect();
    values.resize(callee.locals.len(), None);
    for statement in callee.statements() {
        let (StatementKind::Let(_, Some(value)) | StatementKind::Return(value)) = &statement.kind
        else {
            return None;
        };
        let mut value = value.clone();
        substitute(&mut value, &values)?;
        match statement.kind {
            _ if value.count_expressions() > MAX_SIZE || value.effects != Effects::NONE => {
                return None;
            }
            StatementKind::Let(local, _) => values[local.index()] = Some(value),
            _ => return Some(value),
        }
    }
    None
}

/// Replaces each variable by its value. `None` if `expr` needs a variable's address.
fn substitute(expr: &mut Expr, values: &[Option<Expr>]) -> Option<()> {
    use ExprKind::*;
    match &expr.kind {
        Local(local) => *expr = values[local.index()].clone()?,
        Literal(_)
        | Field(..)
        | Unary { .. }
        | Binary { .. }
        | Cast(_)
        | Conditional(_)
        | Call { .. } => {
            let mut result = Some(());
            expr.kind.for_each_operand_mut(&mut |operand| {
                result = result.and(substitute(operand, values))
            });
            return result;
        }
        _ => return None,
    }
    Some(())
}
