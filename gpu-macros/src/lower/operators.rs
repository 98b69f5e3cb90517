//! Operators and casts. The witness keeps rustc's own operator, and a placeholder says afterwards
//! whether it is built in or which function it calls.

use super::slots::Slot;
use super::{Lowerer, Value, types};
use crate::hygiene::private;
use crate::runtime;
use crate::syntax::{self, get_first_span, ungroup};
use gpu_compiler::describe::Placeholder;
use gpu_compiler::ir::{BinaryOperator, UnaryOperator};
use gpu_compiler::template::{self, Operation, PlaceholderIndex};
use proc_macro2::{Ident, Span};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{BinOp, Expr, ExprBinary, UnOp};

fn get_trait_name(operator: BinaryOperator, assigns: bool) -> String {
    match operator {
        BinaryOperator::Eq | BinaryOperator::Ne => "PartialEq".into(),
        _ if operator.is_comparison() => "PartialOrd".into(),
        _ => format!("{operator:?}{}", if assigns { "Assign" } else { "" }),
    }
}

impl Lowerer<'_> {
    fn add_operator(&mut self, name: &str, slots: [Slot; 2], span: Span) -> PlaceholderIndex {
        let (runtime, name) = (runtime::path_at(span), Ident::new(name, span));
        let function = quote_spanned!(span=> push_operator::<#runtime::op::#name, _, _>);
        self.add_filled(function, &slots, Placeholder::Builtin, span)
    }

    pub(super) fn lower_unary(&mut self, unary: &syn::ExprUnary) -> Value {
        let operator = match (unary.op, ungroup(&unary.expr)) {
            (UnOp::Neg(_), Expr::Lit(literal)) => return self.lower_literal(&literal.lit, "-"),
            (UnOp::Neg(_), _) => UnaryOperator::Neg,
            (UnOp::Not(_), _) => UnaryOperator::Not,
            _ => return self.lower_dereference(&unary.expr),
        };
        let (op, span) = (unary.op, unary.op.span());
        let mut value = self.lower_value(&unary.expr);
        let slot = self.get_slot(&mut value);
        let (callee, location) = (
            self.add_operator(&format!("{operator:?}"), [slot, slot], span),
            self.add_location(span),
        );
        let Value { witness, expr, .. } = value;
        let expr = template::Expr::Unary { operator, callee, operand: Box::new(expr), location };
        // Around a literal the type is known already, and another tie would drop a cast's hint.
        let slot = ends_in_literal(&unary.expr).then_some(slot);
        Value { slot, ..Value::new(quote!((#op #witness)), expr, span) }
    }

    pub(super) fn lower_binary(&mut self, binary: &ExprBinary) -> Value {
        let (op, span, start) = (binary.op, binary.op.span(), get_first_span(&binary.left));
        let Some((operator, assigns)) = syntax::get_operator(&op) else {
            let location = self.add_marked_location(start, &binary.left);
            let (left, right) = (self.lower_value(&binary.left), self.lower_value(&binary.right));
            let (first, second, is_or) = (left.witness, right.witness, matches!(op, BinOp::Or(_)));
            let expr = template::Expr::Logical {
                is_or,
                left: Box::new(left.expr),
                right: Box::new(right.expr),
                location,
            };
            return Value::new(quote!((#first #op #second)), expr, span);
        };
        let mut left = if assigns {
            self.lower_assignee(&binary.left)
        } else {
            self.lower_value(&binary.left)
        };
        let mut right = self.lower_value(&binary.right);
        let slots = [self.get_slot(&mut left), self.get_slot(&mut right)];
        let callee = self.add_operator(&get_trait_name(operator, assigns), slots, span);
        // rustc reports an overflow at the line where the expression starts.
        let (location, first, second) = (self.add_location(start), left.witness, right.witness);
        let operation =
            Box::new(Operation { operator, callee, left: left.expr, right: right.expr, location });
        let expr = if assigns {
            let is_builtin = syntax::is_order_observable(binary).then(|| {
                let ([left, right], placeholders) = (slots, private("placeholders"));
                let fill = quote!(#placeholders.push((&__rt::Operands(#left, #right)).describe_operands()););
                self.add_placeholder(fill, Placeholder::Builtin)
            });
            template::Expr::Update { operation, is_builtin }
        } else {
            template::Expr::Binary { operation }
        };
        Value::new(quote!((#first #op #second)), expr, span)
    }

    pub(super) fn lower_cast(&mut self, cast: &syn::ExprCast) -> Value {
        types::Checker(self.errors).visit_type(&cast.ty);
        let Value { witness, expr, .. } = self.lower_value(&cast.expr);
        let (slot, ty) = (self.slots.add(cast.ty.span()), &cast.ty);
        let expr = template::Expr::Cast { ty: self.get_type(slot), value: Box::new(expr) };
        Value::new(quote!(__rt::id(#slot, #witness as #ty)), expr, cast.as_token.span)
            .with_slot(slot)
    }
}

fn ends_in_literal(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => ends_in_literal(&unary.expr),
        Expr::Block(block) => {
            matches!(block.block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if ends_in_literal(tail))
        }
        _ => false,
    }
}
