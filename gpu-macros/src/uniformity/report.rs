//! Turns violations into errors, and into constants for rustc to test.

use super::Evidence;
use crate::errors::Errors;
use gpu_compiler::analysis::uniformity::check_untyped;
use gpu_compiler::instantiate::instantiate_untyped;
use gpu_compiler::ir::{Location, Scope};
use gpu_compiler::template::Template;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::HashSet;
use syn::{Path, PathArguments};

/// What the check of one function leaves to rustc.
#[derive(Default)]
pub struct Findings {
    /// Constants that fail if a helper waits for a group that is not all there.
    pub assertions: TokenStream,
    /// Expressions for the groups that the function waits for, with one bit each.
    waits_for: Vec<TokenStream>,
}

fn get_bit(scope: Scope) -> u8 {
    1 << scope as u8
}

/// The groups that the free function `helper` waits for. If it is not marked, another error says
/// so, and the module here stands in for its companion.
fn get_helper_groups(helper: &Path) -> TokenStream {
    let mut helper = helper.clone();
    helper.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    quote!({
        mod __helper { pub const WAITS_FOR: u8 = 0; }
        { use #helper as __helper; __helper::WAITS_FOR }
    })
}

/// A constant whose error, if `fails`, covers `tokens`.
fn create_assertion(fails: &TokenStream, tokens: &TokenStream, message: &str) -> TokenStream {
    let mut spans = tokens.clone().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    let last = spans.last().unwrap_or(first);
    let (name, arguments) =
        (quote_spanned!(first=> ::core::panic!), quote_spanned!(last=> (#message)));
    quote!(const _: () = if #fails { #name #arguments };)
}

impl Findings {
    pub fn new(template: Template, evidence: Evidence, errors: &mut Errors) -> Self {
        let Evidence { placeholders, has_imports, tokens, collectives, .. } = evidence;
        let (mut findings, mut known) = (Self::default(), HashSet::new());
        for (group, helper) in collectives.values() {
            let bit = get_bit(*group);
            let groups = match helper {
                Some(helper) => (!has_imports).then(|| get_helper_groups(helper)),
                None => Some(quote!(#bit)),
            };
            findings.waits_for.extend(groups.filter(|groups| known.insert(groups.to_string())));
        }
        // A body that cannot be instantiated has errors that rustc reports.
        let module =
            (!collectives.is_empty()).then(|| instantiate_untyped(template.into(), placeholders));
        let Some(Ok(module)) = module else { return findings };

        // One condition often separates the threads for many collectives, and has one remedy.
        let mut reported = HashSet::new();
        let get_tokens =
            |location: Location| tokens.get(&(location.line as usize)).cloned().unwrap_or_default();
        for violation in check_untyped(&module) {
            let Some(divergence) =
                violation.divergence.filter(|own| !reported.contains(&own.location))
            else {
                continue;
            };
            let cause = divergence.cause;
            let problem =
                format!("{}; {}", violation.describe_problem(), violation.suggest_fix(cause));
            let annotation =
                violation.suggest_annotation(cause).map(|annotation| format!("; {annotation}"));
            let reason = violation.describe_cause(cause) + &annotation.unwrap_or_default();
            let messages = [
                (get_tokens(violation.location), problem),
                (get_tokens(divergence.location), reason),
            ];
            match collectives.get(&(violation.location.line as usize)) {
                Some((_, Some(_))) if has_imports => {}
                Some((_, Some(helper))) => {
                    let (groups, separated) =
                        (get_helper_groups(helper), get_bit(violation.control) - 1);
                    let fails = quote!((#groups) & #separated != 0);
                    findings.assertions.extend(
                        messages
                            .map(|(tokens, message)| create_assertion(&fails, &tokens, &message)),
                    );
                }
                _ => {
                    reported.insert(divergence.location);
                    messages.into_iter().for_each(|(tokens, message)| errors.add(tokens, message));
                }
            }
        }
        findings
    }

    /// The items to put beside the companion of a free function.
    pub fn get_items(&self) -> TokenStream {
        let groups = &self.waits_for;
        quote!(pub const WAITS_FOR: u8 = { let groups = 0; #(let groups = groups | #groups;)* groups };)
    }
}
