//! Copies statements with fresh variables and labels.

use super::regions::walk_block;
use crate::ir::{
    Arena, Block, Body, Expr, ExprKind, Function, Handle, Label, Local, LocalId, Location,
    LoopKind, Module, Statement, StatementKind, Ty, visit_statements,
};

use std::collections::HashMap;

/// Runs `rewrite` on each Rust body, callees first. The module lacks that body meanwhile.
pub(super) fn rewrite_bodies(
    module: &mut Module,
    mut rewrite: impl FnMut(&Module, &mut Names, &mut Block),
) {
    for id in (0..module.functions.len()).map(Handle::new) {
        let function: &mut Function = &mut module.functions[id];
        let Body::Rust(body) = &mut function.body else { continue };
        let mut body = std::mem::take(body);
        let mut names = Names::new(std::mem::take(&mut function.locals), &body);
        rewrite(module, &mut names, &mut body);
        let function = &mut module.functions[id];
        (function.body, function.locals) = (Body::Rust(body), names.locals);
    }
}

/// The locals and labels of a function that a pass extends.
pub(super) struct Names {
    pub locals: Arena<Local>,
    label_count: usize,
}

impl Names {
    pub fn new(locals: Arena<Local>, body: &[Statement]) -> Self {
        let mut label_count = 0;
        visit_statements(body, &mut |statement| {
            label_count = label_count.max(statement.kind.get_label().map_or(0, |label| label + 1));
        });
        Self { locals, label_count }
    }

    pub fn create_label(&mut self) -> Label {
        self.label_count += 1;
        self.label_count - 1
    }

    pub fn add_temporary(&mut self, name: &str, ty: Ty) -> LocalId {
        self.locals.push(Local { name: name.into(), ty, is_mutable: false, is_temporary: true })
    }

    /// A copy of `block` with labels of its own, in which `locals` replace some variables.
    pub fn duplicate(&mut self, block: &[Statement], locals: HashMap<LocalId, ExprKind>) -> Block {
        self.copy_block(block, locals, None)
    }

    fn copy_block(
        &mut self,
        block: &[Statement],
        locals: HashMap<LocalId, ExprKind>,
        location: Option<Location>,
    ) -> Block {
        let mut labels = HashMap::new();
        visit_statements(block, &mut |statement| {
            labels.extend(statement.kind.get_label().map(|label| (label, self.create_label())));
        });
        let mut block = block.to_vec();
        Renaming { locals, labels, location }.apply_to_block(&mut block);
        block
    }

    /// The body of `callee` for a call at `location`, with its `return` statements unchanged.
    pub fn copy_body(
        &mut self,
        callee: &Function,
        arguments: Vec<Expr>,
        location: Location,
    ) -> Block {
        let mut block = Block::new();
        let mut arguments = arguments.into_iter();
        let replace = |(id, local): (_, &Local)| match arguments.next() {
            Some(argument) if !local.is_mutable && can_substitute(callee, id, &argument) => {
                argument
            }
            argument => {
                let copy = self.locals.push(Local { is_temporary: true, ..local.clone() });
                let kind = argument.map(|argument| StatementKind::Let(copy, Some(argument)));
                block.extend(kind.map(|kind| Statement { kind, location }));
                Expr { kind: ExprKind::Local(copy), ty: local.ty, effects: Default::default() }
            }
        };
        let values: Vec<Expr> = callee.locals.iter().map(replace).collect();
        let locals =
            callee.locals.iter().zip(values).map(|((id, _), value)| (id, value.kind)).collect();
        let location = callee.tracks_caller.then_some(location);
        block.extend(self.copy_block(callee.statements(), locals, location));
        block
    }
}

/// Whether `argument` is a fixed address that can stand for each use of `parameter`.
fn can_substitute(callee: &Function, parameter: LocalId, argument: &Expr) -> bool {
    let mut is_borrowed = false;
    walk_block(callee.statements(), &mut |expr| {
        is_borrowed |= matches!(&expr.kind, ExprKind::Borrow(place) if place.kind == ExprKind::Local(parameter));
    });
    matches!(argument.kind, ExprKind::Borrow(_) | ExprKind::Local(_))
        && argument.effects == Default::default()
        && (!is_borrowed || argument.is_place())
}

struct Renaming {
    locals: HashMap<LocalId, ExprKind>,
    labels: HashMap<Label, Label>,
    /// The line that replaces all others, if the callee tracks its caller.
    location: Option<Location>,
}

impl Renaming {
    fn relocate(&self, location: &mut Location) {
        *location = self.location.unwrap_or(*location);
    }

    fn relabel(&self, label: &mut Label) {
        *label = self.labels.get(label).copied().unwrap_or(*label);
    }

    fn rename(&self, local: &mut LocalId) {
        if let Some(ExprKind::Local(copy)) = self.locals.get(local) {
            *local = *copy;
        }
    }

    fn apply_to_block(&self, block: &mut Block) {
        use StatementKind::*;
        for Statement { kind, location } in block {
            self.relocate(location);
            match kind {
                Let(local, _) => self.rename(local),
                Update { check: Some(location), .. } => self.relocate(location),
                If { branches, .. } => {
                    branches.iter_mut().for_each(|branch| self.relocate(&mut branch.location));
                }
                Block(label, _) | Break(label) | Continue(label) => self.relabel(label),
                Loop(repeat) => {
                    self.relabel(&mut repeat.label);
                    if let LoopKind::Counted(crate::ir::Counted { counter, location, .. }) =
                        &mut repeat.kind
                    {
                        self.rename(counter);
                        self.relocate(location);
                    }
                }
                _ => {}
            }
            kind.for_each_part_mut(&mut |expr| self.apply(expr), &mut |inner| {
                self.apply_to_block(inner);
            });
        }
    }

    fn apply(&self, expr: &mut Expr) {
        use ExprKind::*;
        expr.kind.for_each_operand_mut(&mut |operand| self.apply(operand));
        match &mut expr.kind {
            Local(local) => {
                if let Some(replacement) = self.locals.get(local) {
                    expr.kind = replacement.clone();
                }
            }
            Dereference(pointer) => {
                if let Borrow(place) = &pointer.kind {
                    expr.kind = place.kind.clone();
                }
            }
            Call { location, .. }
            | Index { check: Some(location), .. }
            | Slice { check: Some(location), .. }
            | Unary { check: Some(location), .. }
            | Binary { check: Some(location), .. } => self.relocate(location),
            _ => {}
        }
    }
}
