//! Whole functions and closures: their parameters, their result and their definition.

use super::slots::{Slot, split_chunk};
use super::{Context, Lowerer, Value};
use crate::companion::result_type;
use crate::errors::Errors;
use crate::hygiene::private;
use crate::intrinsic::{self, Piece};
use crate::syntax::{as_binding, name, parameter_type, ungroup_type};
use crate::uniformity::{Evidence, Role};
use crate::{bounds, overflow, runtime};
use gpu_compiler::describe::Placeholder;
use gpu_compiler::ir::{InlineHint, Intrinsic, ResultRule, Scope};
use gpu_compiler::template::{self, Body, Parameter, PlaceholderIndex, Template};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Block, ExprClosure, FnArg, Pat, ReturnType, Signature, Type};

/// What the attributes of a function tell the compiler.
pub struct Attributes {
    cuda: Option<Vec<Piece>>,
    intrinsic: Option<Intrinsic>,
    inline: InlineHint,
    tracks_caller: bool,
}

impl Attributes {
    /// Reads `attributes`, and removes those that rustc does not know.
    pub fn take(attributes: &mut Vec<Attribute>, context: Context) -> syn::Result<Self> {
        let declaration = intrinsic::take_declaration(attributes);
        let (cuda, mut intrinsic) = (intrinsic::take_cuda(attributes)?, declaration?);
        if cuda.is_some() && context.is_standard {
            intrinsic.get_or_insert(Intrinsic { is_pure: true, ..Intrinsic::default() });
        }
        if let (Some(_), Some(intrinsic)) = (&cuda, &mut intrinsic) {
            intrinsic.result.get_or_insert(ResultRule::Computed { scope: Scope::Grid });
        }
        let find = |name| attributes.iter().find(|attribute| attribute.path().is_ident(name));
        let inline = match find("inline").map(|attribute| attribute.parse_args::<Ident>()) {
            None => InlineHint::Unspecified,
            Some(Ok(word)) if word == "always" => InlineHint::Always,
            Some(Ok(word)) if word == "never" => InlineHint::Never,
            Some(_) => InlineHint::Preferred,
        };
        Ok(Self { cuda, intrinsic, inline, tracks_caller: find("track_caller").is_some() })
    }

    /// Whether the Rust body is for the CPU alone.
    pub fn replaces_body(&self) -> bool {
        self.cuda.is_some() || self.intrinsic.is_some_and(|own| own.builtin.is_some())
    }
}

pub struct Lowered {
    /// The body of the closure that gives the function's definition.
    pub definition: TokenStream,
    pub template: Template,
    pub evidence: Evidence,
}

/// A parameter's pattern, and its type unless it is that of a closure.
type Input = (Pat, Option<Type>);

fn get_inputs(signature: &Signature) -> Vec<Input> {
    let get_pattern = |input: &FnArg| match input {
        FnArg::Receiver(syn::Receiver { self_token, mutability, .. }) => {
            let (ident, mutability) = (Ident::new("self", self_token.span), *mutability);
            Pat::Ident(syn::PatIdent {
                attrs: Vec::new(),
                by_ref: None,
                mutability,
                ident,
                subpat: None,
            })
        }
        FnArg::Typed(typed) => (*typed.pat).clone(),
    };
    signature.inputs.iter().map(|input| (get_pattern(input), Some(parameter_type(input)))).collect()
}

fn get_argument_names(count: usize) -> Vec<Ident> {
    (0..count).map(|index| private(&format!("argument_{index}"))).collect()
}

