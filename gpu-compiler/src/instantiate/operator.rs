//! Operators and casts.

use super::builder::{Builder, Lowered};
use super::call::Callee;
use super::place::Access;
use crate::Result;
use crate::describe::Placeholder;
use crate::ir::{
    BinaryOperator, Branch, Class, Effects, Expr, ExprKind, Location, StatementKind, TAG_FIELD, Ty,
    Type, Types, UnaryOperator,
};
use crate::template::{self, LocationIndex, Operation, PlaceholderIndex};

impl Builder<'_, '_> {
    /// The function that overloads an operator; `None` if it is built in.
    fn get_overload(&mut self, callee: PlaceholderIndex) -> Result<Option<Callee>> {
        match self.get_placeholder(callee)? {
            Placeholder::Builtin => Ok(None),
            _ => self.get_callee(callee).map(Some),
        }
    }

    /// An operand of a built-in operator, which may be a reference to a primitive.
    fn lower_primitive(&mut self, expr: &template::Expr) -> Lowered {
        self.lower_value(expr).map(|value| self.dereference_all(value))
    }

    pub fn lower_unary(
        &mut self,
        operator: UnaryOperator,
        callee: PlaceholderIndex,
        operand: &template::Expr,
        location: LocationIndex,
    ) -> Lowered {
        let location = self.get_location(location);
        if let Some(callee) = self.get_overload(callee)? {
            let operand = self.lower_receiver(&callee, 0, operand)?;
            return self.call(&callee, vec![operand], location);
        }
        let operand = self.lower_primitive(operand)?;
        if operator == UnaryOperator::Not {
            return Ok(self.negate(operand));
        }
        let is_signed =
            self.types().get_scalar(operand.ty).is_some_and(|s| s.class == Class::Signed);
        let (ty, check) = (operand.ty, (is_signed && self.checks_overflow).then_some(location));
        Ok(self.create(ExprKind::Unary { operator, operand: Box::new(operand), check }, ty))
    }

    /// `!operand`.
    pub fn negate(&self, operand: Expr) -> Expr {
        let (operator, ty) = (UnaryOperator::Not, operand.ty);
        match operand.as_literal() {
            Some(bits) if ty == Types::BOOL => Expr::bool(bits == 0),
            _ => self
                .create(ExprKind::Unary { operator, operand: Box::new(operand), check: None }, ty),
        }
    }

    /// Whether `operator` can fault on a left operand of type `ty`.
    fn can_fault(&self, operator: BinaryOperator, ty: Ty, right: &Expr) -> bool {
        use BinaryOperator::*;
        let Some(scalar) = self.types().get_scalar(ty).filter(|scalar| scalar.is_integer()) else {
            return false;
        };
        let literal = right.as_literal().map(u64::cast_signed);
        match operator {
            Add | Sub | Mul => self.checks_overflow,
            Div | Rem => literal.is_none_or(|divisor| divisor <= 0),
            Shl | Shr => {
                let bit_count = 8 * scalar.size as i64;
                self.checks_overflow && literal.is_none_or(|bits| !(0..bit_count).contains(&bits))
            }
            _ => false,
        }
    }

    /// A built-in operator. With no `location`, it wraps.
    pub fn create_binary(
        &self,
        operator: BinaryOperator,
        left: Expr,
        right: Expr,
        location: Option<Location>,
    ) -> Expr {
        let check = location.filter(|_| self.can_fault(operator, left.ty, &right));
        let ty = if operator.is_comparison() { Types::BOOL } else { left.ty };
        let (left, right) = (Box::new(left), Box::new(right));
        self.create(ExprKind::Binary { operator, left, right, check }, ty)
    }

    pub fn lower_binary(&mut self, operation: &Operation) -> Lowered {
        let &Operation { operator, ref left, ref right, .. } = operation;
        let location = self.get_location(operation.location);
        let Some(callee) = self.get_overload(operation.callee)? else {
            let mut left = [self.lower_primitive(left)?];
            let right = self.lower_after(&mut left, |this| this.lower_primitive(right))?;
            let [left] = left;
            return Ok(self.create_binary(operator, left, right, Some(location)));
        };
        let lower =
            |this: &mut Self, index| this.lower_receiver(&callee, index, [left, right][index]);
        let operands = self.lower_operands(2, lower)?;
        let result = self.call(&callee, operands, location)?;
        Ok(match operator {
            BinaryOperator::Ne => self.negate(result),
            BinaryOperator::Eq => result,
            _ if operator.is_comparison() => self.test_ordering(operator, result)?,
            _ => result,
        })
    }

    /// Whether the `Option<Ordering>` in `order` makes the comparison `operator` true.
    fn test_ordering(&mut self, operator: BinaryOperator, order: Expr) -> Result<Expr> {
        let order = self.spill(order);
        let ordering = self.get_field(order.clone(), super::control::SOME, "0")?;
        // The tags of `Ordering` are -1, 0 and 1.
        let tag = self.read_tag(ordering);
        let zero = Expr::literal(0, tag.ty);
        let holds = self.create_binary(operator, tag, zero, None);
        let tests = self.test_variant(order, super::control::SOME).into_iter().chain([holds]);
        Ok(self.join_tests(tests.collect(), false))
    }

