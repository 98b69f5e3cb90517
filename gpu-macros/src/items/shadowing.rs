//! Emits the checks that no plain method shadows a device method. The runtime's
//! `describe::shadowing` and `standard::shadowing` explain how they work.

use crate::companion;
use crate::hygiene::generated;
use crate::runtime;
use crate::syntax::{self, mentions, ungroup_type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::visit_mut::VisitMut;
use syn::{
    DeriveInput, ImplItemFn, ItemImpl, ItemTrait, Path, Signature, TraitItem, TraitItemFn, Type,
    TypeParamBound, parse_quote,
};

fn mark_name(method: &Ident) -> Ident {
    format_ident!("__{}_is_marked", method)
}

#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    Value,
    Shared,
    Mutable,
}

impl Receiver {
    fn of(signature: &Signature) -> Option<Self> {
        signature.receiver()?;
        Some(match ungroup_type(&syntax::parameter_type(&signature.inputs[0])) {
            Type::Reference(reference) if reference.mutability.is_some() => Self::Mutable,
            Type::Reference(_) => Self::Shared,
            _ => Self::Value,
        })
    }
}

/// The names of the receiver markers of `method`, for `self` and for `&self`.
fn marker_names(method: &Ident) -> [Ident; 2] {
    [format_ident!("__{}_by_value", method), format_ident!("__{}_by_reference", method)]
}

