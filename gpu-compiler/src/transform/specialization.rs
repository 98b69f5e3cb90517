//! Rewrites the statements of a region for the case in which its guard holds.

use super::guard::{Assumptions, Guard, Range, get_limits};
use super::ranges::{Specializer, Symbol};
use super::regions::{Mutations, can_fault, count_expressions, get_assigned_local};
use super::splicing::Names;
use crate::ir::{
    BinaryOperator, Block, Counted, Effects, Expr, ExprKind, LocalId, Loop, LoopKind, Module,
    Statement, StatementKind, Ty, Types, UnaryOperator, visit_statements,
};
use BinaryOperator::{Add, Eq, Ge, Gt, Le, Lt, Ne};

/// A branch of up to this many expressions that ends in a jump counts as an early exit.
const MAX_EXIT_SIZE: usize = 8;

impl<'a> Specializer<'a> {
    pub fn new(
        module: &'a Module,
        names: &'a mut Names,
        region: &[Statement],
        mutations: &'a Mutations,
    ) -> Self {
        Self {
            module,
            guard: Guard::new(names, Types::I64),
            symbols: Default::default(),
            variant_locals: mutations.find_variant_locals(region),
            mutations,
            removed_count: 0,
            speculates: false,
        }
    }

    pub fn visit_block(&mut self, block: &mut Block) {
        let mut pending: Block = std::mem::take(block).into_iter().rev().collect();
        while let Some(mut statement) = pending.pop() {
            if let Some(taken) = self.resolve_statement(&mut statement.kind) {
                pending.extend(taken.into_iter().rev());
                continue;
            }
            match &mut statement.kind {
                StatementKind::Let(local, Some(value)) => {
                    let symbol = self.visit(value);
                    if !self.mutations.unstable.contains(local) {
                        self.symbols.insert(*local, symbol);
                    }
                }
                StatementKind::Loop(repeat) => self.visit_loop(repeat),
                kind => {
                    let this = std::cell::RefCell::new(&mut *self);
                    kind.for_each_part_mut(
                        &mut |expr| _ = this.borrow_mut().visit(expr),
                        &mut |inner| {
                            this.borrow_mut().visit_block(inner);
                        },
                    );
                }
            }
            block.push(statement);
        }
    }

    fn visit_loop(&mut self, repeat: &mut Loop) {
        if let LoopKind::Counted(counted) = &mut repeat.kind {
            let ty = counted.start.ty;
            let (start, end) = (self.visit(&mut counted.start), self.visit(&mut counted.end));
            let step = self.visit(&mut counted.step);
            let is_uniform = [&start, &end, &step].iter().all(|own| own.stride == Some(0));
            let range = self.get_counter_range([&start, &end], ty, counted.is_inclusive);
            if counted.may_wrap
                && let Some(assumptions) = self.prove_increment(&end, &step, [ty, counted.step.ty])
            {
                self.commit(assumptions);
                counted.may_wrap = false;
            }
            let symbol = Symbol { range, stride: is_uniform.then_some(0), ..Symbol::default() };
            self.symbols.insert(counted.counter, symbol);
            self.visit_block(&mut repeat.body);
            return self.narrow_counter(counted, [&start, &end], &mut repeat.body);
        }
        self.visit_block(&mut repeat.body);
    }

    /// Counts in 32 bits, where the assembler unrolls further.
    fn narrow_counter(&mut self, counted: &mut Counted, bounds: [&Symbol; 2], body: &mut Block) {
        let is_plain = counted.step.as_literal() == Some(1) && !counted.may_wrap;
        if !is_plain || counted.start.ty != Types::USIZE || counted.end.as_literal().is_some() {
            return;
        }
        let limit = |bound| {
            let range = self.get_range(bound, Types::USIZE)?;
            self.guard.limit_range(range, 0, i128::from(i32::MAX) - 1)
        };
        let [Some(start), Some(end)] = bounds.map(limit) else { return };
        self.guard.committed.extend(start.assumptions.into_iter().chain(end.assumptions));
        let narrow = self.guard.names.add_temporary("counter", Types::I32);
        let value = Expr::local(narrow, Types::I32).cast(Types::USIZE);
        let kind = StatementKind::Let(std::mem::replace(&mut counted.counter, narrow), Some(value));
        body.insert(0, Statement { kind, location: counted.location });
        for bound in [&mut counted.start, &mut counted.end] {
            let effects = bound.effects;
            *bound = Expr { effects, ..bound.clone().cast(Types::I32) };
        }
    }

    fn get_counter_range(
        &mut self,
        [start, end]: [&Symbol; 2],
        ty: Ty,
        is_inclusive: bool,
    ) -> Option<Range> {
        let (start, end) = (self.get_range(start, ty)?, self.get_range(end, ty)?);
        let high = self.guard.offset(&end.high, i128::from(is_inclusive) - 1)?;
        Some(Range::new(start.low, high).with(&start.assumptions).with(&end.assumptions))
    }

