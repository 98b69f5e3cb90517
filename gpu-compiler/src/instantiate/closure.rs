//! Closures. Each becomes a struct of its captures, and a function that takes a reference to it.

use super::builder::{Builder, Interruption, Lowered};
use super::call::Callee;
use super::describe_bug;
use super::place::Access;
use crate::Result;
use crate::analysis::captures::{self, Capture, Projection};
use crate::describe::{self, Assumption};
use crate::ir::{
    Body, Effects, Expr, ExprKind, Field, Function, Handle, Intrinsic, LocalId, Record, ResultRule,
    StatementKind, Ty, Type, Types, visit_expressions_mut,
};
use crate::template::{self, LocationIndex};

/// The parameter through which a closure's function reaches its captures.
const ENVIRONMENT: LocalId = Handle::new(0);

/// Replaces each place in `expr` that is one of `captures` by the same element of `replacements`.
fn replace_captures(expr: &mut Expr, types: &Types, captures: &[Capture], replacements: &[Expr]) {
    match captures.iter().position(|capture| capture.is_place(expr, types)) {
        Some(index) => *expr = Expr { effects: expr.effects, ..replacements[index].clone() },
        None => expr.kind.for_each_operand_mut(&mut |operand| {
            replace_captures(operand, types, captures, replacements);
        }),
    }
}

impl Builder<'_, '_> {
    pub fn lower_closure(&mut self, closure: &template::Closure) -> Result<Expr> {
        let (location, result) = (self.location, self.get_type(closure.result)?);
        self.open_frame(result, closure.location);
        self.add_temporary("captures", Types::UNKNOWN);
        let parameters = self.declare_parameters(&closure.parameters)?;
        self.lower_body(&closure.parameters, parameters, &closure.body)?;
        let name = format!("{}_closure", self.instance.definition.source.name);
        let (mut function, upvars) = self.close_frame(&name, 1 + closure.parameters.len());
        self.location = location;

        let locals: Vec<_> = upvars.iter().map(|(_, local)| *local).collect();
        let captures =
            captures::find_captures(function.statements(), &locals, closure.is_move, self.types());
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for capture in &captures {
            let mut place = self.read_variable(upvars[capture.variable].0)?;
            for &projection in &capture.path {
                place = match projection {
                    Projection::Dereference => self.dereference(place)?,
                    Projection::Field(index, ty) => {
                        self.create(ExprKind::Field(Box::new(place), index), ty)
                    }
                };
            }
            let value = match capture.is_by_value {
                true => place,
                false => self.take_address(place, capture.is_mutable),
            };
            let name = function.locals[capture.local].name.clone();
            fields.push(Field { name, variant: None, ty: value.ty, host_offset: 0 });
            values.push(value);
        }
        let ty = self.add_closure_type(&mut function, fields);
        self.redirect_captures(&mut function, &captures, &values, ty);
        self.context.push_function(function);
        Ok(self.create(ExprKind::Record(values.into_iter().enumerate().collect()), ty))
    }

    /// The type of a closure whose body is `function`, which must be added to the module next.
    fn add_closure_type(&mut self, function: &mut Function, fields: Vec<Field>) -> Ty {
        let id = Handle::new(self.context.module.functions.len());
        let record =
            Record { name: "Closure".into(), fields, function: Some(id), ..Record::default() };
        let types = self.types_mut();
        let record = types.records.push(record);
        let ty = types.intern(Type::Record(record));
        function.locals[ENVIRONMENT].ty = types.intern_reference(ty, true);
        ty
    }

    /// Makes the body of `function` use the fields of its environment, which hold `values`.
    fn redirect_captures(
        &self,
        function: &mut Function,
        captures: &[Capture],
        values: &[Expr],
        ty: Ty,
    ) {
        let create = |kind, ty| Expr { kind, ty, effects: Effects::READS };
        let dereference = |pointer, ty| create(ExprKind::Dereference(Box::new(pointer)), ty);
        let pointer = create(ExprKind::Local(ENVIRONMENT), function.locals[ENVIRONMENT].ty);
        let environment = Box::new(dereference(pointer, ty));
        let replacements =
            captures.iter().zip(values).enumerate().map(|(index, (capture, value))| {
                let field = create(ExprKind::Field(environment.clone(), index), value.ty);
                if capture.is_by_value { field } else { dereference(field, capture.ty) }
            });
        let replacements: Vec<_> = replacements.collect();
        if let Body::Rust(block) = &mut function.body {
            visit_expressions_mut(block, &mut |expr, _| {
                replace_captures(expr, self.types(), captures, &replacements);
            });
        }
    }

    /// A closure with no captures that calls `function`.
    pub fn lower_function_value(
        &mut self,
        function: describe::Function,
        location: LocationIndex,
    ) -> Result<Expr> {
        let instance = self.context.get_instance(function)?;
        if !self.context.function_values.contains_key(&function.id) {
            let outer_location = self.location;
            let result = instance.get_result_type().map(|ty| self.context.intern(ty));
            self.open_frame(result.unwrap_or(Ok(Types::UNIT))?, location);
            self.add_temporary("captures", Types::UNKNOWN);
            let mut arguments = Vec::new();
            for index in 0..instance.template.parameters.len() {
                let ty = self.context.intern(instance.get_parameter_type(index)?)?;
                let argument = self.add_temporary("argument", ty);
                arguments.push(self.read_local(argument));
            }
            let (count, name) = (1 + arguments.len(), instance.definition.source.name);
            match self.call(&Callee::Function(function.id, instance), arguments, self.location) {
                Ok(value) => self.emit(StatementKind::Return(value)),
                Err(Interruption::Diverges) => {}
                Err(Interruption::Error(reason)) => return Err(reason),
            }
            let mut closure = self.close_frame(&format!("call_{name}"), count).0;
            let ty = self.add_closure_type(&mut closure, Vec::new());
            self.context.push_function(closure);
            self.context.function_values.insert(function.id, ty);
            self.location = outer_location;
        }
        Ok(self.create(ExprKind::Record(Vec::new()), self.context.function_values[&function.id]))
    }

    pub fn lower_closure_call(
        &mut self,
        closure: &template::Expr,
        arguments: &[template::Expr],
        location: LocationIndex,
    ) -> Lowered {
        let closure = self.lower_place(closure, Access::Mutable)?;
        let closure = self.dereference_all(closure);
        let function = match self.types().get_record(closure.ty).and_then(|r| r.function) {
            Some(function) => function,
            None if closure.ty == Types::UNKNOWN => {
                let result = Some(ResultRule::AssumedUnknown);
                let intrinsic = Intrinsic { result, ..Intrinsic::default() };
                let name = String::new();
                self.add_assumed_function(&Assumption {
                    name,
                    intrinsic,
                    group: None,
                    borrows_receiver: false,
                })
            }
            None => return Err(describe_bug("a callee is no closure").into()),
        };
        let parameters = self.context.module.functions[function].parameters();
        let types: Vec<_> = parameters.map(|(_, local)| local.ty).collect();
        let mut environment = Some(self.borrow(closure, Access::Mutable));
        let arguments =
            self.lower_operands(1 + arguments.len(), |this, index| match environment.take() {
                Some(environment) => Ok(environment),
                None => {
                    let expected = types.get(index).copied().unwrap_or(Types::UNKNOWN);
                    this.lower_coerced(&arguments[index - 1], expected)
                }
            })?;
        Ok(self.call_function(function, arguments, self.get_location(location)))
    }
}
