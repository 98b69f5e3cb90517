//! The abstract values of expressions.

use super::execute::Interpreter;
use super::facts::{Bound, Facts};
use super::value::{Origin, Pointer, Value};
use crate::ir::{BinaryOperator, Class, Effects, Expr, ExprKind, Scope, Ty, Types};
use std::rc::Rc;

impl Interpreter<'_, '_> {
    pub fn evaluate(&mut self, expr: &Expr) -> Value {
        match self.evaluate_kind(expr) {
            Value::Opaque(facts, _) if !self.module.types.contains_reference(expr.ty) => {
                Value::scalar(facts)
            }
            value => value,
        }
    }

    /// Evaluates an operand that writes before the others, whose handles it may make stale.
    pub fn evaluate_operands<'e>(
        &mut self,
        operands: impl Iterator<Item = &'e Expr> + Clone,
    ) -> Vec<Value> {
        let evaluate =
            |own: &Expr| own.effects.contains(Effects::WRITES).then(|| self.evaluate(own));
        let written: Vec<_> = operands.clone().map(evaluate).collect();
        operands
            .zip(written)
            .map(|(own, value)| value.unwrap_or_else(|| self.evaluate(own)))
            .collect()
    }

    fn evaluate_kind(&mut self, expr: &Expr) -> Value {
        let types = &self.module.types;
        match &expr.kind {
            ExprKind::Literal(bits) => Value::literal(*bits),
            ExprKind::Tag(..) | ExprKind::Zeroed => self.analyzer.create_uniform(),
            ExprKind::Register(_) => Value::opaque(Scope::Thread),
            ExprKind::Global(_) => Value::opaque(Scope::Grid),
            ExprKind::Local(local) => self.state.get(local.index()).clone(),
            ExprKind::Dereference(_)
            | ExprKind::Field(..)
            | ExprKind::Index { .. }
            | ExprKind::Slice { .. }
            | ExprKind::Subarray(..) => {
                let place = self.evaluate_place(expr);
                self.load(&place)
            }
            ExprKind::Borrow(place) => {
                let place = self.evaluate_place(place);
                match types.is_mutable_reference(expr.ty) {
                    true => self.take_address(place),
                    false => self.load(&place),
                }
            }
            ExprKind::Unsize(array) => match self.evaluate(array) {
                Value::Pointer(pointer) => {
                    let length = Some(Scope::Grid);
                    Value::Pointer(Rc::new(Pointer { length, ..Rc::unwrap_or_clone(pointer) }))
                }
                Value::Array(element) => Value::Slice(Scope::Grid, element),
                opaque => Value::Slice(Scope::Grid, Rc::new(opaque)),
            },
            ExprKind::Length(place) => {
                let place = self.evaluate_base(place);
                Value::opaque(self.get_length(&place))
            }
            ExprKind::Shared(array) => {
                let array = array.index();
                self.state.invalidate_handles(&[array].into());
                self.shared_arrays.insert(array);
                Value::Opaque(
                    Facts::new(Scope::Block),
                    vec![Origin::Shared { array, is_stale: false }],
                )
            }
            ExprKind::Unary { operand, .. } => {
                Value::opaque(self.evaluate(operand).get_facts().scope)
            }
            ExprKind::Binary { operator, left, right, .. } => {
                let value = self.evaluate(left);
                self.apply_operator(*operator, &value, left.ty, right)
            }
            ExprKind::Cast(operand) => {
                let facts = self.evaluate(operand).get_facts();
                let is_integer = |ty| types.get_scalar(ty).is_none_or(|scalar| scalar.is_integer());
                let is_narrow = types.get_scalar(expr.ty).is_some_and(|scalar| scalar.size < 4);
                Value::scalar(match is_integer(operand.ty) && is_integer(expr.ty) {
                    true if is_narrow => Facts { bound: Bound::Unknown, ..facts },
                    true => facts,
                    false => Facts::new(facts.scope),
                })
            }
            ExprKind::Conditional(operands) => {
                let [condition, then, otherwise] =
                    operands.each_ref().map(|own| self.evaluate(own));
                then.join(&otherwise).raise(condition.get_scope())
            }
            ExprKind::Record(fields) => {
                let values = self.evaluate_operands(fields.iter().map(|(_, value)| value));
                let indices = fields.iter().map(|(index, _)| *index);
                Value::record(indices.zip(values).collect(), Value::Unset)
            }
            ExprKind::Array(elements) => {
                let values = self.evaluate_operands(elements.iter());
                Value::Array(Rc::new(values.iter().fold(Value::Unset, |all, own| all.join(own))))
            }
            ExprKind::Repeat(element) => Value::Array(Rc::new(self.evaluate(element))),
            ExprKind::LoopCopy(place) => self.evaluate(place),
            ExprKind::Call { function, arguments, location } => {
                self.evaluate_call(*function, arguments, *location)
            }
        }
    }

    /// `left operator right`, where `left` has the type `ty`.
    pub fn apply_operator(
        &mut self,
        operator: BinaryOperator,
        left: &Value,
        ty: Ty,
        right: &Expr,
    ) -> Value {
        let (left, scalar) = (left.get_facts(), self.module.types.get_scalar(ty));
        let bit_count = scalar.map_or(64, |scalar| 8 * scalar.size as u64);
        let shift = right.as_literal().filter(|&bits| bits < bit_count);
        let right = self.evaluate(right).get_facts();
        Value::scalar(match scalar.map(|scalar| scalar.class) {
            Some(Class::Signed) => left.apply(operator, right, shift, true),
            Some(Class::Unsigned) => left.apply(operator, right, shift, false),
            None if ty == Types::UNKNOWN => left.apply(operator, right, shift, false),
            _ => Facts::new(left.scope.max(right.scope)),
        })
    }
}
