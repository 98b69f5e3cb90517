//! Dispatches on the kind of expression, and lowers literals and constructors.

use super::{Lowerer, Value, types};
use crate::hygiene::private;
use crate::message::Message;
use crate::syntax::{get_first_span, get_path_span, last_name, member_name, ungroup};
use gpu_compiler::template::{self, FieldValue, Variant};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::borrow::Cow;
use syn::{Expr, ExprMethodCall, Lit, RangeLimits};

/// Text does not reach the device, so `expect("text")` takes a closure that panics with it.
fn rewrite_expect(call: &ExprMethodCall) -> Cow<'_, ExprMethodCall> {
    let Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. })) =
        call.args.first().filter(|_| call.method == "expect")
    else {
        return Cow::Borrowed(call);
    };
    let (mut message, cause) = (Message::text(&text.value(), text.span()), private("cause"));
    message.surround("", "{}");
    let mut call = call.clone();
    call.args[0] =
        syn::parse_quote_spanned!(call.method.span()=> |#cause| ::core::panic!(#message, #cause));
    Cow::Owned(call)
}

/// The witnesses and the templates of `values`.
pub(super) fn unzip_values(values: Vec<Value>) -> (Vec<TokenStream>, Vec<template::Expr>) {
    values.into_iter().map(|value| (value.witness, value.expr)).unzip()
}

