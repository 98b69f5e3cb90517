//! Paths: variables, constants, functions and variants.
//!
//! A macro cannot resolve a path, so a *probe* in the witness lets rustc say what it names. Where
//! spelling picks the probe, a wrong pick is a compile error and never a wrong translation.

use super::slots::Slot;
use super::{Lowerer, Value, create_fill};
use crate::hygiene::{is_same_variable, private};
use crate::runtime;
use crate::syntax::{
    self, get_first_span, get_path_span, is_capitalized, last_name, name, owner, ungroup,
};
use gpu_compiler::describe::Placeholder;
use gpu_compiler::template::{self, PlaceholderIndex, Variant};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprPath, Path};

/// The lowercase macros that every module sees. `use` of a module of such a name imports them too.
const PRELUDE_MACROS: &str = "assert cfg column concat dbg env eprint eprintln file format include \
    line matches panic print println stringify todo unimplemented unreachable vec write writeln";

/// The closure through which the host evaluates `expr`. It stays where `expr` stood, so its names
/// mean the same.
fn create_evaluator(expr: impl ToTokens, span: Span) -> TokenStream {
    let [placeholders, push] = ["placeholders", "push"].map(private);
    // With the user's span, rustc rejects the borrow of a `static mut`.
    let reference = quote_spanned!(span=> &#expr);
    quote!(|#placeholders, #push| #push(#placeholders, #reference))
}

/// The closure that tells whether a value is the variant `path`.
fn create_variant_test(path: &Path) -> TokenStream {
    let value = private("value");
    quote!(|#value| match #value { #path { .. } => true, _ => false })
}

fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    path
}

/// `marked` if `path` is also a macro, as a function or type of unconventional case is, and else
/// `unmarked`.
fn select_by_macro(path: &Path, marked: TokenStream, unmarked: TokenStream) -> TokenStream {
    let (runtime, mut path) = (runtime::path(), without_arguments(path));
    // An import must not see a variable that has the name of a module.
    if let Some(ident) = path.get_ident() {
        let mut ident = ident.clone();
        ident.set_span(ident.span().resolved_at(Span::mixed_site()));
        path = ident.into();
    }
    quote!({
        use #runtime::select_second as __probe;
        {
            use #path as __probe;
            (__probe!(#marked #unmarked))
        }
    })
}

impl Lowerer<'_> {
    pub(super) fn lower_path(&mut self, path: &ExprPath) -> Value {
        let ident = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some((ident, variable)) =
            ident.and_then(|ident| Some((ident, self.scope.find(ident)?.clone())))
        {
            if let Some(captures) =
                self.captures.as_mut().filter(|_| !is_same_variable(ident, &variable.ident))
            {
                captures.push(ident.clone());
            }
            // A generic variant can have another type here than in its pattern.
            if variable.may_be_constant && is_capitalized(&name(ident)) {
                let (witness, item) = self.probe_name(ident);
                return Value::new(
                    witness,
                    template::Expr::Name { item, variable: variable.index },
                    ident.span(),
                );
            }
            let expr = template::Expr::Variable { variable: variable.index };
            let value = Value::new(
                variable.get_witness_name(ident).into_token_stream(),
                expr,
                ident.span(),
            );
            return Value { slot: variable.slot, ..value };
        }
        let (last, span) = (last_name(&path.path), get_path_span(&path.path));
        if last == "None" && ident.is_some() {
            return self.create_record(
                quote!(#path),
                Variant { name: last, resolved: None },
                [],
                span,
            );
        }
        if matches!(&*last, "Some" | "Ok" | "Err") {
            let value = private("value");
            return self.lower_closure(&syn::parse_quote_spanned!(span=> |#value| #path(#value)));
        }
        if let Some(captures) = &mut self.captures {
            captures.extend(ident.filter(|_| !is_capitalized(&last)).cloned());
        }
        self.lower_constant(&Expr::Path(path.clone()))
    }

    /// `expr` where it may be a function: as an argument, or as the value of a `let`.
    pub(super) fn lower_argument(&mut self, expr: &Expr) -> Value {
        match ungroup(expr) {
            Expr::Reference(borrow) => self.lower_borrow(borrow, Self::lower_argument),
            Expr::Path(path) if self.may_be_function(path) => self.lower_function_value(path),
            _ => self.lower_value(expr),
        }
    }

    fn may_be_function(&self, path: &ExprPath) -> bool {
        let last = last_name(&path.path);
        let ident = path.path.get_ident().filter(|_| path.qself.is_none());
        let is_variable =
            ident.is_some_and(|ident| self.captures.is_some() || self.scope.find(ident).is_some());
        let is_parameter = self.signature.generics.const_params().any(|own| own.ident == last);
        !is_capitalized(&last) && !is_variable && !is_parameter
    }

    fn lower_function_value(&mut self, path: &ExprPath) -> Value {
        let span = get_path_span(&path.path);
        let [real, slot] = [(); 2].map(|()| self.slots.add(span));
        let link = self.link_companion(path, span, |companion| {
            let evaluator = create_evaluator(path, span);
            quote_spanned!(span=> __rt::Companion(#companion).link_item(#slot, #real, #evaluator))
        });
        let item = self.add_callee(path, real, slot, Placeholder::Unknown, span);
        let expr = template::Expr::Item { item, location: self.add_location(span) };
        Value::new(quote!(__rt::first(__rt::id(#real, #path), #link)), expr, span)
    }

    /// The placeholder of what `path` names, given the slots of the item and of its companion.
    pub(super) fn add_callee(
        &mut self,
        path: &ExprPath,
        real: Slot,
        slot: Slot,
        assumed: Placeholder,
        span: Span,
    ) -> PlaceholderIndex {
        match owner(path) {
            Some(_) => self.add_filled(quote!(push_callee), &[slot], assumed, span),
            None => {
                let name = last_name(&path.path);
                self.add_placeholder(
                    create_fill(quote!(push_item), &[real, slot], Some(&name), span),
                    assumed,
                )
            }
        }
    }

    /// The witness that ties `slot` to the companion of the callee `path`, whose item is `real`.
    pub(super) fn link_callee(
        &mut self,
        path: &ExprPath,
        real: TokenStream,
        slot: Slot,
        span: Span,
    ) -> TokenStream {
        let runtime = runtime::path_at(span);
        let link = |companion| quote_spanned!(span=> #runtime::link(#slot, #real, #companion));
        if owner(path).is_some() || !is_capitalized(&last_name(&path.path)) {
            return self.link_companion(path, span, link);
        }
        let test = create_variant_test(&without_arguments(&path.path));
        let constructor =
            quote_spanned!(span=> { #runtime::link_constructor(#slot, #real, #test) });
        let free =
            select_by_macro(&path.path, link_free_function(&path.path, span, link), constructor);
        self.link_by_parent(path, free, link)
    }

    /// The same for a function, where `link` takes the path of its companion.
    fn link_companion(
        &mut self,
        path: &ExprPath,
        span: Span,
        link: impl Fn(TokenStream) -> TokenStream,
    ) -> TokenStream {
        if owner(path).is_some() {
            return link(self.get_companion_path(path).into_token_stream());
        }
        self.link_by_parent(path, link_free_function(&path.path, span, &link), link)
    }

    /// `free` if the lowercase parent of `path` is a module, and the link of its companion if that
    /// parent is a type.
    fn link_by_parent(
        &mut self,
        path: &ExprPath,
        free: TokenStream,
        link: impl Fn(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let mut parent = path.path.clone();
        parent.segments.pop();
        parent.segments.pop_punct();
        let is_module = |name: &str| {
            matches!(name, "crate" | "self" | "super")
                || PRELUDE_MACROS.split_whitespace().any(|own| own == name)
        };
        if parent.segments.is_empty() || is_module(&last_name(&parent)) {
            return free;
        }
        let method = link(self.get_companion_path(path).into_token_stream());
        select_by_macro(&parent, quote!({ #method }), free)
    }

    /// The companion of the associated function or the variant `path`.
    pub(super) fn get_companion_path(&mut self, path: &ExprPath) -> ExprPath {
        let mut path = match owner(path).as_deref() {
            Some("Clone" | "From" | "Into" | "Ord") if path.qself.is_none() => {
                let segments = path.path.segments.iter().skip(path.path.segments.len() - 2);
                syn::parse_quote!(__rt::traits #(::#segments)*)
            }
            _ => path.clone(),
        };
        if let Some(last) = path.path.segments.last_mut() {
            // The arguments after a variant are those of its enum.
            if is_capitalized(&name(&last.ident)) {
                last.arguments = syn::PathArguments::None;
            }
            last.ident = self.get_companion_name(&last.ident);
        }
        path
    }

    pub(super) fn get_companion_name(&mut self, method: &Ident) -> Ident {
        let companion = syntax::companion_name(method);
        self.companions.insert(companion.to_string());
        companion
    }

    /// The witness of a constant expression, and the placeholder of its value.
    pub(super) fn probe_constant(
        &mut self,
        expr: &Expr,
        span: Span,
    ) -> (TokenStream, PlaceholderIndex) {
        let (slot, evaluator) = (self.slots.add(span), create_evaluator(expr, span));
        let is_default = matches!(expr, Expr::Call(call)
            if matches!(ungroup(&call.func), Expr::Path(path) if last_name(&path.path) == "default"));
        let function = if is_default { quote!(push_default) } else { quote!(push_constant) };
        let placeholder = self.add_filled(function, &[slot], Placeholder::Unknown, span);
        (quote!(__rt::constant(#slot, #evaluator)), placeholder)
    }

    /// The same for a name that may be a variable. Only then does the closure capture anything.
    pub(super) fn probe_name(&mut self, ident: &Ident) -> (TokenStream, PlaceholderIndex) {
        let (slot, evaluator) =
            (self.slots.add(ident.span()), create_evaluator(ident, ident.span()));
        let assumed =
            if is_capitalized(&name(ident)) { Placeholder::Unknown } else { Placeholder::Variable };
        let placeholder = self.add_filled(quote!(push_name), &[slot], assumed, ident.span());
        (quote!(__rt::constant(#slot, #evaluator)), placeholder)
    }

    pub(super) fn lower_constant(&mut self, expr: &Expr) -> Value {
        let span = get_first_span(expr);
        let (witness, item) = self.probe_constant(expr, span);
        Value::new(witness, template::Expr::Item { item, location: 0 }, span)
    }

    /// The variant that `path` names. If that `may_be_alias`, also the arguments that follow a value
    /// of its enum in the witness: a slot and a test.
    pub(super) fn resolve_variant(
        &mut self,
        path: &Path,
        may_be_alias: bool,
    ) -> (Variant, Option<TokenStream>) {
        let (name, span) = (last_name(path), get_path_span(path));
        // A variant that follows its type has its own name.
        let is_qualified =
            owner(&ExprPath { attrs: Vec::new(), qself: None, path: path.clone() }).is_some();
        if !may_be_alias
            || is_qualified
            || self.context.is_standard
            || matches!(&*name, "Self" | "Some")
        {
            return (Variant { name, resolved: None }, None);
        }
        let (slot, test) = (self.slots.add(span), create_variant_test(path));
        let fill = create_fill(quote!(push_variant), &[slot], Some(&name), span);
        let resolved = Some(self.add_placeholder(fill, Placeholder::Unknown));
        (Variant { name, resolved }, Some(quote!(#slot, #test)))
    }
}

/// A block that applies `link` to the companion of the free function `path`.
///
/// The companion belongs to a struct that has the function's name. Importing that name under an
/// alias leaves a fallback visible if there is no such struct.
fn link_free_function(
    path: &Path,
    span: Span,
    link: impl Fn(TokenStream) -> TokenStream,
) -> TokenStream {
    let (runtime, import) = (runtime::path_at(span), without_arguments(path));
    let turbofish = path.segments.last().map(|last| &last.arguments);
    let fallback = match last_name(path).as_str() {
        standard @ ("swap" | "replace" | "take" | "from_fn" | "min" | "max") => {
            Ident::new(standard, span)
        }
        _ => Ident::new("unmarked", span),
    };
    let link = link(quote_spanned!(span=> __function::on_device #turbofish));
    quote_spanned!(span=> {
        use #runtime::fallback::#fallback as __function;
        {
            use #import as __function;
            #link
        }
    })
}
