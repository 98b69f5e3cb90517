//! The device's counterparts of `#[derive(PartialEq, PartialOrd)]`, written as device code.

use super::data::{Case, derives, discriminant, is_fieldless};
use crate::errors::Errors;
use crate::hygiene::private;
use crate::syntax::mentions;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, DeriveInput, parse_quote};

pub fn expand(item: &DeriveInput, cases: &[Case], errors: &mut Errors) -> TokenStream {
    let (equal, ordering, order) =
        (quote!(::core::cmp::Ordering::Equal), quote!(::core::cmp::Ordering), private("order"));
    let pairs = |case: &Case| {
        (case.pattern("left"), case.pattern("right"), case.names("left"), case.names("right"))
    };
    let mut counterparts = Vec::new();
    if derives(item, "PartialEq") {
        let arms = cases
            .iter()
            .map(pairs)
            .map(|(a, b, left, right)| quote!((#a, #b) => true #(&& *#left == *#right)*,));
        let body = quote!(match (self, other) { #(#arms)* _ => false });
        counterparts
            .push((quote!(PartialEq), quote!(fn eq(&self, other: &Self) -> bool { #body })));
    }
    if derives(item, "PartialOrd") {
        let arms = cases.iter().map(pairs).map(|(a, b, left, right)| {
            quote!((#a, #b) => {
                #(match #left.partial_cmp(#right) { Some(#equal) => {} #order => return #order })*
                Some(#equal)
            })
        });
        let rank = |case: &Case| {
            let path = &case.path;
            quote!(#path { .. })
        };
        let ranks = cases.iter().map(rank).map(|case| quote!((#case, _) => Some(#ordering::Less), (_, #case) => Some(#ordering::Greater),));
        let body = match discriminant(item) {
            None => quote!(match (self, other) { #(#arms)* #(#ranks)* }),
            Some(_) if is_fieldless(cases) => {
                let is_unsigned = |a: &Attribute| {
                    a.path().is_ident("repr") && (mentions(a, "u64") || mentions(a, "usize"))
                };
                let wide =
                    if item.attrs.iter().any(is_unsigned) { quote!(u64) } else { quote!(i64) };
                quote!((*self as #wide).partial_cmp(&(*other as #wide)))
            }
            Some(first) => {
                errors.add(first, "the device orders variants that hold data as they are written; remove the discriminants, or `PartialOrd`");
                quote!(None)
            }
        };
        counterparts.push((
            quote!(PartialOrd),
            quote!(fn partial_cmp(&self, other: &Self) -> Option<#ordering> { #body }),
        ));
    }
    let implement = |(name, method): (TokenStream, TokenStream)| {
        let (mut generics, ident) = (item.generics.clone(), &item.ident);
        generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#name)));
        let (parameters, arguments, clause) = generics.split_for_impl();
        super::impls::expand(
            parse_quote!(impl #parameters #name for #ident #arguments #clause { #method }),
            true,
            errors,
        )
    };
    counterparts.into_iter().map(implement).collect()
}
