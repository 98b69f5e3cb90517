//! Queries about the statements that a pass may copy or reorder.

use crate::ir::{
    Body, Expr, ExprKind, FunctionId, LocalId, Loop, LoopKind, Module, ResultRule, Scope,
    Statement, StatementKind, Types, visit_expressions, visit_statements,
};
use std::collections::HashSet;

/// Calls `visit` on every expression in `block`.
pub(super) fn walk_block<'a>(block: &'a [Statement], visit: &mut dyn FnMut(&'a Expr)) {
    visit_expressions(block, &mut |expr, _| expr.walk(visit));
}

pub(super) fn count_expressions(block: &[Statement]) -> usize {
    let mut count = 0;
    walk_block(block, &mut |_| count += 1);
    count
}

/// Whether `expr` still has a check of its own or in an operand.
pub(super) fn can_fault(expr: &Expr) -> bool {
    use ExprKind::*;
    let mut can_fault = false;
    expr.walk(&mut |part| {
        can_fault |= match &part.kind {
            Index { check, .. }
            | Slice { check, .. }
            | Unary { check, .. }
            | Binary { check, .. } => check.is_some(),
            Call { .. } => part.effects.contains(crate::ir::Effects::FAULTS),
            _ => false,
        };
    });
    can_fault
}

fn get_root_local(place: &Expr) -> Option<LocalId> {
    if let ExprKind::Local(local) = place.get_root().kind { Some(local) } else { None }
}

pub(super) fn get_assigned_local(statement: &StatementKind) -> Option<LocalId> {
    match statement {
        StatementKind::Assign { place, .. } | StatementKind::Update { place, .. } => {
            get_root_local(place)
        }
        _ => None,
    }
}

/// The variables to which `block` takes a mutable reference.
pub(super) fn find_borrowed_locals(block: &[Statement], types: &Types) -> HashSet<LocalId> {
    let mut locals = HashSet::new();
    walk_block(block, &mut |expr| {
        if let (ExprKind::Borrow(place), true) = (&expr.kind, types.is_mutable_reference(expr.ty)) {
            locals.extend(get_root_local(place));
        }
    });
    locals
}

pub(super) fn find_assigned_locals(block: &[Statement]) -> HashSet<LocalId> {
    let mut locals = HashSet::new();
    visit_statements(block, &mut |statement| locals.extend(get_assigned_local(&statement.kind)));
    locals
}

pub(super) fn get_declared_local(statement: &StatementKind) -> Option<LocalId> {
    match statement {
        StatementKind::Let(local, _) => Some(*local),
        StatementKind::Loop(Loop { kind: LoopKind::Counted(counted), .. }) => Some(counted.counter),
        _ => None,
    }
}

/// How the variables of one function can change after their declarations.
pub(super) struct Mutations {
    /// Those that can change through a reference, and so anywhere.
    pub borrowed: HashSet<LocalId>,
    /// Those and the assigned ones.
    pub unstable: HashSet<LocalId>,
}

impl Mutations {
    pub fn new(body: &[Statement], types: &Types) -> Self {
        let borrowed = find_borrowed_locals(body, types);
        Self { unstable: &borrowed | &find_assigned_locals(body), borrowed }
    }

    /// Whether each variable may have a value in `region` that it does not have before it.
    pub fn find_variant_locals(&self, region: &[Statement]) -> HashSet<LocalId> {
        let mut locals = find_assigned_locals(region);
        visit_statements(region, &mut |own| locals.extend(get_declared_local(&own.kind)));
        walk_block(region, &mut |expr| {
            locals.extend(get_root_local(expr).filter(|local| self.borrowed.contains(local)));
        });
        locals
    }
}

/// What some statements do, with all that they call.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    /// Whether it uses a collective, an atomic, shared memory or CUDA text that is not pure.
    pub cooperates: bool,
    /// Whether it reads the position of its thread or the shape of the launch.
    pub reads_position: bool,
    /// The number of expressions, if all calls were inlined.
    pub size: usize,
}

/// The summary of each function.
pub(super) struct Summaries(Vec<Summary>);

impl Summaries {
    pub fn new(module: &Module) -> Self {
        let mut summaries = Self(Vec::new());
        for function in module.functions.values() {
            let mut summary = summaries.summarize(function.statements());
            if let Some(intrinsic) = function.intrinsic {
                let is_opaque = matches!(function.body, Body::Cuda { .. }) && !intrinsic.is_pure;
                summary.cooperates |=
                    is_opaque || intrinsic.is_collective || intrinsic.section.is_some();
                summary.reads_position |= !matches!(
                    intrinsic.result,
                    None | Some(ResultRule::Computed { scope: Scope::Grid } | ResultRule::Element)
                );
            }
            summaries.0.push(summary);
        }
        summaries
    }

    pub fn get(&self, function: FunctionId) -> Summary {
        self.0[function.index()]
    }

    pub fn summarize(&self, block: &[Statement]) -> Summary {
        let mut summary = Summary::default();
        walk_block(block, &mut |expr| {
            let part = match expr.kind {
                ExprKind::Call { function, .. } => self.get(function),
                _ => Summary {
                    cooperates: matches!(expr.kind, ExprKind::Shared(_)),
                    ..Summary::default()
                },
            };
            summary.cooperates |= part.cooperates;
            summary.reads_position |= part.reads_position;
            summary.size = summary.size.saturating_add(part.size).saturating_add(1);
        });
        summary
    }
}
