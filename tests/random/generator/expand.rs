//! Generates the body of a function or a kernel by applying random rules.

use crate::rules::{RULES, Rule};
use crate::types::Type;
use rand::prelude::*;
use std::collections::HashMap;

/// Many of these have a meaning in C++, in CUDA or in the generated source.
const VARIABLE_NAMES: &str = "a b t x t_2 int site place rs new this class template auto threadIdx \
                              memcpy min u32 __x _1 r#type r#struct größe 变量 \
                              Total X NULL Größe";
/// Each body uses only this many of the names, so that its variables shadow each other.
const NAMES_PER_BODY: usize = 10;

/// How many rules other than leaves a function applies. Long ones take rustc a tenth of a second
/// each, so only the first have that size.
fn get_rule_budget(number: u64) -> u32 {
    if number < 2000 { 12 } else { 4 }
}

const MAX_DEPTH: u32 = 4;

/// The number of top-level collectives in a kernel, and the rule budget of each.
const COLLECTIVES_PER_KERNEL: usize = 5;
const COLLECTIVE_BUDGET: u32 = 4;

/// The nonterminals whose variables stay in scope for the code after them.
const DECLARING_NONTERMINALS: [&str; 5] =
    ["start", "statement", "collective", "block-operation", "warp-operation"];

#[derive(Clone)]
struct Variable {
    name: &'static str,
    ty: Type,
    is_mutable: bool,
}

/// What the code at some point may refer to.
#[derive(Clone, Default)]
struct Context {
    variables: Vec<Variable>,
    /// Inside a closure nothing jumps, and in read-only code nothing jumps or assigns.
    in_closure: bool,
    is_read_only: bool,
    /// The statements that leave or continue the loops around this point.
    jumps: Vec<String>,
    labels: u32,
}

/// What the placeholders of one use of a rule have chosen so far.
#[derive(Default)]
struct Bindings {
    types: HashMap<&'static str, Type>,
    names: HashMap<&'static str, &'static str>,
    case_index: Option<usize>,
}

struct Generator {
    rng: StdRng,
    names: Vec<&'static str>,
    /// In a kernel nothing panics, since the first thread to do so would depend on the schedule.
    is_kernel: bool,
    context: Context,
    rule_budget: u32,
    depth: u32,
}

pub fn generate_function_body(number: u64) -> String {
    let mut generator = Generator::new(StdRng::seed_from_u64(number), false);
    generator.rule_budget = get_rule_budget(number);
    let mut body = generator.apply_rule("start", &Type::Named("u64"));
    while generator.rule_budget > 0 {
        body += &generator.generate_statement();
    }
    format!("{body}\nSome({})", generator.format_digest())
}

pub fn generate_kernel_body(rng: StdRng) -> String {
    let (mut generator, ty) = (Generator::new(rng, true), Type::Named("u64"));
    let mut body = generator.apply_rule("kernel-start", &ty) + &generator.apply_rule("start", &ty);
    for _ in 0..COLLECTIVES_PER_KERNEL {
        generator.rule_budget = COLLECTIVE_BUDGET;
        body += &generator.generate_collective();
    }
    generator.rule_budget = COLLECTIVE_BUDGET;
    body + "\n" + &generator.apply_rule("kernel-end", &ty)
}

impl Generator {
    fn new(mut rng: StdRng, is_kernel: bool) -> Self {
        let names = VARIABLE_NAMES.split_whitespace().sample(&mut rng, NAMES_PER_BODY);
        Self { rng, names, is_kernel, context: Context::default(), rule_budget: 0, depth: 0 }
    }

    fn format_digest(&self) -> String {
        let names = self.context.variables.iter().map(|variable| variable.name);
        names.fold("trace".into(), |hash, name| format!("mix({hash}, {name}.digest())"))
    }

    fn generate_collective(&mut self) -> String {
        let ty = self.choose_type("any");
        format!("\n{}", self.apply_recursive_rule("collective", "block-operation", &ty))
    }

    fn generate_statement(&mut self) -> String {
        let ty = self.choose_type("any");
        format!("\n{}", self.apply_recursive_rule("statement", "leaf-statement", &ty))
    }

    /// Applies a rule of `nonterminal`, or of `fallback` once the function is large or deep enough.
    fn apply_recursive_rule(&mut self, nonterminal: &str, fallback: &str, ty: &Type) -> String {
        if self.rule_budget == 0
            || self.rng.random_range(0..MAX_DEPTH) < self.depth.saturating_sub(1)
        {
            return self.apply_rule(fallback, ty);
        }
        (self.rule_budget, self.depth) = (self.rule_budget - 1, self.depth + 1);
        let text = self.apply_rule(nonterminal, ty);
        self.depth -= 1;
        text
    }

    fn apply_rule(&mut self, nonterminal: &str, ty: &Type) -> String {
        let is_eligible = |rule: &&Rule| {
            rule.nonterminal == nonterminal
                && ty.is(rule.kind)
                && !(rule.may_panic && self.is_kernel)
        };
        let rules: Vec<_> = RULES.iter().filter(is_eligible).collect();
        loop {
            let rule = rules.choose_weighted(&mut self.rng, |rule| rule.weight());
            let rule = rule.expect("each nonterminal has rules for each type");
            let (outer, rule_budget) = (self.context.clone(), self.rule_budget);
            match self.expand_rule(rule.text, ty, &outer) {
                Some(text) => {
                    if !DECLARING_NONTERMINALS.contains(&nonterminal) {
                        self.context = outer;
                    }
                    return text;
                }
                None => (self.context, self.rule_budget) = (outer, rule_budget),
            }
        }
    }

