//! Expressions, with the parentheses that their precedence needs.

use super::function::FunctionWriter;
use crate::ir::{Class, Expr, ExprKind, Handle, Register, Scalar, SharedArray, Ty, Type, Types};
use std::fmt;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    /// A name, a call, or a member access.
    Primary,
    Prefix,
    Infix,
}

/// The C++ of one expression.
#[derive(Clone)]
pub(super) struct Text(String, Precedence);

impl Text {
    pub fn primary(text: impl Into<String>) -> Self {
        Self(text.into(), Precedence::Primary)
    }

    pub fn prefix(operator: &str, operand: Self) -> Self {
        Self(format!("{operator}{}", operand.as_primary()), Precedence::Prefix)
    }

    pub fn infix(left: Self, operator: &str, right: Self) -> Self {
        Self(format!("{} {operator} {}", left.as_operand(), right.as_operand()), Precedence::Infix)
    }

    pub fn as_primary(&self) -> String {
        self.parenthesize_above(Precedence::Primary)
    }

    /// As an operand of any infix operator.
    pub fn as_operand(&self) -> String {
        self.parenthesize_above(Precedence::Prefix)
    }

    fn parenthesize_above(&self, limit: Precedence) -> String {
        if self.1 > limit { format!("({})", self.0) } else { self.0.clone() }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An integer as C++ reads it with no suffix.
fn write_integer(value: i64) -> Text {
    // C++ has no negative literals, and the lowest value of a type has no positive counterpart.
    match value {
        -0x8000_0000 | i64::MIN => Text::primary(format!("({} - 1)", value + 1)),
        _ => write_number(value.to_string(), value < 0),
    }
}

fn write_number(digits: String, is_negative: bool) -> Text {
    Text(digits, if is_negative { Precedence::Prefix } else { Precedence::Primary })
}

/// A scalar with exactly these bits.
fn write_literal(scalar: Scalar, bits: u64) -> Text {
    let (name, single, double) = (scalar.name, f32::from_bits(bits as u32), f64::from_bits(bits));
    Text::primary(match (scalar.class, scalar.size) {
        (Class::Bool, _) => (bits != 0).to_string(),
        (Class::Unsigned, 4) => format!("{bits}u"),
        (Class::Unsigned, 8) => format!("{bits}ull"),
        (Class::Unsigned, _) => format!("{name}({bits})"),
        (Class::Signed, 4) => return write_integer(bits.cast_signed()),
        (Class::Signed, _) => format!("{name}({})", write_integer(bits.cast_signed())),
        // Rust prints the shortest digits that read back as the same float.
        (Class::Float, 4) if single.is_normal() || single == 0.0 => {
            return write_number(format!("{single:?}f"), single.is_sign_negative());
        }
        (Class::Float, 8) if double.is_normal() || double == 0.0 => {
            return write_number(format!("{double:?}"), double.is_sign_negative());
        }
        (Class::Float, 4) => format!("__builtin_bit_cast(f32, 0x{bits:08x}u)"),
        (Class::Float, _) => format!("__builtin_bit_cast(f64, 0x{bits:016x}ull)"),
        (Class::Half, _) => format!("rs::half::{name}{{0x{bits:04x}}}"),
    })
}

fn write_register(register: Register) -> String {
    let (vector, axis) = match register {
        Register::ThreadIndex(axis) => ("threadIdx", axis),
        Register::BlockIndex(axis) => ("blockIdx", axis),
        Register::BlockShape(axis) => ("blockDim", axis),
        Register::GridShape(axis) => ("gridDim", axis),
        Register::RowShift => return "u32(31 - __clz(blockDim.y))".into(),
        Register::LogicalBlockCount => return "site.source_location".into(),
    };
    format!("{vector}.{}", ["x", "y", "z"][axis as usize])
}

impl FunctionWriter<'_> {
    pub fn get_scalar(&self, ty: Ty) -> Scalar {
        self.types().get_scalar(ty).expect("the validator has checked that it is a scalar")
    }

    /// `expr` as an operand. A `bool` that is read from `Cells` is normalized.
    pub fn write_expression(&mut self, expr: &Expr) -> Text {
        let text = self.write_place(expr);
        match expr.is_in_cells(self.types()) && self.types().contains_bool(expr.ty) {
            true => Text::primary(format!("rs::read({text})")),
            false => text,
        }
    }

    /// `expr` as a C++ lvalue if it is a place, and else as a value.
    pub fn write_place(&mut self, expr: &Expr) -> Text {
        let (writer, types) = (self.writer, self.types());
        let type_name = || writer.types.get_name(expr.ty);
        Text::primary(match &expr.kind {
            ExprKind::Literal(bits) => return write_literal(self.get_scalar(expr.ty), *bits),
            ExprKind::Tag(ty, variant) => {
                let (name, tag) = types.get_record(*ty).map_or(("", 0), |r| r.variants[*variant]);
                format!("{}/*{}*/", write_integer(tag).as_primary(), name.escape_default())
            }
            ExprKind::Zeroed => format!("{}{{}}", type_name()),
            ExprKind::Local(local) => self.locals[local.index()].clone(),
            ExprKind::Global(global) => match writer.module.globals[*global].value {
                Some(_) => {
                    format!("const_cast<{}&>({})", type_name(), writer.globals[global.index()])
                }
                None => writer.globals[global.index()].clone(),
            },
            ExprKind::Register(register) => write_register(*register),
            ExprKind::Shared(array) => self.write_shared(*array),
            ExprKind::Dereference(pointer) => match &pointer.kind {
                ExprKind::Borrow(place) => return self.write_place(place),
                _ if types.is_unsized(expr.ty) => return self.write_expression(pointer),
                _ => return Text::prefix("*", self.write_expression(pointer)),
            },
            ExprKind::Field(base, index) => {
                self.write_member(base, writer.types.get_field_name(base.ty, *index))
            }
            ExprKind::Index { base, index, check: None } => {
                format!("{}[{}]", self.write_member(base, "item"), self.write_expression(index))
            }
            ExprKind::Index { base, index, check: Some(location) } => {
                let (base, index) = (self.write_place(base), self.write_expression(index));
                format!("rs::at({base}, {index}, {})", self.write_site(*location))
            }
            ExprKind::Slice { base, start, end, is_inclusive, check } => {
                let mut arguments = vec![
                    self.write_place(base).to_string(),
                    self.write_expression(start).to_string(),
                ];
                arguments.extend(end.iter().map(|end| self.write_expression(end).to_string()));
                arguments.extend(check.map(|location| self.write_site(location)));
                let function = match (end, check) {
                    (_, None) => "part",
                    (None, _) => "from",
                    _ if *is_inclusive => "through",
                    _ => "range",
                };
                format!("rs::{function}({})", arguments.join(", "))
            }
            ExprKind::Subarray(base, start) => {
                format!("(*({}*)({} + {start}))", type_name(), self.write_member(base, "item"))
            }
            ExprKind::Borrow(place) => match &place.kind {
                ExprKind::Dereference(pointer) => return self.write_expression(pointer),
                _ if types.is_unsized(place.ty) => return self.write_place(place),
                _ => return Text::prefix("&", self.write_place(place)),
            },
            ExprKind::Unsize(array) => format!("rs::as_slice({})", self.write_expression(array)),
            ExprKind::Length(place) => self.write_member(place, "len"),
            ExprKind::LoopCopy(place) => format!("rs::copied({})", self.write_place(place)),
            ExprKind::Unary { operator, operand, check } => {
                return self.write_unary(*operator, operand, *check);
            }
            ExprKind::Binary { operator, left, right, check } => {
                let text = self.write_expression(left);
                return self.write_binary(*operator, text, left.ty, right, *check);
            }
            ExprKind::Cast(operand) => self.write_cast(operand, expr.ty),
            ExprKind::Conditional(operands) => return self.write_conditional(operands, expr.ty),
            ExprKind::Record(fields) => self.write_record(expr.ty, fields),
            ExprKind::Array(elements) => {
                let elements: Vec<_> =
                    elements.iter().map(|own| self.write_expression(own).to_string()).collect();
                format!("{}{{{{{}}}}}", type_name(), elements.join(", "))
            }
            ExprKind::Repeat(element) => {
                format!("{}::repeat({})", type_name(), self.write_expression(element))
            }
            ExprKind::Call { function, arguments, location } => {
                return self.write_call(*function, arguments, *location);
            }
        })
    }

    fn write_member(&mut self, base: &Expr, name: &str) -> String {
        match &base.kind {
            ExprKind::Dereference(pointer)
                if !self.types().is_unsized(base.ty)
                    && !matches!(pointer.kind, ExprKind::Borrow(_)) =>
            {
                format!("{}->{name}", self.write_expression(pointer).as_primary())
            }
            _ => format!("{}.{name}", self.write_place(base).as_primary()),
        }
    }

    fn write_conditional(&mut self, operands: &[Expr; 3], ty: Ty) -> Text {
        let [condition, then, otherwise] =
            operands.each_ref().map(|own| self.write_expression(own));
        match operands.each_ref().map(|operand| operand.as_literal().filter(|_| ty == Types::BOOL))
        {
            [_, _, Some(0)] => Text::infix(condition, "&&", then),
            [_, Some(1), _] => Text::infix(condition, "||", otherwise),
            _ => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|own| own.as_operand());
                Text(format!("{condition} ? {then} : {otherwise}"), Precedence::Infix)
            }
        }
    }

    fn write_record(&mut self, ty: Ty, fields: &[(usize, Expr)]) -> String {
        let Type::Record(record) = self.types()[ty] else { unreachable!("the IR is valid") };
        let record = &self.types().records[record];
        let mut values = vec![None; record.fields.len()];
        for (index, value) in fields {
            values[*index] = Some(self.write_expression(value).to_string());
        }
        let mut values: Vec<_> =
            record.get_memory_order().into_iter().map(|index| values[index].take()).collect();
        // NVRTC 13.0 may not zero the members that are left out, so only absent variants are.
        while record.is_enum() && values.pop_if(|value| value.is_none()).is_some() {}
        let values: Vec<_> = values.iter().map(|value| value.as_deref().unwrap_or("{}")).collect();
        format!("{}{{{}}}", self.get_type_name(ty), values.join(", "))
    }

    fn write_shared(&mut self, array: Handle<SharedArray>) -> String {
        let SharedArray { element, length, .. } = self.writer.module.shared_arrays[array];
        let (ty, storage) = (self.get_type_name(element), self.claim_name("storage"));
        let alignment = self.types().get_layout(element).align().max(16);
        // The struct pads it, since the atomic of a narrow cell takes its whole word.
        self.prologue.push(format!(
            "__shared__ struct alignas({alignment}) {{ rs::Array<{ty}, {length}> all; }} {storage};"
        ));
        format!("rs::as_slice(&{storage}.all)")
    }
}
