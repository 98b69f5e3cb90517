//! Rewrites a body into the Rust that the CPU runs.
//!
//! `Cells` provides no references to its elements, so a place expression such as `y[i].x` becomes a
//! chain of calls that ends in a load or a store. On an array or slice, that chain is plain
//! indexing.

mod read_tracking;

use crate::hygiene::{generated, private};
use crate::message::Message;
use crate::runtime;
use crate::syntax::{self, assigns, is_range, is_unroll, mentions, ungroup};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::HashSet;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, FnArg, Pat, Signature, Type};

pub fn body(signature: &Signature, body: &Block) -> Block {
    let mut rewriter = Rewriter::default();
    for input in &signature.inputs {
        match input {
            FnArg::Receiver(
                syn::Receiver { mutability: Some(_), .. }
                | syn::Receiver { kind: syn::ReceiverKind::Reference(_, _, Some(_)), .. },
            ) => {
                rewriter.plain_mutable.insert("self".into());
            }
            FnArg::Receiver(_) => {}
            FnArg::Typed(parameter) => rewriter.declare(&parameter.pat, Some(&parameter.ty), None),
        }
    }
    let mut body = body.clone();
    let is_instrumented = read_tracking::instrument(&mut body);
    rewriter.visit_block_mut(&mut body);
    if rewriter.has_access_chains || is_instrumented {
        let runtime = runtime::path();
        let import = syn::parse_quote!(#[allow(unused_imports)] use #runtime::{Indexing as _, TrackingFallback as _, PatternTracking as _, NotIndexed as _, Projecting as _};);
        body.stmts.insert(0, import);
    }
    body
}

#[derive(Default)]
struct Rewriter {
    /// Variables whose elements may be receivers of `&mut self` methods. Any other receiver is
    /// loaded first, as a cell requires. A wrong assumption is a compile error, never a wrong
    /// result.
    plain_mutable: HashSet<String>,
    has_access_chains: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Get,
    Set,
    Update,
}

/// Whether `expr` is an element, or a field of one.
fn is_element(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Index(index) => !is_range(&index.index),
        Expr::Field(field) => is_element(&field.base),
        _ => false,
    }
}

/// Whether `place` is like `a[a.len() - 1]`.
fn indexes_with_itself(place: &Expr) -> bool {
    match ungroup(place) {
        Expr::Field(field) => indexes_with_itself(&field.base),
        Expr::Index(index) => {
            syntax::root(place).is_some_and(|root| mentions(&index.index, &root.to_string()))
                || indexes_with_itself(&index.expr)
        }
        _ => false,
    }
}

impl Rewriter {
    fn declare(&mut self, pattern: &Pat, ty: Option<&Type>, value: Option<&Expr>) {
        let binding = match pattern {
            Pat::Type(typed) => return self.declare(&typed.pat, Some(&typed.ty), value),
            _ if value.is_some_and(|value| self.borrows_mutably(value)) => {
                return self.declare_mutable_bindings(pattern);
            }
            Pat::Tuple(tuple) => {
                return tuple.elems.iter().for_each(|part| self.declare(part, None, None));
            }
            Pat::Ident(binding) => binding,
            _ => return,
        };
        let is_plain = match (ty.map(syntax::ungroup_type), value.map(ungroup)) {
            (Some(ty), _) if mentions(ty, "Cells") => false,
            (Some(Type::Reference(reference)), _) => reference.mutability.is_some(),
            (_, Some(Expr::Reference(_))) => false,
            _ => binding.mutability.is_some(),
        };
        if is_plain {
            self.plain_mutable.insert(binding.ident.to_string());
        }
    }

    /// Whether `value` is like `&mut a[i]` or `a.chunks_mut(2).rev()`, of a plain `a`.
    fn borrows_mutably(&self, value: &Expr) -> bool {
        match ungroup(value) {
            Expr::Reference(borrow) => {
                borrow.mutability.is_some() && self.is_plain_mutable(&borrow.expr)
            }
            Expr::Call(call) if mentions(&call.func, "ReadTracker") => {
                call.args.iter().any(|value| self.borrows_mutably(value))
            }
            Expr::MethodCall(call) => {
                call.method.to_string().ends_with("_mut") && self.is_plain_mutable(&call.receiver)
                    || self.borrows_mutably(&call.receiver)
            }
            _ => false,
        }
    }

