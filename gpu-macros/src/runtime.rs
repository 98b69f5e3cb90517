//! The paths by which generated code reaches `gpu-runtime`, which a manifest may rename.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;
use std::cell::RefCell;

/// The module of the runtime that generated code calls.
pub fn path() -> TokenStream {
    path_at(Span::call_site())
}

/// The same path, for code whose errors should point at `span`.
pub fn path_at(span: Span) -> TokenStream {
    let root = root(span);
    quote_spanned!(span=> #root::__private)
}

thread_local! {
    static NAME: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Looks up what the manifest of the crate being compiled calls the runtime. An editor expands the
/// macros of many crates in one process, so each expansion does this.
pub fn find() {
    NAME.set(match crate_name("gpu-runtime") {
        Ok(FoundCrate::Name(name)) => name,
        // The runtime itself, or a build without Cargo.
        Ok(FoundCrate::Itself) | Err(_) => "gpu_runtime".into(),
    });
}

/// The path of the runtime's crate.
pub fn root(span: Span) -> TokenStream {
    let name = NAME.with_borrow(|name| Ident::new(name, span));
    quote_spanned!(span=> ::#name)
}
