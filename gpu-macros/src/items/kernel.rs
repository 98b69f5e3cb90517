//! Kernels: a device function, and the typed `launch` that calls it from the host.

use crate::errors::Errors;
use crate::hygiene::private;
use crate::syntax::{self, first_type_argument, type_segment, ungroup_type};
use crate::uniformity::Role;
use crate::{bounds, companion, conditional, runtime};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Expr, FnArg, ItemFn, Pat, ReturnType, Signature, Type, parse_quote};

/// How one parameter gets from the host to a thread.
struct Argument {
    /// The parameter of `launch`; none if the host does not pass it.
    declaration: Option<TokenStream>,
    /// The method of the runtime's `Launch` that takes it; empty if the parameter was rejected.
    pass: TokenStream,
}

pub fn expand(
    options: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> syn::Result<TokenStream> {
    let (item, root) = (syn::parse2(item)?, runtime::root(proc_macro2::Span::call_site()));
    if let Some(copies) = conditional::split_item(quote!(#[#root::kernel(#options)]), &item, errors)
    {
        return Ok(copies);
    }
    let syn::Item::Fn(mut item) = item else {
        return Err(syn::Error::new(
            proc_macro2::Span::call_site(),
            "#[kernel] goes on a free function; mark other items #[device]",
        ));
    };
    if let Some(receiver) = item.sig.receiver() {
        return Err(syn::Error::new_spanned(
            receiver,
            "a kernel is a free function; move it out of the impl and pass the value as a parameter",
        ));
    }
    if let ReturnType::Type(_, ty) = &item.sig.output {
        errors.add(ty, "a kernel returns nothing; write results to a `&mut Cells<T>` parameter");
    }
    let options = parse_options(options).unwrap_or_else(|error| {
        errors.push(error);
        TokenStream::new()
    });
    name_opaque_parameters(&mut item.sig);
    let name = item.sig.ident.clone();
    let owner = super::function::owner(&item.sig);
    let companion = super::function::companion(&mut item, quote!(#owner #options), false, errors);
    let launch = launch(&item, errors);
    let visibility = &item.vis;
    let summary = format!("Launches the kernel [`{0}()`].", syntax::name(&name));
    Ok(quote! {
        #item
        #[doc = #summary] #[allow(non_camel_case_types, dead_code)] #visibility struct #name {}
        #companion
        #launch
    })
}

/// The options, as calls on the kernel's definition.
fn parse_options(options: TokenStream) -> syn::Result<TokenStream> {
    let mut calls = TokenStream::new();
    let parser = syn::meta::parser(|option| {
        let name = option.path.require_ident()?;
        if ["threads", "max_threads", "min_blocks", "coarsen"].iter().any(|own| name == own) {
            let value: Expr = option.value()?.parse()?;
            calls.extend(quote!(.#name(#value)));
        } else if name == "fast_math" {
            calls.extend(quote!(.#name()));
        } else {
            return Err(option.error("unknown option; #[kernel] takes `threads = ..`, `max_threads = ..`, `min_blocks = ..`, `coarsen = ..` and `fast_math`"));
        }
        Ok(())
    });
    parser.parse2(options)?;
    Ok(calls)
}

/// Turns `impl Trait` parameters into type parameters, so that `kernel::<..>()` can name them.
fn name_opaque_parameters(signature: &mut Signature) {
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        if let FnArg::Typed(parameter) = input
            && let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ungroup_type(&parameter.ty)
        {
            let name = format_ident!("Parameter{position}", span = parameter.ty.span());
            signature.generics.params.push(parse_quote!(#name: #bounds));
            *parameter.ty = parse_quote!(#name);
        }
    }
}

fn argument(name: &Ident, ty: &Type, signature: &Signature, errors: &mut Errors) -> Argument {
    let (span, text) = (ty.span(), syntax::name(name));
    let passed = |ty: TokenStream, pass: TokenStream| Argument {
        declaration: Some(quote!(#name: #ty)),
        pass,
    };
    let Type::Reference(reference) = ungroup_type(ty) else {
        if let Role::Group(_) = Role::of(ty) {
            return Argument { declaration: None, pass: quote_spanned!(span=> group::<#ty>()) };
        }
        if bounds::holds_closure(ty, &signature.generics) {
            errors.add(ty, "the host cannot pass a plain closure; take a #[device] trait, and implement it for `DeviceFn`");
        }
        return passed(quote!(#ty), quote_spanned!(span=> value::<#ty>(#name)));
    };
    let (target, is_mutable) = (ungroup_type(&reference.elem), reference.mutability.is_some());
    let element = type_segment(target)
        .filter(|segment| segment.ident == "Cells")
        .and_then(first_type_argument);
    let root = runtime::root(span);
    let message = match (target, element) {
        (Type::Slice(syn::TypeSlice { elem, .. }), _) if !is_mutable => {
            return passed(
                quote_spanned!(span=> impl #root::Input<#elem>),
                quote_spanned!(span=> input(&#name, #text)),
            );
        }
        (_, Some(element)) if is_mutable => {
            return passed(
                quote_spanned!(span=> impl #root::Output<#element>),
                quote_spanned!(span=> output(&mut #name, #text)),
            );
        }
        _ if Role::of(ty) == Role::Semaphores => {
            return passed(
                quote!(&#root::SemaphoreArray),
                quote_spanned!(span=> semaphores(#name, #text)),
            );
        }
        (Type::Slice(_), _) => {
            "every thread gets this parameter, so it cannot be `&mut [T]`; write `&mut Cells<T>`"
        }
        (_, Some(_)) => {
            "write `&mut Cells<T>` for memory that the kernel writes, or `&[T]` for memory that it only reads"
        }
        _ => {
            "a kernel takes `&[T]`, `&mut Cells<T>` and `&Semaphores` by reference; pass anything else by value"
        }
    };
    errors.add(ty, message);
    passed(quote!(impl Sized), TokenStream::new())
}

fn launch(item: &ItemFn, errors: &mut Errors) -> TokenStream {
    let (runtime, signature) = (runtime::path(), &item.sig);
    let [device, grid, launch] = ["device", "grid", "launch"].map(private);
    let mut generics = bounds::on_device(&signature.generics);
    let (mut declarations, mut passes, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (position, input) in signature.inputs.iter().enumerate() {
        let FnArg::Typed(parameter) = input else { continue };
        let name = match &*parameter.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("argument_{position}"),
        };
        let Argument { declaration, pass } = argument(&name, &parameter.ty, signature, errors);
        if signature
            .generics
            .type_params()
            .any(|generic| type_segment(&parameter.ty).is_some_and(|ty| ty.ident == generic.ident))
        {
            let ty = &parameter.ty;
            generics.make_where_clause().predicates.push(parse_quote!(#ty: #runtime::Value));
        }
        declarations.extend(declaration);
        passes.push(pass);
        names.push(private(&format!("passed_{position}")));
    }
    let turbofish = syntax::turbofish(&signature.generics);
    let (parameters, _, clause) = generics.split_for_impl();
    let (name, visibility, unsafety, lints) =
        (&signature.ident, &item.vis, &signature.safety, companion::lints());
    let body = match passes.iter().any(TokenStream::is_empty) {
        true => quote!(loop {}),
        false => quote! {
            let mut #launch = #runtime::Launch::new(#device, Self::kernel #turbofish(), #grid)?;
            #(let #names = #launch.#passes?;)*
            // SAFETY: the arguments are the kernel's own, in order, and the closure holds only them.
            unsafe { #launch.run(&move || { #name #turbofish(#(#names.get()),*); }) }
        },
    };
    let root = runtime::root(proc_macro2::Span::call_site());
    quote! {
        #lints
        impl #name {
            /// Starts the kernel on `device`. A fault in it comes from a read of its outputs, or from `sync`.
            #visibility #unsafety fn launch #parameters(#device: &#root::Device, #grid: #root::Grid, #(mut #declarations),*) -> #root::Result<()> #clause {
                #body
            }

            /// The kernel as a value, to prepare it or to print its CUDA source.
            #visibility fn kernel #parameters() -> #root::Kernel #clause {
                #runtime::kernel(Self::on_device #turbofish)
            }
        }
    }
}
