//! Keeps apart the names that the user, a `macro_rules!` macro and these macros wrote.

use crate::syntax::name;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use syn::Lifetime;

/// A local name that the user's code cannot see or shadow.
pub fn private(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// `span` as generated code, which lints pass over.
pub fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// Which macro expansion wrote `span`. Stable Rust shows this only in a span's debug text,
/// `#3 bytes(10..14)`.
fn expansion(span: Span) -> Option<String> {
    format!("{span:?}").split(' ').next().map(String::from)
}

/// Whether these macros wrote `span` with [`private`] or [`generated`].
pub fn is_generated(span: Span) -> bool {
    expansion(span) == expansion(Span::mixed_site())
}

/// Whether two names in one scope are the same variable.
pub fn is_same_variable(a: &Ident, b: &Ident) -> bool {
    name(a) == name(b) && expansion(a.span()) == expansion(b.span())
}

/// The variable or label that `used` means, among those `in_scope`, of which the nearest is last.
///
/// `macro_rules!` keeps its own names apart from its caller's, so one from the same expansion wins
/// over a nearer one.
pub fn resolve<'a, T>(
    used: &Ident,
    in_scope: impl DoubleEndedIterator<Item = (&'a Ident, T)>,
) -> Option<T> {
    let (expected, own_expansion) =
        (name(used), std::cell::LazyCell::new(|| expansion(used.span())));
    let mut named = in_scope.rev().filter(|(ident, _)| name(ident) == expected).peekable();
    let (nearest, found) = named.next()?;
    // Asking for an expansion is slow, and most names are declared once.
    let is_own = |ident: &Ident| expansion(ident.span()) == *own_expansion;
    if named.peek().is_none() || is_own(nearest) {
        return Some(found);
    }
    Some(named.find(|(ident, _)| is_own(ident)).map_or(found, |(_, own)| own))
}

/// Takes the labels that `macro_rules!` passed on out of their invisible brackets, inside which
/// syn would take one for a whole expression.
pub fn free_labels(tokens: TokenStream) -> TokenStream {
    let free = |token: TokenTree| -> TokenStream {
        let TokenTree::Group(group) = &token else { return token.into() };
        let inner = group.stream();
        if group.delimiter() == Delimiter::None && syn::parse2::<Lifetime>(inner.clone()).is_ok() {
            return inner;
        }
        if !holds_label(&inner) {
            return token.into();
        }
        let mut freed = Group::new(group.delimiter(), free_labels(inner));
        freed.set_span(group.span());
        TokenTree::Group(freed).into()
    };
    tokens.into_iter().map(free).collect()
}

/// A group that is built anew loses the spans of its two brackets, so most are left alone.
fn holds_label(tokens: &TokenStream) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            syn::parse2::<Lifetime>(group.stream()).is_ok() || holds_label(&group.stream())
        }
        TokenTree::Group(group) => holds_label(&group.stream()),
        _ => false,
    })
}
