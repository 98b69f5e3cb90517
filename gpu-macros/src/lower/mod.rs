//! Lowers a body to its template and its witness, in one walk.
//!
//! The witness is the Rust body with *slots* tied to the expressions whose types the template
//! needs. It starts with `loop {}`, so it is type-checked but never borrow-checked or run.

mod call;
mod control;
mod expr;
mod function;
mod macros;
mod operators;
mod path;
mod pattern;
mod place;
mod scope;
mod slots;
mod stmt;
mod types;

pub use call::{RECURSION, is_left_to_host};
pub use function::{Attributes, Lowered};
pub use types::check_types;

use crate::errors::Errors;
use crate::hygiene::{generated, is_generated};
use crate::runtime;
use crate::uniformity::Evidence;
use gpu_compiler::describe::Placeholder;
use gpu_compiler::template::{self, LocationIndex, PlaceholderIndex};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use slots::{Slot, Slots};
use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;

/// One expression, lowered.
struct Value {
    witness: TokenStream,
    expr: template::Expr,
    /// The slot that is tied to its type, if one is.
    slot: Option<Slot>,
    span: Span,
}

impl Value {
    fn new(witness: TokenStream, expr: template::Expr, span: Span) -> Self {
        Self { witness, expr, slot: None, span }
    }

    fn with_slot(self, slot: Slot) -> Self {
        Self { slot: Some(slot), ..self }
    }
}

/// Where a function stands.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// Whether it is a free function, whose own name in a call means recursion.
    pub is_free: bool,
    /// Whether it stands for a function of the standard library. That code has no aliases, so its
    /// names need no probes.
    pub is_standard: bool,
}

pub struct Lowerer<'a> {
    signature: &'a syn::Signature,
    context: Context,
    errors: &'a mut Errors,
    slots: Slots,
    /// For each placeholder, the statement that fills it.
    fills: Vec<TokenStream>,
    /// A span on each line that the template refers to, and the index of each by its number.
    lines: Vec<Span>,
    lines_by_number: HashMap<usize, usize>,
    line_indices: Vec<usize>,
    scope: scope::Scope,
    /// The loops and labelled blocks around the current expression, in this function or closure.
    targets: Vec<control::Target>,
    label_count: usize,
    /// Whether the current function or closure declares a result.
    has_result: bool,
    /// The names of the methods' companions that the witness calls.
    companions: BTreeSet<String>,
    /// For `device_fn!`, which starts the list: each use of a variable from around the body.
    captures: Option<Vec<Ident>>,
    evidence: Evidence,
}

impl<'a> Lowerer<'a> {
    pub fn new(signature: &'a syn::Signature, context: Context, errors: &'a mut Errors) -> Self {
        let mut lowerer = Self {
            signature,
            context,
            errors,
            slots: Slots::default(),
            fills: Vec::new(),
            lines: Vec::new(),
            lines_by_number: HashMap::new(),
            line_indices: Vec::new(),
            scope: scope::Scope::default(),
            targets: Vec::new(),
            label_count: 0,
            has_result: false,
            companions: BTreeSet::new(),
            captures: None,
            evidence: Evidence::new(signature),
        };
        lowerer.add_location(signature.ident.span());
        lowerer
    }

    /// A placeholder that the statement `fill` fills. The macro takes it to be `assumed`.
    fn add_placeholder(&mut self, fill: TokenStream, assumed: Placeholder) -> PlaceholderIndex {
        self.fills.push(fill);
        self.evidence.placeholders.push(assumed);
        self.fills.len() - 1
    }

    /// A placeholder that `function` of the runtime fills from `slots`. Errors point at `span`.
    fn add_filled(
        &mut self,
        function: TokenStream,
        slots: &[Slot],
        assumed: Placeholder,
        span: Span,
    ) -> PlaceholderIndex {
        self.add_placeholder(create_fill(function, slots, None, span), assumed)
    }

    /// The placeholder of the type in `slot`.
    fn get_type(&mut self, slot: Slot) -> PlaceholderIndex {
        let (span, known) = self.slots.get(slot);
        let fill = || quote_spanned!(span=> push_type);
        let index =
            known.unwrap_or_else(|| self.add_filled(fill(), &[slot], Placeholder::Unknown, span));
        self.slots.set_placeholder(slot, index);
        index
    }

    /// The slot of `value`, tied now if it has none. This tie neither coerces nor passes on an
    /// expected type.
    fn get_slot(&mut self, value: &mut Value) -> Slot {
        *value.slot.get_or_insert_with(|| {
            let (slot, witness) = (self.slots.add(value.span), &value.witness);
            value.witness = quote!((*__rt::at(#slot, &#witness)));
            slot
        })
    }

    fn add_location(&mut self, span: Span) -> LocationIndex {
        // `line!()` in code that this macro wrote would give the line of the attribute.
        let span =
            if is_generated(span) { span.resolved_at(self.signature.ident.span()) } else { span };
        let index = *self.lines_by_number.entry(span.unwrap().line()).or_insert_with(|| {
            self.lines.push(span);
            self.lines.len() - 1
        });
        self.line_indices.push(index);
        self.line_indices.len() - 1
    }

    /// The location of a condition or a call, at whose `tokens` an error may point.
    fn add_marked_location(&mut self, span: Span, tokens: impl ToTokens) -> LocationIndex {
        let location = self.add_location(span);
        self.evidence.mark(location, tokens);
        location
    }

    /// Reports `node` and returns a stand-in, so that the walk finds the other errors too.
    fn reject(&mut self, node: impl ToTokens, message: impl Display) -> Value {
        self.errors.add(node, message);
        Value::new(quote!(()), template::Expr::Unit, Span::call_site())
    }
}

/// A call of the runtime's `function` on the placeholders, `slots` and `name`.
fn create_fill(
    function: TokenStream,
    slots: &[Slot],
    name: Option<&str>,
    span: Span,
) -> TokenStream {
    // rustc blames an argument only if the call around it comes from the same expansion.
    let call = generated(span);
    let (runtime, placeholders) = (runtime::path_at(call), Ident::new("placeholders", call));
    let (slots, name) = (slots.iter().map(|slot| slot.to_ident(call)), name.into_iter());
    quote_spanned!(call=> #runtime::#function(&mut #placeholders #(, #slots)* #(, #name)*);)
}