    /// What shows that a counter of up to `end` never decreases or wraps when it grows by `step`.
    fn prove_increment(
        &mut self,
        end: &Symbol,
        step: &Symbol,
        types: [Ty; 2],
    ) -> Option<Assumptions> {
        let (end, step) = (self.get_range(end, types[0])?, self.get_range(step, types[1])?);
        let max = get_limits(self.get_integer(types[0])?).1;
        let step = self.guard.limit_range(step, 0, max)?;
        let last = self.guard.compute(Add, &end.high, &step.high)?;
        let last = self.guard.limit_range(Range::new(last.clone(), last), i128::MIN, max)?;
        Some(last.with(&end.assumptions).with(&step.assumptions).assumptions)
    }

    /// Specializes a region that is one loop. In `while k < end { ..; k += step }`, `k` has a range.
    pub fn visit_outermost_loop(&mut self, repeat: &mut Loop) {
        let Some((counter, range)) = self.find_induction(repeat) else {
            return self.visit_loop(repeat);
        };
        let mut rest = repeat.body.split_off(1);
        self.visit_block(&mut repeat.body);
        self.symbols.insert(counter, Symbol { range: Some(range), ..Symbol::default() });
        self.visit_block(&mut rest);
        repeat.body.append(&mut rest);
    }

    fn find_induction(&mut self, repeat: &Loop) -> Option<(LocalId, Range)> {
        let ([first, .., last], LoopKind::Unbounded) = (&repeat.body[..], &repeat.kind) else {
            return None;
        };
        let ExprKind::Binary { operator: operator @ (Lt | Le), left, right: end, .. } =
            &first.get_loop_condition(repeat.label)?.kind
        else {
            return None;
        };
        let StatementKind::Update { place, operator: Add, value: step, .. } = &last.kind else {
            return None;
        };
        let ExprKind::Local(counter) = left.kind else { return None };
        let mut assignment_count = 0;
        visit_statements(&repeat.body, &mut |statement| {
            assignment_count += usize::from(get_assigned_local(&statement.kind) == Some(counter));
        });
        if place.kind != left.kind
            || assignment_count != 1
            || self.mutations.borrowed.contains(&counter)
        {
            return None;
        }
        let start = Symbol { value: Some(Expr::local(counter, left.ty)), ..Symbol::default() };
        let (end, step) = (self.visit(&mut end.clone()), self.visit(&mut step.clone()));
        let range = self.get_counter_range([&start, &end], left.ty, *operator == Le)?;
        Some((counter, range.with(&self.prove_increment(&end, &step, [left.ty; 2])?)))
    }

    /// The statements that replace a branch or a grid-stride loop whose outcome the guard assumes.
    fn resolve_statement(&mut self, kind: &mut StatementKind) -> Option<Block> {
        match kind {
            _ if !self.speculates => None,
            StatementKind::If { branches, otherwise } => {
                let [branch] = &mut branches[..] else { return None };
                let is_exit = |block: &Block| {
                    count_expressions(block) <= MAX_EXIT_SIZE
                        && block.last().is_some_and(|last| last.kind.is_jump())
                };
                let is_larger = count_expressions(&branch.body) >= count_expressions(otherwise);
                let expected = !is_exit(&branch.body) && (is_exit(otherwise) || is_larger);
                if !branch.is_loop_condition {
                    self.speculate(&mut branch.condition, expected);
                }
                let is_taken = branch.condition.as_literal()? != 0;
                Some(std::mem::take(if is_taken { &mut branch.body } else { otherwise }))
            }
            StatementKind::Loop(repeat) => self.assume_single_iteration(repeat),
            _ => None,
        }
    }

    /// A grid that covers its data runs a grid-stride loop once.
    fn assume_single_iteration(&mut self, repeat: &mut Loop) -> Option<Block> {
        let LoopKind::Counted(counted) = &mut repeat.kind else { return None };
        let ty = counted.start.ty;
        let [start, end, step] =
            [&mut counted.start, &mut counted.end, &mut counted.step].map(|own| self.visit(own));
        if !counted.is_grid_stride || start.stride == Some(0) {
            return None;
        }
        let [start, end, step] = [start, end, step].map(|own| self.get_range(&own, ty));
        let (start, end, step) = (start?, end?, step?);
        let second = self.guard.compute(Add, &start.low, &step.low)?;
        let assumptions = [
            self.guard.assume(&start.high, 1, &end.low)?,
            self.guard.assume(&end.high, 0, &second)?,
            start.with(&end.assumptions).with(&step.assumptions).assumptions,
        ];
        self.commit(assumptions.into_iter().flatten().collect());
        let mut body = std::mem::take(&mut repeat.body);
        replace_continue(&mut body, repeat.label);
        let statements = [
            StatementKind::Let(counted.counter, Some(counted.start.clone())),
            StatementKind::Block(repeat.label, body),
        ];
        Some(statements.map(|kind| Statement { kind, location: counted.location }).into())
    }

    /// Speculates on the condition of `if c { a } else { b }` as a value.
    pub fn speculate_on_operand(&mut self, expr: &mut Expr) {
        let ExprKind::Conditional(operands) = &mut expr.kind else { return };
        let [condition, then, otherwise] = &mut **operands;
        // Only a load gains from it.
        if expr.ty != Types::BOOL && (can_fault(then) || can_fault(otherwise)) {
            self.speculate(condition, then.count_expressions() >= otherwise.count_expressions());
        }
    }

