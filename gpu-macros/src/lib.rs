//! The macros of `gpu-runtime`, which re-exports and documents them.
//!
//! A marked function leaves here three times: as the Rust that the CPU runs (`host`), as a template
//! with placeholders for types, constants and callees, and as a never-run *witness* from which
//! rustc infers what fills them (both from `lower`). The last two are in a hidden *companion*
//! function with the same signature (`companion`).

mod bounds;
mod companion;
mod conditional;
mod desugar;
mod errors;
mod host;
mod hygiene;
mod intrinsic;
mod items;
mod lower;
mod message;
mod nesting;
mod overflow;
mod runtime;
mod syntax;
mod uniformity;

use errors::Errors;
use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;

/// Turns a function into a kernel that the host can launch.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item.clone(), item, |item, errors| items::kernel::expand(options.into(), item, errors))
}

/// Lets kernels use a function, struct, enum, trait or impl.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item.clone(), item, |item, errors| items::expand_device(options.into(), item, errors))
}

/// Makes a closure, with the values that it captures, into a kernel argument.
#[proc_macro]
pub fn device_fn(closure: TokenStream) -> TokenStream {
    let expansion = expand(closure, TokenStream::new(), items::closure::expand);
    let expansion = Tokens::from(expansion);
    quote::quote!({ #expansion }).into()
}

/// Runs one macro and reports all of its errors. If it cannot go on, `fallback` is emitted, so
/// that the rest of the user's crate still resolves.
fn expand(
    input: TokenStream,
    fallback: TokenStream,
    run: impl FnOnce(Tokens, &mut Errors) -> syn::Result<Tokens>,
) -> TokenStream {
    runtime::find();
    let mut errors = Errors::default();
    let input = Tokens::from(input);
    let output = nesting::check(&input)
        .and_then(|()| run(hygiene::free_labels(input), &mut errors))
        .unwrap_or_else(|error| {
            errors.push(error);
            fallback.into()
        });
    let mut tokens = errors.into_tokens();
    tokens.extend(output);
    tokens.into()
}
