//! Rewrites the standard macros in terms of `panic!` and `print!`, so that later passes see
//! every expression and meet few macros. A `#[cfg]` that `conditional` could not reach is
//! rejected.

use crate::errors::Errors;
use crate::hygiene::{generated, private};
use crate::message::Message;
use crate::syntax::last_name;
use quote::quote_spanned;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Macro, Pat, Stmt, Token};

pub fn block(body: &mut Block, errors: &mut Errors) {
    Desugar(errors).visit_block_mut(body);
}

struct Desugar<'a>(&'a mut Errors);

impl VisitMut for Desugar<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    // rustc tests the condition only after this macro, and would take the code from the CPU alone.
    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
            self.0.add(
                attribute,
                "#[cfg] cannot stand inside a macro call in device code; write `if cfg!(..)`",
            );
        }
    }

    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        if let Stmt::Macro(call) = stmt {
            let expr = syn::ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() };
            *stmt = Stmt::Expr(Expr::Macro(expr), call.semi_token);
        }
        visit_mut::visit_stmt_mut(self, stmt);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // The arms for these do not descend, and so would miss their attributes.
        if let Expr::Const(syn::ExprConst { attrs, .. })
        | Expr::Group(syn::ExprGroup { attrs, .. })
        | Expr::Macro(syn::ExprMacro { attrs, .. }) = expr
        {
            attrs.iter_mut().for_each(|attribute| self.visit_attribute_mut(attribute));
        }
        match expr {
            Expr::Const(_) => {}
            // rustc forgets these invisible brackets; syn prints real ones where they are needed.
            Expr::Group(group) => {
                *expr = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
                self.visit_expr_mut(expr);
            }
            Expr::Macro(call) => match self.rewrite(&call.mac) {
                Ok(Some(rewritten)) => *expr = rewritten,
                Ok(None) => {}
                Err(error) => {
                    self.0.push(error);
                    *expr = syn::parse_quote!(::core::panic!("invalid macro call"));
                }
            },
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

impl Desugar<'_> {
    fn rewrite(&mut self, call: &Macro) -> syn::Result<Option<Expr>> {
        let name = last_name(&call.path);
        let span = generated(call.path.span());
        let tokens = match name.as_str() {
            "panic" => self.panic(call, call.parse_body()?, "explicit panic", ""),
            "unreachable" => self.prefixed_panic(call, "internal error: entered unreachable code")?,
            "todo" => self.prefixed_panic(call, "not yet implemented")?,
            "unimplemented" => self.prefixed_panic(call, "not implemented")?,
            "print" | "println" | "reject" => {
                let (path, mut message) = (&call.path, call.parse_body()?);
                self.visit_message(&mut message);
                quote_spanned!(call.path.span()=> #path!(#message))
            }
            "matches" => call.parse_body_with(|input: ParseStream| {
                let value = self.argument(input)?;
                let pattern = Pat::parse_multi_with_leading_vert(input)?;
                let guard = input.parse::<Option<Token![if]>>()?.map(|_| self.argument(input));
                let guard = guard.transpose()?.into_iter();
                input.parse::<Option<Token![,]>>()?;
                Ok(quote_spanned!(span=> match (#value) { #pattern #(if #guard)* => true, _ => false }))
            })?,
            "cfg" => quote_spanned!(span=> const { #call }),
            _ => {
                let check = match name.trim_start_matches("debug_") {
                    "assert" => self.assert(call)?,
                    "assert_eq" => self.compare(call, quote_spanned!(span=> ==))?,
                    "assert_ne" => self.compare(call, quote_spanned!(span=> !=))?,
                    _ => return Ok(None),
                };
                match name.starts_with("debug_") {
                    true => quote_spanned!(span=> if const { ::core::cfg!(debug_assertions) } { #check }),
                    false => check,
                }
            }
        };
        syn::parse2(tokens).map(Some)
    }

    fn argument(&mut self, input: ParseStream) -> syn::Result<Expr> {
        let mut expr = input.parse()?;
        self.visit_expr_mut(&mut expr);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        Ok(expr)
    }

    fn visit_message(&mut self, message: &mut Message) {
        for (_, value) in &mut message.arguments {
            self.visit_expr_mut(value);
        }
    }

    /// A `panic!` at the line of `call`, with `default` if there is no message, and else with
    /// `prefix` before it.
    fn panic(
        &mut self,
        call: &Macro,
        mut message: Message,
        default: &str,
        prefix: &str,
    ) -> proc_macro2::TokenStream {
        self.visit_message(&mut message);
        match message.is_absent {
            true => message.format = Message::text(default, call.path.span()).format,
            false => message.surround(prefix, ""),
        }
        quote_spanned!(call.path.span()=> ::core::panic!(#message))
    }

    fn prefixed_panic(
        &mut self,
        call: &Macro,
        text: &str,
    ) -> syn::Result<proc_macro2::TokenStream> {
        Ok(self.panic(call, call.parse_body()?, text, &format!("{text}: ")))
    }

    fn assert(&mut self, call: &Macro) -> syn::Result<proc_macro2::TokenStream> {
        let (condition, message) =
            call.parse_body_with(|input: ParseStream| Ok((self.argument(input)?, input.parse()?)))?;
        let default =
            format!("assertion failed: {}", call.tokens.to_string().trim_end_matches(','));
        let panic = self.panic(call, message, &default, "");
        Ok(quote_spanned!(generated(call.path.span())=> if !(#condition) { #panic }))
    }

    fn compare(
        &mut self,
        call: &Macro,
        op: proc_macro2::TokenStream,
    ) -> syn::Result<proc_macro2::TokenStream> {
        let (a, b, mut message): (_, _, Message) = call.parse_body_with(|input: ParseStream| {
            Ok((self.argument(input)?, self.argument(input)?, input.parse()?))
        })?;
        let colon = if message.is_absent { "" } else { ": " };
        let before = format!("assertion `left {op} right` failed{colon}");
        message.surround(&before, "\n  left: {left_:?}\n right: {right_:?}");
        let [left, right] = ["left_", "right_"].map(private);
        for side in [&left, &right] {
            message.arguments.push((Some(side.clone()), syn::parse_quote!(*#side)));
        }
        let panic = self.panic(call, message, "", "");
        Ok(quote_spanned!(generated(call.path.span())=> match (&(#a), &(#b)) {
            (#left, #right) => if !(*#left #op *#right) { #panic }
        }))
    }
}
