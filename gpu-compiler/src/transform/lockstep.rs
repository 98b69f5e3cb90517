//! Interleaves the statements of several logical threads.
//!
//! Nothing orders two threads, so any interleaving is valid. A branch or a loop on which they agree
//! is shared, and any other statement is copied for each.

use super::regions::{Mutations, can_fault, get_declared_local};
use super::splicing::Names;
use crate::ir::{
    BinaryOperator, Block, Effects, Expr, ExprKind, Label, LocalId, Loop, LoopKind, Module,
    Statement, StatementKind, Type, Types, visit_expressions, visit_statements,
};
use std::collections::{HashMap, HashSet};
use std::slice::from_ref;

pub(super) struct Lockstep<'a> {
    module: &'a Module,
    names: &'a mut Names,
    /// For each logical thread, what stands for each variable that differs between them.
    copies: Vec<HashMap<LocalId, ExprKind>>,
    /// What some variables grow by from one logical thread to the next.
    strides: HashMap<LocalId, i128>,
    /// Whether a loop has been copied.
    pub has_serial_loop: bool,
    /// Whether an access to a buffer has been interleaved.
    pub has_access: bool,
}

/// Whether `statement` has a jump to a label outside it.
fn has_exit(statement: &Statement) -> bool {
    let (mut labels, mut has_exit) = (HashSet::new(), false);
    visit_statements(from_ref(statement), &mut |inner| {
        labels.extend(inner.kind.get_label());
        if let StatementKind::Break(label) | StatementKind::Continue(label) = inner.kind {
            has_exit |= !labels.contains(&label);
        }
    });
    has_exit
}

impl<'a> Lockstep<'a> {
    /// In `body`, the variable `copy` numbers the `factor` logical threads.
    pub fn new(
        module: &'a Module,
        names: &'a mut Names,
        body: &[Statement],
        mutations: &Mutations,
        (copy, factor): (LocalId, u32),
        strides: HashMap<LocalId, i128>,
    ) -> Self {
        let copies =
            (0..factor).map(|index| [(copy, ExprKind::Literal(index.into()))].into()).collect();
        let mut this =
            Self { module, names, copies, strides, has_serial_loop: false, has_access: false };
        visit_statements(body, &mut |statement| {
            if let Some(local) = get_declared_local(&statement.kind)
                && (mutations.unstable.contains(&local) || !this.has_uniform_head(&statement.kind))
            {
                for copy in &mut this.copies {
                    let variable = this.names.locals[local].clone();
                    copy.insert(local, ExprKind::Local(this.names.locals.push(variable)));
                }
            }
        });
        this
    }

    fn is_uniform(&self, expr: &Expr) -> bool {
        let (types, mut is_uniform) = (&self.module.types, !expr.effects.contains(Effects::WRITES));
        expr.walk(&mut |part| {
            is_uniform &= match &part.kind {
                ExprKind::Local(local) => !self.copies[0].contains_key(local),
                ExprKind::Index { base, .. } => !matches!(types[base.ty], Type::Cells(_)),
                ExprKind::Call { arguments, .. } => {
                    !arguments.iter().any(|own| types.contains_reference(own.ty))
                }
                _ => true,
            };
        });
        is_uniform
    }

    /// Whether the value of a `let`, the conditions of a branch or the bounds of a loop are the
    /// same in all logical threads.
    fn has_uniform_head(&self, kind: &StatementKind) -> bool {
        match kind {
            StatementKind::Let(local, Some(value)) => {
                !self.copies[0].contains_key(local) && self.is_uniform(value)
            }
            StatementKind::If { branches, .. } => {
                branches.iter().all(|own| self.is_uniform(&own.condition))
            }
            StatementKind::Loop(Loop { kind: LoopKind::Counted(counted), .. }) => {
                [&counted.start, &counted.end, &counted.step].iter().all(|own| self.is_uniform(own))
            }
            other => matches!(
                other,
                StatementKind::Block(..) | StatementKind::Break(_) | StatementKind::Continue(_)
            ),
        }
    }

    /// Whether all logical threads can run one instance of `statement` together.
    fn can_share(&self, statement: &Statement) -> bool {
        let mut can_share = self.has_uniform_head(&statement.kind);
        statement.kind.for_each_block(&mut |block| {
            can_share =
                can_share && block.iter().all(|inner| !has_exit(inner) || self.can_share(inner));
        });
        can_share
    }

    /// Interleaves `body`, which leaves by a `break` to `label`. From the first statement in which
    /// only some threads may leave, they run one after the other.
    pub fn interleave(&mut self, body: &[Statement], label: Label) -> Block {
        let count = body.iter().take_while(|own| !has_exit(own) || self.can_share(own)).count();
        let Some(location) = body.first().map(|first| first.location) else { return Block::new() };
        let mut block = self.interleave_block(&body[..count]);
        if count < body.len() {
            let rest =
                Statement { kind: StatementKind::Block(label, body[count..].to_vec()), location };
            self.copy_statement(&rest, &mut block);
        }
        self.names.duplicate(
            &[Statement { kind: StatementKind::Block(label, block), location }],
            HashMap::new(),
        )
    }

