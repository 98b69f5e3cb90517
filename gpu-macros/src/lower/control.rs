//! Branches, loops and jumps.

use super::{Lowerer, Value};
use crate::hygiene::{private, resolve};
use crate::runtime;
use crate::syntax::{get_first_span, is_unroll, split_guard, ungroup};
use crate::uniformity::{self, Role};
use gpu_compiler::ir::{ResultRule, Unroll};
use gpu_compiler::template::{self, Arm, Condition, Items, LabelIndex};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, BinOp, Block, Expr, Label, Lifetime, RangeLimits};

/// A loop or labelled block.
pub(super) struct Target {
    name: Option<Lifetime>,
    is_loop: bool,
    label: LabelIndex,
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => {
            has_let(&binary.right) || has_let(&binary.left)
        }
        _ => false,
    }
}

impl Lowerer<'_> {
    /// Adds the parts of `condition` to `conditions`. Returns statements for the witness that
    /// bring its bindings into scope.
    fn lower_condition(
        &mut self,
        condition: &Expr,
        conditions: &mut Vec<Condition>,
    ) -> TokenStream {
        if let Expr::Binary(both) = condition
            && has_let(condition)
        {
            let sides =
                [&both.left, &both.right].map(|side| self.lower_condition(side, conditions));
            return sides.into_iter().collect();
        }
        let location = self.add_marked_location(get_first_span(condition), condition);
        let Expr::Let(binding) = condition else {
            let Value { witness, expr: value, .. } = self.lower_value(condition);
            conditions.push(Condition { pattern: None, value, location });
            return quote!(if #witness {};);
        };
        let mut value = self.lower_value(&binding.expr);
        let (pattern, witness) =
            self.bind_pattern(&binding.pat, &mut value, Role::Value, Some(quote!(())));
        conditions.push(Condition { pattern: Some(pattern), value: value.expr, location });
        witness
    }

    pub(super) fn lower_if(&mut self, branch: &syn::ExprIf) -> Value {
        let (depth, mut conditions) = (self.scope.depth(), Vec::new());
        let condition = self.lower_condition(&branch.cond, &mut conditions);
        let Value { witness: first, expr: then, .. } =
            self.lower_block(&branch.then_branch, Self::lower_tail);
        self.scope.leave(depth);
        let otherwise =
            branch.else_branch.as_ref().map(|(_, otherwise)| self.lower_tail(otherwise));
        let (second, otherwise) = otherwise.map(|own| (own.witness, own.expr)).unzip();
        let (second, otherwise) =
            (second.into_iter(), Box::new(otherwise.unwrap_or(template::Expr::Unit)));
        let witness = quote!((if true { #condition #first } #(else { #second })*));
        Value::new(
            witness,
            template::Expr::If { conditions, then: Box::new(then), otherwise },
            branch.if_token.span,
        )
    }

    pub(super) fn lower_match(&mut self, choice: &syn::ExprMatch) -> Value {
        let location = self.add_marked_location(get_first_span(&choice.expr), &choice.expr);
        let mut scrutinee = self.lower_value(&choice.expr);
        let (mut witnesses, mut arms) = (TokenStream::new(), Vec::new());
        for arm in &choice.arms {
            let (depth, (syntax, condition)) = (self.scope.depth(), split_guard(arm));
            let (pattern, probes) = self.lower_pattern(syntax, &mut scrutinee, true);
            let mut guard = Vec::new();
            let condition = condition.map(|condition| self.lower_condition(condition, &mut guard));
            let Value { witness, expr: body, .. } = self.lower_tail(&arm.body);
            self.scope.leave(depth);
            witnesses.extend(quote!(#syntax => { #probes #condition #witness }));
            arms.push(Arm { pattern, guard, body });
        }
        let Value { witness, expr, .. } = scrutinee;
        let expr = template::Expr::Match { scrutinee: Box::new(expr), arms, location };
        Value::new(
            quote!((match #witness { #witnesses _ => loop {} })),
            expr,
            choice.match_token.span,
        )
    }

    /// Lowers the inside of a loop or labelled block.
    fn lower_target<T>(
        &mut self,
        name: &Option<Label>,
        is_loop: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (LabelIndex, T) {
        let (depth, label) = (self.scope.depth(), self.label_count);
        self.label_count += 1;
        self.targets.push(Target {
            name: name.as_ref().map(|own| own.name.clone()),
            is_loop,
            label,
        });
        let result = lower(self);
        self.targets.pop();
        self.scope.leave(depth);
        (label, result)
    }

    pub(super) fn lower_labelled_block(&mut self, block: &syn::ExprBlock) -> Value {
        let (name, lower) =
            (&block.label, |this: &mut Self| this.lower_block(&block.block, Self::lower_tail));
        let (index, Value { witness, mut expr, span, .. }) = self.lower_target(name, false, lower);
        if let template::Expr::Block { label, .. } = &mut expr {
            *label = Some(index);
        }
        Value::new(quote!((#name { #witness })), expr, span)
    }

    pub(super) fn lower_loop(
        &mut self,
        attributes: &[Attribute],
        name: &Option<Label>,
        condition: Option<&Expr>,
        body: &Block,
    ) -> Value {
        let mut conditions = Vec::new();
        let (label, (bindings, Value { witness, expr, span, .. })) =
            self.lower_target(name, true, |this| {
                let bindings =
                    condition.map(|condition| this.lower_condition(condition, &mut conditions));
                (bindings, this.lower_block(body, Self::lower_tail))
            });
        let head = if condition.is_some() { quote!(while true) } else { quote!(loop) };
        let expr = template::Expr::Loop {
            label,
            unroll: self.parse_unroll(attributes),
            conditions,
            body: Box::new(expr),
        };
        Value::new(quote!((#name #head { #bindings #witness })), expr, span)
    }

    pub(super) fn lower_for(&mut self, repeat: &syn::ExprForLoop) -> Value {
        let location = self.add_marked_location(get_first_span(&repeat.expr), &repeat.expr);
        let (items, source) = self.lower_items(&repeat.expr);
        let (name, item) = (&repeat.label, private("item"));
        let (label, ((pattern, bindings), body)) = self.lower_target(name, true, |this| {
            let mut item = Value::new(quote!(#item), template::Expr::Unit, repeat.in_token.span);
            let pattern = this.bind_pattern(&repeat.pat, &mut item, Role::Value, None);
            (pattern, this.lower_block(&repeat.body, Self::lower_tail))
        });
        let (unroll, items, Value { witness, expr, span, .. }) =
            (self.parse_unroll(&repeat.attrs), Box::new(items), body);
        let expr =
            template::Expr::For { label, unroll, pattern, items, body: Box::new(expr), location };
        Value::new(quote!((#name for #item in #source { #bindings #witness })), expr, span)
    }

    fn lower_items(&mut self, items: &Expr) -> (Items, TokenStream) {
        if let Expr::Range(syn::ExprRange {
            start: Some(start),
            limits: RangeLimits::HalfOpen(_),
            end: Some(end),
            ..
        }) = ungroup(items)
        {
            let (start, end) = (self.lower_value(start), self.lower_value(end));
            let (first, last) = (start.witness, end.witness);
            return (Items::Range { start: start.expr, end: end.expr }, quote!((#first..#last)));
        }
        let Value { witness, expr: value, span, .. } = self.lower_value(items);
        let (slot, assume) = (self.slots.add(span), uniformity::assume_rule);
        // One call fills both.
        let into_iter = self.add_filled(
            quote!(push_iteration),
            &[slot],
            assume(ResultRule::AssumedIterator),
            span,
        );
        let next = self.add_placeholder(TokenStream::new(), assume(ResultRule::AssumedNext));
        (Items::Iterator { value, into_iter, next }, quote!(__rt::id(#slot, #witness)))
    }

    fn parse_unroll(&mut self, attributes: &[Attribute]) -> Unroll {
        let Some(attribute) = attributes.iter().rfind(|attribute| is_unroll(attribute)) else {
            return Unroll::Unspecified;
        };
        let count = attribute
            .parse_args::<syn::LitInt>()
            .and_then(|count| count.base10_parse::<std::num::NonZeroU16>());
        match (&attribute.meta, count) {
            (_, Ok(count)) => return Unroll::Factor { count: count.get().into() },
            (syn::Meta::Path(_), _) => {}
            _ => self.errors.add(attribute, "write #[unroll], or give a count as in #[unroll(4)]"),
        }
        Unroll::Full
    }

    /// rustc reports a jump that has no target.
    fn find_target(&self, name: &Option<Lifetime>) -> LabelIndex {
        let mut targets = self.targets.iter();
        let found = match name {
            None => targets.rfind(|target| target.is_loop),
            Some(name) => resolve(
                &name.ident,
                targets.filter_map(|own| Some((&own.name.as_ref()?.ident, own))),
            ),
        };
        found.map_or(LabelIndex::MAX, |target| target.label)
    }

    /// The witness and the template of the value of a `break` or `return`.
    fn lower_jump_value(
        &mut self,
        value: Option<&Expr>,
    ) -> (Option<TokenStream>, Box<template::Expr>) {
        let (witness, expr) =
            value.map(|value| self.lower_tail(value)).map(|own| (own.witness, own.expr)).unzip();
        (witness, Box::new(expr.unwrap_or(template::Expr::Unit)))
    }

    pub(super) fn lower_break(&mut self, exit: &syn::ExprBreak) -> Value {
        let (name, (witness, value)) = (&exit.label, self.lower_jump_value(exit.expr.as_deref()));
        let expr = template::Expr::Break { label: self.find_target(name), value };
        Value::new(quote!((break #name #witness)), expr, exit.break_token.span)
    }

    pub(super) fn lower_continue(&mut self, next: &syn::ExprContinue) -> Value {
        let expr = template::Expr::Continue { label: self.find_target(&next.label) };
        Value::new(quote!((#next)), expr, next.continue_token.span)
    }

    pub(super) fn lower_return(&mut self, exit: &syn::ExprReturn) -> Value {
        let (witness, value) = self.lower_jump_value(exit.expr.as_deref());
        Value::new(
            quote!((return #witness)),
            template::Expr::Return { value },
            exit.return_token.span,
        )
    }

    pub(super) fn lower_try(&mut self, attempt: &syn::ExprTry) -> Value {
        if !self.has_result {
            return self.reject(attempt.question_token, "`?` needs a function that returns `Option`; here, write `let Some(x) = .. else { return };`");
        }
        let span = attempt.question_token.span;
        let location = self.add_marked_location(span, attempt);
        let (Value { witness, expr, .. }, runtime) =
            (self.lower_value(&attempt.expr), runtime::path_at(span));
        let witness = quote_spanned!(span=> (#runtime::only_option({ #witness })?));
        Value::new(witness, template::Expr::Try { option: Box::new(expr), location }, span)
    }
}
