//! Impls: inherent, of a device trait, or of a standard operator.

use super::shadowing;
use crate::bounds;
use crate::companion::{self, Function};
use crate::errors::Errors;
use crate::lower::{Context, RECURSION};
use crate::runtime;
use crate::syntax::{self, as_ident, last_name, parameter_type};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ImplItem, ImplItemFn, ItemImpl, Path, parse_quote};

pub fn expand(mut item: ItemImpl, is_standard: bool, errors: &mut Errors) -> TokenStream {
    for member in item.items.iter().filter(|member| matches!(member, ImplItem::Macro(_))) {
        errors.add(
            member,
            "#[device] cannot see inside a macro; let the macro define the whole impl",
        );
    }
    let companions = match item.trait_.clone() {
        None => inherent(&mut item, errors),
        Some((path, _)) => {
            match (bounds::device_operator(&path, &quote!(Self)), last_name(&path).as_str()) {
                (Some(counterpart), _) => {
                    operator(&mut item, &path, &counterpart, is_standard, errors)
                }
                (
                    None,
                    name @ ("Drop" | "Deref" | "DerefMut" | "Index" | "IndexMut" | "Iterator"
                    | "Clone" | "Ord" | "IntoIterator" | "Into" | "TryFrom" | "TryInto"
                    | "AsRef" | "AsMut"),
                ) => {
                    errors.add(&path, format!("device code cannot use an impl of `{name}`; write a named method and call that"));
                    TokenStream::new()
                }
                // The host evaluates `default()` and formats messages, and the others have no methods.
                (None, "Default" | "Debug" | "Display" | "Copy" | "Eq") => TokenStream::new(),
                (None, _) if is_standard => implement_standard_trait(&item, errors),
                (None, _) => device_trait(&mut item, &path, errors),
            }
        }
    };
    let real = (!is_standard).then_some(item);
    quote!(#real #companions)
}

fn methods(item: &mut ItemImpl) -> impl Iterator<Item = &mut ImplItemFn> {
    item.items.iter_mut().filter_map(|member| match member {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
}

fn translate(method: &mut ImplItemFn, is_standard: bool, errors: &mut Errors) -> Function {
    let context = Context { is_free: false, is_standard };
    Function::new(&mut method.attrs, &method.sig, &mut method.block, context, errors)
}

/// An impl of one of the runtime's traits that have only companions.
fn implement_standard_trait(item: &ItemImpl, errors: &mut Errors) -> TokenStream {
    let mut item = item.clone();
    for member in &mut item.items {
        if let ImplItem::Fn(method) = member {
            let function = translate(method, true, errors);
            let (hidden, signature) =
                (companion::hidden(), companion::without_self_type(&method.sig));
            let companion = function.companion(&companion::signature(&signature));
            *member = ImplItem::Verbatim(quote!(#hidden #companion));
        }
    }
    quote!(#item)
}

fn method_companion(method: &ImplItemFn, function: &Function) -> TokenStream {
    let (hidden, visibility) = (companion::hidden(), &method.vis);
    let companion = function.companion(&companion::signature(&method.sig));
    quote!(#hidden #visibility #companion)
}

/// Rejects an inherent method's plain calls of itself. The compiler finds all other recursion.
struct Recursion<'a> {
    name: &'a Ident,
    errors: &'a mut Errors,
}

impl Visit<'_> for Recursion<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let callee = match expr {
            Expr::MethodCall(call) if as_ident(&call.receiver).is_some_and(|x| x == "self") => {
                Some(&call.method)
            }
            Expr::Path(syn::ExprPath { path, .. }) if path.segments[0].ident == "Self" => {
                path.segments.get(1).map(|segment| &segment.ident)
            }
            _ => None,
        };
        if let Some(callee) = callee.filter(|callee| *callee == self.name) {
            self.errors.add(callee, RECURSION);
        }
        visit::visit_expr(self, expr);
    }
}

fn inherent(item: &mut ItemImpl, errors: &mut Errors) -> TokenStream {
    let companion = |method: &mut ImplItemFn| {
        Recursion { name: &method.sig.ident, errors }.visit_block(&method.block);
        let function = translate(method, false, errors);
        let (companion, mark) =
            (method_companion(method, &function), shadowing::mark_method(method));
        quote!(#companion #mark)
    };
    let companions: Vec<_> = methods(item).map(companion).collect();
    let generics = bounds::on_device(&item.generics);
    let ((parameters, _, clause), this) = (generics.split_for_impl(), &item.self_ty);
    quote!(impl #parameters #this #clause { #(#companions)* })
}

fn device_trait(item: &mut ItemImpl, path: &Path, errors: &mut Errors) -> TokenStream {
    if let slice @ syn::Type::Slice(_) = syntax::ungroup_type(&item.self_ty) {
        errors.add(
            slice,
            "a #[device] trait needs a sized type; implement it for `&[T]` or `[T; N]`",
        );
    }
    let companion = |method: &mut ImplItemFn| {
        let function = translate(method, false, errors);
        ImplItem::Verbatim(method_companion(method, &function))
    };
    let companions: Vec<_> = methods(item).map(companion).collect();
    let (hidden, marker, shadowing::Check { inside, beside }) =
        (companion::hidden(), super::traits::marker(), shadowing::check(item, path));
    item.items.extend(companions);
    item.items.push(ImplItem::Verbatim(quote!(#hidden #marker { #inside })));
    item.generics = bounds::on_device(&item.generics);
    beside
}

fn operator(
    item: &mut ItemImpl,
    path: &Path,
    counterpart: &TokenStream,
    is_standard: bool,
    errors: &mut Errors,
) -> TokenStream {
    /// Outside the trait's impl, `Self::Output` needs the trait's name.
    struct Qualify<'a>(&'a Path);
    impl VisitMut for Qualify<'_> {
        fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
            let path = self.0;
            match ty.to_token_stream().to_string().replace(' ', "").as_str() {
                "Self::Output" => *ty = parse_quote!(<Self as #path>::Output),
                _ => visit_mut::visit_type_path_mut(self, ty),
            }
        }
    }
    let runtime = runtime::path();
    let mut definitions = Vec::new();
    for method in methods(item) {
        if matches!(&*method.sig.ident.to_string(), "ne" | "lt" | "le" | "gt" | "ge") {
            errors.add(
                &method.sig.ident,
                "the device derives this method from `eq` or `partial_cmp`; remove it",
            );
            continue;
        }
        Qualify(path).visit_impl_item_fn_mut(method);
        let describe = translate(method, is_standard, errors).describe();
        let types = method.sig.inputs.iter().map(parameter_type);
        definitions.push(quote!(#runtime::overloaded::<(#(#types,)*), _>(#describe)));
    }
    let generics = bounds::on_device(&item.generics);
    let ((parameters, _, clause), this) = (generics.split_for_impl(), &item.self_ty);
    let (hidden, definition) = (companion::hidden(), definitions.first());
    quote!(#hidden impl #parameters #counterpart for #this #clause {
        fn describe_operator() -> #runtime::Placeholder { #definition }
    })
}
