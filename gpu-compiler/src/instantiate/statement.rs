//! The statements of a block.

use super::builder::{Builder, Lowered};
use super::control::Destination;
use crate::template::{self, BindingMode, Pattern};

/// `let (a, b) = (x, y);`, which needs no tuple.
struct TupleBinding<'a> {
    ty: template::PlaceholderIndex,
    fields: Vec<(template::VariableIndex, &'a template::FieldValue)>,
}

fn split_tuple_binding<'a>(
    pattern: &Pattern,
    value: &'a template::Expr,
) -> Option<TupleBinding<'a>> {
    let Pattern::Record { variant, fields: patterns, back } = pattern else { return None };
    let template::Expr::Record { ty, fields: values, .. } = value else { return None };
    if !variant.name.is_empty() || !back.is_empty() || patterns.len() != values.len() {
        return None;
    }
    let fields = patterns.iter().zip(values).map(|(part, value)| match &part.pattern {
        Pattern::Binding { variable, mode: BindingMode::Inferred | BindingMode::Move, inner } => {
            matches!(**inner, Pattern::Wildcard).then_some((*variable, value))
        }
        _ => None,
    });
    Some(TupleBinding { ty: *ty, fields: fields.collect::<Option<_>>()? })
}

impl Builder<'_, '_> {
    pub fn lower_statements(&mut self, statements: &[template::Statement]) -> Lowered<()> {
        for statement in statements {
            match statement {
                template::Statement::Let { pattern, value, otherwise, location } => {
                    self.location = self.get_location(*location);
                    self.lower_let(pattern, value, otherwise.as_ref())?;
                }
                template::Statement::Declare { variable, ty } => {
                    let ty = self.get_type(*ty)?;
                    let local = self.add_variable(*variable, ty);
                    self.declare(local, None);
                }
                template::Statement::Evaluate { value, location } => {
                    self.location = self.get_location(*location);
                    self.lower_into(value, Destination::Discard)?;
                }
            }
        }
        Ok(())
    }

    fn lower_let(
        &mut self,
        pattern: &Pattern,
        value: &template::Expr,
        otherwise: Option<&template::Expr>,
    ) -> Lowered<()> {
        let location = self.location;
        if let Some(variable) = pattern.as_variable() {
            let value = self.lower_value(value)?;
            let local = self.add_variable(variable, value.ty);
            self.location = location;
            self.declare(local, Some(value));
            return Ok(());
        }
        if let Some(parts) = split_tuple_binding(pattern, value) {
            let ty = self.get_type(parts.ty)?;
            for (variable, field) in parts.fields {
                let expected = self.find_field(ty, 0, &field.name)?.1;
                let value = self.lower_coerced(&field.value, expected)?;
                let local = self.add_variable(variable, value.ty);
                self.location = location;
                self.declare(local, Some(value));
            }
            return Ok(());
        }
        let place = self.lower_scrutinee(value)?;
        let Some(otherwise) = otherwise else { return self.bind_irrefutable(pattern, place) };
        let mut tests = Vec::new();
        let (bindings, _) = self
            .collect(|this| this.match_pattern(pattern, place, &[], location, &mut tests, false))?;
        // A pattern with no guard has at most one test.
        if let Some(test) = tests.pop() {
            let (otherwise, _) =
                self.collect(|this| this.lower_into(otherwise, Destination::Discard))?;
            self.emit_unless(test, otherwise, false);
        }
        self.emit_all(bindings);
        Ok(())
    }
}
