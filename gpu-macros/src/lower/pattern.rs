//! Patterns. The witness keeps the user's own, and probes what its names mean.

use super::scope::Variable;
use super::{Lowerer, Value};
use crate::hygiene::{is_generated, is_same_variable, private};
use crate::syntax::{
    as_binding, get_first_span, is_bare, is_capitalized, is_rest, last_name, member_name, name,
};
use crate::uniformity::Role;
use gpu_compiler::template::{BindingMode, FieldPattern, Pattern, Variant};
use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Expr, Pat, PatIdent, Path, RangeLimits, Token};

/// How many ways through its or-patterns with bindings a pattern may have.
const MAX_ALTERNATIVES: usize = 64;

/// Puts a subpattern into the whole pattern, with wildcards for all other parts.
type Projection<'a> = &'a dyn Fn(TokenStream) -> TokenStream;

/// The walk over one pattern.
struct Matcher<'a, 'b> {
    lowerer: &'a mut Lowerer<'b>,
    scrutinee: &'a mut Value,
    /// Whether the pattern can fail here, so that a name may be a constant or a variant.
    is_refutable: bool,
    variables: Vec<Variable>,
    /// Statements for the witness, to follow the pattern.
    probes: TokenStream,
}

/// The ways for `pattern` to match, and whether it may bind a variable. An or-pattern that binds
/// none is one test.
fn count_alternatives(
    pattern: &Pattern,
    variables: &[gpu_compiler::template::Variable],
) -> (usize, bool) {
    let multiply = |parts: &mut dyn Iterator<Item = &Pattern>| {
        let counts = parts.map(|part| count_alternatives(part, variables));
        counts.fold((1usize, false), |all, part| (all.0.saturating_mul(part.0), all.1 || part.1))
    };
    match pattern {
        Pattern::Binding { inner, .. } => (count_alternatives(inner, variables).0, true),
        Pattern::Name { variable, .. } => (1, !is_capitalized(&variables[*variable].name)),
        Pattern::Dereference { inner } => count_alternatives(inner, variables),
        Pattern::Record { fields, back, .. } => {
            multiply(&mut fields.iter().map(|own| &own.pattern).chain(back))
        }
        Pattern::Slice { front, rest, back } => {
            multiply(&mut front.iter().chain(rest.as_deref()).chain(back))
        }
        Pattern::Or { alternatives } => {
            let counts = alternatives.iter().map(|part| count_alternatives(part, variables));
            let (count, binds) = counts
                .fold((0usize, false), |all, part| (all.0.saturating_add(part.0), all.1 || part.1));
            (if binds { count } else { 1 }, binds)
        }
        _ => (1, false),
    }
}

