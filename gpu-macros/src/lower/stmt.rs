//! Blocks and statements.

use super::{Lowerer, Value, types};
use crate::hygiene::private;
use crate::syntax::{as_binding, get_first_span};
use gpu_compiler::template::{self, Statement};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::Visit;
use syn::{Block, Expr, Item, Local, Pat, Stmt};

/// Shadows the variables that have the name of a `const`, or of a `use .. as`.
struct Shadower<'a>(&'a mut super::scope::Scope);

impl Visit<'_> for Shadower<'_> {
    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.0.shadow(&item.ident);
    }

    fn visit_use_rename(&mut self, import: &syn::UseRename) {
        self.0.shadow(&import.rename);
    }
}

impl Lowerer<'_> {
    /// `lower_last` lowers the expression that gives the block's value.
    pub(super) fn lower_block(
        &mut self,
        block: &Block,
        lower_last: fn(&mut Self, &Expr) -> Value,
    ) -> Value {
        let (depth, span) = (self.scope.depth(), block.brace_token.span.open());
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                Shadower(&mut self.scope).visit_item(item);
            }
        }
        let outer_chunks = std::mem::take(&mut self.slots.chunks);
        let (mut witnesses, mut statements) = (Vec::new(), Vec::new());
        let (mut tail, mut tail_span) = (template::Expr::Unit, block.brace_token.span.close());
        for (index, statement) in block.stmts.iter().enumerate() {
            let witness = match statement {
                Stmt::Expr(last, None) if index + 1 == block.stmts.len() => {
                    let value = lower_last(self, last);
                    (tail, tail_span) = (value.expr, get_first_span(last));
                    value.witness
                }
                _ => self.lower_statement(statement, &mut statements),
            };
            witnesses.push((witness, std::mem::take(&mut self.slots.chunks)));
        }
        self.scope.leave(depth);
        self.slots.chunks = outer_chunks;
        let (witness, location) =
            (self.slots.join_statements(witnesses), self.add_location(tail_span));
        let expr =
            template::Expr::Block { label: None, statements, tail: Box::new(tail), location };
        Value::new(quote!(({ #witness })), expr, span)
    }

    /// Adds `statement` to `statements`, and returns its witness.
    fn lower_statement(
        &mut self,
        statement: &Stmt,
        statements: &mut Vec<Statement>,
    ) -> TokenStream {
        match statement {
            Stmt::Local(local) => self.lower_let(local, statements),
            Stmt::Expr(expr, _) => {
                let location = self.add_location(get_first_span(expr));
                let Value { witness, expr: value, .. } = self.lower_tail(expr);
                statements.push(Statement::Evaluate { value, location });
                quote!(#witness;)
            }
            Stmt::Item(item @ (Item::Const(_) | Item::Use(_) | Item::Type(_))) => {
                self.evidence.has_imports |= matches!(item, Item::Use(_));
                quote!(#item)
            }
            other => {
                let message = "only `const`, `type` and `use` items can stand in device code; move this out and mark it #[device]";
                self.reject(other, message).witness
            }
        }
    }

    /// The pattern, and `: Type` if it has that.
    pub(super) fn split_annotation<'p>(
        &mut self,
        pattern: &'p Pat,
    ) -> (&'p Pat, Option<TokenStream>) {
        let Pat::Type(syn::PatType { pat, ty, .. }) = pattern else {
            return (pattern, None);
        };
        types::Checker(self.errors).visit_type(ty);
        (pat, Some(quote!(: #ty)))
    }

    fn lower_let(&mut self, local: &Local, statements: &mut Vec<Statement>) -> TokenStream {
        let (pattern, annotation) = self.split_annotation(&local.pat);
        let Some(init) = &local.init else {
            let Some(syn::PatIdent { ident, .. }) = as_binding(pattern) else {
                return self
                    .reject(
                        pattern,
                        "declare each variable with its own `let`, or give the pattern a value",
                    )
                    .witness;
            };
            let (mut variable, slot) =
                (self.scope.create_variable(ident, true), self.slots.add(ident.span()));
            statements
                .push(Statement::Declare { variable: variable.index, ty: self.get_type(slot) });
            variable.slot = Some(slot);
            self.scope.declare(variable);
            return quote!(let #ident #annotation; __rt::at(#slot, &#ident););
        };
        let location = match init.diverge {
            Some(_) => self.add_marked_location(local.let_token.span, &init.expr),
            None => self.add_location(local.let_token.span),
        };
        let mut value = match annotation {
            // The annotation may coerce the value, and the pattern sees the result.
            Some(annotation) => {
                let Value { witness, expr, span, .. } = self.lower_annotated(&init.expr);
                let (slot, typed) = (self.slots.add(span), private("typed"));
                let expr = template::Expr::Typed { ty: self.get_type(slot), value: Box::new(expr) };
                let witness =
                    quote!(({ let #typed #annotation = #witness; __rt::id(#slot, #typed) }));
                Value::new(witness, expr, span).with_slot(slot)
            }
            None => self.lower_argument(&init.expr),
        };
        let otherwise = init.diverge.as_ref().map(|(_, otherwise)| self.lower_tail(otherwise));
        let (otherwise_witness, otherwise) = otherwise.map(|own| (own.witness, own.expr)).unzip();
        let role = self.get_role(&init.expr);
        let (pattern, witness) = self.bind_pattern(pattern, &mut value, role, otherwise_witness);
        statements.push(Statement::Let { pattern, value: value.expr, otherwise, location });
        witness
    }

    /// The value of a `let` with a type. Control flow needs no slot of its own there.
    fn lower_annotated(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::If(_) | Expr::Match(_) | Expr::Loop(_) => self.lower_tail(expr),
            _ => self.lower_value(expr),
        }
    }
}