/// The receiver marker of a method that takes `self` or `&self`, with `prefix` before its `fn`.
fn mark_receiver(signature: &Signature, prefix: TokenStream, clause: TokenStream) -> TokenStream {
    let [by_value, by_reference] = marker_names(&signature.ident);
    let name = match Receiver::of(signature) {
        Some(Receiver::Value) => by_value,
        Some(Receiver::Shared) => by_reference,
        Some(Receiver::Mutable) | None => return TokenStream::new(),
    };
    let receiver = quote!(self: ::core::pin::Pin<&Self>);
    quote!(#prefix fn #name<__Exempt>(#receiver, _: __Exempt) -> __Exempt #clause { loop {} })
}

/// The receiver marker of a trait's method.
pub fn mark_trait_receiver(method: &TraitItemFn) -> TraitItem {
    let hidden = companion::hidden();
    let clause = quote!(where Self: ::core::marker::Sized);
    TraitItem::Verbatim(mark_receiver(&method.sig, quote!(#hidden), clause))
}

/// The input of `check_receiver!` for a method. An operator's name has none, because
/// [`guard_method_call`] checks each of its calls.
fn describe_receiver(signature: &Signature) -> Option<TokenStream> {
    let name = &signature.ident;
    let receiver = match Receiver::of(signature).filter(|_| Operator::of_method(name).is_none())? {
        Receiver::Value => quote!(self),
        Receiver::Shared => quote!(&self),
        Receiver::Mutable => quote!(&mut self),
    };
    let markers = marker_names(name);
    Some(quote!([(#receiver) #name #(#markers)*]))
}

/// The items that show an inherent method to be marked, and the check of its receiver.
pub fn mark_method(method: &ImplItemFn) -> TokenStream {
    let (runtime, name, visibility) = (runtime::path(), mark_name(&method.sig.ident), &method.vis);
    let hidden = companion::hidden();
    let prefix = quote!(#hidden #visibility);
    let marker = mark_receiver(&method.sig, prefix.clone(), TokenStream::new());
    let is_borrowed = Receiver::of(&method.sig) != Some(Receiver::Value);
    let check = describe_receiver(&method.sig).filter(|_| is_borrowed).map(|receiver| {
        let name = format_ident!("__check_receiver_of_{}", method.sig.ident);
        quote!(#hidden fn #name() { #runtime::check_receiver!(direct Self, #receiver); })
    });
    quote!(#prefix const #name: #runtime::Marked<true> = #runtime::Marked; #marker #check)
}

/// Shows a type to be marked, and takes the names of the standard traits' methods that it has on
/// the device.
pub fn mark_type(item: &DeriveInput) -> TokenStream {
    let (runtime, ident) = (runtime::path(), &item.ident);
    let (parameters, arguments, clause) = item.generics.split_for_impl();
    let predicates = clause.map(|clause| &clause.predicates);
    let reserved = quote_spanned!(generated(ident.span())=>
        fn clone() {} fn from() {} fn into() {} fn partial_cmp() {}
    );
    quote! {
        impl #parameters #ident #arguments #clause {
            #[doc(hidden)]
            pub const __IS_MARKED: #runtime::Marked<true> = #runtime::Marked;
        }
        impl #parameters #runtime::Compound for #ident #arguments #clause {}
        impl #parameters #ident #arguments
        where for<'__never> #runtime::AMethodThatShadowsAStandardTraits: #runtime::RenameIt, #predicates
        { #reserved }
    }
}

/// A macro that hands the names of a trait's methods to its impls. It has the trait's name, so
/// that any path to the trait leads to it.
pub fn method_names(item: &ItemTrait) -> TokenStream {
    let methods = item.items.iter().filter_map(|member| match member {
        TraitItem::Fn(method) => Some(method),
        _ => None,
    });
    let is_simple = |method: &&TraitItemFn| !syntax::is_generic(&method.sig);
    let names = |method: &TraitItemFn| {
        let (name, mark) = (&method.sig.ident, mark_name(&method.sig.ident));
        quote!(#name #mark)
    };
    let receivers = methods.clone().filter_map(|method| describe_receiver(&method.sig));
    let (all, simple) = (methods.clone().map(names), methods.filter(is_simple).map(names));

    // Exported macros share their crate's root, so each needs a name of its own.
    let mut hasher = DefaultHasher::new();
    format!("{:?}", Span::call_site()).hash(&mut hasher);
    let unique = format_ident!("__methods_of_{}_{:x}", item.ident, hasher.finish());
    let export = matches!(item.vis, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let (runtime, hidden) = (runtime::path(), companion::hidden());
    let (visibility, name) = (&item.vis, &item.ident);
    quote! {
        #hidden #export
        macro_rules! #unique {
            ($($own:tt)*) => { #runtime::check_shadowing! { [#(#all)*] [#(#simple)*] [#(#receivers)*] $($own)* } };
        }
        #hidden #visibility use #unique as #name;
    }
}

/// The check of an impl.
pub struct Check {
    /// Statements for a function of the impl.
    pub inside: TokenStream,
    /// An item to stand where the trait is not in scope by being implemented.
    pub beside: TokenStream,
}

pub fn check(item: &ItemImpl, path: &Path) -> Check {
    struct Forever;
    impl VisitMut for Forever {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            *lifetime = parse_quote!('static);
        }
    }
    let mut names = path.clone();
    names.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    let mut this = ungroup_type(&item.self_ty);
    let receivers = match this {
        Type::Reference(syn::TypeReference { elem, .. }) => quote!(reference #elem),
        _ => quote!(direct Self),
    };
    let mut check = Check { inside: quote!(#names! { receivers #receivers }), beside: quote!() };
    while let Type::Reference(reference) = this {
        this = ungroup_type(&reference.elem);
    }
    let Some(segment) = syntax::type_segment(this) else { return check };
    let types = item.generics.type_params().map(|parameter| &parameter.ident);
    let constants = item.generics.const_params().map(|parameter| &parameter.ident);
    let parameters: Vec<_> = types.chain(constants).collect();
    if parameters.contains(&&segment.ident) || syntax::is_primitive(&segment.ident.to_string()) {
        return check;
    }
    if parameters.iter().any(|parameter| mentions(this, &parameter.to_string())) {
        check.inside.extend(quote!({ #names! { generic Self, #path } }));
    } else {
        let mut this = this.clone();
        Forever.visit_type_mut(&mut this);
        let hidden = companion::hidden();
        check.beside = quote!(#hidden const _: () = { #names! { concrete #this } };);
    }
    check
}

/// Expands `#[device(decoy)]`: replaces each method of a trait with a companion that takes part in
/// method resolution, and whose call is an error.
pub fn expand_decoys(mut item: ItemTrait) -> TokenStream {
    for member in std::mem::take(&mut item.items) {
        let TraitItem::Fn(mut method) = member else { continue };
        for input in &mut method.sig.inputs {
            if let syn::FnArg::Typed(parameter) = input {
                *parameter.ty = parse_quote!(impl ::core::marker::Sized);
            }
        }
        let (name, inputs) = (syntax::companion_name(&method.sig.ident), &method.sig.inputs);
        let runtime = runtime::path_at(name.span());
        let bound = quote_spanned!(name.span()=> Self: #runtime::StandardMethodOnDevice);
        item.items.push(TraitItem::Verbatim(quote! {
            fn #name<__R, __C>(#inputs) -> (__R, __C) where #bound { loop {} }
        }));
        item.items.push(mark_trait_receiver(&method));
    }
    let hidden = companion::hidden();
    quote!(#hidden #item)
}

/// An arithmetic trait of `core::ops`.
struct Operator {
    name: String,
    is_unary: bool,
    is_assignment: bool,
}

impl Operator {
    const NAMES: [&str; 12] = [
        "Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not",
    ];

    /// The operator whose trait or method has the name `stem`, followed by the suffix of a compound
    /// assignment if `is_assignment`.
    fn find(stem: &str, is_assignment: bool) -> Option<Self> {
        let name = Self::NAMES.into_iter().find(|name| name.eq_ignore_ascii_case(stem))?;
        let is_unary = matches!(name, "Neg" | "Not");
        let name = if is_assignment { format!("{name}Assign") } else { name.into() };
        (!(is_unary && is_assignment)).then_some(Self { name, is_unary, is_assignment })
    }

    fn of_method(method: &Ident) -> Option<Self> {
        let name = syntax::name(method);
        let stem = name.strip_suffix("_assign");
        Self::find(stem.unwrap_or(&name), stem.is_some()).filter(|_| name == name.to_lowercase())
    }
}

/// If `path` is an operator's trait, a bound that adds the decoy of its method. A bound makes the
/// method callable even where the trait is not in scope.
pub fn operator_decoy_bound(path: &Path) -> Option<TypeParamBound> {
    let name = syntax::last_name(path);
    let stem = name.strip_suffix("Assign");
    let operator = Operator::find(stem.unwrap_or(&name), stem.is_some())?;
    let (runtime, decoy) = (runtime::path(), format_ident!("{}", operator.name));
    (operator.name == name).then(|| parse_quote!(#runtime::operator_decoys::#decoy))
}

/// Returns `witness`, which calls the companion of `method`. If `method` has an operator's name, it
/// is wrapped in a block with a decoy that applies if the operator's trait is in scope.
pub fn guard_method_call(method: &Ident, witness: TokenStream) -> TokenStream {
    let Some(operator) = Operator::of_method(method) else { return witness };
    let (runtime, name) = (runtime::path(), format_ident!("{}", operator.name));
    let companion = syntax::companion_name(method);
    let receiver = if operator.is_assignment { quote!(&mut self) } else { quote!(self) };
    let [generic, parameter, argument] =
        [quote!(__Right), quote!(_: impl ::core::marker::Sized), quote!(())]
            .map(|tokens| (!operator.is_unary).then_some(tokens));
    quote!({
        const __IS_IN_SCOPE: bool = #runtime::is_operator_in_scope(&|mut probe| probe.#method(#argument));
        trait __ShadowingOperator<#generic> {
            fn #companion<__R, __C>(#receiver, #parameter) -> (__R, __C)
            where Self: #runtime::StandardMethodOnDevice { loop {} }
        }
        impl<__Left, #generic> __ShadowingOperator<#generic> for __Left
        where __Left: ::core::ops::#name<#generic> + #runtime::EnabledIf<__IS_IN_SCOPE> {}
        #witness
    })
}
