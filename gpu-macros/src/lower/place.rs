//! Place expressions, borrows and assignment.

use super::{Lowerer, Value};
use crate::hygiene::private;
use crate::syntax::{member_name, ungroup};
use gpu_compiler::template;
use proc_macro2::Ident;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, RangeLimits};

/// The constant or static that `place` is a part of, with no dereference in between.
fn get_root_path(place: &Expr) -> Option<&syn::ExprPath> {
    match ungroup(place) {
        Expr::Field(field) => get_root_path(&field.base),
        Expr::Index(index) => get_root_path(&index.expr),
        Expr::Path(path) => Some(path),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn lower_field(&mut self, field: &syn::ExprField) -> Value {
        let (Value { witness, expr, .. }, member) = (self.lower_value(&field.base), &field.member);
        let expr = template::Expr::Field { base: Box::new(expr), name: member_name(member) };
        Value::new(quote!((#witness.#member)), expr, member.span())
    }

    pub(super) fn lower_index(&mut self, index: &syn::ExprIndex) -> Value {
        let span = index.bracket_token.span.open();
        let Value { witness: collection, expr: base, .. } = self.lower_value(&index.expr);
        let (base, location) = (Box::new(base), self.add_location(span));
        let Expr::Range(range) = ungroup(&index.index) else {
            let (Value { witness, expr, .. }, method) =
                (self.lower_value(&index.index), Ident::new("__place", span));
            let expr = template::Expr::Index { base, index: Box::new(expr), location };
            return Value::new(quote!((*#collection.#method(#witness))), expr, span);
        };
        let [start, end] = [&range.start, &range.end]
            .map(|bound| bound.as_deref().map(|own| self.lower_value(own)));
        let (bounds, method) =
            (start.iter().chain(&end).map(|bound| &bound.witness), Ident::new("__range", span));
        let witness = quote!((*#collection.#method(&[#(#bounds),*])));
        let [start, end] = [start, end].map(|bound| bound.map(|own| Box::new(own.expr)));
        let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
        Value::new(
            witness,
            template::Expr::Slice { base, start, end, is_inclusive, location },
            span,
        )
    }

    pub(super) fn lower_dereference(&mut self, pointer: &Expr) -> Value {
        let Value { witness, expr, span, .. } = self.lower_value(pointer);
        Value::new(
            quote!((*#witness)),
            template::Expr::Dereference { pointer: Box::new(expr) },
            span,
        )
    }

    pub(super) fn lower_borrow(
        &mut self,
        borrow: &syn::ExprReference,
        lower: fn(&mut Self, &Expr) -> Value,
    ) -> Value {
        let (Value { witness, expr, .. }, mutability) =
            (lower(self, &borrow.expr), &borrow.mutability);
        let expr =
            template::Expr::Borrow { is_mutable: mutability.is_some(), place: Box::new(expr) };
        Value::new(quote!((&#mutability #witness)), expr, borrow.and_token.span)
    }

    /// The left side of `=`, `+=` or their like.
    pub(super) fn lower_assignee(&mut self, place: &Expr) -> Value {
        if let Some(root) = get_root_path(place)
            && root.path.get_ident().is_none_or(|ident| self.scope.find(ident).is_none())
        {
            return self.reject(
                root,
                "device code cannot assign to a `static mut` or a constant; pass `&mut Cells<T>`",
            );
        }
        self.lower_value(place)
    }

    pub(super) fn lower_assignment(&mut self, assignment: &syn::ExprAssign) -> Value {
        let (target, value) = (ungroup(&assignment.left), &assignment.right);
        let parts = match target {
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => elems,
            Expr::Infer(_) => return self.lower_tail(&syn::parse_quote!({ let _ = #value; })),
            Expr::Call(_) | Expr::Struct(_) | Expr::Range(_) => {
                return self.reject(target, "device code assigns only to places, and tuples or arrays of them; use `let` with a pattern");
            }
            _ => {
                let (value, place) = (self.lower_value(value), self.lower_assignee(target));
                let (left, right) = (place.witness, value.witness);
                let expr = template::Expr::Assign {
                    place: Box::new(place.expr),
                    value: Box::new(value.expr),
                };
                return Value::new(quote!((#left = #right)), expr, assignment.eq_token.span);
            }
        };
        let names: Vec<_> =
            (0..parts.len()).map(|index| private(&format!("part_{index}"))).collect();
        let pattern =
            if let Expr::Tuple(_) = target { quote!((#(#names,)*)) } else { quote!([#(#names),*]) };
        let (parts, keyword) = (parts.iter(), syn::token::Let(assignment.eq_token.span));
        self.lower_tail(&syn::parse_quote!({ #keyword #pattern = #value; #(#parts = #names;)* }))
    }
}
