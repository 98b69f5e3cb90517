//! Calls of functions and constructors.

use super::builder::{Builder, Lowered};
use super::place::Access;
use super::{Instance, describe_bug};
use crate::Result;
use crate::describe::{self, Assumption, Placeholder, Shape};
use crate::ir::{
    Body, Effects, Expr, ExprKind, Function, FunctionId, Location, StatementKind, Ty, Types,
};
use crate::template::{self, LocationIndex, PlaceholderIndex};
use std::any::TypeId;
use std::rc::Rc;

pub(super) enum Callee {
    Function(TypeId, Rc<Instance>),
    Constructor(Ty, usize),
    Assumed(Assumption),
}

impl Instance {
    fn get_type(&self, index: PlaceholderIndex) -> Option<describe::Type> {
        match self.definition.placeholders.get(index)? {
            Placeholder::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    pub(super) fn get_parameter_type(&self, index: usize) -> Result<describe::Type> {
        let ty = self.template.parameters.get(index).and_then(|p| self.get_type(p.ty));
        ty.ok_or_else(|| describe_bug("a parameter has no type"))
    }

    pub(super) fn get_result_type(&self) -> Option<describe::Type> {
        self.get_type(self.template.result?)
    }
}

impl Builder<'_, '_> {
    pub fn get_callee(&mut self, index: PlaceholderIndex) -> Result<Callee> {
        Ok(match self.get_placeholder(index)? {
            Placeholder::Function(function) => {
                Callee::Function(function.id, self.context.get_instance(*function)?)
            }
            Placeholder::Variant(ty, variant) => {
                Callee::Constructor(self.context.intern(*ty)?, *variant)
            }
            Placeholder::Assumed(assumption) => Callee::Assumed(assumption.clone()),
            _ => return Err(describe_bug("a placeholder holds no callee")),
        })
    }

    /// The type of the parameter `index`. A callable has that of its argument, `argument_type`.
    fn get_parameter_type(
        &mut self,
        callee: &Callee,
        index: usize,
        argument_type: Ty,
    ) -> Result<Ty> {
        match callee {
            Callee::Function(_, instance) => {
                let ty = instance.get_parameter_type(index)?;
                if !self.context.types.contains_key(&ty.id) && matches!(ty.shape(), Shape::Callable)
                {
                    self.context.types.insert(ty.id, argument_type);
                }
                self.context.intern(ty)
            }
            Callee::Constructor(ty, variant) => {
                Ok(self.find_field(*ty, *variant, &index.to_string())?.1)
            }
            Callee::Assumed(_) => Ok(Types::UNKNOWN),
        }
    }

    pub fn lower_call(
        &mut self,
        callee: PlaceholderIndex,
        has_receiver: bool,
        arguments: &[template::Expr],
        location: LocationIndex,
    ) -> Lowered {
        let callee = self.get_callee(callee)?;
        let arguments = self.lower_operands(arguments.len(), |this, index| {
            if has_receiver && index == 0 {
                return this.lower_receiver(&callee, index, &arguments[index]);
            }
            let value = this.lower_value(&arguments[index])?;
            let expected = this.get_parameter_type(&callee, index, value.ty)?;
            Ok(this.coerce(value, expected)?)
        })?;
        self.call(&callee, arguments, self.get_location(location))
    }

    /// An argument that the callee may borrow implicitly.
    pub fn lower_receiver(
        &mut self,
        callee: &Callee,
        index: usize,
        expr: &template::Expr,
    ) -> Lowered {
        let Callee::Function(_, instance) = callee else {
            let place = self.lower_place(expr, Access::Local)?;
            let is_borrowed =
                matches!(callee, Callee::Assumed(assumed) if assumed.borrows_receiver);
            return Ok(if is_borrowed { self.borrow(place, Access::Mutable) } else { place });
        };
        let may_return_reference = instance.get_result_type().is_some_and(|ty| !ty.can_unpack);
        let access = match instance.get_parameter_type(index)?.shape() {
            Shape::Reference { is_mutable: true, .. } => Access::Mutable,
            Shape::Reference { .. } if may_return_reference => Access::Shared,
            _ => Access::Local,
        };
        let place = self.lower_place(expr, access)?;
        let expected = self.get_parameter_type(callee, index, place.ty)?;
        Ok(self.adjust(place, expected, access)?)
    }

    /// Calls `callee` with `arguments` of the right types.
    pub fn call(&mut self, callee: &Callee, arguments: Vec<Expr>, location: Location) -> Lowered {
        let function = match callee {
            Callee::Function(id, instance) => {
                if let Some(builtin) = instance.template.intrinsic.and_then(|own| own.builtin) {
                    let result = instance.get_result_type().map(|ty| self.context.intern(ty));
                    let result = result.unwrap_or(Ok(Types::UNIT))?;
                    let expanded = self.expand_builtin(builtin, arguments, result);
                    return Ok(expanded.map_err(|reason| self.add_call_site(reason, location))?);
                }
                let function = self.context.get_function(*id, instance, self.checks_overflow);
                function.map_err(|reason| self.add_call_site(reason, location))?
            }
            &Callee::Constructor(ty, variant) => {
                let mut fields = Vec::new();
                for (index, value) in arguments.into_iter().enumerate() {
                    fields.push((self.find_field(ty, variant, &index.to_string())?.0, value));
                }
                return Ok(self.create_record(ty, variant, fields));
            }
            Callee::Assumed(assumption) => self.add_assumed_function(assumption),
        };
        Ok(self.call_function(function, arguments, location))
    }

    fn add_call_site(&self, reason: String, location: Location) -> String {
        match self.instance.template.is_standard {
            true => reason,
            false => {
                format!("{reason}\n    called at {}", self.context.module.format_location(location))
            }
        }
    }

    /// A call that gives `()` is emitted at once.
    pub fn call_function(
        &mut self,
        function: FunctionId,
        arguments: Vec<Expr>,
        location: Location,
    ) -> Expr {
        let result = self.context.module.functions[function].result;
        let call = self.create(ExprKind::Call { function, arguments, location }, result);
        if result != Types::UNIT {
            return call;
        }
        self.emit(StatementKind::Evaluate(call));
        Expr::unit()
    }

    pub fn add_assumed_function(&mut self, assumption: &Assumption) -> FunctionId {
        let location = self.location;
        self.open_frame(Types::UNKNOWN, 0);
        let function = Function {
            body: Body::Unknown,
            intrinsic: Some(assumption.intrinsic),
            group: assumption.group,
            effects: Effects::WRITES,
            ..self.close_frame(&assumption.name, 0).0
        };
        self.location = location;
        self.context.push_function(function)
    }
}