    pub fn read_tag(&self, value: Expr) -> Expr {
        let record = self.types().get_record(value.ty);
        let ty = record.map_or(Types::UNKNOWN, |record| record.fields[TAG_FIELD].ty);
        self.create(ExprKind::Field(Box::new(value), TAG_FIELD), ty)
    }

    /// `place += value` and its like.
    pub fn lower_update(
        &mut self,
        operation: &Operation,
        is_builtin: Option<PlaceholderIndex>,
    ) -> Lowered {
        let &Operation { operator, ref left, ref right, .. } = operation;
        let (callee, location) =
            (self.get_overload(operation.callee)?, self.get_location(operation.location));
        let lower_right = |this: &mut Self| match &callee {
            Some(callee) => this.lower_receiver(callee, 1, right),
            None => this.lower_primitive(right),
        };
        let order = is_builtin.map(|index| self.get_placeholder(index)).transpose()?;
        let (mut place, mut value);
        if let None | Some(Placeholder::Builtin) = order {
            value = lower_right(self)?;
            let deferred = self.defer_place(left)?;
            if callee.is_some() || value.effects.conflicts_with(deferred.effects | Effects::READS) {
                self.stabilize(&mut value);
            }
            place = self.resume_place_after(&mut value, deferred)?;
        } else {
            place = self.lower_place(left, Access::Mutable)?;
            self.pin(&mut place);
            value = lower_right(self)?;
            self.stabilize(&mut value);
        }
        let Some(callee) = callee else {
            let check = self.can_fault(operator, place.ty, &value).then_some(location);
            self.emit(StatementKind::Update { place, operator, value, check });
            return Ok(Expr::unit());
        };
        // A cell is loaded, updated and stored.
        let cell = place.is_in_cells(self.types()).then(|| {
            self.pin(&mut place);
            let cell = place.clone();
            self.spill_in_place(&mut place);
            (cell, place.clone())
        });
        let pointer = self.borrow(place, Access::Mutable);
        self.call(&callee, vec![pointer, value], location)?;
        if let Some((place, value)) = cell {
            self.emit(StatementKind::Assign { place, value });
        }
        Ok(Expr::unit())
    }

    /// `&&` and `||`.
    pub fn lower_logical(
        &mut self,
        is_or: bool,
        left: &template::Expr,
        right: &template::Expr,
        location: LocationIndex,
    ) -> Lowered {
        let left = self.lower_value(left)?;
        if let Some(bits) = left.as_literal() {
            return if (bits != 0) == is_or { Ok(left) } else { self.lower_value(right) };
        }
        let right = self.defer(|this| this.lower_value(right))?;
        if right.is_single_expression() && !right.effects.contains(Effects::WRITES) {
            let mut left = left;
            if left.effects.contains(Effects::WRITES) {
                self.spill_in_place(&mut left);
            }
            let right = self.resume(right)?;
            return Ok(self.join_tests(vec![left, right], is_or));
        }
        let result = self.spill(left);
        self.frame_mut().constants.clear();
        let (body, _) = self.collect(|this| {
            let value = this.resume(right)?;
            this.emit(StatementKind::Assign { place: result.clone(), value });
            Ok(())
        })?;
        let condition = if is_or { self.negate(result.clone()) } else { result.clone() };
        let location = self.get_location(location);
        let branches = vec![Branch { condition, body, location, is_loop_condition: false }];
        self.emit(StatementKind::If { branches, otherwise: Vec::new() });
        Ok(result)
    }

    /// The lazy conjunction of `tests`, or their disjunction, as a balanced tree.
    pub fn join_tests(&self, mut tests: Vec<Expr>, is_or: bool) -> Expr {
        if tests.len() <= 1 {
            return tests.pop().unwrap_or(Expr::bool(!is_or));
        }
        let right = self.join_tests(tests.split_off(tests.len().div_ceil(2)), is_or);
        let left = self.join_tests(tests, is_or);
        let operands = match is_or {
            true => [left, Expr::bool(true), right],
            false => [left, right, Expr::bool(false)],
        };
        self.create(ExprKind::Conditional(Box::new(operands)), Types::BOOL)
    }

    pub fn cast(&mut self, value: Expr, ty: Ty) -> Result<Expr> {
        let operand = match self.types()[value.ty] {
            _ if value.ty == ty => return Ok(value),
            Type::Record(record) if self.types().records[record].is_enum() => self.read_tag(value),
            Type::Scalar(_) => value,
            _ => return self.coerce(value, ty),
        };
        Ok(if operand.ty == ty {
            operand
        } else {
            self.create(ExprKind::Cast(Box::new(operand)), ty)
        })
    }
}