    /// If `condition` differs between logical threads, assumes what makes it `expected`.
    fn speculate(&mut self, condition: &mut Expr, expected: bool) {
        let mut tests = Vec::new();
        collect_tests(condition, expected, &mut tests);
        let proofs: Vec<_> =
            tests.iter_mut().map(|(test, expected)| self.prove_test(test, *expected)).collect();
        if proofs.iter().flatten().any(|(_, is_varying)| *is_varying) {
            for ((test, expected), proof) in tests.into_iter().zip(proofs) {
                if let Some((assumptions, _)) = proof {
                    self.commit(assumptions);
                    *test = Expr::bool(expected);
                }
            }
            fold_literals(condition);
        }
    }

    /// What makes a comparison that is not invariant `expected`, and whether it differs between
    /// logical threads.
    fn prove_test(&mut self, test: &mut Expr, expected: bool) -> Option<(Assumptions, bool)> {
        let ExprKind::Binary { operator, left, right, .. } = &mut test.kind else { return None };
        let symbols = [self.visit(left), self.visit(right)];
        let is_known = |own: &Symbol| own.range.is_some() || own.value.is_some();
        let is_invariant = symbols.iter().all(|own| own.value.is_some());
        // The range of a loaded value says nothing about the likely outcome.
        let is_computed = |own: &Expr| {
            let mut is_computed = !can_fault(own) && !own.effects.contains(Effects::WRITES);
            own.walk(&mut |part| is_computed &= !matches!(part.kind, ExprKind::Index { .. }));
            is_computed
        };
        if is_invariant
            || !symbols.iter().all(is_known)
            || !is_computed(left)
            || !is_computed(right)
        {
            return None;
        }
        let (a, b) = (self.get_range(&symbols[0], left.ty)?, self.get_range(&symbols[1], left.ty)?);
        let is_interval = |own: &Range| own.low.min == own.low.max && own.high.min == own.high.max;
        if symbols
            .iter()
            .zip([&a, &b])
            .any(|(own, range)| own.value.is_none() && own.stride != Some(0) && is_interval(range))
        {
            return None;
        }
        let (lower, gap, upper) = match (*operator, expected) {
            (Lt, true) | (Ge, false) => (&a, 1, &b),
            (Le, true) | (Gt, false) => (&a, 0, &b),
            (Gt, true) | (Le, false) => (&b, 1, &a),
            (Ge, true) | (Lt, false) => (&b, 0, &a),
            // A test for the first or the last index.
            (Ne, true) | (Eq, false) if right.as_literal() == Some(0) => (&b, 1, &a),
            (Ne, true) | (Eq, false) if symbols[1].value.is_some() => (&a, 1, &b),
            _ => return None,
        };
        let assumptions = self.guard.assume(&lower.high, gap, &upper.low)?;
        let is_varying = symbols.iter().any(|own| own.stride != Some(0));
        Some((a.with(&b.assumptions).with(&assumptions).assumptions, is_varying))
    }
}

/// The parts of `condition` that must each have a certain value for it to be `expected`.
fn collect_tests<'e>(
    condition: &'e mut Expr,
    expected: bool,
    tests: &mut Vec<(&'e mut Expr, bool)>,
) {
    let short_circuit = if expected { 2 } else { 1 };
    let is_compound = match &condition.kind {
        ExprKind::Conditional(operands) => {
            operands[short_circuit].as_literal() == Some((!expected).into())
        }
        other => matches!(other, ExprKind::Unary { operator: UnaryOperator::Not, .. }),
    };
    if !is_compound {
        return tests.push((condition, expected));
    }
    match &mut condition.kind {
        ExprKind::Conditional(operands) => {
            let [first, then, otherwise] = &mut **operands;
            collect_tests(first, expected, tests);
            collect_tests(if expected { then } else { otherwise }, expected, tests);
        }
        ExprKind::Unary { operand, .. } => collect_tests(operand, !expected, tests),
        _ => {}
    }
}

fn fold_literals(expr: &mut Expr) {
    expr.kind.for_each_operand_mut(&mut fold_literals);
    match &expr.kind {
        ExprKind::Conditional(operands) => {
            if let Some(bits) = operands[0].as_literal() {
                *expr = operands[if bits != 0 { 1 } else { 2 }].clone();
            }
        }
        ExprKind::Unary { operator: UnaryOperator::Not, operand, .. } if expr.ty == Types::BOOL => {
            if let Some(bits) = operand.as_literal() {
                *expr = Expr::bool(bits == 0);
            }
        }
        _ => {}
    }
}

fn replace_continue(block: &mut Block, label: crate::ir::Label) {
    for Statement { kind, .. } in block {
        match kind {
            StatementKind::Continue(own) if *own == label => *kind = StatementKind::Break(label),
            _ => kind.for_each_part_mut(&mut |_| {}, &mut |inner| replace_continue(inner, label)),
        }
    }
}
