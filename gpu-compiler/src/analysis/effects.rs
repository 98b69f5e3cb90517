//! What evaluating an expression or calling a function may do.

use crate::ir::{
    Arena, Effects, Expr, ExprKind, Function, Intrinsic, Local, Piece, ReportKind, StatementKind,
    Types, visit_expressions, visit_statements,
};

/// The effects of an expression as an operand, given those of its own operands.
pub fn get_expression_effects(
    kind: &ExprKind,
    locals: &Arena<Local>,
    functions: &Arena<Function>,
) -> Effects {
    use ExprKind::*;
    let mut effects = match kind {
        Borrow(place) | Length(place) => return get_address_effects(place),
        Local(local) if locals[*local].is_mutable => Effects::READS,
        Dereference(_) => Effects::READS,
        Index { check: Some(_), .. }
        | Slice { check: Some(_), .. }
        | Unary { check: Some(_), .. }
        | Binary { check: Some(_), .. } => Effects::FAULTS,
        Call { function, .. } => functions[*function].effects,
        // It invalidates the earlier handles to its memory.
        Shared(_) => Effects::WRITES,
        _ => Effects::NONE,
    };
    kind.for_each_operand(&mut |operand| effects |= operand.effects);
    effects
}

/// The effects of finding `place` without reading it.
pub fn get_address_effects(place: &Expr) -> Effects {
    use ExprKind::*;
    let get_check_effects = |check: &Option<_>| check.map_or(Effects::NONE, |_| Effects::FAULTS);
    match &place.kind {
        Local(_) | Global(_) => Effects::NONE,
        Dereference(pointer) => pointer.effects,
        Field(base, _) | Subarray(base, _) => get_address_effects(base),
        Index { base, index, check } => {
            get_address_effects(base) | index.effects | get_check_effects(check)
        }
        Slice { base, start, end, check, .. } => {
            let end = end.as_ref().map_or(Effects::NONE, |end| end.effects);
            get_address_effects(base) | start.effects | end | get_check_effects(check)
        }
        _ => place.effects,
    }
}

/// The effects of a call of hand-written CUDA, which `polls` if it has `$polls`.
pub fn get_intrinsic_effects(intrinsic: &Intrinsic, pieces: &[Piece], polls: bool) -> Effects {
    let has_site = pieces.iter().any(|piece| matches!(piece, Piece::Site));
    let conditional = [
        (!intrinsic.is_pure, Effects::WRITES),
        (has_site, Effects::FAULTS),
        (polls, Effects::POLLS),
    ];
    conditional.iter().filter(|(holds, _)| *holds).fold(Effects::NONE, |all, (_, more)| all | *more)
}

/// The effects of a call of `function` that follow from its parameters and its statements.
pub fn get_body_effects(function: &Function, types: &Types) -> Effects {
    let mut effects = Effects::NONE;
    if function.parameters().any(|(_, parameter)| types.contains_reference(parameter.ty)) {
        effects |= Effects::READS;
    }
    visit_expressions(function.statements(), &mut |expr, is_assigned| {
        if is_assigned && !matches!(expr.get_root().kind, ExprKind::Local(_)) {
            effects |= Effects::WRITES;
        }
        for visible in [Effects::FAULTS, Effects::WRITES, Effects::POLLS] {
            if expr.effects.contains(visible) {
                effects |= visible;
            }
        }
    });
    visit_statements(function.statements(), &mut |statement| match statement.kind {
        StatementKind::Report { kind: ReportKind::Panic, .. }
        | StatementKind::Update { check: Some(_), .. } => effects |= Effects::FAULTS,
        StatementKind::Report { .. } => effects |= Effects::WRITES,
        _ => {}
    });
    // To the CPU device a collective is a wait, even where the GPU does nothing.
    if function.intrinsic.is_some_and(|own| own.is_collective) && function.group.is_some() {
        effects |= Effects::WRITES;
    }
    effects
}
