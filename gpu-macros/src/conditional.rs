//! `#[cfg]` and `#[cfg_attr]` inside a marked item.
//!
//! rustc tests these only after the macro has run. So the macro emits the item twice, with one
//! predicate taken as true and as false, and runs again on the copy that rustc keeps.

use crate::errors::Errors;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Item, Meta, Token};

/// The predicate of a `cfg`, or that of a `cfg_attr` with the attributes that it applies.
fn parse_condition(meta: &Meta) -> Option<(TokenStream, Option<Vec<Meta>>)> {
    let list = meta.require_list().ok()?;
    if list.path.is_ident("cfg") {
        return Some((list.tokens.clone(), None));
    }
    let parse = |input: ParseStream| {
        let mut predicate = TokenStream::new();
        while input.parse::<Option<Token![,]>>()?.is_none() {
            predicate.extend([input.parse::<TokenTree>()?]);
        }
        let attributes = Punctuated::<Meta, Token![,]>::parse_terminated(input)?;
        Ok((predicate, Some(attributes.into_iter().collect())))
    };
    list.path.is_ident("cfg_attr").then(|| list.parse_args_with(parse).ok()).flatten()
}

/// If `item` has a condition inside, its two copies, each marked with `attribute`.
pub fn split_item(attribute: TokenStream, item: &Item, errors: &mut Errors) -> Option<TokenStream> {
    struct Finder(Option<TokenStream>);
    impl Visit<'_> for Finder {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            if self.0.is_none() {
                self.0 = parse_condition(&attribute.meta).map(|(predicate, _)| predicate);
            }
        }
    }
    let mut finder = Finder(None);
    finder.visit_item(item);
    let predicate = finder.0?;
    let [enabled, disabled] = [true, false].map(|holds| {
        let mut copy = item.clone();
        Resolver { predicate: predicate.to_string(), holds, errors }.visit_item_mut(&mut copy);
        copy
    });
    Some(quote! {
        #[cfg(#predicate)] #attribute #enabled
        #[cfg(not(#predicate))] #attribute #disabled
    })
}

/// Applies the value of one predicate.
struct Resolver<'a> {
    predicate: String,
    holds: bool,
    errors: &'a mut Errors,
}

impl Resolver<'_> {
    fn is_enabled(&self, node: &impl ToTokens) -> bool {
        let parse = |input: ParseStream| {
            let attributes = Attribute::parse_outer(input)?;
            input.parse::<TokenStream>().map(|_| attributes)
        };
        let disables = |attribute: &Attribute| matches!(parse_condition(&attribute.meta), Some((own, None)) if own.to_string() == self.predicate);
        self.holds
            || !syn::parse::Parser::parse2(parse, node.to_token_stream())
                .unwrap_or_default()
                .iter()
                .any(disables)
    }

    fn retain<T: ToTokens>(&self, list: &mut Punctuated<T, Token![,]>) {
        if !list.iter().all(|node| self.is_enabled(node)) {
            *list = std::mem::take(list).into_iter().filter(|node| self.is_enabled(node)).collect();
        }
    }
}

/// Defines methods of `VisitMut` that remove the disabled nodes from one list of their argument.
macro_rules! retain_enabled {
    ($($method:ident: $ty:ident . $list:ident $kind:ident;)*) => {$(
        fn $method(&mut self, node: &mut syn::$ty) {
            retain_enabled!(@$kind self, node.$list);
            visit_mut::$method(self, node);
        }
    )*};
    (@vector $this:ident, $list:expr) => { $list.retain(|node| $this.is_enabled(node)) };
    (@punctuated $this:ident, $list:expr) => { $this.retain(&mut $list) };
}

impl VisitMut for Resolver<'_> {
    retain_enabled! {
        visit_block_mut: Block.stmts vector;
        visit_expr_match_mut: ExprMatch.arms vector;
        visit_item_impl_mut: ItemImpl.items vector;
        visit_item_trait_mut: ItemTrait.items vector;
        visit_item_enum_mut: ItemEnum.variants punctuated;
        visit_fields_named_mut: FieldsNamed.named punctuated;
        visit_fields_unnamed_mut: FieldsUnnamed.unnamed punctuated;
        visit_signature_mut: Signature.inputs punctuated;
        visit_pat_struct_mut: PatStruct.fields punctuated;
        visit_expr_struct_mut: ExprStruct.fields punctuated;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Call(syn::ExprCall { args: list, .. })
        | Expr::MethodCall(syn::ExprMethodCall { args: list, .. })
        | Expr::Array(syn::ExprArray { elems: list, .. })
        | Expr::Tuple(syn::ExprTuple { elems: list, .. }) = expr
        {
            self.retain(list);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        for attribute in std::mem::take(attributes) {
            match parse_condition(&attribute.meta)
                .filter(|(own, _)| own.to_string() == self.predicate)
            {
                None => attributes.push(attribute),
                Some((_, Some(applied))) if self.holds => {
                    attributes.extend(
                        applied.into_iter().map(|meta| Attribute { meta, ..attribute.clone() }),
                    );
                }
                Some((_, None)) if !self.holds => {
                    self.errors.add(
                        attribute,
                        "#[cfg] cannot stand here in device code; put it on the whole statement",
                    );
                }
                Some(_) => {}
            }
        }
    }
}