    fn interleave_block(&mut self, statements: &[Statement]) -> Block {
        let mut block = Block::new();
        for statement in statements {
            if self.can_share(statement) {
                let mut shared = statement.clone();
                shared.kind.for_each_part_mut(&mut |_| {}, &mut |inner| {
                    *inner = self.interleave_block(inner)
                });
                self.select_thread(statement, 0, &mut block);
                block.push(shared);
            } else if !self.copy_strided(statement, &mut block) {
                self.split_store(statement)
                    .iter()
                    .for_each(|part| self.copy_statement(part, &mut block));
            }
        }
        block
    }

    /// Computes a variable from that of the first thread, so that NVRTC sees their distance.
    fn copy_strided(&mut self, statement: &Statement, block: &mut Block) -> bool {
        let StatementKind::Let(local, Some(value)) = &statement.kind else { return false };
        let Some(&stride) =
            self.strides.get(local).filter(|_| self.module.types.get_size(value.ty) >= 4)
        else {
            return false;
        };
        let operator = if stride < 0 { BinaryOperator::Sub } else { BinaryOperator::Add };
        let first = Expr::pure(self.copies[0][local].clone(), value.ty);
        for (index, copy) in (0..).zip(&self.copies) {
            let mut copied = self.names.duplicate(from_ref(statement), copy.clone());
            if let (StatementKind::Let(_, Some(own)), 1..) = (&mut copied[0].kind, index) {
                let distance = Expr::literal((stride.abs() * index) as u64, value.ty);
                *own = Expr::binary(operator, first.clone(), distance);
            }
            block.append(&mut copied);
        }
        true
    }

    /// Splits a store to a buffer into its loads and the store, so that all loads come first.
    fn split_store(&mut self, statement: &Statement) -> Block {
        let (mut block, location) = (Block::new(), statement.location);
        let (StatementKind::Assign { place, value } | StatementKind::Update { place, value, .. }) =
            &statement.kind
        else {
            return vec![statement.clone()];
        };
        if !place.is_in_cells(&self.module.types) || place.effects.contains(Effects::WRITES) {
            return vec![statement.clone()];
        }
        let mut load = |value: &Expr| {
            let local = self.names.add_temporary("t", value.ty);
            for copy in &mut self.copies {
                copy.insert(local, ExprKind::Local(self.names.add_temporary("t", value.ty)));
            }
            block
                .push(Statement { kind: StatementKind::Let(local, Some(value.clone())), location });
            Expr::local(local, value.ty)
        };
        let mut value = load(value);
        if let StatementKind::Update { operator, check, .. } = statement.kind {
            let (left, right) = (Box::new(load(place)), Box::new(value));
            value = Expr::pure(ExprKind::Binary { operator, left, right, check }, place.ty);
            value = load(&value);
        }
        block.push(Statement {
            kind: StatementKind::Assign { place: place.clone(), value },
            location,
        });
        block
    }

    fn copy_statement(&mut self, statement: &Statement, block: &mut Block) {
        let mut is_compound = false;
        visit_statements(from_ref(statement), &mut |inner| {
            self.has_serial_loop |= matches!(inner.kind, StatementKind::Loop(_));
            is_compound |= !std::ptr::eq(inner, statement);
        });
        visit_expressions(from_ref(statement), &mut |expr, _| {
            expr.walk(&mut |part| {
                let types = &self.module.types;
                self.has_access |= !is_compound && matches!(&part.kind, ExprKind::Index { base, .. } if types.is_unsized(base.ty));
            });
        });
        for index in 0..self.copies.len() {
            self.select_thread(statement, index, block);
            block
                .append(&mut self.names.duplicate(from_ref(statement), self.copies[index].clone()));
        }
    }

    /// Makes a fault in `statement` name the logical thread `index`.
    fn select_thread(&self, statement: &Statement, index: usize, block: &mut Block) {
        let mut reports = false;
        visit_expressions(from_ref(statement), &mut |expr, _| {
            reports |= can_fault(expr) || expr.effects.contains(Effects::WRITES);
        });
        visit_statements(from_ref(statement), &mut |inner| {
            reports |= matches!(
                inner.kind,
                StatementKind::Report { .. } | StatementKind::Update { check: Some(_), .. }
            );
        });
        let kind = StatementKind::SelectThread(Expr::literal(index as u64, Types::U32));
        block.extend(reports.then_some(Statement { kind, location: statement.location }));
    }
}
