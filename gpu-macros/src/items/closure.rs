//! `device_fn!`: a closure as a function of two tuples, its captures and its arguments.

use crate::companion::Function;
use crate::desugar;
use crate::errors::Errors;
use crate::hygiene::{is_same_variable, private};
use crate::lower::{Context, Lowerer};
use crate::runtime;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Block, ExprClosure, Pat, ReturnType, Signature, parse_quote};

pub fn expand(input: TokenStream, errors: &mut Errors) -> syn::Result<TokenStream> {
    let closure: ExprClosure = syn::parse2(input).map_err(|error| {
        syn::Error::new(
            error.span(),
            "device_fn! takes a closure, such as `move |x: f32| x < limit`",
        )
    })?;
    let (mut patterns, mut types) = (Vec::new(), Vec::new());
    for input in &closure.inputs {
        let Pat::Type(typed) = input else {
            return Err(syn::Error::new_spanned(
                input,
                "give this parameter its type, as in `|x: f32|`",
            ));
        };
        patterns.push(&typed.pat);
        types.push(&typed.ty);
    }
    let result = match &closure.output {
        ReturnType::Type(_, ty) => quote!(#ty),
        ReturnType::Default => quote!(_),
    };
    let name = Ident::new("closure", closure.inputs_begin.span);
    let signature = |captures: &[Ident]| -> Signature {
        parse_quote!(fn #name((#(#captures,)*): _, (#(#patterns,)*): (#(#types,)*)) -> #result)
    };
    let body = &closure.body;
    let mut body: Block = parse_quote!({ #body });
    let captures = captures(&signature(&[]), body.clone());
    if let Some(this) = captures.iter().find(|capture| *capture == "self") {
        let message =
            "device_fn! cannot capture `self`; copy the fields that it needs into variables first";
        return Err(syn::Error::new_spanned(this, message));
    }
    let definition = Function::new(
        &mut Vec::new(),
        &signature(&captures),
        &mut body,
        Context::default(),
        errors,
    )
    .get_definition();
    let (runtime, lints) = (runtime::path(), crate::companion::lints());
    let [signature, parameters, result_slot] = ["signature", "parameters", "result"].map(private);
    let describe = quote!(|#signature| {
        let (#parameters, #result_slot) = #runtime::split_slot(#signature);
        #definition
    });
    Ok(quote! {
        #lints
        let closure = #runtime::device_fn((#(#captures,)*), |(#(#captures,)*), (#(#patterns,)*): (#(#types,)*)| -> #result #body, #describe);
        closure
    })
}

/// The variables that `body` takes from around it, found by a trial translation.
fn captures(signature: &Signature, mut body: Block) -> Vec<Ident> {
    desugar::block(&mut body, &mut Errors::default());
    let mut captures: Vec<Ident> = Vec::new();
    for variable in Lowerer::find_captures(signature, &body) {
        if !captures.iter().any(|known| is_same_variable(known, &variable)) {
            captures.push(variable);
        }
    }
    captures
}
