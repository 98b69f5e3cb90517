//! Dispatches on the kind of expression, and lowers constructors, `shared!` and reports.

use super::builder::{Builder, Interruption, Lowered};
use super::control::{Destination, is_control_flow};
use super::describe_bug;
use super::place::Access;
use crate::Result;
use crate::describe::Placeholder;
use crate::ir::{
    Expr, ExprKind, ReportKind, SharedArray, StatementKind, TAG_FIELD, Ty, Type, Types,
};
use crate::template::{self, FieldValue, LocationIndex, PlaceholderIndex};

impl Builder<'_, '_> {
    pub fn lower_value(&mut self, expr: &template::Expr) -> Lowered {
        use template::Expr::*;
        match expr {
            Unit => Ok(Expr::unit()),
            Bool { value } => Ok(Expr::bool(*value)),
            Literal { ty, digits } => {
                let ty = self.get_type(*ty)?;
                Ok(self.parse_literal(ty, digits)?)
            }
            Item { item, location } => Ok(self.lower_item(*item, *location)?),
            Name { item, variable } => Ok(match self.get_placeholder(*item)? {
                Placeholder::Variable => self.read_variable(*variable)?,
                _ => self.lower_item(*item, 0)?,
            }),
            Variable { .. } | Dereference { .. } | Field { .. } | Index { .. } | Slice { .. } => {
                self.lower_place(expr, Access::Local)
            }
            Referent { value } => self.lower_value(value).map(|value| self.dereference_all(value)),
            Borrow { is_mutable, place } => {
                let access = if *is_mutable { Access::Mutable } else { Access::Shared };
                self.lower_place(place, access).map(|place| self.borrow(place, access))
            }
            Typed { ty, value } => self.lower_typed(*ty, value),
            Cast { ty, value } => {
                let (value, ty) = (self.lower_value(value)?, self.get_type(*ty)?);
                Ok(self.cast(value, ty)?)
            }
            Unary { operator, callee, operand, location } => {
                self.lower_unary(*operator, *callee, operand, *location)
            }
            Binary { operation } => self.lower_binary(operation),
            Update { operation, is_builtin } => self.lower_update(operation, *is_builtin),
            Logical { is_or, left, right, location } => {
                self.lower_logical(*is_or, left, right, *location)
            }
            Assign { place, value } => self.lower_assignment(place, value),
            Call { callee, has_receiver, arguments, location } => {
                self.lower_call(*callee, *has_receiver, arguments, *location)
            }
            CallClosure { closure, arguments, location } => {
                self.lower_closure_call(closure, arguments, *location)
            }
            Closure { closure } => Ok(self.lower_closure(closure)?),
            Record { ty, variant, fields, rest } => {
                let ty = self.get_type(*ty)?;
                self.lower_record(ty, self.find_variant(ty, variant)?, fields, rest.as_deref())
            }
            Array { ty, elements } => {
                let ty = self.get_type(*ty)?;
                let lower = |this: &mut Self, index| this.lower_element(&elements[index], ty);
                let elements = self.lower_operands(elements.len(), lower)?;
                Ok(self.create(ExprKind::Array(elements), ty))
            }
            Repeat { ty, element } => {
                let ty = self.get_type(*ty)?;
                let element = Box::new(self.lower_element(element, ty)?);
                Ok(self.create(ExprKind::Repeat(element), ty))
            }
            Block { label: None, statements, tail, .. } => {
                self.lower_statements(statements)?;
                self.lower_value(tail)
            }
            Block { .. } | If { .. } | Match { .. } | Loop { .. } | For { .. } => {
                self.lower_into(expr, Destination::Discard).map(|()| Expr::unit())
            }
            Break { label, value } => self.lower_break(*label, value),
            Continue { label } => self.lower_continue(*label),
            Return { value } => self.lower_into(value, Destination::Return).map(|()| Expr::unit()),
            Try { option, location } => self.lower_try(option, *location),
            Shared { element, length, location } => {
                Ok(self.lower_shared(*element, *length, *location)?)
            }
            Report { kind, message, values, location } => {
                self.lower_report(*kind, *message, values, *location)
            }
        }
    }