impl Lowerer<'_> {
    /// Declares the variables of `pattern`. Returns it with the probes that follow it in the witness.
    pub(super) fn lower_pattern(
        &mut self,
        pattern: &Pat,
        scrutinee: &mut Value,
        is_refutable: bool,
    ) -> (Pattern, TokenStream) {
        let (variables, probes) = Default::default();
        let mut matcher = Matcher { lowerer: self, scrutinee, is_refutable, variables, probes };
        let lowered = matcher.lower(pattern, &|inner| inner);
        let Matcher { variables, probes, .. } = matcher;
        if count_alternatives(&lowered, &self.scope.variables).0 > MAX_ALTERNATIVES
            && !matches!(pattern, Pat::Or(_))
        {
            self.errors.add(pattern, format!("this pattern has more than {MAX_ALTERNATIVES} alternatives; split it into several arms"));
        }
        variables.into_iter().for_each(|variable| self.scope.declare(variable));
        (lowered, probes)
    }

    /// The same with the whole `let` of the witness. It is refutable if it has the witness of an
    /// `otherwise`. A variable that takes all of `value` has this `role`.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: &Pat,
        value: &mut Value,
        role: Role,
        otherwise: Option<TokenStream>,
    ) -> (Pattern, TokenStream) {
        if let (Some(PatIdent { ident, mutability, .. }), None) = (as_binding(pattern), &otherwise)
        {
            let variable = Variable {
                is_renamed: true,
                ..self.scope.create_variable(ident, mutability.is_some())
            };
            let (index, ident, witness) =
                (variable.index, variable.get_witness_name(ident), &value.witness);
            self.scope.declare(Variable { slot: value.slot, role, ..variable });
            let pattern = Pattern::Binding {
                variable: index,
                mode: BindingMode::Move,
                inner: Box::new(Pattern::Wildcard),
            };
            return (pattern, quote!(let #ident = #witness;));
        }
        let (lowered, probes) = self.lower_pattern(pattern, value, otherwise.is_some());
        let (witness, otherwise) = (&value.witness, otherwise.into_iter());
        (lowered, quote!(let (#pattern) = (#witness) else { #(#otherwise;)* loop {} }; #probes))
    }
}

impl Matcher<'_, '_> {
    fn lower(&mut self, pattern: &Pat, project: Projection<'_>) -> Pattern {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Wildcard,
            Pat::Paren(inner) => self.lower(&inner.pat, project),
            Pat::Reference(syn::PatReference { mutability, pat, .. }) => {
                let inner = self.lower(pat, &|inner| project(quote!(&#mutability (#inner))));
                Pattern::Dereference { inner: Box::new(inner) }
            }
            Pat::Ident(binding) => self.lower_name(binding, project),
            Pat::Path(path) if self.lowerer.context.is_standard => {
                self.lower_unit_variant(last_name(&path.path))
            }
            Pat::Path(path) => self.lower_constant(&Expr::Path(path.clone()), Some(project)),
            Pat::Lit(literal) => self.lower_constant(&Expr::Lit(literal.clone()), None),
            Pat::Range(range) => {
                let [start, end] = [&range.start, &range.end].map(|bound| {
                    Box::new(
                        bound
                            .as_deref()
                            .map_or(Pattern::Wildcard, |own| self.lower_constant(own, None)),
                    )
                });
                Pattern::Range {
                    start,
                    end,
                    is_inclusive: matches!(range.limits, RangeLimits::Closed(_)),
                }
            }
            Pat::Or(choice) => {
                let outer = std::mem::replace(&mut self.is_refutable, true);
                let alternatives =
                    choice.cases.iter().map(|case| self.lower(case, project)).collect();
                self.is_refutable = outer;
                Pattern::Or { alternatives }
            }
            Pat::Tuple(tuple) => self.lower_tuple(&tuple.elems, None, project),
            Pat::TupleStruct(tuple) => self.lower_tuple(&tuple.elems, Some(&tuple.path), project),
            Pat::Struct(syn::PatStruct { path, fields, .. }) => {
                let variant = self.lower_variant(path, project);
                let lower = |syn::FieldPat { member, pat, .. }: &syn::FieldPat| FieldPattern {
                    name: member_name(member),
                    pattern: self
                        .lower(pat, &|inner| project(quote!(#path { #member: #inner, .. }))),
                };
                Pattern::Record {
                    variant,
                    fields: fields.iter().map(lower).collect(),
                    back: Vec::new(),
                }
            }
            Pat::Slice(slice) => {
                let (front, rest, back) =
                    self.lower_list(&slice.elems, &|parts| project(quote!([#parts])));
                Pattern::Slice { front, rest: rest.map(Box::new), back }
            }
            other => {
                self.lowerer.errors.add(
                    other,
                    "device code does not support this pattern; test the value with `if`",
                );
                Pattern::Wildcard
            }
        }
    }

    /// The parts before the `..`, the `..` itself, and the parts after it.
    fn lower_list(
        &mut self,
        parts: &Punctuated<Pat, Token![,]>,
        project: Projection<'_>,
    ) -> (Vec<Pattern>, Option<Pattern>, Vec<Pattern>) {
        let (mut front, mut rest, mut back) = (Vec::new(), None, Vec::new());
        for (index, part) in parts.iter().enumerate() {
            let lowered = self.lower(part, &|inner| {
                let blank = |(position, other)| match is_rest(other) {
                    _ if position == index => inner.clone(),
                    true => quote!(..),
                    false => quote!(_),
                };
                let parts = parts.iter().enumerate().map(blank);
                project(quote!(#(#parts,)*))
            });
            match (is_rest(part), &rest) {
                (true, _) => rest = Some(lowered),
                (_, None) => front.push(lowered),
                (_, Some(_)) => back.push(lowered),
            }
        }
        (front, rest, back)
    }

    fn lower_tuple(
        &mut self,
        parts: &Punctuated<Pat, Token![,]>,
        path: Option<&Path>,
        project: Projection<'_>,
    ) -> Pattern {
        let variant = path.map(|path| self.lower_variant(path, project)).unwrap_or_default();
        let (front, _, back) = self.lower_list(parts, &|parts| project(quote!(#path(#parts))));
        let fields = front
            .into_iter()
            .enumerate()
            .map(|(index, pattern)| FieldPattern { name: index.to_string(), pattern });
        Pattern::Record { variant, fields: fields.collect(), back }
    }

    /// Adds a probe that passes `arguments` to `function` of the runtime, after the value at
    /// `project` with no references around it.
    fn add_probe(
        &mut self,
        project: Projection<'_>,
        function: TokenStream,
        arguments: TokenStream,
    ) {
        let (slot, part) = (self.lowerer.get_slot(self.scrutinee), private("part"));
        let pattern = project(quote!(#part));
        self.probes.extend(quote!({
            let (#pattern) = *__rt::place(#slot) else { loop {} };
            __rt::#function(__rt::referent(&#part), #arguments);
        }));
    }

    fn lower_variant(&mut self, path: &Path, project: Projection<'_>) -> Variant {
        let (variant, probe) = self.lowerer.resolve_variant(path, self.is_refutable);
        if let Some(arguments) = probe {
            self.add_probe(project, quote!(tie_variant), arguments);
        }
        variant
    }

    fn lower_unit_variant(&self, name: String) -> Pattern {
        Pattern::Record {
            variant: Variant { name, resolved: None },
            fields: Vec::new(),
            back: Vec::new(),
        }
    }

    /// With `project`, the constant takes its type arguments from the matched value.
    fn lower_constant(&mut self, expr: &Expr, project: Option<Projection<'_>>) -> Pattern {
        if let Expr::Lit(literal) = expr
            && !matches!(literal.lit, syn::Lit::ByteStr(_))
        {
            return Pattern::Literal { digits: self.lowerer.get_digits(&literal.lit) };
        }
        let (witness, item) = self.lowerer.probe_constant(expr, get_first_span(expr));
        self.add_constant_probe(witness, project);
        Pattern::Constant { item }
    }

    fn add_constant_probe(&mut self, witness: TokenStream, project: Option<Projection<'_>>) {
        match project {
            Some(project) => self.add_probe(project, quote!(tie_referent), witness),
            None => self.probes.extend(quote!(#witness;)),
        }
    }

    fn lower_name(&mut self, binding: &PatIdent, project: Projection<'_>) -> Pattern {
        let (ident, word) = (&binding.ident, name(&binding.ident));
        let is_standard = self.lowerer.context.is_standard;
        if is_bare(binding) && (word == "None" || is_standard && is_capitalized(&word)) {
            return self.lower_unit_variant(word);
        }
        // Each alternative of an or-pattern binds the same variables.
        let known = self.variables.iter().position(|own| is_same_variable(&own.ident, ident));
        let position = known.unwrap_or_else(|| {
            let is_mutable = binding.mutability.is_some() && binding.by_ref.is_none();
            self.variables.push(self.lowerer.scope.create_variable(ident, is_mutable));
            self.variables.len() - 1
        });
        let variable = self.variables[position].index;
        if is_bare(binding) && self.is_refutable && !is_standard && !is_generated(ident.span()) {
            self.variables[position].may_be_constant = true;
            let (witness, item) = self.lowerer.probe_name(ident);
            self.add_constant_probe(witness, is_capitalized(&word).then_some(project));
            return Pattern::Name { item, variable };
        }
        let mode = match (&binding.by_ref, &binding.mutability) {
            (None, None) => BindingMode::Inferred,
            (None, Some(_)) => BindingMode::Move,
            (Some(_), None) => BindingMode::Shared,
            (Some(_), Some(_)) => BindingMode::Mutable,
        };
        let inner = binding
            .subpat
            .as_ref()
            .map_or(Pattern::Wildcard, |(_, inner)| self.lower(inner, project));
        Pattern::Binding { variable, mode, inner: Box::new(inner) }
    }
}
