//! Traits. Each method gains a companion, which the impls fill in.

use crate::bounds;
use crate::companion::{self, Function};
use crate::errors::Errors;
use crate::lower::Context;
use crate::runtime;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemTrait, TraitItem, parse_quote};

/// A required method that only `#[device] impl` writes, so that a plain impl cannot override a
/// default method unseen. Its name is what the user reads in that error.
pub fn marker() -> TokenStream {
    quote!(fn mark_this_impl_with_the_device_attribute() where Self: ::core::marker::Sized)
}

pub fn expand(mut item: ItemTrait, is_standard: bool, errors: &mut Errors) -> TokenStream {
    let (runtime, hidden) = (runtime::path(), companion::hidden());
    let mut predicates = bounds::predicates(&item.generics);
    // With `Sized` on the companions alone, the host can still have `dyn Trait`.
    predicates.extend(
        (!is_standard).then(|| parse_quote!(Self: ::core::marker::Sized + #runtime::DeviceType)),
    );
    let operators = bounds::operators(&item.supertraits, &quote!(Self));
    item.supertraits.extend(operators);

    let names = (!is_standard).then(|| super::shadowing::method_names(&item));
    let mut companions = Vec::new();
    for member in &mut item.items {
        match member {
            TraitItem::Fn(method) => {
                let written = method.sig.clone();
                if is_standard {
                    method.sig = companion::without_self_type(&written);
                }
                companions.push(super::shadowing::mark_trait_receiver(method));
                let mut signature = companion::signature(&method.sig);
                signature.generics.make_where_clause().predicates.extend(predicates.clone());
                let companion = match &mut method.default {
                    Some(body) => Function::new(
                        &mut method.attrs,
                        &written,
                        body,
                        Context { is_free: false, is_standard },
                        errors,
                    )
                    .companion(&signature),
                    None => quote!(#signature;),
                };
                companions.push(TraitItem::Verbatim(quote!(#hidden #companion)));
            }
            TraitItem::Type(associated) => {
                let name = &associated.ident;
                let operators = bounds::operators(&associated.bounds, &quote!(Self::#name));
                associated.bounds.extend(operators);
                associated.bounds.push(parse_quote!(#runtime::DeviceType));
            }
            TraitItem::Const(_) => {}
            other => errors.add(
                other,
                "#[device] cannot see inside a macro; let the macro define the whole trait",
            ),
        }
    }
    if is_standard {
        item.items.retain(|member| !matches!(member, TraitItem::Fn(_)));
    } else {
        let marker = marker();
        companions.push(TraitItem::Verbatim(quote!(#hidden #marker;)));
    }
    item.items.extend(companions);
    quote!(#item #names)
}
