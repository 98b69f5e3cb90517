//! Whether the crate being compiled checks for overflow.
//!
//! `cfg(overflow_checks)` is unstable. A macro runs inside rustc, so it reads rustc's arguments.

use proc_macro2::TokenStream;
use quote::quote;
use std::sync::LazyLock;

/// The last `-C overflow-checks` among the arguments, some of which may be in `@file`s.
static OPTION: LazyLock<Option<bool>> = LazyLock::new(|| {
    let expand = |argument: String| match argument.strip_prefix('@') {
        Some(path) => std::fs::read_to_string(path).unwrap_or_default(),
        None => argument,
    };
    let arguments = std::env::args_os().map(|argument| expand(argument.to_string_lossy().into()));
    let arguments = arguments.collect::<Vec<_>>().join("\n").replace('_', "-");
    arguments.lines().rev().find_map(|argument| {
        let option = argument.trim_start_matches("--codegen=").trim_start_matches("-C");
        match option.strip_prefix("overflow-checks")? {
            "" | "=y" | "=yes" | "=on" | "=true" => Some(true),
            "=n" | "=no" | "=off" | "=false" => Some(false),
            _ => None,
        }
    })
});

/// A constant expression of the type `bool`.
pub fn get_setting() -> TokenStream {
    OPTION.map_or_else(|| quote!(::core::cfg!(debug_assertions)), |is_on| quote!(#is_on))
}
