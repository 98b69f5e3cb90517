//! What each kind of marked item expands to.

pub mod closure;
mod comparisons;
mod data;
mod function;
mod impls;
pub mod kernel;
pub mod shadowing;
mod traits;

use crate::errors::Errors;
use crate::{conditional, runtime};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Item;

pub fn expand_device(
    options: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> syn::Result<TokenStream> {
    if options.to_string() == "decoy" {
        return Ok(shadowing::expand_decoys(syn::parse2(item)?));
    }
    // The runtime describes the standard library's items with `#[device(standard)]`, which
    // emits the companions alone.
    let is_standard = options.to_string() == "standard";
    if !options.is_empty() && !is_standard {
        errors.add(options, "#[device] takes no options; write it bare");
    }
    let (item, root) = (syn::parse2(item)?, runtime::root(Span::call_site()));
    if let Some(copies) = conditional::split_item(quote!(#[#root::device]), &item, errors) {
        return Ok(copies);
    }
    match item {
        Item::Fn(item) => Ok(function::expand(item, is_standard, errors)),
        Item::Struct(item) => Ok(data::expand(&item.into(), is_standard, errors)),
        Item::Enum(item) => Ok(data::expand(&item.into(), is_standard, errors)),
        Item::Trait(item) => Ok(traits::expand(item, is_standard, errors)),
        Item::Impl(item) => Ok(impls::expand(item, is_standard, errors)),
        Item::Const(_) | Item::Static(_) | Item::Type(_) => Err(syn::Error::new(
            Span::call_site(),
            "kernels can use constants and type aliases as they are; remove #[device]",
        )),
        _ => Err(syn::Error::new(
            Span::call_site(),
            "#[device] goes on a function, struct, enum, trait or impl; mark each of them",
        )),
    }
}

/// A macro named like a function or type whose name has the other's conventional case, by which a
/// witness recognizes it.
fn create_case_marker(name: &syn::Ident, visibility: &syn::Visibility) -> TokenStream {
    let (runtime, hidden) = (runtime::path(), crate::companion::hidden());
    quote!(#hidden #visibility use #runtime::select_first as #name;)
}