    /// Returns the expansion of `rule`, or `None` if the context does not allow it.
    fn expand_rule(&mut self, rule: &'static str, ty: &Type, outer: &Context) -> Option<String> {
        let mut bindings = Bindings::default();
        bindings.types.insert("T", ty.clone());
        bindings.types.extend(["P", "Q"].into_iter().zip(ty.parts()));
        let mut pieces = rule.split('‹');
        let mut text = pieces.next()?.to_owned();
        for piece in pieces {
            let (placeholder, rest) = piece.split_once('›').expect("a placeholder is closed");
            if placeholder == "end" {
                self.context = outer.clone();
            } else {
                text += &self.expand_placeholder(placeholder, &mut bindings)?;
            }
            text += rest;
        }
        Some(text)
    }

    fn expand_placeholder(
        &mut self,
        placeholder: &'static str,
        bindings: &mut Bindings,
    ) -> Option<String> {
        let can_jump = !self.context.in_closure && !self.context.is_read_only;
        let words: Vec<_> = placeholder.split(' ').collect();
        match words[..] {
            ["w" | "x" | "y" | "z"] => {
                return Some(self.resolve_name(placeholder, bindings).into());
            }
            ["statement"] => return Some(self.generate_statement()),
            ["collective"] => return Some(self.generate_collective()),
            ["digest"] => return Some(self.format_digest()),
            ["jump"] => {
                return self.context.jumps.choose(&mut self.rng).filter(|_| can_jump).cloned();
            }
            ["may-return"] => (can_jump && !self.is_kernel).then_some(())?,
            ["closure"] => self.context.in_closure = true,
            ["read-only"] => self.context.is_read_only = true,
            ["loop" | "block"] => return Some(self.declare_label(placeholder == "loop")),
            ["label"] => return Some(self.format_label()),
            ["or", ..] => return Some(words[1..].choose(&mut self.rng)?.replace('~', " ")),
            ["case", ..] => {
                let choose_index = || self.rng.random_range(1..words.len());
                return Some(
                    words[*bindings.case_index.get_or_insert_with(choose_index)].replace('~', " "),
                );
            }
            [declaration @ ("let" | "mut"), name, ty] => {
                let (name, ty) =
                    (self.resolve_name(name, bindings), self.resolve_type(ty, bindings));
                self.context.variables.retain(|variable| variable.name != name);
                self.context.variables.push(Variable {
                    name,
                    ty,
                    is_mutable: declaration == "mut",
                });
            }
            [nonterminal, ty] => {
                let ty = self.resolve_type(ty, bindings);
                return match nonterminal {
                    "type" => Some(ty.to_string()),
                    "variable" => self.choose_variable(&ty, false),
                    "mutable" if self.context.is_read_only => None,
                    "mutable" => self.choose_variable(&ty, true),
                    _ => Some(self.apply_rule(nonterminal, &ty)),
                };
            }
            _ => {
                let ty = self.resolve_type(placeholder, bindings);
                return Some(format!("({})", self.apply_recursive_rule("expression", "leaf", &ty)));
            }
        }
        Some(String::new())
    }

    fn format_label(&self) -> String {
        format!("'label_{}", self.context.labels)
    }

    fn declare_label(&mut self, is_loop: bool) -> String {
        self.context.labels += 1;
        let label = self.format_label();
        for jump in ["break", "continue"].into_iter().filter(|_| is_loop) {
            self.context.jumps.extend([jump.into(), format!("{jump} {label}")]);
        }
        label + ":"
    }

    fn choose_variable(&mut self, ty: &Type, must_be_mutable: bool) -> Option<String> {
        let is_eligible = |v: &&Variable| v.ty == *ty && (v.is_mutable || !must_be_mutable);
        self.context
            .variables
            .iter()
            .filter(is_eligible)
            .choose(&mut self.rng)
            .map(|v| v.name.into())
    }

    fn resolve_name(&mut self, key: &'static str, bindings: &mut Bindings) -> &'static str {
        let free = self
            .names
            .iter()
            .copied()
            .filter(|name| !bindings.names.values().any(|used| used == name));
        let fresh = free.choose(&mut self.rng).expect("there are more names than placeholders");
        bindings.names.entry(key).or_insert(fresh)
    }

    fn resolve_type(&mut self, key: &'static str, bindings: &mut Bindings) -> Type {
        if let Some(element) = key.strip_prefix("[]") {
            return Type::Array(Box::new(self.resolve_type(element, bindings)));
        }
        if let Some(part) = key.strip_prefix('?') {
            return Type::Option(Box::new(self.resolve_type(part, bindings)));
        }
        Type::named(key).unwrap_or_else(|| {
            bindings.types.entry(key).or_insert_with(|| self.choose_type(key)).clone()
        })
    }

    /// A type of `kind`, most often one that a variable has, so that values flow.
    fn choose_type(&mut self, kind: &str) -> Type {
        let types = self.context.variables.iter().map(|variable| &variable.ty);
        let known = types.flat_map(|ty| [ty.parts(), vec![ty.clone()]].concat());
        if let Some(ty) = known.filter(|ty| ty.is(kind)).choose(&mut self.rng)
            && self.rng.random_ratio(3, 4)
        {
            return ty;
        }
        let mut fresh = std::iter::repeat_with(|| Type::random(&mut self.rng, 2));
        fresh.find(|ty| ty.is(kind)).expect("the iterator is infinite")
    }
}
