//! The macros that are left after `desugar`. Their text never enters the CUDA source: the device
//! records the values, and the host formats them.

use super::{Lowerer, Value, types};
use crate::hygiene::private;
use crate::message::Message;
use crate::syntax::{last_name, ungroup};
use gpu_compiler::describe::Placeholder;
use gpu_compiler::ir::ReportKind;
use gpu_compiler::template;
use quote::quote;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Expr, Lit, Macro, Token, Type};

/// The most values in one message, which travel as a tuple.
const MAX_VALUES: usize = 12;

impl Lowerer<'_> {
    pub(super) fn lower_macro(&mut self, call: &Macro) -> Value {
        let lowered = match last_name(&call.path).as_str() {
            "shared" => self.lower_shared(call),
            "panic" => self.lower_report(call, ReportKind::Panic),
            "reject" => self.lower_report(call, ReportKind::Reject),
            "print" | "println" => self.lower_report(call, ReportKind::Print),
            "vec" | "format" => Err(syn::Error::new_spanned(&call.path, types::HEAP)),
            "eprint" | "eprintln" | "dbg" | "write" | "writeln" => Err(syn::Error::new_spanned(
                &call.path,
                "device code prints only to the standard output; write `println!`",
            )),
            other => Err(syn::Error::new_spanned(
                &call.path,
                format!(
                    "#[kernel] and #[device] cannot see inside `{other}!`; use a #[device] function, or let the macro define the whole function"
                ),
            )),
        };
        lowered.unwrap_or_else(|error| {
            self.errors.push(error);
            Value::new(quote!(()), template::Expr::Unit, call.span())
        })
    }

    fn lower_shared(&mut self, call: &Macro) -> syn::Result<Value> {
        let (ty, _, length) = call.parse_body_with(|input: ParseStream| {
            Ok((input.parse::<Type>()?, input.parse::<Token![;]>()?, input.parse::<Expr>()?))
        })?;
        let (slot, span) = (self.slots.add(ty.span()), call.path.span());
        let (count, length) =
            self.probe_constant(&syn::parse_quote!(__rt::length(const { #length })), span);
        let expr = template::Expr::Shared {
            element: self.get_type(slot),
            length,
            location: self.add_location(span),
        };
        Ok(Value::new(quote!(__rt::shared_witness::<#ty>(#slot, #count)), expr, span))
    }

    fn lower_report(&mut self, call: &Macro, kind: ReportKind) -> syn::Result<Value> {
        let span = call.path.span();
        let mut message: Message = call.parse_body()?;
        if last_name(&call.path) == "println" {
            message.surround("", "\n");
        }
        // Text stays with the format; the rest comes from the device.
        let is_text = |expr: &Expr| matches!(ungroup(expr), Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_) | Lit::Char(_)));
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for (_, argument) in message.arguments.iter_mut().filter(|(_, argument)| !is_text(argument))
        {
            values.push(self.lower_shown(argument));
            let name = private(&format!("value_{}", names.len()));
            *argument = syn::parse_quote!(#name);
            names.push(name);
        }
        if names.len() > MAX_VALUES {
            let message =
                format!("a message in device code shows at most {MAX_VALUES} values; split it");
            return Err(syn::Error::new_spanned(call, message));
        }
        let mut values = self.create_tuple(values, None, span);
        let slots @ [slot, _] = [self.slots.add(span), self.get_slot(&mut values)];
        let (Value { witness, expr, .. }, end) =
            (values, (kind == ReportKind::Panic).then(|| quote!(loop {})));
        let witness = quote!(({ __rt::formatter(#slot, #witness, |(#(#names,)*)| ::std::format!(#message)); #end }));
        let message = self.add_filled(quote!(push_message), &slots, Placeholder::Unknown, span);
        let expr = template::Expr::Report {
            kind,
            message,
            values: Box::new(expr),
            location: self.add_location(span),
        };
        Ok(Value::new(witness, expr, span))
    }

    /// The value behind any references.
    fn lower_shown(&mut self, expr: &Expr) -> Value {
        let Value { witness, expr, span, .. } = self.lower_value(expr);
        let method = syn::Ident::new("shown_on_device", span);
        Value::new(
            quote!(#witness.#method()),
            template::Expr::Referent { value: Box::new(expr) },
            span,
        )
    }
}
