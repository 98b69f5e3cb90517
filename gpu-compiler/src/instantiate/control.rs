//! Lowers an expression to statements that deliver its value to a destination.

use super::branch::Test;
use super::builder::{Builder, Interruption, Lowered};
use super::describe_bug;
use crate::ir::{Block, Effects, Expr, LocalId, LoopKind, Statement, StatementKind, Types};
use crate::template::{self, LocationIndex};

/// The indices of the variants of `Option`.
const NONE: usize = 0;
pub(super) const SOME: usize = 1;

/// Where the value of a block, `if`, `match` or loop goes.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Discard,
    Return,
    Assign(LocalId),
}

/// Whether `expr` delivers its value from statements, so that it needs a destination.
pub(super) fn is_control_flow(expr: &template::Expr) -> bool {
    use template::Expr::*;
    matches!(
        expr,
        Block { label: Some(_), .. } | If { .. } | Match { .. } | Loop { .. } | For { .. }
    )
}

impl Builder<'_, '_> {
    pub fn create_block(&self, kind: StatementKind) -> Block {
        vec![Statement { kind, location: self.location }]
    }

    /// Lowers `expr` as statements that leave its value in `destination`.
    pub fn lower_into(&mut self, expr: &template::Expr, destination: Destination) -> Lowered<()> {
        match expr {
            template::Expr::Block { label, statements, tail, location } => {
                let lower = |this: &mut Self| {
                    this.lower_statements(statements)?;
                    this.location = this.get_location(*location);
                    this.lower_into(tail, destination)
                };
                let Some(label) = label else { return lower(self) };
                let (label, body, falls_through, has_break) =
                    self.lower_target(*label, destination, lower)?;
                self.emit(StatementKind::Block(label, body));
                (falls_through || has_break).then_some(()).ok_or(Interruption::Diverges)
            }
            template::Expr::If { conditions, then, otherwise } => {
                self.lower_arms(2, |this, index, tests| {
                    if index == 0 {
                        this.lower_conditions(conditions, tests)?;
                    }
                    this.lower_into([then, otherwise][index], destination)
                })
            }
            template::Expr::Match { scrutinee, arms, location } => {
                let (place, location) =
                    (self.lower_scrutinee(scrutinee)?, self.get_location(*location));
                self.lower_arms(arms.len(), |this, index, tests| {
                    let template::Arm { pattern, guard, body } = &arms[index];
                    let cannot_fail = index + 1 == arms.len() && guard.is_empty();
                    this.match_pattern(
                        pattern,
                        place.clone(),
                        guard,
                        location,
                        tests,
                        cannot_fail,
                    )?;
                    this.lower_into(body, destination)
                })
            }
            template::Expr::Loop { label, unroll, conditions, body } => {
                // A loop of the standard library runs over an iterator.
                let is_bounded = self.instance.template.is_standard;
                let kind = if is_bounded { LoopKind::Bounded } else { LoopKind::Unbounded };
                let inner = if conditions.is_empty() { destination } else { Destination::Discard };
                self.lower_loop(*label, kind, *unroll, inner, |this| {
                    this.continue_if(*label, |this, tests| {
                        this.lower_conditions(conditions, tests)
                    })?;
                    this.lower_into(body, Destination::Discard)
                })?;
                if conditions.is_empty() { Ok(()) } else { self.deliver(Expr::unit(), destination) }
            }
            template::Expr::For { label, unroll, pattern, items, body, location } => {
                self.lower_for(*label, *unroll, pattern, items, body, *location)?;
                self.deliver(Expr::unit(), destination)
            }
            _ => {
                let value = self.lower_value(expr)?;
                self.deliver(value, destination)
            }
        }
    }

    fn deliver(&mut self, value: Expr, destination: Destination) -> Lowered<()> {
        match destination {
            Destination::Discard => {
                if value.effects.contains(Effects::WRITES)
                    || value.effects.contains(Effects::FAULTS)
                {
                    self.emit(StatementKind::Evaluate(value));
                }
            }
            Destination::Return => {
                let value = self.coerce(value, self.frame().result)?;
                self.emit(StatementKind::Return(value));
                return Err(Interruption::Diverges);
            }
            Destination::Assign(local) => {
                let place = self.read_local(local);
                let value = self.coerce(value, place.ty)?;
                self.emit(StatementKind::Assign { place, value });
            }
        }
        Ok(())
    }

    pub fn lower_try(&mut self, option: &template::Expr, location: LocationIndex) -> Lowered {
        let option = self.lower_value(option)?;
        let (option, location) = (self.spill(option), self.get_location(location));
        let result = self.frame().result;
        let none = self.create_record(result, NONE, Vec::new());
        let condition = self.test_variant(option.clone(), SOME);
        let condition = condition.filter(|_| result != Types::UNIT);
        let condition = condition.ok_or_else(|| describe_bug("`?` has no `Option`"))?;
        let test = Test { prelude: Block::new(), condition, location };
        self.emit_unless(test, self.create_block(StatementKind::Return(none)), false);
        Ok(self.get_field(option, SOME, "0")?)
    }
}
