//! Unrolls a short loop whose step is not a constant, so that its loads overlap. NVRTC cannot
//! compute the trip count of such a loop over 64-bit indices.

use super::regions::{can_fault, count_expressions, get_declared_local};
use super::splicing::Names;
use crate::ir::{
    BinaryOperator, Block, Expr, ExprKind, Local, Loop, LoopKind, Statement, StatementKind, Types,
    Unroll, visit_expressions, visit_statements,
};
use BinaryOperator::{Add, BitAnd, Lt, Mul, Sub};

const FACTOR: usize = 4;

/// The most expressions in a body that is unrolled.
const MAX_BODY_SIZE: usize = 48;

fn is_straight_line(body: &[Statement]) -> bool {
    let mut is_straight = count_expressions(body) <= MAX_BODY_SIZE;
    visit_statements(body, &mut |statement| {
        is_straight &=
            !statement.kind.is_jump() && !matches!(statement.kind, StatementKind::Loop(_));
    });
    visit_expressions(body, &mut |expr, _| is_straight &= !can_fault(expr));
    is_straight
}

/// Returns the statements that run whole groups of iterations, and leaves the rest to `statement`.
pub(super) fn peel_groups(statement: &mut Statement, names: &mut Names) -> Option<Block> {
    let StatementKind::Loop(Loop { kind: LoopKind::Counted(counted), unroll, body, .. }) =
        &mut statement.kind
    else {
        return None;
    };
    let is_simple =
        !counted.may_wrap && !counted.is_grid_stride && counted.start.ty == Types::USIZE;
    if !is_simple
        || counted.step.as_literal().is_some()
        || *unroll != Unroll::Unspecified
        || !is_straight_line(body)
    {
        return None;
    }
    let create = |kind| Statement { kind, location: counted.location };
    let next_local = names.locals.push(Local {
        name: "next".into(),
        ty: Types::USIZE,
        is_mutable: true,
        is_temporary: true,
    });
    let (label, next) = (names.create_label(), Expr::local(next_local, Types::USIZE));
    let scale = |count| Expr::binary(Mul, Expr::usize(count), counted.step.clone());
    let distance = Expr::binary(Sub, counted.end.clone(), next.clone());
    let has_item = Expr::binary(Lt, next.clone(), counted.end.clone());
    let has_group = Expr::binary(BitAnd, has_item, Expr::binary(Lt, scale(FACTOR - 1), distance));
    let exit = vec![create(StatementKind::Break(label))];
    let mut group = vec![Statement::create_if(has_group, Block::new(), exit, counted.location)];
    let mut iteration = vec![create(StatementKind::Let(counted.counter, Some(next.clone())))];
    iteration.extend(body.iter().cloned());
    let value = counted.step.clone();
    iteration.push(create(StatementKind::Update {
        place: next.clone(),
        operator: Add,
        value,
        check: None,
    }));
    for _ in 0..FACTOR {
        let declared = iteration.iter().filter_map(|statement| get_declared_local(&statement.kind));
        let copies = declared.map(|local| {
            let variable = names.locals[local].clone();
            (local, ExprKind::Local(names.locals.push(variable)))
        });
        let copies = copies.collect();
        group.extend(names.duplicate(&iteration, copies));
    }
    let repeat =
        Loop { label, kind: LoopKind::Bounded, unroll: Unroll::Factor { count: 1 }, body: group };
    let start = StatementKind::Let(next_local, Some(counted.start.clone()));
    let block = vec![create(start), create(StatementKind::Loop(repeat))];
    counted.start = next;
    Some(block)
}