impl Lowerer<'_> {
    /// `expr` as an operand.
    pub(super) fn lower_value(&mut self, expr: &Expr) -> Value {
        match ungroup(expr) {
            Expr::Block(syn::ExprBlock { label: None, block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                self.lower_block(block, Self::lower_value)
            }
            Expr::If(_) | Expr::Match(_) | Expr::Loop(_) | Expr::Block(_) => {
                let slot = self.slots.add(get_first_span(expr));
                let Value { witness, expr, span, .. } = self.lower_tail(expr);
                let expr = template::Expr::Typed { ty: self.get_type(slot), value: Box::new(expr) };
                Value::new(quote!(__rt::id(#slot, #witness)), expr, span).with_slot(slot)
            }
            _ => self.lower_tail(expr),
        }
    }

    /// `expr` where its type is known from the context: as a statement, or as the result of a
    /// function, a branch or a loop.
    pub(super) fn lower_tail(&mut self, expr: &Expr) -> Value {
        let expr = ungroup(expr);
        match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::ByteStr(_), .. }) | Expr::Const(_) => self.lower_constant(expr),
            Expr::Lit(literal) => self.lower_literal(&literal.lit, ""),
            Expr::Path(path) => self.lower_path(path),
            Expr::Unary(unary) => self.lower_unary(unary),
            Expr::Binary(binary) => self.lower_binary(binary),
            Expr::Assign(assignment) => self.lower_assignment(assignment),
            Expr::Cast(cast) => self.lower_cast(cast),
            Expr::Field(field) => self.lower_field(field),
            Expr::Index(index) => self.lower_index(index),
            Expr::Reference(borrow) => self.lower_borrow(borrow, Self::lower_value),
            Expr::Call(call) => self.lower_call(call),
            Expr::MethodCall(call) => self.lower_method_call(&rewrite_expect(call), None),
            Expr::Closure(closure) => self.lower_closure(closure),
            Expr::Macro(call) => self.lower_macro(&call.mac),
            Expr::Tuple(tuple) => self.lower_tuple(&tuple.elems, None, tuple.paren_token.span.open()),
            Expr::Struct(record) => self.lower_struct(record),
            Expr::Array(array) => self.lower_array(array),
            Expr::Repeat(repeat) => self.lower_repeat(repeat),
            Expr::Range(range) => self.lower_range(range),
            Expr::Block(syn::ExprBlock { label: None, block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => self.lower_block(block, Self::lower_tail),
            Expr::Block(block) => self.lower_labelled_block(block),
            Expr::If(branch) => self.lower_if(branch),
            Expr::Match(arms) => self.lower_match(arms),
            Expr::Loop(repeat) => self.lower_loop(&repeat.attrs, &repeat.label, None, &repeat.body),
            Expr::While(repeat) => self.lower_loop(&repeat.attrs, &repeat.label, Some(&repeat.cond), &repeat.body),
            Expr::ForLoop(repeat) => self.lower_for(repeat),
            Expr::Return(exit) => self.lower_return(exit),
            Expr::Break(exit) => self.lower_break(exit),
            Expr::Continue(next) => self.lower_continue(next),
            Expr::Try(attempt) => self.lower_try(attempt),
            Expr::Async(_) | Expr::Await(_) => self.reject(expr, "device code cannot be `async`; call a plain function"),
            Expr::RawAddr(_) => self.reject(expr, "device code has no raw pointers; take a reference with `&`"),
            _ => self.reject(expr, "device code does not support this expression; compute it on the host and pass the result"),
        }
    }

    /// The decimal digits of a literal, or `true` or `false`.
    pub(super) fn get_digits(&mut self, literal: &Lit) -> String {
        match literal {
            Lit::Int(number) if number.suffix().ends_with("128") => self.errors.add(literal, types::WIDE),
            Lit::Int(number) => return number.base10_digits().into(),
            Lit::Float(number) => return number.base10_digits().into(),
            Lit::Byte(byte) => return byte.value().to_string(),
            Lit::Bool(truth) => return truth.value.to_string(),
            _ => self.errors.add(literal, "device code has text only as a format string; use bytes such as `b'a'`, or an enum"),
        }
        String::new()
    }

    pub(super) fn lower_literal(&mut self, literal: &Lit, sign: &str) -> Value {
        if let Lit::Bool(truth) = literal {
            return Value::new(
                quote!(#truth),
                template::Expr::Bool { value: truth.value },
                truth.span,
            );
        }
        let (slot, digits) =
            (self.slots.add(literal.span()), format!("{sign}{}", self.get_digits(literal)));
        let minus = (!sign.is_empty()).then(|| quote!(-));
        // A block passes on the hint of a cast around it, as in `5_000_000_000 as u64`, where a
        // function call would not.
        let witness = quote!(('tie: { if false { break 'tie __rt::of(#slot); } #minus #literal }));
        let expr = template::Expr::Literal { ty: self.get_type(slot), digits };
        Value::new(witness, expr, literal.span()).with_slot(slot)
    }

    /// A value of the type that `witness` has, built from named fields.
    pub(super) fn create_record(
        &mut self,
        witness: TokenStream,
        variant: Variant,
        fields: impl IntoIterator<Item = (String, template::Expr)>,
        span: Span,
    ) -> Value {
        let slot = self.slots.add(span);
        let fields = fields.into_iter().map(|(name, value)| FieldValue { name, value }).collect();
        let expr = template::Expr::Record { ty: self.get_type(slot), variant, fields, rest: None };
        Value::new(quote!(__rt::id(#slot, #witness)), expr, span).with_slot(slot)
    }

    /// A tuple, or with a `constructor`, the tuple struct or variant of that name.
    pub(super) fn lower_tuple<'e>(
        &mut self,
        parts: impl IntoIterator<Item = &'e Expr>,
        constructor: Option<&syn::ExprPath>,
        span: Span,
    ) -> Value {
        let values = parts.into_iter().map(|part| self.lower_value(part)).collect();
        self.create_tuple(values, constructor, span)
    }

    pub(super) fn create_tuple(
        &mut self,
        values: Vec<Value>,
        constructor: Option<&syn::ExprPath>,
        span: Span,
    ) -> Value {
        let (witnesses, values) = unzip_values(values);
        let name = constructor.map(|path| last_name(&path.path)).unwrap_or_default();
        let fields = (0usize..).map(|index| index.to_string()).zip(values);
        self.create_record(
            quote!(#constructor(#(#witnesses,)*)),
            Variant { name, resolved: None },
            fields,
            span,
        )
    }

    fn lower_struct(&mut self, record: &syn::ExprStruct) -> Value {
        let values = record.fields.iter().map(|field| self.lower_value(&field.expr)).collect();
        let (witnesses, values) = unzip_values(values);
        let rest = record.rest.as_deref().map(|rest| self.lower_value(rest));
        let (path, members) = (&record.path, record.fields.iter().map(|field| &field.member));
        let rest_witness = rest.iter().map(|rest| &rest.witness);
        let mut witness = quote!(#path { #(#members: #witnesses,)* #(..#rest_witness)* });
        let (variant, probe) = self.resolve_variant(path, rest.is_none());
        if let Some(probe) = probe {
            witness = quote!(__rt::tie_variant(#witness, #probe));
        }
        let names = record.fields.iter().map(|field| member_name(&field.member));
        let mut value =
            self.create_record(witness, variant, names.zip(values), get_path_span(path));
        if let template::Expr::Record { rest: own_rest, .. } = &mut value.expr {
            *own_rest = rest.map(|rest| Box::new(rest.expr));
        }
        value
    }

    fn lower_range(&mut self, range: &syn::ExprRange) -> Value {
        let (Some(start), Some(end)) = (&range.start, &range.end) else {
            return self.reject(
                range,
                "outside an index, a range in device code needs both ends; write `start..end`",
            );
        };
        let (start, end) = (self.lower_value(start), self.lower_value(end));
        let (first, last, span) = (start.witness, end.witness, start.span);
        let mut fields = vec![("start".into(), start.expr), ("end".into(), end.expr)];
        let witness = match range.limits {
            RangeLimits::HalfOpen(_) => quote!(#first..#last),
            RangeLimits::Closed(_) => {
                fields.push(("is_exhausted".into(), template::Expr::Bool { value: false }));
                quote!(#first..=#last)
            }
        };
        self.create_record(witness, Variant::default(), fields, span)
    }

    fn lower_array(&mut self, array: &syn::ExprArray) -> Value {
        let span = array.bracket_token.span.join();
        let slot = self.slots.add(span);
        let (witnesses, elements) =
            unzip_values(array.elems.iter().map(|own| self.lower_value(own)).collect());
        let expr = template::Expr::Array { ty: self.get_type(slot), elements };
        Value::new(quote!(__rt::id(#slot, [#(#witnesses),*])), expr, span).with_slot(slot)
    }

    fn lower_repeat(&mut self, repeat: &syn::ExprRepeat) -> Value {
        let span = repeat.bracket_token.span.join();
        let slot = self.slots.add(span);
        let (Value { witness, expr, .. }, length) = (self.lower_value(&repeat.expr), &repeat.len);
        let expr = template::Expr::Repeat { ty: self.get_type(slot), element: Box::new(expr) };
        Value::new(quote!(__rt::id(#slot, __rt::repeat([(); #length], #witness))), expr, span)
            .with_slot(slot)
    }
}
