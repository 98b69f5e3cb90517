//! Calls. The witness calls the callee's companion, and so learns which function rustc picked.

use super::expr::unzip_values;
use super::slots::Slot;
use super::{Lowerer, Value, types};
use crate::hygiene::private;
use crate::items::shadowing::guard_method_call;
use crate::syntax::{
    as_ident, get_first_span, get_path_span, is_capitalized, is_primitive, last_name, name, owner,
    ungroup,
};
use crate::uniformity::{self, Role};
use gpu_compiler::template;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath};

pub const RECURSION: &str =
    "device code cannot recurse; use a loop, with an array as its stack if it needs one";

/// Whether the host evaluates a function of this name that takes nothing. The standard ones depend
/// on types alone.
pub fn is_left_to_host(function: &str, is_free: bool) -> bool {
    if is_free { matches!(function, "size_of" | "align_of") } else { function == "default" }
}

impl Lowerer<'_> {
    /// Declares the companions under a bound that never holds, for the sake of its message.
    pub(super) fn declare_unmarked_methods(&self) -> Option<TokenStream> {
        let names = self.companions.iter().map(|name| private(name));
        (!self.companions.is_empty()).then(|| {
            quote! {
                trait __Unmarked { #(fn #names(&self) {})* }
                impl<T: __rt::HasThisMethodMarkedDevice + ?Sized> __Unmarked for T {}
            }
        })
    }

    pub(super) fn get_role(&self, expr: &Expr) -> Role {
        as_ident(expr).and_then(|ident| self.scope.find(ident)).map_or(Role::Value, |own| own.role)
    }

    fn lower_arguments<'e>(
        &mut self,
        arguments: impl IntoIterator<Item = &'e Expr>,
    ) -> (Vec<TokenStream>, Vec<template::Expr>) {
        unzip_values(arguments.into_iter().map(|argument| self.lower_argument(argument)).collect())
    }

    pub(super) fn lower_call(&mut self, call: &ExprCall) -> Value {
        let is_variable =
            as_ident(&call.func).is_some_and(|ident| self.scope.find(ident).is_some());
        let (Expr::Path(path), false) = (ungroup(&call.func), is_variable) else {
            return self.lower_closure_call(call);
        };
        let (function, owner, span) =
            (last_name(&path.path), owner(path), get_path_span(&path.path));
        let is_own_name = function == name(&self.signature.ident);
        let is_known_constructor = match &*function {
            "Self" | "Some" => true,
            "Ok" | "Err" if owner.is_some() => true,
            _ => self.context.is_standard && is_capitalized(&function),
        };
        match owner.as_deref() {
            _ if is_known_constructor => self.lower_tuple(&call.args, Some(path), span),
            owner if call.args.is_empty() && is_left_to_host(&function, owner.is_none()) => {
                self.lower_constant(&Expr::Call(call.clone()))
            }
            Some("Vec" | "String" | "Box" | "Rc" | "Arc" | "HashMap") => {
                self.reject(path, types::HEAP)
            }
            // `f32::sqrt(self)` in an impl of a trait's `sqrt` means the inherent method, which
            // only the form with a dot can tell from the trait's.
            Some(owner)
                if is_primitive(owner)
                    && is_own_name
                    && self.signature.receiver().is_some()
                    && !call.args.is_empty() =>
            {
                self.lower_method_call(&to_method_call(call, path), Some(path))
            }
            None if is_own_name && path.path.segments.len() == 1 && self.context.is_free => {
                self.reject(path, RECURSION)
            }
            _ => self.lower_path_call(call, path),
        }
    }

    fn lower_path_call(&mut self, call: &ExprCall, path: &ExprPath) -> Value {
        let span = get_path_span(&path.path);
        let (slot, location) = (self.slots.add(span), self.add_marked_location(span, path));
        let roles: Vec<_> = call.args.iter().map(|argument| self.get_role(argument)).collect();
        let assumed = self.evidence.assume(location, uniformity::assume_function(path, &roles));
        let (witnesses, arguments) = self.lower_arguments(&call.args);
        let (witness, callee);
        if owner(path).is_some() && !is_capitalized(&last_name(&path.path)) {
            let companion = self.get_companion_path(path);
            witness = quote!(__rt::tie(#slot, #companion(#(#witnesses),*)).0);
            callee = self.add_filled(quote!(push_callee), &[slot], assumed, span);
        } else {
            let (real, inferred) = (self.slots.add(span), call.args.iter().map(|_| quote!(_)));
            let pointer = quote!(__rt::assume_safe::<fn(#(#inferred),*) -> _>(*&__rt::of(#real)));
            let link = self.link_callee(path, pointer, slot, span);
            witness = quote!(__rt::first(__rt::id(#real, #path)(#(#witnesses),*), #link));
            callee = self.add_callee(path, real, slot, assumed, span);
        }
        Value::new(
            witness,
            template::Expr::Call { callee, has_receiver: false, arguments, location },
            span,
        )
    }

    /// If the call was written with a `path`, the receiver gets its type from that.
    pub(super) fn lower_method_call(
        &mut self,
        call: &ExprMethodCall,
        path: Option<&ExprPath>,
    ) -> Value {
        let (span, method) = (call.method.span(), &call.method);
        let (slot, variable) = (self.slots.add(span), as_ident(&call.receiver).into_iter());
        let location = self.add_marked_location(span, quote!(#(#variable.)* #method));
        let roles: Vec<_> =
            [&*call.receiver].into_iter().chain(&call.args).map(|own| self.get_role(own)).collect();
        let variable = as_ident(&call.receiver).and_then(|ident| self.scope.find(ident));
        let is_immutable = variable.is_some_and(|own| !self.scope.variables[own.index].is_mutable);
        let assumed =
            self.evidence.assume(location, uniformity::assume_method(call, &roles, is_immutable));
        let callee = self.add_filled(quote!(push_callee), &[slot], assumed, span);

        let mut receiver = self.lower_value(&call.receiver);
        let receiver_slot = self.get_slot(&mut receiver);
        let Value { witness: mut this, expr: receiver, .. } = receiver;
        if let Some(path) = path {
            this = tie_to_owner(&this, receiver_slot, path);
        }
        let (rest, mut arguments) = self.lower_arguments(&call.args);
        arguments.insert(0, receiver);
        let (companion, turbofish) = (self.get_companion_name(method), &call.turbofish);
        let witness = quote!(__rt::tie(#slot, __rt::receiver(#receiver_slot, &#this).#companion #turbofish(#(#rest),*)).0);
        let expr = template::Expr::Call { callee, has_receiver: true, arguments, location };
        Value::new(guard_method_call(method, witness), expr, span)
    }

    fn lower_closure_call(&mut self, call: &ExprCall) -> Value {
        let span = get_first_span(&call.func);
        let location = self.add_marked_location(span, &call.func);
        let Value { witness: function, expr: closure, .. } = self.lower_value(&call.func);
        let (witnesses, arguments) = self.lower_arguments(&call.args);
        let expr = template::Expr::CallClosure { closure: Box::new(closure), arguments, location };
        Value::new(quote!(#function(#(#witnesses),*)), expr, span)
    }
}

/// `owner::method(a, b)` as `a.method(b)`.
fn to_method_call(call: &ExprCall, path: &ExprPath) -> ExprMethodCall {
    let mut method = path.path.segments[path.path.segments.len() - 1].clone();
    method.ident.set_span(get_path_span(&path.path));
    let (receiver, rest) = (&call.args[0], call.args.iter().skip(1));
    syn::parse_quote!((#receiver).#method(#(#rest),*))
}

/// `witness`, whose `slot` rustc then knows as the type before the last name in `path`, or as a
/// reference to that.
fn tie_to_owner(witness: &TokenStream, slot: Slot, path: &ExprPath) -> TokenStream {
    let syn::Path { leading_colon, segments } = &path.path;
    let owner = segments.iter().take(segments.len() - 1);
    let borrow = quote!(::core::borrow::Borrow::<#leading_colon #(#owner)::*>::borrow);
    quote!(__rt::first(#witness, { #borrow(&__rt::of(#slot)); }))
}
