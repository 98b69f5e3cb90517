//! Reports the collectives that one function alone shows to be divergent.
//!
//! `gpu_compiler` analyzes the template with no types, and with [assumptions](assumption) about its
//! callees. Whether a free function that takes a group waits for it is a constant beside its
//! companion, which rustc tests for its callers. The rest is found when the kernel is compiled.

mod assumption;
mod report;

pub use assumption::{Role, assume_function, assume_method, assume_rule};
pub use report::Findings;

use crate::syntax::parameter_type;
use assumption::Callee;
use gpu_compiler::describe::Placeholder;
use gpu_compiler::ir::Scope;
use gpu_compiler::template::LocationIndex;
use proc_macro2::TokenStream;
use quote::ToTokens;
use std::collections::{BTreeMap, HashMap};

/// What the check needs beside the template.
pub struct Evidence {
    /// What each placeholder is assumed to be.
    pub placeholders: Vec<Placeholder>,
    /// Whether a `use` in the body may give a path a meaning that it lacks outside.
    pub has_imports: bool,
    /// Whether the function takes a group. If not, it has no collective that the macro can see.
    has_group: bool,
    /// The source of each call and condition.
    tokens: HashMap<LocationIndex, TokenStream>,
    /// The calls that may be collectives: the group, and the path if the callee is a free function.
    collectives: BTreeMap<LocationIndex, (Scope, Option<syn::Path>)>,
}

impl Evidence {
    pub fn new(signature: &syn::Signature) -> Self {
        let has_group = signature
            .inputs
            .iter()
            .any(|input| matches!(Role::of(&parameter_type(input)), Role::Group(_)));
        let (placeholders, tokens, collectives) = Default::default();
        Self { placeholders, has_imports: false, has_group, tokens, collectives }
    }

    pub fn mark(&mut self, location: LocationIndex, tokens: impl ToTokens) {
        if self.has_group {
            self.tokens.insert(location, tokens.into_token_stream());
        }
    }

    /// Notes the callee of the call at `location`, and returns it as a placeholder.
    pub fn assume(
        &mut self,
        location: LocationIndex,
        Callee { assumption, helper }: Callee,
    ) -> Placeholder {
        if let Some(group) = assumption.group.filter(|_| assumption.intrinsic.is_collective) {
            self.collectives.insert(location, (group, helper));
        }
        Placeholder::Assumed(assumption)
    }
}
