//! Small questions about syntax that several passes ask.

use gpu_compiler::ir::BinaryOperator;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{
    BinOp, Expr, ExprBinary, ExprPath, FnArg, GenericParam, Member, Pat, PatIdent, Path, Type,
};

pub fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub fn companion_name(ident: &Ident) -> Ident {
    format_ident!("{}_on_device", ident, span = ident.span())
}

pub fn last_name(path: &Path) -> String {
    path.segments.last().map(|s| name(&s.ident)).unwrap_or_default()
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => name(ident),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// The name of the type in `Type::function`.
pub fn owner(path: &ExprPath) -> Option<String> {
    let before = path.path.segments.iter().rev().nth(1).map(|segment| name(&segment.ident));
    let before = before.filter(|name| is_capitalized(name) || is_primitive(name));
    before.or_else(|| path.qself.as_ref().map(|_| String::new()))
}

pub fn is_capitalized(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

pub fn is_primitive(name: &str) -> bool {
    const NAMES: &str = "bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f16 bf16 f32 f64";
    NAMES.split(' ').any(|primitive| primitive == name)
}

pub fn ungroup(mut expr: &Expr) -> &Expr {
    loop {
        expr = match expr {
            Expr::Paren(inner) => &inner.expr,
            Expr::Group(inner) => &inner.expr,
            _ => return expr,
        }
    }
}

pub fn ungroup_type(mut ty: &Type) -> &Type {
    loop {
        ty = match ty {
            Type::Paren(inner) => &inner.elem,
            Type::Group(inner) => &inner.elem,
            _ => return ty,
        }
    }
}

/// The last segment of a named type, such as `Cells<f32>`.
pub fn type_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ungroup_type(ty) {
        Type::Path(named) => named.path.segments.last(),
        _ => None,
    }
}

pub fn first_type_argument(segment: &syn::PathSegment) -> Option<&Type> {
    let syn::PathArguments::AngleBracketed(arguments) = &segment.arguments else {
        return None;
    };
    arguments.args.iter().find_map(|argument| match argument {
        syn::GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

pub fn as_ident(expr: &Expr) -> Option<&Ident> {
    match ungroup(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

pub fn is_range(expr: &Expr) -> bool {
    matches!(ungroup(expr), Expr::Range(_))
}

/// The pattern, if it is just a variable that takes the whole value.
pub fn as_binding(pattern: &Pat) -> Option<&PatIdent> {
    match pattern {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            Some(binding)
        }
        _ => None,
    }
}

/// Whether a binding has no `mut`, `ref` or `@`, so that it may name a constant or a variant.
pub fn is_bare(binding: &PatIdent) -> bool {
    binding.mutability.is_none() && binding.by_ref.is_none() && binding.subpat.is_none()
}

/// Whether a pattern is `..` or `name @ ..`.
pub fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        other => matches!(other, Pat::Rest(_)),
    }
}

pub fn parameter_type(input: &FnArg) -> Type {
    let receiver = match input {
        FnArg::Receiver(receiver) => receiver,
        FnArg::Typed(parameter) => return (*parameter.ty).clone(),
    };
    let this = syn::Ident::new("Self", receiver.self_token.span);
    match &receiver.kind {
        syn::ReceiverKind::Reference(and, life, mutability) => {
            syn::parse_quote!(#and #life #mutability #this)
        }
        syn::ReceiverKind::Typed(_, ty) => (**ty).clone(),
        _ => syn::parse_quote!(#this),
    }
}

/// An arm's pattern, and its guard.
pub fn split_guard(arm: &syn::Arm) -> (&Pat, Option<&Expr>) {
    match &arm.pat {
        Pat::Guard(guarded) => (&guarded.pat, Some(&guarded.guard)),
        pattern => (pattern, None),
    }
}

/// Whether the tokens of `node` hold the identifier `word`.
pub fn mentions(node: impl ToTokens, word: &str) -> bool {
    node.into_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == word,
        TokenTree::Group(group) => mentions(group.stream(), word),
        _ => false,
    })
}

/// Whether a function has parameters that stand for types or constants.
pub fn is_generic(signature: &syn::Signature) -> bool {
    let generics = &signature.generics;
    generics.params.len() > generics.lifetimes().count() || mentions(&signature.inputs, "impl")
}

/// The type and const parameters of `generics`, as arguments.
pub fn turbofish(generics: &syn::Generics) -> TokenStream {
    let arguments = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(::<#(#arguments),*>)
}

/// The variable at the bottom of a place such as `a.b[i]`.
pub fn root(place: &Expr) -> Option<&Ident> {
    match ungroup(place) {
        Expr::Field(field) => root(&field.base),
        Expr::Index(index) => root(&index.expr),
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => root(expr),
        other => as_ident(other),
    }
}

/// The operator of both `+` and `+=`, and whether it assigns; `None` for `&&` and `||`.
pub fn get_operator(op: &BinOp) -> Option<(BinaryOperator, bool)> {
    macro_rules! operators {
        ($($name:ident $($assignment:ident)?),*) => {
            match op {
                $(BinOp::$name(_) => Some((BinaryOperator::$name, false)),
                $(BinOp::$assignment(_) => Some((BinaryOperator::$name, true)),)?)*
                _ => None,
            }
        };
    }
    operators!(
        Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign,
        BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign, Shl ShlAssign, Shr ShrAssign,
        Eq, Ne, Lt, Le, Gt, Ge
    )
}

pub fn get_path_span(path: &Path) -> Span {
    path.segments.first().map_or_else(Span::call_site, |first| first.ident.span())
}

/// The span of the first token of `expr`. `Spanned` would print all of it to find that.
pub fn get_first_span(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(syn::ExprAssign { left: first, .. })
        | Expr::Binary(ExprBinary { left: first, .. })
        | Expr::Call(syn::ExprCall { func: first, .. })
        | Expr::Cast(syn::ExprCast { expr: first, .. })
        | Expr::Field(syn::ExprField { base: first, .. })
        | Expr::Index(syn::ExprIndex { expr: first, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: first, .. })
        | Expr::Try(syn::ExprTry { expr: first, .. }) => get_first_span(first),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::ForLoop(repeat) => repeat.for_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Loop(repeat) => repeat.loop_token.span,
        Expr::Match(arms) => arms.match_token.span,
        Expr::Paren(inner) => inner.paren_token.span.open(),
        Expr::Path(path) => get_path_span(&path.path),
        Expr::While(repeat) => repeat.while_token.span,
        _ => syn::spanned::Spanned::span(expr),
    }
}

/// Whether `op` is `+=` or its like.
pub fn assigns(op: &BinOp) -> bool {
    get_operator(op).is_some_and(|(_, assigns)| assigns)
}

/// Whether `a[f()] += g()` could reveal which side runs first. rustc starts on the right for
/// primitives and on the left otherwise; where that is not observable, both devices start on the right.
pub fn is_order_observable(assignment: &ExprBinary) -> bool {
    #[derive(Default)]
    struct Effects {
        calls: bool,
        assigns: bool,
        indexes: bool,
    }
    impl Visit<'_> for Effects {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) => self.calls = true,
                Expr::Assign(_) => self.assigns = true,
                Expr::Index(_) => self.indexes = true,
                Expr::Reference(borrow) => self.assigns |= borrow.mutability.is_some(),
                Expr::Binary(binary) => self.assigns |= assigns(&binary.op),
                _ => {}
            }
            visit::visit_expr(self, expr);
        }
    }
    let (mut place, mut value) = (Effects::default(), Effects::default());
    place.visit_expr(&assignment.left);
    value.visit_expr(&assignment.right);
    let borrows_place =
        root(&assignment.left).is_some_and(|root| mentions(&assignment.right, &root.to_string()));
    let may_both_panic = place.indexes && value.indexes && !value.calls;
    !borrows_place
        && (place.assigns || value.assigns || place.calls && value.calls || may_both_panic)
}

pub fn is_unroll(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("unroll")
}
