//! Inlines a standard function whose `Option` is tested at once, as `next` is in a `for` loop, so
//! that each of its `return` statements jumps to the outcome of that test.
//!
//! NVRTC does not thread such jumps. It would see no trip count, and so unroll no such loop.

use super::splicing::{Names, rewrite_bodies};
use crate::ir::{
    Arena, BinaryOperator, Block, Expr, ExprKind, Function, Label, Module, Statement,
    StatementKind, TAG_FIELD,
};

pub fn thread_jumps(module: &mut Module) {
    rewrite_bodies(module, |module, names, body| {
        Threader { functions: &module.functions, names }.rewrite_block(body);
    });
}

struct Threader<'a> {
    functions: &'a Arena<Function>,
    names: &'a mut Names,
}

/// `if result.tag != tag { exit }`, where `exit` is one jump.
struct Guard<'a> {
    statement: &'a Statement,
    result: &'a Expr,
    tag: &'a Expr,
    exit: &'a Statement,
}

impl<'a> Guard<'a> {
    fn parse(statement: &'a Statement) -> Option<Self> {
        use StatementKind::{Break, Continue, If, Return};
        let If { branches, otherwise } = &statement.kind else { return None };
        let ([branch], [exit]) = (&branches[..], &otherwise[..]) else { return None };
        let ExprKind::Binary { operator: BinaryOperator::Eq, left, right: tag, .. } =
            &branch.condition.kind
        else {
            return None;
        };
        let (ExprKind::Field(result, TAG_FIELD), ExprKind::Tag(..)) = (&left.kind, &tag.kind)
        else {
            return None;
        };
        let is_jump = match &exit.kind {
            Return(value) => value.effects == Default::default(),
            other => matches!(other, Break(_) | Continue(_)),
        };
        (branch.body.is_empty() && is_jump).then_some(Self { statement, result, tag, exit })
    }
}

impl Threader<'_> {
    fn rewrite_block(&mut self, block: &mut Block) {
        let mut statements = std::mem::take(block).into_iter().peekable();
        while let Some(mut statement) = statements.next() {
            statement.kind.for_each_part_mut(&mut |_| {}, &mut |inner| self.rewrite_block(inner));
            let guard = statements.peek().and_then(Guard::parse);
            match guard.and_then(|guard| self.inline_call(&statement, &guard)) {
                Some(mut inlined) => {
                    block.append(&mut inlined);
                    statements.next();
                }
                None => block.push(statement),
            }
        }
    }

    /// What replaces `statement` and `guard`, if the first stores a call's result for the second.
    fn inline_call(&mut self, statement: &Statement, guard: &Guard<'_>) -> Option<Block> {
        let (declared, call) = match &statement.kind {
            StatementKind::Let(local, Some(call))
                if guard.result.kind == ExprKind::Local(*local) =>
            {
                (Some(*local), call)
            }
            StatementKind::Assign { place, value }
                if matches!(place.kind, ExprKind::Local(_)) && place.kind == guard.result.kind =>
            {
                (None, value)
            }
            _ => return None,
        };
        let ExprKind::Call { function, arguments, location } = &call.kind else { return None };
        let (callee, ExprKind::Local(result)) = (&self.functions[*function], &guard.result.kind)
        else {
            return None;
        };
        // The exit leaves `result` unassigned, which only a variable of the user could show.
        if !callee.is_standard
            || callee.statements().is_empty()
            || declared.is_none() && !self.names.locals[*result].is_temporary
        {
            return None;
        }
        let create = |kind| Statement { kind, location: statement.location };
        let mut body = self.names.copy_body(callee, arguments.clone(), *location);
        let (label, mut jump_count) = (self.names.create_label(), 0);
        self.redirect_returns(&mut body, guard, label, &mut jump_count);
        if body
            .pop_if(|last| matches!(last.kind, StatementKind::Break(own) if own == label))
            .is_some()
        {
            jump_count -= 1;
        }
        if jump_count > 0 {
            body = vec![create(StatementKind::Block(label, body))];
        }
        if let Some(local) = declared {
            match body.last_mut().map(|last| &mut last.kind).filter(|_| jump_count == 0) {
                Some(last) if is_only_assignment(last, guard.result) => {
                    let StatementKind::Assign { value, .. } = last.clone() else { return None };
                    *last = StatementKind::Let(local, Some(value));
                }
                _ => body.insert(0, create(StatementKind::Let(local, None))),
            }
        }
        Some(body)
    }

    /// Replaces each `return` by the exit of `guard`, or else by an assignment of the result and a
    /// `break` to `label`, which `jump_count` counts.
    fn redirect_returns(
        &mut self,
        block: &mut Block,
        guard: &Guard<'_>,
        label: Label,
        jump_count: &mut usize,
    ) {
        for Statement { mut kind, location } in std::mem::take(block) {
            let StatementKind::Return(value) = kind else {
                kind.for_each_part_mut(&mut |_| {}, &mut |inner| {
                    self.redirect_returns(inner, guard, label, jump_count);
                });
                block.push(Statement { kind, location });
                continue;
            };
            let passes = match &value.kind {
                ExprKind::Record(fields) => fields.first().map(|(_, tag)| tag == guard.tag),
                _ => None,
            };
            if passes == Some(false) && value.effects == Default::default() {
                block.push(guard.exit.clone());
                continue;
            }
            let kind = StatementKind::Assign { place: guard.result.clone(), value };
            let assignment = Statement { kind, location };
            match (passes, self.inline_call(&assignment, guard)) {
                (_, Some(mut inlined)) => block.append(&mut inlined),
                (Some(true), None) => block.push(assignment),
                (_, None) => block.extend([assignment, guard.statement.clone()]),
            }
            block.push(Statement { kind: StatementKind::Break(label), location });
            *jump_count += 1;
        }
    }
}

/// Whether `statement`, which ends a body with one path to its end, assigns `result`.
fn is_only_assignment(statement: &StatementKind, result: &Expr) -> bool {
    matches!(statement, StatementKind::Assign { place, .. } if place.kind == result.kind)
}