    /// Adds all bindings of `pattern` to `plain_mutable`.
    fn declare_mutable_bindings(&mut self, pattern: &Pat) {
        struct Bindings<'a>(&'a mut HashSet<String>);
        impl syn::visit::Visit<'_> for Bindings<'_> {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.insert(binding.ident.to_string());
            }
        }
        syn::visit::visit_pat(&mut Bindings(&mut self.plain_mutable), pattern);
    }

    fn is_plain_mutable(&self, place: &Expr) -> bool {
        syntax::root(place).is_some_and(|root| self.plain_mutable.contains(&root.to_string()))
    }

    /// Returns the calls that evaluate the place expression `place`, and the span of the last one.
    fn build_access_chain(&mut self, place: &mut Expr, mutable: bool) -> (TokenStream, Span) {
        let method = |name: &str, span| {
            Ident::new(&format!("__{name}{}", if mutable { "_mut" } else { "" }), span)
        };
        match place {
            Expr::Paren(inner) => self.build_access_chain(&mut inner.expr, mutable),
            Expr::Field(field) => {
                let (base, span) = self.build_access_chain(&mut field.base, mutable);
                let (project, member, element) =
                    (method("field", span), &field.member, private("element"));
                let mutability = mutable.then(|| quote!(mut));
                let selector =
                    quote_spanned!(generated(span)=> |#element| &#mutability #element.#member);
                (quote_spanned!(span=> #base.#project(#selector)), span)
            }
            Expr::Index(index) => {
                let span = index.bracket_token.span.open();
                let base = if is_element(&index.expr) {
                    self.build_access_chain(&mut index.expr, mutable).0
                } else {
                    self.keep_native_indexing(&mut index.expr);
                    let base = &index.expr;
                    match **base {
                        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Paren(_) => {
                            quote!(#base)
                        }
                        _ => quote_spanned!(span=> (#base)),
                    }
                };
                self.visit_expr_mut(&mut index.index);
                let (index_method, index_value) = (method("at", span), &index.index);
                (quote_spanned!(span=> #base.#index_method(#index_value)), span)
            }
            other => (other.to_token_stream(), other.span()),
        }
    }

    /// Moves the indices of `place` into `statements`, so that they run before it is borrowed.
    fn hoist_indices(&mut self, place: &mut Expr, statements: &mut Vec<TokenStream>) {
        match place {
            Expr::Paren(inner) => self.hoist_indices(&mut inner.expr, statements),
            Expr::Field(field) => self.hoist_indices(&mut field.base, statements),
            Expr::Index(index) if !is_range(&index.index) => {
                self.hoist_indices(&mut index.expr, statements);
                let name = private(&format!("index_{}", statements.len()));
                let mut index_value =
                    std::mem::replace(&mut *index.index, syn::parse_quote!(#name));
                self.visit_expr_mut(&mut index_value);
                statements.push(quote!(let #name = #index_value;));
            }
            _ => {}
        }
    }

    fn rewrite_access(&mut self, place: &mut Expr, access: Access) {
        self.has_access_chains = true;
        let mut index_statements = Vec::new();
        if access != Access::Get && indexes_with_itself(place) {
            self.hoist_indices(place, &mut index_statements);
        }
        let (mut chain, span) = self.build_access_chain(place, access != Access::Get);
        if !index_statements.is_empty() {
            chain = quote_spanned!(generated(span)=> ({ #(#index_statements)* #chain }));
        }
        let accessor = match access {
            Access::Get => quote_spanned!(span=> Reading::get),
            Access::Set => quote_spanned!(span=> Writing::set),
            Access::Update => quote_spanned!(span=> Writing::update),
        };
        // A fault names the user's line only if the call itself has the user's span.
        let runtime = runtime::path_at(span);
        let call = quote_spanned!(span=> #runtime::#accessor(#chain));
        *place = Expr::Verbatim(quote_spanned!(generated(span)=> (*#call)));
    }

    /// Keeps rustc's built-in indexing for `place`, and rewrites only its subexpressions.
    fn keep_native_indexing(&mut self, place: &mut Expr) {
        match place {
            Expr::Paren(inner) => self.keep_native_indexing(&mut inner.expr),
            Expr::Field(field) => self.keep_native_indexing(&mut field.base),
            Expr::Index(index) => {
                self.keep_native_indexing(&mut index.expr);
                self.visit_expr_mut(&mut index.index);
            }
            other => self.visit_expr_mut(other),
        }
    }

    fn rewrite_assignee(&mut self, place: &mut Expr) {
        match place {
            _ if is_element(place) => self.rewrite_access(place, Access::Set),
            Expr::Tuple(tuple) => {
                tuple.elems.iter_mut().for_each(|part| self.rewrite_assignee(part))
            }
            Expr::Array(array) => {
                array.elems.iter_mut().for_each(|part| self.rewrite_assignee(part))
            }
            other => self.keep_native_indexing(other),
        }
    }

    /// Rewrites `a[i] += v`. The block drops the store guard before the next expression starts.
    fn rewrite_compound_assignment(&mut self, assignment: &mut syn::ExprBinary) -> Expr {
        let keep_order = syntax::is_order_observable(assignment);
        self.rewrite_access(&mut assignment.left, Access::Update);
        self.visit_expr_mut(&mut assignment.right);
        let syn::ExprBinary { left, op, right, .. } = assignment;
        let (value, span) = (private("value"), generated(op.span()));
        Expr::Verbatim(match keep_order {
            true => quote_spanned!(span=> { #left #op #right; }),
            false => quote_spanned!(span=> match (#right) { #value => { #left #op #value; } }),
        })
    }
}

impl VisitMut for Rewriter {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.declare(&local.pat, None, local.init.as_ref().map(|init| &*init.expr));
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let has_message =
            matches!(&*syntax::last_name(&call.path), "panic" | "print" | "println" | "reject");
        if has_message && let Ok(mut message) = call.parse_body::<Message>() {
            message.arguments.iter_mut().for_each(|(_, value)| self.visit_expr_mut(value));
            // The CPU device may rerun a launch, which must not print again.
            if let Some(name) = call.path.segments.last_mut().map(|segment| &mut segment.ident)
                && (name == "print" || name == "println")
            {
                message.surround("", if name == "println" { "\n" } else { "" });
                *name = Ident::new("print", name.span());
                let runtime = runtime::path();
                call.tokens = quote!("{}", #runtime::format_output(::core::format_args!(#message)));
                return;
            }
            call.tokens = message.into_token_stream();
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::Index(_) | Expr::Field(_) if is_element(expr) => {
                self.rewrite_access(expr, Access::Get)
            }
            Expr::Index(_) => self.keep_native_indexing(expr),
            Expr::Reference(borrow) if borrow.mutability.is_some() => {
                self.keep_native_indexing(&mut borrow.expr)
            }
            Expr::MethodCall(call) if self.is_plain_mutable(&call.receiver) => {
                self.keep_native_indexing(&mut call.receiver);
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Assign(assignment) => {
                self.rewrite_assignee(&mut assignment.left);
                self.visit_expr_mut(&mut assignment.right);
            }
            Expr::Binary(binary) if assigns(&binary.op) && is_element(&binary.left) => {
                *expr = self.rewrite_compound_assignment(binary);
            }
            Expr::ForLoop(for_loop) => {
                self.declare(&for_loop.pat, None, Some(&for_loop.expr));
                for_loop.attrs.retain(|attribute| !is_unroll(attribute));
                visit_mut::visit_expr_for_loop_mut(self, for_loop);
            }
            Expr::While(syn::ExprWhile { attrs, .. }) | Expr::Loop(syn::ExprLoop { attrs, .. }) => {
                attrs.retain(|attribute| !is_unroll(attribute));
                visit_mut::visit_expr_mut(self, expr);
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}
