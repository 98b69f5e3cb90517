//! Operators and casts. C++'s own operator is used wherever it means what Rust's does.

use super::expression::Text;
use super::function::FunctionWriter;
use crate::ir::{BinaryOperator, Class, Expr, Location, Scalar, Ty, UnaryOperator};

/// Undoes C++'s promotion of narrow integers and `bool` to `int`.
fn narrow(scalar: Scalar, text: Text) -> Text {
    let is_promoted = scalar.size < 4 && scalar.class != Class::Half;
    if is_promoted { Text::primary(format!("{}({text})", scalar.name)) } else { text }
}

/// The function of the prelude for `operator`; `None` where C++'s own has Rust's meaning.
pub(super) fn get_operator_function(
    operator: BinaryOperator,
    scalar: Scalar,
    right: &Expr,
    is_checked: bool,
) -> Option<String> {
    use BinaryOperator::*;
    let is_wide_unsigned = scalar.class == Class::Unsigned && scalar.size >= 4;
    let is_valid_shift = right.as_literal().is_some_and(|bits| bits < 8 * scalar.size as u64);
    let name = match operator {
        Rem if scalar.class == Class::Float => return Some("::fmod".into()),
        _ if !scalar.is_integer() => return None,
        Add | Sub | Mul if is_wide_unsigned && !is_checked => return None,
        Shl | Shr if is_wide_unsigned && is_valid_shift => return None,
        Div | Rem if !is_checked => return None,
        Add => "add",
        Sub => "sub",
        Mul => "mul",
        Div => "div",
        Rem => "rem",
        Shl => "shl",
        Shr => "shr",
        _ => return None,
    };
    Some(format!("rs::{}{name}", if is_checked { "" } else { "wrapping_" }))
}

impl FunctionWriter<'_> {
    pub fn write_unary(
        &mut self,
        operator: UnaryOperator,
        operand: &Expr,
        check: Option<Location>,
    ) -> Text {
        let (scalar, operand) = (self.get_scalar(operand.ty), self.write_expression(operand));
        match (operator, check) {
            (_, Some(location)) => {
                Text::primary(format!("rs::neg({operand}, {})", self.write_site(location)))
            }
            _ if !scalar.is_integer() => Text::prefix(operator.symbol(), operand),
            (UnaryOperator::Neg, _) => Text::primary(format!("rs::wrapping_neg({operand})")),
            (UnaryOperator::Not, _) => narrow(scalar, Text::prefix("~", operand)),
        }
    }

    /// `left operator right`, where `left` has the type `ty`.
    pub fn write_binary(
        &mut self,
        operator: BinaryOperator,
        left: Text,
        ty: Ty,
        right: &Expr,
        check: Option<Location>,
    ) -> Text {
        let scalar = self.get_scalar(ty);
        let function = get_operator_function(operator, scalar, right, check.is_some());
        let right = self.write_expression(right);
        let Some(function) = function else {
            let plain = Text::infix(left, operator.symbol(), right);
            return if operator.is_comparison() { plain } else { narrow(scalar, plain) };
        };
        let site =
            check.map(|location| format!(", {}", self.write_site(location))).unwrap_or_default();
        Text::primary(format!("{function}({left}, {right}{site})"))
    }

    pub fn write_cast(&mut self, operand: &Expr, ty: Ty) -> String {
        let (from, to) = (self.get_scalar(operand.ty), self.get_scalar(ty));
        let (name, operand) = (self.get_type_name(ty), self.write_expression(operand));
        match (from.class, to.class) {
            (_, Class::Half) => format!("{name}::from({operand})"),
            (Class::Float, Class::Signed | Class::Unsigned) => {
                format!("rs::saturate<{name}>({operand})")
            }
            _ if to.size == 2 && from.size > 2 => format!("rs::cut<{name}>({operand})"),
            _ => format!("{name}({operand})"),
        }
    }
}
