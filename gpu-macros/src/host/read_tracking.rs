//! Instruments the calls in which the standard library reads or borrows the elements of a slice, so
//! that the CPU device tracks those reads too. Method names are only a heuristic: on other types
//! the instrumentation is a no-op.

use crate::hygiene::{generated, private};
use crate::runtime;
use crate::syntax::{self, as_ident, is_range, is_rest, name, ungroup};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::HashSet;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprMethodCall, Pat, Stmt, parse_quote};

/// Methods that return an iterator and read no item.
const ADAPTERS: [&str; 9] =
    ["iter", "into_iter", "rev", "step_by", "enumerate", "zip", "take", "skip", "chain"];

/// Methods that consume an iterator and read its items. `SEARCHES` only borrow it.
const CONSUMERS: [&str; 17] = [
    "map",
    "filter",
    "filter_map",
    "take_while",
    "copied",
    "cloned",
    "fold",
    "reduce",
    "for_each",
    "sum",
    "product",
    "min",
    "max",
    "min_by",
    "max_by",
    "min_by_key",
    "max_by_key",
];
const SEARCHES: [&str; 4] = ["any", "all", "find", "position"];

/// Methods that return one element, with their argument counts.
const ACCESSORS: [(&str, usize); 7] = [
    ("get", 1),
    ("get_unchecked", 1),
    ("nth", 1),
    ("first", 0),
    ("last", 0),
    ("next", 0),
    ("next_back", 0),
];

/// Instruments `body`, and returns whether it changed.
pub fn instrument(body: &mut Block) -> bool {
    let mut instrumenter = Instrumenter::default();
    instrumenter.visit_block_mut(body);
    instrumenter.is_instrumented
}

#[derive(Default)]
struct Instrumenter {
    /// The variables that hold the result of an adapter.
    iterators: HashSet<String>,
    is_instrumented: bool,
}

fn is_adapter(expr: &Expr) -> bool {
    matches!(ungroup(expr), Expr::MethodCall(call) if ADAPTERS.contains(&&*name(&call.method)))
}

/// Whether `expr` can be evaluated once more with no effect.
fn is_repeatable(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_repeatable(&field.base),
        Expr::Reference(borrow) => borrow.mutability.is_none() && is_repeatable(&borrow.expr),
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => is_repeatable(expr),
        Expr::Index(index) => is_repeatable(&index.expr) && is_repeatable_number(&index.index),
        _ => false,
    }
}

fn is_repeatable_number(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Range(range) => range.start.iter().chain(&range.end).all(|e| is_repeatable_number(e)),
        Expr::Cast(cast) => is_repeatable_number(&cast.expr),
        Expr::Binary(binary) => {
            syntax::get_operator(&binary.op).is_some_and(|(_, assigns)| !assigns)
                && is_repeatable_number(&binary.left)
                && is_repeatable_number(&binary.right)
        }
        Expr::MethodCall(call) => call.method == "len" && is_repeatable(&call.receiver),
        other => is_repeatable(other),
    }
}

/// Whether `expr` is syntactically a slice.
fn is_slice(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Reference(borrow) => is_slice(&borrow.expr),
        Expr::Index(index) => is_range(&index.index),
        _ => false,
    }
}

/// Returns `expr` without its outer `&` and `&mut`.
fn strip_borrows(expr: &Expr) -> &Expr {
    match ungroup(expr) {
        Expr::Reference(borrow) => strip_borrows(&borrow.expr),
        other => other,
    }
}

