//! Conditions, and the arms of `if` and `match`.

use super::builder::{Builder, Interruption, Lowered};
use crate::ir::{
    Block, Branch, Effects, Expr, ExprKind, LocalId, Location, Statement, StatementKind, Type,
};
use crate::template::Condition;

/// A condition, and the statements that come before it.
pub(super) struct Test {
    pub prelude: Block,
    pub condition: Expr,
    pub location: Location,
}

/// A body that runs if all of its tests pass.
struct Arm {
    tests: Vec<Test>,
    body: Block,
    falls_through: bool,
}

impl Builder<'_, '_> {
    /// Emits `if !test { otherwise }`.
    pub fn emit_unless(&mut self, test: Test, otherwise: Block, is_loop_condition: bool) {
        let Test { prelude, condition, location } = test;
        self.emit_all(prelude);
        let branches = vec![Branch { condition, body: Block::new(), location, is_loop_condition }];
        self.emit(StatementKind::If { branches, otherwise });
    }

    /// `if c { result = a } else { result = b }` as one expression, where that reads as well.
    pub fn convert_to_conditional(
        &self,
        statements: Block,
        result: LocalId,
    ) -> Result<Expr, Block> {
        let ty = self.frame().locals[result].ty;
        let get_value = |block: &[Statement]| match block {
            [Statement { kind: StatementKind::Assign { place, value }, .. }] => {
                (place.kind == ExprKind::Local(result)).then(|| value.clone())
            }
            _ => None,
        };
        if let [Statement { kind: StatementKind::If { branches, otherwise }, .. }] = &statements[..]
            && let ([branch], Type::Scalar(_)) = (&branches[..], self.types()[ty])
            && let Some((then, otherwise)) = get_value(&branch.body).zip(get_value(otherwise))
            && !(branch.condition.effects | then.effects | otherwise.effects)
                .contains(Effects::WRITES)
        {
            let operands = Box::new([branch.condition.clone(), then, otherwise]);
            return Ok(self.create(ExprKind::Conditional(operands), ty));
        }
        Err(statements)
    }

    pub fn lower_conditions(
        &mut self,
        conditions: &[Condition],
        tests: &mut Vec<Test>,
    ) -> Lowered<()> {
        for Condition { pattern, value, location } in conditions {
            let location = self.get_location(*location);
            match pattern {
                Some(pattern) => {
                    let place = self.lower_scrutinee(value)?;
                    self.match_pattern(pattern, place, &[], location, tests, false)?;
                }
                None => {
                    let condition = self.lower_value(value)?;
                    self.push_test(tests, condition, location)?;
                }
            }
        }
        Ok(())
    }

    /// Ends the open block with a test. What follows a test that is `false` is dropped.
    pub fn push_test(
        &mut self,
        tests: &mut Vec<Test>,
        condition: Expr,
        location: Location,
    ) -> Lowered<()> {
        let literal = condition.as_literal();
        if literal.is_none_or(|bits| bits == 0) {
            let prelude = std::mem::take(&mut self.frame_mut().block);
            tests.push(Test { prelude, condition, location });
        }
        if literal == Some(0) { Err(Interruption::Diverges) } else { Ok(()) }
    }

    /// Runs the first of `count` arms whose tests pass. `lower` lowers the tests and the body of one.
    pub fn lower_arms(
        &mut self,
        count: usize,
        mut lower: impl FnMut(&mut Self, usize, &mut Vec<Test>) -> Lowered<()>,
    ) -> Lowered<()> {
        let mut arms = Vec::new();
        let unreachable = self.create_block(StatementKind::Unreachable);
        let mut last = Arm { tests: Vec::new(), body: unreachable, falls_through: false };
        for index in 0..count {
            let mut tests = Vec::new();
            let (body, end) = self.collect(|this| lower(this, index, &mut tests))?;
            let arm = Arm { tests, body, falls_through: end.is_some() };
            match &arm.tests[..] {
                [] => {
                    last = arm;
                    break;
                }
                [only] if only.prelude.is_empty() && only.condition.as_literal().is_some() => {}
                _ => arms.push(arm),
            }
        }
        let falls_through = last.falls_through || arms.iter().any(|arm| arm.falls_through);
        self.emit_arms(arms, last.body);
        falls_through.then_some(()).ok_or(Interruption::Diverges)
    }

    fn emit_arms(&mut self, mut arms: Vec<Arm>, mut otherwise: Block) {
        let Some(first) = arms.first_mut() else { return self.emit_all(otherwise) };
        self.emit_all(std::mem::take(&mut first.tests[0].prelude));
        if arms.iter().all(|arm| matches!(&arm.tests[..], [only] if only.prelude.is_empty())) {
            let create_branch = |mut arm: Arm| {
                let Test { condition, location, .. } = arm.tests.remove(0);
                Branch { condition, body: arm.body, location, is_loop_condition: false }
            };
            let mut branches: Vec<_> = arms.into_iter().map(create_branch).collect();
            if let [Statement { kind: StatementKind::If { branches: more, otherwise: last }, .. }] =
                &mut otherwise[..]
            {
                branches.append(more);
                otherwise = std::mem::take(last);
            }
            return self.emit(StatementKind::If { branches, otherwise });
        }
        // An arm whose tests fail falls through to the next, and one that has run leaves the block.
        let label = (arms.len() > 1 || !otherwise.is_empty()).then(|| self.create_label());
        let mut all = Block::new();
        for Arm { tests, mut body, falls_through } in arms {
            if let Some(label) = label.filter(|_| falls_through) {
                body.extend(self.create_block(StatementKind::Break(label)));
            }
            for Test { mut prelude, condition, location } in tests.into_iter().rev() {
                prelude.push(Statement::create_if(condition, body, Block::new(), location));
                body = prelude;
            }
            all.append(&mut body);
        }
        all.append(&mut otherwise);
        match label {
            Some(label) => self.emit(StatementKind::Block(label, all)),
            None => self.emit_all(all),
        }
    }
}