impl Lowerer<'_> {
    /// Each use in `body` of a variable from around it.
    pub fn find_captures(signature: &Signature, body: &Block) -> Vec<Ident> {
        let mut ignored = Errors::default();
        let mut lowerer = Lowerer::new(signature, Context::default(), &mut ignored);
        (lowerer.captures, lowerer.has_result) = (Some(Vec::new()), true);
        lowerer.lower_parameters(&get_inputs(signature));
        lowerer.lower_block(body, Lowerer::lower_tail);
        lowerer.captures.unwrap_or_default()
    }

    pub fn lower_function(mut self, attributes: &Attributes, block: &Block) -> Lowered {
        let (signature, inputs) = (self.signature, get_inputs(self.signature));
        let result_slot = self.slots.add(signature.output.span());
        self.has_result = matches!(signature.output, ReturnType::Type(..));
        let result = self.has_result.then(|| self.get_type(result_slot));
        let (parameters, bindings) = self.lower_parameters(&inputs);
        let (body, witness) = match &attributes.cuda {
            Some(pieces) => (self.lower_cuda(pieces, &inputs), quote!(loop {})),
            None if attributes.replaces_body() => {
                (Body::Rust { value: template::Expr::Unit }, quote!(loop {}))
            }
            None => {
                let Value { witness, expr: value, .. } = self.lower_block(block, Self::lower_tail);
                (Body::Rust { value }, witness)
            }
        };
        let template = Template {
            variables: std::mem::take(&mut self.scope.variables),
            parameters,
            result,
            body,
            intrinsic: attributes.intrinsic,
            inline: attributes.inline,
            tracks_caller: attributes.tracks_caller,
            is_standard: self.context.is_standard,
            line_indices: std::mem::take(&mut self.line_indices),
        };
        let (runtime, result, arguments) =
            (runtime::path(), result_type(signature), get_argument_names(inputs.len()));
        let [given, placeholders] = ["parameters", "placeholders"].map(private);
        let (unmarked, declarations) = (self.declare_unmarked_methods(), self.slots.declare());
        let this = signature.receiver().filter(|_| self.context.is_standard).and_then(|receiver| {
            let (syn::ReceiverKind::Typed(_, ty), argument) = (&receiver.kind, &arguments[0])
            else {
                return None;
            };
            Some(quote!(let #argument: #ty = __rt::never_run();))
        });
        // rustc may infer the result of a `device_fn!` from its use.
        let closure_result = matches!(result, Type::Infer(_)).then(|| {
            let given = private("result");
            quote!(__rt::id(#result_slot, __rt::of(#given));)
        });
        let splits = self.slots.chunks.iter().copied().map(split_chunk);
        let (all_slots, fills, source) =
            (self.slots.split_all(), &self.fills, self.create_source(&template));
        let definition = quote! {
            use #runtime as __rt;
            use #runtime::methods::*;
            #unmarked
            #declarations
            // rustc type-checks unreachable code, but generates nothing for it.
            #[deny(static_mut_refs)]
            if false {
                loop {}
                #closure_result
                __rt::returns(#result_slot, || -> #result {
                    loop {}
                    let (#(#arguments,)*) = __rt::of(#given);
                    #this
                    #(#splits)*
                    #bindings
                    // SAFETY: a witness never runs.
                    unsafe { #witness }
                });
            }
            #all_slots
            let mut #placeholders = <__rt::Placeholders as ::core::default::Default>::default();
            #(#fills)*
            __rt::Definition::new(&#source, #placeholders)
        };
        Lowered { definition, template, evidence: self.evidence }
    }

    fn create_source(&self, template: &Template) -> TokenStream {
        let lines = self.lines.iter().map(|&span| quote_spanned!(span=> ::core::line!()));
        let file = quote_spanned!(self.signature.ident.span()=> ::core::file!());
        let (name, bytes) =
            (name(&self.signature.ident), Literal::byte_string(&template.to_bytes()));
        let checks_overflow = overflow::get_setting();
        quote! {
            __rt::Source {
                name: #name,
                file: #file,
                lines: &[#(#lines),*],
                checks_overflow: #checks_overflow,
                template: #bytes,
            }
        }
    }

    fn lower_cuda(&mut self, pieces: &[Piece], inputs: &[Input]) -> Body {
        let is_expression =
            !pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains(';')));
        let find_parameter = |ident: &Ident| {
            inputs.iter().position(|(pattern, _)| {
                as_binding(pattern).is_some_and(|own| name(&own.ident) == name(ident))
            })
        };
        let lower = |piece: &Piece| {
            let value = match piece {
                Piece::Text(text) => return template::Piece::Text { text: text.clone() },
                Piece::Name(ident) if ident == "site" => return template::Piece::Site,
                Piece::Name(ident) if ident == "polls" => return template::Piece::Polls,
                Piece::Name(ident) if ident == "Return" => return template::Piece::ResultType,
                Piece::Name(ident) => match find_parameter(ident) {
                    Some(index) => return template::Piece::Parameter { index },
                    None => quote!(__rt::get_type::<#ident>()),
                },
                Piece::Splice(expr) => quote!(#expr),
            };
            let placeholders = private("placeholders");
            let fill = quote!(#placeholders.push(__rt::Placeholder::from(#value)););
            template::Piece::Splice { value: self.add_placeholder(fill, Placeholder::Unknown) }
        };
        Body::Cuda { pieces: pieces.iter().map(lower).collect(), is_expression }
    }

    /// Declares the parameters, and returns them with the witness's statements that bind them.
    fn lower_parameters(&mut self, inputs: &[Input]) -> (Vec<Parameter>, TokenStream) {
        let (mut parameters, mut witness) = (Vec::new(), TokenStream::new());
        for ((pattern, declared), argument) in inputs.iter().zip(get_argument_names(inputs.len())) {
            let span = pattern.span();
            let (slot, role) =
                (self.slots.add(span), declared.as_ref().map_or(Role::Value, Role::of));
            let ty = self.add_parameter_type(slot, declared.as_ref(), span);
            let mut value =
                Value::new(quote!(#argument), template::Expr::Unit, span).with_slot(slot);
            let (pattern, binding) = self.bind_pattern(pattern, &mut value, role, None);
            witness.extend(quote!(__rt::at(#slot, &#argument); #binding));
            parameters.push(Parameter { pattern, ty });
        }
        (parameters, witness)
    }

    fn add_parameter_type(
        &mut self,
        slot: Slot,
        declared: Option<&Type>,
        span: Span,
    ) -> PlaceholderIndex {
        let function =
            match declared.is_some_and(|ty| bounds::holds_closure(ty, &self.signature.generics)) {
                true => quote!(push_callable),
                false => quote_spanned!(span=> push_type),
            };
        let is_reference = matches!(declared.map(ungroup_type), Some(Type::Reference(_)));
        let assumed =
            if is_reference { Placeholder::UnknownReference } else { Placeholder::Unknown };
        self.add_filled(function, &[slot], assumed, span)
    }

    pub(super) fn lower_closure(&mut self, closure: &ExprClosure) -> Value {
        if closure.asyncness.is_some()
            || closure.modifiers.require_empty().is_err()
            || closure.lifetimes.is_some()
        {
            return self.reject(
                closure,
                "device code takes plain closures only; write `|x| ..` or `move |x| ..`",
            );
        }
        let (patterns, annotations): (Vec<_>, Vec<_>) =
            closure.inputs.iter().map(|input| self.split_annotation(input)).unzip();
        let inputs: Vec<_> = patterns.into_iter().map(|pattern| (pattern.clone(), None)).collect();
        let (span, depth) = (closure.inputs_begin.span, self.scope.depth());
        let (slot, location) = (self.slots.add(span), self.add_location(span));
        let outer =
            (std::mem::replace(&mut self.has_result, true), std::mem::take(&mut self.targets));
        let (parameters, bindings) = self.lower_parameters(&inputs);
        let Value { witness, expr: body, .. } = self.lower_tail(&closure.body);
        (self.has_result, self.targets) = outer;
        self.scope.leave(depth);

        let (arguments, output) = (get_argument_names(inputs.len()), &closure.output);
        let witness = quote!((|#(#arguments #annotations),*| #output { loop {} #bindings __rt::id(#slot, #witness) }));
        let (is_move, result) = (closure.capture.is_some(), self.get_type(slot));
        let closure = Box::new(template::Closure { is_move, parameters, result, body, location });
        Value::new(witness, template::Expr::Closure { closure }, span)
    }
}
