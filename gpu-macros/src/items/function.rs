//! Free functions. The companion goes on a struct of the same name, so one `use` imports both.

use crate::companion::{self, Function};
use crate::errors::Errors;
use crate::hygiene::private;
use crate::lower::Context;
use crate::syntax;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, Signature};

pub fn expand(mut item: ItemFn, is_standard: bool, errors: &mut Errors) -> TokenStream {
    let hidden = companion::hidden();
    let name = item.sig.ident.clone();
    let owner = if is_standard { TokenStream::new() } else { owner(&item.sig) };
    let companion = companion(&mut item, owner, is_standard, errors);
    let (visibility, real) = (&item.vis, (!is_standard).then_some(&item));
    let marker = syntax::is_capitalized(&syntax::name(&name))
        .then(|| super::create_case_marker(&name, visibility));
    quote! {
        #real
        #marker
        #hidden #visibility struct #name {}
        #companion
    }
}

/// Tells the definition which instance of the real function it belongs to, so that the compiler
/// can see a plain function that shadows it.
pub fn owner(signature: &Signature) -> TokenStream {
    let (name, turbofish) = (&signature.ident, syntax::turbofish(&signature.generics));
    let [real, parameters] = ["real", "parameters"].map(private);
    let arguments: Vec<_> =
        (0..signature.inputs.len()).map(|at| private(&format!("argument_{at}"))).collect();
    quote!(.item({
        let #real = __rt::Slot(__rt::PhantomData);
        if false {
            loop {}
            let (#(#arguments,)*) = __rt::of(#parameters);
            // SAFETY: this never runs.
            unsafe { __rt::id(#real, #name #turbofish)(#(#arguments),*) };
        }
        #real
    }))
}

/// Rewrites `item` for the host and returns the impl with its companion. `extend` is a chain of
/// calls to make on the definition.
pub fn companion(
    item: &mut ItemFn,
    extend: TokenStream,
    is_standard: bool,
    errors: &mut Errors,
) -> TokenStream {
    let function = Function::new(
        &mut item.attrs,
        &item.sig,
        &mut item.block,
        Context { is_free: true, is_standard },
        errors,
    )
    .with(extend);
    let signature =
        syn::Signature { ident: syn::parse_quote!(on_device), ..companion::signature(&item.sig) };
    let (hidden, name, companion) =
        (companion::hidden(), &item.sig.ident, function.companion(&signature));
    quote!(#hidden impl #name { pub #companion })
}
