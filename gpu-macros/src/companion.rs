//! Builds a function's companion: a never-called function with the same parameters, whose
//! result type carries the definition. Witnesses call it so that rustc picks the callee.

use crate::errors::Errors;
use crate::hygiene::private;
use crate::lower::{Attributes, Context, Lowered, Lowerer, is_left_to_host};
use crate::syntax::{companion_name, name};
use crate::uniformity::Findings;
use crate::{bounds, desugar, host, runtime};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, FnArg, ReturnType, Signature, Type, parse_quote};

/// The runtime's `Signature` is implemented up to this number.
const MAX_PARAMETERS: usize = 24;

/// A checked function, ready to be emitted as a free function, a method or a closure.
pub struct Function {
    /// Statements that end in the definition; none if the function has errors.
    definition: Option<TokenStream>,
    /// What stands beside the companion of a free function.
    items: Option<TokenStream>,
}

impl Function {
    /// Checks and translates a function, and rewrites `attributes` and `body` for the host.
    pub fn new(
        attributes: &mut Vec<Attribute>,
        signature: &Signature,
        body: &mut Block,
        context: Context,
        errors: &mut Errors,
    ) -> Self {
        let error_count = errors.count();
        check_signature(signature, context.is_free, errors);
        let (mut findings, mut statements) = (Findings::default(), TokenStream::new());
        match Attributes::take(attributes, context) {
            Ok(attributes) => {
                if !attributes.replaces_body() {
                    desugar::block(body, errors);
                }
                let Lowered { definition, template, evidence } =
                    Lowerer::new(signature, context, errors).lower_function(&attributes, body);
                if errors.count() == error_count {
                    findings = Findings::new(template, evidence, errors);
                }
                if !attributes.replaces_body() && !context.is_standard {
                    *body = host::body(signature, body);
                }
                statements.extend([findings.assertions.clone(), definition]);
            }
            Err(error) => errors.push(error),
        }
        Self {
            definition: (errors.count() == error_count).then_some(statements),
            items: context.is_free.then(|| findings.get_items()),
        }
    }

    /// Adds a chain of calls to make on the definition.
    pub fn with(self, calls: TokenStream) -> Self {
        Self { definition: self.definition.map(|definition| quote!(#definition #calls)), ..self }
    }

    /// Statements that end in the definition. They read the slot `parameters`.
    pub fn get_definition(&self) -> TokenStream {
        self.definition.clone().unwrap_or(quote!(loop {}))
    }

    /// A closure from the slot of the parameters' types to the definition.
    pub fn describe(&self) -> TokenStream {
        let (parameters, definition) = (private("parameters"), self.get_definition());
        quote!(|#parameters| { #definition })
    }

    /// The companion with the given signature.
    pub fn companion(&self, signature: &Signature) -> TokenStream {
        let runtime = runtime::path();
        let (describe, items) = (self.describe(), &self.items);
        let arguments = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => quote::ToTokens::to_token_stream(&receiver.self_token),
            FnArg::Typed(parameter) => quote::ToTokens::to_token_stream(&parameter.pat),
        });
        quote!(#signature { #runtime::companion((#(#arguments,)*), #describe) } #items)
    }
}

/// The attribute that keeps lints away from generated code.
pub fn lints() -> TokenStream {
    quote!(#[allow(warnings, clippy::all, clippy::pedantic, clippy::restriction, clippy::nursery)])
}

/// The same for generated items that should not show in docs either.
pub fn hidden() -> TokenStream {
    let lints = lints();
    quote!(#[doc(hidden)] #lints)
}

pub fn result_type(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Type(_, ty) if !matches!(**ty, Type::Never(_) | Type::ImplTrait(_)) => {
            (**ty).clone()
        }
        _ => parse_quote!(()),
    }
}

/// The signature of the companion of a function with the signature `real`.
pub fn signature(real: &Signature) -> Signature {
    struct BoundOpaque;
    impl VisitMut for BoundOpaque {
        fn visit_type_impl_trait_mut(&mut self, opaque: &mut syn::TypeImplTrait) {
            visit_mut::visit_type_impl_trait_mut(self, opaque);
            opaque.bounds.extend(bounds::of_unnamed(&opaque.bounds));
        }

        // `&impl A + B` needs brackets.
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            visit_mut::visit_type_reference_mut(self, reference);
            if let Type::ImplTrait(opaque) = &*reference.elem {
                *reference.elem = parse_quote!((#opaque));
            }
        }
    }
    let (runtime, result) = (runtime::path(), result_type(real));
    let mut signature = Signature {
        constness: None,
        asyncness: None,
        safety: syn::Safety::Default,
        abi: None,
        ident: companion_name(&real.ident),
        generics: bounds::on_device(&real.generics),
        output: parse_quote!(-> (#result, impl #runtime::Callee)),
        ..real.clone()
    };
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        match input {
            FnArg::Receiver(receiver) => receiver.mutability = None,
            FnArg::Typed(parameter) => {
                let name = format_ident!("argument_{position}");
                *parameter.pat = parse_quote!(#name);
                BoundOpaque.visit_type_mut(&mut parameter.ty);
            }
        }
    }
    signature
}

fn check_signature(signature: &Signature, is_free: bool, errors: &mut Errors) {
    if signature.inputs.is_empty() && is_left_to_host(&name(&signature.ident), is_free) {
        let message = format!(
            "the host evaluates `{}()` once, so the device would not run this function; rename it",
            name(&signature.ident)
        );
        errors.add(&signature.ident, message);
    }
    if let Some(keyword) = signature.asyncness {
        errors.add(keyword, "device code cannot be `async`; write a plain function");
    }
    if signature.inputs.len() > MAX_PARAMETERS {
        let message = format!(
            "`{}` has more than {MAX_PARAMETERS} parameters; group some in a struct",
            name(&signature.ident)
        );
        errors.add(&signature.ident, message);
    }
    if let ReturnType::Type(_, ty) = &signature.output {
        match &**ty {
            Type::Never(_) => errors
                .add(ty, "a device function cannot return `!`; call `panic!` where it is needed"),
            Type::ImplTrait(_) => {
                errors.add(ty, "a device function cannot return `impl Trait`; name the type")
            }
            _ => {}
        }
    }
    crate::lower::check_types(signature, errors);
}

/// In the standard library's items, `self: Type` says what `self` is to the definition. This gives
/// `signature` with a plain receiver that borrows as that type does.
pub fn without_self_type(signature: &Signature) -> Signature {
    let mut signature = signature.clone();
    if let Some(FnArg::Receiver(receiver)) = signature.inputs.first_mut()
        && let syn::ReceiverKind::Typed(_, ty) = &receiver.kind
    {
        let self_token = receiver.self_token;
        *receiver = match &**ty {
            Type::Reference(syn::TypeReference { mutability, lifetime: None, .. }) => {
                parse_quote!(&#mutability #self_token)
            }
            _ => parse_quote!(#self_token),
        };
    }
    signature
}