/// Returns `ReadTracker(value).method()`. A fault in that call reports the line of `span`.
fn wrap_in_tracker(value: &Expr, method: &str, span: Span) -> Expr {
    let (runtime, method) = (runtime::path_at(value.span()), Ident::new(method, span));
    syn::parse_quote_spanned!(span=> #runtime::ReadTracker(#value).#method())
}

/// Returns a statement that tracks a read of all of `slice`.
fn track_whole_slice(slice: &Expr, span: Span) -> Option<TokenStream> {
    let slice = Some(strip_borrows(slice)).filter(|slice| is_repeatable(slice))?;
    let slice = quote_spanned!(generated(span)=> (#slice));
    Some(quote_spanned!(span=> #slice.__read();))
}

/// Returns a statement that tracks reads of the elements of `scrutinee` that a slice pattern binds.
fn track_pattern(pattern: &Pat, scrutinee: &Expr) -> Option<TokenStream> {
    let slice = match pattern {
        Pat::Reference(inner) => return track_pattern(&inner.pat, scrutinee),
        Pat::Slice(slice) if is_repeatable(scrutinee) => slice,
        _ => return None,
    };
    let rest =
        slice.elems.iter().position(is_rest).map_or(quote!(None), |index| quote!(Some(#index)));
    let parts = slice.elems.iter().filter(|part| !is_rest(part));
    let is_bound = parts.map(|part| !matches!(part, Pat::Wild(_)));
    let span = slice.bracket_token.span.open();
    let scrutinee = quote_spanned!(generated(span)=> (#scrutinee));
    Some(
        quote_spanned!(span=> #scrutinee.__match(&[#(#is_bound),*], ::core::option::Option::#rest);),
    )
}

impl Instrumenter {
    fn instrument_method_call(&mut self, call: &mut ExprMethodCall) {
        let (method, span) = (name(&call.method), call.method.span());
        let is_stored = as_ident(&call.receiver).is_some_and(|v| self.iterators.contains(&name(v)));
        let (receiver, is_search) = (&call.receiver, SEARCHES.contains(&&*method));
        if is_stored && is_search {
            *call.receiver = wrap_in_tracker(&parse_quote!(&mut #receiver), "__items", span);
        } else if (is_stored || is_adapter(receiver))
            && (is_search || CONSUMERS.contains(&&*method))
        {
            *call.receiver = wrap_in_tracker(receiver, "__items", span);
        } else if let ("partition_point", Some(Expr::Closure(predicate))) =
            (&*method, call.args.first_mut())
            && let Some(input) = predicate.inputs.first_mut()
        {
            let input = if let Pat::Type(typed) = input { &mut *typed.pat } else { input };
            let element = private("element");
            let pattern = std::mem::replace(input, parse_quote!(#element));
            let (read, body) =
                (wrap_in_tracker(&parse_quote!(#element), "__element", span), &predicate.body);
            *predicate.body = parse_quote!({ let #pattern = #read; #body });
        } else {
            return;
        }
        self.is_instrumented = true;
    }

    /// Returns the tracking statements to insert before `expr`.
    fn collect_reads_before(expr: &Expr) -> TokenStream {
        let track_condition = |condition: &Expr| match ungroup(condition) {
            Expr::Let(binding) => track_pattern(&binding.pat, &binding.expr),
            _ => None,
        };
        let reads = match expr {
            Expr::MethodCall(call) if call.args.len() == 1 => match &*name(&call.method) {
                "contains" => vec![track_whole_slice(&call.receiver, call.method.span())],
                "copy_from_slice" => vec![track_whole_slice(&call.args[0], call.method.span())],
                _ => Vec::new(),
            },
            Expr::Binary(syn::ExprBinary {
                left,
                op: op @ (BinOp::Eq(_) | BinOp::Ne(_)),
                right,
                ..
            }) if is_slice(left) || is_slice(right) => {
                vec![track_whole_slice(left, op.span()), track_whole_slice(right, op.span())]
            }
            Expr::If(branch) => vec![track_condition(&branch.cond)],
            Expr::Match(branch) => branch
                .arms
                .iter()
                .map(|arm| track_pattern(crate::syntax::split_guard(arm).0, &branch.expr))
                .collect(),
            _ => Vec::new(),
        };
        reads.into_iter().flatten().collect()
    }
}

impl VisitMut for Instrumenter {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_block_mut(&mut self, block: &mut Block) {
        for mut statement in std::mem::take(&mut block.stmts) {
            if let Stmt::Local(syn::Local { pat, init: Some(init), .. }) = &statement
                && let Some(read) = track_pattern(pat, &init.expr)
            {
                block.stmts.push(parse_quote!(#read));
                self.is_instrumented = true;
            }
            self.visit_stmt_mut(&mut statement);
            block.stmts.push(statement);
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        visit_mut::visit_local_mut(self, local);
        if let Pat::Ident(binding) = &local.pat {
            match local.init.as_ref().is_some_and(|init| is_adapter(&init.expr)) {
                true => self.iterators.insert(name(&binding.ident)),
                false => self.iterators.remove(&name(&binding.ident)),
            };
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr_mut(&mut repeat.expr),
            _ => {}
        }
        let reads = Self::collect_reads_before(expr);
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::ForLoop(for_loop) if !is_range(&for_loop.expr) => {
                *for_loop.expr = wrap_in_tracker(&for_loop.expr, "__items", for_loop.in_token.span);
                self.is_instrumented = true;
            }
            Expr::MethodCall(call)
                if ACCESSORS.contains(&(&name(&call.method), call.args.len())) =>
            {
                let span = call.method.span();
                *expr = wrap_in_tracker(expr, "__element", span);
                self.is_instrumented = true;
            }
            Expr::MethodCall(call) => self.instrument_method_call(call),
            _ => {}
        }
        if !reads.is_empty() {
            *expr = syn::parse_quote_spanned!(generated(expr.span())=> { #reads #expr });
            self.is_instrumented = true;
        }
    }
}
