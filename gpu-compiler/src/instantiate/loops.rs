//! Loops, labelled blocks, and the jumps that leave them.

use super::branch::Test;
use super::builder::{Builder, Interruption, Lowered};
use super::control::{Destination, SOME};
use super::describe_bug;
use crate::ir::{Block, Counted, Label, Loop, LoopKind, StatementKind, Unroll};
use crate::template::{self, Items, LabelIndex, LocationIndex, Pattern};

/// A loop or labelled block around the current expression.
pub(super) struct Target {
    label: Label,
    destination: Destination,
    has_break: bool,
}

impl Builder<'_, '_> {
    /// Lowers the inside of a loop or labelled block. Returns its label and its statements, whether
    /// control reaches their end, and whether a `break` leaves them.
    pub fn lower_target(
        &mut self,
        index: LabelIndex,
        destination: Destination,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<(Label, Block, bool, bool)> {
        let label = self.create_label();
        self.frame_mut().targets.insert(index, Target { label, destination, has_break: false });
        let (body, end) = self.collect(lower)?;
        let target = self.frame_mut().targets.remove(&index);
        Ok((label, body, end.is_some(), target.is_some_and(|target| target.has_break)))
    }

    pub fn lower_loop(
        &mut self,
        index: LabelIndex,
        kind: LoopKind,
        unroll: Unroll,
        destination: Destination,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let (label, body, _, has_break) = self.lower_target(index, destination, lower)?;
        let ends = has_break || matches!(kind, LoopKind::Counted(_));
        self.emit(StatementKind::Loop(Loop { label, kind, unroll, body }));
        ends.then_some(()).ok_or(Interruption::Diverges)
    }

    fn get_target(&mut self, index: LabelIndex) -> Lowered<&mut Target> {
        let target = self.frame_mut().targets.get_mut(&index);
        Ok(target.ok_or_else(|| describe_bug("a jump has no target"))?)
    }

    /// Leaves the loop `index` unless all tests that `lower` makes pass.
    pub fn continue_if(
        &mut self,
        index: LabelIndex,
        lower: impl FnOnce(&mut Self, &mut Vec<Test>) -> Lowered<()>,
    ) -> Lowered<()> {
        let mut tests = Vec::new();
        let (bindings, end) = self.collect(|this| lower(this, &mut tests))?;
        let target = self.get_target(index)?;
        target.has_break |= !tests.is_empty();
        let label = target.label;
        for test in tests {
            self.emit_unless(test, self.create_block(StatementKind::Break(label)), true);
        }
        self.emit_all(bindings);
        end.ok_or(Interruption::Diverges)
    }

    pub fn lower_for(
        &mut self,
        index: LabelIndex,
        unroll: Unroll,
        pattern: &Pattern,
        items: &Items,
        body: &template::Expr,
        location: LocationIndex,
    ) -> Lowered<()> {
        let location = self.get_location(location);
        let variables = &self.instance.template.variables;
        let variable = pattern.as_variable().filter(|&own| !variables[own].is_mutable);
        let declare = |this: &mut Self, ty| match variable {
            Some(variable) => this.add_variable(variable, ty),
            None => this.add_temporary("item", ty),
        };
        let lower_counted = |this: &mut Self, counted: Counted| {
            let counter = counted.counter;
            this.lower_loop(
                index,
                LoopKind::Counted(counted),
                unroll,
                Destination::Discard,
                |this| {
                    if variable.is_none() {
                        this.bind_irrefutable(pattern, this.read_local(counter))?;
                    }
                    this.lower_into(body, Destination::Discard)
                },
            )
        };
        match items {
            Items::Range { start, end } => {
                let mut start = [self.lower_value(start)?];
                let end = self.lower_after(&mut start, |this| {
                    let mut end = this.lower_value(end)?;
                    this.stabilize(&mut end);
                    Ok(end)
                })?;
                let [start] = start;
                let counted = Counted::new(declare(self, start.ty), start, end, location);
                lower_counted(self, counted)
            }
            Items::Iterator { value, into_iter, next } => {
                let value = self.lower_value(value)?;
                if let Some((counted, item)) = self.create_reversed_loop(&value, location) {
                    return self.lower_loop(
                        index,
                        LoopKind::Counted(counted),
                        unroll,
                        Destination::Discard,
                        |this| {
                            let item = this.spill(item);
                            this.bind_irrefutable(pattern, item)?;
                            this.lower_into(body, Destination::Discard)
                        },
                    );
                }
                if let Some(counted) = self.create_counted_loop(&value, location, declare) {
                    return lower_counted(self, counted);
                }
                let (into_iter, next) = (self.get_callee(*into_iter)?, self.get_callee(*next)?);
                let value = self.call(&into_iter, vec![value], location)?;
                let iterator = self.add_temporary("items", value.ty);
                self.declare(iterator, Some(value));
                self.lower_loop(index, LoopKind::Bounded, unroll, Destination::Discard, |this| {
                    this.continue_if(index, |this, tests| {
                        let pointer = this.take_address(this.read_local(iterator), true);
                        let option = this.call(&next, vec![pointer], location)?;
                        let option = this.spill(option);
                        if let Some(is_some) = this.test_variant(option.clone(), SOME) {
                            this.push_test(tests, is_some, location)?;
                        }
                        let item = this.get_field(option, SOME, "0")?;
                        this.bind_irrefutable(pattern, item)
                    })?;
                    this.lower_into(body, Destination::Discard)
                })
            }
        }
    }

    pub fn lower_break(&mut self, index: LabelIndex, value: &template::Expr) -> Lowered {
        let destination = self.get_target(index)?.destination;
        self.lower_into(value, destination)?;
        let target = self.get_target(index)?;
        target.has_break = true;
        let label = target.label;
        self.emit(StatementKind::Break(label));
        Err(Interruption::Diverges)
    }

    pub fn lower_continue(&mut self, index: LabelIndex) -> Lowered {
        let label = self.get_target(index)?.label;
        self.emit(StatementKind::Continue(label));
        Err(Interruption::Diverges)
    }
}
