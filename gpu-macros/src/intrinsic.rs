//! Reads `#[unsafe(cuda("..."))]`, the CUDA text of a function whose Rust body is for the CPU, and
//! `#[unsafe(intrinsic(..))]`, by which a function of the runtime declares its effects.

use gpu_compiler::ir::{Builtin, Intrinsic, ResultRule, Scope};
use proc_macro2::TokenStream;
use syn::{Attribute, Expr, Ident, LitStr};

pub enum Piece {
    Text(String),
    /// `$name`: a parameter, a type parameter, `Return`, `site` or `polls`.
    Name(Ident),
    /// `${expression}`, which the host evaluates when it compiles a kernel.
    Splice(Box<Expr>),
}

/// Removes `#[unsafe(name(..))]`, if it is there, and returns its arguments.
fn take_unsafe(attributes: &mut Vec<Attribute>, name: &str) -> Option<syn::MetaList> {
    let parse = |attribute: &Attribute| {
        let list =
            attribute.path().is_ident("unsafe").then(|| attribute.parse_args::<syn::MetaList>());
        list?.ok().filter(|list| list.path.is_ident(name))
    };
    let index = attributes.iter().position(|attribute| parse(attribute).is_some())?;
    parse(&attributes.remove(index))
}

pub fn take_cuda(attributes: &mut Vec<Attribute>) -> syn::Result<Option<Vec<Piece>>> {
    if let Some(index) = attributes.iter().position(|a| a.path().is_ident("cuda")) {
        let message = "nothing checks CUDA text, so write `#[unsafe(cuda(\"...\"))]`";
        return Err(syn::Error::new_spanned(attributes.remove(index), message));
    }
    take_unsafe(attributes, "cuda").map(|list| parse(&list.parse_args()?)).transpose()
}

pub fn take_declaration(attributes: &mut Vec<Attribute>) -> syn::Result<Option<Intrinsic>> {
    let Some(list) = take_unsafe(attributes, "intrinsic") else { return Ok(None) };
    let mut intrinsic = Intrinsic::default();
    list.parse_nested_meta(|option| {
        let mut value = String::new();
        while !option.input.is_empty() && !option.input.peek(syn::Token![,]) {
            value += &option.input.parse::<proc_macro2::TokenTree>()?.to_string();
        }
        let (key, value) =
            (option.path.require_ident()?.to_string(), value.trim_start_matches('='));
        apply_option(&mut intrinsic, &key, value)
            .ok_or_else(|| option.error("unknown option or value"))
    })?;
    Ok(Some(intrinsic))
}

/// Applies `key = value`. A value is the name of a variant, with any scope in parentheses.
fn apply_option(intrinsic: &mut Intrinsic, key: &str, value: &str) -> Option<()> {
    use {Builtin as B, ResultRule::*};
    fn find<T: Copy + std::fmt::Debug>(all: &[T], name: &str) -> Option<T> {
        all.iter().copied().find(|own| format!("{own:?}") == name)
    }
    let find_scope = |name| find(&[Scope::Grid, Scope::Block, Scope::Warp, Scope::Thread], name);
    let rules = [
        Shuffled,
        Element,
        ThreadIndex,
        BlockIndex,
        BlockShape,
        GridShape,
        GridStride,
        BlockRank,
        BlockSize,
    ];
    match (key, value.trim_end_matches(')').split_once('(')) {
        ("pure", _) => intrinsic.is_pure = true,
        ("collective", _) => intrinsic.is_collective = true,
        ("section", _) => intrinsic.section = Some(find_scope(value)?),
        ("result", Some(("Fixed", scope))) => {
            intrinsic.result = Some(Fixed { scope: find_scope(scope)? })
        }
        ("result", Some(("Computed", scope))) => {
            intrinsic.result = Some(Computed { scope: find_scope(scope)? })
        }
        ("result", Some(("Agreed", scope))) => {
            intrinsic.result = Some(Agreed { scope: find_scope(scope)? })
        }
        ("result", _) => intrinsic.result = Some(find(&rules, value)?),
        ("builtin", _) => {
            let memory = [B::Length, B::Convert, B::Clone, B::Element, B::Subslice];
            let arithmetic = [B::ChecksOverflow, B::WrappingAdd, B::WrappingSub, B::WrappingMul];
            intrinsic.builtin = Some(find(&memory, value).or(find(&arithmetic, value))?);
        }
        _ => return None,
    }
    Some(())
}

fn parse(literal: &LitStr) -> syn::Result<Vec<Piece>> {
    let error = |message| syn::Error::new(literal.span(), message);
    let text = literal.value();
    if !text.is_ascii() {
        return Err(error("CUDA text must be ASCII"));
    }
    let mut parts = text.split('$');
    let mut pieces = Vec::from_iter(parts.next().map(|first| Piece::Text(first.into())));
    for part in parts {
        let (piece, rest) = if let Some(inner) = part.strip_prefix('{') {
            let (source, rest) =
                inner.split_once('}').ok_or_else(|| error("`${` has no closing `}`"))?;
            let tokens: TokenStream = LitStr::new(source, literal.span()).parse()?;
            (Piece::Splice(syn::parse2(tokens)?), rest)
        } else {
            let (name, rest) = part.split_at(
                part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len()),
            );
            if name.is_empty() || name == "_" || name.starts_with(|c: char| c.is_ascii_digit()) {
                return Err(error("`$` must be followed by a name or by `{expression}`"));
            }
            (Piece::Name(Ident::new(name, literal.span())), rest)
        };
        pieces.extend([piece, Piece::Text(rest.into())]);
    }
    Ok(pieces)
}