    pub fn lower_coerced(&mut self, expr: &template::Expr, expected: Ty) -> Lowered {
        let value = self.lower_value(expr)?;
        Ok(self.coerce(value, expected)?)
    }

    fn lower_typed(&mut self, ty: PlaceholderIndex, value: &template::Expr) -> Lowered {
        if !is_control_flow(value) {
            let (value, ty) = (self.lower_value(value)?, self.get_type(ty)?);
            return Ok(self.coerce(value, ty)?);
        }
        let ty = self.get_type(ty)?;
        let result = self.add_temporary("t", ty);
        let (statements, falls_through) =
            self.collect(|this| this.lower_into(value, Destination::Assign(result)))?;
        let statements = match self.convert_to_conditional(statements, result) {
            Ok(conditional) => return Ok(conditional),
            Err(statements) => statements,
        };
        self.declare(result, None);
        self.emit_all(statements);
        falls_through.map(|()| self.read_local(result)).ok_or(Interruption::Diverges)
    }

    fn lower_element(&mut self, element: &template::Expr, array: Ty) -> Lowered {
        self.lower_coerced(element, self.types().get_element(array).unwrap_or(Types::UNKNOWN))
    }

    fn lower_record(
        &mut self,
        ty: Ty,
        variant: usize,
        fields: &[FieldValue],
        rest: Option<&template::Expr>,
    ) -> Lowered {
        let found = fields.iter().map(|field| self.find_field(ty, variant, &field.name));
        let (mut indices, types): (Vec<_>, Vec<_>) = found.collect::<Result<_>>()?;
        let lower = |this: &mut Self, i: usize| this.lower_coerced(&fields[i].value, types[i]);
        let mut values = self.lower_operands(fields.len(), lower)?;
        if let Some(rest) = rest {
            let rest = self.lower_after(&mut values, |this| {
                let mut rest = this.lower_place(rest, Access::Local)?;
                this.pin(&mut rest);
                Ok(rest)
            })?;
            for (index, field) in
                self.types().get_record(ty).iter().flat_map(|r| &r.fields).enumerate()
            {
                if !indices.contains(&index) {
                    values.push(
                        self.create(ExprKind::Field(Box::new(rest.clone()), index), field.ty),
                    );
                    indices.push(index);
                }
            }
        }
        Ok(self.create_record(ty, variant, indices.into_iter().zip(values).collect()))
    }

    pub fn create_record(&self, ty: Ty, variant: usize, mut fields: Vec<(usize, Expr)>) -> Expr {
        if let Some(tag) = self.get_tag(ty, variant) {
            fields.insert(0, (TAG_FIELD, tag));
        }
        if ty == Types::UNIT { Expr::unit() } else { self.create(ExprKind::Record(fields), ty) }
    }

    fn lower_shared(
        &mut self,
        element: PlaceholderIndex,
        length: PlaceholderIndex,
        location: LocationIndex,
    ) -> Result<Expr> {
        let (element, location) = (self.get_type(element)?, self.get_location(location));
        let length = match self.get_placeholder(length)? {
            Placeholder::Constant(_, words) => words[0] as usize,
            _ => 0,
        };
        let array =
            self.context.module.shared_arrays.push(SharedArray { element, length, location });
        let cells = self.types_mut().intern(Type::Cells(element));
        let ty = self.types_mut().intern_reference(cells, true);
        Ok(self.create(ExprKind::Shared(array), ty))
    }

    fn lower_report(
        &mut self,
        kind: ReportKind,
        message: PlaceholderIndex,
        values: &template::Expr,
        location: LocationIndex,
    ) -> Lowered {
        let values = self.lower_value(values)?;
        let index = self.context.module.messages.len();
        match self.get_placeholder(message)? {
            Placeholder::Message(message) => {
                self.context.module.messages.push((*message, values.ty))
            }
            Placeholder::Unknown => {}
            _ => return Err(describe_bug("a placeholder holds no message").into()),
        }
        self.location = self.get_location(location);
        self.emit(StatementKind::Report { kind, message: index, values });
        if kind == ReportKind::Panic { Err(Interruption::Diverges) } else { Ok(Expr::unit()) }
    }
}
