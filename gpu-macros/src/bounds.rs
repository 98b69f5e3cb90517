//! The bounds that generic device code needs on top of the user's: that a type exists on the
//! device, and that the device has each operator that the user asked for.

use crate::runtime;
use crate::syntax::{self, first_type_argument, mentions, name, ungroup_type};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{
    BoundLifetimes, Generics, Path, Token, Type, TypeParamBound, WherePredicate, parse_quote,
};

pub type Bounds = Punctuated<TypeParamBound, Token![+]>;

const BINARY: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

/// If `path` is a standard trait with a counterpart on the device, that counterpart for the type `this`.
pub fn device_operator(path: &Path, this: &TokenStream) -> Option<TokenStream> {
    let segment = path.segments.last()?;
    let (runtime, ident) = (runtime::path(), &segment.ident);
    let other = first_type_argument(segment).map_or_else(|| this.clone(), |ty| quote!(#ty));
    match name(ident).as_str() {
        "Neg" | "Not" | "PartialEq" | "PartialOrd" | "From" => {}
        name if BINARY.contains(&name.trim_end_matches("Assign")) => {}
        _ => return None,
    }
    Some(quote!(#runtime::DeviceOp<#runtime::op::#ident, #other>))
}

/// The counterparts of the standard traits among `bounds`, and of their supertraits.
pub fn operators(bounds: &Bounds, this: &TokenStream) -> Bounds {
    let runtime = runtime::path();
    let mut counterparts = Bounds::new();
    for path in traits(bounds) {
        let implied: &[Path] = &match syntax::last_name(path).as_str() {
            "Eq" => vec![parse_quote!(PartialEq)],
            "PartialOrd" => {
                let arguments = path.segments.last().map(|last| &last.arguments);
                vec![parse_quote!(PartialEq #arguments), path.clone()]
            }
            "Ord" => {
                counterparts.push(parse_quote!(#runtime::DeviceOrd));
                vec![parse_quote!(PartialEq), parse_quote!(PartialOrd)]
            }
            "Into" => {
                let arguments = path.segments.last().map(|last| &last.arguments);
                counterparts.push(parse_quote!(#runtime::DeviceInto #arguments));
                vec![]
            }
            name if (BINARY.contains(&name) || matches!(name, "Neg" | "Not"))
                && !mentions(path, "Output") =>
            {
                counterparts.push(with_device_output(path));
                vec![path.clone()]
            }
            _ if is_iterator(path) => {
                counterparts.extend(get_iterator_counterparts(path));
                vec![]
            }
            _ => vec![path.clone()],
        };
        counterparts.extend(crate::items::shadowing::operator_decoy_bound(path));
        for counterpart in implied.iter().filter_map(|path| device_operator(path, this)) {
            counterparts.push(parse_quote!(#counterpart));
        }
    }
    counterparts
}

/// An operator's bound once more, with a result that exists on the device.
fn with_device_output(path: &Path) -> TypeParamBound {
    let (runtime, mut path) = (runtime::path(), path.clone());
    if let Some(last) = path.segments.last_mut() {
        let other = first_type_argument(last).into_iter();
        let arguments = parse_quote!(<#(#other,)* Output: #runtime::DeviceType>);
        last.arguments = syn::PathArguments::AngleBracketed(arguments);
    }
    parse_quote!(#path)
}

fn is_iterator(path: &Path) -> bool {
    let name = syntax::last_name(path);
    matches!(name.strip_suffix("Iterator"), Some("" | "Into" | "DoubleEnded" | "ExactSize"))
}

fn get_iterator_counterparts(path: &Path) -> Bounds {
    let runtime = runtime::path();
    match syntax::last_name(path) == "IntoIterator" {
        true => parse_quote!(#runtime::DeviceIntoIterator),
        false => parse_quote!(#runtime::DeviceIterator),
    }
}

fn traits(bounds: &Bounds) -> impl Iterator<Item = &Path> {
    bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(&bound.path),
        _ => None,
    })
}

fn is_closure(bounds: &Bounds) -> bool {
    traits(bounds).any(|path| matches!(&*syntax::last_name(path), "Fn" | "FnMut" | "FnOnce"))
}

/// Each bounded type with its `for<'a>` and its bounds, from the parameter list and the `where`
/// clause.
fn bounded(generics: &Generics) -> Vec<(Option<&BoundLifetimes>, TokenStream, &Bounds)> {
    let listed = generics.type_params().map(|param| (&param.ident, &param.bounds));
    let listed = listed.map(|(ident, bounds)| (None, quote!(#ident), bounds));
    let clause = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let clause = clause.filter_map(|predicate| match predicate {
        WherePredicate::Type(syn::PredicateType { lifetimes, bounded_ty, bounds, .. }) => {
            Some((lifetimes.as_ref(), quote!(#bounded_ty), bounds))
        }
        _ => None,
    });
    listed.chain(clause).collect()
}

/// The types whose bounds pass `test`.
fn bounded_by(generics: &Generics, test: fn(&Bounds) -> bool) -> Vec<String> {
    let found = bounded(generics).into_iter().filter(|(.., bounds)| test(bounds));
    found.map(|(_, ty, _)| ty.to_string()).collect()
}

/// Whether `ty` is bound by one of the `Fn` traits, or is a reference to such a type.
pub fn holds_closure(ty: &Type, generics: &Generics) -> bool {
    match ungroup_type(ty) {
        Type::Reference(reference) => holds_closure(&reference.elem, generics),
        Type::ImplTrait(opaque) => is_closure(&opaque.bounds),
        other => bounded_by(generics, is_closure).contains(&quote!(#other).to_string()),
    }
}

/// What an `impl Trait` parameter needs. Its type has no name, so an operator counts only if it
/// names its other side.
pub fn of_unnamed(bounds: &Bounds) -> Bounds {
    let runtime = runtime::path();
    let names_other = |path: &Path| path.segments.last().and_then(first_type_argument).is_some();
    let usable = traits(bounds).filter(|path| is_iterator(path) || names_other(path));
    let usable = usable.map(|path| -> TypeParamBound { parse_quote!(#path) }).collect();
    let mut needed = operators(&usable, &quote!(()));
    needed.extend(
        (!is_closure(bounds)).then(|| -> TypeParamBound { parse_quote!(#runtime::DeviceType) }),
    );
    needed
}

pub fn predicates(generics: &Generics) -> Vec<WherePredicate> {
    let runtime = runtime::path();
    let closures = bounded_by(generics, is_closure);
    let types = generics.type_params().map(|param| &param.ident);
    let types = types.filter(|ident: &&Ident| !closures.contains(&ident.to_string()));
    let mut predicates: Vec<WherePredicate> =
        types.map(|ident| parse_quote!(#ident: #runtime::DeviceType)).collect();
    for (lifetimes, ty, bounds) in bounded(generics) {
        let counterparts = operators(bounds, &ty);
        if !counterparts.is_empty() {
            predicates.push(parse_quote!(#lifetimes #ty: #counterparts));
        }
    }
    predicates
}

pub fn on_device(generics: &Generics) -> Generics {
    let mut extended = generics.clone();
    extended.make_where_clause().predicates.extend(predicates(generics));
    extended
}
